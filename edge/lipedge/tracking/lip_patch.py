"""A small picture of the lips in local contrast, which light and shade hardly change."""

from dataclasses import dataclass

import cv2
import numpy as np

from lipedge.core.frame import Floats, Frame, Pixels
from lipedge.core.geometry import Region
from lipedge.tracking.crop import cut_grey
from lipedge.tracking.filters import Blur, log_levels

COLUMNS, ROWS = 32, 24
CELL = 1 / 25  # of the mouth region's width. The patch holds the nostrils, cheeks and chin too.

_FINE, _COARSE = Blur(ROWS, COLUMNS, 0.6), Blur(ROWS, COLUMNS, 2.5)
_LEAST_CONTRAST = 0.005  # keeps the noise of a blank patch from being stretched into detail

_LIPS = np.s_[8:19, 8:24]
_CHEEKS = np.s_[:7]  # and the nostrils
_UNCHANGED = 0.1  # mean squared change of the whole patch
_SPEECH = 0.12  # mean squared change on the lips, beyond that of the cheeks


@dataclass(frozen=True, slots=True)
class LipPatch:
    cells: Floats  # ROWS × COLUMNS, with a spread of about 1

    @classmethod
    def cut(cls, frame: Frame, mouth: Region) -> "LipPatch":
        cell = CELL * mouth.width
        region = Region(mouth.x, mouth.y, COLUMNS * cell, ROWS * cell, mouth.angle)
        return cls.of(cut_grey(frame, region, COLUMNS, ROWS, samples=3))

    @classmethod
    def of(cls, grey: Pixels) -> "LipPatch":
        levels = log_levels(grey)
        contrast = _FINE(levels) - _COARSE(levels)
        spread = cv2.norm(contrast) / contrast.size**0.5
        return cls(contrast * np.float32(1 / (spread + _LEAST_CONTRAST)))

    def differs_from(self, other: "LipPatch") -> bool:
        return cv2.norm(self.cells, other.cells, cv2.NORM_L2SQR) > _UNCHANGED * self.cells.size

    def moved_since(self, earlier: "LipPatch") -> bool:
        """Noise and a shaking head change the cheeks as much as the lips. Speech does not."""
        change = np.square(self.cells - earlier.cells)
        return cv2.mean(change[_LIPS])[0] - 2 * cv2.mean(change[_CHEEKS])[0] > _SPEECH
