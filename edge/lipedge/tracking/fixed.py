"""Boxes that the user gives: where the mouth always is, or where a face may be."""

import math

from lipedge.core.errors import SourceError
from lipedge.core.frame import Frame
from lipedge.core.geometry import Box, Region
from lipedge.tracking import TrackedFace
from lipedge.tracking.cover import LipsNetwork
from lipedge.tracking.crop import cut_grey
from lipedge.tracking.patch import LIPS_COLUMNS, LIPS_ROWS, local_contrast, log_levels

REGION_NEEDS_TRACKING = "a region limits where a face is tracked, so it needs the mouth `track`"
_SEAT = 2.0  # the side of a seat, in faces

# Log odds that a box shows no mouth. A mouth is found under the first, and kept under the second.
_FOUND, _KEPT = 1.5, 3.5
_CHECK_SECONDS, _SEARCH_SECONDS = 0.4, 0.1  # between looks after one that saw a mouth, or none
_EMPTY_SECONDS = 1.5  # since the last look that saw one, after which the box counts as empty


def box_around(x: float, y: float, side: float, size: tuple[int, int]) -> Box:
    """The part of a square that lies in a picture of this width and height."""
    width, height = size
    left = min(max(round(x - side / 2), 0), width - 1)
    top = min(max(round(y - side / 2), 0), height - 1)
    right, bottom = min(round(x + side / 2), width), min(round(y + side / 2), height)
    return Box(left, top, max(right - left, 1), max(bottom - top, 1))


def seat_around(face: Box, size: tuple[int, int]) -> Box:
    """A region for the person with this face, with room for them to move."""
    x, y = face.left + face.width / 2, face.top + face.height / 2
    return box_around(x, y, _SEAT * max(face.width, face.height), size)


class Area:
    """A box's part of each picture of a stream, or the whole picture if there is no box."""

    def __init__(self, box: Box | None, name: str) -> None:
        self.box, self._name = box, name
        self.reset()

    def reset(self) -> None:
        self._first: tuple[int, int] | None = None  # width, height

    def of(self, frame: Frame) -> Region:
        """The box is given for the first picture, and grows or shrinks with later ones."""
        width, height = frame.size
        first = self._first or (width, height)
        box = self.box or Box(0, 0, *first)
        if not box.fits(first):
            raise SourceError(f"{self._name} {box} reaches outside the {width}×{height} picture")
        self._first = first
        across, down = width / first[0], height / first[1]
        x, y = box.left + box.width / 2, box.top + box.height / 2
        return Region(x * across, y * down, box.width * across, box.height * down)


class FixedTracker:
    """Gives the box, or the whole picture if there is none, and says when it shows no mouth.

    No face confirms that judgement, and it is wrong about some lips. So the crops go on regardless.
    """

    region = None

    def __init__(self, box: Box | None = None) -> None:
        self._area = Area(box, "the mouth box")
        self._network = LipsNetwork("box")
        self._checked_at = self._seen_at = -math.inf
        self._empty = True

    def set_region(self, region: Box | None) -> None:
        if region is not None:
            raise ValueError(REGION_NEEDS_TRACKING)

    def track(self, frame: Frame) -> tuple[TrackedFace, ...]:
        box, time = self._area.of(frame), frame.time
        wait = _CHECK_SECONDS if self._seen_at == self._checked_at else _SEARCH_SECONDS
        if abs(time - self._checked_at) >= wait:
            self._checked_at = time
            grey = cut_grey(frame, box, LIPS_COLUMNS, LIPS_ROWS, samples=3)
            odds = self._network.hidden(local_contrast(log_levels(grey)))
            if odds < (_FOUND if self._empty else _KEPT):
                self._seen_at = time
            self._empty = abs(time - self._seen_at) > _EMPTY_SECONDS
        return (TrackedFace(0, None, box, "no_mouth" if self._empty else None),)

    def reset(self) -> None:
        self._area.reset()
        self._checked_at = self._seen_at = -math.inf
        self._empty = True

    def close(self) -> None:
        self._network.close()
