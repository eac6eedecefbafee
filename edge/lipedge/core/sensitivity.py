"""How evidence becomes a confidence, and the one setting that trades misses for wrong commands."""

import math

SENSITIVITY = 0.5
USUAL_THRESHOLD = 0.5  # of every profile; a model has its own
ONLY_ASKED = USUAL_THRESHOLD / 2  # the most confidence for a command that is contradicted
# The log odds that speech is a command, before its lips are read. They are 1 to 5 for any speech.
PRIOR = math.log(1 / 5)

_MOST = 0.98  # Even at the ends, some speech is read and some is not.


def sigmoid(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)


def threshold_for(sensitivity: float, usual: float = USUAL_THRESHOLD) -> float:
    """The least confidence that gives text. `usual` is that at the default sensitivity."""
    if not 0 <= sensitivity <= 1:
        raise ValueError(f"the sensitivity is from 0 to 1, not {sensitivity}")
    sensitivity = min(max(sensitivity, 1 - _MOST), _MOST)
    against = usual * (1 - sensitivity)
    return against / (against + (1 - usual) * sensitivity)
