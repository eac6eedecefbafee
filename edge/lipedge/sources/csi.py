"""The ribbon (CSI) camera of a Raspberry Pi or a Jetson, read from a child process.

Such a sensor gives usable pictures only through the board's image processor, which OpenCV cannot
drive. On a Pi, `rpicam-vid` does. On a Jetson, NVIDIA's GStreamer element does.
"""

import os
import re
import select
import shutil
import signal
import subprocess
import tempfile
import time
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from urllib.parse import parse_qsl

import av
import numpy as np

from lipedge.core.errors import SourceError
from lipedge.core.frame import Frame, Pixels
from lipedge.sources.base import Source, check_size
from lipedge.sources.camera import CameraMode
from lipedge.sources.decoding import Converter
from lipedge.sources.frames import rotated
from lipedge.sources.timing import CaptureClock

START_TIMEOUT, FRAME_TIMEOUT = 15.0, 5.0  # seconds

_STOP_WAIT = 1.5  # seconds
_DEFAULTS = {"width": 1280, "height": 720, "fps": 30, "flip": 0}
_FORM = "csi://0?width=1280&height=720&fps=30&flip=0, where each part is optional"
_ON_A_PI = "On a Raspberry Pi: sudo apt-get install rpicam-apps"

_PI_ROW = 128  # pixels. A Pi 5 pads each row to a multiple of this, and older ones to half of it.
# `flip` is NVIDIA's flip method. A Pi's sensor can only mirror, so the odd ones need a turn too.
_PI_MIRRORS = ("", "hv", "hv", "", "h", "h", "v", "v")


def pi_program() -> str | None:
    """The Pi's camera program, if it is installed. The second is its name before Bookworm."""
    return next(filter(shutil.which, ("rpicam-vid", "libcamera-vid")), None)


def open_csi(address: str, asked: CameraMode, rotate: int) -> Source:
    """`address` is what follows `csi://`. A size or a rate in `asked` replaces its own."""
    sensor, _, query = address.partition("?")
    sensor, given = sensor.rstrip("/") or "0", dict(parse_qsl(query, keep_blank_values=True))
    # Numbers only, so that nothing in a URL can become a part of the command.
    numbers = all(re.fullmatch("[0-9]{1,5}", value) for value in (sensor, *given.values()))
    if not numbers or not given.keys() <= _DEFAULTS.keys():
        raise SourceError(f"cannot open csi://{address}. The form is {_FORM}.")
    name = f"CSI camera {sensor}"
    width, height, fps, flip = (int(given.get(key, value)) for key, value in _DEFAULTS.items())
    width, height = asked.size or (width, height)
    fps = round(asked.fps or fps)
    if not (width and height and fps) or flip > 7:
        raise SourceError(f"{name} needs a size and a rate above 0, and a flip from 0 to 7")
    check_size(name, width, height)
    if program := pi_program():
        options = ["--camera", sensor, *(f"--{side}flip" for side in _PI_MIRRORS[flip])]
        return PiCamera(name, [program, *options], (width, height), fps, rotate + flip % 2 * 90)
    elements = [
        f"nvarguscamerasrc sensor-id={sensor}",
        f"video/x-raw(memory:NVMM),width={width},height={height},framerate={fps}/1",
        f"nvvidconv flip-method={flip}",
    ]
    # The odd flips are quarter turns and mirrors about a diagonal.
    size = (height, width) if flip % 2 else (width, height)
    return GStreamerCamera(name, elements, size, fps, rotate)


class _ChildCamera(Source):
    """Frames that a child process writes to a pipe, as planar YUV 4:2:0 with nothing between."""

    _pixel_format: str
    _width_step: int  # pixels

    def __init__(
        self, name: str, arguments: Sequence[str], size: tuple[int, int], fps: int, rotate: int
    ) -> None:
        if size[0] % self._width_step or size[1] % 2:
            raise SourceError(
                f"{name} needs a width that is a multiple of {self._width_step} and an even "
                "height, not {}×{}".format(*size)
            )
        self.name, self._arguments, self._fps, self._rotate = name, arguments, fps, rotate
        self._width, self._height = size
        self._messages = tempfile.TemporaryFile()  # noqa: SIM115 (it lives until `close`)
        inlet, outlet = os.pipe()
        self._pipe = os.fdopen(inlet, "rb", buffering=0)
        command, stdout = self._command(outlet)
        try:
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=self._messages,
                pass_fds=[outlet],
                start_new_session=True,  # Ctrl-C is for us, and must not look like a lost camera.
                # It inherits our ignored SIGPIPE, so it releases the camera cleanly if we die.
                restore_signals=False,
            )
        except OSError as error:
            self._pipe.close()
            self._messages.close()
            raise SourceError(
                f"cannot open {name}: cannot run {command[0]} ({error.strerror}). "
                f"On a Jetson: sudo apt-get install gstreamer1.0-tools. {_ON_A_PI}"
            ) from error
        finally:
            os.close(outlet)
        try:
            self._read(START_TIMEOUT, "cannot open")  # so that a missing camera is an error now
        except BaseException:
            self.close()
            raise

    @property
    def _written_width(self) -> int:
        """The pictures' width in the pipe. Their middle is used."""
        return self._width

    @abstractmethod
    def _command(self, outlet: int) -> tuple[list[str], int]:
        """The command that writes frames to this descriptor, and its standard output."""

    @abstractmethod
    def _why_stopped(self, messages: str) -> str: ...

    def __iter__(self) -> Iterator[Frame]:
        clock, converter = CaptureClock(1 / self._fps), Converter(self.name, mouth_only=False)
        while True:
            planes = self._read(FRAME_TIMEOUT, "lost")
            clock.arrived(time.perf_counter())
            picture = av.VideoFrame.from_ndarray(self._cropped(planes), self._pixel_format)
            yield rotated(converter.frame(picture, 1.0, clock.place(None)), self._rotate)

    def _read(self, timeout: float, failed: str) -> Pixels:
        planes = np.empty((self._height * 3 // 2, self._written_width), np.uint8)
        rest, deadline = planes.data.cast("B"), time.monotonic() + timeout
        while rest:
            if not select.select([self._pipe], [], [], max(deadline - time.monotonic(), 0))[0]:
                raise SourceError(f"{failed} {self.name}: no frame came for {timeout:g} s")
            count = self._pipe.readinto(rest)
            if not count:
                self._messages.seek(0)
                messages = self._messages.read(65536).decode(errors="replace")
                raise SourceError(f"{failed} {self.name}: {self._why_stopped(messages)}")
            rest = rest[count:]
        return planes

    def _cropped(self, planes: Pixels) -> Pixels:
        width, height, written = self._width, self._height, self._written_width
        if written == width:
            return planes
        left = (written - width) // 4  # in the colour planes, which have half the width
        brightness = planes[:height, 2 * left : 2 * left + width]
        colours = planes[height:].reshape(-1, written // 2)[:, left : left + width // 2]
        return np.concatenate([brightness, colours.reshape(-1, width)])

    def abort(self) -> None:
        self._child.send_signal(signal.SIGINT)

    def close(self) -> None:
        # SIGINT first: after a kill, the camera can stay busy until its daemon restarts.
        self._pipe.close()
        self.abort()
        try:
            self._child.wait(_STOP_WAIT)
        except subprocess.TimeoutExpired:
            self._child.kill()
            self._child.wait()
        self._messages.close()


class PiCamera(_ChildCamera):
    """`arguments` are the program and the options that choose the sensor."""

    _pixel_format, _width_step = "yuvj420p", 2  # Its levels have JPEG's full range.

    @property
    def _written_width(self) -> int:
        """It does not say how it pads a row, so it is asked for a width that needs no padding."""
        return -(-self._width // _PI_ROW) * _PI_ROW

    def _command(self, outlet: int) -> tuple[list[str], int]:
        mode = f"--width {self._written_width} --height {self._height} --framerate {self._fps}"
        output = "--timeout 0 --nopreview --codec yuv420 --flush --verbose 0 --output -"
        return [*self._arguments, *mode.split(), *output.split()], outlet

    def _why_stopped(self, messages: str) -> str:
        fatal = re.search(r"ERROR: \*\*\* (.*) \*\*\*", messages)
        return (
            f"{self._arguments[0]} stopped{f' ({fatal[1]})' if fatal else ''}. Check the ribbon "
            "cable, that no other program holds the camera, and that "
            f"`{self._arguments[0]} --list-cameras` shows it."
        )


class GStreamerCamera(_ChildCamera):
    """`arguments` are a pipeline's elements. The last must be able to give I420 at the size."""

    _pixel_format, _width_step = "yuv420p", 8  # At other widths GStreamer would pad the rows.

    def _command(self, outlet: int) -> tuple[list[str], int]:
        raw = f"video/x-raw,format=I420,width={self._width},height={self._height}"
        # A pipe of their own for the frames, because NVIDIA's element prints to stdout.
        pipeline = " ! ".join([*self._arguments, raw, f"fdsink fd={outlet} sync=false"])
        return ["gst-launch-1.0", "--quiet", *pipeline.split()], subprocess.DEVNULL

    def _why_stopped(self, messages: str) -> str:
        if re.search("nvarguscamerasrc|nvvidconv", messages) and "no element" in messages:
            return (
                "neither rpicam-vid nor NVIDIA's camera elements are installed. csi:// works only "
                f"on a Jetson, with the package nvidia-l4t-gstreamer, or on a Pi. {_ON_A_PI}"
            )
        line = re.search(r"(?im)^.*(error|erroneous).*$", messages)
        return (
            f"GStreamer stopped{f' ({line[0].strip()})' if line else ''}. Check the ribbon cable, "
            "that no other program holds the camera, and that nvargus-daemon is running."
        )
