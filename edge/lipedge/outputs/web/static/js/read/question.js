// "Did you mean ...?", and its answers.

import { device, link } from "../device.js";
import { make, words } from "../dom.js";
import { attempt } from "../notices.js";

const KEYS = { y: true, n: false };

/** It has the `id` of the line that asked, one or two `choices`, and whether it is `addressed`. */
export const openQuestion = () => (link.open && device.status.question) || null;

/** It names the question, so that a late tap cannot confirm the next one. */
export const answer = ({ id }, yes, text = null) =>
  attempt(() => link.request("answer", { question: id, yes, text }));

export function questionParts(question) {
  const { choices } = question;
  const button = (kind, label, ...given) =>
    make(`button.button.${kind}`, { onclick: () => answer(question, ...given) }, label);
  if (choices.length > 1) {
    const each = choices.map((text) => button("primary", words(text), true, text));
    return [
      make("p.asking", {}, "Which did you mean?"),
      make("div.answers.several", {}, ...each, button("", "Neither", false)),
    ];
  }
  const guess = make("button.guessed", { onclick: () => answer(question, true) }, words(choices[0]), "?");
  return [
    make("p.asking", {}, "Did you mean"),
    guess,
    make("div.answers", {}, button("primary", "Yes", true), button("", "No", false)),
  ];
}

// No button takes the focus, since Enter or Space may be meant for the talk button.
document.addEventListener("keydown", ({ key, target, ctrlKey, metaKey, altKey, repeat }) => {
  const [question, yes] = [openQuestion(), KEYS[key?.toLowerCase()]];
  if (!question || yes === undefined || ctrlKey || metaKey || altKey || repeat) return;
  if (!target.matches(".field")) answer(question, yes);
});
