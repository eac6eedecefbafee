"""CPU time of `lipedge run`, against MediaPipe's FaceLandmarker tracking alone.

Each contender is a process of its own, held to one core, that reads a minute of joined GRID clips
as fast as it can. Its start-up, which is its CPU time on a video of two frames, is subtracted.
Decoding alone is the floor. Needs Linux, the `mediapipe` extra, and an idle machine.

`--checkout` adds another version of lipedge. Give a `--profile` that it can open too.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import av
import numpy as np

from benchmarks.material import (
    children_seconds,
    grid_clips,
    keep_to_one_core,
    speech,
    teach_sentences,
)
from lipedge.tools.bench.timing import time_in_turns
from tests.footage import LANDMARKER, write_video

TARGETS = {"grid": 12, "20 taught phrases": 10}  # times less CPU than MediaPipe

DECODE = """
import sys, av
with av.open(sys.argv[1]) as video:
    video.streams.video[0].thread_count = 1
    print(sum(1 for _ in video.decode(video=0)))
"""

# MediaPipe's own calls and no more: its landmarks are not even copied out.
MEDIAPIPE = """
import sys, av, numpy, mediapipe as mp
vision, found = mp.tasks.vision, 0
options = vision.FaceLandmarkerOptions(
    mp.tasks.BaseOptions(sys.argv[2]), running_mode=vision.RunningMode.VIDEO
)
to_rgb = av.video.reformatter.VideoReformatter()
with vision.FaceLandmarker.create_from_options(options) as tracker, av.open(sys.argv[1]) as video:
    video.streams.video[0].thread_count = 1
    for frame in video.decode(video=0):
        rgb = to_rgb.reformat(frame, format="rgb24", threads=1).to_ndarray()
        image = mp.Image(mp.ImageFormat.SRGB, numpy.ascontiguousarray(rgb))
        found += bool(tracker.detect_for_video(image, round(frame.time * 1000)).face_landmarks)
print(found)
"""


def join(clips, path):
    """Their packets are copied. Encoding them again would choose the cost of decoding."""
    with av.open(str(path), "w") as joined:
        stream, start = None, 0
        for clip in clips:
            with av.open(str(clip.path)) as part:
                video = part.streams.video[0]
                stream = stream or joined.add_stream_from_template(video)
                for packet in (each for each in part.demux(video) if each.size):
                    packet.pts, packet.dts = packet.pts + start, packet.dts + start
                    packet.stream = stream
                    joined.mux(packet)
                start += video.duration
    return path


def commands(video, profile, checkouts):
    python = sys.executable
    run = [python, "-m", "lipedge", "run", video, "--json", "--no-serve"]
    ours = {"grid": [*run, "--model", "grid"], "20 taught phrases": [*run, "--profile", profile]}
    return {
        "mediapipe": [python, "-c", MEDIAPIPE, video, LANDMARKER],
        "decoding alone": [python, "-c", DECODE, video],
        **ours,
        **{
            f"{name} in {checkout}": ["env", f"PYTHONPATH={checkout / 'edge'}", *command]
            for checkout in checkouts
            for name, command in ours.items()
        },
    }


def work_in(name, done):
    if done.returncode:
        sys.exit(done.stderr)
    if not name.startswith(tuple(TARGETS)):
        return f"{done.stdout.strip()} frames" + (" with a face" if name == "mediapipe" else "")
    events = map(json.loads, done.stdout.splitlines())
    return f"{sum(e['type'] == 'utterance' and bool(e['text']) for e in events)} sentences read"


def compare(video, start, profile, checkouts, rounds):
    """Print the figures, and return whether the targets are met."""
    keep_to_one_core()
    printed = {}

    def work(name, part, command):
        def run(_):
            done = subprocess.run(command, capture_output=True, text=True)
            printed[name, part] = work_in(name, done)

        return run

    works = {
        f"{part}: {name}": work(name, part, command)
        for part, source in {"whole": video, "start-up": start}.items()
        for name, command in commands(source, profile, checkouts).items()
    }
    timings = time_in_turns(works, rounds, children_seconds)
    seconds = {
        name: np.subtract(timings.seconds[f"whole: {name}"], timings.seconds[f"start-up: {name}"])
        for name in commands(video, profile, checkouts)
    }
    timings, met = replace(timings, seconds=seconds), True
    width = max(map(len, seconds))
    for name in seconds:
        median, speed_up = timings.latency(name).median, timings.speed_up(name, over="mediapipe")
        print(f"{name:{width}} {median:6.2f} s, {speed_up}; {printed[name, 'whole']}")
        met &= speed_up.median >= TARGETS.get(name, 0)
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--video", type=Path, help="default: 20 GRID test clips, joined")
    parser.add_argument("--profile", type=Path, help="default: 20 GRID sentences of 3 takes")
    parser.add_argument("--checkout", type=Path, action="append", default=[])
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    if not LANDMARKER.is_file():
        return print(f"skipped: no FaceLandmarker bundle at {LANDMARKER}")
    with tempfile.TemporaryDirectory() as scratch:
        video = arguments.video or join(grid_clips("test")[:20], Path(scratch) / "joined.mp4")
        start = write_video(Path(scratch) / "start.mp4", itertools.islice(speech(1), 10, 12))
        profile = arguments.profile or teach_sentences(Path(scratch) / "twenty.lipedge", 20)
        if not compare(video, start, profile, arguments.checkout, arguments.rounds):
            sys.exit(f"missed a target: {TARGETS}")


if __name__ == "__main__":
    main()
