"""Where the mouth is, given a face's landmarks."""

import math

from lipedge.core.frame import Floats
from lipedge.core.geometry import Region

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


def mouth_region(landmarks: Floats) -> Region:
    """Place the mouth from 468 or more landmarks (x, y and depth, all in pixels)."""
    eyes = (landmarks[RIGHT_EYE_CORNERS] - landmarks[LEFT_EYE_CORNERS]).mean(axis=0).tolist()
    span = math.hypot(*eyes)  # With depth, so that a turned head keeps its size.
    angle = math.atan2(eyes[1], eyes[0])
    x, y, _ = landmarks[_NOSE_BASE].mean(axis=0).tolist()
    return Region(x, y, _WIDTH * span, _HEIGHT * span, angle).moved(0, _BELOW_NOSE * span)
