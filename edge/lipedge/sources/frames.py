"""How sources make frames: lazily converted, rotated, or brought down to 8 bits."""

import dataclasses
import zlib
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from lipedge.core.frame import Frame, Pixels

_ROTATIONS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class Picture(Protocol):
    """What `Frame`'s members of the same names return. It keeps what it has worked out."""

    @property
    def size(self) -> tuple[int, int]: ...

    @property
    def coded(self) -> memoryview | None:
        """Its compressed bytes, if they alone decide its pixels."""
        ...

    def bgr(self) -> Pixels: ...

    def plane(self) -> Pixels: ...

    def band(self, top: float, bottom: float, max_reduction: float) -> tuple[Pixels, int, int]: ...

    def grey(self, brightness: Pixels) -> Pixels: ...


class _LazyFrame(Frame):
    __slots__ = ("_picture",)
    _picture: Picture | None  # None in a copy, which has pixels of its own

    def __getattr__(self, name: str) -> Pixels | None:
        """Python calls this for an empty slot. Either `pixels` or `_picture` is always empty."""
        if name not in ("pixels", "_picture"):
            raise AttributeError(name)
        return self._picture.bgr() if name == "pixels" and self._picture else None

    @property
    def size(self) -> tuple[int, int]:
        return self._picture.size if self._picture else (self.pixels.shape[1], self.pixels.shape[0])

    @property
    def plane(self) -> Pixels:
        return self._picture.plane() if self._picture else self.pixels

    def band(self, top: float, bottom: float, max_reduction: float) -> tuple[Pixels, int, int]:
        if self._picture:
            return self._picture.band(top, bottom, max_reduction)
        return self.pixels, 0, 1

    def fingerprint(self) -> int:
        coded = self._picture.coded if self._picture else None
        return Frame.fingerprint(self) if coded is None else zlib.crc32(coded)

    def grey(self, patch: Pixels) -> Pixels:
        if self._picture and patch.ndim == 2:
            return self._picture.grey(patch)
        return Frame.grey(self, patch)


def lazy_frame(picture: Picture, time: float, mouth_only: bool) -> Frame:
    """A frame whose picture is decoded or converted only as far as it is looked at."""
    frame = object.__new__(_LazyFrame)
    for name, value in (("_picture", picture), ("time", time), ("mouth_only", mouth_only)):
        object.__setattr__(frame, name, value)
    return frame


def later(frame: Frame, seconds: float) -> Frame:
    """The same frame at a later time. A lazy frame stays lazy."""
    if isinstance(frame, _LazyFrame) and frame._picture:
        return lazy_frame(frame._picture, frame.time + seconds, frame.mouth_only)
    return dataclasses.replace(frame, time=frame.time + seconds)


def rotated(frame: Frame, degrees: int) -> Frame:
    """Turn a frame clockwise by a multiple of 90°. A recorded mouth crop is upright already."""
    if degrees % 360 == 0 or frame.mouth_only:
        return frame
    return lazy_frame(_RotatedPicture(frame, degrees % 360), frame.time, mouth_only=False)


class _RotatedPicture:
    coded = None

    def __init__(self, frame: Frame, degrees: int) -> None:
        self._frame, self._rotation = frame, _ROTATIONS[degrees]
        self._bgr: Pixels | None = None
        self._plane: Pixels | None = None
        width, height = frame.size
        self.size = (width, height) if degrees == 180 else (height, width)

    def bgr(self) -> Pixels:
        if self._bgr is None:
            self._bgr = self._turn(self._frame.pixels)
        return self._bgr

    def plane(self) -> Pixels:
        """BGR if that was asked for first, since a program may have drawn on it or masked it."""
        if self._plane is None:
            self._plane = self._turn(self._frame.plane) if self._bgr is None else self._bgr
        return self._plane

    def band(self, top: float, bottom: float, max_reduction: float) -> tuple[Pixels, int, int]:
        return self.plane(), 0, 1

    def grey(self, brightness: Pixels) -> Pixels:
        return self._frame.grey(brightness)

    def _turn(self, pixels: Pixels) -> Pixels:
        return np.asarray(cv2.rotate(pixels, self._rotation), np.uint8)


class BitDepth:
    """Brings 16-bit pictures down to 8 bits. Infrared cameras store 10 or 12 bits in them.

    No header states the real depth, so it is the least of 8, 10, 12, 14 and 16 that holds every
    level so far. It never falls, so a dark frame stays dark.
    """

    def __init__(self) -> None:
        self._bits = 8

    def to_bgr(self, pixels: NDArray[Any]) -> Pixels:
        """Take grey, BGR or BGRA pixels of 8 or 16 bits."""
        if pixels.dtype != np.uint8:
            used = int(pixels.max()).bit_length()
            self._bits = max(self._bits, used + used % 2)
            pixels = (pixels >> (self._bits - 8)).astype(np.uint8)
        if pixels.ndim == 2 or pixels.shape[2] == 1:
            return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR), np.uint8)
        return np.ascontiguousarray(pixels[..., :3])
