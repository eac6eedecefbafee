"""Cuts speech that is too long for a model at its quietest points."""

import numpy as np

from lipedge.core.frame import Floats
from lipedge.crops.activity import smoothed

# In steps. Lips stop for a moment inside each word, and a pause between words lasts longer.
_PAUSE_SPREAD = 2.5


def quietest(activity: Floats, earliest: int, latest: int) -> int:
    """The step of least movement, from `earliest` to `latest`."""
    return earliest + int(np.argmin(smoothed(activity, _PAUSE_SPREAD)[earliest : latest + 1]))


def pieces(activity: Floats, most: int) -> list[slice]:
    """Consecutive slices of up to `most` steps, which together hold every step."""
    least, start, found = max(most // 3, 1), 0, []
    while (left := len(activity) - start) > most:
        end = quietest(activity, start + least, start + min(most, left - least))
        found.append(slice(start, end))
        start = end
    return [*found, slice(start, len(activity))]
