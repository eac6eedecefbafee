// Compress a canvas's pictures. `onPicture` gets the capture time in seconds, and the bytes.

const FPS = 30;

/** A video codec needs a fifth of JPEG's bits, which is what a link that loses packets can carry. */
class Vp8Encoder {
  static codec = 1; // as sources/browser.py numbers them
  #encoder;
  #configured = "";

  static config = (width, height, bitrate) => ({
    codec: "vp8",
    width,
    height,
    bitrate,
    bitrateMode: "constant", // With "variable", Chromium falls to 50 kbit/s after a few seconds.
    framerate: FPS,
    latencyMode: "realtime",
  });

  constructor(onPicture, onError) {
    const output = (chunk) => {
      const bytes = new Uint8Array(chunk.byteLength);
      chunk.copyTo(bytes);
      onPicture(chunk.timestamp / 1e6, bytes);
    };
    this.#encoder = new VideoEncoder({ output, error: onError });
  }

  get busy() {
    return this.#encoder.encodeQueueSize > 2;
  }

  encode(canvas, time, bitrate) {
    const config = Vp8Encoder.config(canvas.width, canvas.height, bitrate);
    if (JSON.stringify(config) !== this.#configured) this.#encoder.configure(config);
    this.#configured = JSON.stringify(config);
    const frame = new VideoFrame(canvas, { timestamp: Math.round(time * 1e6), alpha: "discard" });
    this.#encoder.encode(frame);
    frame.close();
  }

  close() {
    if (this.#encoder.state !== "closed") this.#encoder.close();
  }
}

/** For browsers without WebCodecs, such as Firefox on Android and Safari before 16.4. */
export class JpegEncoder {
  static codec = 0;
  static #EXTRA_BITS = 1.75; // times the bit rate that is asked for
  busy = false;
  #quality = 0.6;
  #onPicture;

  constructor(onPicture) {
    this.#onPicture = onPicture;
  }

  encode(canvas, time, bitrate) {
    // `toBlob` would wait until the page is idle, which can be many frames later.
    const [, base64] = canvas.toDataURL("image/jpeg", this.#quality).split(",");
    const bytes = Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
    const step = 8 * bytes.length * FPS > JpegEncoder.#EXTRA_BITS * bitrate ? -0.02 : 0.02;
    this.#quality = Math.min(Math.max(this.#quality + step, 0.4), 0.9);
    this.#onPicture(time, bytes);
  }

  close() {}
}

export async function bestEncoder() {
  try {
    const { supported } = await VideoEncoder.isConfigSupported(Vp8Encoder.config(640, 480, 1e6));
    return supported ? Vp8Encoder : JpegEncoder;
  } catch {
    return JpegEncoder; // There is no WebCodecs, or it throws for a setting that it does not know.
  }
}
