"""CPU time a frame: our whole path, against MediaPipe's FaceLandmarker tracking alone.

Both read the same video with the same decoder, each in a fresh process held to the same one core,
taking turns. Needs Linux, the `mediapipe` extra, and an idle machine.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2

from lipedge import LipReader, Stats, Utterance, open_source
from lipedge.edge.clips import in_split, read_clips
from tests.footage import DATA, LANDMARKER, pictures, write_video

TARGET_RATIO = 1 / 3
TARGET_MEGABYTES = 300


def lipedge_path(video):
    with LipReader(model="grid") as reader:
        began = time.process_time()
        with open_source(video) as source:
            events = list(reader.stream(source))
        spent = time.process_time() - began
    (frames,) = (event.frames for event in events if isinstance(event, Stats))
    read = sum(isinstance(event, Utterance) and event.text is not None for event in events)
    return spent / frames, f"{read} sentences read in {frames} frames"


def mediapipe_tracking(video):
    """MediaPipe's own calls and no more: its landmarks are not even copied out."""
    import mediapipe as mp

    vision = mp.tasks.vision
    options = vision.FaceLandmarkerOptions(
        mp.tasks.BaseOptions(str(LANDMARKER)), running_mode=vision.RunningMode.VIDEO
    )
    with vision.FaceLandmarker.create_from_options(options) as landmarker:
        began, found = time.process_time(), []
        with open_source(video) as source:
            for frame in source:
                image = mp.Image(mp.ImageFormat.SRGB, cv2.cvtColor(frame.pixels, cv2.COLOR_BGR2RGB))
                result = landmarker.detect_for_video(image, round(frame.time * 1000))
                found.append(bool(result.face_landmarks))
        spent = time.process_time() - began
    return spent / len(found), f"a face in {sum(found)} of {len(found)} frames"


CONTENDERS = {"lipedge": lipedge_path, "mediapipe": mediapipe_tracking}


def measure_here(name, video):
    seconds, work = CONTENDERS[name](video)
    # Not getrusage, whose peak is inherited from the parent process.
    status = Path("/proc/self/status").read_text()
    kibibytes = int(status.partition("VmHWM:")[2].split()[0])
    print(json.dumps({"ms": seconds * 1000, "mb": kibibytes * 1024 / 1e6, "work": work}))


def measure_apart(name, video):
    command = [sys.executable, "-m", "benchmarks.speed", "--only", name, "--video", str(video)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def compare(video, rounds):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # The children inherit it.
    runs = [{name: measure_apart(name, video) for name in CONTENDERS} for _ in range(rounds)]
    peaks = {name: max(run[name]["mb"] for run in runs) for name in CONTENDERS}
    for name in CONTENDERS:
        ms = statistics.median(run[name]["ms"] for run in runs)
        print(f"{name:10} {ms:6.2f} ms a frame, peak {peaks[name]:.0f} MB; {runs[0][name]['work']}")
    ratios = [run["lipedge"]["ms"] / run["mediapipe"]["ms"] for run in runs]
    ratio = statistics.median(ratios)
    print(f"ratio      {ratio:6.3f} (from {min(ratios):.3f} to {max(ratios):.3f})")
    return ratio <= TARGET_RATIO and peaks["lipedge"] < TARGET_MEGABYTES


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--video", type=Path, help="default: 20 GRID test clips, joined")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=CONTENDERS, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.only:
        return measure_here(arguments.only, arguments.video)
    if not LANDMARKER.is_file():
        return print(f"skipped: no FaceLandmarker bundle at {LANDMARKER}")
    with tempfile.TemporaryDirectory() as scratch:
        video = arguments.video
        if video is None:
            clips = in_split(read_clips(DATA / "grid" / "clips.csv"), "test")[:20]
            frames = (picture for clip in clips for picture in pictures(clip.path))
            video = write_video(Path(scratch) / "joined.mp4", frames)
        if not compare(video, arguments.rounds):
            sys.exit("missed a target: a third of the CPU time, and under 300 MB")


if __name__ == "__main__":
    main()
