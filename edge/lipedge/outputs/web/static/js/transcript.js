// What has been said. The device keeps the lines of its present run, with their corrections, so
// every page shows the same. A tab also keeps those that it saw before the device restarted.

import { device, link } from "./device.js";
import { load, save } from "./stored.js";

const KEPT = 200;

let { lines = [], run = null, applied = 0 } = load("sessionStorage", "history");
const listeners = [];
const clearListeners = [];

function changed(fresh) {
  lines = lines.slice(-KEPT);
  save("sessionStorage", "history", { lines, run, applied });
  for (const listener of listeners) listener(fresh);
}

export const transcript = {
  /** Oldest first, and only of those whose profiles are being read. */
  get lines() {
    return lines.filter(({ profile }) => (profile ? device.bookOf(profile) : !device.books.length));
  },

  byId: (id) => lines.find((line) => line.id === id),

  /** `listener` gets the line if it has only just been said, and otherwise nothing. */
  onChange(listener) {
    listeners.push(listener);
  },

  /** `listener` gets the names of the profiles whose lines were removed. */
  onClear(listener) {
    clearListeners.push(listener);
  },
};

/** A profile was renamed `to` another name or, with null, its lines were cleared or deleted. */
function applyChange(kept, { names, to }) {
  const isOwn = (line) => (line.profile ? names.includes(line.profile) : !names.length);
  if (!to) return kept.filter((line) => !isOwn(line));
  return kept.map((line) => (isOwn(line) ? { ...line, profile: to } : line));
}

link.on("history", (history) => {
  const restarted = history.run !== run;
  const changes = history.changes.filter(({ number }) => restarted || number > applied);
  const before = changes.reduce(applyChange, lines.filter((line) => line.run !== history.run));
  // A profile may have been deleted while the device was stopped.
  const exists = ({ profile }) => !restarted || !profile || device.profiles.includes(profile);
  [run, applied] = [history.run, history.changes.at(-1)?.number ?? 0];
  lines = [
    ...before.filter(exists).map((line) => ({ ...line, correctable: false })),
    ...history.lines.map((line) => ({ ...line, run })),
  ];
  for (const { names, to } of changes) if (!to) clearListeners.forEach((listener) => listener(names));
  changed();
});

link.on("line", ({ line, correctable }) => {
  const fresh = !transcript.byId(line.id);
  lines = [...lines, ...(fresh ? [{ ...line, run }] : [])].map((each) => ({
    ...each,
    correctable: correctable.includes(each.id),
  }));
  changed(fresh ? lines.at(-1) : undefined);
});
