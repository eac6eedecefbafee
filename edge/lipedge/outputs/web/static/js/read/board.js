// For a voice: every phrase as a button that says it, and a field for anything else.

import { device } from "../device.js";
import { byId, fill, make, onSubmit, words } from "../dom.js";
import { GroupChips } from "../groups.js";
import { onView } from "../views.js";
import { sayByHand } from "./stage.js";

const groups = new GroupChips(byId("board-groups"), render);

const tile = (text) =>
  make("li", {}, make("button.button.on-page", { onclick: () => sayByHand(text) }, words(text)));

function render() {
  const phrases = groups.show(device.books.flatMap((book) => book.phrases));
  fill(byId("board-phrases"), [...new Set(phrases.map(({ text }) => text))], tile);
}

onSubmit(byId("say-typed"), ({ text }) => {
  byId("say-typed").reset();
  if (text.trim()) sayByHand(text.trim());
});
onView(render);
