"""A face's landmarks, what follows from them, and the interface of the networks that find them."""

import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from lipedge.core.frame import Floats, Pixels
from lipedge.core.geometry import Region

MAX_FACES = 4  # inside the region, and as many again outside it
FACE_MARGIN = 1.5  # Face Mesh was trained on faces with a quarter's margin on each side.
_FILLING = 0.75  # a face's square, over the picture's shorter side
_BROW = 0.05  # of the square
_SAME_PLACE = 0.3  # of the square

# Face Mesh's numbering. Left and right are the picture's.
LEFT_EYE_CORNERS = [33, 133]
RIGHT_EYE_CORNERS = [263, 362]
_FOREHEAD, _LOWER_LIP, _CHIN = 10, 17, 152
# Anchored under the nose: a box that follows the lips cancels the movement we read, and the
# nose's tip stands so far out that it swings off the mouth when the head turns.
_NOSE_BASE = [2, 97, 98, 326, 327]

# In distances between the eyes' centres. Every stored crop and trained model depends on these.
_MOUTH_WIDTH = 1.26
_MOUTH_HEIGHT = 0.84
_BELOW_NOSE = 0.42


@dataclass(frozen=True)
class Face:
    landmarks: Floats  # 468 × (x, y, depth), in the picture's pixels
    square: Region  # the face with its margin
    sure: bool

    @classmethod
    def in_picture(cls, points: Floats, tile: Region, side: int, *, sure: bool = True) -> "Face":
        """From landmarks in a square tile whose side counts as `side`. It overwrites `points`."""
        matrix = tile.to_picture(side, side).astype(np.float32)
        points[:, :2] = points[:, :2] @ matrix[:, :2].T + matrix[:, 2]
        points[:, 2] *= tile.width / side
        return cls(points, face_region(points), sure)

    @functools.cached_property
    def mouth(self) -> Region:
        return mouth_region(self.landmarks)

    def is_whole(self, pixels: Pixels) -> bool:
        """Whether the eyes and lips are in the picture.

        In a picture of a lower face, the networks put eyes at the edge or on the nostrils. So a
        face that fills the picture must be a sure one, with room for its brows.
        """
        points = self.landmarks[[_LOWER_LIP, *LEFT_EYE_CORNERS, *RIGHT_EYE_CORNERS], :2]
        room = np.minimum(points, np.subtract(pixels.shape[1::-1], points))
        fills = self.fills(pixels)
        brow = _BROW * self.square.width if fills else 0
        return bool(room[0].min() >= 0 and room[1:].min() >= brow and (self.sure or not fills))

    def fills(self, pixels: Pixels) -> bool:
        return bool(self.square.width > _FILLING * min(pixels.shape[:2]))


class FaceFinder(Protocol):
    def detect(self, pixels: Pixels, tile: Region) -> Iterable[Region]:
        """Return a rough square for each face in a square part of the picture, largest first."""
        ...

    def fit(self, pixels: Pixels, square: Region) -> Face | None:
        """Place landmarks on the face that is roughly in this square."""
        ...

    def close(self) -> None: ...


def same_place(square: Region, other: Region) -> bool:
    """Whether two squares are too close to hold two faces."""
    apart = math.hypot(square.x - other.x, square.y - other.y)
    return apart < _SAME_PLACE * max(square.width, other.width)


def face_region(landmarks: Floats) -> Region:
    """The levelled square around a face, where Face Mesh looks in the next frame."""
    across, down, _ = (landmarks[RIGHT_EYE_CORNERS[0]] - landmarks[LEFT_EYE_CORNERS[0]]).tolist()
    angle = math.atan2(down, across)
    cos, sin = math.cos(angle), math.sin(angle)
    level = np.array([[cos, sin], [-sin, cos]], np.float32)
    levelled = level @ landmarks[:, :2].T
    low, high = levelled.min(axis=1), levelled.max(axis=1)
    x, y = (level.T @ (low + high) / 2).tolist()
    side = float((high - low).max()) * FACE_MARGIN
    return Region(x, y, side, side, angle)


def mouth_region(landmarks: Floats) -> Region:
    """Place the mouth from 468 or more landmarks (x, y and depth, all in pixels)."""
    eyes = (landmarks[RIGHT_EYE_CORNERS] - landmarks[LEFT_EYE_CORNERS]).mean(axis=0).tolist()
    span = math.hypot(*eyes)  # With depth, so that a turned head keeps its size.
    angle = math.atan2(eyes[1], eyes[0])
    x, y, _ = landmarks[_NOSE_BASE].mean(axis=0).tolist()
    return Region(x, y, _MOUTH_WIDTH * span, _MOUTH_HEIGHT * span, angle).moved(
        0, _BELOW_NOSE * span
    )


def head_turn(landmarks: Floats) -> float:
    """Degrees between the way the head faces and the camera, by the landmarks' depths."""
    yaw = _slope((landmarks[RIGHT_EYE_CORNERS] - landmarks[LEFT_EYE_CORNERS]).sum(axis=0))
    pitch = _slope(landmarks[_CHIN] - landmarks[_FOREHEAD])
    return math.degrees(math.acos(math.cos(yaw) * math.cos(pitch)))


def _slope(line: Floats) -> float:
    """Radians by which a line leaves the picture's plane."""
    across, down, depth = line.tolist()
    return math.atan2(depth, math.hypot(across, down))
