"""Lines an utterance's mouth up with the one that was taught.

A camera that is put back a little to the side, or nearer, moves every feature to another cell.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from lipedge.core.frame import Floats, Pixels
from lipedge.crops.features import CROP

_SCALES = np.exp(np.linspace(-0.24, 0.24, 9)).tolist()
_REACH = (9, 13)  # pixels down and across that the mouth may have moved
_SAME_FACE = 0.55  # correlation; under it, the best fit is chance
# How much better than none a fit must be. A word said with wide lips looks a little like a nearer
# camera, so an offset that is only likely must be checked in another way.
CERTAIN = 0.2
LIKELY = 0.06


@dataclass(frozen=True, slots=True)
class CropOffset:
    """Where the taught crop lies in another."""

    across: float = 0.0  # pixels
    down: float = 0.0
    scale: float = 1.0

    def undo(self, crop: Pixels | Floats) -> np.ndarray:
        x, y = (1 - self.scale) * (np.array([CROP.width, CROP.height]) - 1) / 2
        matrix = np.array([[self.scale, 0, x + self.across], [0, self.scale, y + self.down]])
        flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (CROP.width, CROP.height)
        return cv2.warpAffine(crop, matrix, size, None, flags, cv2.BORDER_REPLICATE)


def mean_crop(crops: Sequence[Pixels] | Pixels) -> Floats:
    return np.asarray(np.mean(crops, axis=0, dtype=np.float32))


def face_of(mean: Floats) -> Floats:
    """A mean crop with its light taken out."""
    detail = mean - cv2.GaussianBlur(mean, (0, 0), 5)
    nearby = np.asarray(cv2.GaussianBlur(detail**2, (0, 0), 5), np.float32)
    even = detail / np.sqrt(nearby + 0.3 * nearby.mean() + 1e-3)
    return np.asarray(cv2.GaussianBlur(even, (0, 0), 1.2), np.float32)


def most_typical(faces: Sequence[Floats]) -> int:
    rows = np.stack([face.ravel() for face in faces])
    return int((rows @ rows.sum(axis=0) / (np.linalg.norm(rows, axis=1) + 1e-6)).argmax())


def find_offset(face: Floats, taught: Floats, gain: float = CERTAIN) -> CropOffset | None:
    """Return None if the crop is best left as it is."""
    down, across = _REACH
    middle = taught[down:-down, across:-across]
    in_place = face[down:-down, across:-across]
    as_it_is = float(cv2.matchTemplate(in_place, middle, cv2.TM_CCOEFF_NORMED)[0, 0])
    best, offset = max(as_it_is + gain, _SAME_FACE), None
    for scale in _SCALES if best < 1 else []:
        fits = cv2.matchTemplate(CropOffset(scale=scale).undo(face), middle, cv2.TM_CCOEFF_NORMED)
        _, fit, _, (x, y) = cv2.minMaxLoc(fits)
        if fit > best:
            best, offset = fit, CropOffset((x - across) * scale, (y - down) * scale, scale)
    return offset
