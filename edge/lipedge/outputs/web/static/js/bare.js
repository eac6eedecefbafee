// The text-only view. Having no controls, it takes its settings from the address.

import "./awake.js";
import "./token.js";
import { resumeCamera } from "./camera/camera.js";
import { markedText, questionText, unsureTitle } from "./captions.js";
import { device, link } from "./device.js";
import { byId, make, setText, words } from "./dom.js";
import { fitText } from "./fit.js";
import { settings } from "./settings.js";
import { describeState } from "./states.js";
import { speak } from "./voice.js";
import { onAwake } from "./wake.js";

const TICK_MS = 250;
const UNITS = { "": 1, s: 1, sec: 1, ms: 0.001, m: 60, min: 60 }; // in seconds
const asked = new URLSearchParams(location.search);
const mistakes = [];

/** `parse` gives undefined for a value that it does not know. */
function option(name, usual, expected, parse) {
  if (!asked.has(name)) return usual;
  const value = parse(asked.get(name).trim().toLowerCase().replace(",", "."));
  if (value === undefined) mistakes.push(`${name}=${asked.get(name)} is not ${expected}.`);
  return value ?? usual;
}

const flag = (name) =>
  option(name, false, "1 or 0", (text) => {
    if (["", "1", "true", "yes", "on"].includes(text)) return true;
    if (["0", "false", "no", "off"].includes(text)) return false;
  });

const clearSeconds = option("clear", 8, "a number of seconds", (text) => {
  const [, number, unit] = text.match(/^(\d*\.?\d+) ?(|s|sec|ms|m|min)$/) ?? [];
  return number && number * UNITS[unit];
});

const size = option("size", 1, "a size such as 1.5", (text) => {
  const [, number, unit] = text.match(/^(\d*\.?\d+)(|x|%)$/) ?? [];
  return number > 0 ? number / (unit === "%" ? 100 : 1) : undefined;
});

const line = byId("text");
let shown = { id: null, at: 0 };

const isAsking = () => line.className === "question";
const fit = () => fitText(line, () => line.offsetHeight > 0.8 * innerHeight);

/** `id` is the line's, and `kind` is "sure", "unsure" or "question". */
function show(id = null, kind = "", ...content) {
  line.replaceChildren(...content);
  line.className = kind;
  shown = { id, at: Date.now() };
  fit();
}

// By the clock and not by a timer, which stands still while the screen sleeps.
function clearIfOld() {
  const lasts = isAsking() || !clearSeconds;
  if (shown.id && !lasts && Date.now() - shown.at > 1000 * clearSeconds) show();
}

function say(text) {
  if (settings.speak) speak(text).catch(({ message }) => setText(byId("mistake"), message));
}

function showState() {
  byId("state").dataset.state = device.state;
  byId("state").textContent = describeState(device.state)[0];
}

document.body.classList.toggle("mirror", flag("mirror"));
document.body.classList.toggle("light", flag("light"));
line.style.setProperty("--size", size);
setText(byId("mistake"), mistakes.join(" "));
document.addEventListener("click", () => document.documentElement.requestFullscreen?.());
document.addEventListener("visibilitychange", clearIfOld);
setInterval(clearIfOld, TICK_MS);
addEventListener("resize", fit);

// Only what has just been said: on a dashboard, an old line or a guess would pass for a command.
// A question is shown only if the speech was meant for lipedge, and only while it is open.
link.on("line", ({ line: said }) => {
  if (said.text !== null) {
    show(said.id, "sure", markedText(said));
    say(said.text);
  } else if (said.id !== shown.id) show(said.id, "unsure", unsureTitle(said));
});
link.on("status", ({ question }) => {
  if (question?.id === shown.id) return;
  if (question?.addressed) {
    show(question.id, "question", make("small", {}, "Did you mean "), words(question.choices[0]), "?");
    say(questionText(question));
  } else if (isAsking()) show();
});
link.on("close", () => isAsking() && show());
link.on("history", ({ lines }) => lines.some(({ id }) => id === shown.id) || isAsking() || show());
onAwake(showState);
link.on("status", ({ browser_camera: wanted }) => wanted && resumeCamera());
for (const type of ["status", "state", "close"]) link.on(type, showState);
