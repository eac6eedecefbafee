// The connection to the reader, and what it last said about itself.

import { helpToConnect } from "./connection-help.js";
import { byId } from "./dom.js";
import { Link } from "./link.js";
import { deviceVoice, warmUp } from "./voice.js";

const SILENCE_MS = 6500; // The server sends a beat every two seconds.

/** The device knows this page by it, also after a reconnect. */
export const PAGE_ID = Math.random().toString(36).slice(2);

export const link = new Link(`/page?id=${PAGE_ID}`, { silenceMs: SILENCE_MS });
helpToConnect(link, byId("help"));

export const device = {
  /** A state event's name, or "connecting" or "offline". */
  state: "connecting",
  status: {},
  /** The phrases of each profile that is being read. There are none with a trained model. */
  books: [],
  /** The names of all profiles. */
  profiles: [],
  /** The profile that this page teaches, where several are read. */
  chosen: null,
  get book() {
    return this.bookOf(this.chosen) ?? this.books[0] ?? null;
  },
  bookOf(profile) {
    return this.books.find((book) => book.profile === profile);
  },
};

/** A request about the profile on show. It names that, since another page may have switched. */
export const bookRequest = (name, fields) =>
  link.request(name, { profile: device.book.profile, ...fields });

export const phraseById = (id) => device.book?.phrases.find((phrase) => phrase.id === id);

/** Whether it can be read, by the person's own takes or by a shared profile's. */
export const isTaught = ({ takes, taught_by_others: others }) => takes.length > 0 || others;

// These come first, so that every other listener finds `device` up to date.
link.on("state", ({ state }) => (device.state = state));
link.on("close", () => (device.state = "offline"));
link.on("books", ({ books, profiles }) => Object.assign(device, { books, profiles }));
link.on("status", (status) => {
  device.status = status;
  if (deviceVoice.available === status.voice) return;
  deviceVoice.available = status.voice;
  warmUp();
});
link.on("open", warmUp);
