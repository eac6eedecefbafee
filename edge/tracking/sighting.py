"""A face in a picture, and how far another resembles it."""

from dataclasses import dataclass

import cv2
import numpy as np

from lipedge.edge.frame import Frame, Pixels
from lipedge.edge.region import Region, cut_grey

# Seconds apart and in the same pose, one person's likeness is over 0.9. Two people's seldom
# passes 0.8. That settles a mix-up, and is far too weak to recognise anyone.
ALIKE = 0.85


@dataclass(frozen=True, slots=True)
class Sighting:
    picture: Pixels
    square: Region
    time: float

    def likeness(self, other: "Sighting") -> float:
        """The correlation of the two faces above the mouth, from -1 to 1."""
        return float(cv2.matchTemplate(self._looks(), other._looks(), cv2.TM_CCOEFF_NORMED).item())

    def _looks(self) -> np.ndarray:
        upper = self.square.moved(0, -0.12 * self.square.width).scaled(0.6, 0.5)
        grey = cut_grey(Frame(self.picture, self.time), upper, 16, 14)
        return cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.6)
