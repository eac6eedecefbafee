"""Video files and network streams, decoded by PyAV."""

import time
from collections.abc import Iterator
from pathlib import Path

import av
import av.stream
import numpy as np
from av.video.reformatter import VideoReformatter

from lipedge.edge.errors import SourceError
from lipedge.edge.frame import Frame, Pixels
from lipedge.edge.sources.base import Source, check_size, without_secrets

NETWORK_TIMEOUT = 10.0  # seconds

_ASSUMED_RATE = 25
# Motion JPEG over HTTP carries no times, and FFmpeg would make them up.
_UNTIMED_FORMATS = {"mpjpeg", "mjpeg", "jpeg_pipe"}
# These have an index, so a seek lands on a key frame whose time can be trusted.
_SEEKABLE_FORMATS = ("mov,", "matroska,")
_CLOCK_RESTART = 1.0  # seconds; a step back longer than this is a new recording joined on


class VideoSource(Source):
    """A file if given a `Path`, else a URL."""

    def __init__(self, location: Path | str) -> None:
        is_file = isinstance(location, Path)
        if isinstance(location, Path):
            self.name = str(location)
            # With the prefix, FFmpeg cannot take a colon in the name for a protocol.
            target, options, timeout = f"file:{location}", {}, None
        else:
            self.name = without_secrets(location)
            # TCP, because UDP loses packets under load and the picture smears.
            target, timeout = location, NETWORK_TIMEOUT
            options = {"rtsp_transport": "tcp", "tls_verify": "1"}
        try:
            self._container = av.open(
                target, options=options, timeout=timeout, metadata_errors="ignore"
            )
        except av.FFmpegError as error:
            # Not chained: FFmpeg's error repeats the URL, password included.
            raise SourceError(f"cannot open {self.name}: {_reason(error)}") from None
        try:
            self._stream = self._video_stream()
        except SourceError:
            self.close()
            raise
        if self._container.duration is not None:
            self.duration = self._container.duration / av.time_base
        # A URL with a known length, in time or in bytes, serves a whole file.
        self.is_live = not is_file and self.duration is None and (self._container.size or 0) <= 0
        self._needs_ranges = not is_file and self._container.format.name.startswith("mov,")
        self._skip = 0.0
        self._reformatter = VideoReformatter()

    def _video_stream(self) -> av.VideoStream:
        cover_art = av.stream.Disposition.attached_pic
        streams = [s for s in self._container.streams.video if not s.disposition & cover_art]
        if not streams:
            raise SourceError(f"{self.name} has no video track")
        if streams[0].codec_context is None:
            raise SourceError(f"{self.name} uses a video codec that FFmpeg cannot decode")
        check_size(self.name, streams[0].width, streams[0].height)
        return streams[0]

    def skip_to(self, seconds: float) -> None:
        if self._container.format.name.startswith(_SEEKABLE_FORMATS):
            self._skip = seconds

    def __iter__(self) -> Iterator[Frame]:
        period = 1 / float(self._stream.guessed_rate or _ASSUMED_RATE)
        origin: float | None = None
        last = -period
        try:
            for picture in self._pictures():
                stamp = self._stamp(picture)
                if stamp is None:  # A bare elementary stream has only a rate.
                    last += period
                else:
                    if origin is None or stamp - origin < last - _CLOCK_RESTART:
                        origin = stamp - (last + period)
                    last = stamp - origin if stamp - origin > last else last + period
                yield Frame(self._upright(picture), last)
        except av.FFmpegError as error:
            reason = _reason(error)
            if self._needs_ranges and last < 0:
                reason += ". An MP4 needs a server that allows range requests; or download it."
            raise SourceError(
                f"cannot read {self.name} past {max(last, 0):.1f} s: {reason}"
            ) from None
        if last < 0:
            raise SourceError(f"{self.name} holds no frames")

    def _stamp(self, picture: av.VideoFrame) -> float | None:
        container = self._container.format.name
        if self.is_live and container in _UNTIMED_FORMATS:
            return time.monotonic()
        # AVI stores no presentation times, and FFmpeg's guesses at them come out of order.
        ticks = picture.dts if container == "avi" else picture.pts
        unit = self._stream.time_base
        return None if ticks is None or unit is None else float(ticks * unit)

    def _pictures(self) -> Iterator[av.VideoFrame]:
        pictures, unit = self._decode(), self._stream.time_base
        # The first picture comes even when skipping, because times count from it.
        if self._skip and unit and (first := next(pictures, None)) is not None:
            yield first
            origin = first.pts or 0
            self._container.seek(origin + int(self._skip / unit), stream=self._stream)
            pictures = (picture for picture in self._decode() if (picture.pts or 0) > origin)
        yield from pictures

    def _decode(self) -> Iterator[av.VideoFrame]:
        for packet in self._container.demux(self._stream):
            try:
                yield from packet.decode()
            except av.InvalidDataError:
                # A camera's stream mends itself at its next key frame.
                if not self.is_live:
                    raise

    def _upright(self, picture: av.VideoFrame) -> Pixels:
        width = round(picture.width * (self._stream.sample_aspect_ratio or 1))
        check_size(self.name, width, picture.height)
        pixels = self._reformatter.reformat(picture, width, picture.height, "bgr24").to_ndarray()
        return np.ascontiguousarray(np.rot90(pixels, round(picture.rotation / 90)), np.uint8)

    def close(self) -> None:
        self._container.close()


def _reason(error: av.FFmpegError) -> str:
    if isinstance(error, av.InvalidDataError | av.EOFError):
        return "it is damaged, cut short, or not a video"
    if isinstance(error, av.ExitError):
        return f"nothing came for {NETWORK_TIMEOUT:.0f} s"
    return str(error.strerror)
