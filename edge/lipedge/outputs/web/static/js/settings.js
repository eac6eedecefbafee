// This browser's own preferences, which its tabs share. A control sets the one that it names.

import { load, save } from "./stored.js";

const DEFAULTS = {
  purpose: "", // "voice" or "commands". Until it is chosen, the page shows all that it has.
  size: "1",
  theme: "auto",
  speak: false,
  voice: "",
  announce: true,
  chime: true,
  recording: "countdown",
};

const stored = () => load("localStorage", "settings");
const listeners = [];

export const settings = { ...DEFAULTS, ...stored() };

export const isVoice = () => settings.purpose === "voice";

/** `listener` gets the name of the setting that has changed, and whether this tab changed it. */
export function onSetting(listener) {
  listeners.push(listener);
}

function show() {
  document.documentElement.dataset.purpose = settings.purpose;
  document.documentElement.dataset.theme = settings.theme;
  document.documentElement.style.setProperty("--size", settings.size);
  for (const name of Object.keys(DEFAULTS)) {
    for (const control of document.getElementsByName(name)) {
      if (control.type === "checkbox") control.checked = settings[name];
      else if (control.type === "radio") control.checked = control.value === settings[name];
      else control.value = settings[name];
    }
  }
}

function change(changes, here) {
  const names = Object.keys(changes).filter((name) => changes[name] !== settings[name]);
  Object.assign(settings, changes);
  for (const name of names) for (const listener of listeners) listener(name, here);
}

export function changeSettings(changes) {
  save("localStorage", "settings", { ...stored(), ...changes });
  change(changes, true);
}

export function bindSettings() {
  for (const name of Object.keys(DEFAULTS)) {
    for (const control of document.getElementsByName(name)) {
      control.addEventListener("input", () =>
        changeSettings({ [name]: control.type === "checkbox" ? control.checked : control.value }),
      );
    }
  }
  listeners.unshift(show);
  show();
}

addEventListener("storage", () => change({ ...DEFAULTS, ...stored() }, false));
