"""Cuts the pictures of real and drawn lower faces from which examples are made."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from lipedge.core.frame import Frame, Pixels
from lipedge.core.geometry import Region
from lipedge.tracking.crop import cut_grey
from lipedge.tracking.face import FaceFinder
from lipedge.tracking.mouth import mouth_region

DETAIL = 50  # pixels to a mouth region's width
SIDE = 2 * DETAIL
_LIP_CORNERS, _INNER_LIPS = [61, 291], [13, 14]  # in Face Mesh's numbering


@dataclass(frozen=True, slots=True)
class LowerFace:
    grey: Pixels  # SIDE × SIDE, centred between the lips
    half_width: float  # of the lips, in mouth-region widths
    elsewhere: Pixels  # SIDE × SIDE from another part of the picture, such as hair or a collar


def lower_faces(
    frames: Iterable[Frame], finder: FaceFinder, rng: np.random.Generator
) -> Iterator[LowerFace]:
    square: Region | None = None
    for frame in frames:
        width, height = frame.size
        whole = Region(width / 2, height / 2, max(width, height), max(width, height))
        square = square or next(iter(finder.detect(frame.pixels, whole)), None)
        face = finder.fit(frame.pixels, square) if square else None
        if face is None or not face.sure:
            square = None
            continue
        square, mouth = face.square, mouth_region(face.landmarks)
        x, y, _ = face.landmarks[_INNER_LIPS].mean(axis=0).tolist()
        lips = Region(x, y, 2 * mouth.width, 2 * mouth.width, mouth.angle)
        corners = face.landmarks[_LIP_CORNERS, :2]
        other = lips.moved(*(rng.uniform((-1.3, -2.2), (1.3, -1.4)) * mouth.width))
        if rng.random() < 0.5:
            other = lips.moved(*(rng.uniform((-1.5, 0.9), (1.5, 1.1)) * mouth.width))
        yield LowerFace(
            cut_grey(frame, lips, SIDE, SIDE),
            float(np.linalg.norm(corners[1] - corners[0])) / mouth.width / 2,
            cut_grey(frame, other, SIDE, SIDE),
        )
