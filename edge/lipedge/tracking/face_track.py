"""One face, followed from frame to frame."""

import math

import cv2
import numpy as np

from lipedge.core.frame import Floats, Frame
from lipedge.core.geometry import Box, Region
from lipedge.tracking import Obstacle, TrackedFace
from lipedge.tracking.alignment import AlignmentAverage
from lipedge.tracking.cover import CoverDetector
from lipedge.tracking.crop import cut_grey
from lipedge.tracking.face import FACE_MARGIN, Face, head_turn
from lipedge.tracking.fixed import box_around
from lipedge.tracking.patch import FacePatch
from lipedge.tracking.stabiliser import MouthStabiliser

# Degrees from the camera. The measured angle is noisy, so a head that has turned away past the
# first must come back past the second.
_TURNED_AWAY, _TURNED_BACK = 62.0, 57.0
# Face Mesh often loses a turning head before it measures that much. So lost lips are blamed on a
# turn beyond the first angle, or beyond the second more than the face's usual one.
_SIDE_ON, _GLANCE = 45.0, 20.0
_USUAL_SECONDS = 10.0  # in which a new angle becomes the usual one
_TOO_DARK = 10  # mean grey level of the face, under which the lips vanish with no cover

_MOVEMENT_SECONDS = 0.11  # between the two patches that show whether the lips move
_LIPS, _CHEEKS = np.s_[7:18, 8:24], np.s_[:6]  # of a patch's contrast; the nostrils count as cheeks
_SPEECH = 0.12  # mean squared change on the lips, beyond that of the cheeks


class _HeadTurn:
    def __init__(self) -> None:
        self.away = False  # too far to read
        self.aside = False  # far enough to explain why the lips or the face are lost
        self._usual: float | None = None  # A camera on a car's pillar always sees a turned head.
        self._time = 0.0

    def update(self, degrees: float, time: float) -> None:
        usual = degrees if self._usual is None else self._usual
        self.away = degrees > (_TURNED_BACK if self.away else _TURNED_AWAY)
        self.aside = degrees > min(usual + _GLANCE, _SIDE_ON)
        seconds = min(abs(time - self._time), 1.0)
        self._usual, self._time = usual + (degrees - usual) * seconds / _USUAL_SECONDS, time


class FaceTrack:
    def __init__(self, id: int, square: Region, cover: CoverDetector) -> None:
        self.id = id
        self.square = square  # where the face is, or was last seen
        self.seen_at = -math.inf
        # It outlasts the face, since a hand or a turn often goes on to hide the whole face.
        self.obstacle: Obstacle | None = None
        self._box: Box | None = None
        self._mouth: Region | None = None
        self._stabiliser = MouthStabiliser()
        self._cover = cover
        self._alignment = AlignmentAverage()
        self._head = _HeadTurn()
        self._lips: Floats | None = None  # at the last check for movement
        self._lips_moving = False
        self._checked_at = -math.inf

    @property
    def visible(self) -> bool:
        return self._mouth is not None

    def describe(self, *, in_region: bool) -> TrackedFace:
        box = self._box
        if not in_region:
            return TrackedFace(self.id, box, None, in_region=False)
        if self.obstacle:
            return TrackedFace(self.id, box, None, self.obstacle)
        return TrackedFace(
            self.id, box, self._mouth, lips_moving=self._lips_moving, alignment=self._alignment.mean
        )

    def follow(self, frame: Frame) -> bool:
        """Move on without landmarks. Return False if this frame needs them."""
        last, found = self._mouth, self._stabiliser.follow(frame)
        if last is None or found is None:
            return False
        square, (mouth, patch) = self.square, found
        x, y = square.x + mouth.x - last.x, square.y + mouth.y - last.y
        self.square = Region(x, y, square.width, square.height, square.angle)
        self._examine(frame, mouth, patch)
        return True

    def resembles(self, frame: Frame, face: Face) -> bool:
        """Whether the nose of these landmarks looks roughly like the one that was followed."""
        return self._stabiliser.resembles(FacePatch(frame, face.mouth))

    def update(self, frame: Frame, face: Face) -> None:
        self.square, self._checked_at = face.square, -math.inf
        self._alignment.update(face)
        self._head.update(head_turn(face.landmarks), frame.time)
        patch = FacePatch(frame, face.mouth)
        self._examine(frame, self._stabiliser.correct(frame.time, face.mouth, patch), patch)

    def lose(self) -> None:
        self._stabiliser = MouthStabiliser()
        self._mouth = self._lips = None
        if self._head.aside:
            self.obstacle = self.obstacle or "turned_away"

    def rescale(self, across: float, down: float) -> None:
        """Keep the face's place in a stream whose pictures have changed their size."""
        square = self.square
        side = square.width * down
        self.square = Region(square.x * across, square.y * down, side, side, square.angle)
        self.lose()

    def _examine(self, frame: Frame, mouth: Region, patch: FacePatch) -> None:
        self._mouth, self.seen_at = mouth, frame.time
        if self._head.away:
            self.obstacle = "turned_away"
        elif self._cover.is_covered(patch, frame.time):
            self.obstacle = self._cause(frame, mouth)
        else:
            self.obstacle = None
        if abs(frame.time - self._checked_at) >= _MOVEMENT_SECONDS:
            self._checked_at, square = frame.time, self.square
            self._box = box_around(square.x, square.y, square.width / FACE_MARGIN, frame.size)
            earlier, self._lips = self._lips, None if self.obstacle else patch.contrast()
            self._lips_moving = _lips_moved(earlier, self._lips)

    def _cause(self, frame: Frame, mouth: Region) -> Obstacle:
        """Why no lips show where they should be."""
        width, height = frame.size
        if min(mouth.x, mouth.y, width - mouth.x, height - mouth.y) < mouth.height / 2:
            return "out_of_view"
        if cut_grey(frame, self.square.scaled(0.4, 0.4), 8, 8).mean() < _TOO_DARK:
            return "too_dark"
        return "turned_away" if self._head.aside else "covered"


def _lips_moved(earlier: Floats | None, lips: Floats | None) -> bool:
    """Noise and a shaking head change the cheeks as much as the lips. Speech does not."""
    if earlier is None or lips is None:
        return False
    change = np.square(lips - earlier)
    return cv2.mean(change[_LIPS])[0] - 2 * cv2.mean(change[_CHEEKS])[0] > _SPEECH
