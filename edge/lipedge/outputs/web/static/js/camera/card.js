// The card with which a user makes this browser the camera.

import { icon, make } from "../dom.js";
import { camera, resumeCamera, startCamera, stopCamera, switchCamera } from "./camera.js";

const INVITATION = "The pictures go only to the device that serves this page.";
const INSECURE = "A browser gives its camera only to a secure page.";

/** A video that shows what the camera sees, for as long as it is on. */
export function selfView() {
  const video = make("video.self", { playsinline: "", "aria-label": "What this camera sees" });
  const follow = () => {
    if (video.srcObject !== camera.stream) video.srcObject = camera.stream;
    video.hidden = !camera.stream;
    video.classList.toggle("mirrored", camera.mirrored);
  };
  Object.assign(video, { muted: true, autoplay: true, hidden: true });
  camera.onChange(follow);
  return video;
}

/** Fill `card`. Call the result with whether the device wants a camera, and whether it has one. */
export function cameraCard(card) {
  const note = make("p.small", { role: "status" });
  const onclick = () => startCamera({ takeOver: true });
  const label = make("span");
  const use = make("button.button", { onclick }, icon("camera"), label);
  const secure = make("a.button.primary", { href: "/other-scheme" }, "Open the secure page");
  const tool = (name, title, onclick) =>
    make("button.button.round", { "aria-label": title, title, onclick }, icon(name));
  const turn = tool("switch", "Switch camera", switchCamera);
  const stop = tool("close", "Stop this camera", stopCamera);
  card.append(selfView(), note, use, secure, turn, stop);

  let device = { wanted: false, supplied: false };

  function render() {
    const on = camera.phase === "on" || camera.phase === "starting";
    const elsewhere = device.supplied && "Another phone or tab is the camera.";
    const usual = on ? "Keep this page open." : elsewhere || INVITATION;
    card.hidden = !device.wanted;
    card.classList.toggle("on", on);
    const message = camera.phase === "taken" && !device.supplied ? "" : camera.message;
    note.textContent = isSecureContext ? message || usual : INSECURE;
    note.className = `small ${message && camera.phase !== "starting" ? "urgent" : "soft"}`;
    label.textContent = device.supplied ? "Use this camera instead" : "Use this camera";
    use.classList.toggle("primary", !device.supplied);
    use.hidden = on || !isSecureContext;
    secure.hidden = isSecureContext;
    turn.hidden = camera.phase !== "on" || !camera.switchable;
    stop.hidden = !on;
  }

  camera.onChange(render);
  return (now) => {
    device = now;
    if (now.wanted) resumeCamera();
    else if (camera.stream) stopCamera();
    render();
  };
}
