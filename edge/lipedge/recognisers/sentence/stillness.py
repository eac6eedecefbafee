"""Notices that the mouth is still, so that the networks need not run."""

import cv2

from lipedge.core.frame import Floats

_SIZE = (12, 8)  # Averaging down to this size removes most of a camera's noise.
_TOLERANCE = 0.3  # of the crop's contrast: the largest change of a pixel that is not movement
# Contrast counts up to this share of the brightness. Any more comes from a beard or a background,
# beside which moving lips would seem still.
_SKIN_CONTRAST = 0.15
_SETTLING_STEPS = 3  # The encoder's features depend mostly on the last three crops.


class Stillness:
    """Compares each crop with the first of the still ones, so that slow movement adds up."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._first: cv2.typing.MatLike | None = None
        self._limit = 0.0
        self._steps = 0

    def push(self, crop: Floats) -> bool:
        """Return whether the encoder would make of this crop what it made of the last."""
        small = cv2.resize(crop, _SIZE, interpolation=cv2.INTER_AREA)
        if self._first is not None and cv2.norm(small - self._first, cv2.NORM_INF) <= self._limit:
            self._steps += 1
        else:
            mean, spread = (each.item() for each in cv2.meanStdDev(small))
            self._first, self._steps = small, 0
            self._limit = _TOLERANCE * min(spread, _SKIN_CONTRAST * mean)
        return self._steps >= _SETTLING_STEPS
