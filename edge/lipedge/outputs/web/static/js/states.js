// Each state's name for people, and what to do about it.

import { device, PAGE_ID } from "./device.js";
import { secondsAwake } from "./wake.js";

const STATES = {
  connecting: ["Connecting", ""],
  offline: ["Reconnecting", "The device is out of reach."],
  no_face: ["No face", "Look at the camera."],
  ready: ["Ready", "Mouth a phrase, silently."],
  speaking: ["Speaking", "Close your lips to finish."],
  not_sure: ["Not sure", "Nothing was acted on."],
  asleep: ["Waiting", "Hold the button while you speak."],
  paused: ["Paused", "Nothing is being read."],
  camera_lost: ["Camera lost", "Check its cable or network. Trying again."],
};

/** Gives [name, hint]. */
export function describeState(state) {
  const { status } = device;
  const [name, hint] = STATES[state];
  if (state === "camera_lost") {
    // With a browser as the source, no cable is at fault.
    return [status.browser_camera ? "No camera" : name, status.outage ?? hint];
  }
  if (state === "no_face" && status.outside_region) {
    return ["Not in the seat", "A face is seen, but only the chosen seat is read."];
  }
  if (status.rehearsing?.length && !["no_face", "offline"].includes(state)) {
    const where = status.rehearsing.includes(PAGE_ID) ? "This page" : "Another page";
    return ["Teaching", `${where} is recording, so nothing is read.`];
  }
  if (status.question?.addressed && ["ready", "asleep", "not_sure"].includes(state)) {
    return ["Asking", "Answer yes or no."];
  }
  if (secondsAwake() && ["ready", "not_sure"].includes(state)) {
    return [`Listening: ${secondsAwake()} s`, "Say it now."];
  }
  if (state === "asleep" && status.wake && status.mode !== "push") {
    return [name, `Say “${status.wake}” first, or hold the button.`];
  }
  return [name, hint];
}
