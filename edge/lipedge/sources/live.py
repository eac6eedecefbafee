"""Holds a camera's frames for its reader, and reconnects the camera when it is lost."""

import atexit
import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator

from lipedge.core.errors import SourceError
from lipedge.core.frame import Frame
from lipedge.sources.base import Outage, Source
from lipedge.sources.frames import later
from lipedge.sources.timing import IdleThrottle

log = logging.getLogger(__name__)

# All in seconds.
MAX_WAIT = 0.5  # that a frame may wait for the reader, once there is a newer one
WINDOW = 2.0  # over which drops are judged
STALL = 1.0  # without a frame, before it counts as an outage
FIRST_RETRY, LAST_RETRY = 0.25, 5.0  # the wait before reconnecting doubles from one to the other
_MAX_QUEUED = 1.0  # of video. More waits in the network or the pipe.
_REMIND = 300.0  # between two warnings
_FIRST_FRAME_WAIT = 10.0  # A camera first sets its exposure, and a stream needs a key frame.
_STABLE = 5.0  # of frames, after which the next failure is retried soon again
_TICK = 0.25
_CLOSE_WAIT = 2.0
_EXIT_WAIT = 20.0  # longer than any of a camera's own timeouts
_IDLE_GAP = 0.145  # shorter than a source's own gap, so that frames are not throttled twice

_MAX_FRAMES = 64  # in the queue, which bounds its memory


class FrameQueue:
    """One thread puts frames in, and the reader takes them. A burst waits whole for the reader.

    A frame is dropped only if it has waited for `MAX_WAIT`. For a reader that stays too slow, the
    limit falls to the time between two arrivals, so that it reads the present.
    """

    def __init__(self, name: str) -> None:
        self.dropped = 0
        self.closed = False
        # By `time.perf_counter`: when the newest frame arrived, and the one that was last taken.
        self.newest_at = self.taken_at = -math.inf
        self._name = name
        self._changed = threading.Condition()
        self._waiting: deque[tuple[Frame, float]] = deque()
        self._max_wait = MAX_WAIT
        self._quiet_until = -math.inf
        self._longest_gap: float  # between two arrivals in this window
        self._start_window()

    def put(self, frame: Frame) -> None:
        with self._changed:
            now = time.perf_counter()
            self._longest_gap = max(self._longest_gap, now - self.newest_at)
            self.newest_at = now
            self._waiting.append((frame, now))
            self._drop_late()
            self._changed.notify_all()

    def wait_for_room(self) -> None:
        """For a supplier that can wait, so that video that comes all at once is not dropped."""
        with self._changed:
            while self._is_full() and not self.closed:
                self._changed.wait(MAX_WAIT / 10)
                self._drop_late()

    def take(self) -> Frame | None:
        """None if no frame comes within a quarter of a second, or if none is left after `close`."""
        with self._changed:
            asked = time.perf_counter()
            self._changed.wait_for(lambda: self._waiting or self.closed, _TICK)
            self._waited += time.perf_counter() - asked
            self._drop_late()
            if not self._waiting:
                return None
            frame, self.taken_at = self._waiting.popleft()
            self._changed.notify_all()
            self._judge_pace()
        return frame

    def close(self) -> None:
        with self._changed:
            self.closed = True
            self._changed.notify_all()

    @property
    def finished(self) -> bool:
        return self.closed and not self._waiting

    def _is_full(self) -> bool:
        waiting = self._waiting
        seconds = waiting[-1][0].time - waiting[0][0].time if waiting else 0.0
        return len(waiting) >= _MAX_FRAMES or seconds >= _MAX_QUEUED

    def _drop_late(self) -> None:
        waiting, too_old = self._waiting, time.perf_counter() - self._max_wait
        while len(waiting) > _MAX_FRAMES or (len(waiting) > 1 and waiting[0][1] < too_old):
            waiting.popleft()
            self.dropped += 1

    def _start_window(self) -> None:
        self._since, self._dropped_before = time.perf_counter(), self.dropped
        self._taken, self._waited, self._longest_gap = 0, 0.0, 0.0

    def _judge_pace(self) -> None:
        """A reader is too slow if it loses many frames, and has seldom had to wait for one."""
        now = time.perf_counter()
        if self._longest_gap == math.inf:  # The time before the first frame does not count.
            self._start_window()
        self._taken += 1
        seconds, lost = now - self._since, self.dropped - self._dropped_before
        if seconds < WINDOW:
            return
        too_slow = lost > self._taken / 10 and self._waited < seconds / 5
        self._max_wait = min(self._longest_gap, MAX_WAIT) if too_slow else MAX_WAIT
        if too_slow and now >= self._quiet_until:
            self._quiet_until = now + _REMIND
            log.warning(
                "this machine is too slow for %s: it reads %.0f of %.0f frames a second, and "
                "drops the rest. Lower the camera's size or rate (--camera-size and --camera-fps "
                "for a local one), or see `lipedge bench`.",
                self._name,
                self._taken / seconds,
                (self._taken + lost) / seconds,
            )
        self._start_window()


class LiveSource(Source):
    """Reads a source on a thread, into a `FrameQueue`.

    With `pace`, frames are released at their timestamps, which makes a file act as a camera.
    With `reopen`, a source that fails or ends is replaced, for as long as it takes.
    """

    live = True

    def __init__(
        self, source: Source, *, pace: bool = False, reopen: Callable[[], Source] | None = None
    ) -> None:
        self.name = source.name
        self._source, self._pace, self._reopen = source, pace, reopen
        self._queue = FrameQueue(self.name)
        self._last_time: float | None = None  # of the newest frame
        self._skipped = 0  # frames that the sources themselves have dropped
        self._failure: str | None = None  # why there is no connection
        self._error: Exception | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._supply, name="lipedge-source", daemon=True)

    @property
    def handed_at(self) -> float:
        """When the frame that was last given out arrived, by `time.perf_counter`."""
        return self._queue.taken_at

    def __iter__(self) -> Iterator[Frame]:
        return (item for item in self.watch() if isinstance(item, Frame))

    def watch(self) -> Iterator[Frame | Outage]:
        if self._thread.ident is None and not self._closing.is_set():
            if self._reopen:
                atexit.register(self._end_thread)
            self._thread.start()
        began, lost = time.perf_counter(), False
        while not self._queue.finished:
            frame = self._queue.take()
            self.dropped = self._queue.dropped + self._skipped
            if frame is not None:
                if lost:
                    log.info("%s is back", self.name)
                lost = False
                yield frame
            elif reason := self._why_no_frames(began):
                if not lost:
                    retry = "Trying again" if self._reopen else "Waiting"
                    log.warning("%s %s until it is back.", reason, retry)
                lost = True
                yield Outage(reason)
        if self._error is not None:
            raise self._error

    def _why_no_frames(self, began: float) -> str | None:
        """None while the wait is short. A recording that is paced may hold any pause."""
        if self._queue.closed or not (self._reopen or self._source.live):
            return None
        first = self._last_time is None
        deadline = began + _FIRST_FRAME_WAIT if first else self._queue.newest_at + STALL
        stalled = time.perf_counter() > deadline
        return self._failure or (f"{self.name} has stopped sending frames." if stalled else None)

    def _supply(self) -> None:
        try:
            if self._reopen is None:
                self._drain()
            else:
                self._keep_connected(self._reopen)
        except Exception as error:  # Raised again on the reader's thread.
            self._error = error
        finally:
            self._queue.close()
            atexit.unregister(self._end_thread)

    def _end_thread(self) -> None:
        """A read that waits calls into Python, which crashes if the interpreter has shut down."""
        self.close()
        self._thread.join(_EXIT_WAIT)

    def _keep_connected(self, reopen: Callable[[], Source]) -> None:
        wait, opened = FIRST_RETRY, True
        while True:
            began = time.perf_counter()
            try:
                if not opened:
                    self._source = reopen()
                self._drain()
                if self._source.duration:
                    return  # A recording, and all of it. Playing it again would repeat commands.
                self._failure = f"{self.name} has ended."
            except SourceError as error:
                self._failure = str(error) if str(error)[-1] in ".?" else f"{error}."
            if self._queue.newest_at - began > _STABLE:
                wait = FIRST_RETRY
            if self._closing.wait(wait):
                return
            wait, opened = min(2 * wait, LAST_RETRY), False

    def _drain(self) -> None:
        # Closed here, because closing a device under another thread's read can crash.
        with self._source as source:
            started, offset, skipped = math.nan, 0.0, 0
            throttle = IdleThrottle(_IDLE_GAP)
            for frame in () if self._closing.is_set() else source:
                now = time.perf_counter()
                if math.isnan(started):
                    started = now - frame.time
                    if self._last_time is not None:  # The clock runs on through an outage.
                        offset = self._last_time + now - self._queue.newest_at - frame.time
                if self._closing.wait(max(started + frame.time - now, 0.0) if self._pace else 0.0):
                    break
                source.idle = self.idle
                if throttle.skips(frame.time, self.idle):
                    continue
                self._skipped += source.dropped - skipped
                skipped = source.dropped
                self._queue.wait_for_room()
                self._queue.put(later(frame, offset) if offset else frame)
                self._last_time, self._failure = frame.time + offset, None

    def close(self) -> None:
        self._closing.set()
        self._queue.close()
        if self._thread.ident is None:
            self._source.close()
        else:
            self._source.abort()
            self._thread.join(_CLOSE_WAIT)
