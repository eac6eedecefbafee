// Tells a screen reader.

import { byId, make } from "./dom.js";
import { settings } from "./settings.js";
import { transcript } from "./transcript.js";

const KEPT_MS = 10000; // After that, the next person could find it there.

export function announce(text) {
  if (!settings.announce) return;
  // A new node each time: the same phrase twice must be read out twice.
  const line = byId("announcements").appendChild(make("p", {}, text));
  setTimeout(() => line.remove(), KEPT_MS);
}

transcript.onClear(() => byId("announcements").replaceChildren());
