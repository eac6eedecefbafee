"""Memory over time while `lipedge run` reads a long video, with its page open in Chromium.

The video repeats a minute or so of real speech, with a hand, an empty scene, and talk that does
not stop. It is paced like a camera, so each reader takes as long as the video. Needs Linux.
"""

import argparse
import json
import os
import re
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np
import psutil

from benchmarks.material import speech, teach_sentences
from tests.browser import PHONE, chromium
from tests.footage import DATA, mouth_in, write_video
from tests.mishaps import HIDING
from tests.waiting import until

TARGET_MEGABYTES = 5  # of growth after the warm-up
WARM_UP = 1 / 6  # of the run
ROWS = 12


@dataclass(frozen=True)
class Sample:
    minutes: float
    megabytes: float  # resident, of the reader's process
    threads: int
    files: int
    page_megabytes: float  # its JavaScript heap
    page_nodes: int


def one_round():
    frames = list(speech(16))
    yield from frames
    yield from HIDING["a hand from the side"](frames[:75], mouth_in(frames[30]), range(30, 45))
    blotches = np.random.default_rng(0).integers(40, 200, (9, 12, 3), np.uint8)
    yield from (np.roll(cv2.resize(blotches, (360, 288)), 9 * i, axis=1) for i in range(125))
    yield from (frames[25:50] + frames[50:25:-1]) * 12


def repeated(short, path, seconds):
    """Copies the packets again and again, with no encoding."""
    with av.open(str(short)) as source, av.open(str(path), "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        length = source.duration / av.time_base
        for start in np.arange(0, seconds, length):
            source.seek(0)
            for packet in source.demux(video=0):
                if packet.dts is not None:
                    shift = round(start / packet.time_base)
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    packet.stream = stream
                    copy.mux(packet)
    return path


def sample(minutes, process, devtools):
    devtools.send("HeapProfiler.collectGarbage")
    page = {m["name"]: m["value"] for m in devtools.send("Performance.getMetrics")["metrics"]}
    reader = process.memory_info().rss / 1e6, process.num_threads(), process.num_fds()
    return Sample(minutes, *reader, page["JSHeapUsedSize"] / 1e6, int(page["Nodes"]))


def soak(name, video, minutes, *reads):
    """Print the memory over time, and return whether it stayed within the target."""
    command = [sys.executable, "-m", "lipedge", "run", video, "--realtime", "--port", "0", *reads]
    with (
        tempfile.TemporaryFile("w+") as printed,
        tempfile.NamedTemporaryFile() as log,
        chromium() as browser,
        psutil.Popen([*command, "--json"], stdout=printed, stderr=log) as process,
    ):
        try:
            page = browser.new_context(**PHONE).new_page()
            page.goto(
                url := until(lambda: re.search(r"http://\S+/", Path(log.name).read_text()))[0]
            )
            devtools = page.context.new_cdp_session(page)
            devtools.send("Performance.enable")
            print(f"\n{name}\nminutes   MB  threads  files  page's MB  page's nodes")
            samples, began = [], time.monotonic()
            for due in np.linspace(0, minutes, ROWS + 1):
                page.wait_for_timeout(1000 * max(began + 60 * due - time.monotonic(), 0))
                samples.append(now := sample(due, process, devtools))
                print(
                    f"{due:7.1f} {now.megabytes:5.1f} {now.threads:7} {now.files:6} "
                    f"{now.page_megabytes:10.1f} {now.page_nodes:13}",
                    flush=True,
                )
            health = page.request.get(f"{url}health").json()
            lines_shown = page.locator(".said, #history .words").count()
        finally:
            process.terminate()
        process.wait()
        printed.seek(0)
        utterances = [event for event in map(json.loads, printed) if event["type"] == "utterance"]
    if process.returncode or not lines_shown:
        sys.exit(f"{name}: lipedge run failed, or its page showed nothing")
    warm = max(each.megabytes for each in samples if each.minutes <= WARM_UP * minutes + 1e-6)
    grown = max(each.megabytes for each in samples) - warm
    print(
        f"{warm:.1f} MB after {WARM_UP * minutes:.1f} minutes, and at most {grown:.1f} MB more. "
        f"{sum(bool(event['text']) for event in utterances)} of {len(utterances)} utterances gave "
        f"text. {health['frames']} frames were read, and {health['dropped']} dropped."
    )
    return grown < TARGET_MEGABYTES


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60.0, help="for each reader")
    parser.add_argument("--only", choices=["grid", "profile"])
    arguments = parser.parse_args()
    if not DATA.is_dir():
        return print(f"skipped: no real video at {DATA}")
    with tempfile.TemporaryDirectory() as folder:
        scratch, minutes = Path(folder), arguments.minutes
        os.environ["LIPEDGE_PROFILES"] = folder  # Choices saved by the user's page must not apply.
        short = write_video(scratch / "round.mp4", one_round(), quality=23)
        video = repeated(short, scratch / "long.mkv", 60 * (minutes + 2))  # It outlasts the run.
        met = []
        if arguments.only != "profile":
            met.append(soak("grid", video, minutes, "--model", "grid"))
        if arguments.only != "grid":
            profile = teach_sentences(scratch / "thirty.lipedge")
            met.append(soak("30 taught phrases", video, minutes, "--profile", profile))
    if not all(met):
        sys.exit(f"missed the target: under {TARGET_MEGABYTES} MB")


if __name__ == "__main__":
    main()
