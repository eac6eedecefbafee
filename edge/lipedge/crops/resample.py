"""Turns crops at any times into crops at a model's steady rate."""

from typing import NamedTuple

import numpy as np

from lipedge.core.frame import Floats, Pixels

# Containers round timestamps to a millisecond. A frame this close to a tick is taken as it is.
_ON_TIME = 0.0015


class Sample(NamedTuple):
    crop: Floats  # height × width, and × 3 in colour; levels 0..255
    time: float  # seconds on the source's clock


class Resampler:
    """Blends the two crops on either side of each tick, by their timestamps."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self.reset()

    def reset(self) -> None:
        self._last: Sample | None = None
        self._origin = 0.0
        self._ticks = 0

    def push(self, crop: Pixels, time: float) -> list[Sample]:
        """Return the ticks up to `time`. A crop no later than the last one is ignored."""
        last, new = self._last, Sample(crop.astype(np.float32), time)
        if last is None:
            last, self._origin = new, time
        elif time <= last.time:
            return []
        samples = []
        while (tick := self._origin + self._ticks / self._rate) <= time + _ON_TIME:
            if tick >= time - _ON_TIME:
                blend = new.crop
            else:
                weight = np.float32((tick - last.time) / (time - last.time))
                blend = last.crop + (new.crop - last.crop) * weight
            samples.append(Sample(blend, tick))
            self._ticks += 1
        self._last = new
        return samples
