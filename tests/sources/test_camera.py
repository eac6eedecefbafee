"""Local cameras, through a double of `cv2.VideoCapture` that follows OpenCV's source."""

import itertools
import sys
import time

import cv2
import numpy as np
import pytest

from lipedge import open_source
from lipedge.core.errors import SourceError
from lipedge.sources import NoCameraError
from lipedge.sources.camera import CameraMode, CameraSource

VGA, HD = (640, 480), (1280, 720)
WEBCAM = {("YUYV", VGA): [30, 15], ("YUYV", HD): [10], ("MJPG", VGA): [30], ("MJPG", HD): [60, 30]}
SLOW_WEBCAM = {**WEBCAM, ("YUYV", VGA): [10]}


class V4L2:
    """The driver takes the nearest size and rate, and remembers the rate that it took."""

    def __init__(self, modes):
        self.modes, self.convert, self.grabs = modes, True, 0
        self.format, self.size = next(iter(modes))
        self.fps = self.modes[self.format, self.size][0]

    def isOpened(self):
        return True

    def getBackendName(self):
        return "V4L2"

    def get(self, name):
        return {
            cv2.CAP_PROP_FRAME_WIDTH: self.size[0],
            cv2.CAP_PROP_FRAME_HEIGHT: self.size[1],
            cv2.CAP_PROP_FPS: self.fps,
            cv2.CAP_PROP_POS_MSEC: 5e6 + 1000 * self.grabs / self.fps,
            cv2.CAP_PROP_FOURCC: cv2.VideoWriter.fourcc(*self.format),
        }[name]

    def set(self, name, value):
        if name == cv2.CAP_PROP_CONVERT_RGB:
            self.convert = bool(value)
        elif name == cv2.CAP_PROP_FOURCC:
            code = value.to_bytes(4, "little").decode()
            self.format = code if any(code == format for format, _ in self.modes) else self.format
        elif name == cv2.CAP_PROP_FRAME_WIDTH:
            self.size = value, 0
        elif name == cv2.CAP_PROP_FPS:
            self.fps = value
        sizes = [size for format, size in self.modes if format == self.format]
        self.size = min(sizes, key=lambda size: abs(size[0] - self.size[0]))
        self.fps = min(self.modes[self.format, self.size], key=lambda fps: abs(fps - self.fps))

    def grab(self):
        self.grabs += 1
        return True

    def retrieve(self):
        picture = np.full((*self.size[::-1], 3), 150, np.uint8)
        if self.convert:
            return True, picture
        levels = picture[..., 0].astype("<u2") * 4
        data = levels.view(np.uint8) if self.format == "Y16 " else cv2.imencode(".jpg", picture)[1]
        return True, data.reshape(1, -1)

    def release(self):
        pass


@pytest.fixture
def plug_in(monkeypatch):
    def plug_in(capture):
        monkeypatch.setattr(sys, "platform", "linux")
        monkeypatch.setattr(cv2, "VideoCapture", lambda *_: capture)
        return capture

    return plug_in


@pytest.mark.parametrize(
    ("modes", "options", "expected"),
    [
        (WEBCAM, {}, ("YUYV", VGA, 30)),
        (SLOW_WEBCAM, {}, ("MJPG", VGA, 30)),
        ({("YUYV", HD): [10], ("YUYV", VGA): [30]}, {}, ("YUYV", VGA, 30)),
        ({("YUYV", VGA): [15], ("MJPG", VGA): [10]}, {}, ("YUYV", VGA, 15)),
        ({("Y16 ", VGA): [30]}, {}, ("Y16 ", VGA, 30)),
        (WEBCAM, {"camera_size": HD}, ("MJPG", HD, 30)),
        (WEBCAM, {"camera_size": HD, "camera_fps": 60}, ("MJPG", HD, 60)),
        (WEBCAM, {"camera_size": HD, "camera_format": "yuyv"}, ("YUYV", HD, 10)),
        (WEBCAM, {"camera_fps": 15}, ("YUYV", VGA, 15)),
    ],
)
def test_mode_is_the_one_asked_for_or_else_fast_enough_for_lips(plug_in, modes, options, expected):
    capture = plug_in(V4L2(modes))
    with open_source(0, **options) as camera:
        frame = next(iter(camera))
    assert (capture.format, capture.size, capture.fps) == expected
    assert frame.size == capture.size and (frame.pixels == 150).all()


@pytest.mark.parametrize(
    "options", [{"camera_size": (800, 600)}, {"camera_fps": 90}, {"camera_format": "nv12"}]
)
def test_mode_that_is_not_on_offer_is_an_error_that_names_the_nearest(plug_in, options):
    plug_in(V4L2(WEBCAM))
    with pytest.raises(SourceError, match=r"does not offer .* nearest mode is 640×480 \w+ at 30"):
        open_source(0, **options)


@pytest.mark.parametrize(
    "options", [{"camera_size": (0, 5)}, {"camera_fps": float("nan")}, {"camera_format": "png"}]
)
def test_senseless_mode_is_a_value_error(options):
    with pytest.raises(ValueError, match="camera's"):
        open_source("a.mp4", **options)


def test_frames_have_the_drivers_capture_times(plug_in):
    plug_in(V4L2(WEBCAM))
    frames = itertools.islice(CameraSource(0, CameraMode()), 5)
    assert [frame.time for frame in frames] == pytest.approx(np.arange(5) / 30)


def test_device_that_opens_but_gives_nothing_points_to_csi(plug_in):
    plug_in(V4L2(WEBCAM)).grab = lambda: False
    with pytest.raises(SourceError, match=r"gives no frames.*csi://"):
        list(CameraSource(0, CameraMode()))


def test_camera_on_its_side_is_turned(plug_in):
    plug_in(V4L2(SLOW_WEBCAM))
    with open_source(0, rotate=90) as camera:
        assert next(iter(camera)).pixels.shape == (640, 480, 3)


def test_damaged_jpeg_is_dropped(plug_in):
    capture = plug_in(V4L2(SLOW_WEBCAM))
    camera, good = CameraSource(0, CameraMode()), capture.retrieve()
    pictures = iter([(True, good[1][:, :100]), good])
    capture.retrieve = lambda: next(pictures)
    assert next(iter(camera)).size == VGA and camera.dropped == 1


def test_grey_camera_whose_grab_never_waits_rests_while_idle(plug_in):
    capture = plug_in(V4L2(WEBCAM))
    capture.retrieve = lambda: (True, np.full((48, 64), 9, np.uint8))
    camera = CameraSource(0, CameraMode())
    camera.idle, began = True, time.monotonic()
    frames = list(itertools.islice(camera, 3))
    assert frames[-1].pixels.shape == (48, 64, 3)
    assert capture.grabs < 200 * (time.monotonic() - began)


@pytest.mark.parametrize(
    ("platform", "advice"),
    [("darwin", "allow it, and run again"), ("win32", "desktop apps"), ("linux", "`video` group")],
)
def test_advice_fits_the_system(plug_in, monkeypatch, platform, advice):
    plug_in(cv2.VideoCapture())
    monkeypatch.setattr(sys, "platform", platform)
    with pytest.raises(NoCameraError, match=advice) as caught:
        open_source(0)
    assert ("group" in str(caught.value)) == (platform == "linux")
