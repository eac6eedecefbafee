"""Paced at 30 fps on one core: frame times, the cold start, and the cost of an empty scene.

The video is 640×480, and its decoding counts. Needs Linux and an idle machine.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import psutil

from benchmarks.material import keep_to_one_core, speech, teach_sentences
from lipedge.tools.bench.worker import BenchJob, measure_apart
from tests.footage import DATA, write_video

SIZE, RATE = (640, 480), 30
TARGET_P99_MS, TARGET_START_SECONDS, TARGET_IDLE_SHARE = 15, 1.5, 0.05
CLIPS, IDLE_SECONDS, SETTLE_SECONDS = 6, 6, 8


def speaking(path):
    frames = [cv2.resize(picture[9:279], SIZE) for picture in speech(CLIPS)]
    nearest = np.arange(0, len(frames) - 1, 25 / RATE).round().astype(int)
    return write_video(path, (frames[index] for index in nearest), rate=RATE, quality=23)


def empty(path, pixels_a_frame, **encoding):
    """Blotches with a camera's noise, still like a room or sliding past like a roadside."""
    rng = np.random.default_rng(0)
    scene = cv2.resize(rng.integers(40, 200, (12, 16, 3), np.uint8), SIZE)
    noise = rng.integers(0, 5, (7, *scene.shape), np.uint8)
    frames = (
        np.roll(scene, pixels_a_frame * index, axis=1) + noise[index % 7]
        for index in range((SETTLE_SECONDS + IDLE_SECONDS + 1) * RATE)
    )
    return write_video(path, frames, rate=RATE, quality=23, **encoding)


def without_b_frames(stream):
    """As most IP cameras send it. Every picture is then needed for the next."""
    stream.codec_context.max_b_frames = 0


def reading(name, video, **reads):
    run = measure_apart(BenchJob(source=str(video), seconds=3 * CLIPS, repeats=1, **reads)).run
    if run.error:
        sys.exit(run.error)
    frames, endings = run.paced.end_to_end, run.paced.ending_frames
    print(
        f"{name}: p50 {frames.p50:.1f}, p99 {frames.p99:.1f}, max {frames.max:.1f} ms; "
        f"{endings.count} frames that end an utterance, p50 {endings.p50:.1f}, max "
        f"{endings.max:.1f} ms; {run.paced.dropped} dropped; {run.paced.core_share:.1%} of the "
        f"core; cold start {run.cold_start_seconds:.2f} s"
    )
    return frames.p99 < TARGET_P99_MS and run.cold_start_seconds < TARGET_START_SECONDS


def idling(name, video, profile):
    """`lipedge run` as a camera has it, with the page served."""
    command = [sys.executable, "-m", "lipedge", "run", video, "--profile", profile, "--json"]
    began = time.perf_counter()
    with psutil.Popen(
        [*command, "--realtime", "--serve", "--port", "0"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as process:
        process.stdout.readline()
        start = time.perf_counter() - began
        for _ in range(SETTLE_SECONDS):  # until it has learnt the profile, on a thread of its own
            if process.cpu_percent(1) < 20:
                break
        share = process.cpu_percent(IDLE_SECONDS) / 100
        process.terminate()
    print(f"{name}: {share:.1%} of the core; cold start with the page {start:.2f} s")
    return share < TARGET_IDLE_SHARE and start < TARGET_START_SECONDS


def main():
    if not DATA.is_dir():
        return print(f"skipped: no real video at {DATA}")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        video, profile = (
            speaking(scratch / "speech.mp4"),
            teach_sentences(scratch / "thirty.lipedge"),
        )
        scenes = {
            f"an empty {scene}, {name}": empty(scratch / f"{scene} {name}.mkv", pace, **encoding)
            for scene, pace in {"room": 0, "road": 9}.items()
            for name, encoding in {
                "Motion JPEG": {"codec": "mjpeg"},
                "H.264": {},
                "H.264 without B-frames": {"prepare": without_b_frames},
            }.items()
        }
        keep_to_one_core()
        met = [
            reading("grid", video, model="grid"),
            reading("30 taught phrases", video, profile=str(profile)),
            *(idling(name, scene, profile) for name, scene in scenes.items()),
        ]
    if not all(met):
        sys.exit("missed a target: p99 under 15 ms, a start under 1.5 s, and under 5% when idle")


if __name__ == "__main__":
    main()
