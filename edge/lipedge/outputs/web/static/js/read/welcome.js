// What stands in the place of the large text until something is said.

import { device, isTaught } from "../device.js";
import { icon, make } from "../dom.js";
import { changeSettings, isVoice, settings } from "../settings.js";
import { openAdd } from "../teach/add.js";
import { recordMissing } from "../teach/takes.js";

const PURPOSES = [
  ["voice", "speak", "My voice", "It says aloud what I mouth."],
  ["commands", "pattern", "Commands", "It controls a car, a home or a program."],
];

const isUntaught = () =>
  device.book && device.books.every(({ phrases }) => !phrases.some(isTaught));

function startTeaching() {
  const { phrases, wake } = device.book;
  if (phrases.some(({ id, needed }) => needed && id !== wake)) recordMissing(phrases);
  else openAdd();
}

function purposeButton([purpose, picture, name, meaning]) {
  const onclick = () => {
    changeSettings({ purpose });
    if (isUntaught()) startTeaching();
  };
  const texts = make("span.texts", {}, make("strong", {}, name), " ", make("span", {}, meaning));
  return make("button.button.purpose", { onclick }, icon(picture), texts);
}

/** As plain data for `welcome`. */
export const welcomeNeeded = () => ({
  undecided: Boolean(device.book) && !settings.purpose && !device.status.demo,
  untaught: isUntaught(),
  voice: isVoice(),
});

export function welcome({ undecided, untaught, voice }) {
  if (undecided) {
    return [
      make("h2.invite", {}, "What is lipedge for?"),
      ...PURPOSES.map(purposeButton),
      make("p.soft.small", {}, "You can change this in Settings."),
    ];
  }
  if (untaught) {
    return [
      make("h2.invite", {}, "Teach it your phrases"),
      make("p.soft", {}, "Mouth each one to the camera. Ten take about a minute."),
      make("button.button.primary", { onclick: startTeaching }, "Start teaching"),
    ];
  }
  const text = voice ? "Mouth a phrase, or tap one below." : "What you say appears here.";
  return [make("p.soft", {}, text)];
}
