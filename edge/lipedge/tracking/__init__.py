"""Finds the faces in each frame, and the mouth of each."""

from typing import Literal, NamedTuple, Protocol

from lipedge.core.frame import Frame
from lipedge.core.geometry import Box, Region
from lipedge.tracking.alignment import TYPICAL, Alignment

# The last is for a fixed box. It is only a report: the box still gives its `mouth`.
Obstacle = Literal["covered", "turned_away", "out_of_view", "too_dark", "no_mouth"]


class TrackedFace(NamedTuple):
    """One face in one frame: its mouth, or why that cannot be read."""

    id: int  # the same for as long as the face is followed
    box: Box | None  # None if the user gave the mouth's place, so that no face was sought
    mouth: Region | None
    obstacle: Obstacle | None = None
    in_region: bool = True  # A face outside the region is only shown. It has no mouth.
    lips_moving: bool = False
    alignment: Alignment = TYPICAL  # for the crops of published models


class Tracker(Protocol):
    @property
    def region(self) -> Box | None: ...

    def set_region(self, region: Box | None) -> None:
        """Give mouths only for faces in this part of the picture, from the next frame on."""
        ...

    def track(self, frame: Frame) -> tuple[TrackedFace, ...]:
        """Return the faces in the order in which they were found."""
        ...

    def reset(self) -> None:
        """Forget the faces, before frames that do not follow the last one."""
        ...

    def close(self) -> None: ...
