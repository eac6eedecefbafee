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
from lipedge.tracking.patch import FacePatch

GRAPHS = Path(__file__).parents[1] / "models" / "cover"

# The mouth is covered when the log odds, less this share of those of the earlier lips, pass the
# limit. So a face that the network is less sure of needs more evidence.
_OWN_SHARE, _COVERED = 0.3, 4.0
_USUAL_ODDS = -7.0  # of most faces. It stands for the earlier lips until they have been seen.
_REFERENCE_SECONDS = 1.0  # between the pictures of visible lips that are kept
_STALE_SECONDS = 10.0  # after which the light and the pose may be too different to compare
# The network looks again once the lips' levels have changed by this share of their spread. A cover
# changes them by the whole spread or more. Within these log odds of the limit, it looks sooner.
_CHANGED, _CLEAR = 0.75, 9.0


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

    contrast: Floats
    odds: float  # of a cover, which the network gave them
    time: float


class CoverDetector:
    """For one face."""

    def __init__(self, network: LipsNetwork) -> None:
        self._network = network
        self._references: deque[_Reference] = deque(maxlen=2)  # oldest first
        self._judged: Floats | None = None  # the lips at the network's last look, unless covered
        self._allowed_change = 0.0  # from those

    def is_covered(self, patch: FacePatch, time: float) -> bool:
        lips, judged, references = patch.lips(), self._judged, self._references
        age = abs(time - references[-1].time) if references else math.inf
        change = math.inf if judged is None else cv2.norm(lips - judged)
        if change < self._allowed_change and age < _REFERENCE_SECONDS:
            return False
        if age > _STALE_SECONDS:
            references.clear()
        contrast = patch.contrast()
        earlier = references[0] if references else _Reference(contrast, _USUAL_ODDS, time)
        odds = self._network.hidden(contrast, earlier.contrast)
        margin = _COVERED - (odds - _OWN_SHARE * earlier.odds)
        if margin < 0:
            self._judged = None
            return True
        spread = cv2.meanStdDev(lips)[1].item() * math.sqrt(lips.size)
        self._judged, self._allowed_change = lips, _CHANGED * min(margin / _CLEAR, 1) * spread
        if age >= _REFERENCE_SECONDS:
            references.append(_Reference(contrast, odds, time))
        return False
