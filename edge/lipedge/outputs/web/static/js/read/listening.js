// When to read: hands-free, while the talk button is held, or not at all.

import { device, link, PAGE_ID } from "../device.js";
import { byId } from "../dom.js";
import { onHold } from "../hold.js";
import { attempt, toast } from "../notices.js";

const modes = [...document.getElementsByName("mode")];

let switching = false;
let releasing = 0; // requests that are still on their way
let pressed = false; // as the device last said

function render() {
  if (switching) return;
  const { mode, wake } = device.status;
  for (const radio of modes) radio.checked = radio.value === mode;
  byId("pause").hidden = mode === "paused";
  byId("resume").hidden = mode !== "paused";
  byId("talk").hidden = mode === "paused" || !(mode === "push" || wake);
}

for (const radio of modes) {
  radio.addEventListener("change", async () => {
    switching = true;
    await attempt(() => link.request("set_mode", { mode: radio.value }));
    switching = false;
    render();
  });
}

for (const [name, other] of [
  ["pause", "resume"],
  ["resume", "pause"],
]) {
  byId(name).onclick = () => attempt(() => link.request(name).then(() => byId(other).focus()));
}

const talk = onHold(byId("talk"), {
  start: () => attempt(() => link.request("press")),
  async end() {
    releasing++;
    await attempt(() => link.request("release"));
    releasing--;
  },
});

link.on("status", render);
link.on("close", talk.letGo);
// The device lets go by itself after a while, in case the page has died.
link.on("status", ({ pressed_by: pages }) => {
  const lapsed = pressed && !pages.includes(PAGE_ID) && talk.isHeld();
  pressed = pages.includes(PAGE_ID);
  if (!lapsed || releasing) return;
  talk.letGo();
  toast("The button was held for too long. Press it again.");
});
