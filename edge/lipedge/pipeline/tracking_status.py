"""What the reader sees, and what the speaker could do to be seen better."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from lipedge.core.frame import Frame, Pixels
from lipedge.core.geometry import Region
from lipedge.tracking import TrackedFace
from lipedge.tracking.crop import thumbnail

Hint = Literal["too_dark", "too_far", "turned_away", "covered", "out_of_view", "no_mouth"]

ADVICE: dict[Hint, str] = {
    "too_dark": "It is too dark. Add light.",
    "too_far": "The face is too far away. Move closer.",
    "turned_away": "The head is turned away. Face the camera.",
    "covered": "Something covers the mouth.",
    "out_of_view": "The mouth is at the edge of the picture. Move towards the middle.",
    "no_mouth": "No mouth is in view. Aim the camera, or the --mouth box, at the lips.",
}

DARK = 20  # mean grey level under which a camera's noise rivals the lips' contrast
_FAR = 30  # pixels across the mouth region, under which a lip is one or two pixels thick


@dataclass(frozen=True, slots=True)
class TrackingStatus:
    crop: Pixels | None  # height × width, grey; None while no mouth is seen
    region: Region | None  # where in the picture the crop was cut
    hints: tuple[Hint, ...]
    faces: tuple[TrackedFace, ...] = ()  # all of them, also those outside the region
    face_id: int | None = None  # of the face that is being read
    size: tuple[int, int] | None = None  # the picture's width and height


def describe(
    frame: Frame, faces: tuple[TrackedFace, ...], read: TrackedFace | None, crop: Pixels | None
) -> TrackingStatus:
    mouth, obstacle = (read.mouth, read.obstacle) if read else (None, None)
    if crop is not None and crop.ndim == 3:
        crop = np.asarray(cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY), np.uint8)
    hints: list[Hint] = []
    if (thumbnail(frame) if crop is None else crop).mean() < DARK:
        hints.append("too_dark")
    if mouth is not None and mouth.width < _FAR:
        hints.append("too_far")
    if obstacle is not None and obstacle not in hints:
        hints.append(obstacle)
    return TrackingStatus(crop, mouth, tuple(hints), faces, read.id if read else None, frame.size)
