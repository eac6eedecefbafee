"""Finds the mouth in each frame."""

from typing import Protocol

from lipedge.edge.frame import Frame
from lipedge.edge.region import Region


class Tracker(Protocol):
    def track(self, frame: Frame) -> Region | None:
        """Return where the mouth is, or None if there is no face."""
        ...

    def reset(self) -> None:
        """Forget the face, before frames that do not follow the last one."""
        ...

    def close(self) -> None: ...
