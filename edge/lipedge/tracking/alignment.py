"""Where published lip-reading models (Auto-AVSR, LRW) cut their crop, relative to our mouth region.

They fit BlazeFace's eyes, nose tip and mouth centre to a template, and cut a square around the
mouth point. Face Mesh's landmarks stand in for BlazeFace's points here.
"""

import cmath
from dataclasses import dataclass

import numpy as np

from lipedge.core.geometry import Region
from lipedge.tracking.face import LEFT_EYE_CORNERS, RIGHT_EYE_CORNERS, Face

_TEMPLATE = np.array([102.07 + 94.27j, 156.36 + 93.58j, 129.00 + 135.90j, 129.31 + 157.82j])
_SIDE = 96  # in the template's units
_POINTS = [LEFT_EYE_CORNERS, RIGHT_EYE_CORNERS, [1, 4], [13, 14]]  # in Face Mesh's numbering
# The mean difference of BlazeFace's points from those, in mouth-region widths, on GRID's speakers.
_OFFSETS = np.array([-0.029 + 0.018j, 0.013 + 0.002j, -0.003 + 0.006j, -0.007 - 0.008j])
_AVERAGED = 4  # sets of landmarks, so that the crop does not follow the lips


@dataclass(frozen=True, slots=True)
class Alignment:
    """Complex numbers along the mouth region's axes, in its widths."""

    centre: complex  # from the mouth region's centre
    side: complex  # the square's top side

    def square(self, mouth: Region) -> Region:
        centre = mouth.moved(self.centre.real * mouth.width, self.centre.imag * mouth.width)
        side = abs(self.side) * mouth.width
        return Region(centre.x, centre.y, side, side, mouth.angle + cmath.phase(self.side))


TYPICAL = Alignment(-0.045j, 1.38 + 0j)  # for a mouth region that came without landmarks


class AlignmentAverage:
    def __init__(self) -> None:
        self.mean = TYPICAL
        self._count = 0

    def update(self, face: Face) -> None:
        self._count = min(self._count + 1, _AVERAGED)
        new, old = _fit(face), self.mean
        self.mean = Alignment(
            old.centre + (new.centre - old.centre) / self._count,
            old.side + (new.side - old.side) / self._count,
        )


def _fit(face: Face) -> Alignment:
    """The least-squares similarity transform from the face to the template, inverted."""
    mouth = face.mouth
    x, y, _ = face.landmarks[_POINTS].mean(axis=1).T
    axis = cmath.rect(mouth.width, mouth.angle)
    points = (x - mouth.x + 1j * (y - mouth.y)) / axis + _OFFSETS
    centred, template = points - points.mean(), _TEMPLATE - _TEMPLATE.mean()
    unit = np.vdot(centred, centred) / np.vdot(centred, template)
    return Alignment(complex(points.mean() + unit * template[3]), complex(unit * _SIDE))
