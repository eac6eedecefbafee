import http.server
import queue
import threading
import time
from contextlib import contextmanager
from functools import partial

import cv2
import numpy as np
import pytest

from lipedge import Frame, Source, open_source
from lipedge.edge.errors import SourceError
from lipedge.edge.sources import video
from lipedge.edge.sources.live import LiveSource
from tests.footage import write_video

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


def test_slow_reader_gets_the_newest_frame_and_a_count_of_the_rest():
    camera = HandFed()
    with LiveSource(camera) as source:
        frames = iter(source)
        camera.items.put(0.0)
        assert next(frames).time == 0
        for stamp in (1.0, 2.0, 3.0, 4.0):
            camera.items.put(stamp)
        camera.items.join()
        assert (next(frames).time, source.dropped) == (4, 3)
        camera.items.put(None)
        assert list(frames) == []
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


def test_camera_that_stops_is_an_error_and_is_released(tmp_path, monkeypatch):
    capture = cv2.VideoCapture(str(write_video(tmp_path / "a.avi", [PICTURE] * 5, codec="mjpeg")))
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: capture)
    stamps = []
    with open_source("0") as camera, pytest.raises(SourceError, match="camera 0 stopped"):
        stamps.extend(frame.time for frame in camera)
    assert len(stamps) + camera.dropped == 5
    assert stamps == sorted(set(stamps))
    assert not capture.isOpened()


@contextmanager
def serving(handler):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class MotionJpeg(http.server.BaseHTTPRequestHandler):
    """An IP camera at 10 frames a second or less, which then goes silent."""

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        jpeg = cv2.imencode(".jpg", PICTURE)[1].tobytes()
        head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
        for _ in range(20):
            self.wfile.write(head + jpeg + b"\r\n")
            time.sleep(0.1)
        self.rfile.read(1)  # until the client hangs up


def test_motion_jpeg_is_timed_by_arrival_and_a_stall_is_an_error(monkeypatch):
    monkeypatch.setattr(video, "NETWORK_TIMEOUT", 3.0)
    stamps = []
    with (
        serving(MotionJpeg) as host,
        open_source(f"http://{host}/stream") as source,
        pytest.raises(SourceError, match="nothing came for 3 s"),
    ):
        stamps.extend(frame.time for frame in source)
    assert stamps[-1] > 1  # FFmpeg's assumed 25 frames a second would end at 0.76.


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
