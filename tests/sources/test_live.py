import http.server
import itertools
import queue
import time
from collections import deque
from functools import partial
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from lipedge import Frame, Source, open_source
from lipedge.core.errors import SourceError
from lipedge.pipeline.face_stream import MAX_GAP
from lipedge.sources import live
from lipedge.sources.live import LiveSource
from lipedge.sources.streams import Backlog
from tests.footage import write_video
from tests.servers import JpegCamera, is_frame, serving, until

PICTURE = np.zeros((48, 64, 3), np.uint8)


class HandFed(Source):
    """Yields the times put in its queue, raises the errors, and ends at None."""

    name = "hand-fed"
    closed = False

    def __init__(self):
        self.items = queue.Queue()

    def __iter__(self):
        while (item := self.items.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield Frame(PICTURE, item)
            self.items.task_done()

    def close(self):
        self.closed = True


class Simulation:
    """A camera and a reader around a queue, on a clock of their own."""

    def __init__(self, monkeypatch):
        self.now = 0.0
        monkeypatch.setattr(live, "time", SimpleNamespace(perf_counter=lambda: self.now))

    def read(self, cost, burst):
        """The capture time and the age of each frame that is read, of 20 s at 25 a second."""
        frames, read = live.FrameQueue("camera"), []
        coming = deque((((n // burst + 1) * burst - 1) / 25, n / 25) for n in range(500))
        free_at = waiting = 0
        while coming:
            if waiting > frames.dropped and free_at < coming[0][0]:
                self.now = max(self.now, free_at)
                frame, waiting = frames.take(), waiting - 1
                read.append((frame.time, self.now - frame.time))
                free_at = self.now + cost(frame.time)
            else:
                self.now, captured = coming.popleft()
                frames.put(Frame(PICTURE, captured))
                waiting += 1
        return np.transpose(read), frames.dropped


@pytest.mark.parametrize(
    ("cost", "burst"),
    [(lambda _: 0.03, 1), (lambda _: 0.03, 12), (lambda at: 0.4 if at == 8 else 0.005, 1)],
    ids=["steady", "bursts", "one slow frame"],
)
def test_reader_that_keeps_up_on_average_loses_nothing(monkeypatch, caplog, cost, burst):
    assert Simulation(monkeypatch).read(cost, burst)[1] == 0
    assert not caplog.text


@pytest.mark.parametrize(("burst", "age"), [(1, 0.05), (10, 0.8)])
def test_reader_that_is_too_slow_loses_frames_evenly_and_stays_in_the_present(
    monkeypatch, caplog, burst, age
):
    (captured, ages), dropped = Simulation(monkeypatch).read(lambda _: 0.06, burst)
    assert 140 < dropped < 210
    assert np.diff(captured[captured > 8]).max() < MAX_GAP
    assert ages[captured > 8].max() < age
    assert caplog.text.count("too slow") == 1


def test_video_that_comes_all_at_once_waits_in_its_source(monkeypatch):
    monkeypatch.setattr(live, "MAX_WAIT", 60)  # A busy machine must not pass for a slow reader.
    camera, stamps = HandFed(), [index / 25 for index in range(300)]
    for item in (*stamps, None):
        camera.items.put(item)
    with LiveSource(camera) as source:
        assert ([frame.time for frame in source], source.dropped) == (stamps, 0)
    assert camera.closed


def test_failure_reaches_the_reader_after_the_last_frame():
    camera = HandFed()
    camera.items.put(0.0)
    camera.items.put(SourceError("unplugged"))
    with LiveSource(camera) as source:
        frames = iter(source)
        assert next(frames).time == 0
        with pytest.raises(SourceError, match="unplugged"):
            next(frames)


def test_source_that_was_never_read_is_released():
    camera = HandFed()
    LiveSource(camera).close()
    assert camera.closed


def test_realtime_never_gives_a_frame_before_its_time(tmp_path):
    path = write_video(tmp_path / "a.mp4", [PICTURE] * 10)
    began = time.monotonic()
    with open_source(path, realtime=True) as source:
        early = [frame.time - (time.monotonic() - began) for frame in source]
    assert max(early) <= 0
    assert len(early) + source.dropped == 10


def test_missing_camera_says_what_to_check(tmp_path):
    with pytest.raises(SourceError, match=r"cannot open camera .*plugged in"):
        open_source(f"v4l2://{tmp_path}/video9")


def test_unplugged_camera_is_released_and_opened_again(tmp_path, monkeypatch, caplog):
    device, captures = tmp_path / "camera.avi", []
    video = write_video(device, [PICTURE] * 5, codec="mjpeg").read_bytes()

    def capture(*_, real=cv2.VideoCapture):
        captures.append(real(str(device)))
        device.unlink(missing_ok=True)
        return captures[-1]

    monkeypatch.setattr(cv2, "VideoCapture", capture)
    with open_source("0") as camera:
        items = camera.watch()
        before = next(items)
        until(items, lambda item: "cannot open camera 0" in getattr(item, "reason", ""))
        assert not captures[0].isOpened()
        (tmp_path / "new.avi").write_bytes(video)
        (tmp_path / "new.avi").replace(device)
        assert until(items, is_frame).time > before.time + live.FIRST_RETRY
    assert not any(capture.isOpened() for capture in captures)
    assert "Trying again" in caplog.text


def test_slow_reader_of_a_real_stream_skips_ahead():
    with JpegCamera([PICTURE], rate=50).serving() as url, open_source(url) as source:
        frames = iter(source)
        next(frames)
        time.sleep(3 * live.MAX_WAIT)
        assert next(frames).time > live.MAX_WAIT
        assert source.dropped > 10


def test_slow_decoder_skips_to_a_key_frame_and_so_bounds_its_delay(caplog):
    backlog, clock, delays, decoded = Backlog("camera"), 0.0, [], []
    for index in range(1000):
        clock = max(clock, index / 25)
        if not backlog.skips(1 / 25, is_key=index % 25 == 0):
            backlog.spent(0.1)
            clock += 0.1
            delays.append(clock - index / 25)
            decoded.append(index)
    assert max(delays) < 1.2
    assert len(decoded) > 250
    assert all(b == a + 1 or b % 25 == 0 for a, b in itertools.pairwise(decoded))
    assert caplog.text.count("too slow to decode") == 1


def test_decoder_that_keeps_up_skips_nothing():
    backlog = Backlog("camera")
    for _ in range(1000):
        assert not backlog.skips(1 / 25, is_key=False)
        backlog.spent(0.03)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mkv", "libx264"), ("a.ts", "libx264"), ("a.mjpeg", "mjpeg")]
)
def test_video_file_over_http_drops_nothing(tmp_path, name, codec):
    write_video(tmp_path / name, [PICTURE] * 50, codec=codec)
    files = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with serving(files) as host, open_source(f"http://{host}/{name}") as source:
        assert [frame.time for frame in source] == pytest.approx(np.arange(50) / 25)


def test_password_stays_out_of_errors(tmp_path):
    files = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with serving(files) as host, pytest.raises(SourceError, match="404") as caught:
        open_source(f"http://me:hunter2@{host}/gone.mp4?token=hunter2")
    assert "hunter2" not in str(caught.value)
    assert caught.value.__cause__ is None
