"""When each frame was captured: from the source's timestamps, or else from when it arrived."""

import math
import statistics
import time
from collections import deque
from itertools import pairwise

# All in seconds.
_MAX_REORDER = 0.15  # A timestamp further back than this comes from a clock that was set.
_MAX_AHEAD = 0.5  # So does one that puts a live frame this far into the future.
_MIN_PAUSE = 0.004  # between two bursts
_MIN_STEP = 0.001

_ARRIVALS = 100  # that are remembered
_BURSTS = 3  # The least delayed of this many bursts is taken to have had no delay.
_STAMPS = 250  # in which one timestamp may fail to rise, as when a clock is set. More are unsound.
_MIN_SHARE = 0.8  # of the usual time between two frames


class Timeline:
    """Turns timestamps into seconds that start at 0 and always rise, even if their clock jumps."""

    def __init__(self) -> None:
        self.last: float | None = None
        self._shift = -math.inf  # added to a timestamp

    def place(self, stamp: float | None, usual_step: float, max_step: float) -> float:
        """A frame whose timestamp is missing or wrong comes `usual_step` after the last."""
        seconds = 0.0 if self.last is None else self.last + usual_step
        if stamp is not None:
            step = stamp + self._shift - (self.last or 0.0)
            if not -_MAX_REORDER < step <= max_step:
                self._shift = seconds - stamp
            elif step > 0:
                seconds = stamp + self._shift
        self.last = seconds
        return seconds


class BurstPacer:
    """Estimates capture times from arrival times, when a network delivers frames in bursts.

    The last frame of a burst is the least delayed. So a frame's time is counted on from the ends of
    the last few bursts, at the camera's measured rate. In a steady stream each frame is a burst.
    No frame is held back for this.
    """

    def __init__(self, period: float, start: float) -> None:
        """`period` is used until one is measured. `start` is when the first bytes came."""
        self.period = period
        self._last, self._head_start = start - period, 0.0
        self._arrivals: deque[float] = deque(maxlen=_ARRIVALS)

    def capture_time(self, arrival: float) -> float:
        self._arrivals.append(arrival)
        ends, newest = self._burst_ends(), len(self._arrivals) - 1
        if len(ends) > 1:
            periods = ((at - before) / (n - m) for (m, before), (n, at) in pairwise(ends))
            self.period = statistics.median(periods)
        if ends:
            estimate = min(arrival, *(at + (newest - n) * self.period for n, at in ends[-_BURSTS:]))
            # Times that have run ahead are corrected over many frames, so that speech stays even.
            self._last = max(estimate, self._last + _MIN_SHARE * self.period)
        else:  # The first burst may hold frames from before the start.
            self._last += self.period
            self._head_start += max(self._last - arrival, 0.0)
            self._last = min(self._last, arrival)
        return self._last + self._head_start

    def _burst_ends(self) -> list[tuple[int, float]]:
        """The index and arrival of each frame that came alone, or that a long pause followed."""
        arrivals = list(self._arrivals)
        gaps = [after - at for at, after in pairwise(arrivals)]
        # Weighted by length, so that the many short gaps within bursts count for little.
        usual_pause = sum(gap * gap for gap in gaps) / max(sum(gaps), _MIN_PAUSE)
        long, alone = max(usual_pause / 3, _MIN_PAUSE), _MIN_SHARE * self.period
        return [
            (n, arrivals[n])
            for n, (before, after) in enumerate(pairwise([0.0, *gaps]))
            if after > long or (before > alone and after > alone)
        ]


class CaptureClock:
    """The times of a live source's frames. It follows timestamps for as long as they are sound."""

    def __init__(self, period: float, start: float | None = None) -> None:
        start = time.perf_counter() if start is None else start
        self._pacer = BurstPacer(period, start)
        self._timeline = Timeline()
        self._arrival = self._paced = self._paced_before = start
        self._least_delay = math.inf  # the least arrival time less frame time so far
        self._last_stamp = -math.inf
        self._failed_to_rise: deque[bool] = deque(maxlen=_STAMPS)

    def arrived(self, now: float) -> float:
        """Note each frame as it arrives, also one that will be skipped. Returns its paced time."""
        self._arrival, self._paced = now, self._pacer.capture_time(now)
        return self._paced

    def place(self, stamp: float | None) -> float:
        """The time of the frame that is given out now, in seconds since the first."""
        if stamp is not None:
            self._failed_to_rise.append(stamp <= self._last_stamp)
            self._last_stamp = stamp
        if self._failed_to_rise.count(True) > 1:
            stamp = None
        step, self._paced_before = self._paced - self._paced_before, self._paced
        elapsed = self._arrival - self._least_delay - (self._timeline.last or 0.0)
        seconds = self._timeline.place(stamp, max(step, _MIN_STEP), max(elapsed, 0) + _MAX_AHEAD)
        self._least_delay = min(self._least_delay, self._arrival - seconds)
        return seconds


class IdleThrottle:
    """While idle, lets one frame through every `gap` seconds. The others do not count as drops."""

    def __init__(self, gap: float = 0.16) -> None:
        self._gap = gap
        self._given_at = -math.inf

    def skips(self, seconds: float, idle: bool) -> bool:
        if idle and 0 <= seconds - self._given_at < self._gap:
            return True
        self._given_at = seconds
        return False
