"""Follows the head between two runs of Face Mesh, at a fraction of the cost."""

import math

import cv2
import numpy as np

from lipedge.edge.frame import Floats, Pixels
from lipedge.edge.region import Region, cut_averaged

# The patch, in mouth-region widths. It holds the nose, which neither blinks nor speaks.
_SIDE = 0.55
_ABOVE_MOUTH = 0.52
_PIXELS = 20

_MAX_SHIFT = 0.8  # patch pixels; one linear step is not accurate further than this
_MAX_RESIDUAL = 0.2  # of the patch's contrast; beyond it, the change is more than a shift


class NoseLock:
    """The nose as it looked when the mouth was at `mouth`. One Lucas-Kanade step finds it again."""

    def __init__(self, pixels: Pixels, mouth: Region) -> None:
        self._mouth = mouth
        side = _SIDE * mouth.width
        self._nose = Region(mouth.x, mouth.y, side, side, mouth.angle).moved(
            0, -_ABOVE_MOUTH * mouth.width
        )
        patch = self._patch(pixels)
        self._template = patch.ravel()
        self._contrast = float(patch.std())
        across, down = (cv2.Sobel(patch, -1, dx, 1 - dx, scale=1 / 8).ravel() for dx in (1, 0))
        # The last two let exposure change without passing for movement.
        self._basis = np.stack([-across, -down, self._template, np.ones_like(across)])
        self._normal = (self._basis @ self._basis.T).astype(np.float64) + 1e-3 * np.eye(4)

    def find(self, pixels: Pixels) -> Region | None:
        """Return where the mouth is now, or None if only Face Mesh can tell."""
        change = self._patch(pixels).ravel() - self._template
        fit = np.linalg.solve(self._normal, self._basis @ change)
        across, down, gain, _ = fit.tolist()
        residual = float((change - fit @ self._basis).std())
        if not (
            math.hypot(across, down) < _MAX_SHIFT
            and residual < _MAX_RESIDUAL * self._contrast
            and abs(gain) < 0.25
        ):
            return None
        scale = self._nose.width / _PIXELS
        return self._mouth.moved(across * scale, down * scale)

    def _patch(self, pixels: Pixels) -> Floats:
        grey = cv2.cvtColor(cut_averaged(pixels, self._nose, _PIXELS, _PIXELS), cv2.COLOR_BGR2GRAY)
        return np.asarray(cv2.GaussianBlur(grey.astype(np.float32), (3, 3), 0), np.float32)
