"""Cameras, streams, video files and image folders, as upright frames with timestamps."""

import math
import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from lipedge.core.errors import SourceError
from lipedge.core.frame import Frame
from lipedge.sources import browser
from lipedge.sources.base import DEFAULT_FPS, Outage, Source
from lipedge.sources.camera import CameraFormat, CameraSource, NoCameraError, asked_mode
from lipedge.sources.csi import open_csi
from lipedge.sources.images import ImageFolderSource
from lipedge.sources.live import LiveSource
from lipedge.sources.network import open_url
from lipedge.sources.streams import STDIN, open_pipe
from lipedge.sources.url import URL, without_secrets
from lipedge.sources.video import open_video

__all__ = [
    "DEFAULT_FPS",
    "CameraFormat",
    "NoCameraError",
    "Outage",
    "Source",
    "between",
    "check_rotation",
    "open_clip",
    "open_source",
    "without_secrets",
]

MAX_CLIP_SECONDS = 120.0

_CAMERA_SCHEMES = ("v4l2", "csi")
_NETWORK_SCHEMES = ("http", "https", "rtsp", "rtsps")
# A URL whose scheme is missing or mistyped. It may hold a password, so it is not repeated.
_MISTYPED_URL = re.compile(r"\w\w:.*@|\?.*=")
_TIME_ROUNDING = 1e-6


def open_source(
    source: int | str | os.PathLike[str] = 0,
    *,
    realtime: bool = False,
    fps: float = DEFAULT_FPS,
    rotate: int = 0,
    camera_size: tuple[int, int] | None = None,
    camera_fps: float | None = None,
    camera_format: CameraFormat | None = None,
    camera_ca: str | os.PathLike[str] | None = None,
) -> Source:
    """Open a camera number, a `v4l2://`, `csi://`, `rtsp://` or `http://` URL, `browser`, a video,
    an image folder, or `-` for standard input.

    A camera or stream drops frames only if the reader falls behind, counts them in `dropped`, and
    reconnects when it is lost. A file gives every frame, unless `realtime` paces it like a camera.
    A pipe is a camera if it comes in real time, and otherwise a file. `fps` is the rate of an image
    folder, or of a bare stream that states none. `rotate` turns the picture clockwise by 90, 180
    or 270 degrees.

    `camera_size`, `camera_fps` and `camera_format` set a local camera's mode. By default it is one
    that reaches 30 frames a second. `camera_ca` is a PEM file with the certificate of an
    `https://` or `rtsps://` camera, or of its authority. Other sources ignore these four.
    """
    _check(fps, rotate)
    mode = asked_mode(camera_size, camera_fps, camera_format)
    if isinstance(source, int) or (isinstance(source, str) and re.fullmatch(r"\d{1,4}", source)):
        return _reconnecting(partial(CameraSource, int(source), mode, rotate))
    if source == browser.NAME:
        return browser.BrowserSource(rotate)
    if isinstance(source, str) and (url := URL.fullmatch(source.strip())):
        scheme = url[1].lower()
        if scheme in _CAMERA_SCHEMES:
            camera = open_csi if scheme == "csi" else CameraSource
            return _reconnecting(partial(camera, url[2], mode, rotate))
        if scheme not in _NETWORK_SCHEMES:
            known = ", ".join(f"{known}://" for known in (*_CAMERA_SCHEMES, *_NETWORK_SCHEMES))
            raise SourceError(
                f"cannot open a {scheme}:// source. Use a camera number, a file, a folder, or "
                f"one of {known}."
            )
        ca_file = None if camera_ca is None else Path(camera_ca)
        connect = partial(open_url, f"{scheme}://{url[2]}", ca_file, fps, rotate)
        if (opened := connect()).live:
            return LiveSource(opened, reopen=connect)
    elif re.match(r"/dev/(video\d|v4l/)", os.fspath(source)):
        return _reconnecting(partial(CameraSource, os.fspath(source), mode, rotate))
    elif (opened := _open_file(source, fps, rotate, may_be_live=True)).live:
        return LiveSource(opened)
    return LiveSource(opened, pace=True) if realtime else opened


def _reconnecting(connect: Callable[[], Source]) -> Source:
    return LiveSource(connect(), reopen=connect)


def open_clip(clip: str | os.PathLike[str], *, fps: float = DEFAULT_FPS, rotate: int = 0) -> Source:
    """Open a video file, an image folder, or `-` for standard input. It gives every frame."""
    _check(fps, rotate)
    return _open_file(clip, fps, rotate, may_be_live=False)


def _check(fps: float, rotate: int) -> None:
    if not 1 <= fps <= 1000:
        raise ValueError(f"the frame rate is between 1 and 1000, not {fps}")
    check_rotation(rotate)


def check_rotation(degrees: int) -> None:
    if degrees not in (0, 90, 180, 270):
        raise ValueError(f"the rotation is 0, 90, 180 or 270 degrees clockwise, not {degrees!r}")


def _open_file(
    clip: str | os.PathLike[str], fps: float, rotate: int, *, may_be_live: bool
) -> Source:
    if isinstance(clip, str) and URL.fullmatch(clip.strip()):
        raise SourceError(f"{without_secrets(clip)} is not a file. Use `lipedge run` for a URL.")
    path = Path(clip)
    try:
        if clip == STDIN or path.is_fifo():
            return open_pipe(os.fspath(clip), fps, rotate, may_be_live=may_be_live)
        if path.is_dir():
            return ImageFolderSource(path, fps, rotate)
        if path.stat().st_size == 0 and path.is_file():
            raise SourceError(f"cannot open {path}: the file is empty")
    except OSError as error:
        if _MISTYPED_URL.search(os.fspath(clip)):
            raise SourceError(
                "cannot open the source: there is no such file, and it is not a URL such as "
                "rtsp://USER:PASSWORD@HOST/PATH"
            ) from None
        raise SourceError(f"cannot open {path}: {error.strerror}") from error
    return open_video(path, fps, rotate)


def between(source: Source, start: float | None, end: float | None) -> Iterator[Frame]:
    """One utterance's frames, from `start` up to `end` seconds. Without one, that side is open."""
    too_long = SourceError(
        f"{source.name} is longer than {MAX_CLIP_SECONDS:.0f} s, the limit for one utterance. "
        "Use `lipedge run` for a long video."
    )
    limit = (start or 0.0) + MAX_CLIP_SECONDS
    if min(source.duration or 0.0, math.inf if end is None else end) > limit:
        raise too_long
    source.skip_to(start or 0.0)
    found = False
    for frame in source:
        if end is not None and frame.time >= end - _TIME_ROUNDING:
            break
        if frame.time > limit:
            raise too_long
        if start is None or frame.time >= start - _TIME_ROUNDING:
            found = True
            yield frame
    if not found:
        until = "its end" if end is None else f"{end:g} s"
        raise SourceError(f"{source.name} has no frames between {start or 0:g} s and {until}")
