// Sends a video's frames over one connection, each with the time at which it was captured.

import { Flow } from "./flow.js";

const LONGEST_SIDE = 640; // pixels
const SHORTEST_GAP = 1 / 55; // seconds, which keeps within the device's limit
const DEAD_MS = 6000; // without an acknowledgement
const HEADER_BYTES = 9; // as sources/browser.py reads them

export class Sender {
  flow = new Flow({ loopback: ["127.0.0.1", "localhost"].includes(location.hostname) });
  #video;
  #socket;
  #encoder;
  #fail;
  #canvas = document.createElement("canvas");
  #callback = 0;
  #lastTime = -Infinity;

  /** `onFailure` is called if the encoder fails, with whether it had given any picture. */
  constructor(video, socket, Encoder, onFailure) {
    this.#video = video;
    this.#socket = socket;
    let worked = false;
    const send = (time, bytes) => {
      worked = true;
      this.#send(time, Encoder.codec, bytes);
    };
    this.#fail = () => onFailure(worked);
    this.#encoder = new Encoder(send, this.#fail);
    this.#awaitFrame();
  }

  close() {
    this.#video.cancelVideoFrameCallback(this.#callback);
    this.#encoder.close();
  }

  #awaitFrame() {
    this.#callback = this.#video.requestVideoFrameCallback((now, { captureTime }) => {
      this.#awaitFrame();
      // Not every browser knows when a frame was captured.
      this.#capture((Math.abs(now - captureTime) < 1000 ? captureTime : now) / 1000);
    });
  }

  #capture(time) {
    const { videoWidth: width, videoHeight: height } = this.#video;
    if (this.flow.waited(performance.now()) > DEAD_MS) return this.#socket.restart();
    if (!width || time - this.#lastTime < SHORTEST_GAP) return;
    if (!this.flow.allows(performance.now()) || this.#encoder.busy) return;
    this.#lastTime = time;
    // Drawing makes the picture upright. Its sides swap when the phone is turned.
    const scale = Math.min(LONGEST_SIDE / Math.max(width, height), 1);
    const [across, down] = [width, height].map((side) => 2 * Math.round((side * scale) / 2));
    const canvas = this.#canvas;
    if (canvas.width !== across || canvas.height !== down) {
      Object.assign(canvas, { width: across, height: down });
    }
    canvas.getContext("2d", { alpha: false }).drawImage(this.#video, 0, 0, across, down);
    try {
      this.#encoder.encode(canvas, time, this.flow.bitrate);
    } catch {
      this.#fail();
    }
  }

  #send(time, codec, bytes) {
    if (!this.#socket.open || !bytes.length) return;
    const message = new Uint8Array(HEADER_BYTES + bytes.length);
    new DataView(message.buffer).setFloat64(0, time);
    message[HEADER_BYTES - 1] = codec;
    message.set(bytes, HEADER_BYTES);
    this.#socket.send(message);
    this.flow.sent(performance.now());
  }
}
