"""A local camera, through OpenCV."""

import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

import cv2
import numpy as np

from lipedge.core.errors import SourceError
from lipedge.core.frame import Frame
from lipedge.sources.base import Source
from lipedge.sources.frames import BitDepth, rotated
from lipedge.sources.jpeg import JpegDecoder
from lipedge.sources.timing import CaptureClock, IdleThrottle

CameraFormat = Literal["mjpeg", "yuyv", "nv12", "grey", "y16"]

_FOURCC = {"mjpeg": "MJPG", "yuyv": "YUYV", "nv12": "NV12", "grey": "GREY", "y16": "Y16 "}
_WINDOWS_FOURCC = {**_FOURCC, "yuyv": "YUY2", "grey": "Y800"}
_RATE = 30.0  # frames a second, unless the user names another rate
_ENOUGH = 0.8  # of the wanted rate; 25 frames a second are as good as 30
_SMALL = (640, 480)  # USB 2 carries this size uncompressed at 30 frames a second.
_IDLE_SLEEP = 0.01  # seconds, after a `grab` that returned at once
_INSTANT = 0.001  # seconds

_ADVICE = {
    "darwin": "If macOS asks whether this program may use the camera, allow it, and run again. "
    "The choice is in System Settings, under Privacy & Security, Camera. Otherwise check that "
    "the camera is plugged in.",
    "win32": "Check that it is plugged in, that no other program holds it, and that Settings "
    "lets desktop apps use the camera, under Privacy & security, Camera.",
}
_LINUX_ADVICE = (
    "Check that it is plugged in, that no other program holds it, and that you are in the "
    "`video` group. A ribbon camera on a Raspberry Pi or a Jetson is csi://."
)


class NoCameraError(SourceError):
    """A local camera is missing, busy, or not allowed."""


@dataclass(frozen=True, slots=True)
class CameraMode:
    """What a camera gives, or is asked for. None is unknown, or left to choose."""

    size: tuple[int, int] | None = None  # width and height
    fps: float | None = None
    format: str | None = None

    def __str__(self) -> str:
        size = self.size and "{}×{}".format(*self.size)
        rate = f"at {self.fps:.4g} fps" if self.fps else None
        return " ".join(filter(None, (size, self.format, rate)))


def asked_mode(size: tuple[int, int] | None, fps: float | None, format: str | None) -> CameraMode:
    if size is not None and not (len(size) == 2 and all(1 <= side <= 8192 for side in size)):
        raise ValueError(f"a camera's size is a width and a height from 1 to 8192, not {size}")
    if fps is not None and not 1 <= fps <= 1000:
        raise ValueError(f"a camera's frame rate is between 1 and 1000, not {fps}")
    if format not in (None, *get_args(CameraFormat)):
        raise ValueError(f"a camera's format is one of {', '.join(_FOURCC)}, not {format!r}")
    return CameraMode(size and (size[0], size[1]), fps, format)


class CameraSource(Source):
    """A camera's number, or the path of a V4L2 device."""

    def __init__(self, device: int | str, asked: CameraMode, rotate: int = 0) -> None:
        self.name, self._rotate = f"camera {device}", rotate
        backend = cv2.CAP_ANY if isinstance(device, int) else cv2.CAP_V4L2
        self._capture = cv2.VideoCapture(device, backend)
        if not self._capture.isOpened():
            raise NoCameraError(f"cannot open {self.name}. {_advice()}")
        self._fourcc = _WINDOWS_FOURCC if sys.platform == "win32" else _FOURCC
        self.mode = self._choose_mode(asked)
        if not _satisfies(self.mode, asked):
            self.close()
            raise SourceError(
                f"{self.name} does not offer {asked}. The nearest mode is {self.mode}."
            )
        self._is_v4l2 = self._capture.getBackendName() == "V4L2"
        # OpenCV would decode all of each JPEG, and keep only the high byte of 16-bit levels.
        if self.mode.format in ("mjpeg", "y16") and self._is_v4l2:
            self._capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)

    def _choose_mode(self, asked: CameraMode) -> CameraMode:
        """Lips need a high rate more than they need pixels.

        The camera's first size is kept if any format is fast enough at it, because users give
        `--region` and `--mouth` in its pixels.
        """
        first, fps = self._current_mode(), asked.fps or _RATE
        if asked == CameraMode() and (first.fps or fps) >= _ENOUGH * fps:
            return first
        tried = []
        for size in dict.fromkeys([asked.size] if asked.size else [first.size or _SMALL, _SMALL]):
            # DirectShow states any rate that it is asked for, so Motion JPEG is tried first.
            for format in dict.fromkeys([asked.format or "mjpeg", asked.format or first.format]):
                mode = self._set_mode(CameraMode(size, fps, format))
                if _satisfies(mode, asked) and (mode.fps or fps) >= _ENOUGH * fps:
                    return mode
                tried.append(mode)
        best = max(tried, key=lambda mode: (mode.size == asked.size, mode.fps or 0))
        return self._set_mode(best)

    def _set_mode(self, mode: CameraMode) -> CameraMode:
        """The driver takes the nearest mode that it has, which is returned."""
        capture = self._capture
        # DirectShow forgets the format when the rate is set, and applies it with the size.
        capture.set(cv2.CAP_PROP_FPS, mode.fps or _RATE)
        if mode.format:
            code = self._fourcc.get(mode.format, mode.format)
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*code))
        if mode.size:
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, mode.size[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, mode.size[1])
        # V4L2 has limited the rate to what the previous size and format allowed.
        if mode.fps and round(capture.get(cv2.CAP_PROP_FPS)) != round(mode.fps):
            capture.set(cv2.CAP_PROP_FPS, mode.fps)
        return self._current_mode()

    def _current_mode(self) -> CameraMode:
        get = self._capture.get
        width, height = int(get(cv2.CAP_PROP_FRAME_WIDTH)), int(get(cv2.CAP_PROP_FRAME_HEIGHT))
        fps = get(cv2.CAP_PROP_FPS)
        code = (int(get(cv2.CAP_PROP_FOURCC)) % 2**32).to_bytes(4, "little").decode("latin-1")
        names = {fourcc: name for name, fourcc in self._fourcc.items()}
        return CameraMode(
            (width, height) if width > 0 else None,
            fps if 0 < fps <= 1000 else None,
            names.get(code, code) if code.isascii() and code.isprintable() else None,
        )

    def __iter__(self) -> Iterator[Frame]:
        clock, sent = CaptureClock(1 / (self.mode.fps or _RATE)), False
        throttle, jpeg, depth = IdleThrottle(), JpegDecoder(self.name), BitDepth()
        asked_at = time.perf_counter()
        while self._capture.grab():
            now = time.perf_counter()
            clock.arrived(now)
            if throttle.skips(now, self.idle):
                # DirectShow waits for a frame only in `retrieve`, so this loop would spin.
                if now - asked_at < _INSTANT:
                    time.sleep(_IDLE_SLEEP)
            else:
                ok, pixels = self._capture.retrieve()
                if not ok:
                    break
                # Only V4L2 gives the capture time here. The others count frames, or give nothing.
                stamp = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 if self._is_v4l2 else None
                seconds = clock.place(stamp)
                if pixels.ndim == 2 and len(pixels) == 1:  # the driver's own bytes
                    frame = self._from_bytes(pixels.tobytes(), seconds, jpeg, depth)
                else:
                    frame = Frame(depth.to_bgr(pixels), seconds)
                if frame is None:
                    self.dropped += 1
                else:
                    sent = True
                    yield rotated(frame, self._rotate)
            asked_at = time.perf_counter()
        if sent:
            raise SourceError(f"{self.name} stopped sending frames. Was it unplugged?")
        raise SourceError(f"{self.name} gives no frames. {_advice()}")

    def _from_bytes(
        self, data: bytes, seconds: float, jpeg: JpegDecoder, depth: BitDepth
    ) -> Frame | None:
        """Return None for a picture that was damaged on its way over USB."""
        if self.mode.format == "y16" and self.mode.size:
            width, height = self.mode.size
            row = len(data) // (2 * height)  # The driver may pad its rows.
            levels = np.frombuffer(data, "<u2", row * height).reshape(height, row)[:, :width]
            return Frame(depth.to_bgr(levels), seconds) if row >= width else None
        if frame := jpeg.frame(data, seconds):
            return frame
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
        return None if pixels is None else Frame(depth.to_bgr(pixels), seconds)

    def close(self) -> None:
        self._capture.release()


def _advice() -> str:
    return _ADVICE.get(sys.platform, _LINUX_ADVICE)


def _satisfies(mode: CameraMode, asked: CameraMode) -> bool:
    """What a backend does not state is taken on trust."""
    other_rate = asked.fps and mode.fps and abs(mode.fps / asked.fps - 1) > 0.05
    other_size = asked.size and mode.size and mode.size != asked.size
    other_format = asked.format and mode.format and mode.format != asked.format
    return not (other_rate or other_size or other_format)
