// Plays a take over and over, and offers to delete it.

import { draw, unpack } from "../crops.js";
import { bookRequest } from "../device.js";
import { byId } from "../dom.js";
import { attempt } from "../notices.js";
import { openSheet } from "../sheets.js";
import { negativesName } from "../wording.js";
import { edit } from "./changes.js";

let timer = 0;

function play(pictures, rate) {
  let shown = 0;
  clearInterval(timer);
  timer = setInterval(
    () => draw(byId("replay-mouth"), pictures[shown++ % pictures.length]),
    1000 / rate,
  );
  draw(byId("replay-mouth"), pictures[0]);
}

export function openReplay({ id, text, title, fault }) {
  attempt(async () => {
    const { crops, rate } = await bookRequest("get_take", { take: id });
    const pictures = unpack(Uint8Array.from(atob(crops), (byte) => byte.charCodeAt(0)).buffer);
    const seconds = (pictures.length / rate).toFixed(1);
    byId("replay-title").textContent = text ?? negativesName();
    byId("replay-note").textContent = [title, `${seconds} s`, fault]
      .filter(Boolean)
      .join(" · ");
    byId("remove-take").onclick = () =>
      attempt(() => edit("remove_take", { take: id }, "The recording is deleted."));
    play(pictures, rate);
    openSheet("replay");
  });
}

byId("replay").addEventListener("close", () => clearInterval(timer));
