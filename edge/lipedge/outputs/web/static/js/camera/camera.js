// Makes this browser's camera the device's source. It holds the state, and shows nothing.

import { make } from "../dom.js";
import { Socket } from "../socket.js";
import { load, save } from "../stored.js";
import { bestEncoder, JpegEncoder } from "./encoders.js";
import { Sender } from "./sender.js";

const TAKEN = "Another phone or tab is the camera now.";
const INTERRUPTED =
  "A call or another app has paused the camera. It goes on by itself when that ends.";
const FAILURES = {
  NotAllowedError:
    "The browser was not allowed to use the camera. Allow it in this site's settings, beside " +
    "the address, and try again.",
  NotFoundError: "This browser has found no camera.",
  NotReadableError: "Another app is using the camera. Close that app, and try again.",
};

// Kept by the tab, so that the camera stays on through a reload and on the text-only view.
const kept = { wanted: false, choice: { facingMode: "user" }, ...load("sessionStorage", "camera") };
const page = Math.random().toString(36).slice(2);
const listeners = [];
// A browser may stop giving frames to a video that is out of sight, so this one is always in it.
const video = make("video.capture", { playsinline: "", "aria-hidden": "true" });

let socket = null;
let sender = null;
let attempt = 0; // counts starts and stops, so that a start that was overtaken gives up

export const camera = {
  /** "off", "starting", "on" (also while it is interrupted), "taken" or "failed". */
  phase: "off",
  /** What the user should know, or "". */
  message: "",
  stream: null,
  /** Whether the camera faces the user, who then expects a mirror. */
  mirrored: true,
  /** Whether there is another camera to switch to. */
  switchable: false,
  onChange: (listener) => listeners.push(listener),
};

function update(changes) {
  if (Object.entries(changes).every(([key, value]) => camera[key] === value)) return;
  Object.assign(camera, changes);
  for (const listener of listeners) listener();
}

const remember = (changes) => save("sessionStorage", "camera", Object.assign(kept, changes));

/** `goodbye` tells the device why, so that every other page can say so. */
function hangUp(goodbye) {
  if (goodbye && socket?.open) socket.send(goodbye);
  socket?.stop();
  sender?.close();
  socket = sender = null;
}

function release(goodbye) {
  attempt++;
  hangUp(goodbye);
  video.srcObject = null;
  for (const track of camera.stream?.getTracks() ?? []) track.stop();
  update({ stream: null });
}

function end(phase, message = "") {
  release("stopped");
  remember({ wanted: false });
  update({ phase, message });
}

export const stopCamera = () => end("off");

function connect(Encoder, takeOver) {
  // A phone may take its encoder away, or offer one that does not work. A new connection makes
  // a new one.
  const failed = (worked) => {
    if (!worked) Encoder = JpegEncoder;
    socket?.restart();
  };
  const message = (text) => {
    const { type, error } = JSON.parse(text);
    if (type === "accepted") {
      takeOver = false;
      sender = new Sender(video, socket, Encoder, failed);
      update({ phase: "on", message: "" });
    } else if (type === "received") {
      sender.flow.acknowledged(performance.now());
      const slow = "Frames are being dropped. Move nearer to the Wi-Fi, or close other programs.";
      update({ message: sender.flow.slow ? slow : "" });
    } else if (type === "refused") end("failed", `The device has refused this camera: ${error}.`);
    else end("taken", TAKEN);
  };
  const close = () => {
    sender?.close();
    sender = null;
  };
  const path = () => `/camera?page=${page}${takeOver ? "&take_over" : ""}`;
  socket = new Socket(path, { message, close });
  socket.start();
}

/** iOS may also pause the video, and does not start it again. */
async function play() {
  const mine = attempt;
  if (!camera.stream || camera.stream.getVideoTracks()[0].muted) return;
  try {
    await video.play();
  } catch (error) {
    const overtaken = mine !== attempt || error.name === "AbortError";
    if (!overtaken) end("failed", `The camera did not start: ${error.message}`);
  }
}
video.onpause = play;

function openCamera() {
  const size = { width: { ideal: 640 }, height: { ideal: 480 }, frameRate: { ideal: 30 } };
  return navigator.mediaDevices.getUserMedia({ audio: false, video: { ...size, ...kept.choice } });
}

async function cameraIds() {
  const devices = await navigator.mediaDevices.enumerateDevices();
  return devices.filter(({ kind }) => kind === "videoinput").map(({ deviceId }) => deviceId);
}

export async function startCamera({ takeOver = false } = {}) {
  release();
  if (!video.requestVideoFrameCallback || !navigator.mediaDevices) {
    return end("failed", "This browser is too old to be the camera. Update it.");
  }
  const mine = attempt;
  update({ phase: "starting", message: "Allow the camera if the browser asks." });
  try {
    const stream = await openCamera();
    const [track] = stream.getVideoTracks();
    if (mine !== attempt) return track.stop();
    track.onended = () => end("failed", "The camera has stopped. Was it unplugged, or forbidden?");
    update({ stream, mirrored: track.getSettings().facingMode !== "environment" });
    document.body.append(Object.assign(video, { muted: true, srcObject: stream }));
    const [Encoder, ids] = await Promise.all([bestEncoder(), cameraIds()]);
    if (mine !== attempt) return;
    remember({ wanted: true });
    update({ switchable: ids.length > 1 });
    // iOS mutes the track during a call, or beside another app. It then gives black frames or none.
    track.onmute = track.onunmute = () => {
      if (mine !== attempt) return;
      hangUp("interrupted");
      if (track.muted) return update({ phase: "on", message: INTERRUPTED });
      update({ message: "" });
      connect(Encoder, takeOver);
      takeOver = false;
      play();
    };
    track.onunmute();
  } catch (error) {
    if (mine !== attempt) return;
    remember({ choice: { facingMode: "user" } });
    end("failed", FAILURES[error.name] ?? `The camera did not start: ${error.message}`);
  }
}

/** A phone turns between front and back. A computer goes on to its next camera. */
export async function switchCamera() {
  const { facingMode, deviceId } = camera.stream.getVideoTracks()[0].getSettings();
  const ids = await cameraIds();
  const next = { deviceId: { exact: ids[(ids.indexOf(deviceId) + 1) % ids.length] } };
  const turned = { facingMode: facingMode === "user" ? "environment" : "user" };
  const phone = facingMode && matchMedia("(pointer: coarse)").matches;
  remember({ choice: phone ? turned : next });
  await startCamera({ takeOver: true });
}

/** Call it once the device is known to want a browser's camera. */
export function resumeCamera() {
  if (kept.wanted && camera.phase === "off" && !document.hidden) startCamera();
}

// A hidden page gets no frames, and must not keep the camera open behind the user's back.
document.addEventListener("visibilitychange", () => {
  if (!document.hidden) return resumeCamera();
  if (camera.phase !== "starting" && camera.phase !== "on") return;
  remember({ wanted: true });
  release("hidden");
  update({ phase: "off", message: "" });
});
