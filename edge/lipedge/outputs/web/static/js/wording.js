// The words that differ between a voice and commands.

import { isVoice } from "./settings.js";

// In place of the device's explanations that speak of commands, takes or regions.
const EVERYDAY_REASONS = {
  unlike_any_phrase: "That did not look like any of your phrases. Say it again, or tap it.",
  too_close: "Two of your phrases look alike. Say it again, or tap the right one.",
  not_a_command: "That looked like ordinary talk. Say it again, or tap it.",
  value_alone: "That is only a part of a longer phrase. Say all of it.",
  inactive: "That phrase is not in use just now. Tap it to say it.",
  several_faces: "Someone else in view may have said that.",
};

/** What the examples of speech to ignore are called. */
export const negativesName = () => (isVoice() ? "Ordinary talk" : "Not a command");

export function whyUnsure({ reason, explanation }) {
  return (isVoice() && EVERYDAY_REASONS[reason]) || Object.values(explanation ?? {}).join(" ");
}
