"""How soon speech starts after the event of a taught phrase, on the device and on the page.

The drawn speaker is read at a camera's pace, and Piper's default voice speaks. On the device, the
time ends when the sound output has been opened and is given its samples; ALSA's null device stands
in for the card. On the page, it ends when Chromium reports that the sound is playing.
Needs the `speech` extra, Linux and an idle machine, and takes about 50 s.
"""

import os
import sys
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import numpy as np

from lipedge import LipReader
from lipedge.demo import DrawnSpeaker
from lipedge.demo.lesson import PHRASES, teach_drawn
from lipedge.outputs.speech.output import SpeechOutput
from lipedge.outputs.speech.voice import open_voice
from lipedge.outputs.web.address import Address
from lipedge.outputs.web.page import Page
from lipedge.outputs.web.server import Server
from lipedge.profiles import Profile
from tests.browser import PHONE, chromium

TARGET_MS = 300
ROUNDS = 2

NOTE_PLAYING = """
localStorage.settings = JSON.stringify({ speak: true, voice: "device" });
window.started = [];
const play = HTMLMediaElement.prototype.play;
HTMLMediaElement.prototype.play = function () {
  this.addEventListener("playing", () => started.push(Date.now() / 1000), { once: true });
  return play.call(this);
};
"""


class EventTimes(list):
    def after_frame(self, events):
        self += [time.time() for event in events if event.type == "utterance" and event.text]


def measure(reader, speaker):
    """The Unix times of the sure events, of the device's speech, and of the page's."""
    import sounddevice

    events, on_device, write = EventTimes(), [], sounddevice.OutputStream.write

    def noting(stream, samples):
        on_device.append(time.time())
        return write(stream, samples)

    with (
        patch.object(sounddevice.OutputStream, "write", noting),
        closing(open_voice()) as voice,
        closing(SpeechOutput(reader.controller, voice, aloud=True)) as speech,
        chromium() as browser,
        speaker.live() as source,
    ):
        page = Page(reader.controller, source, speech=speech)
        steps = reader.controller.run(source, [events, speech, page])
        reading = threading.Thread(target=lambda: [None for _ in steps])
        with Server(page.routes, Address(port=0)) as server:
            reading.start()
            tab = browser.new_page(**PHONE)
            tab.add_init_script(NOTE_PLAYING)
            tab.goto(server.urls[0])
            tab.locator("h1").click()  # A page may make sound only after a tap.
            tab.wait_for_timeout(3000)
            for text in PHRASES * ROUNDS:
                source.say(text)
                tab.wait_for_timeout(4000)
            on_page = tab.evaluate("started")
            source.close()
            reading.join()
    return events, on_device, on_page


def main():
    speaker = DrawnSpeaker(seed=0)
    with tempfile.TemporaryDirectory() as scratch:
        (card := Path(scratch) / "alsa.conf").write_text("pcm.default { type null }")
        os.environ["ALSA_CONFIG_PATH"] = str(card)
        profile = Profile.open(Path(scratch) / "drawn.lipedge", create=True)
        with LipReader(profile=profile) as reader:
            teach_drawn(reader, speaker)
            events, *starts = measure(reader, speaker)
    slowest = 0.0
    for place, started in zip(("device", "page"), starts, strict=True):
        if not events or len(started) != len(events):
            sys.exit(f"the {place} spoke {len(started)} times for {len(events)} sure events")
        ms = 1000 * (np.array(started) - events)
        print(f"{place}: median {np.median(ms):.0f} ms, at most {ms.max():.0f} ms, of {len(ms)}")
        slowest = max(slowest, ms.max())
    print(f"load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    return int(slowest > TARGET_MS)


if __name__ == "__main__":
    sys.exit(main())
