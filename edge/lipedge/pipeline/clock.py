"""Relates the frames' clock to the wall clock, so that an event can tell when it was said."""

import math
import time
from collections import deque

_STALL = 0.35  # seconds between two frames' arrivals, after which a backlog may follow
_WINDOW = 1.0  # seconds over which a backlog is seen to shrink
_SHRINKING = 0.1  # seconds in such a window
_PACE_FRAMES = 8
_PACED = (0.8, 1.25)  # wall seconds for each second of frames


class StreamClock:
    """Estimates how late a live stream's frames are. The least delayed counts as on time."""

    def __init__(self) -> None:
        # None for frames that a program pushes itself. Only a live source's frames can be late.
        self.live: bool | None = None
        self.reset()

    def reset(self) -> None:
        self._arrivals: deque[tuple[float, float]] = deque(maxlen=_PACE_FRAMES)  # wall, frame
        self._offset = math.inf  # wall time less frame time, for a frame that comes at once
        self._window_end = -math.inf
        self._least = self._least_before = math.inf  # offset in this window, and in the last

    def tick(self, seconds: float) -> None:
        """A frame of this time has just arrived."""
        now = time.time()
        offset = now - seconds
        if not self._arrivals or abs(now - self._arrivals[-1][0]) > _STALL:
            self._least, self._least_before, self._window_end = offset, math.inf, now + _WINDOW
        self._arrivals.append((now, seconds))
        self._least = min(self._least, offset)
        self._offset = min(self._offset, offset) if self.live else offset
        if now >= self._window_end:
            # A delay that does not shrink is no backlog: the camera paused, or a clock is off.
            if self.live and self._least > self._least_before - _SHRINKING:
                self._offset = self._least
            self._least_before, self._least, self._window_end = self._least, offset, now + _WINDOW

    def wall_time(self, seconds: float) -> float:
        """The Unix time of a moment on the frames' clock."""
        return seconds + self._offset if self._arrivals else time.time()

    def age(self, seconds: float) -> float:
        """How long ago a moment of a live stream was."""
        return time.time() - self.wall_time(seconds) if self.live else 0.0

    @property
    def paced(self) -> bool:
        """Whether frames come in real time. Pushed frames are assumed to, until three have come."""
        if self.live is not None:
            return self.live
        if len(self._arrivals) < 3:
            return True
        (first_wall, first), (last_wall, last) = self._arrivals[0], self._arrivals[-1]
        return _PACED[0] * (last - first) <= last_wall - first_wall <= _PACED[1] * (last - first)
