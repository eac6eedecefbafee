"""One face, followed from frame to frame."""

import math

from lipedge.core.frame import Frame
from lipedge.core.geometry import Box, Region
from lipedge.tracking import Obstacle, TrackedFace
from lipedge.tracking.alignment import AlignmentAverage
from lipedge.tracking.cover import CoverDetector
from lipedge.tracking.crop import cut_grey
from lipedge.tracking.face import FACE_MARGIN, Face
from lipedge.tracking.fixed import box_around
from lipedge.tracking.head_turn import HeadTurn
from lipedge.tracking.lip_patch import LipPatch
from lipedge.tracking.mouth import mouth_region
from lipedge.tracking.steady import SteadyMouth

_CHECK_SECONDS = 0.11  # between checks for a cover and for moving lips
_STILL_SECONDS = 0.6
_STILL = 0.01  # mouth-region widths that the head moves between two checks
_TOO_DARK = 10  # mean grey level of the face, under which the lips vanish with no cover


class FaceTrack:
    def __init__(self, id: int, square: Region, cover: CoverDetector) -> None:
        self.id = id
        self.square = square  # where the face is, or was last seen
        self.seen_at = -math.inf
        # It outlasts the face, since a hand or a turn often goes on to hide the whole face.
        self.obstacle: Obstacle | None = None
        self._box: Box | None = None
        self._mouth: Region | None = None
        self._checked_mouth: Region | None = None
        self._moved_at = -math.inf  # when the lips or the head last moved
        self._steady = SteadyMouth()
        self._head = HeadTurn()
        self._cover = cover
        self._alignment = AlignmentAverage()
        self._lips: LipPatch | None = None  # at the last check
        self._judged: LipPatch | None = None  # the last that the cover detector found visible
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

    def rests(self, time: float) -> bool:
        """Whether the face is so still that it need only be followed at its next check."""
        still = self.visible and not self.obstacle and abs(time - self._moved_at) > _STILL_SECONDS
        return still and abs(time - self._checked_at) < _CHECK_SECONDS

    def follow(self, frame: Frame) -> bool:
        """Move on without landmarks. Return False if this frame needs them."""
        last, mouth = self._mouth, self._steady.follow(frame)
        if last is None or mouth is None:
            return False
        square = self.square
        x, y = square.x + mouth.x - last.x, square.y + mouth.y - last.y
        self.square = Region(x, y, square.width, square.height, square.angle)
        self._see(frame, mouth)
        return True

    def resembles(self, frame: Frame, face: Face) -> bool:
        """Whether the nose of these landmarks looks roughly like the one that was followed."""
        return self._steady.resembles(frame, mouth_region(face.landmarks))

    def update(self, frame: Frame, face: Face) -> None:
        self.square, self._checked_at = face.square, -math.inf
        self._alignment.update(face.landmarks)
        self._head.update(face.landmarks, frame.time)
        self._see(frame, self._steady.correct(frame, mouth_region(face.landmarks)))

    def lose(self) -> None:
        self._steady = SteadyMouth()
        self._mouth = self._lips = None
        self._checked_at = -math.inf

    def rescale(self, across: float, down: float) -> None:
        """Keep the face's place in a stream whose pictures have changed their size."""
        square = self.square
        side = square.width * down
        self.square = Region(square.x * across, square.y * down, side, side, square.angle)
        self.lose()

    def _see(self, frame: Frame, mouth: Region) -> None:
        self._mouth, self.seen_at = mouth, frame.time
        if self.obstacle or abs(frame.time - self._checked_at) >= _CHECK_SECONDS:
            self._checked_at, square = frame.time, self.square
            self._box = box_around(square.x, square.y, square.width / FACE_MARGIN, frame.size)
            self._check(frame, mouth)

    def _check(self, frame: Frame, mouth: Region) -> None:
        last, self._lips, self._lips_moving = self._lips, None, False
        lips = LipPatch.cut(frame, mouth)
        if self._head.away:
            self.obstacle = "turned_away"
        elif self._is_covered(lips):
            self.obstacle = self._cause(frame, mouth)
        else:
            self.obstacle, self._lips = None, lips
            self._lips_moving = last is not None and lips.moved_since(last)
        was, self._checked_mouth = self._checked_mouth or mouth, mouth
        shift = math.hypot(mouth.x - was.x, mouth.y - was.y) / mouth.width
        if self._lips_moving or last is None or shift > _STILL:
            self._moved_at = frame.time

    def _is_covered(self, lips: LipPatch) -> bool:
        if not self.obstacle and self._judged and not lips.differs_from(self._judged):
            return False
        covered = self._cover.is_covered(lips)
        self._judged = None if covered else lips
        return covered

    def _cause(self, frame: Frame, mouth: Region) -> Obstacle:
        """Why no lips show where they should be."""
        width, height = frame.size
        if min(mouth.x, mouth.y, width - mouth.x, height - mouth.y) < mouth.height / 2:
            return "out_of_view"
        if cut_grey(frame, self.square.scaled(0.4, 0.4), 8, 8).mean() < _TOO_DARK:
            return "too_dark"
        return "turned_away" if self._head.aside else "covered"
