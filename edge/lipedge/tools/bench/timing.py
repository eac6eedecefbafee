"""Times several ways of doing the same work against each other."""

import random
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from lipedge.tools.bench.board import OtherWork, busy_note

_LEAST_ROUNDS = 7
_SECONDS = 0.3  # at least; long enough to notice other work
_ENOUGH_ROUNDS = 200
_PATIENT_SECONDS = 2.0  # after which the least number of rounds is enough


@dataclass(frozen=True, slots=True)
class Latency:
    """The quartiles of one call's time, in seconds."""

    low: float
    median: float
    high: float

    def __str__(self) -> str:
        return f"{self.median * 1e3:.3f} ms ({self.low * 1e3:.3f} to {self.high * 1e3:.3f})"


@dataclass(frozen=True, slots=True)
class LatencyPair:
    before: Latency
    after: Latency
    rounds: int
    other_cores: float | None  # that other work kept busy meanwhile

    @property
    def change(self) -> str:
        """`after` as a share of `before`, but only if the timings can show it."""
        if busy_note(self.other_cores):
            return "machine busy"
        if self.after.low <= self.before.high and self.before.low <= self.after.high:
            return "no clear change"
        return f"{self.after.median / self.before.median:.0%}"


@dataclass(frozen=True, slots=True)
class SpeedUp:
    """Over the rounds."""

    lowest: float
    median: float
    highest: float

    def __str__(self) -> str:
        return f"{self.median:.2f} times as fast ({self.lowest:.2f} to {self.highest:.2f})"


@dataclass(frozen=True, slots=True)
class Timings:
    seconds: dict[str, list[float]]  # of each round, by the work's name
    other_cores: float | None

    def latency(self, name: str) -> Latency:
        return Latency(*np.percentile(self.seconds[name], [25, 50, 75]).tolist())

    def pair(self, before: str, after: str) -> LatencyPair:
        rounds = len(self.seconds[before])
        return LatencyPair(self.latency(before), self.latency(after), rounds, self.other_cores)

    def speed_up(self, name: str, over: str) -> SpeedUp:
        """Each ratio is taken within one round, in which the machine was equally fast for both."""
        ratios = np.divide(self.seconds[over], self.seconds[name]).tolist()
        return SpeedUp(min(ratios), statistics.median(ratios), max(ratios))


def time_in_turns(
    works: Mapping[str, Callable[[int], object]],
    rounds: int | None = None,
    clock: Callable[[], float] = time.perf_counter,
) -> Timings:
    """Call each work once a round, with the round's number. Without `rounds`, for about 2 s.

    Their order in each round is random. In a fixed order, one of them can meet the end of the
    scheduler's time slice in most rounds.
    """
    for work in works.values():
        work(0)  # The first call allocates memory, fills caches and may compile.
    seconds: dict[str, list[float]] = {name: [] for name in works}
    order, other_work, began, done = random.Random(0), OtherWork(), time.perf_counter(), 0
    while done < rounds if rounds else _needs_more(done, time.perf_counter() - began):
        for name in order.sample(list(works), len(works)):
            start = clock()
            works[name](done)
            seconds[name].append(clock() - start)
        done += 1
    return Timings(seconds, other_work.cores())


def _needs_more(rounds: int, seconds: float) -> bool:
    wanted = _ENOUGH_ROUNDS if seconds < _PATIENT_SECONDS else _LEAST_ROUNDS
    return rounds < wanted or seconds < _SECONDS
