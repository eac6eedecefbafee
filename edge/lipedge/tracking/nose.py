"""Follows the head between two runs of Face Mesh, at a fraction of the cost."""

import math

import cv2
import numpy as np

from lipedge.core.frame import Floats, Frame
from lipedge.core.geometry import Region
from lipedge.tracking.crop import cut_grey
from lipedge.tracking.filters import Blur, log_levels

# The patch, in mouth-region widths. It holds the nose, which neither blinks nor speaks.
_SIDE = 0.55
_ABOVE_MOUTH = 0.52
_PIXELS = 20
_BLUR = Blur(2 * _PIXELS, 2 * _PIXELS, 1.5, step=2)

_MAX_SHIFT = 0.6  # patch pixels; one linear step is not accurate further than this
_MAX_STEPS = 4
_MAX_RESIDUAL = 0.3  # of the patch's contrast; beyond it, the change is more than a shift
_ALIKE = 0.6  # a correlation that the same nose keeps through a turn or a grimace


def _light_patterns(degree: int) -> Floats:
    """Orthonormal rows that span all smooth fields of light over the patch."""
    down, across = np.mgrid[-1 : 1 : _PIXELS * 1j, -1 : 1 : _PIXELS * 1j].reshape(2, -1)
    terms = [across**i * down**j for i in range(degree + 1) for j in range(degree + 1 - i)]
    return np.ascontiguousarray(np.linalg.qr(np.transpose(terms))[0].T, np.float32)


_LIGHT = _light_patterns(3)


class NoseLock:
    """The nose as it looked when the mouth was at `mouth`. Lucas-Kanade steps find it again.

    Any smooth field of light is removed first, or a passing shadow would pass for movement.
    """

    def __init__(self, frame: Frame, mouth: Region) -> None:
        self.mouth = mouth
        self.changed = False  # whether the nose, when last found, had done more than shift
        patch = _patch(frame, mouth)
        slopes = [cv2.Sobel(patch, -1, *axis, scale=-1 / 8) for axis in ((1, 0), (0, 1))]
        basis = np.reshape([*slopes, patch], (3, -1))
        basis -= basis @ _LIGHT.T @ _LIGHT
        products = (basis @ basis.T).astype(np.float64)
        self._energy = float(products[2, 2])
        inverse = cv2.invert(products, flags=cv2.DECOMP_CHOLESKY)[1]
        # One product with these rows gives all that a step needs.
        self._rows = np.vstack([inverse @ basis, basis, _LIGHT], dtype=np.float32)

    def find(self, frame: Frame) -> Region | None:
        """Return where the mouth is now, or None if only Face Mesh can tell."""
        mouth, scale = self.mouth, _SIDE * self.mouth.width / _PIXELS
        for _ in range(_MAX_STEPS):
            (across, down, gain), overlap, energy = self._compare(frame, mouth)
            explained = across * overlap[0] + down * overlap[1] + gain * overlap[2]
            if gain <= 0 or not 0 < _ALIKE**2 * energy < explained:
                return None
            mouth = mouth.moved(across / gain * scale, down / gain * scale)
            if math.hypot(across, down) < _MAX_SHIFT * gain:
                self.mouth = mouth
                self.changed = energy - explained > _MAX_RESIDUAL**2 * energy
                return mouth
        return None

    def resembles(self, frame: Frame, mouth: Region) -> bool:
        _, overlap, energy = self._compare(frame, mouth)
        return energy > 0 and overlap[2] > _ALIKE * math.sqrt(self._energy * energy)

    def _compare(self, frame: Frame, mouth: Region) -> tuple[list[float], list[float], float]:
        """The patch's least-squares fit, its products with the basis, and its sum of squares."""
        patch = _patch(frame, mouth).ravel()
        products = (self._rows @ patch).tolist()
        return products[:3], products[3:6], float(patch @ patch) - math.hypot(*products[6:]) ** 2


def _patch(frame: Frame, mouth: Region) -> Floats:
    side, above = _SIDE * mouth.width, _ABOVE_MOUTH * mouth.width
    x, y = mouth.x + math.sin(mouth.angle) * above, mouth.y - math.cos(mouth.angle) * above
    nose = Region(x, y, side, side, mouth.angle)
    return _BLUR(log_levels(cut_grey(frame, nose, 2 * _PIXELS, 2 * _PIXELS, samples=3)))
