// The sheet that adds phrases: the user's own, and ready-made ones from the starter lists.

import { bookRequest, device, link, phraseById } from "../device.js";
import { byId, counted, fill, icon, make, onSubmit, quoted, sameWords, words } from "../dom.js";
import { attempt, toast } from "../notices.js";
import { isVoice } from "../settings.js";
import { goTo, openSheet } from "../sheets.js";
import { edit } from "./changes.js";
import { recordMissing } from "./takes.js";

const FIRST_PHRASES = 10; // ticked for a voice that has none yet

const field = byId("add-phrase").elements.text;

let lists = {}; // each starter list's phrases, by its name
let shown = null; // the name of one
let ticked = new Set();
let own = []; // the ids of the phrases that were typed here. They are stored at once.
let group = null; // that those go into

const isKnown = (text) => device.book.phrases.some((known) => sameWords(known.text, text));

function tick(text, isTicked) {
  if (isTicked && !isKnown(text)) ticked.add(text);
  else ticked.delete(text);
}

function starter({ text, known }) {
  const onchange = ({ target }) => render(tick(text, target.checked));
  const box = make("input", { type: "checkbox", value: text, onchange });
  box.disabled = known;
  const note = known && make("span.soft.small", {}, "added");
  return make("li", {}, make("label.tick", {}, box, words(text), note));
}

function listChoice(name) {
  const radio = make("input", { type: "radio", name: "starter" });
  Object.assign(radio, { checked: name === shown, onchange: () => render((shown = name)) });
  return make("label", {}, radio, name);
}

function render() {
  const texts = own.map((id) => phraseById(id)?.text).filter(Boolean);
  fill(byId("own-phrases"), texts, (text) => make("li.tick", {}, icon("check"), words(text)));
  const starters = lists[shown].map((text) => ({ text, known: isKnown(text) }));
  fill(byId("starter-phrases"), starters, starter);
  for (const box of byId("starter-phrases").querySelectorAll("input")) {
    box.checked = box.disabled || ticked.has(box.value);
  }
  const count = own.length + ticked.size + Boolean(field.value.trim());
  byId("add-and-record").textContent = `Record ${counted(count, "phrase")}`;
  byId("add-and-record").disabled = byId("add-only").disabled = !count;
}

/** `into` is the group for phrases that are typed. */
export function openAdd(into = null) {
  return attempt(async () => {
    lists = await link.request("get_starter_lists");
    [shown, ticked, own, group] = [isVoice() ? "Bedside" : "Car", new Set(), [], into];
    if (isVoice() && !device.book.phrases.length) {
      ticked = new Set(lists[shown].slice(0, FIRST_PHRASES));
    }
    field.value = "";
    byId("starter-names").replaceChildren(...Object.keys(lists).map(listChoice));
    render();
    openSheet("add");
  });
}

async function addTyped() {
  const text = field.value.trim();
  if (/[{}]/.test(text) && !isVoice()) {
    if (await edit("add_pattern", { text })) goTo("patterns");
  } else if (text) {
    const { added, existing } = await bookRequest("add_phrases", { texts: [text], group });
    if (existing.length) toast(`You have ${quoted(existing[0].text)} already.`);
    own.unshift(...added);
    field.value = "";
    render();
  }
}

/** Store what is typed or ticked, and resolve to all the phrases that this sheet has added. */
async function addAll() {
  await addTyped();
  const ids = [...own].reverse();
  for (const [name, all] of Object.entries(lists)) {
    const texts = all.filter((text) => ticked.has(text));
    if (texts.length) ids.push(...(await bookRequest("add_phrases", { texts, group: name })).added);
  }
  byId("add").close();
  return ids.map(phraseById).filter(Boolean);
}

function tickAll(isTicked) {
  for (const text of lists[shown]) tick(text, isTicked);
  render();
}

field.oninput = render;
onSubmit(byId("add-phrase"), () => attempt(addTyped));
byId("select-all").onclick = () => tickAll(true);
byId("select-none").onclick = () => tickAll(false);
byId("add-and-record").onclick = () => attempt(() => addAll().then(recordMissing));
byId("add-only").onclick = () =>
  attempt(async () => toast(`Added ${counted((await addAll()).length, "phrase")}.`));
