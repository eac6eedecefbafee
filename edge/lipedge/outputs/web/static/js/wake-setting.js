// The setting of the wake phrase. One that is chosen here holds for every profile.

import { device, isTaught, link } from "./device.js";
import { byId, fill, make } from "./dom.js";
import { attempt } from "./notices.js";
import { onView } from "./views.js";

const list = byId("wake");

function render() {
  const { book } = device;
  byId("wake-setting").hidden = !book;
  if (!book) return;
  const canWake = (phrase) =>
    phrase.id === book.wake || (isTaught(phrase) && (phrase.command || phrase.id === book.own_wake));
  const options = [["", "None"], ...book.phrases.filter(canWake).map(({ text }) => [text, text])];
  fill(list, options, ([value, label]) => make("option", { value }, label));
  list.value = book.phrases.find(({ id }) => id === book.wake)?.text ?? "";
  byId("chime-setting").hidden = !device.status.wake;
}

list.onchange = async () => {
  await attempt(() => link.request("set_wake", { text: list.value || null }));
  render();
};
link.on("status", render);
onView(render);
