"""Notices light that moves over the mouth, such as the shade of passing trees, and removes it.

Light multiplies a picture, so it adds to the picture's logarithm. The difference between the
logarithms of two crops is therefore a smooth field, which is the change of light, plus sharp marks
where the lips moved. The field is found by a least-squares fit that gives little weight to those
marks.
"""

import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.polynomial import legendre

from lipedge.core.frame import Floats

_ROWS, _COLUMNS = 16, 24  # The fit is made on a crop of this size.
_BLACK = 3.0  # grey levels added before the logarithm, so that noise in the dark stays small
_DEGREE = 6  # of the polynomial. It follows bands of shade down to about the width of the mouth.

# Standard deviations of the change between two crops, as shares of the brightness.
_LIGHT = 0.03  # of a change of light that tilts across the crop
_FINER = 0.55  # the factor by which that falls with each further degree
_NOISE = 0.004
_LIPS = 0.08  # where the lips and the chin are expected
_MISFIT = 2.0  # times what a first fit left unexplained nearby

# The largest change that calm speech in steady light gives: on a tracked mouth, and in a fixed box,
# where the head moves too. A trained model has its own figure, from `fit_tolerance`.
TRACKED_TOLERANCE = 0.035
FIXED_TOLERANCE = 0.08
_STEADY_SHARE = 0.98  # of a corpus's clips, which are taken to be in steady light
_WORTH_REFINING = 0.85  # of the tolerance. The first fit is cheap, and tends to overstate a change.
_HOLD_STEPS = 8  # Moving light is followed for this long after its last large change.
# The share of the correction that is kept each step, so that its errors die away: while the light
# moves, and afterwards.
_MEMORY, _SETTLING_MEMORY = 0.95, 0.85
_FORGOTTEN = 0.003
_STRONGEST = 1.5  # the largest correction of a logarithm: a factor of 4.5


class LightSteadier:
    """For one stream of crops. In steady light it returns each crop untouched."""

    def __init__(self, tolerance: float = TRACKED_TOLERANCE) -> None:
        self._tolerance = tolerance
        self.reset()

    def reset(self) -> None:
        self.change = 0.0  # how unevenly the light changed with the last crop, as a share of it
        self.unsteady = False  # whether there were two large changes or more, just now
        self._before: Floats | None = None
        self._light: Floats | None = None  # the polynomial's coefficients, while there is any
        self._steps_since_change = _HOLD_STEPS

    def push(self, crop: Floats) -> Floats:
        """Take the next crop, of any size, and return it as it would be had the light stayed."""
        small = cv2.resize(crop, (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA)
        now = np.log(small.ravel() + _BLACK, dtype=np.float32)
        before, self._before = self._before, now
        if before is None:
            return crop
        step = self._measure(now - before)
        moving, recently = self.change > self._tolerance, self._steps_since_change < _HOLD_STEPS
        # One large change alone is a cut in the video, or a lamp that was switched on.
        self.unsteady = recently and (moving or self.unsteady)
        self._steps_since_change = 0 if moving else self._steps_since_change + 1

        if self._light is not None:
            self._light *= _MEMORY if recently else _SETTLING_MEMORY
        if moving or self.unsteady:
            self._light = step if self._light is None else self._light + step
        if self._light is None or self._light @ self._light < _FORGOTTEN**2:
            self._light = None
            return crop
        field = np.clip(_polynomials(*crop.shape) @ self._light, -_STRONGEST, _STRONGEST)
        steadied: Floats = (crop + _BLACK) * np.exp(-field).reshape(crop.shape) - _BLACK
        return steadied

    def _measure(self, difference: Floats) -> Floats:
        fit = _fit()
        step: Floats = fit.first.dot(difference)
        self.change = _unevenness(step)
        if self.unsteady or self.change > _WORTH_REFINING * self._tolerance:
            misfit = _MISFIT * (difference - fit.basis @ step).reshape(_ROWS, _COLUMNS)
            weighted = fit.basis.T / (fit.variance + cv2.blur(misfit * misfit, (3, 3)).ravel())
            solution = np.linalg.solve(weighted @ fit.basis + fit.penalty, weighted @ difference)
            step = solution.astype(np.float32)
            self.change = _unevenness(step)
        return step


def steady_clip(crops: Floats, tolerance: float = TRACKED_TOLERANCE) -> tuple[Floats, bool]:
    """Return the crops with moving light removed, and whether there was any."""
    steadier, steadied, unsteady = LightSteadier(tolerance), [], False
    for crop in crops:
        steadied.append(steadier.push(crop))
        unsteady |= steadier.unsteady
    return (np.stack(steadied) if unsteady else crops), unsteady


def fit_tolerance(clips: Iterable[Floats]) -> float:
    """The tolerance at which this speech does not count as moving light.

    It is higher for wide lip movements, a tight crop and a low rate.
    """
    peaks = []
    for crops in clips:
        steadier, changes = LightSteadier(0.0), [0.0]
        for crop in crops:
            steadier.push(crop)
            changes.append(steadier.change)
        peaks.append(sorted(changes)[-2])  # It takes two large changes to count as moving light.
    margin = 1 + 3 / len(peaks)  # A few clips rarely hold the widest movements.
    return round(max(margin * float(np.quantile(peaks, _STEADY_SHARE)), TRACKED_TOLERANCE), 3)


def _unevenness(coefficients: Floats) -> float:
    """The field's standard deviation. Its mean, the first coefficient, is only exposure."""
    return math.hypot(*coefficients.tolist()[1:])


_DEGREES = [(down, across) for down in range(_DEGREE + 1) for across in range(_DEGREE + 1 - down)]


@functools.cache
def _polynomials(height: int, width: int) -> Floats:
    """pixels × Legendre polynomials, which are orthogonal and have a mean square of 1"""
    scale = np.sqrt(2 * np.arange(_DEGREE + 1) + 1)
    rows, columns = (legendre.legvander(_centres(n), _DEGREE) * scale for n in (height, width))
    fields = [np.outer(rows[:, down], columns[:, across]).ravel() for down, across in _DEGREES]
    return np.stack(fields, axis=1).astype(np.float32)


def _centres(count: int) -> Floats:
    return np.asarray((2 * np.arange(count) + 1) / count - 1, np.float32)


@dataclass(frozen=True, slots=True)
class _Fit:
    basis: Floats  # pixels × polynomials
    variance: Floats  # of what is not light, at each pixel
    penalty: Floats  # on large coefficients
    first: Floats  # polynomials × pixels: the fit that knows only where lips usually are


@functools.cache
def _fit() -> _Fit:
    basis = _polynomials(_ROWS, _COLUMNS)
    down, across = _centres(_ROWS)[:, None], _centres(_COLUMNS)
    lips = np.exp(-((across / 0.62) ** 4) - ((down - 0.35) / 0.85) ** 4).ravel()
    variance = _NOISE**2 + _LIPS**2 * lips
    spreads = _LIGHT * _FINER ** (np.sum(_DEGREES, axis=1) - 1.0)
    spreads[0] = 100.0  # Exposure may change by any amount.
    penalty, weighted = np.diag(spreads**-2), basis.T / variance
    first = np.linalg.solve(weighted @ basis + penalty, weighted)
    return _Fit(basis, *(each.astype(np.float32) for each in (variance, penalty, first)))
