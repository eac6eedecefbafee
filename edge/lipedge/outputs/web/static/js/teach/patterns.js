// The view of patterns, such as "call {name}", and of their slots' values.

import { device, phraseById } from "../device.js";
import { byId, counted, fill, icon, make, onSubmit, words } from "../dom.js";
import { attempt } from "../notices.js";
import { openSheet } from "../sheets.js";
import { currentView, onView } from "../views.js";
import { edit } from "./changes.js";
import { lacksTakes, missingLabel, recordButton, recordMissing, takeCount } from "./takes.js";

let editing = null; // the id of the pattern in its sheet
let slotName = null; // of the slot in its sheet
let valueAt = null; // the slot, and the phrase's id if it is no new value, in the value's sheet

const editButton = (label, onclick) =>
  make("button.button.round.quiet", { "aria-label": label, onclick }, icon("edit"));

function row(phrase, ...more) {
  const count = make(`span.small.${lacksTakes(phrase) ? "soft" : "enough"}`, {}, takeCount(phrase));
  const meaning = phrase.value && make("span.soft", {}, " → ", words(phrase.value));
  const text = make("span.words", {}, words(phrase.text), meaning);
  return make("li.part", {}, make("span.texts", {}, text, count), ...more, recordButton(phrase));
}

function openPattern({ id, text, intent, payload }) {
  editing = id;
  const { elements } = byId("pattern-form");
  for (const [name, value] of Object.entries({ text, intent, payload })) {
    elements[name].value = value ?? "";
  }
  openSheet("edit-pattern");
}

function progress({ example, empty, missing }) {
  if (empty.length)
    return `Add values for ${empty.map((name) => `{${name}}`).join(" and ")} below.`;
  if (!example) return "Record its words and its values.";
  return `${missing.length ? "Partly taught" : "Ready"}. Try “${example}”.`;
}

function patternCard(pattern) {
  const { text, intent, contexts, fixed, missing } = pattern;
  const notes = [intent, contexts.length && `only in ${contexts.join(", ")}`, progress(pattern)];
  const parts = text.split(/(\{.*?\})/).map((part, at) => (at % 2 ? make("mark", {}, part) : part));
  const record = { onclick: () => recordMissing(missing) };
  return make(
    "li.card.pattern",
    {},
    make(
      "header",
      {},
      make(
        "div",
        {},
        make("h3", { dir: "auto" }, ...parts),
        make("p.soft.small", {}, notes.filter(Boolean).join(" · ")),
      ),
      !pattern.shared && editButton("Edit the pattern", () => openPattern(pattern)),
    ),
    make("ul", {}, ...fixed.map((phrase) => row(phrase))),
    missing.length && make("button.button.primary", record, missingLabel(missing, "part")),
  );
}

function openValue(slot, { id = null, text = "", value } = {}) {
  valueAt = { slot, phrase: id };
  const { elements } = byId("value-form");
  Object.assign(elements.text, { value: text, readOnly: id !== null });
  elements.value.value = value ?? "";
  byId("value-title").textContent = `A value for {${slot}}`;
  byId("remove-value").hidden = id === null;
  openSheet("value");
}

function openSlot(name, values) {
  slotName = byId("slot-form").elements.to.value = name;
  byId("remove-slot").hidden = !values.length;
  openSheet("slot");
}

function slotCard({ name, values }) {
  const pencil = (phrase) =>
    !phrase.shared && editButton(`Edit ${phrase.text}`, () => openValue(name, phrase));
  const title = make("h3", {}, make("mark", {}, `{${name}}`));
  return make(
    "li.card.slot",
    {},
    make(
      "header",
      {},
      make("div", {}, title, make("p.soft.small", {}, counted(values.length, "value"))),
      !values.some(({ shared }) => shared) && editButton("Edit the slot", () => openSlot(name, values)),
    ),
    make("ul", {}, ...values.map((phrase) => row(phrase, pencil(phrase)))),
    make("button.button", { onclick: () => openValue(name) }, "Add a value"),
  );
}

function render() {
  if (currentView() !== "patterns") return;
  const slots = device.book.slots.map(({ name, values }) => ({
    name,
    values: values.map(({ phrase, ...value }) => ({ ...phraseById(phrase), ...value })),
  }));
  const patterns = device.book.patterns.map((pattern) => {
    const fixed = pattern.parts.filter((part) => !part.slot).map((part) => phraseById(part.phrase));
    const used = slots.filter(({ name }) => pattern.parts.some(({ slot }) => slot === name));
    const all = [...fixed, ...used.flatMap(({ values }) => values)];
    const missing = [...new Map(all.filter(lacksTakes).map((each) => [each.id, each])).values()];
    const empty = used.filter(({ values }) => !values.length).map(({ name }) => name);
    return { ...pattern, fixed, missing, empty };
  });
  fill(byId("pattern-list"), patterns.reverse(), patternCard);
  fill(byId("slot-list"), slots, slotCard);
  byId("pattern-advice").hidden = patterns.length > 0;
  byId("try-patterns").hidden = !patterns.some(({ example }) => example);
}

const change = (...what) => attempt(() => edit(...what));

onSubmit(byId("add-pattern"), ({ text }) =>
  attempt(async () => (await edit("add_pattern", { text })) && byId("add-pattern").reset()),
);
onSubmit(byId("pattern-form"), (typed) => change("edit_pattern", { pattern: editing, ...typed }));
onSubmit(byId("value-form"), ({ text, value }) =>
  change("set_value", { slot: valueAt.slot, phrase: valueAt.phrase ?? text, value }),
);
onSubmit(byId("slot-form"), ({ to }) => change("rename_slot", { slot: slotName, to }));
byId("remove-pattern").onclick = () =>
  change("remove_pattern", { pattern: editing }, "The pattern is deleted.");
byId("remove-value").onclick = () => change("remove_value", valueAt, "The value is taken out.");
byId("remove-slot").onclick = () =>
  change("remove_slot", { slot: slotName }, "The values are taken out.");
onView(render);
