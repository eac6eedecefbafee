// Shows the prompt, and tells the device when the key goes down and up.

import "/static/js/token.js";
import "/static/js/awake.js";
import { cameraCard } from "/static/js/camera/card.js";
import { helpToConnect } from "/static/js/connection-help.js";
import { setText } from "/static/js/dom.js";
import { onHold } from "/static/js/hold.js";
import { Link } from "/static/js/link.js";
import { watchMouth } from "/static/js/preview.js";

const ids = [
  "count",
  "progress",
  "mouth",
  "take",
  "prompt",
  "pace",
  "problem",
  "hold",
  "redo",
  "skip",
  "kept",
];
const view = Object.fromEntries(ids.map((id) => [id, document.getElementById(id)]));
const link = new Link("/recorder");
const showCameraCard = cameraCard(document.getElementById("camera"));
let status = null;
let advice = ""; // about the picture as it is now
let failure = ""; // of the last request, or of the connection
let pacing = null;

function send(name) {
  if (name !== "release") failure = "";
  link.request(name).catch((error) => {
    failure = error.message;
    show();
  });
}

function show() {
  // Why a take was dropped stays on show until the next one, whatever else happens.
  const problems = [status?.problem, status?.outage || failure || advice];
  setText(view.problem, problems.filter(Boolean).join(" "));
  const idle = status && !status.recording;
  view.hold.disabled = !status?.text || Boolean(status.outage);
  view.redo.disabled = !idle || !status.last || status.redoing;
  view.skip.disabled = !idle || !status.text;
  if (status?.recording) {
    // It starts with the first frame that is kept, not with the key.
    const timing = { duration: 1000 * status.seconds, fill: "forwards" };
    pacing ??= view.pace.animate({ width: ["0%", "100%"] }, timing);
  } else {
    pacing?.cancel();
    pacing = null;
  }
  if (!status) return;
  view.count.textContent = `${status.recorded} of ${status.total}`;
  Object.assign(view.progress, { max: status.total, value: status.recorded });
  view.prompt.textContent = status.text ?? "All done";
  const again = status.redoing ? ", again" : "";
  view.take.textContent = status.text ? `Take ${status.take}${again}` : "Stop lipedge with Ctrl-C.";
  view.redo.textContent = status.last ? `Redo “${status.last}”` : "Redo";
  view.skip.textContent = status.redoing ? "Keep it" : "Later";
  view.kept.textContent = status.faces ? "The whole picture is kept." : "Only the mouth is kept.";
}

const hold = onHold(view.hold, { start: () => send("press"), end: () => send("release") });
view.redo.addEventListener("click", () => send("redo"));
view.skip.addEventListener("click", () => send("skip"));

// The space bar records wherever the focus is: the speaker is looking at the camera.
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === " " && event.target !== view.hold && !view.hold.disabled) {
    event.preventDefault();
    view.hold.focus();
    view.hold.dispatchEvent(new KeyboardEvent("keydown", { key: " ", repeat: event.repeat }));
  }
  ({ r: view.redo, s: view.skip })[event.key.toLowerCase()]?.click();
});

link.on("status", (message) => {
  if (message.outage || (status?.recording && !message.recording && message.problem)) hold.letGo();
  status = message;
  showCameraCard({ wanted: status.browser_camera, supplied: !status.outage });
  show();
});
helpToConnect(link, document.getElementById("help"));
link.on("open", () => (failure = ""));
link.on("close", () => {
  hold.letGo();
  status = null;
  failure = "The device is out of reach.";
  show();
});
watchMouth([view.mouth], ({ hints, mouth }) => {
  advice = hints[0]?.advice ?? (mouth ? "" : "No face is seen. Look at the camera.");
  show();
});
