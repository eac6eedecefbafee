"""Turns packets into upright frames, decoding and converting no more of them than is looked at.

The mouth is cut from the decoder's own brightness plane. Only the face networks need colour, so
most frames are never converted to BGR.
"""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from lipedge.core.errors import SourceError
from lipedge.core.frame import Frame, Pixels
from lipedge.sources.base import check_size
from lipedge.sources.demuxers import Demuxer, Packet
from lipedge.sources.frames import BitDepth, lazy_frame, rotated
from lipedge.sources.jpeg import JpegDecoder, baseline_size
from lipedge.sources.timing import IdleThrottle

# A packet is a JPEG that is left for `JpegDecoder`.
Decoded: TypeAlias = "av.VideoFrame | Packet"

_MAX_HELD_PACKETS = 32  # in case a stream's clock stands still

# The formats whose first plane is 8-bit brightness.
_ALWAYS_FULL_RANGE = {"gray", "yuvj420p", "yuvj422p", "yuvj444p"}
_PLANAR = {"nv12", "yuv420p", "yuv422p", "yuv444p", *_ALWAYS_FULL_RANGE}
# The formats that may hold fewer bits than they have room for, and what each is converted to.
_16_BIT_LAYOUTS = {
    **dict.fromkeys(["gray16", "ya16"], "gray16le"),
    **dict.fromkeys(["rgb48", "bgr48", "rgba64", "bgra64", "gbrp16", "gbrap16"], "rgb48le"),
}
# Video usually puts black at 16 and white at 235.
_FULL_RANGE = np.interp(np.arange(256), (16, 235), (0, 255)).round().astype(np.uint8)


class Decoder:
    """While idle, decodes a skipped picture only if a later one needs it, and then in a batch.

    A batch costs far less than its pictures would one by one, since the CPU's caches stay warm.
    """

    def __init__(self, demuxer: Demuxer, rotate: int) -> None:
        self._demuxer, self._codec, self._rotate = demuxer, demuxer.codec, rotate
        self._converter = Converter(demuxer.name, mouth_only=demuxer.mouth_only)
        self._jpeg = JpegDecoder(demuxer.name, mouth_only=demuxer.mouth_only)
        self._throttle = IdleThrottle()
        self._held: list[Packet] = []
        # Whether the pictures are JPEGs to be shown as they are stored. The first one tells.
        self._plain_jpeg = None if self._codec.name == "mjpeg" else False

    def decode(self, packet: Packet, seconds: float | None, idle: bool) -> Sequence[Decoded]:
        """`seconds` is the packet's time, or None if it must not be skipped."""
        has_room = len(self._held) < _MAX_HELD_PACKETS
        if seconds is not None and has_room and self._throttle.skips(seconds, idle):
            if not self._codec.codec.intra_only:
                self._held.append(packet)
            return []
        if self._held:
            return [*self._decode_held(), *self._codec.decode(packet)][-1:]
        if self._plain_jpeg and packet.size and baseline_size(bytes(packet)):
            return [packet]
        pictures = self._codec.decode(packet)
        if self._plain_jpeg is None and pictures:
            self._plain_jpeg = self._is_plain(pictures[0], packet)
        return pictures

    def frame(self, picture: Decoded, time: float) -> Frame:
        if isinstance(picture, av.VideoFrame):
            frame = self._converter.frame(picture, self._demuxer.pixel_aspect, time)
        else:
            jpeg = self._jpeg.frame(bytes(picture), time)
            assert jpeg  # `decode` leaves only baseline pictures undecoded.
            frame = jpeg
        return rotated(frame, self._rotate)

    def _decode_held(self) -> list[av.VideoFrame]:
        held, self._held = self._held, []
        self._codec.skip_frame = "NONREF"
        try:
            return [picture for packet in held for picture in self._codec.decode(packet)]
        finally:
            self._codec.skip_frame = "DEFAULT"

    def _is_plain(self, picture: av.VideoFrame, packet: Packet) -> bool:
        """Upright, with square pixels and full-range levels, and not stored as two fields."""
        return (
            not picture.rotation
            and picture.planes[0].line_size > 0
            and self._demuxer.pixel_aspect == 1
            and picture.color_range != ColorRange.MPEG
            and baseline_size(bytes(packet)) == (picture.width, picture.height)
        )


class _Picture:
    """A decoded picture, with the conversions that have been asked for."""

    __slots__ = ("_bgr", "_decoded", "_full_range", "_plane", "_to_bgr", "_width", "size")
    coded = None

    def __init__(self, decoded: av.VideoFrame, width: int, to_bgr: Callable[[], Pixels]) -> None:
        self._decoded, self._width, self._to_bgr = decoded, width, to_bgr
        self._bgr: Pixels | None = None
        self._plane: Pixels | None = None
        self.size = width, decoded.height
        self._full_range = (
            decoded.color_range == ColorRange.JPEG or decoded.format.name in _ALWAYS_FULL_RANGE
        )

    def bgr(self) -> Pixels:
        if self._bgr is None:
            self._bgr = self._to_bgr()
        return self._bgr

    def plane(self) -> Pixels:
        """BGR if that was asked for first, since a program may have drawn on it or masked it.

        The choice is kept, so that all of a frame's patches are rounded alike.
        """
        if self._plane is None:
            brightness = self._brightness() if self._bgr is None else None
            self._plane = self.bgr() if brightness is None else brightness
        return self._plane

    def band(self, top: float, bottom: float, max_reduction: float) -> tuple[Pixels, int, int]:
        return self.plane(), 0, 1

    def grey(self, brightness: Pixels) -> Pixels:
        if self._full_range:
            return brightness
        return np.asarray(cv2.LUT(brightness, _FULL_RANGE), np.uint8)

    def _brightness(self) -> Pixels | None:
        decoded = self._decoded
        if decoded.format.name not in _PLANAR or decoded.width != self._width:
            return None
        plane = decoded.planes[0]
        if plane.line_size < 0:  # stored bottom up
            return None
        stored: Pixels = np.frombuffer(plane, np.uint8)  # type: ignore[call-overload]
        return stored.reshape(-1, plane.line_size)[:, : self._width]


class Converter:
    """Makes lazy frames of FFmpeg's pictures."""

    def __init__(self, name: str, *, mouth_only: bool) -> None:
        self._name, self._mouth_only = name, mouth_only
        self._reformatter = VideoReformatter()
        self._depth = BitDepth()
        self._lock = threading.Lock()  # The page's thread may be the first to look at a frame.

    def frame(self, decoded: av.VideoFrame, pixel_aspect: float, time: float) -> Frame:
        width = round(decoded.width * pixel_aspect)
        check_size(self._name, width, decoded.height)
        picture = _Picture(decoded, width, partial(self._to_bgr, decoded, width))
        # A rotation tag counts anticlockwise.
        degrees = -90 * round(decoded.rotation / 90)
        return rotated(lazy_frame(picture, time, self._mouth_only), degrees)

    def _to_bgr(self, decoded: av.VideoFrame, width: int) -> Pixels:
        layout = _16_BIT_LAYOUTS.get(decoded.format.name.removesuffix("le").removesuffix("be"))
        try:
            with self._lock:
                # By default it wakes a thread on every core, which costs more than the work.
                converted = self._reformatter.reformat(
                    decoded, width, decoded.height, layout or "bgr24", threads=1
                )
        except av.FFmpegError as error:
            raise SourceError(f"cannot convert {self._name}'s pixels: {error.strerror}") from error
        pixels = converted.to_ndarray()
        return self._depth.to_bgr(pixels[..., ::-1] if layout == "rgb48le" else pixels)
