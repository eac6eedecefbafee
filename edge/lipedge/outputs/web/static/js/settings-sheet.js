// The sheet of settings: this browser's own, and the device's.

import { device, link } from "./device.js";
import { byId, counted, fill, make, setText } from "./dom.js";
import { attempt } from "./notices.js";
import { bindSettings, changeSettings, isVoice, onSetting, settings } from "./settings.js";
import { openSheet } from "./sheets.js";
import { edit } from "./teach/changes.js";
import { chosenVoice, DEVICE_VOICE, offlineVoices, speak, whySilent } from "./voice.js";

const option = ([value, label]) => make("option", { value }, label);

function listVoices() {
  const chosen = chosenVoice();
  const voices = offlineVoices().map(({ voiceURI, name, lang }) => [voiceURI, `${name} (${lang})`]);
  if (device.status.voice) voices.unshift([DEVICE_VOICE, "The device's voice"]);
  fill(byId("voice"), voices, option);
  byId("voice").value = chosen?.voiceURI ?? chosen;
  byId("voice").hidden = !settings.speak || !voices.length;
  setText(byId("no-voice"), settings.speak && !chosen && whySilent());
}

function describeSensitivity() {
  const level = byId("sensitivity").valueAsNumber;
  const effect =
    level > 0.5
      ? "It is sure more often, and makes more mistakes."
      : level < 0.5
        ? "It makes fewer mistakes, and is not sure more often."
        : "The usual balance of mistakes and “not sure”.";
  byId("sensitivity-note").textContent = `${level.toFixed(2)}. ${effect}`;
}

function showDeviceSettings() {
  const { sensitivity, learns } = device.status;
  const learnt = device.book?.phrases.flatMap((phrase) => phrase.learnt).length;
  byId("sensitivity-setting").hidden = byId("learning-setting").hidden = !device.book;
  byId("learns").checked = learns;
  byId("forget-learnt").hidden = !learnt;
  byId("learnt-count").textContent = learnt
    ? `${counted(learnt, "answer")} learnt. Each is under its phrase.`
    : "Nothing is learnt yet.";
  if (!byId("sensitivity").matches(":active")) byId("sensitivity").value = sensitivity;
  byId("open-trust").hidden = location.protocol !== "https:";
  describeSensitivity();
}

async function setOnDevice(name, fields) {
  await attempt(() => link.request(name, fields));
  showDeviceSettings();
}

bindSettings();
window.speechSynthesis?.addEventListener?.("voiceschanged", listVoices);
onSetting((name, here) => {
  listVoices();
  showDeviceSettings();
  // A voice speaks, unless the device's loudspeaker does so already.
  if (here && name === "purpose" && isVoice() && !device.status.loudspeaker) {
    changeSettings({ speak: true });
  }
  const sample = here && byId("settings").open && (name === "speak" || name === "voice");
  if (sample && settings.speak && chosenVoice()) attempt(() => speak("lipedge"));
});
byId("learns").onchange = ({ target }) => setOnDevice("set_learning", { on: target.checked });
byId("forget-learnt").onclick = () =>
  attempt(() => edit("forget_learnt", {}, "The answers are forgotten."));
byId("sensitivity").oninput = describeSensitivity;
byId("sensitivity").onchange = ({ target }) =>
  setOnDevice("set_sensitivity", { level: target.valueAsNumber });
// It takes the sheet's place in the history, so that Back returns to the view.
byId("open-bare").onclick = () => location.replace("/bare");
for (const type of ["status", "books"]) link.on(type, showDeviceSettings);
byId("open-settings").onclick = () => {
  listVoices();
  showDeviceSettings();
  openSheet("settings");
};

// Chrome offers to install the page. Safari makes no offer, but has `navigator.standalone`.
addEventListener("beforeinstallprompt", (offer) => {
  offer.preventDefault();
  byId("install").hidden = false;
  byId("install").onclick = () => {
    byId("install").hidden = true;
    offer.prompt();
  };
});
byId("install-by-hand").hidden = navigator.standalone !== false;
