"""GRID sentences from a Motion JPEG camera whose network delivers 5 to 12 frames at a time.

The camera is a server on loopback, in a process of its own, and plays in real time. It sends an
X-Timestamp header with each picture, as ESP32 cameras do, or none.
"""

import argparse
import multiprocessing

import numpy as np

from benchmarks.material import grid_clips, speech
from lipedge import LipReader, Utterance, open_source
from tests.footage import events_of
from tests.servers import JpegCamera

BURSTS = np.random.default_rng(0).integers(5, 13, 200).tolist()


def six_decimals(seconds):
    return f"{1000 + seconds:.6f}"


LINKS = {
    "steady": {},
    "bursts, with timestamps": {"bursts": BURSTS, "stamp": six_decimals},
    "bursts, without": {"bursts": BURSTS},
}


def serve(camera, pipe):
    with camera.serving() as url:
        pipe.send(url)
        pipe.recv()


def through(reader, camera, seconds):
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.get_context("fork").Process(target=serve, args=(camera, theirs))
    server.start()
    events = []
    reader.reset()
    try:
        with open_source(ours.recv()) as source:
            for frame in source:
                if frame.time >= seconds:
                    break
                events += reader.push(frame)
    finally:
        ours.send("stop")
    return events + reader.flush(), source.dropped


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=16)
    parser.add_argument("--split", default="test")
    parser.add_argument("--rate", type=int, default=25, help="the camera's frames a second")
    arguments = parser.parse_args()
    said = {clip.text for clip in grid_clips(arguments.split)[: arguments.clips]}
    filmed, rate = list(speech(arguments.clips, arguments.split)), arguments.rate
    frames = [filmed[int(at)] for at in np.arange(0, len(filmed), 25 / rate)]

    def report(name, events, dropped):
        texts = [event.text for event in events if isinstance(event, Utterance) and event.text]
        right = len(said.intersection(texts))
        print(f"| {name} | {right} | {len(texts) - right} | {dropped} |", flush=True)

    print(f"| of {len(said)} sentences | right | with a wrong word | frames dropped |")
    print("|---|---|---|---|")
    with LipReader(model="grid") as reader:
        report("no network", events_of(reader, frames, rate), 0)
        for name, options in LINKS.items():
            report(name, *through(reader, JpegCamera(frames, rate, **options), len(filmed) / 25))


if __name__ == "__main__":
    main()
