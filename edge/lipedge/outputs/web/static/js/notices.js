// Brief messages: what was done, with a way to undo it, and what went wrong.

import { announce } from "./announce.js";
import { byId } from "./dom.js";
import { keepOnTop, topSheet } from "./sheets.js";

const SHOWN_MS = 8000;
const OFFERED_MS = 30000; // with a button

const raiseToast = keepOnTop(byId("toast"));
let timer = 0;

export const hideToast = () => (byId("toast").hidden = true);

/** `action` is what a button beside the text does. */
export function toast(text, action, label = "Undo") {
  byId("toast-text").textContent = text;
  byId("undo").textContent = label;
  byId("undo").hidden = !action;
  byId("undo").onclick = () => {
    hideToast();
    attempt(action);
  };
  raiseToast();
  byId("toast").hidden = false;
  announce(text);
  clearTimeout(timer);
  timer = setTimeout(hideToast, action ? OFFERED_MS : SHOWN_MS);
}

byId("close-toast").onclick = hideToast;

/** The device's messages are written to follow "error:". */
export const asSentence = (text) =>
  text[0].toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");

const sheetNotice = () => topSheet()?.querySelector(":scope > .notice");

/** Show a problem where the user is looking. */
export function complain(text) {
  const notice = sheetNotice();
  if (!notice) return toast(asSentence(text));
  notice.textContent = asSentence(text);
  notice.hidden = false;
  notice.scrollIntoView({ block: "nearest" });
}

/** Run an async action, and show its failure in place of any earlier one. */
export async function attempt(action) {
  sheetNotice()?.toggleAttribute("hidden", true);
  try {
    await action();
  } catch (error) {
    complain(error.message);
  }
}
