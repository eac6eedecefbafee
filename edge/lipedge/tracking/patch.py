"""The small grey patch of the nose and lips that the tracker cuts from each frame.

Following the head, noticing a cover and noticing speech all read this one patch.
"""

import math

import cv2
import numpy as np

from lipedge.core.frame import Floats, Frame, Pixels
from lipedge.core.geometry import Region
from lipedge.tracking.crop import cut_grey

CELL = 1 / 32  # of the mouth region's width
_COLUMNS, _ROWS_ABOVE, _ROWS_BELOW = 40, 26, 16  # cells around the mouth region's centre
NOSE_CELLS = 18  # each way
LIPS_ROWS, LIPS_COLUMNS = 30, _COLUMNS  # The lips with the nostrils, cheeks and chin.
LIPS_BELOW = (_ROWS_BELOW - LIPS_ROWS / 2) * CELL  # from the mouth region's centre to theirs
CONTRAST_SHAPE = 24, 32
_NOSE, _LIPS = np.s_[:NOSE_CELLS, 11 : 11 + NOSE_CELLS], np.s_[18:36, 8:32]

# The offset keeps the noise in the darkest pixels from passing for detail.
_LOGS = np.log((np.arange(256, dtype=np.float32) + 4) / 100)
_LEAST_CONTRAST = 0.005  # keeps the noise of a blank patch from being stretched into detail


class Blur:
    """A Gaussian of `sigma` cells that also resizes, for patches of one shape.

    With several sigmas it is their mean. It uses matrix products, since OpenCV's filters spend
    most of their time setting up.
    """

    def __init__(self, shape: tuple[int, int], result: tuple[int, int], *sigmas: float) -> None:
        down, self._across = (
            np.mean([_blur_weights(before, after, sigma) for sigma in sigmas], axis=0)
            for before, after in zip(shape, result, strict=True)
        )
        self._down = down.T.copy()

    def __call__(self, patch: Floats) -> Floats:
        blurred: Floats = self._down.dot(patch).dot(self._across)
        return blurred


def _blur_weights(length: int, result: int, sigma: float) -> Floats:
    kernel = cv2.getGaussianKernel(2 * round(3 * sigma) + 1, sigma)
    blurred = cv2.filter2D(np.eye(length, dtype=np.float32), -1, kernel.T)
    resized = cv2.resize(blurred, (result, length), interpolation=cv2.INTER_AREA)
    return np.asarray(resized, np.float32)


_NOSE_BLUR = Blur((NOSE_CELLS, NOSE_CELLS), (NOSE_CELLS, NOSE_CELLS), 0.7)
_FINE = Blur((LIPS_ROWS, LIPS_COLUMNS), CONTRAST_SHAPE, 0.6)
_COARSE = Blur((LIPS_ROWS, LIPS_COLUMNS), CONTRAST_SHAPE, 3.5)
_NEARBY = Blur(CONTRAST_SHAPE, CONTRAST_SHAPE, 3, 3, 12)


def log_levels(grey: Pixels) -> Floats:
    """Light multiplies grey levels. In their logarithm it is added, so it can be subtracted."""
    return np.asarray(cv2.LUT(grey, _LOGS), np.float32)


def local_contrast(levels: Floats) -> Floats:
    """From LIPS_ROWS × LIPS_COLUMNS log levels to CONTRAST_SHAPE values with a spread of about 1.

    Light, shade and the tone of the skin hardly change it. Each part is scaled by the contrast near
    it, or a white collar beside a dark face would leave the lips too faint to see.
    """
    contrast = _FINE(levels) - _COARSE(levels)
    return contrast / (_NEARBY(np.abs(contrast)) + _LEAST_CONTRAST)


class FacePatch:
    def __init__(self, frame: Frame, mouth: Region) -> None:
        cell, rows = CELL * mouth.width, _ROWS_ABOVE + _ROWS_BELOW
        up = (_ROWS_ABOVE - _ROWS_BELOW) / 2 * cell
        x, y = mouth.x + math.sin(mouth.angle) * up, mouth.y - math.cos(mouth.angle) * up
        region = Region(x, y, _COLUMNS * cell, rows * cell, mouth.angle)
        self._levels = log_levels(cut_grey(frame, region, _COLUMNS, rows, samples=3))

    def nose(self) -> Floats:
        """NOSE_CELLS × NOSE_CELLS log levels."""
        return _NOSE_BLUR(self._levels[_NOSE])

    def lips(self) -> Floats:
        """The log levels of the lips alone."""
        return self._levels[_LIPS]

    def contrast(self) -> Floats:
        """The lips and their surroundings, in local contrast."""
        return local_contrast(self._levels[-LIPS_ROWS:])
