// A phrase's takes, as a count and as buttons that replay them. The page calls them recordings.

import { counted, icon, make } from "../dom.js";
import { openRecorder, TAKES_WANTED } from "./recorder.js";
import { openReplay } from "./replay.js";
import { currentReview } from "./review.js";

const day = new Intl.DateTimeFormat([], { dateStyle: "medium" });

/** A phrase that is neither a command nor a part of one is not `needed`. */
export const lacksTakes = ({ takes, needed, taught_by_others: others }) =>
  needed && !others && takes.length < TAKES_WANTED;

export function takeCount({ takes: { length }, taught_by_others: others }) {
  if (others) return `Taught by others${length ? `, and ${counted(length, "recording")} of yours` : ""}`;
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
    const onclick = () => openReplay({ id, text, fault, title: `Recording ${index + 1}` });
    const attributes = { onclick, "aria-label": `Play recording ${index + 1}` };
    const parts = [icon(fault ? "warn" : "play"), `${index + 1}`];
    return make("li", {}, make(`button.button.take.${fault ? "bad" : ""}`, attributes, ...parts));
  };
  return make("ul.chips.takes", {}, ...takes.map(button));
}

/** What was learnt from a yes to the phrase, and from a no. */
export function learntButtons({ text, learnt }) {
  const button = ({ id, yes, time }) => {
    const title = `Learnt from a ${yes ? "yes" : "no"} on ${day.format(new Date(time))}`;
    const attributes = { onclick: () => openReplay({ id, text, title }), "aria-label": title };
    return make("li", {}, make("button.button.take", attributes, icon("play"), yes ? "yes" : "no"));
  };
  return make("ul.chips.takes", {}, ...learnt.map(button));
}

/** A phrase whose `id` is null is "not a command". */
export function recordButton(phrase) {
  const kind = phrase.id !== null && lacksTakes(phrase) ? "primary" : "";
  const onclick = () => openRecorder([{ id: phrase.id }]);
  const label = make("span", {}, "Record");
  return make(`button.button.record.${kind}`, { onclick }, icon("record"), label);
}

/** Those of `phrases` that have no take or, once all have one, those that have too few. */
function nextToRecord(phrases) {
  const lacking = phrases.filter(lacksTakes);
  const untaught = lacking.filter(({ takes }) => !takes.length);
  return untaught.length ? untaught : lacking;
}

export function recordMissing(phrases) {
  const items = nextToRecord(phrases).map(({ id }) => ({ id }));
  if (items.length) openRecorder(items);
}

/** For a button that calls `recordMissing`. It is "" if nothing is missing. */
export function missingLabel(phrases, noun) {
  const next = nextToRecord(phrases);
  if (!next.length) return "";
  return `Record ${counted(next.length, noun)}${next[0].takes.length ? " again" : ""}`;
}
