"""Chooses the confidence under which a sentence model says "not sure"."""

from collections.abc import Sequence

import numpy as np

# The least threshold a model gets. Validation clips hold no strangers and no chatter, so they can
# show that a model needs more caution, never that it needs less.
FLOOR = 0.5
_LET_THROUGH = 0.02  # the share of known-bad answers that may pass


def choose_threshold(bad: Sequence[float]) -> float:
    """`bad` holds the confidences of answers that should have been "not sure"."""
    if not bad:
        return FLOOR
    highest = float(np.quantile(bad, 1 - _LET_THROUGH, method="higher"))
    return min(max(FLOOR, round(highest + 0.001, 3)), 1.0)
