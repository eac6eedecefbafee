"""Whether frames keep flowing, and commands come on time, while a full profile is learnt.

The drawn speaker talks in real time from the first frame. Once the profile is learnt, an intent is
changed in the middle of one command, and a take is added in the middle of the next.
"""

import argparse
import itertools
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from lipedge import LipReader, Profile, Utterance
from lipedge.demo import DrawnSpeaker
from lipedge.demo.lesson import teach_drawn
from lipedge.pipeline.pipeline import MAX_AGE
from lipedge.profiles.values import MAX_PHRASES

SIZE = (160, 120)
BOX = DrawnSpeaker(size=SIZE).mouth_box
COMMAND = "what time is it"
WATCHDOG = 15.0  # seconds, as in deploy/lipedge.service

VERBS = "open close move warm show find play mute wash fold"
NOUNS = "window mirror seat map music phone roof boot fan lamp"


def fill(profile, phrases):
    """Each other phrase is drawn once, and its further takes are that one at other speeds."""
    words = itertools.product(("my", "the"), VERBS.split(), NOUNS.split())
    texts = [f"{verb} {article} {noun}" for article, verb, noun in words][: phrases - 1]
    speaker, random = DrawnSpeaker(0, size=SIZE), np.random.default_rng(0)
    with LipReader(profile=profile, mouth=BOX) as reader:
        teach_drawn(reader, speaker, texts, takes=1)
        for take, pace in itertools.product(profile.takes(), (0.9, 1.1)):
            crops = profile.crops(take.id)
            crops = crops[np.arange(0, len(crops), pace).astype(int)]
            noisy = np.clip(crops + random.normal(0, 2, crops.shape), 0, 255)
            reader.add_take(take.text, noisy.astype(np.uint8))
        teach_drawn(reader, speaker, [COMMAND])


def watch(profile):
    """The longest time with no frame, and the longest that a sure command took to come."""
    take = profile.takes()[0]
    changes = [
        lambda: profile.set_intent(COMMAND, "clock.read"),
        lambda: profile.add_take(take.text, profile.crops(take.id)[1:], rate=25, tracked=False),
    ]
    began = last = time.monotonic()
    gap = delay = 0.0
    with (
        LipReader(profile=profile, mouth=BOX) as reader,
        DrawnSpeaker(1, size=SIZE).live() as camera,
    ):
        controller, learnt = reader.controller, False
        camera.say(COMMAND)
        for event in (e for events in controller.run(camera) for e in events or [None]):
            now = time.monotonic()
            gap, last = max(gap, now - last), now
            if not learnt and (learnt := not controller.status.learning):
                print(f"learnt after {now - began:.1f} s")
            if getattr(event, "state", None) == "speaking" and learnt and changes:
                controller.disk.submit(changes.pop(0))
            if isinstance(event, Utterance):
                late = time.time() - event.time.timestamp()
                delay = max(delay, late if event.text else 0.0)
                if learnt:
                    print(f"{event.text or event.reason} ({event.intent}), after {late:.2f} s")
                if not changes:
                    return gap, delay
                camera.say(COMMAND)
    raise AssertionError("the drawn camera never ends")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--phrases", type=int, default=MAX_PHRASES)
    phrases = parser.parse_args().phrases
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        fill(profile := Profile.open("full", create=True, folder=Path(folder)), phrases)
        gap, delay = watch(profile)
    print(f"longest time with no frame, from the start: {gap:.2f} s")
    if gap > WATCHDOG / 2 or delay > MAX_AGE + 0.1:
        sys.exit("missed a target")


if __name__ == "__main__":
    main()
