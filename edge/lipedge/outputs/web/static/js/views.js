// Shows the view that the address names, so that the Back button works.

import { device, link } from "./device.js";
import { byId, fill, make, words } from "./dom.js";
import { isVoice, onSetting } from "./settings.js";

const listeners = [];

export function currentView() {
  const views = !device.book ? [] : isVoice() ? ["#teach"] : ["#teach", "#patterns"];
  return views.includes(location.hash) ? location.hash.slice(1) : "read";
}

/** `listener` is called when the view, or the phrases on show, may have changed. */
export function onView(listener) {
  listeners.push(listener);
}

export function chooseBook(profile) {
  device.chosen = profile;
  render();
}

function bookOption({ profile, chosen }) {
  const radio = make("input", {
    type: "radio",
    name: "whose",
    onchange: () => chooseBook(profile),
  });
  return make("label", {}, Object.assign(radio, { checked: chosen }), words(profile));
}

function render() {
  const view = currentView();
  byId("tabs").hidden = !device.book;
  for (const part of document.querySelectorAll("[data-view]")) {
    part.hidden = part.dataset.view !== view;
  }
  for (const tab of byId("tabs").children) {
    if (tab.hash === `#${view}`) tab.setAttribute("aria-current", "page");
    else tab.removeAttribute("aria-current");
  }
  byId("whose").hidden = view === "read" || device.books.length < 2;
  const books = device.books.map((book) => ({
    profile: book.profile,
    chosen: book === device.book,
  }));
  fill(byId("whose"), books, bookOption);
  for (const listener of listeners) listener();
}

link.on("books", render);
onSetting((name) => name === "purpose" && render());
addEventListener("hashchange", () => {
  scrollTo(0, 0);
  render();
});
