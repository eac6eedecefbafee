"""Boxes that the user gives: where the mouth always is, or where a face may be."""

from lipedge.core.errors import SourceError
from lipedge.core.frame import Frame
from lipedge.core.geometry import Box, Region
from lipedge.tracking import TrackedFace

REGION_NEEDS_TRACKING = "a region limits where a face is tracked, so it needs the mouth `track`"
_SEAT = 2.0  # the side of a seat, in faces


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


def holds(area: Region, x: float, y: float) -> bool:
    return abs(x - area.x) <= area.width / 2 and abs(y - area.y) <= area.height / 2


class FixedTracker:
    """Gives the box, or the whole picture if there is none."""

    region = None

    def __init__(self, box: Box | None = None) -> None:
        self._area = Area(box, "the mouth box")

    def set_region(self, region: Box | None) -> None:
        if region is not None:
            raise ValueError(REGION_NEEDS_TRACKING)

    def track(self, frame: Frame) -> tuple[TrackedFace, ...]:
        return (TrackedFace(0, None, self._area.of(frame)),)

    def reset(self) -> None:
        self._area.reset()

    def close(self) -> None:
        pass
