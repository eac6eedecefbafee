// When near misses gather, offers one more take of each of the weakest phrases.

import { device, link } from "../device.js";
import { byId, listed, quoted } from "../dom.js";
import { attempt } from "../notices.js";
import { openRecorder } from "../teach/recorder.js";
import { chooseBook } from "../views.js";

const dismiss = () => attempt(() => link.request("dismiss_top_up"));

link.on("status", ({ top_up: offer }) => {
  byId("top-up").hidden = !offer;
  if (!offer) return;
  const texts = listed(offer.phrases.map(({ text }) => quoted(text)));
  byId("top-up-text").textContent =
    `It has nearly understood you several times. One new recording of ${texts} will help.`;
});
byId("top-up-skip").onclick = dismiss;
byId("top-up-start").onclick = () => {
  const { profile, phrases } = device.status.top_up;
  chooseBook(profile);
  openRecorder(phrases.map(({ id }) => ({ id, another: true })));
  dismiss();
};
