// How well the phrases on show will be read: the device's forecast, and its warnings.

import { bookRequest, device, link } from "../device.js";
import { byId, make, words } from "../dom.js";

const NONE = { forecast: null, phrases: {}, warnings: [], bad_takes: {} };

const listeners = [];
let known = { profile: null, review: NONE };
let asked = null; // the profile and revision that were last asked about
let waiting = false; // for the answer

export const currentReview = () => (known.profile === device.book?.profile ? known.review : NONE);

export function onReview(listener) {
  listeners.push(listener);
}

export async function refreshReview() {
  const { profile, revision } = device.book;
  const version = `${profile}/${revision}/${device.status.sensitivity}`;
  // Comparing every take costs the device time, so it waits until the recorder is closed.
  if (version === asked || waiting || byId("recorder").open) return;
  [asked, waiting] = [version, true];
  // After a failure, the connection or the profile is at fault, and the page says so already.
  const review = await bookRequest("get_review").catch(() => null);
  waiting = false;
  if (review) known = { profile, review };
  if (link.open) for (const listener of listeners) listener(); // They ask again if it is outdated.
}

/** A forecast is rough, so it is given in steps of 5%. */
const percent = (share) => `${5 * Math.round(20 * share)}%`;

export const forecastText = ({ now, another_day: later }) =>
  `Understood ${percent(now)} now, ${percent(later)} another day.`;

export function forecastLine(forecast) {
  const rivals = forecast.confused_with;
  const named = rivals.flatMap((text, at) => [at ? " or “" : "“", words(text), "”"]);
  return make(
    "p.forecast.soft.small",
    {},
    forecastText(forecast),
    ...(rivals.length ? [" May be taken for ", ...named, "."] : []),
  );
}

link.on("close", () => (asked = null));
