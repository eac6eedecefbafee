// After the wake phrase: a chime, and the seconds that are left for starting a command.

import { link } from "./device.js";
import { settings } from "./settings.js";

const NOTES = [660, 880]; // Hz
const NOTE_SECONDS = 0.09;
const LOUDNESS = 0.2;

const listeners = [];
let sound = null;
let until = 0; // by `performance.now()`
let timer = 0;

export const secondsAwake = () => Math.max(Math.ceil((until - performance.now()) / 1000), 0);

/** `listener` is called whenever `secondsAwake` has changed. */
export function onAwake(listener) {
  listeners.push(listener);
}

function count() {
  clearTimeout(timer);
  if (secondsAwake()) timer = setTimeout(count, ((until - performance.now()) % 1000) + 10);
  for (const listener of listeners) listener();
}

/** A browser keeps a page silent until it has been tapped. */
function openSound() {
  sound ??= new AudioContext();
  sound.resume();
}

function chime() {
  if (!sound) openSound();
  if (sound.state !== "running") return; // or it would sound at the next tap
  NOTES.forEach((frequency, index) => {
    const start = sound.currentTime + index * NOTE_SECONDS;
    const [note, fade] = [new OscillatorNode(sound, { frequency }), new GainNode(sound)];
    fade.gain.setValueAtTime(LOUDNESS, start).exponentialRampToValueAtTime(0.001, start + 0.25);
    note.connect(fade).connect(sound.destination);
    note.start(start);
    note.stop(start + 0.25);
  });
}

link.on("wake", (wake) => {
  until = performance.now() + 1000 * (wake.until - wake.at);
  if (settings.chime) chime();
  count();
});
link.on("state", ({ state }) => ["asleep", "paused", "camera_lost"].includes(state) && count((until = 0)));
link.on("close", () => count((until = 0)));
link.on("status", ({ wake }) => wake && !sound && openSound());
document.addEventListener("click", () => sound?.resume(), { capture: true });
