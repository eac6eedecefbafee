"""Video files, on disk or served whole by a URL."""

import math
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import av

from lipedge.core.errors import SourceError
from lipedge.core.frame import Frame
from lipedge.sources.base import Source
from lipedge.sources.decoding import Decoded, Decoder
from lipedge.sources.demuxers import Container, cause_of, open_container
from lipedge.sources.timing import Timeline

# These have an index, so a seek lands on a key frame whose time can be trusted.
_SEEKABLE_FORMATS = ("mov,", "matroska,")
_REORDERED = 5  # pictures
_BATCH_FRAMES, _BATCH_PIXELS = 32, 2**22  # the most that is decoded from a file in one go

_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_TRANSPORT_SYNC = 0x47
_TAIL = 1_000_000  # bytes, in which the last picture begins
_TRANSPORT_PACKETS = (188, 192, 204)  # bytes: plain, with a camcorder's clock, with error codes


def open_video(path: Path, fps: float, rotate: int = 0) -> "VideoFile":
    """`fps` is for a bare stream that states no rate."""
    try:
        # With the prefix, FFmpeg cannot take a colon in the name for a protocol.
        opened = open_container(f"file:{path}", {"framerate": str(fps)})
    except av.FFmpegError as error:
        raise SourceError(f"cannot open {path}: {cause_of(error, 0)}") from None
    return VideoFile(Container(str(path), opened, fps), rotate, path=path)


class VideoFile(Source):
    """Gives every frame. Damage is an error, which is raised after the frames before it."""

    def __init__(
        self, container: Container, rotate: int, *, path: Path | None = None, timeout: float = 0
    ) -> None:
        """A file on disk has a `path`. A URL has a `timeout` for each read, in seconds."""
        self.name, self.duration = container.name, container.duration
        self._container, self._timeout = container, timeout
        self._decoder = Decoder(container, rotate)
        self._on_disk = path is not None
        self._cut_short = path is not None and path.is_file() and _is_truncated(path, container)
        self._skip = 0.0

    def skip_to(self, seconds: float) -> None:
        if self._container.format.startswith(_SEEKABLE_FORMATS):
            self._skip = seconds

    def watch(self) -> Iterator[Frame]:
        return self._in_batches() if self._on_disk else iter(self)

    def _in_batches(self) -> Iterator[Frame]:
        """Decoding and reading cost less when each keeps the CPU's caches for a while."""
        batch: list[Frame] = []
        try:
            for frame in self:
                batch.append(frame)
                if len(batch) >= min(_BATCH_FRAMES, _BATCH_PIXELS / math.prod(frame.size)):
                    yield from batch
                    batch = []
        except SourceError:
            yield from batch
            raise
        yield from batch

    def __iter__(self) -> Iterator[Frame]:
        container, timeline, cause = self._container, Timeline(), None
        period, max_step = 1 / container.rate, container.max_gap + self._skip
        try:
            for picture in self._pictures():
                seconds = timeline.place(container.timestamp(picture), period, max_step)
                yield self._decoder.frame(picture, seconds)
        except av.FFmpegError as error:
            cause = cause_of(error, self._timeout)
            if container.format.startswith("mov,") and not self._on_disk and timeline.last is None:
                cause += ". An MP4 needs a server that allows range requests; or download it."
        # Raised last, so that the part of a recording from before a power cut can be read.
        if cause or self._cut_short:
            failed = f"cannot read {self.name} past {timeline.last or 0:.1f} s"
            raise SourceError(f"{failed}: {cause or 'it is cut short'}")
        if timeline.last is None:
            raise SourceError(f"{self.name} holds no frames")

    def _pictures(self) -> Iterator[Decoded]:
        pictures, stream = self._decode(), self._container.stream
        # The first picture comes even when skipping, because times count from it.
        if self._skip and stream.time_base and (first := next(pictures, None)) is not None:
            yield first
            origin = first.pts or 0
            self._container.input.seek(origin + int(self._skip / stream.time_base), stream=stream)
            pictures = (picture for picture in self._decode() if (picture.pts or 0) > origin)
        yield from pictures

    def _decode(self) -> Iterator[Decoded]:
        # FFmpeg marks the packet or the picture in which a file was cut as corrupt. That picture
        # is among the last few to come out, since pictures are not stored in order.
        corrupt: deque[bool] = deque(maxlen=_REORDERED)
        container, end, last_is_corrupt = self._container, 0, False
        for packet in container.input.demux():
            last_is_corrupt = packet.is_corrupt if packet.size else last_is_corrupt
            if packet.stream.index != container.stream.index:
                continue
            end = max(end, (packet.pos or 0) + packet.size)
            seconds = container.decoding_time(packet) if self.idle else None
            try:
                for picture in self._decoder.decode(packet, seconds, self.idle):
                    corrupt.append(picture.is_corrupt)
                    yield picture
            except av.InvalidDataError:
                if corrupt:  # A recording of a stream may begin between two key frames.
                    raise
        part_of_a_frame = container.format == "yuv4mpegpipe" and end < (container.input.size or 0)
        self._cut_short |= last_is_corrupt or any(corrupt) or part_of_a_frame

    def close(self) -> None:
        self._container.close()


def _is_truncated(path: Path, container: Container) -> bool:
    """Whether the file is shorter than it says, in the formats where FFmpeg reports nothing."""
    size, format = path.stat().st_size, container.format
    if format.startswith("mov,"):
        index = container.stream.index_entries
        return bool(len(index)) and index[-1].pos + index[-1].size > size
    with path.open("rb") as file:
        if format.startswith("matroska,"):
            return _elements_overrun(file, size)
        head = file.read(8)
        file.seek(max(size - _TAIL, 0))
        tail = file.read()
    if format == "avi":
        stated = int.from_bytes(head[4:], "little")
        return stated != 0xFFFFFFFF and stated + 8 > size + 1  # The last byte may be padding.
    if format == "mpegts":
        return not _ends_on_a_packet(tail)
    if format in ("mjpeg", "jpeg_pipe"):
        return tail.rfind(_JPEG_START) > tail.rfind(_JPEG_END)
    return format == "gif" and not tail.rstrip(b"\0\r\n").endswith(b"\0;")


def _elements_overrun(file: BinaryIO, size: int) -> bool:
    """A streamed recording leaves the length of its outer elements open, so those are entered."""
    start = 0
    while start < size:
        file.seek(start)
        head = file.read(12)
        # An element begins with its name and its length. The leading zeros of each count its bytes.
        name = 9 - head[0].bit_length()
        if name > 4:  # no element, but padding or a recorder's own data
            return False
        width = 9 - head[name].bit_length() if len(head) > name else 1
        open_length = (1 << 7 * width) - 1
        length = int.from_bytes(head[name : name + width], "big") & open_length
        start += name + width + (0 if length == open_length else length)
        if length != open_length and head.startswith(_MATROSKA_SEGMENT):
            break
    return start > size


def _ends_on_a_packet(tail: bytes) -> bool:
    """By the sync bytes of the last few, since a capture may begin anywhere and end in padding."""
    end = len(tail.rstrip(b"\0"))
    return any(
        set(tail[last::-stride][:4]) == {_TRANSPORT_SYNC}
        for stride in _TRANSPORT_PACKETS
        for last in range(max(end - stride, 0), min(end, len(tail) - _TRANSPORT_PACKETS[0] + 1))
    )
