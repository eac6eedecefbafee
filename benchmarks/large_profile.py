"""A profile at its limits: its start with an empty cache, its slowest frames, and its memory.

It has 200 GRID sentences of 10 takes each, 50 patterns and 1000 values. A process of its own, held
to one core, opens it and reads joined GRID clips in real time from the first frame. Once the
profile is learnt, an intent is changed during one sentence, and a take is added during the next.
An answer is timed from the frame that ends its utterance to the frame that gives it. All times are
by the clock, so it needs an idle machine.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import cv2
import numpy as np

from lipedge import LipReader, Profile, Utterance, open_source
from lipedge.profiles.cache import FOLDER_VARIABLE
from lipedge.profiles.values import MAX_PHRASES, MAX_TAKES, MAX_VALUES
from lipedge.tools.bench.board import peak_megabytes

TARGETS = {"start, s": 20, "slowest frame, ms": 40, "slowest answer, ms": 100, "memory, MB": 300}

_PATTERNS, _SLOTS = 50, 10
_ANSWERS = 20  # that are waited for, once the profile is learnt


def fill(path):
    """One take short of the limit, since one more is added later. Some patterns have two slots."""
    from benchmarks.material import teach_sentences

    profile = Profile.open(teach_sentences(path, MAX_PHRASES, "train", MAX_TAKES // MAX_PHRASES))
    profile.remove_take(profile.takes()[-1].id)
    texts, random = [phrase.text for phrase in profile.phrases()], np.random.default_rng(0)
    for slot in range(_SLOTS):
        values = random.choice(texts[_PATTERNS:], MAX_VALUES // _SLOTS, replace=False)
        profile.add_values(f"slot{slot}", values.tolist(), alone=True)
    for number, text in enumerate(texts[:_PATTERNS]):
        slots = [f"{{slot{(number + n) % _SLOTS}}}" for n in range(1 if number % 5 else 2)]
        profile.add_pattern(" ".join([text, *slots]))


def film(path):
    """Sentences with a pause between them, and then four with none, as in a long command."""
    from benchmarks.material import grid_clips
    from tests.footage import pictures, speech_times, write_video

    def frames():
        clips = grid_clips("train")
        for clip in clips[:MAX_PHRASES:25]:
            said = pictures(clip.path)
            yield from said + (said[:-9:-1] + said[-8:]) * 2
        for clip in (clips[0], *clips[60:63]):
            start, end = speech_times(clip)
            yield from pictures(clip.path)[round(25 * start) : round(25 * end)]
        yield from (said[-8:] + said[:-9:-1]) * 3

    write_video(path, frames())


def watch(path, video):
    began, profile = time.perf_counter(), Profile.open(path)
    take, added = profile.takes()[0], []
    changes = [
        lambda: profile.set_intent(take.text, f"intent.{time.time_ns()}"),
        lambda: added.append(
            profile.add_take(take.text, profile.crops(take.id)[1:], rate=25, tracked=True)
        ),
    ]
    frames, answers, arrivals, asked, start = [], [], [], [], None
    with LipReader(profile=profile) as reader:
        controller, push = reader.controller, reader.controller.push

        recogniser = controller.taught().recogniser
        recognise = recogniser.recognise

        def noted_recognise(*utterance):
            asked.append(arrivals[-1])
            return recognise(*utterance)

        def timed_push(frame):
            arrivals.append(time.perf_counter())
            events, now = push(frame), time.perf_counter()
            frames.append(1e3 * (now - arrivals[-1]))
            if any(isinstance(each, Utterance) for each in events):
                answers.extend([1e3 * (now - asked[0])] if start else [])
                asked.clear()
            return events

        def steps():
            while len(answers) < _ANSWERS:
                with open_source(video, realtime=True) as camera:
                    yield from controller.run(camera)

        controller.push, recogniser.recognise = timed_push, noted_recognise
        for event in itertools.chain.from_iterable(events or [None] for events in steps()):
            if start is None and not controller.status.learning:
                start = time.perf_counter() - began
            if getattr(event, "state", None) == "speaking" and start and changes:
                controller.disk.submit(changes.pop(0))
    profile.remove_take(*added)
    return {
        "start, s": start,
        "slowest frame, ms": max(frames),
        "median answer, ms": np.median(answers),
        "slowest answer, ms": max(answers),
        "memory, MB": peak_megabytes(),
    }


def report(figures):
    for name, value in figures.items():
        print(f"{name:20}{value:8.1f}")
    if missed := [name for name, most in TARGETS.items() if figures[name] > most]:
        sys.exit(f"missed a target: {'; '.join(missed)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder for the profile and video, to reuse")
    parser.add_argument("--watch", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    if arguments.watch:
        return report(watch(*arguments.watch))
    # Imported late, so that the process whose memory is measured goes without.
    from benchmarks.material import keep_to_one_core
    from tests.footage import DATA

    if not DATA.is_dir():
        return print(f"skipped: no real video at {DATA}")
    keep_to_one_core()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        files = {folder / "full.lipedge": fill, folder / "speech.mp4": film}
        for path, make in files.items():
            if not path.exists():
                make(path)
        os.environ[FOLDER_VARIABLE] = str(Path(scratch, "cache"))
        command = [sys.executable, "-m", __spec__.name, "--watch", *files]
        sys.exit(subprocess.run(command).returncode)


if __name__ == "__main__":
    main()
