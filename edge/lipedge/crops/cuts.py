"""Notices a cut in a stream of mouth crops, as where two clips were joined."""

from collections import deque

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
        self._last: Floats | None = None
        self._changes: deque[float] = deque(maxlen=_RECENT)
        self._peaks: deque[float] = deque(maxlen=_RECENT)
        self._cuts_in_a_row = 0

    def push(self, crop: Pixels) -> bool:
        """Whether there is a cut between the last crop and this one."""
        soft = np.asarray(cv2.GaussianBlur(crop.astype(np.float32), (5, 5), 1), np.float32)
        last, self._last = self._last, soft[::2, ::2]
        if last is None:
            return False
        change, peak = _changes(last, self._last)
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


def _changes(before: Floats, after: Floats) -> tuple[float, float]:
    """What three pixels in four exceed, and one in twenty, with or without the best small shift."""
    change, middle = (after - before)[1:-1, 1:-1].ravel(), before + after
    across, down = middle[1:-1, 2:] - middle[1:-1, :-2], middle[2:, 1:-1] - middle[:-2, 1:-1]
    slopes = np.stack([across.ravel(), down.ravel()])
    shift = np.linalg.solve(slopes @ slopes.T + np.eye(2), slopes @ change)
    left = np.minimum(np.abs(change), np.abs(change - shift @ slopes))
    places = [len(left) // 4, len(left) * 19 // 20]
    widespread, peak = np.partition(left, places)[places].tolist()
    return widespread, peak
