"""The real pipeline at work on the drawn speaker, behind its page, on a thread."""

import itertools
import math
import shutil
import threading
import time
from collections import deque
from contextlib import ExitStack

import numpy as np
import pytest

from lipedge import Frame, LipReader
from lipedge.demo import DrawnSpeaker
from lipedge.demo.lesson import teach_drawn
from lipedge.outputs.speech.output import SpeechOutput
from lipedge.outputs.web.address import Address
from lipedge.outputs.web.page import Page
from lipedge.outputs.web.server import Server
from lipedge.profiles import Profile, profile_path
from lipedge.sources import Outage, Source
from tests.waiting import until

PHRASES = ["call home", "open the window", "next song"]
UNTAUGHT = "give me five minutes"  # too unlike the phrases to be asked about


class Camera(Source):
    """Runs at twice a camera's pace, and flat out while there is something to say.

    It waits for a busy machine in place of dropping frames.
    """

    name = "a test's camera"
    live = True

    def __init__(self, seed, crowded=False):
        self.beside = iter(DrawnSpeaker(seed + 1).script([math.inf])) if crowded else None
        self.light = 1.0
        self.unplugged = False
        self._speaker = DrawnSpeaker(seed, variation=0.5)  # so that every saying is read
        self._script = self._speaker.script([math.inf])
        self._closed = threading.Event()
        self._hurry_until = 0.0

    def say(self, text):
        """Return at once, with a function that tells whether the lips are still again.

        With no text, they do not move.
        """
        lines = self._script.lines
        start = max(self._script.now + 0.5, lines[-1].end + 2.0 if lines else 0)
        if text:
            self._script.add(self._speaker.saying(text), start)
        end = lines[-1].end if text else start
        self._hurry_until = end + 1.0
        return lambda: self._script.now > end + 0.4

    def __iter__(self):
        return (frame for frame in self.watch() if isinstance(frame, Frame))

    def watch(self):
        due = time.monotonic()
        for frame in self._script:
            pace = 0.0 if frame.time < self._hurry_until else 0.5 / self._speaker.rate
            due = max(due + pace, time.monotonic())
            if self._closed.wait(due - time.monotonic()):
                return
            if self.unplugged:
                yield Outage("it is unplugged")
            elif self.beside is not None:
                yield Frame(np.hstack([frame.pixels, next(self.beside).pixels]), frame.time)
            elif self.light == 1:
                yield frame
            else:
                yield Frame((frame.pixels * self.light).astype("uint8"), frame.time)

    def close(self):
        self._closed.set()


class Rig:
    """`options` are the reader's. With `crowded`, a silent face is at the speaker's right."""

    def __init__(
        self, *, port=0, token=None, seed=0, demo=None, voice=None, crowded=False, **options
    ):
        self._parts = ExitStack()
        self.camera = Camera(seed, crowded)
        self.reader = self._parts.enter_context(LipReader(**options))
        self.controller = self.reader.controller
        self.speech = voice and SpeechOutput(self.controller, voice, aloud=False)
        page = Page(self.controller, self.camera, speech=self.speech, demo=demo)
        server = self._parts.enter_context(Server(page.routes, Address(port, token=token)))
        self.port, self.url = server.port, server.urls[0]
        self.events = deque()
        outputs = [page, *([self.speech] if voice else [])]
        events = itertools.chain.from_iterable(self.controller.run(self.camera, outputs))
        self._thread = threading.Thread(target=self.events.extend, args=[events])
        self.controller.learn()
        self._thread.start()
        until(lambda: self.controller.health.state not in (None, "no_face"))

    def utter(self, text):
        """Say something, and return its utterance."""
        before = len(self.utterances())
        self.camera.say(text)
        return until(lambda: self.utterances()[before:])[0]

    def utterances(self):
        return [event for event in self.events.copy() if event.type == "utterance"]

    def close(self):
        self.camera.close()
        self._thread.join()
        self._parts.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


@pytest.fixture(scope="session")
def drawn_profile(tmp_path_factory):
    profile = Profile.open(tmp_path_factory.mktemp("drawn") / "drawn.lipedge", create=True)
    with LipReader(profile=profile) as reader:
        teach_drawn(reader, DrawnSpeaker(seed=0), PHRASES)
    return profile


@pytest.fixture
def taught(drawn_profile, tmp_path, monkeypatch):
    """A test's own profile, named anna, that knows the drawn speaker's PHRASES."""
    monkeypatch.setenv("LIPEDGE_PROFILES", str(tmp_path))
    return Profile.open(shutil.copy(drawn_profile.path, profile_path("anna")))
