"""Notices a cut in a stream of mouth crops, as where two clips were joined."""

import functools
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
        last, self._last = self._last, _levels_and_slopes(crop)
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


def _levels_and_slopes(crop: Pixels) -> Floats:
    """3 × pixels of the blurred crop at half its size: levels, slopes across, and slopes down."""
    down, across = _filters(*crop.shape)
    pictures: Floats = down @ (crop.astype(np.float32) @ across)
    return pictures.reshape(3, -1)


@functools.cache
def _filters(height: int, width: int) -> tuple[Floats, Floats]:
    def level_and_slope(length: int) -> tuple[cv2.typing.MatLike, cv2.typing.MatLike]:
        soft = cv2.GaussianBlur(np.eye(length, dtype=np.float32), (1, 5), 1)[::2]
        return soft[1:-1], soft[2:] - soft[:-2]

    (rows, down), (columns, across) = level_and_slope(height), level_and_slope(width)
    return (
        np.array([rows, rows, down], np.float32),
        np.array([columns.T, across.T, columns.T], np.float32),
    )


def _changes(before: Floats, after: Floats) -> tuple[float, float]:
    """What three pixels in four exceed, and one in twenty, with or without the best small shift."""
    rows = after + before
    change = np.subtract(after[0], before[0], out=rows[0])
    (xt, xx, xy), (yt, _, yy) = rows[1:].dot(rows.T).tolist()
    xx, yy = xx + 1, yy + 1
    determinant = max(xx * yy - xy * xy, 1)
    across, down = (yy * xt - xy * yt) / determinant, (xx * yt - xy * xt) / determinant
    left = np.minimum(np.abs(change), np.abs(np.array([1, -across, -down], np.float32).dot(rows)))
    left.sort()
    return left.item(len(left) // 4), left.item(len(left) * 19 // 20)
