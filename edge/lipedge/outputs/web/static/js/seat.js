// Who may give commands: shows the faces, and keeps a tapped face or a drawn box as the region.
// A box is [x, y, width, height], in the camera's pixels.

import { device, link } from "./device.js";
import { byId, make } from "./dom.js";
import { attempt } from "./notices.js";
import { openSheet } from "./sheets.js";

const POLL_MS = 400;
const SMALLEST_DRAG = 16; // pixels on the screen; less is a tap

const area = byId("scene");
let scene = null;
let drag = null;
let polling = false;

function place(element, [x, y, width, height]) {
  const [across, down] = scene.size;
  const share = (part, whole) => `${(100 * part) / whole}%`;
  Object.assign(element.style, {
    left: share(x, across),
    top: share(y, down),
    width: share(width, across),
    height: share(height, down),
  });
}

/** Each face keeps its button as it moves, so that a tap on it is not lost. */
function showFaces() {
  const buttons = new Map([...byId("scene-faces").children].map((b) => [b.dataset.face, b]));
  scene.faces.forEach(({ id, box, in_region: allowed }, index) => {
    const onclick = () => attempt(() => link.request("choose_face", { face: id }));
    const button =
      buttons.get(`${id}`) ??
      byId("scene-faces").appendChild(make("button.face", { "data-face": id, onclick }));
    buttons.delete(`${id}`);
    button.setAttribute("aria-label", `Face ${index + 1} from the left`);
    button.classList.toggle("allowed", allowed);
    place(button, box);
  });
  for (const gone of buttons.values()) gone.remove();
}

function render() {
  const region = drag?.box ?? device.status.region;
  area.hidden = !scene;
  byId("clear-seat").hidden = !device.status.region;
  byId("scene-region").hidden = !region;
  const rule = region ? "Only a face in the box is read." : "Anyone who speaks is read.";
  byId("seat-note").textContent = scene ? rule : "There is no picture from the camera.";
  if (!scene) return;
  area.style.setProperty("--aspect", scene.size[0] / scene.size[1]);
  if (region) place(byId("scene-region"), region);
  showFaces();
}

async function poll() {
  polling = true;
  while (byId("seat").open) {
    scene = await link.request("get_scene").catch(() => null);
    if (scene) byId("scene-picture").src = `data:image/jpeg;base64,${scene.picture}`;
    render();
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
  polling = false;
}

function pixelAt({ clientX, clientY }) {
  const { left, top, width, height } = area.getBoundingClientRect();
  const shares = [(clientX - left) / width, (clientY - top) / height];
  return shares.map((share, axis) =>
    Math.round(Math.min(Math.max(share, 0), 1) * scene.size[axis]),
  );
}

area.onpointerdown = (event) => (drag = { start: event, box: null });
area.onpointermove = (event) => {
  if (!drag || !scene || !event.buttons) return;
  const moved = Math.hypot(event.clientX - drag.start.clientX, event.clientY - drag.start.clientY);
  if (!drag.box && moved < SMALLEST_DRAG) return;
  area.setPointerCapture(event.pointerId); // From here on, it is no tap on a face.
  const [[x0, y0], [x1, y1]] = [pixelAt(drag.start), pixelAt(event)];
  drag.box = [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];
  render();
};
area.onpointerup = async () => {
  const box = drag?.box;
  drag = null;
  if (box) await attempt(() => link.request("set_region", { box }));
  render();
};
area.onpointercancel = () => render((drag = null));

byId("clear-seat").onclick = () => attempt(() => link.request("set_region", { box: null }));
byId("open-seat").onclick = byId("crowd").onclick = () => {
  openSheet("seat");
  if (!polling) poll();
};
link.on("status", () => byId("seat").open && render());
