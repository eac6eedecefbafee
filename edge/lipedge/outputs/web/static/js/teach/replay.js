// Plays a take over and over, and offers to delete it.

import { draw, unpack } from "../crops.js";
import { bookRequest, device } from "../device.js";
import { byId } from "../dom.js";
import { attempt, toast } from "../notices.js";
import { closeSheets, openSheet } from "../sheets.js";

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

async function remove(take) {
  const { profile } = device.book;
  await bookRequest("remove_take", { take });
  closeSheets();
  toast("The take is deleted.", () => bookRequest("restore_take", { profile, take }));
}

export function openReplay({ id, text, number, fault }) {
  attempt(async () => {
    const { crops, rate } = await bookRequest("get_take", { take: id });
    const pictures = unpack(Uint8Array.from(atob(crops), (byte) => byte.charCodeAt(0)).buffer);
    const seconds = (pictures.length / rate).toFixed(1);
    byId("replay-title").textContent = text ?? "Not a command";
    byId("replay-note").textContent = [`Take ${number}`, `${seconds} s`, fault]
      .filter(Boolean)
      .join(" · ");
    byId("remove-take").onclick = () => attempt(() => remove(id));
    play(pictures, rate);
    openSheet("replay");
  });
}

byId("replay").addEventListener("close", () => clearInterval(timer));
