// Dialogs. Each closes by its button, by Escape, by a tap outside it, or by going Back.

import { byId, icon, make } from "./dom.js";

let opened = []; // the lowest first
const openSheets = () => (opened = opened.filter((sheet) => sheet.open));

export const topSheet = () => openSheets().at(-1);

// While any sheet is open, the history has one entry for it, which Back takes away.
let leaving = null; // while the page itself goes back: what to do once it has

function matchHistory() {
  if (leaving) return;
  const open = openSheets().length > 0;
  if (open && !history.state?.sheet) history.pushState({ sheet: true }, "");
  if (!open && history.state?.sheet) {
    leaving = [];
    history.back();
  }
}

addEventListener("popstate", () => {
  const waiting = leaving;
  leaving = null;
  if (waiting) for (const action of waiting) action();
  else topSheet()?.close();
  matchHistory();
});
if (history.state?.sheet) history.replaceState(null, ""); // reloaded with a sheet open

for (const sheet of document.querySelectorAll("dialog")) {
  const close = { "aria-label": "Close", autofocus: "", onclick: () => sheet.close() };
  sheet.append(
    make("p.notice", { role: "alert", hidden: "" }),
    make("button.button.round.quiet.close", close, icon("close")),
  );
  sheet.addEventListener("click", ({ target, clientX: x, clientY: y }) => {
    const { left, right, top, bottom } = sheet.getBoundingClientRect();
    const outside = target === sheet && (x < left || x > right || y < top || y > bottom);
    if (outside && !sheet.classList.contains("busy")) sheet.close();
  });
  // A stray tap must not throw away what has been typed.
  sheet.addEventListener("input", ({ target }) => target.form && sheet.classList.add("busy"));
  sheet.addEventListener("close", matchHistory);
}

/** It lies over any other sheet, which keeps what has been typed into it. */
export function openSheet(id) {
  const sheet = byId(id);
  sheet.querySelector(".notice").hidden = true;
  sheet.classList.remove("busy");
  if (!sheet.open) {
    opened = [...openSheets(), sheet];
    sheet.showModal();
  }
  matchHistory();
}

/** `answers` are [label, value, class]. Resolves to a value, or to undefined if none is chosen. */
export function ask(title, text, answers) {
  return new Promise((resolve) => {
    const sheet = byId("ask");
    const button = ([label, value, kind = ""]) => {
      const onclick = () => {
        resolve(value);
        sheet.close();
      };
      return make(`button.button.${kind}`, { onclick }, label);
    };
    byId("ask-title").textContent = title;
    byId("ask-text").textContent = text;
    byId("ask-answers").replaceChildren(...answers.map(button));
    sheet.onclose = () => sheet.open || resolve();
    openSheet("ask");
  });
}

/** A sheet makes all that is outside it inert, so an element that must stay usable moves into it. */
export function keepOnTop(element) {
  const home = element.parentElement;
  const move = () => {
    const parent = topSheet() ?? home;
    if (element.parentElement !== parent) parent.prepend(element);
  };
  for (const sheet of document.querySelectorAll("dialog")) sheet.addEventListener("close", move);
  return move;
}

export function closeSheets() {
  for (const sheet of [...openSheets()].reverse()) sheet.close();
}

/** Close the sheets, and show a view. */
export function goTo(view) {
  const go = () => (location.hash = view);
  closeSheets();
  matchHistory();
  if (leaving) leaving.push(go);
  else go();
}
