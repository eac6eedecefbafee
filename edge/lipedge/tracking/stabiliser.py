"""Follows the head between two runs of Face Mesh, and keeps the mouth region steady."""

import cmath
import math

import cv2
import numpy as np

from lipedge.core.frame import Floats, Frame
from lipedge.core.geometry import Region
from lipedge.tracking.patch import CELL, NOSE_CELLS, FacePatch

_LANDMARK_SECONDS = 1.99  # between landmarks, while the nose only shifts
_EASE_SECONDS = 0.5  # in which a small correction is made
_LARGE = 0.08  # region widths or radians; a correction this large is made at once

_MAX_SHIFT = 0.55  # cells; one linear step is not accurate further than this
_MAX_STEPS = 4
_MAX_RESIDUAL = 0.3  # of the nose's contrast; beyond it, the change is more than a shift
_ALIKE = 0.6  # a correlation that the same nose keeps through a turn or a grimace


class MouthStabiliser:
    """Following the nose is smooth and prompt, but drifts. Landmarks do not, but jitter and cost.

    So the nose moves the region on every frame. Landmarks correct it from time to time, and at once
    when the nose is not found. A small correction is spread over many frames, so that it does not
    look like a movement of the lips.
    """

    def __init__(self) -> None:
        self._nose: _NoseTemplate | None = None
        self._corrected_at = 0.0
        self._followed: Region | None = None  # by the nose, in a frame that needs landmarks too
        # What the last correction has yet to do: a shift, and the logarithm of a zoom and a turn.
        self._shift = self._zoom = 0j

    def follow(self, frame: Frame) -> tuple[Region, FacePatch] | None:
        """Return the mouth and its patch, or None if this frame needs landmarks for `correct`."""
        if (nose := self._nose) is None:
            return None
        patch, age = nose.find(frame), abs(frame.time - self._corrected_at)
        if patch and not nose.changed and age < _LANDMARK_SECONDS:
            return self._eased(nose.mouth, frame.time), patch
        self._followed = nose.mouth if patch else None
        return None

    def resembles(self, patch: FacePatch) -> bool:
        """Whether its nose looks roughly like the one that was followed."""
        return self._nose is not None and self._nose.resembles(patch)

    def correct(self, time: float, measured: Region, patch: FacePatch) -> Region:
        """Return the mouth, given where this frame's landmarks put it, and the patch from there."""
        followed, self._followed = self._followed, None
        if self._nose is not None:
            shown = self._eased(followed or self._nose.mouth, time)
            shift = complex(shown.x - measured.x, shown.y - measured.y) / measured.width
            zoom = cmath.log(cmath.rect(shown.width / measured.width, shown.angle - measured.angle))
            self._shift = _jitter_in(shift) * measured.width if followed else 0j
            self._zoom = _jitter_in(zoom)
        self._nose, self._corrected_at = _NoseTemplate(patch, measured), time
        return self._eased(measured, time)

    def _eased(self, mouth: Region, time: float) -> Region:
        left = math.exp(-abs(time - self._corrected_at) / _EASE_SECONDS)
        shift, zoom = self._shift * left, self._zoom * left
        scale = math.exp(zoom.real)
        x, y = mouth.x + shift.real, mouth.y + shift.imag
        return Region(x, y, mouth.width * scale, mouth.height * scale, mouth.angle + zoom.imag)


def _jitter_in(difference: complex) -> complex:
    """Nearly all of a small difference, and none of a large one."""
    return difference * max(1 - (abs(difference) / _LARGE) ** 2, 0)


def _light_patterns(degree: int) -> Floats:
    """Orthonormal rows that span all smooth fields of light over the nose."""
    down, across = np.mgrid[-1 : 1 : NOSE_CELLS * 1j, -1 : 1 : NOSE_CELLS * 1j].reshape(2, -1)
    terms = [across**i * down**j for i in range(degree + 1) for j in range(degree + 1 - i)]
    return np.ascontiguousarray(np.linalg.qr(np.transpose(terms))[0].T, np.float32)


_LIGHT = _light_patterns(3)


class _NoseTemplate:
    """The nose, which neither blinks nor speaks. Lucas-Kanade steps find it in later frames.

    Any smooth field of light is removed first, or a passing shadow would pass for movement.
    """

    def __init__(self, patch: FacePatch, mouth: Region) -> None:
        self.mouth = mouth  # where it was when the nose was last found
        self.changed = False  # whether the nose had then done more than shift
        nose = patch.nose()
        slopes = [cv2.Sobel(nose, -1, *axis, scale=-1 / 8) for axis in ((1, 0), (0, 1))]
        basis = np.reshape([*slopes, nose], (3, -1))
        basis -= basis @ _LIGHT.T @ _LIGHT
        products = (basis @ basis.T).astype(np.float64)
        self._energy = float(products[2, 2])
        inverse = cv2.invert(products, flags=cv2.DECOMP_CHOLESKY)[1]
        # One product with these rows gives all that a step needs.
        self._rows = np.vstack([inverse @ basis, basis, _LIGHT], dtype=np.float32)

    def find(self, frame: Frame) -> FacePatch | None:
        """Move `mouth` with the nose and return its patch, or None if only Face Mesh can tell."""
        mouth, cell = self.mouth, CELL * self.mouth.width
        for _ in range(_MAX_STEPS):
            patch = FacePatch(frame, mouth)
            (across, down, gain), overlap, energy = self._compare(patch)
            explained = across * overlap[0] + down * overlap[1] + gain * overlap[2]
            if gain <= 0 or not 0 < _ALIKE**2 * energy < explained:
                return None
            mouth = mouth.moved(across / gain * cell, down / gain * cell)
            if math.hypot(across, down) < _MAX_SHIFT * gain:
                self.mouth = mouth
                self.changed = energy - explained > _MAX_RESIDUAL**2 * energy
                return patch
        return None

    def resembles(self, patch: FacePatch) -> bool:
        _, overlap, energy = self._compare(patch)
        return energy > 0 and overlap[2] > _ALIKE * math.sqrt(self._energy * energy)

    def _compare(self, patch: FacePatch) -> tuple[list[float], list[float], float]:
        """The nose's least-squares fit, its products with the basis, and its sum of squares."""
        nose = patch.nose().ravel()
        products = self._rows.dot(nose).tolist()
        return products[:3], products[3:6], float(nose.dot(nose)) - math.hypot(*products[6:]) ** 2
