"""The camera of a phone or a laptop, sent frame by frame by the page."""

import math
import struct
import time
from collections.abc import Callable, Iterator

import av

from lipedge.core.errors import SourceError
from lipedge.core.frame import Frame
from lipedge.sources.base import Outage, Source
from lipedge.sources.decoding import Converter
from lipedge.sources.frames import rotated
from lipedge.sources.live import STALL, FrameQueue
from lipedge.sources.timing import IdleThrottle

NAME = "browser"
MAX_FRAME_BYTES = 256 * 1024
MAX_PIXELS = 1280 * 720
MAX_FPS = 60
MAX_DELAY = 1.0  # seconds that a frame may arrive later than the fastest did, and still be read

# Before each encoded picture: its capture time in seconds on the page's clock, and its codec.
HEADER = struct.Struct(">dB")
CODECS = ("mjpeg", "vp8")

WAITING = "No camera is on. On the page, tap “Use this camera”."

_MAX_BURST = 2 * MAX_FPS  # frames
_DRIFT = 0.002  # how much slower the page's clock may run than ours
_RESYNC = 3.0  # seconds of nothing but late frames, which means that the page's clock has paused


class BrowserSource(Source):
    """The server's thread gives it frames, and the reading thread takes them."""

    name = "the browser's camera"
    live = True

    def __init__(self, rotate: int = 0) -> None:
        self._rotate = rotate
        self._queue = FrameQueue(self.name)
        self._origin: float | None = None
        self._outage: str | None = WAITING

    @property
    def handed_at(self) -> float:
        """When the frame that was last given out arrived, by `time.perf_counter`."""
        return self._queue.taken_at

    def clock(self) -> float:
        """Seconds since the first call, which is the first frame's arrival."""
        if self._origin is None:
            self._origin = time.perf_counter()
        return time.perf_counter() - self._origin

    def put(self, frame: Frame) -> None:
        self._queue.put(rotated(frame, self._rotate))
        self._outage = None

    def interrupt(self, reason: str) -> None:
        """Say why no more frames will come for now."""
        self._outage = reason

    def __iter__(self) -> Iterator[Frame]:
        return (item for item in self.watch() if isinstance(item, Frame))

    def watch(self) -> Iterator[Frame | Outage]:
        throttle = IdleThrottle()
        while not self._queue.closed:
            frame = self._queue.take()
            self.dropped = self._queue.dropped
            if frame is not None:
                if not throttle.skips(frame.time, self.idle):
                    yield frame
            elif reason := self._outage:
                yield Outage(reason)
            elif time.perf_counter() - self._queue.newest_at > STALL:
                yield Outage("No frames come from the page. Is its connection slow or lost?")

    def close(self) -> None:
        self._queue.close()


class FrameDecoder:
    """Decodes the messages of one connection, and moves their times onto the device's `clock`."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._converter = Converter(BrowserSource.name, mouth_only=False)
        self._decoders: dict[int, av.VideoCodecContext] = {}
        self._captured = -math.inf  # of the last frame, on the page's clock
        self._offset = math.inf  # between the clocks: the least that arrival has followed capture
        self._late_since = math.inf
        self._rate_limit_at = 0.0  # Each frame moves it on by 1 / MAX_FPS, and time catches up.

    def decode(self, message: bytes) -> Frame | None:
        """None for a frame that comes too late to be read. Later ones may still refer to it."""
        if not HEADER.size < len(message) <= MAX_FRAME_BYTES:
            raise SourceError(f"a frame is empty, or past the limit of {MAX_FRAME_BYTES >> 10} KB")
        captured, codec = HEADER.unpack_from(message)
        if not self._captured < captured < 1e10:
            raise SourceError("each frame needs a later capture time than the one before")
        now = self._clock()
        self._rate_limit_at = max(self._rate_limit_at, now) + 1 / MAX_FPS
        if self._rate_limit_at - now > _MAX_BURST / MAX_FPS:
            raise SourceError(f"the camera is past the limit of {MAX_FPS} frames a second")
        picture = self._picture(codec, message[HEADER.size :])

        self._offset = min(now - captured, self._offset + _DRIFT * (captured - self._captured))
        self._captured = captured
        if now - captured - self._offset > MAX_DELAY:
            self._late_since = min(self._late_since, now)
            if now - self._late_since < _RESYNC:
                return None
            self._offset = now - captured
        self._late_since = math.inf
        if picture is None:
            return None
        return self._converter.frame(picture, 1.0, captured + self._offset)

    def _picture(self, codec: int, data: bytes) -> av.VideoFrame | None:
        if codec >= len(CODECS):
            raise SourceError("a frame is in an unknown format. Reload the page.")
        if codec not in self._decoders:
            decoder = av.Codec(CODECS[codec], "r").create("video")
            decoder.thread_count = 1  # Each further thread holds a frame back.
            # FFmpeg counts each row's padding too. It refuses more before it takes any memory.
            decoder.options = {"max_pixels": str(MAX_PIXELS * 9 // 8)}
            self._decoders[codec] = decoder
        too_large = "past the limit of 1280×720 pixels"
        try:
            pictures = self._decoders[codec].decode(av.Packet(data))
        except av.FFmpegError as error:
            raise SourceError(f"a frame is damaged, or {too_large}") from error
        if any(picture.width * picture.height > MAX_PIXELS for picture in pictures):
            raise SourceError(f"a frame is {too_large}")
        return pictures[-1] if pictures else None
