"""Video that comes through a network or a pipe, and cannot be read a second time."""

import logging
import math
import os
import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import suppress

import av

from lipedge.core.errors import SourceError
from lipedge.core.frame import Frame
from lipedge.sources.base import Source
from lipedge.sources.decoding import Decoder
from lipedge.sources.demuxers import ByteStream, Demuxer, Packet, cause_of
from lipedge.sources.timing import BurstPacer, CaptureClock, Timeline

log = logging.getLogger(__name__)

STDIN = "-"

_MAX_BACKLOG = 1.0  # seconds
_NO_PICTURES = 15.0  # seconds of other packets, after which a network stream is given up
_END_TOLERANCE = 1.0  # seconds before its stated end at which a whole recording may stop
_NO_WAIT = 0.002  # seconds; a packet that is read this fast was there already
_CHUNK = 2**20  # bytes

# A pipe holds a camera if, for one of its first two seconds, it comes at about real time. The first
# may bring what queued while this program started.
_PACE_SECONDS, _PACE_TRIES = 1.0, 2
_REAL_TIME = 1.4  # seconds of video a second. It allows 30 frames a second where 25 are assumed.
_MAX_READ_AHEAD_SECONDS, _MAX_READ_AHEAD_BYTES = 30.0, 2**28


def open_pipe(path: str, fps: float, rotate: int, *, may_be_live: bool) -> "VideoStream":
    """Standard input, or a named pipe. `fps` is for a bare stream that states no rate."""
    name = "standard input" if path == STDIN else path
    if path == STDIN and os.isatty(0):
        raise SourceError(
            "standard input is a terminal. Pipe a video into lipedge, as in: "
            "ffmpeg -i VIDEO -f matroska - | lipedge run -"
        )
    stream = ByteStream(name, _read_pipe(path, name))
    if stream.kind == "empty":
        raise SourceError(f"cannot open {name}: it is empty")
    try:
        demuxer = stream.spooled(fps) if stream.kind == "mp4" else stream.demuxer(fps)
        source = VideoStream(demuxer, rotate)
        source.live = may_be_live and source.comes_in_real_time()
    except av.FFmpegError as error:
        raise SourceError(
            f"cannot open {name}: {cause_of(error, 0)}. Raw frames need a container, such as Y4M."
        ) from None
    except OSError as error:
        raise SourceError(f"cannot keep {name} in a temporary file: {error.strerror}") from error
    return source


def _read_pipe(path: str, name: str) -> Generator[bytes, None, None]:
    try:
        # Unbuffered, so that a read returns what has come, and holds no lock while it waits.
        with open(0 if path == STDIN else path, "rb", buffering=0, closefd=path != STDIN) as pipe:
            while chunk := pipe.read(_CHUNK):
                yield chunk
    except OSError as error:
        raise SourceError(f"cannot read {name}: {error.strerror}") from error


class VideoStream(Source):
    """Damaged pictures are left out, since a stream recovers at its next key frame."""

    live = True

    def __init__(self, demuxer: Demuxer, rotate: int, timeout: float | None = None) -> None:
        """A network stream has a `timeout` for each read, in seconds. A pipe has none."""
        self.name, self.duration = demuxer.name, demuxer.duration
        self._demuxer, self._timeout = demuxer, timeout
        self._decoder = Decoder(demuxer, rotate)
        self._packets = demuxer.packets()
        self._read_ahead: deque[Packet] = deque()
        self._period = 1 / demuxer.rate
        self._opened_at = time.perf_counter()

    def comes_in_real_time(self) -> bool:
        """Read ahead for up to two seconds, to tell a camera from a recording."""
        demuxer, timeline, size = self._demuxer, Timeline(), 0
        pacer = BurstPacer(self._period, self._opened_at)
        starts: list[tuple[float, float]] = []  # of each second: the wall time and the video's
        for packet in self._packets:
            if packet is None:
                continue
            self._read_ahead.append(packet)
            now, size = time.perf_counter(), size + packet.size
            pacer.capture_time(now)
            seconds = timeline.place(demuxer.decoding_time(packet), self._period, demuxer.max_gap)
            if seconds > _MAX_READ_AHEAD_SECONDS or size > _MAX_READ_AHEAD_BYTES or not packet.size:
                return False
            if not starts:
                starts.append((now, seconds))
            elif (elapsed := now - starts[-1][0]) >= _PACE_SECONDS:
                if seconds - starts[-1][1] <= _REAL_TIME * elapsed:
                    self._period = pacer.period
                    return True
                if len(starts) == _PACE_TRIES:
                    return False
                starts.append((now, seconds))
        return False

    def __iter__(self) -> Iterator[Frame]:
        last: Frame | None = None
        try:
            for last in self._live_frames() if self.live else self._every_frame():
                yield last
        except av.FFmpegError as error:
            cause = cause_of(error, self._timeout or 0)
            if self._timeout and last and not isinstance(error, av.ExitError):
                cause = "the connection was lost"
            seconds = last.time if last else 0
            raise SourceError(f"cannot read {self.name} past {seconds:.1f} s: {cause}") from None
        if last is None:
            raise SourceError(f"{self.name} holds no frames")
        if self._timeout and last.time < (self.duration or 0) - _END_TOLERANCE:
            raise SourceError(f"cannot read {self.name} past {last.time:.1f} s: it is cut short")

    def _all_packets(self) -> Iterator["Packet | None"]:
        while self._read_ahead:
            yield self._read_ahead.popleft()
        yield from self._packets

    def _every_frame(self) -> Iterator[Frame]:
        demuxer, timeline = self._demuxer, Timeline()
        for packet in self._all_packets():
            with suppress(av.InvalidDataError):
                for picture in () if packet is None else self._decoder.decode(packet, None, False):
                    stamp = demuxer.timestamp(picture)
                    seconds = timeline.place(stamp, 1 / demuxer.rate, demuxer.max_gap)
                    yield self._decoder.frame(picture, seconds)

    def _live_frames(self) -> Iterator[Frame]:
        demuxer, backlog = self._demuxer, Backlog(self.name)
        clock, timed = CaptureClock(self._period, self._opened_at), not demuxer.made_up_times
        asked_at = shown_at = arrival = time.perf_counter()
        last_stamp = None
        # Every track's packets, or a stream that went on with sound alone would never time out.
        for packet in self._all_packets():
            now = time.perf_counter()
            waited, asked_at = now - asked_at, now
            if waited >= (self._timeout or math.inf):  # FFmpeg gives its buffer after a timeout.
                raise SourceError(f"{self.name} sent nothing for {self._timeout:g} s")
            if self._timeout and now - shown_at > _NO_PICTURES:
                raise SourceError(f"{self.name} sends data, but no pictures")
            if packet is None:
                continue
            arrival = now if waited > _NO_WAIT else arrival
            paced = clock.arrived(arrival)
            stamp = demuxer.decoding_time(packet) if timed else None
            step = 0.0 if stamp is None or last_stamp is None else stamp - last_stamp
            last_stamp = stamp
            if backlog.skips(step if step > 0 else self._period + waited, packet.is_keyframe):
                self.dropped, shown_at = self.dropped + 1, now
                continue
            with suppress(av.InvalidDataError):
                pictures = self._decoder.decode(packet, paced, self.idle)
                backlog.spent(time.perf_counter() - now)
                for picture in pictures:
                    seconds = clock.place(demuxer.timestamp(picture) if timed else None)
                    yield self._decoder.frame(picture, seconds)
                    shown_at = time.perf_counter()
            asked_at = time.perf_counter()

    def close(self) -> None:
        self._demuxer.close()


class Backlog:
    """Leaves packets undecoded when decoding cannot keep up, or they would queue in the network.

    Only the time spent on decoding counts, so a camera whose clock is wrong is no backlog.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._seconds = 0.0
        self._skipping = self._warned = False

    def skips(self, allowed: float, is_key: bool) -> bool:
        """Whether to leave out a packet. `allowed` is the seconds that decoding one may take."""
        self._seconds = max(self._seconds - allowed, 0.0)
        if self._seconds > _MAX_BACKLOG:
            self._skipping = True
            if not self._warned:
                self._warned = True
                log.warning(
                    "this machine is too slow to decode %s, so it drops frames. "
                    "Lower the camera's size or rate.",
                    self._name,
                )
        elif is_key and not self._seconds:
            self._skipping = False
        return self._skipping

    def spent(self, seconds: float) -> None:
        self._seconds += seconds
