// Tap to correct: teaches the line's own take to the profile.

import { device, link } from "../device.js";
import { byId, fill, make, matches, onSubmit, quoted, sameWords, words } from "../dom.js";
import { attempt, hideToast, toast } from "../notices.js";
import { closeSheets, openSheet } from "../sheets.js";
import { transcript } from "../transcript.js";
import { negativesName } from "../wording.js";

const field = byId("correct-search").elements.text;

let chosen = null; // the line that the sheet is about, as it was when the sheet opened

/** The device refuses a change to a correction that this page has not seen. */
const about = (line) => ({ utterance: line.id, replaces: line.correction?.take ?? null });

async function uncorrect(line) {
  await link.request("uncorrect", about(line));
  closeSheets();
  toast("The correction is undone.");
}

/** `phrase` is a phrase's id, a new phrase's text, or null for "not a command". */
export function correct(line, phrase) {
  return attempt(async () => {
    try {
      const correction = await link.request("correct", { ...about(line), phrase });
      const text = quoted(correction.text ?? negativesName());
      closeSheets();
      const whose = device.books.length > 1 ? ` to ${line.speaker}` : "";
      toast(`Taught${whose} as ${text}`, () => uncorrect({ ...line, correction }));
    } finally {
      chosen = transcript.byId(line.id) ?? line;
      byId("uncorrect").hidden = !chosen.correction;
    }
  });
}

function option({ phrase, text }) {
  const label =
    typeof phrase === "string"
      ? make("span", {}, "Add “", words(text), "” as a new phrase")
      : make(`bdi.${phrase === null ? "soft" : ""}`, {}, text);
  return make("li", {}, make("button.button", { onclick: () => correct(chosen, phrase) }, label));
}

/** The phrases that match what is typed, the likeliest first. */
function found() {
  const { phrases = [], patterns = [] } = device.bookOf(chosen.speaker) ?? {};
  const likely = chosen.guesses.map((guess) =>
    phrases.find(({ id, text }) => [id, text].includes(guess.phrase)),
  );
  // A whole sentence must not become a take of one of its parts.
  const alone = patterns.filter(({ parts }) => parts.length === 1).map(({ parts }) => parts[0].phrase);
  const whole = phrases.filter(({ id, command }) => command || alone.includes(id));
  return [...new Set([...likely.filter(Boolean), null, ...whole])]
    .map((phrase) => ({ phrase: phrase?.id ?? null, text: phrase?.text ?? negativesName() }))
    .filter(({ text }) => matches(field.value, text) || sameWords(field.value, text));
}

function listOptions() {
  const [options, typed] = [found(), field.value.trim()];
  const isNew = typed && !options.some(({ text }) => sameWords(text, typed));
  if (isNew) options.push({ phrase: typed, text: typed });
  fill(byId("correct-options"), options, option);
}

/** Enter teaches only a phrase that the search leaves no doubt of, and never a new one. */
async function chooseFound() {
  const options = found();
  const exact = options.filter(({ text }) => sameWords(text, field.value));
  const [only, ...others] = exact.length ? exact : options.filter(({ phrase }) => phrase !== null);
  if (only && !others.length) await correct(chosen, only.phrase);
  else if (only) byId("correct-options").querySelector("button")?.focus();
}

export function openCorrection(line) {
  chosen = line;
  field.value = "";
  listOptions();
  byId("uncorrect").hidden = !line.correction;
  hideToast();
  openSheet("correct");
}

field.oninput = listOptions;
onSubmit(byId("correct-search"), chooseFound);
byId("uncorrect").onclick = () => attempt(() => uncorrect(chosen));
