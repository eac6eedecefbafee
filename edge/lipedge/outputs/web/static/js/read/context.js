// Chooses the context, and with it the commands that are active.

import { device, link } from "../device.js";
import { byId, fill, make } from "../dom.js";
import { attempt } from "../notices.js";

const list = byId("context");

function render() {
  const { context, contexts } = device.status;
  const names = [...new Set([...contexts, context])].filter(Boolean); // It may have left the set.
  byId("context-setting").hidden = !names.length;
  fill(list, ["", ...names], (value) => make("option", { value }, value || "None"));
  list.value = context ?? "";
}

list.onchange = async () => {
  await attempt(() => link.request("set_context", { name: list.value || null }));
  render();
};
link.on("status", render);
