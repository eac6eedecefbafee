// The camera's card: the mouth, the state, and what to do about it.

import { announce } from "./announce.js";
import { cameraCard } from "./camera/card.js";
import { device, link } from "./device.js";
import { byId, counted, setText } from "./dom.js";
import { watchMouth } from "./preview.js";
import { isVoice, onSetting } from "./settings.js";
import { describeState } from "./states.js";
import { transcript } from "./transcript.js";
import { onAwake, secondsAwake } from "./wake.js";

const NOT_SURE_MS = 3000;
const SETTLED_MS = 1500; // Trouble is announced once it has lasted, not at each glance aside.
const TROUBLE = ["no_face", "camera_lost", "offline", "paused"];

const showCameraCard = cameraCard(byId("camera"));
const listeners = [];
let sight = { hints: [], faces: 0, mouth: false };
let unsure = 0; // the timer that ends "not sure"
let announced = "";
let settling = { trouble: "", timer: 0 };

/**
 * `listener` gets `hints`, whether a `mouth` is seen, and the `obstacle` in words, or "".
 * `blocked` is true while no frames come at all.
 */
export function onSight(listener) {
  listeners.push(listener);
}

function render() {
  const { status } = device;
  const resting = device.state === "ready" || device.state === "asleep";
  const state = unsure && resting ? "not_sure" : device.state;
  const [name, usualHint] = describeState(state);
  const advice = sight.hints.map((hint) => hint.advice).join(" ");
  const hint = advice || usualHint;
  byId("watch").dataset.state = state;
  byId("watch").classList.toggle("awake", secondsAwake() > 0);
  byId("state").textContent = name;
  byId("hint").textContent = hint;
  byId("hint").classList.toggle("urgent", Boolean(advice));
  const ignored = `Speech was ignored ${counted(status.ignored, "time")} while waiting.`;
  setText(byId("ignored"), status.ignored && device.state === "asleep" && ignored);
  byId("learning").hidden = typeof status.learnt_percent !== "number" || state === "offline";
  byId("learning").control.value = status.learnt_percent ?? 0;
  const crowd = sight.faces > 1 && !status.region && !isVoice();
  const choose = crowd && `${sight.faces} faces: choose one`;
  setText(byId("crowd"), status.outside_region ? "Change the seat" : choose);
  showCameraCard({ wanted: Boolean(status.browser_camera), supplied: !status.outage });

  const trouble = TROUBLE.includes(state) ? `${name}. ${hint}` : advice;
  const blocked = state === "offline" || state === "camera_lost";
  const obstacle = state === "paused" ? advice : trouble;
  for (const listener of listeners) listener({ ...sight, obstacle, blocked });
  announceOnceSettled(trouble);
}

function announceOnceSettled(trouble) {
  if (trouble === settling.trouble) return;
  clearTimeout(settling.timer);
  const timer = setTimeout(() => {
    if (trouble !== announced) announce((announced = trouble) || "Ready");
  }, SETTLED_MS);
  settling = { trouble, timer };
}

const preview = watchMouth([byId("mouth"), byId("recorder-mouth")], (now) => {
  sight = now;
  render();
});

transcript.onChange((fresh) => {
  if (!fresh) return;
  clearTimeout(unsure);
  unsure = fresh.text === null && !fresh.asks && setTimeout(() => render((unsure = 0)), NOT_SURE_MS);
  render();
});
onSetting(render);
onAwake(render);
link.on("wake", () => announce("Listening"));
link.on("state", render);
link.on("status", render);
link.on("open", preview.refresh); // If one connection had died unnoticed, so had the other.
link.on("close", render);
