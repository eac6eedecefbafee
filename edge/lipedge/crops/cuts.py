"""Notices a cut in a stream of mouth crops, as where two clips were joined."""

import functools
from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

from lipedge.core.frame import Floats, Pixels

_RECENT = 4  # crops whose changes say how much is usual
_OVER_RECENT = 2.0
_LEAST_CHANGE = 0.15  # grey levels, added to the usual change
# Fast lips in a tight crop also change nearly all of it, but they were moving just before. So a cut
# must reach this share of the largest local changes in the recent crops.
_OF_RECENT_PEAK = 0.33
_LONGEST = 2  # crops; resampling may blend a cut over two


class CutDetector:
    """Lips change a part of the crop, and a shake shifts it. A cut changes nearly all of it."""

    def __init__(self) -> None:
        self._last: list[Pixels] = []
        self._changes: deque[float] = deque(maxlen=_RECENT)
        self._peaks: deque[float] = deque(maxlen=_RECENT)
        self._cuts_in_a_row = 0

    def push(self, crops: Sequence[Pixels]) -> list[int]:
        """Take the next crops, and return the place of each that follows a cut."""
        first, crops = 1 - len(self._last), [*self._last, *crops]
        self._last = crops[-1:]
        changes = _changes(np.array(crops, np.float32)) if len(crops) > 1 else []
        return [place for place, each in enumerate(changes, first) if self._is_cut(*each)]

    def _is_cut(self, change: float, peak: float) -> bool:
        if (
            len(self._changes) == _RECENT
            and self._cuts_in_a_row < _LONGEST
            and change > _OVER_RECENT * (max(self._changes) + _LEAST_CHANGE)
            and change > _OF_RECENT_PEAK * max(self._peaks)
        ):
            self._cuts_in_a_row += 1
            return True
        self._cuts_in_a_row = 0
        self._changes.append(change)
        self._peaks.append(peak)
        return False


@functools.cache
def _shrinking(length: int) -> Floats:
    """The matrix that blurs a line and halves its length."""
    return np.array(cv2.GaussianBlur(np.eye(length, dtype=np.float32), (1, 5), 1)[::2])


def _changes(crops: Floats) -> list[list[float]]:
    """From each crop to the next: the change that three pixels in four exceed, and one in twenty.

    A pixel's change is taken with or without the best small shift, whichever is less.
    """
    count, height, width = crops.shape
    small = _shrinking(height) @ crops @ _shrinking(width).T
    both = small[1:] + small[:-1]
    change = (small[1:] - small[:-1])[:, 1:-1, 1:-1]
    across, down = both[:, 1:-1, 2:] - both[:, 1:-1, :-2], both[:, 2:, 1:-1] - both[:, :-2, 1:-1]
    rows = np.concatenate([change, across, down], axis=1).reshape(count - 1, 3, -1)
    weights = []
    for (xt, xx, xy), (yt, _, yy) in (rows[:, 1:] @ rows.transpose(0, 2, 1)).tolist():
        xx, yy = xx + 1, yy + 1
        determinant = max(xx * yy - xy * xy, 1)
        shift = (xy * yt - yy * xt) / determinant, (xy * xt - xx * yt) / determinant
        weights.append([[1, 0, 0], [1, *shift]])
    left = np.abs(np.array(weights, np.float32) @ rows).min(axis=1)
    left.sort()
    pixels = left.shape[1]
    changes: list[list[float]] = left[:, [pixels // 4, pixels * 19 // 20]].tolist()
    return changes
