"""Splits a file or a stream of bytes into packets, each of which is one coded picture.

FFmpeg does that for every format but a Motion JPEG stream. Its reader discards the header in which
such a camera sends the capture time, and refuses the layouts of some cameras.
"""

import math
import re
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from typing import Any, Literal, TypeAlias

import av
import av.format
import av.stream
from av.container import InputContainer

from lipedge.core.errors import SourceError
from lipedge.sources.base import MAX_PIXELS, check_size

Packet: TypeAlias = "av.Packet[Any]"

MOUTH_ONLY = "lipedge mouth crop"  # the comment of a video that is a mouth crop at `WIDE_ZOOM`
# By default FFmpeg reads up to 1 MB to find the format, and 5 s to find the rate.
QUICK_START = {"formatprobesize": "16384", "analyzeduration": "500000", "fpsprobesize": "0"}

# FFmpeg may decode a picture while it opens a file, and one past the limit could take long.
_PIXEL_LIMIT = {"max_pixels": str(2 * MAX_PIXELS)}
# FFmpeg writes these with the last time in place of the length, which differs after a late start.
_END_TIME_FORMATS = ("matroska,", "asf")
_UNFINISHED_AVI = 2**30  # the frame count that an AVI states if its writer did not finish
# Seconds between two frames of a recording, beyond which its clock is taken to have jumped. The
# first is for formats such as MPEG-TS, which allow jumps. Others may hold a real, long pause.
_MAX_BROADCAST_GAP, _MAX_GAP = 10.0, 3600.0
_MIN_BROADCAST_RATE = 1000  # bytes a second

_MAX_HEADER = 4096  # bytes of text before a stream's first picture
_MAX_JPEG = 2**26  # bytes
_TEXT = re.compile(rb"[\t\r\n -~]*")
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_START_MARKER = re.compile(re.escape(_JPEG_START))
_MARKER = re.compile(rb"\xff[^\x00\xff\xd0-\xd7]")  # any but an escaped byte, padding or a restart
_TIMESTAMP = re.compile(rb"(?im)^x-timestamp:[ \t]*(\d{1,12}(?:\.\d*)?)[ \t]*\r?$")
_MICROSECONDS = 1_000_000


class Demuxer(ABC):
    name: str  # safe to show
    codec: av.VideoCodecContext
    rate: float  # frames a second, as stated or assumed
    duration: float | None = None  # seconds
    max_gap = _MAX_GAP
    pixel_aspect = 1.0
    mouth_only = False
    made_up_times = False  # whether FFmpeg only counts the frames to give them timestamps

    @abstractmethod
    def packets(self) -> Iterator["Packet | None"]:
        """None stands for a packet of another track."""

    @abstractmethod
    def timestamp(self, picture: "av.VideoFrame | Packet") -> float | None:
        """When a picture is shown, in seconds on the source's own clock."""

    def decoding_time(self, packet: Packet) -> float | None:
        """Like `timestamp`, but it rises in the order in which packets are stored."""
        return self.timestamp(packet)

    @abstractmethod
    def close(self) -> None: ...


def open_container(
    target: object,
    options: dict[str, str],
    timeout: tuple[float, float] | None = None,
    format: str | None = None,
) -> InputContainer:
    """Open a URL or a file object. `timeout` is the seconds for opening, and then for each read."""
    options = options | _PIXEL_LIMIT
    return av.open(
        target, "r", format=format, options=options, timeout=timeout, metadata_errors="ignore"
    )


def cause_of(error: av.FFmpegError, timeout: float) -> str:
    """It never holds the URL, which the error's own text repeats with its password."""
    if isinstance(error, av.InvalidDataError | av.EOFError):
        return "it is damaged, cut short, or not a video"
    if isinstance(error, av.ExitError):
        return f"nothing came for {timeout:g} s"
    return str(error.strerror)


class Container(Demuxer):
    """The first video track of anything that FFmpeg has opened."""

    def __init__(self, name: str, opened: InputContainer, fps: float) -> None:
        self.name, self.input, self.format = name, opened, opened.format.name
        try:
            self.stream = self._video_stream()
        except SourceError:
            self.close()
            raise
        self.codec = self.stream.codec_context
        # Threads gain nothing on a picture of one slice, and with them H.264 reports no damage.
        self.codec.thread_count = 1
        flags = av.format.Flags(opened.format.flags)
        self.made_up_times = av.format.Flags.no_timestamps in flags
        self.made_up_times |= self.format.endswith("_pipe")  # pictures, one after another
        if av.format.Flags.ts_discont in flags:
            self.max_gap = _MAX_BROADCAST_GAP
        self.rate = float(self.stream.guessed_rate or fps)
        self.duration = self._stated_duration()
        self.pixel_aspect = float(self.stream.sample_aspect_ratio or 1)
        self.mouth_only = opened.metadata.get("comment") == MOUTH_ONLY
        self._tick = self.stream.time_base

    def _video_stream(self) -> av.VideoStream:
        cover_art = av.stream.Disposition.attached_pic
        streams = [s for s in self.input.streams.video if not s.disposition & cover_art]
        if not streams:
            raise SourceError(f"{self.name} has no video track")
        if streams[0].codec_context is None:
            raise SourceError(f"{self.name} uses a video codec that FFmpeg cannot decode")
        check_size(self.name, streams[0].width, streams[0].height)
        return streams[0]

    def _stated_duration(self) -> float | None:
        ticks, start = self.input.duration, self.input.start_time or 0
        if ticks is None or self.stream.frames == _UNFINISHED_AVI:
            return None
        late = self.format.startswith(_END_TIME_FORMATS) and 0 < start < ticks
        seconds = (ticks - start * late) / av.time_base
        # FFmpeg subtracts such a file's first timestamp from its last, across any jump between.
        too_small = 0 < (self.input.size or 0) < seconds * _MIN_BROADCAST_RATE
        return None if self.format == "mpegts" and too_small else seconds

    def packets(self) -> Iterator["Packet | None"]:
        for packet in self.input.demux():
            yield packet if packet.stream.index == self.stream.index else None

    def timestamp(self, picture: "av.VideoFrame | Packet") -> float | None:
        # AVI stores no presentation times, and FFmpeg's guesses at them come out of order.
        return self._seconds(picture.dts if self.format == "avi" else picture.pts)

    def decoding_time(self, packet: Packet) -> float | None:
        return None if self.timestamp(packet) is None else self._seconds(packet.dts)

    def _seconds(self, ticks: int | None) -> float | None:
        unit = self._tick
        return None if ticks is None or not unit else ticks * unit.numerator / unit.denominator

    def close(self) -> None:
        self.input.close()


class ByteStream:
    """Bytes that can be read only once, from a pipe or an HTTP response.

    `patience` is the seconds for which they may come without making up a packet.
    """

    def __init__(
        self, name: str, chunks: Generator[bytes, None, None], patience: float = math.inf
    ) -> None:
        self.name, self._chunks, self._patience = name, chunks, patience
        self._buffer = bytearray()
        self._error: BaseException | None = None
        self.expect_packet()
        self.kind = self._sniff()

    def _sniff(self) -> Literal["empty", "text", "multipart", "jpeg", "mp4", "other"]:
        """By the first bytes. "mp4" is one whose index comes after its pictures."""
        while len(self._buffer) < _MAX_HEADER and _TEXT.fullmatch(self._buffer[:-1]):
            if not self._fill():
                break
        text = _TEXT.match(self._buffer)
        assert text  # It matches any bytes.
        if text.end() == len(self._buffer) or self._buffer.startswith((b"#EXTM3U", b"<?xml")):
            return "text" if self._buffer else "empty"
        if self._buffer.startswith(_JPEG_START, text.end()):
            return "multipart" if text.end() else "jpeg"
        at = 0  # An MP4 is a row of boxes, each of which starts with its length and its name.
        while (box := self._peek(at + 8)[at:])[4:] in (b"ftyp", b"free", b"wide", b"skip"):
            at += min(max(int.from_bytes(box[:4], "big"), 8), _MAX_JPEG)
        return "mp4" if box[4:] == b"mdat" else "other"

    def demuxer(self, fps: float) -> Demuxer:
        """It takes over the stream. `fps` is for one that states no rate."""
        if self.kind in ("multipart", "jpeg"):
            return _MotionJpeg(self, fps)
        try:
            try:
                return _StreamedContainer(self, fps)
            finally:
                self.raise_error()
        except BaseException:
            self.close()
            raise

    def spooled(self, fps: float) -> Container:
        """All of the stream, in a temporary file that FFmpeg can seek in."""
        file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the container)
        file.write(self._buffer)
        file.writelines(self._chunks)
        file.seek(0)
        return Container(self.name, open_container(file, {}), fps)

    def expect_packet(self) -> None:
        self._deadline = time.monotonic() + self._patience

    def read(self, size: int) -> bytes:
        """For FFmpeg, through which no exception can pass. One is kept for `raise_error`."""
        try:
            if not self._buffer:
                self._fill()
        except BaseException as error:
            self._error = self._error or error
        return self.take(min(size, len(self._buffer)))

    def raise_error(self) -> None:
        if self._error is not None:
            raise self._error

    def take(self, size: int) -> bytes:
        """Fewer only at the end of the stream."""
        data = self._peek(size)
        del self._buffer[:size]
        return data

    def take_through(self, marker: re.Pattern[bytes]) -> bytes:
        """Up to the end of the next marker, which is two bytes long. Empty if there is none."""
        searched = 0
        while not (found := marker.search(self._buffer, searched)):
            searched = max(len(self._buffer) - 1, 0)
            if searched > _MAX_JPEG:
                raise SourceError(f"{self.name} sends data, but no pictures")
            if not self._fill():
                return b""
        return self.take(found.end())

    def _peek(self, size: int) -> bytes:
        while len(self._buffer) < size and self._fill():
            pass
        return bytes(self._buffer[:size])

    def _fill(self) -> bool:
        if time.monotonic() > self._deadline:
            raise SourceError(f"{self.name} sends data, but no pictures")
        chunk = next(self._chunks, b"")
        self._buffer += chunk
        return bool(chunk)

    def close(self) -> None:
        self._chunks.close()


class _StreamedContainer(Container):
    def __init__(self, stream: ByteStream, fps: float) -> None:
        self._bytes = stream
        opened = open_container(stream, QUICK_START | {"framerate": str(fps)})
        super().__init__(stream.name, opened, fps)

    def packets(self) -> Iterator["Packet | None"]:
        self._bytes.expect_packet()
        try:
            for packet in super().packets():
                self._bytes.raise_error()  # FFmpeg took it for the end, and gives what it held.
                yield packet
                self._bytes.expect_packet()
        except av.FFmpegError:
            self._bytes.raise_error()
            raise

    def close(self) -> None:
        super().close()
        self._bytes.close()


class _MotionJpeg(Demuxer):
    """JPEGs with anything between them. An `X-Timestamp` header there is the next one's time."""

    def __init__(self, stream: ByteStream, fps: float) -> None:
        self.name, self.rate, self._bytes = stream.name, fps, stream
        self.codec = av.Codec("mjpeg", "r").create("video")
        self.codec.thread_count = 1
        self.codec.options = dict(_PIXEL_LIMIT)

    def packets(self) -> Iterator[Packet]:
        header = b""
        self._bytes.expect_packet()
        while header := header or self._bytes.take_through(_START_MARKER):
            parts = self._picture()
            if not parts[-1]:
                return
            packet = av.Packet(b"".join(parts))
            packet.is_keyframe = True
            if stamps := _TIMESTAMP.findall(header[-_MAX_HEADER:]):
                packet.pts = round(float(stamps[-1]) * _MICROSECONDS)
            yield packet
            self._bytes.expect_packet()
            # A picture without an end marker has run on to the next one's start.
            header = parts[-1] if parts[-1].endswith(_JPEG_START) else b""

    def _picture(self) -> list[bytes]:
        """Its parts. The last is empty if the stream ends within it."""
        parts = [_JPEG_START]
        while True:
            parts.append(part := self._bytes.take_through(_MARKER))
            if not part or part.endswith((_JPEG_START, _JPEG_END)):
                return parts
            # A segment is taken by its length, since it may hold a thumbnail with its own markers.
            length = self._bytes.take(2)
            parts += length, self._bytes.take(max(int.from_bytes(length, "big") - 2, 0))

    def timestamp(self, picture: "av.VideoFrame | Packet") -> float | None:
        return None if picture.pts is None else picture.pts / _MICROSECONDS

    def close(self) -> None:
        self._bytes.close()
