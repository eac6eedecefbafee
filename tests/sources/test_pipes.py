"""Standard input and named pipes, with recordings and with video that comes in real time."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

import cv2
import numpy as np
import psutil
import pytest

from lipedge import open_source
from lipedge.core.errors import SourceError
from lipedge.sources import Outage, live
from tests import waiting
from tests.footage import pictures, write_video
from tests.servers import is_frame, until

RAMP = [np.full((48, 64, 3), 20 + 4 * index, np.uint8) for index in range(50)]


def jpeg(picture, *options):
    return cv2.imencode(".jpg", picture, options)[1].tobytes()


@pytest.fixture
def piped(tmp_path):
    @contextmanager
    def piped(chunks, **options):
        def write():
            with suppress(BrokenPipeError), path.open("wb", buffering=0) as pipe:
                pipe.writelines(chunks)

        os.mkfifo(path := tmp_path / "pipe")
        threading.Thread(target=write, daemon=True).start()
        with open_source(path, **options) as source:
            yield source

    return piped


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("index last.mp4", {}),
        ("index first.mp4", {"muxer": {"movflags": "faststart"}}),
        ("fragmented.mp4", {"muxer": {"frag_duration": "200000"}}),
        ("a.mov", {"codec": "mjpeg"}),
        ("a.mkv", {}),
        ("a.ts", {}),
        ("a.flv", {}),
        ("a.nut", {}),
        ("a.avi", {}),
        ("a.h264", {}),
        ("a.mjpeg", {"codec": "mjpeg"}),
        ("a.y4m", {"codec": "wrapped_avframe"}),
    ],
)
def test_recording_gives_the_frames_that_its_file_does(piped, tmp_path, name, options):
    noise = np.random.default_rng(0).integers(0, 256, (50, 96, 128, 3), np.uint8)
    path = write_video(tmp_path / name, noise, rate=30, **options)
    with piped([path.read_bytes()], fps=30) as source:
        frames = list(source)
    assert not source.live
    assert [frame.time for frame in frames] == pytest.approx(np.arange(50) / 30, abs=0.002)
    assert np.array_equal([frame.pixels for frame in frames], pictures(path))


@pytest.mark.parametrize("name", ["a.mkv", "a.ts", "a.h264"])
def test_stream_whose_writer_was_stopped_within_a_picture_just_ends(piped, tmp_path, name):
    noise = np.random.default_rng(0).integers(0, 256, (50, 48, 64, 3), np.uint8)
    whole = write_video(tmp_path / name, noise).read_bytes()
    with piped([whole[: len(whole) * 2 // 3]]) as source:
        assert 20 < len(list(source)) < 50


def with_thumbnail(data):
    thumbnail = b"Thumb\0" + jpeg(RAMP[0][:8, :8])
    return data[:2] + b"\xff\xe5" + (len(thumbnail) + 2).to_bytes(2, "big") + thumbnail + data[2:]


# Each takes the timestamp and the picture.
LAYOUTS = {
    "esp32": b"\r\n--b\r\nContent-Type: image/jpeg\r\nX-Timestamp: %.6f\r\n\r\n%b",
    "wrong length": b"--b\r\nContent-Length: 9\r\nX-Timestamp: %.6f\r\n\r\n%b\r\n",
    "bare lines": b"b\nx-timestamp:%.3f\n\n%b\n",
    "padded": b"--b\r\nX-Timestamp: %.6f\r\n\r\n%b\0\0\0\0\r\n",
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("progressive", [0, 1])
def test_motion_jpeg_is_split_and_timed_however_it_is_laid_out(piped, layout, progressive):
    stamps = [1.7e9 + index / 10 + index % 2 / 50 for index in range(10)]
    coded = (jpeg(picture, cv2.IMWRITE_JPEG_PROGRESSIVE, progressive) for picture in RAMP)
    data = b"".join(LAYOUTS[layout] % (stamp, with_thumbnail(next(coded))) for stamp in stamps)
    with piped(data[at : at + 7] for at in range(0, len(data), 7)) as source:
        frames = list(source)
    assert [frame.time for frame in frames] == pytest.approx(np.subtract(stamps, 1.7e9), abs=1e-5)
    assert np.abs(np.int16([frame.pixels for frame in frames]) - RAMP[:10]).max() <= 1


def test_jpeg_that_is_cut_short_does_not_take_the_next_with_it(piped):
    with piped([jpeg(RAMP[0]), jpeg(RAMP[1])[:-20], jpeg(RAMP[40])]) as source:
        assert (list(source)[-1].pixels == RAMP[40]).all()


def test_pipe_in_real_time_is_a_camera_that_may_stall_and_end(piped, monkeypatch):
    monkeypatch.setattr(live, "STALL", 0.3)
    stall, resume = threading.Event(), threading.Event()

    def camera():
        while not stall.wait(0.1):
            yield jpeg(RAMP[0])
        resume.wait()
        yield jpeg(RAMP[1])

    with piped(camera()) as source:
        assert source.live
        items = source.watch()
        until(items, is_frame)
        stall.set()
        until(items, lambda item: isinstance(item, Outage))
        resume.set()
        assert (list(filter(is_frame, items))[-1].pixels == RAMP[1]).all()


def test_slow_reader_of_a_fast_pipe_loses_nothing(piped):
    with piped(map(jpeg, RAMP)) as source:
        frames = iter(source)
        next(frames)
        time.sleep(2 * live.MAX_WAIT)
        assert len(list(frames)) == len(RAMP) - 1


@pytest.mark.parametrize(
    ("data", "cause"), [(b"", "empty"), (bytes(99999), "not a video")], ids=len
)
def test_pipe_without_video_is_an_error(piped, data, cause):
    with pytest.raises(SourceError, match=cause), piped([data]):
        pass


def test_run_reads_standard_input_to_its_end(clip):
    command = [sys.executable, "-m", "lipedge", "run", "-", "--model", "grid", "--json"]
    done = subprocess.run(command, input=clip.path.read_bytes(), capture_output=True, timeout=300)
    *events, stats = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, stats["frames"], stats["dropped"]) == (0, 75, 0)
    assert [event["text"] for event in events if event["type"] == "utterance"] == [clip.text]


def test_signal_ends_a_run_that_waits_within_ffmpeg(tmp_path):
    command = [sys.executable, "-m", "lipedge", "run", "-", "--model", "grid"]
    noise = np.random.default_rng(0).integers(0, 256, (50, 96, 128, 3), np.uint8)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        # More than a pipe holds, so this returns only once lipedge is reading.
        process.stdin.write(write_video(tmp_path / "a.ts", noise).read_bytes())
        process.stdin.flush()
        waiting.until(lambda: psutil.Process(process.pid).status() == psutil.STATUS_SLEEPING)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
        assert b"Traceback" not in process.stderr.read()


def test_terminal_is_no_video(cli):
    master, terminal = os.openpty()
    with os.fdopen(master), os.fdopen(terminal) as stdin:
        done = cli("run", "-", "--model", "grid", stdin=stdin)
    assert done.returncode == 1 and "is a terminal" in done.stderr
