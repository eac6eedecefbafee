"""From face landmarks to a steady mouth region. Both face trackers share it."""

import math

import numpy as np

from lipedge.edge.frame import Floats
from lipedge.edge.region import Region

# Face Mesh's numbering. Left and right are the picture's.
LEFT_EYE_CORNERS = [33, 133]
RIGHT_EYE_CORNERS = [263, 362]
# Anchored under the nose: a box that follows the lips cancels the movement we read, and the
# nose's tip stands so far out that it swings off the mouth when the head turns.
_NOSE_BASE = [2, 97, 98, 326, 327]

# In distances between the eyes' centres. Every stored crop and trained model depends on these.
_WIDTH = 1.26
_HEIGHT = 0.84
_BELOW_NOSE = 0.42

# Per channel (x, y, log width, angle): the error, in region widths or radians, that is twice
# anything landmarks jitter by. From there on the filter follows at once.
_REAL_MOVE = np.array([0.025, 0.025, 0.06, 0.06])
_SETTLE_SECONDS = np.array([0.15, 0.15, 0.5, 0.3])


def mouth_region(landmarks: Floats) -> Region:
    """Place the mouth from 468 or more landmarks (x, y and depth, all in pixels)."""
    eyes = (landmarks[RIGHT_EYE_CORNERS] - landmarks[LEFT_EYE_CORNERS]).mean(axis=0).tolist()
    span = math.hypot(*eyes)  # With depth, so that a turned head keeps its size.
    angle = math.atan2(eyes[1], eyes[0])
    x, y, _ = landmarks[_NOSE_BASE].mean(axis=0).tolist()
    drop = _BELOW_NOSE * span
    x, y = x - drop * math.sin(angle), y + drop * math.cos(angle)
    return Region(x, y, _WIDTH * span, _HEIGHT * span, angle)


class RegionSmoother:
    """Averages jitter away, yet never trails a real move by more than a jitter's width."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._state = np.zeros(4)
        self._time: float | None = None

    def smooth(self, region: Region, time: float) -> Region:
        seen = np.array([region.x, region.y, math.log(region.width), region.angle])
        if self._time is None:
            self._state = seen
        else:
            error = seen - self._state
            error[3] = math.remainder(error[3], math.tau)
            size = np.abs(error) / _REAL_MOVE
            size[:2] = math.hypot(*size[:2]) / region.width
            at_rest = -np.expm1(-max(time - self._time, 0.0) / _SETTLE_SECONDS)
            self._state += error * np.minimum(at_rest + size**2, 1.0)
        self._time = time
        x, y, log_width, angle = self._state.tolist()
        width = math.exp(log_width)
        return Region(x, y, width, width * region.height / region.width, angle)
