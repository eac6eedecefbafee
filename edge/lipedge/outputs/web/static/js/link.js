// Typed messages from the device, and requests to it.

import { Socket } from "./socket.js";
import { outsideTaps } from "./taps.js";

const LOST = "The device is out of reach.";
const MAX_REQUEST_BYTES = 32768; // The server hangs up on more.
const LATE_MS = 5000;

export class Link {
  #socket;
  #listeners = new Map();
  #waiting = new Map();
  #lastId = 0;
  #silenceMs;
  #watch = 0;
  #clockOffset = Infinity; // the least by which this clock has been ahead of a message's `sent`

  /**
   * With `silenceMs`, the server promises a message more often than that, so that silence means a
   * dead connection.
   */
  constructor(path, { silenceMs = 0 } = {}) {
    this.#silenceMs = silenceMs;
    this.#socket = new Socket(() => path, {
      open: () => outsideTaps(() => this.#emit("open")),
      message: (text) => this.#receive(JSON.parse(text)),
      close: () => this.#lose(),
    });
    this.#socket.start();
    this.#expectMore();
  }

  get open() {
    return this.#socket.open;
  }

  /** `type` is a message's type, "open" or "close". */
  on(type, listener) {
    this.#listeners.set(type, [...(this.#listeners.get(type) ?? []), listener]);
  }

  /** Resolves to the result. A request is never kept for later, when it might surprise. */
  request(name, fields = {}) {
    return new Promise((resolve, reject) => {
      if (!this.#socket.open) throw new Error(LOST);
      const id = ++this.#lastId;
      const text = JSON.stringify({ ...fields, do: name, id });
      if (new Blob([text]).size > MAX_REQUEST_BYTES) throw new Error("That is too long.");
      this.#waiting.set(id, { resolve, reject });
      this.#socket.send(text);
    });
  }

  #receive(message) {
    if (this.#isLate(message)) return this.#socket.restart();
    this.#expectMore();
    outsideTaps(() => this.#deliver(message));
  }

  #deliver(message) {
    if (message.type !== "reply") return this.#emit(message.type, message);
    const waiting = this.#waiting.get(message.id);
    this.#waiting.delete(message.id);
    if ("error" in message) waiting?.reject(new Error(message.error));
    else waiting?.resolve(message.result);
  }

  /** A page that was frozen gets, when it wakes, messages that are no longer news. */
  #isLate({ sent }) {
    if (!sent) return false;
    const offset = Date.now() - 1000 * sent;
    this.#clockOffset = Math.min(this.#clockOffset, offset);
    return offset - this.#clockOffset > LATE_MS;
  }

  #lose() {
    this.#clockOffset = Infinity;
    this.#expectMore();
    const lost = [...this.#waiting];
    outsideTaps(() => {
      for (const [id] of lost) this.#deliver({ type: "reply", id, error: LOST });
      this.#emit("close");
    });
  }

  #expectMore() {
    clearTimeout(this.#watch);
    if (this.#silenceMs) this.#watch = setTimeout(() => this.#socket.restart(), this.#silenceMs);
  }

  #emit(type, message) {
    for (const listener of this.#listeners.get(type) ?? []) listener(message);
  }
}
