"""Real HTTP and RTSP servers that stall, drop, and come back at another size."""

import http.server
import itertools
import signal
import time
from contextlib import suppress

import cv2
import numpy as np
import pytest

from lipedge import open_source
from lipedge.core.errors import SourceError
from lipedge.sources import Outage, live, network
from tests.footage import jumping_video, pictures, write_video
from tests.servers import JpegCamera, free_port, is_frame, rtsp_camera, serving, until

SMALL, LARGE = np.full((48, 64, 3), 99, np.uint8), np.full((96, 128, 3), 99, np.uint8)


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(network, "READ_TIMEOUT", 1.5)
    monkeypatch.setattr(live, "STALL", 0.5)


def says(words):
    return lambda item: isinstance(item, Outage) and words in item.reason


def test_motion_jpeg_is_timed_by_arrival():
    with JpegCamera([SMALL], rate=5).serving() as url, open_source(url) as source:
        *_, last = itertools.islice(source, 6)
    assert last.time > 0.6  # The assumed 25 frames a second would give 0.2.


@pytest.fixture
def patient(monkeypatch):
    """A busy machine must not pass for a slow reader."""
    monkeypatch.setattr(live, "MAX_WAIT", 60)


@pytest.mark.parametrize("boundary_last", [False, True])
def test_bursts_of_motion_jpeg_keep_their_capture_times_across_a_clock_change(
    patient, boundary_last
):
    def stamp(seconds):
        return f"{seconds + (90000 if seconds < 0.5 else 7):.6f}"

    camera = JpegCamera([SMALL], 30, boundary_last, bursts=(5, 12, 8), stamp=stamp)
    with camera.serving() as url, open_source(url) as source:
        steps = np.diff([frame.time for frame in itertools.islice(source, 30)])
    assert np.delete(steps, 14) == pytest.approx(1 / 30, abs=1e-4)
    assert 0 < steps[14] < 1
    assert (source.dropped, len(camera.requests)) == (0, 1)


def test_bursts_without_capture_times_are_spread_out(patient):
    with JpegCamera([SMALL], bursts=(5, 12, 8)).serving() as url, open_source(url) as source:
        steps = np.diff([frame.time for frame in itertools.islice(source, 40)])
    assert 0.02 < np.median(steps) < 0.08
    assert source.dropped == 0


def test_motion_jpeg_that_states_a_huge_length_is_a_camera():
    part = b"--b\r\n\r\n" + cv2.imencode(".jpg", SMALL)[1].tobytes() + b"\r\n"
    with serving(sending(part * 9, length=2**31)) as host, open_source(f"http://{host}/") as source:
        assert source.live


def test_stalled_http_stream_is_an_outage_then_a_timeout_then_back():
    camera = JpegCamera([SMALL])
    with camera.serving() as url, open_source(url) as source:
        items = source.watch()
        until(items, is_frame)
        camera.mode = "stalled"
        until(items, says("has stopped sending frames"))
        until(items, lambda _: len(camera.requests) > 1)
        camera.mode = "up"
        assert until(items, is_frame).time > 1.5


def test_dropped_http_stream_is_retried_ever_less_often_and_comes_back_larger(monkeypatch):
    monkeypatch.setattr(live, "FIRST_RETRY", 0.05)
    camera = JpegCamera([SMALL])
    with camera.serving() as url, open_source(url.replace("//", "//me:hunter2@")) as source:
        items = source.watch()
        before = until(items, is_frame)
        camera.mode = "down"
        assert "hunter2" not in until(items, says("cannot open")).reason
        until(items, lambda _: len(camera.requests) > 4)
        camera.pictures, camera.mode = [LARGE], "up"
        after = until(items, is_frame)
    assert (np.diff(camera.requests[1:5]) >= [0.1, 0.2, 0.4]).all()
    assert (after.pixels.shape, after.time > before.time + 0.7) == (LARGE.shape, True)


def test_picture_may_change_size_within_one_connection():
    camera = JpegCamera([SMALL] * 5 + [LARGE] * 5)
    with camera.serving() as url, open_source(url) as source:
        frames = iter(source)
        for picture in (LARGE, SMALL):
            until(frames, lambda frame, shape=picture.shape: frame.pixels.shape == shape)
    assert len(camera.requests) == 1


def test_server_that_never_answers_is_an_error_at_the_start(monkeypatch):
    class Silent(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(1)  # until the client hangs up

    monkeypatch.setattr(network, "OPEN_TIMEOUT", 0.5)
    with serving(Silent) as host, pytest.raises(SourceError, match=r"nothing came for 0\.5 s"):
        open_source(f"http://{host}/")


def test_closing_during_an_outage_stops_the_retries():
    camera = JpegCamera([SMALL])
    with camera.serving() as url:
        with open_source(url) as source:
            camera.mode = "down"
            until(source.watch(), says("cannot open"))
        requests = len(camera.requests)
        time.sleep(0.7)
        assert len(camera.requests) == requests


def test_rtsp_stream_survives_a_stall_and_a_restart_at_another_size(tmp_path):
    port = free_port()
    small = write_video(tmp_path / "small.mkv", [SMALL] * 1500)
    large = write_video(tmp_path / "large.mkv", [LARGE] * 50)
    with rtsp_camera(port, small) as server:
        source = open_source(f"rtsp://127.0.0.1:{port}/camera")
        items = source.watch()
        times = [until(items, is_frame).time]
        server.send_signal(signal.SIGSTOP)
        until(items, says("has stopped sending frames"))
        until(items, lambda item: isinstance(item, Outage) and "stopped" not in item.reason)
        server.send_signal(signal.SIGCONT)
        times.append(until(items, is_frame).time)
    with source:
        until(items, says("cannot open"))
        with rtsp_camera(port, large):
            # This one is short. A recording that was played to its end is not played again.
            frames = [item for item in items if is_frame(item)]
    assert {frame.pixels.shape for frame in frames} == {LARGE.shape}
    assert (np.diff(times + [frame.time for frame in frames]) > 0).all()


def sending(data, *, length=None, pause=0.0):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            if length:
                self.send_header("Content-Length", str(length))
            self.end_headers()
            with suppress(ConnectionError):
                for start in range(0, len(data), 4000):
                    self.wfile.write(data[start : start + 4000])
                    time.sleep(pause)

    return Handler


def noisy_video(path):
    frames = np.random.default_rng(0).integers(0, 256, (100, *SMALL.shape), np.uint8)
    return write_video(path, frames, prepare=lambda s: setattr(s, "gop_size", 40)).read_bytes()


def test_live_h264_that_is_joined_between_key_frames_starts_at_the_next(tmp_path):
    late = noisy_video(tmp_path / "a.ts")[188 * 40 :]
    with serving(sending(late, pause=0.01)) as host, open_source(f"http://{host}/") as source:
        assert source.live
        assert until(source.watch(), is_frame).pixels.shape == SMALL.shape


@pytest.mark.parametrize("jump", [-5400, -3, 3, 5400])
def test_live_transport_stream_whose_clock_jumps_goes_on_smoothly(patient, tmp_path, jump):
    data = jumping_video(tmp_path / "a.ts", [SMALL] * 50, jump).read_bytes()
    with serving(sending(data, pause=0.005)) as host, open_source(f"http://{host}/") as source:
        steps = np.diff([frame.time for frame in itertools.islice(source, 50)])
    assert 0 < steps.min() <= steps.max() < 1


def test_file_that_is_served_without_a_length_is_a_recording_if_it_states_its_duration(tmp_path):
    with serving(sending(noisy_video(tmp_path / "a.mkv"))) as host:
        assert len(pictures(f"http://{host}/")) == 100
    half = (tmp_path / "a.mkv").read_bytes()[:100_000]
    with serving(sending(half)) as host, pytest.raises(SourceError, match="cut short"):
        pictures(f"http://{host}/")


def test_playlist_is_opened_by_its_url(tmp_path):
    segment = noisy_video(tmp_path / "a.ts")
    playlist = b"#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\na.ts\n#EXT-X-ENDLIST\n"

    class Server(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/a.ts":
                return sending(segment, length=len(segment)).do_GET(self)
            head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n"
            self.wfile.write(head + b"%x\r\n%b\r\n0\r\n\r\n" % (len(playlist), playlist))

    with serving(Server) as host:
        assert len(pictures(f"http://{host}/a.m3u8")) == 100


@pytest.mark.parametrize("name", ["a.mkv", "a.ts"])
def test_download_that_breaks_off_is_an_error_and_not_a_short_video(tmp_path, name):
    whole = noisy_video(tmp_path / name)
    with (
        serving(sending(whole[: len(whole) // 2], length=len(whole))) as host,
        pytest.raises(SourceError, match=name),
    ):
        pictures(f"http://{host}/{name}")


def test_picture_that_ffmpeg_held_through_a_stall_does_not_pass_for_a_return(tmp_path):
    data, requests = noisy_video(tmp_path / "a.ts"), []

    class Stalling(sending(data, pause=0.005)):
        def do_GET(self):
            requests.append(self.path)
            if len(requests) == 1:
                super().do_GET()
            self.rfile.read(1)  # until the client hangs up

    with serving(Stalling) as host, open_source(f"http://{host}/") as source:
        items = source.watch()
        until(items, says("has stopped sending frames"))
        assert not is_frame(until(items, lambda item: is_frame(item) or len(requests) > 1))
