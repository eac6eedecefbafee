"""Finds the cameras, and reads a moment of video from each."""

import re
import struct
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2

from lipedge.core.errors import SourceError
from lipedge.core.frame import Frame
from lipedge.sources import Outage, Source, open_source, without_secrets
from lipedge.sources.csi import pi_program
from lipedge.tools.bench import board
from lipedge.tools.doctor.finding import Finding, from_error

_SECONDS = 1.5  # long enough for a camera to set its exposure
_SLOWEST = 14.0  # frames a second; 15 with a little slack
_DARKEST = 12.0  # mean grey level
_NO_FRAMES = "Check its cable or address, and that no other program holds it."

# The one V4L2 device of each ribbon camera, on a Jetson, a Pi up to 4, and a Pi 5.
_CSI_SENSOR = re.compile(r"vi-output|unicam(-image)?$|rp1-cfe-csi2[_-]ch0")
# A Pi's codecs and image processors. Some of them claim to capture.
_PI_HARDWARE = re.compile(r"bcm2835-(codec|isp)|unicam|rp1-cfe|pispbe|rpivid|rpi-hevc")
_QUERY_CAPABILITIES = 0x80685600  # VIDIOC_QUERYCAP, from linux/videodev2.h
_CAPABILITIES = struct.Struct("=88xI12x")  # of `v4l2_capability`, only `device_caps`
_CAPTURES = 0x1 | 0x1000  # with one plane, or several
_NO_CAMERA = 0x4000 | 0x8000 | 0x20000000  # memory to memory, or a part of a larger pipeline


def check_cameras(
    sources: Sequence[str], root: Path = board.ROOT, opener: Callable[[str], Source] = open_source
) -> Iterator[Finding]:
    """Check the given sources, or every camera that there is."""
    sources = sources or (find_cameras(root) if sys.platform == "linux" else ["0"])
    if not sources:
        fix = (
            "Plug one in. Enable a Jetson's ribbon camera with jetson-io, and check a Pi's with "
            "`rpicam-vid --list-cameras`. Files need none."
        )
        yield Finding("camera", "warning", "none was found", fix)
    for source in sources:
        yield _watch(source, opener)


def find_cameras(root: Path) -> list[str]:
    """What to give `lipedge run` for each."""
    cameras, sensors = [], 0
    devices = (root / "sys/class/video4linux").glob("video[0-9]*")
    for device in sorted(devices, key=lambda path: int(path.name.removeprefix("video"))):
        name = (device / "name").read_text(errors="replace").strip()
        if _CSI_SENSOR.match(name):
            sensors += 1
        elif not _PI_HARDWARE.match(name) and _captures(device, root):
            cameras.append(f"/dev/{device.name}")
    return [f"csi://{number}" for number in _pi_cameras() or range(sensors)] + cameras


def _captures(device: Path, root: Path) -> bool:
    import fcntl  # Windows has none.

    try:
        with (root / "dev" / device.name).open("rb", buffering=0) as file:
            answer = fcntl.ioctl(file, _QUERY_CAPABILITIES, bytes(_CAPABILITIES.size))
    except OSError:  # List a camera's first device all the same, so that its check says why.
        return (device / "index").read_text().strip() == "0"
    (capabilities,) = _CAPABILITIES.unpack(answer)
    return bool(capabilities & _CAPTURES and not capabilities & _NO_CAMERA)


def _pi_cameras() -> list[int]:
    """The numbers of the cameras that the Pi's own program finds."""
    if (program := pi_program()) is None:
        return []
    try:
        done = subprocess.run([program, "--list-cameras"], capture_output=True, timeout=15)
    except (OSError, subprocess.TimeoutExpired):
        return []
    return [int(number) for number in re.findall(rb"(?m)^(\d+) : ", done.stdout + done.stderr)]


def _watch(location: str, opener: Callable[[str], Source]) -> Finding:
    name = without_secrets(location)
    first: Frame | None = None
    last: Frame | None = None
    count = 0
    try:
        with opener(location) as source:
            for item in source.watch():
                if isinstance(item, Outage):
                    raise SourceError(item.reason)
                first, last, count = first or item, item, count + 1
                if last.time - first.time >= _SECONDS:
                    break
            count += source.dropped
    except SourceError as error:
        return from_error(name, "failed", error, _NO_FRAMES)
    if first is None or last is None or last.time <= first.time:
        return Finding(name, "failed", "it gives no video", _NO_FRAMES)
    rate = (count - 1) / (last.time - first.time)
    height, width = last.pixels.shape[:2]
    detail = f"{width}×{height} at {rate:.0f} frames a second"
    if cv2.cvtColor(last.pixels, cv2.COLOR_BGR2GRAY).mean() < _DARKEST:
        return Finding(
            name, "warning", f"{detail}, nearly black", "Uncover the lens, or add light."
        )
    if rate < _SLOWEST:
        fix = (
            "Add light, since a camera slows down in the dark. For a USB camera, try "
            "--camera-format mjpeg, or a smaller --camera-size such as 640x480."
        )
        return Finding(name, "warning", f"{detail}, too slow for lips", fix)
    return Finding(name, "ok", detail)
