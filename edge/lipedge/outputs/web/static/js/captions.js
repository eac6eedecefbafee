// How a line is put on the screen: doubtful words are marked, and a missing value is asked for.

import { make, words } from "./dom.js";

export const unsureTitle = ({ missing_slot: slot }) => (slot ? `Which ${slot}?` : "Not sure");

export function markedText({ text, words: scored }) {
  if (!scored?.length) return words(text);
  const parts = scored.map(({ text, doubtful }) =>
    doubtful ? make("span.doubtful", { title: "Doubtful" }, text) : text,
  );
  return make("bdi", {}, ...parts.flatMap((part, at) => (at ? [" ", part] : [part])));
}

const clock = new Intl.DateTimeFormat([], { timeStyle: "short" });

export const timeOf = ({ time }) => make("time", { datetime: time }, clock.format(new Date(time)));

/** As the device's own voice asks it. A yes means the first of the choices. */
export const questionText = ({ choices }) => `Did you mean "${choices[0]}"?`;
