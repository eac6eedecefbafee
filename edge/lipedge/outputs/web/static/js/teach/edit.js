// The sheet of one phrase: its takes, spelling, group, intent and payload, and a new wording.

import { device, phraseById } from "../device.js";
import { byId, fill, make, onSubmit, quoted, sameWords } from "../dom.js";
import { groupNames } from "../groups.js";
import { attempt } from "../notices.js";
import { sayAloud } from "../read/stage.js";
import { isVoice } from "../settings.js";
import { ask, openSheet } from "../sheets.js";
import { onView } from "../views.js";
import { edit } from "./changes.js";
import { openRecorder } from "./recorder.js";
import { forecastLine, onReview } from "./review.js";
import { learntButtons, recordButton, reviewed, takeButtons } from "./takes.js";

const TEXT_FIELDS = ["text", "group", "intent", "payload"];

const fields = byId("edit-form").elements;

let opened = null; // the phrase, as it was when the sheet opened
let reworded = null; // the id of the phrase in the "reword" sheet

function takes(phrase) {
  const row = make("div.row.spread", {}, takeButtons(phrase), recordButton(phrase));
  const learnt = phrase.learnt.length
    ? [make("p.soft.small", {}, "Learnt from your answers"), learntButtons(phrase)]
    : [];
  return make("div.stack", {}, phrase.forecast && forecastLine(phrase.forecast), row, ...learnt);
}

function render() {
  if (!byId("edit").open) return;
  const phrase = phraseById(opened.id);
  if (!phrase) return byId("edit").close();
  if (fields.text.value === opened.text) {
    opened = { ...opened, text: phrase.text }; // It may have been reworded since.
    fields.text.value = phrase.text;
  }
  byId("edit-title").textContent = phrase.text;
  byId("open-reword").hidden = !phrase.takes.length || phrase.shared;
  byId("edit-form").hidden = byId("remove-phrase").hidden = phrase.shared;
  byId("edit-shared").hidden = !phrase.shared;
  fill(byId("edit-takes"), [reviewed(phrase)], takes);
}

export function openEditor(id) {
  opened = phraseById(id);
  for (const name of TEXT_FIELDS) fields[name].value = opened[name] ?? "";
  fields.command.checked = opened.command;
  const { phrases, patterns, slots } = device.book;
  const isPart =
    patterns.some(({ parts }) => parts.some(({ phrase }) => phrase === id)) ||
    slots.some(({ values }) => values.some(({ phrase }) => phrase === id));
  byId("edit-alone").hidden = opened.command && (isVoice() || !isPart);
  fill(byId("group-names"), groupNames(phrases), (value) => make("option", { value }));
  openSheet("edit");
  render();
}

export function openReword(id) {
  reworded = id;
  byId("reword-form").elements.text.value = phraseById(id).text;
  openSheet("reword");
}

function requireFree(id, wording) {
  const other = device.book.phrases.find((each) => each.id !== id && sameWords(each.text, wording));
  if (other) throw new Error(`You have ${quoted(other.text)} already.`);
}

/** Only what was changed here is sent, so that another page's changes to the rest stay. */
function changes(typed) {
  const changed = TEXT_FIELDS.map((name) => [name, typed[name].trim()]).filter(
    ([name, value]) => value !== (opened[name] ?? ""),
  );
  if (fields.command.checked !== opened.command) changed.push(["command", fields.command.checked]);
  return Object.fromEntries(changed);
}

/** Resolves to undefined if the user does not say. */
async function needsNewTakes(text) {
  const phrase = phraseById(opened.id);
  if (!text || !phrase.takes.length || sameWords(text, phrase.text)) return false;
  const why = `The recordings show you saying ${quoted(phrase.text)}.`;
  return ask(`Will you mouth ${quoted(text)} from now on?`, why, [
    ["Yes, record the new words", true, "primary"],
    ["No, only change the text", false],
  ]);
}

async function save(typed) {
  const { id } = opened;
  const { text, ...others } = changes(typed);
  const anew = await needsNewTakes(text);
  if (anew === undefined) return;
  if (anew) requireFree(id, text);
  await edit("edit_phrase", { phrase: id, ...others, text: anew ? null : text });
  if (anew) openRecorder([{ id, wording: text }]);
}

onSubmit(byId("edit-form"), (typed) => attempt(() => save(typed)));
onSubmit(byId("reword-form"), ({ text }) =>
  attempt(() => {
    const wording = text.trim() || phraseById(reworded).text;
    requireFree(reworded, wording);
    byId("reword").close();
    openRecorder([{ id: reworded, wording }]);
  }),
);
byId("speak-phrase").onclick = () => sayAloud(opened.text);
byId("open-reword").onclick = () => openReword(opened.id);
byId("record-opposite").onclick = () => openRecorder([{ id: null, oppositeOf: opened.id }]);
byId("remove-phrase").onclick = () =>
  attempt(() => edit("remove_phrase", { phrase: opened.id }, `Deleted ${quoted(opened.text)}.`));
onView(render);
onReview(render);
