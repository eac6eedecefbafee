"""Keeps the mouth region steady without making it late."""

import cmath
import math

from lipedge.core.frame import Frame
from lipedge.core.geometry import Region
from lipedge.tracking.nose import NoseLock

_LOCK_SECONDS = 1.99  # between landmarks while the nose lock holds
_EASE_SECONDS = 0.5  # in which a small correction is made
_LARGE = 0.08  # region widths or radians; a correction this large is made at once


class SteadyMouth:
    """The nose lock is smooth and prompt, but drifts. Landmarks are true, but jitter and cost more.

    So the lock moves the region on every frame. Landmarks correct it from time to time, and at once
    when the lock fails. A small correction is spread over many frames, so that it does not look
    like a movement of the lips.
    """

    def __init__(self) -> None:
        self._lock: NoseLock | None = None
        self._locked_at = 0.0
        self._followed: Region | None = None  # by the lock, in a frame that needs landmarks too
        # What the last correction has yet to do: a shift, and the logarithm of a zoom and a turn.
        self._shift = self._zoom = 0j

    def follow(self, frame: Frame) -> Region | None:
        """Return the mouth, or None if this frame needs landmarks for `correct`."""
        if self._lock is None:
            return None
        mouth = self._lock.find(frame)
        if mouth and not self._lock.changed and 0 <= frame.time - self._locked_at < _LOCK_SECONDS:
            return self._eased(mouth, frame.time)
        self._followed = mouth
        return None

    def resembles(self, frame: Frame, measured: Region) -> bool:
        """Whether the nose above this mouth looks roughly like the one that was followed."""
        return self._lock is not None and self._lock.resembles(frame, measured)

    def correct(self, frame: Frame, measured: Region) -> Region:
        """Return the mouth, given where this frame's landmarks put it."""
        followed, self._followed = self._followed, None
        if self._lock is not None:
            shown = self._eased(followed or self._lock.mouth, frame.time)
            shift = complex(shown.x - measured.x, shown.y - measured.y) / measured.width
            zoom = cmath.log(cmath.rect(shown.width / measured.width, shown.angle - measured.angle))
            self._shift = _jitter_in(shift) * measured.width if followed else 0j
            self._zoom = _jitter_in(zoom)
        self._lock, self._locked_at = NoseLock(frame, measured), frame.time
        return self._eased(measured, frame.time)

    def _eased(self, mouth: Region, time: float) -> Region:
        left = math.exp(-abs(time - self._locked_at) / _EASE_SECONDS)
        shift, zoom = self._shift * left, self._zoom * left
        scale = math.exp(zoom.real)
        x, y = mouth.x + shift.real, mouth.y + shift.imag
        return Region(x, y, mouth.width * scale, mouth.height * scale, mouth.angle + zoom.imag)


def _jitter_in(difference: complex) -> complex:
    """Nearly all of a small difference, and none of a large one."""
    return difference * max(1 - (abs(difference) / _LARGE) ** 2, 0)
