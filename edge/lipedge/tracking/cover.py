"""Notices a hand, a cup or a scarf in front of the mouth.

Face Mesh cannot tell: it draws lips on whatever is there. A small network compares the lips with
the same face a second or two earlier, so lips that are merely unusual do not pass for a cover.
"""

import math
from collections import deque
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from lipedge.core.frame import Floats
from lipedge.engines import engine_loader

GRAPHS = Path(__file__).parents[1] / "models" / "cover"

# The mouth is covered when the log odds, less this share of those of the earlier lips, pass the
# limit. So a face that the network is less sure of needs more evidence.
_OWN_SHARE, _COVERED = 0.3, 4.0
_USUAL_ODDS = -7.0  # of most faces. It stands for the earlier lips until they have been seen.
_REFERENCE_SECONDS = 1.0  # between the pictures of visible lips that are kept
_STALE_SECONDS = 10.0  # after which the light and the pose may be too different to compare
_CHANGED = 0.3  # mean squared change under which the network need not look again


class LipsNetwork:
    def __init__(self, name: str) -> None:
        # It is too small to gain from a GPU.
        self._engine = engine_loader("cpu")(GRAPHS / f"{name}.onnx")

    def hidden(self, *pictures: Floats) -> float:
        """The log odds that the first picture, in local contrast, shows no lips."""
        return float(self._engine.run({"lips": np.array([pictures])})["hidden"].item())

    def close(self) -> None:
        self._engine.close()


@dataclass(frozen=True, slots=True)
class _Reference:
    """Lips that were visible."""

    lips: Floats
    odds: float  # of a cover, which the network gave them
    time: float


class CoverDetector:
    """For one face."""

    def __init__(self, network: LipsNetwork) -> None:
        self._network = network
        self._references: deque[_Reference] = deque(maxlen=2)  # oldest first
        self._visible: Floats | None = None  # what the network last judged, if it saw lips

    def is_covered(self, lips: Floats, time: float) -> bool:
        visible, references = self._visible, self._references
        age = abs(time - references[-1].time) if references else math.inf
        change = math.inf if visible is None else cv2.norm(lips, visible, cv2.NORM_L2SQR)
        if change < _CHANGED * lips.size and age < _REFERENCE_SECONDS:
            return False
        if age > _STALE_SECONDS:
            references.clear()
        earlier = references[0] if references else _Reference(lips, _USUAL_ODDS, time)
        odds = self._network.hidden(lips, earlier.lips)
        if odds - _OWN_SHARE * earlier.odds > _COVERED:
            self._visible = None
            return True
        self._visible = lips
        if age >= _REFERENCE_SECONDS:
            references.append(_Reference(lips, odds, time))
        return False
