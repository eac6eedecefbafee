"""What a large profile costs against a small one, on one core. Run it on an idle machine.

Each phrase is a GRID sentence of about two seconds. GRID has each only once, so its three takes are
one clip at three speeds, with noise. That is good for timing, and for nothing else.
"""

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import cv2

from benchmarks.material import (
    children_seconds,
    grid_clips,
    keep_to_one_core,
    speech,
    teach_sentences,
)
from lipedge import LipReader
from lipedge.profiles.cache import FOLDER_VARIABLE
from lipedge.tools.bench.timing import time_in_turns
from lipedge.tools.bench.worker import BenchJob, measure_apart
from tests.footage import DATA, write_video

SIZES = (10, 200)
_ROUNDS = 5


def opening(profile, cache):
    """The CPU time of a whole `lipedge read` process."""
    clip = grid_clips("train")[0].path
    command = [sys.executable, "-m", "lipedge", "read", "--profile", profile, clip]

    def read(_):
        subprocess.run(command, check=True, capture_output=True)

    def read_with_no_cache(turn):
        shutil.rmtree(cache, ignore_errors=True)
        read(turn)

    uncached = time_in_turns({"read": read_with_no_cache}, 1, children_seconds).latency("read")
    cached = time_in_turns({"read": read}, _ROUNDS, children_seconds).latency("read")
    print(f"  opened and one clip read: {cached.median:.2f} s; with no cache {uncached.median:.1f}")


def answers(profile, video):
    job = BenchJob(source=str(video), seconds=30, repeats=1, profile=str(profile))
    if (run := measure_apart(job).run).error:
        sys.exit(run.error)
    ending = run.flat_out.ending_frames
    print(f"  an answer: {ending.p50:.1f} ms, at worst {ending.max:.0f}")
    print(f"  peak memory: {run.peak_megabytes:.0f} MB")


def changes(profile):
    """From a change of the profile until the reader has learnt it."""
    with LipReader(profile=profile) as reader:
        takes = reader.profile.takes()[::3]
        crops = [reader.profile.crops(take.id) for take in takes[: _ROUNDS + 1]]
        added = iter(zip(takes, crops, strict=False))
        intents = (f"intent.{number}" for number in itertools.count())

        def add_take(_):
            take, own = next(added)
            reader.add_take(take.text, own[1:])
            reader.controller.learn()

        def set_intent(turn):
            reader.profile.set_intent(takes[turn].text, next(intents))
            reader.controller.learn()

        timings = time_in_turns({"one more take": add_take, "an intent": set_intent}, _ROUNDS)
    for name in timings.seconds:
        print(f"  {name}: {timings.latency(name)}")


def main():
    if not DATA.is_dir():
        return print(f"skipped: no real video at {DATA}")
    keep_to_one_core()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        os.environ[FOLDER_VARIABLE] = str(cache := Path(folder, "cache"))
        video = write_video(Path(folder, "speech.mp4"), speech(10, "train"))
        for size in SIZES:
            print(f"{size} phrases")
            profile = teach_sentences(Path(folder, f"{size}.lipedge"), size, "train")
            opening(profile, cache)
            answers(profile, video)
            changes(profile)


if __name__ == "__main__":
    main()
