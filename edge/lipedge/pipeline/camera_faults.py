"""Notices frames that are not the scene: a frozen picture, or a camera that is warming up."""

import math

import cv2
import numpy as np

from lipedge.core.frame import Frame
from lipedge.pipeline.tracking_status import DARK
from lipedge.tracking.crop import thumbnail

# Seconds of one picture that mean a lost camera. A video encoder may well repeat an empty scene.
FROZEN_WITH_MOUTH, FROZEN_WITHOUT_MOUTH = 3.0, 20.0
FROZEN_PICTURE = "The picture is frozen: the source repeats one frame."

_HELD_REPEATS = 4
_ALLOWED_REPEATS = 1  # A camera in dim light may send each picture twice.


class Freeze:
    """A real scene never repeats a picture exactly, because of its noise."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._digest: int | None = None
        self._since = 0.0
        self._repeats = 0
        self._pictures = 0  # different ones so far
        self._blank = self._noiseless = False

    def seconds(self, frame: Frame, *, live: bool) -> float:
        """How long the picture has been frozen, or 0. One of a single colour is only blank.

        A recording that opens with one picture held, and then moves, was drawn or edited. There a
        held picture is how stillness looks.
        """
        if self._noiseless:
            return 0.0
        if (digest := frame.fingerprint()) != self._digest:
            held = self._repeats >= _HELD_REPEATS and not self._blank
            self._noiseless = not live and self._pictures == 1 and held
            self._pictures += 1
            self._digest, self._since, self._repeats = digest, frame.time, 0
            return 0.0
        if not self._repeats:
            self._blank = not np.ptp(thumbnail(frame))
        self._repeats += 1
        seconds = abs(frame.time - self._since)
        opening = not live and self._pictures == 1 and seconds <= FROZEN_WITH_MOUTH
        return 0.0 if self._blank or opening or self._repeats <= _ALLOWED_REPEATS else seconds


_LONGEST = 5.0  # seconds; light that comes on later may have hidden the start of a phrase
_FLAT = 1.5  # the spread of grey levels in a picture of one colour
_LEAST_RISE = 4.0  # grey levels


class CameraWarmUp:
    def __init__(self) -> None:
        self._until = math.inf
        self._look: tuple[float, float] | None = None  # mean and spread, at the last rise

    def ends(self, frame: Frame) -> bool:
        """Whether the frames before this one were blank, or dark and far darker than it."""
        self._until = min(self._until, frame.time + _LONGEST)
        if frame.time > self._until:
            return False
        mean, spread = (value.item() for value in cv2.meanStdDev(thumbnail(frame)))
        was_mean, was_spread = self._look or (mean, spread)
        brighter = was_mean < DARK and mean > 2 * was_mean + _LEAST_RISE
        rose = spread >= _FLAT and (brighter or (was_spread < _FLAT and spread > 2 * _FLAT))
        if rose or self._look is None:
            self._look = mean, spread
            if mean >= DARK and spread >= _FLAT:
                self._until = -math.inf
        return rose
