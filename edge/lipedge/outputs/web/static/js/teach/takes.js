// A phrase's takes, as a count and as buttons that replay them. The page calls them recordings.

import { counted, icon, make } from "../dom.js";
import { openRecorder, TAKES_WANTED } from "./recorder.js";
import { openReplay } from "./replay.js";
import { currentReview } from "./review.js";

export const lacksTakes = ({ takes }) => takes.length < TAKES_WANTED;

export function takeCount({ takes: { length } }) {
  if (!length) return "Not recorded yet";
  return length < TAKES_WANTED
    ? `${length} of ${TAKES_WANTED} recordings`
    : counted(length, "recording");
}

/** The phrase, with what the review says of it and of each take. */
export function reviewed(phrase) {
  const { phrases, bad_takes: faults } = currentReview();
  const takes = phrase.takes.map((id) => ({ id, fault: faults[id] }));
  return { ...phrase, takes, forecast: phrases[phrase.id] };
}

export function takeButtons({ text, takes }) {
  const button = ({ id, fault }, index) => {
    const onclick = () => openReplay({ id, text, fault, number: index + 1 });
    const attributes = { onclick, "aria-label": `Play recording ${index + 1}` };
    const parts = [icon(fault ? "warn" : "play"), `${index + 1}`];
    return make("li", {}, make(`button.button.take.${fault ? "bad" : ""}`, attributes, ...parts));
  };
  return make("ul.chips.takes", {}, ...takes.map(button));
}

/** A phrase whose `id` is null is "not a command". */
export function recordButton(phrase) {
  const kind = phrase.id !== null && lacksTakes(phrase) ? "primary" : "";
  const onclick = () => openRecorder([{ id: phrase.id }]);
  const label = make("span", {}, "Record");
  return make(`button.button.record.${kind}`, { onclick }, icon("record"), label);
}

/** Record, one after another, those of `phrases` that lack takes. */
export function recordMissing(phrases) {
  const items = phrases.filter(lacksTakes).map(({ id }) => ({ id }));
  if (items.length) openRecorder(items);
}
