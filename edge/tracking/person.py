"""Tells the person who is being read from anyone else, by where each was and when."""

import math
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from lipedge.edge.frame import Frame, Pixels
from lipedge.edge.region import Region
from lipedge.edge.tracking.mesh import Face
from lipedge.edge.tracking.sighting import ALIKE, Sighting
from lipedge.edge.tracking.steady import LANDMARK_GAP

# Seconds since the person's last landmarks. Until the first, a face that is new elsewhere is
# theirs: the video was cut, or they leapt.
_CUT = LANDMARK_GAP + 0.15
_NEWCOMER_WAIT = 1.5
_BYSTANDER_WAIT = 10.0

_NEAR = 0.4  # of a face square, whose side is one and a half faces
_MAX_GROWTH = 1.5
_MAX_BYSTANDERS = 8

_STILL = 0.15  # of a face square, between two sets of landmarks
_CHECK_GAP = 0.25  # seconds between checks for a mix-up


def same_place(face: Region, other: Region, near: float = _NEAR) -> bool:
    small, large = sorted((face.width, other.width))
    apart = math.hypot(face.x - other.x, face.y - other.y)
    return apart < near * large and large < _MAX_GROWTH * small


class Person:
    """Nobody else is searched for while the person is in view, which would cost time.

    It keeps their last picture instead. When they are lost and some face turns up, a face that
    was in that picture too belongs to a bystander. It also keeps their home, where they last kept
    still, because a face that passes over theirs can carry the tracker off.

    `look` gives the face that a picture surely has near a place, if any.
    """

    def __init__(self, look: Callable[[Pixels, Region], Face | None]) -> None:
        self._look = look
        self.face: Region | None = None  # where they were last seen
        self.seen_at = -math.inf
        self._picture: Pixels = np.zeros((1, 1, 3), np.uint8)
        self._checked_at = -math.inf
        self._forget_places()

    def _forget_places(self) -> None:
        self._glimpse: tuple[Frame, Region] | None = None  # the last frame, and the mouth in it
        self._bystanders: list[Region] = []
        self._home: Sighting | None = None
        self._last: Sighting | None = None  # with landmarks
        self._leapt = False  # whether a face was taken up elsewhere since then
        self._owner: Region | None = None  # the place of the person whom a bystander took over from

    def glimpse(self, frame: Frame, mouth: Region) -> None:
        """Their mouth was followed in this frame, though perhaps without landmarks."""
        if self.face and self._glimpse:
            face, before = self.face, self._glimpse[1]
            self.face = replace(face, x=face.x + mouth.x - before.x, y=face.y + mouth.y - before.y)
        self._glimpse = frame, mouth

    def settle(self, frame: Frame, found: Face | None) -> Face | None:
        """Given the face that a tracker came to, if any, return the one to read."""
        face = self._mend(frame, found)
        if face is None:
            self._keep_glimpse(frame)
            return None
        self.face, self.seen_at, self._glimpse = face.square, frame.time, None
        self._picture = frame.pixels.copy()  # A caller may fill the same array again.
        self._bystanders.clear()
        now = Sighting(self._picture, face.square, frame.time)
        if face.sure:
            self._move_home(now)
        self._last = now
        return face

    def fit(self, frame: Frame) -> None:
        """Follow a stream that has changed its size."""
        height, width = frame.plane.shape[:2]
        if (height, width) == self._picture.shape[:2] or self.face is None:
            return
        across, down = width / self._picture.shape[1], height / self._picture.shape[0]
        face, side = self.face, self.face.width * down
        self.face = Region(face.x * across, face.y * down, side, side, face.angle)
        self._picture = np.asarray(cv2.resize(self._picture, (width, height)), np.uint8)
        self._forget_places()

    def adopt(self, face: Region, frame: Frame) -> bool:
        """Return whether a face that a search found is to be followed."""
        if self.face is None:
            return True
        self._keep_glimpse(frame)
        absence = abs(frame.time - self.seen_at)
        if self._is_bystander(face, self.face):
            if absence < _BYSTANDER_WAIT:
                return False
            self._owner = self._owner or self.face
            return True
        if same_place(face, self.face):
            return True
        self._leapt = True
        return not _CUT < absence < _NEWCOMER_WAIT

    def resembles(self, frame: Frame, face: Face) -> bool:
        """Whether a face looks much as theirs did at the last landmarks."""
        now = Sighting(frame.pixels, face.square, frame.time)
        return self._last is None or now.likeness(self._last) >= ALIKE

    def _keep_glimpse(self, frame: Frame) -> None:
        """It shows whoever came in since the last landmarks, unless its array was filled again."""
        last, self._glimpse = self._glimpse, None
        if last is not None and not np.may_share_memory(last[0].pixels, frame.pixels):
            self._picture = last[0].pixels.copy()
        elif last is not None and self._last:
            self.face = self._last.square  # where they are in the older picture

    def _is_bystander(self, face: Region, own: Region) -> bool:
        others = [other for other in self._bystanders if not same_place(face, other)]
        if len(others) == len(self._bystanders):
            before = self._look(self._picture, face)
            if before is None or same_place(before.square, own):
                return False
        elif same_place(face, own):  # They have moved over, so the place is theirs now.
            self._bystanders = others
            return False
        self._bystanders = [face, *others][:_MAX_BYSTANDERS]
        return True

    def _move_home(self, now: Sighting) -> None:
        home, last = self._recent_home(now.time), self._last
        # Landmarks come sooner than this only when the face has changed, as under another.
        calm = last and abs(now.time - last.time) >= LANDMARK_GAP
        still = last and calm and same_place(now.square, last.square, _STILL)
        if home is None or (
            still
            and (same_place(now.square, home.square) or not self._leapt)
            and now.likeness(home) >= ALIKE
        ):
            self._home, self._leapt = now, False

    def _recent_home(self, time: float) -> Sighting | None:
        home = self._home
        return home if home and abs(time - home.time) < _BYSTANDER_WAIT else None

    def _mend(self, frame: Frame, found: Face | None) -> Face | None:
        """Go back to the person, or let go, if the tracker has come to be on somebody else."""
        if abs(frame.time - self._checked_at) < _CHECK_GAP:
            return found
        self._checked_at = frame.time
        # A bystander is read only until the person whom they took over from returns.
        if found and self._owner and (owner := self._face_at(frame.pixels, self._owner)):
            self._home = self._owner = None
            return owner
        home, place = self._recent_home(frame.time), found.square if found else self.face
        if home is None or place is None or same_place(place, home.square):
            return found
        now = Sighting(frame.pixels, place, frame.time)
        back = self._face_at(frame.pixels, home.square)
        if back and not same_place(back.square, place):
            least = max(ALIKE, now.likeness(home)) if found else ALIKE
            if Sighting(frame.pixels, back.square, frame.time).likeness(home) > least:
                return back
        if found and self._was_beside(now, home):
            self.face, self._picture, self._glimpse = home.square, home.picture, None
            return None
        return found

    def _was_beside(self, now: Sighting, home: Sighting) -> bool:
        """Whether it looks more like someone who was already there than like the person."""
        other = self._face_at(home.picture, now.square)
        if other is None or same_place(other.square, home.square):
            return False
        return now.likeness(Sighting(home.picture, other.square, home.time)) > now.likeness(home)

    def _face_at(self, pixels: Pixels, place: Region) -> Face | None:
        face = self._look(pixels, place)
        return face if face and same_place(face.square, place) else None
