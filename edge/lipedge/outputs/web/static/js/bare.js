// The text-only view. Having no controls, it takes its settings from the address.

import "./awake.js";
import "./token.js";
import { resumeCamera } from "./camera/camera.js";
import { markedText, unsureTitle } from "./captions.js";
import { device, link } from "./device.js";
import { byId, setText } from "./dom.js";
import { fitText } from "./fit.js";
import { settings } from "./settings.js";
import { describeState } from "./states.js";
import { speak } from "./voice.js";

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
let shownAt = 0;

const fit = () => fitText(line, () => line.offsetHeight > 0.8 * innerHeight);

function show(content = "", { sure = false } = {}) {
  line.replaceChildren(content);
  line.classList.toggle("unsure", !sure);
  shownAt = Date.now();
  fit();
}

// By the clock and not by a timer, which stands still while the screen sleeps.
function clearIfOld() {
  if (clearSeconds && line.textContent && Date.now() - shownAt > 1000 * clearSeconds) show();
}

function showState() {
  byId("state").dataset.state = device.state;
  byId("state").textContent = describeState(device.state, device.status)[0];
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
link.on("line", ({ line: said }) => {
  if (said.text === null) return show(unsureTitle(said));
  show(markedText(said), { sure: true });
  if (settings.speak) speak(said.text).catch(({ message }) => setText(byId("mistake"), message));
});
link.on("status", ({ browser_camera: wanted }) => wanted && resumeCamera());
for (const type of ["status", "state", "close"]) link.on(type, showState);
