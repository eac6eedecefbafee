"""Tells the person who is being read from anyone else, by where each was and when."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from lipedge.edge.frame import Frame, Pixels
from lipedge.edge.region import Region
from lipedge.edge.tracking.steady import LANDMARK_GAP

# Seconds since the person's last landmarks. Until the first, a face that is new elsewhere is
# theirs: the video was cut, or they leapt.
_CUT = LANDMARK_GAP + 0.15
_NEWCOMER_WAIT = 1.5
_BYSTANDER_WAIT = 10.0

_NEAR = 0.4  # of a face square, whose side is one and a half faces
_MAX_GROWTH = 1.5
_MAX_BYSTANDERS = 8


def same_place(face: Region, other: Region) -> bool:
    small, large = sorted((face.width, other.width))
    apart = math.hypot(face.x - other.x, face.y - other.y)
    return apart < _NEAR * large and large < _MAX_GROWTH * small


class Person:
    """Nobody else is searched for while the person is in view, which would cost time.

    It keeps their last picture instead. When they are lost and some face turns up, a face that
    was in that picture too belongs to a bystander. `look` gives the face that a picture surely
    has near a place, if any.
    """

    def __init__(self, look: Callable[[Pixels, Region], Region | None]) -> None:
        self._look = look
        self.face: Region | None = None  # where they were last seen
        self.seen_at = -math.inf
        self.owner: Region | None = None  # the place of the person whom a bystander took over from
        self._picture: Pixels = np.zeros((1, 1, 3), np.uint8)
        self._bystanders: list[Region] = []

    def see(self, frame: Frame, face: Region) -> None:
        self.face, self.seen_at = face, frame.time
        self._picture = frame.pixels.copy()  # A caller may fill the same array again.
        self._bystanders.clear()

    def fit(self, frame: Frame) -> None:
        """Follow a stream that has changed its size."""
        height, width = frame.plane.shape[:2]
        if (height, width) == self._picture.shape[:2] or self.face is None:
            return
        across, down = width / self._picture.shape[1], height / self._picture.shape[0]
        face, side = self.face, self.face.width * down
        self.face = Region(face.x * across, face.y * down, side, side, face.angle)
        self._picture = np.asarray(cv2.resize(self._picture, (width, height)), np.uint8)
        self.owner = None
        self._bystanders.clear()

    def adopt(self, face: Region, time: float) -> bool:
        """Return whether a face that a search found is to be followed."""
        if self.face is None:
            return True
        absence = abs(time - self.seen_at)
        if self._is_bystander(face, self.face):
            if absence < _BYSTANDER_WAIT:
                return False
            self.owner = self.owner or self.face
            return True
        return same_place(face, self.face) or not _CUT < absence < _NEWCOMER_WAIT

    def _is_bystander(self, face: Region, own: Region) -> bool:
        others = [other for other in self._bystanders if not same_place(face, other)]
        if len(others) == len(self._bystanders):
            before = self._look(self._picture, face)
            if before is None or same_place(before, own):
                return False
        elif same_place(face, own):  # They have moved over, so the place is theirs now.
            self._bystanders = others
            return False
        self._bystanders = [face, *others][:_MAX_BYSTANDERS]
        return True
