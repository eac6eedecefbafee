// Edits of the profile on show that ask first, or that offer to be undone.

import { bookRequest, device } from "../device.js";
import { listed, quoted } from "../dom.js";
import { toast } from "../notices.js";
import { ask, topSheet } from "../sheets.js";

function askToKeep(texts) {
  const names = listed(texts.map(quoted));
  const [title, it] = texts.length > 1 ? ["stay commands", "them"] : ["stay a command", "it"];
  return ask(`Should ${names} ${title}?`, `A pattern is about to use ${it} as a part.`, [
    ["Yes, also when said alone", true, "primary"],
    ["No, only in patterns", false],
  ]);
}

/**
 * Make an edit, and close the sheet that it came from. With `done`, say so and offer to undo it.
 * Resolves to whether it was made.
 */
export async function edit(name, fields, done = "") {
  const [{ profile }, sheet] = [device.book, topSheet()];
  let result = await bookRequest(name, fields);
  if (result.asks.length) {
    const keep = await askToKeep(result.asks);
    if (keep === undefined) return false;
    result = await bookRequest(name, { ...fields, profile, keep_commands: keep });
  }
  if (sheet?.id !== "settings") sheet?.close();
  const { change, restored } = result;
  const again = restored.length > 1 ? "are commands again" : "is a command again";
  const text = restored.length ? `${done} ${listed(restored.map(quoted))} ${again}.` : done;
  if (text) toast(text.trim(), () => bookRequest("undo", { profile, change }));
  return true;
}
