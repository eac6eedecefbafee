"""Places 468 landmarks on a face with Face Mesh."""

import math

from lipedge.core.frame import Pixels
from lipedge.core.geometry import Region
from lipedge.engines import Engine
from lipedge.tracking.crop import cut
from lipedge.tracking.exposure import exposed
from lipedge.tracking.face import Face

_SIDE = 192
_OFF_CENTRE = 0.06  # of the face square; further off than this, the landmarks are biased
_MAX_LOOKS = 3
# Of the presence logit. A face that the mesh has fitted scores about 20. It also fits half a face,
# or one that is upside down, but with under 5.
_SURE = 8.0


class FaceMesh:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def find(self, pixels: Pixels, square: Region) -> Face | None:
        """Run the mesh, and again if the face turns out to have been off centre."""
        for _ in range(_MAX_LOOKS):
            face = self._look(pixels, square)
            if face is None:
                return None
            looked, square = square, face.square
            off = math.hypot(square.x - looked.x, square.y - looked.y, square.width - looked.width)
            if off < _OFF_CENTRE * square.width:
                break
        return face

    def _look(self, pixels: Pixels, square: Region) -> Face | None:
        outputs = self._engine.run({"image": exposed(cut(pixels, square, _SIDE, _SIDE))})
        presence = outputs["presence"].item()
        if presence <= 0:
            return None
        points = outputs["landmarks"].reshape(-1, 3)
        return Face.in_picture(points, square, _SIDE, sure=presence > _SURE)

    def close(self) -> None:
        self._engine.close()
