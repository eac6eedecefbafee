"""Compares the picture of a mouth with the taught one: where it lies, and how alike they look.

A camera that is put back a little to the side, nearer or turned moves every feature to another
cell, so crops from a fixed box are moved back before they are described.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from lipedge.core.frame import Floats, Pixels
from lipedge.crops.features import unit

SAME_FACE = 0.55  # the correlation of two appearances, under which a match is chance

_SCALES = np.exp(np.linspace(-0.24, 0.24, 7)).tolist()
_DEGREES = (-20, -10, 0, 10, 20)
_REACH = (5, 7)  # pixels of an appearance, down and across, that the mouth may have moved
_LEAST_GAIN = (
    0.08  # in correlation. A word said with wide lips looks a little like a nearer camera.
)


def appearance_of(crops: Sequence[Pixels] | Pixels | Floats) -> Floats:
    """The mean crop at half its size, with its light taken out."""
    mean = np.asarray(np.mean(crops, axis=0, dtype=np.float32))
    small = cv2.resize(mean, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    detail = small - cv2.GaussianBlur(small, (0, 0), 2.5)
    nearby = np.asarray(cv2.GaussianBlur(detail**2, (0, 0), 2.5), np.float32)
    even = detail / np.sqrt(nearby + 0.3 * nearby.mean() + 1e-3)
    return np.asarray(cv2.GaussianBlur(even, (0, 0), 0.6), np.float32)


def centred_rows(appearances: Sequence[Floats]) -> Floats:
    """Their products are correlations. The edges show a collar or the background, so they go."""
    rows = np.array([each[3:-3, 4:-4].ravel() for each in appearances])
    return unit(rows - rows.mean(axis=1, keepdims=True))


def correlations(appearance: Floats, others: Sequence[Floats]) -> Floats:
    found: Floats = centred_rows(others) @ centred_rows([appearance])[0]
    return found


def most_typical(appearances: Sequence[Floats]) -> int:
    return int(correlations(np.mean(appearances, axis=0), appearances).argmax())


@dataclass(frozen=True, slots=True)
class CropOffset:
    """Where the taught crop lies in another."""

    scale: float = 1.0
    degrees: float = 0.0
    across: float = 0.0  # as a share of the crop's width, along the taught crop's axes
    down: float = 0.0  # likewise

    def undo(self, crop: Pixels | Floats) -> np.ndarray:
        height, width = crop.shape
        centre = (width - 1) / 2, (height - 1) / 2
        matrix = np.array(cv2.getRotationMatrix2D(centre, self.degrees, self.scale))
        matrix[:, 2] += matrix[:, :2] @ (self.across * width, self.down * width)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(crop, matrix, (width, height), None, flags, cv2.BORDER_REPLICATE)


def find_offset(seen: Floats, taught: Floats) -> CropOffset | None:
    """From two appearances. None if the crop is best left as it is."""
    least = max(float(correlations(seen, [taught])[0]) + _LEAST_GAIN, SAME_FACE)
    if least >= 1:
        return None
    down, across = _REACH
    middle, width = taught[down:-down, across:-across], seen.shape[1]
    best, offset = -1.0, CropOffset()
    for scale, degrees in itertools.product(_SCALES, _DEGREES):
        turned = CropOffset(scale, degrees).undo(seen)
        _, fit, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(turned, middle, cv2.TM_CCOEFF_NORMED))
        if fit > best:
            best, offset = fit, CropOffset(scale, degrees, (x - across) / width, (y - down) / width)
    return offset if correlations(offset.undo(seen), [taught])[0] > least else None
