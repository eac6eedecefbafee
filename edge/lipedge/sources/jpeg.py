"""Decodes only the rows of a Motion JPEG picture that are read, at the size they are read at.

Most of a large picture's cost is its entropy coding, which has to be read from the top. So
decoding stops below the chin. If the camera writes restart markers, as most USB cameras do, it
also starts just above the nose. Colour is decoded only for the frames that the face networks see.
"""

import math
import struct
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import simplejpeg

from lipedge.core.frame import Frame, Pixels
from lipedge.sources.base import check_size
from lipedge.sources.frames import lazy_frame

_START, _END = b"\xff\xd8", b"\xff\xd9"
_BASELINE_FRAME, _RESTART_INTERVAL, _SCAN = 0xC0, 0xDD, 0xDA  # the segments' markers
_FIRST_RESTART = 0xD0  # Restart markers count from this one, modulo 8.
_REDUCTIONS = (8, 4, 2, 1)  # those that libjpeg-turbo computes with SIMD
_SPARE_ROWS = 2  # at the reduced size, for interpolation
_REMEMBERED = 16  # requests for rows, of which a frame makes about three
_MOVEMENT = 0.02  # of a band's height: how far the head may move before a second decode is needed


class _Rows(NamedTuple):
    top: int
    bottom: int
    reduction: int

    def hold(self, other: "_Rows") -> bool:
        inside = self.top <= other.top and self.bottom >= other.bottom
        return inside and self.reduction <= other.reduction


def _union(parts: Iterable[_Rows]) -> _Rows:
    tops, bottoms, reductions = zip(*parts, strict=True)
    return _Rows(min(tops), max(bottoms), min(reductions))


@dataclass(frozen=True, slots=True)
class _Layout:
    width: int
    height: int
    height_at: int  # the offset of the header's height field
    data_at: int  # the offset of the coded blocks
    block_width: int  # of a minimum coded unit, in pixels
    block_height: int
    restart_interval: int  # units between restart markers, or 0


def baseline_size(data: bytes) -> tuple[int, int] | None:
    """The width and height of one whole baseline JPEG, or None for any other data."""
    layout = _layout(data)
    return (layout.width, layout.height) if layout else None


class JpegDecoder:
    """Makes lazy frames of one stream's pictures."""

    def __init__(self, name: str = "the picture", *, mouth_only: bool = False) -> None:
        self._name, self._mouth_only = name, mouth_only
        # The rows that were read from the last few pictures predict those of the next.
        self._recent: deque[_Rows] = deque(maxlen=_REMEMBERED)

    def frame(self, data: bytes, time: float) -> Frame | None:
        """Return None unless `data` is one whole baseline JPEG. EXIF orientation is ignored."""
        layout = _layout(data)
        if layout is None:
            return None
        check_size(self._name, layout.width, layout.height)
        return lazy_frame(_Picture(data, layout, self._recent), time, self._mouth_only)


class _Picture:
    def __init__(self, data: bytes, layout: _Layout, recent: deque[_Rows]) -> None:
        self._data, self._layout, self._recent = data, layout, recent
        self._bands: list[tuple[_Rows, Pixels]] = []
        self._bgr: Pixels | None = None

    @property
    def size(self) -> tuple[int, int]:
        return self._layout.width, self._layout.height

    @property
    def coded(self) -> memoryview:
        """Without the header, where a camera may write the time."""
        return memoryview(self._data)[self._layout.data_at :]

    def bgr(self) -> Pixels:
        if self._bgr is None:
            self._bgr = _decode(self._data, "BGR", *self.size)
        return self._bgr

    def plane(self) -> Pixels:
        return self.band(0, self._layout.height, 1)[0]

    def band(self, top: float, bottom: float, max_reduction: float) -> tuple[Pixels, int, int]:
        # If BGR was asked for first, a program may have drawn on it or masked it.
        if self._bgr is not None and not self._bands:
            return self._bgr, 0, 1
        height = self._layout.height
        reduction = next((k for k in _REDUCTIONS if k <= max_reduction), 1)
        first = min(max(math.floor(top) - _SPARE_ROWS * reduction, 0), height - 1)
        last = max(min(math.ceil(bottom) + _SPARE_ROWS * reduction, height), first + 1)
        wanted = _Rows(first, last, reduction)
        is_whole = last - first == height  # A look at the whole scene predicts nothing.
        band = next((band for band in self._bands if band[0].hold(wanted)), None)
        if not is_whole:
            self._recent.append(wanted)
        if band is None:
            band = self._decode_rows(wanted if is_whole else _union(self._recent.copy()))
            self._bands.append(band)
        rows, pixels = band
        return pixels, rows.top, rows.reduction

    def grey(self, brightness: Pixels) -> Pixels:
        return brightness

    def _decode_rows(self, rows: _Rows) -> tuple[_Rows, Pixels]:
        layout, reduction = self._layout, rows.reduction
        margin = round(_MOVEMENT * (rows.bottom - rows.top))
        block_rows = math.ceil((rows.bottom + margin) / layout.block_height)
        bottom = min(block_rows * layout.block_height, layout.height)
        top, blocks = _blocks_from(self._data, layout, max(rows.top - margin, 0))
        # The decoder stops at the height that the header states.
        header = bytearray(self._data[: layout.data_at])
        struct.pack_into(">H", header, layout.height_at, bottom - top)
        width, height = math.ceil(layout.width / reduction), math.ceil((bottom - top) / reduction)
        pixels = _decode(b"".join((header, blocks)), "GRAY", width, height)[..., 0]
        return _Rows(top, bottom, reduction), pixels


def _decode(data: bytes, colours: str, width: int, height: int) -> Pixels:
    try:
        # Not strict: cameras pad their pictures, and a band leaves data unread.
        pixels: Pixels = simplejpeg.decode_jpeg(
            data, colours, min_width=width, min_height=height, strict=False
        )
    except ValueError:  # A damaged picture shows no mouth, and the stream goes on.
        return np.zeros((height, width, 3 if colours == "BGR" else 1), np.uint8)
    return pixels


def _blocks_from(data: bytes, layout: _Layout, row: int) -> tuple[int, memoryview]:
    """The last row up to `row` at which decoding can start, and the coded blocks from there."""
    blocks, interval = memoryview(data)[layout.data_at :], layout.restart_interval
    if not interval:
        return 0, blocks
    across = math.ceil(layout.width / layout.block_width)
    step = interval // math.gcd(interval, across)  # block rows between those that start afresh
    block_row = row // layout.block_height // step * step
    if not block_row:
        return 0, blocks
    codes = np.frombuffer(blocks, np.uint8)
    markers = np.flatnonzero(codes[:-1] == 0xFF) + 1
    markers = markers[codes[markers] & 0xF8 == _FIRST_RESTART]
    units = across * math.ceil(layout.height / layout.block_height)
    if len(markers) < (units - 1) // interval:  # Some were lost, so their count gives no position.
        return 0, blocks
    skipped = block_row * across // interval
    start = markers[skipped - 1] + 1
    rest = codes[start:].copy()
    rest[markers[skipped:] - start] = _FIRST_RESTART + np.arange(len(markers) - skipped) % 8
    return block_row * layout.block_height, rest.data


def _layout(data: bytes) -> _Layout | None:
    if not data.startswith(_START):
        return None
    segments, at = {}, len(_START)  # the offset of each segment's content, by its marker
    try:
        while _SCAN not in segments:
            flag, marker, length = struct.unpack_from(">BBH", data, at)
            if flag != 0xFF:
                return None
            segments[marker], at = at + 4, at + 2 + length
        frame = segments[_BASELINE_FRAME]
        height, width, channels = struct.unpack_from(">HHB", data, frame + 1)
        sampling = data[frame + 7 : frame + 6 + 3 * channels : 3] if channels > 1 else b"\x11"
        one_scan = data[segments[_SCAN]] == channels
        restarts = segments.get(_RESTART_INTERVAL)
        interval = struct.unpack_from(">H", data, restarts)[0] if restarts else 0
        across, down = max(factor >> 4 for factor in sampling), max(f & 15 for f in sampling)
    except (struct.error, LookupError, ValueError):
        return None
    whole = data.rfind(_END) > at
    if not (whole and one_scan and channels in (1, 3) and width and height and across and down):
        return None
    return _Layout(width, height, frame + 1, at, 8 * across, 8 * down, interval)
