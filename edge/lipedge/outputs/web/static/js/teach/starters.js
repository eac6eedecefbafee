// Starter lists: ready-made phrases to choose from.

import { bookRequest, device, link } from "../device.js";
import { byId, counted, make, words } from "../dom.js";
import { attempt, toast } from "../notices.js";
import { closeSheets, openSheet } from "../sheets.js";
import { showGroup } from "./phrases.js";

let lists = {}; // each list's phrases, by its name
let current = null;

const ticked = () =>
  [...byId("starter-phrases").querySelectorAll(":checked:enabled")].map(({ value }) => value);

function count() {
  byId("add-starters").textContent = `Add ${counted(ticked().length, "phrase")}`;
  byId("add-starters").disabled = !ticked().length;
}

function tick(text) {
  const known = device.book.phrases.some((had) => had.text.toLowerCase() === text.toLowerCase());
  const box = make("input", { type: "checkbox", value: text, onchange: count });
  Object.assign(box, { checked: true, disabled: known });
  const note = known && make("span.soft.small", {}, "added");
  return make("li", {}, make("label.tick", {}, box, words(text), note));
}

function show(name) {
  current = name;
  byId("starter-phrases").replaceChildren(...lists[name].map(tick));
  count();
}

function choice(name, index) {
  const radio = make("input", { type: "radio", name: "starter", onchange: () => show(name) });
  return make("label", {}, Object.assign(radio, { checked: index === 0 }), name);
}

byId("open-starters").onclick = () =>
  attempt(async () => {
    lists = await link.request("get_starter_lists");
    byId("starter-names").replaceChildren(...Object.keys(lists).map(choice));
    show(Object.keys(lists)[0]);
    openSheet("starters");
  });

byId("add-starters").onclick = () =>
  attempt(async () => {
    // The view shows the newest first, so the list's first phrase goes in last.
    const { added } = await bookRequest("add_phrases", { texts: ticked().reverse(), group: current });
    closeSheets();
    showGroup(current);
    toast(`Added ${counted(added.length, "phrase")} to ${current}.`);
  });
