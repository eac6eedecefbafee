"""Places 468 landmarks on a face with Face Mesh."""

import math

import numpy as np

from lipedge.edge.engines import Engine
from lipedge.edge.frame import Floats, Pixels
from lipedge.edge.region import Region, cut
from lipedge.edge.tracking.exposure import exposed
from lipedge.edge.tracking.mouth import LEFT_EYE_CORNERS, RIGHT_EYE_CORNERS

FACE_MARGIN = 1.5  # Face Mesh was trained on faces with a quarter's margin on each side.
_SIDE = 192


class FaceMesh:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def landmarks(self, pixels: Pixels, face: Region) -> Floats | None:
        """Return 468 × (x, y, depth) in the picture's pixels, or None if no face is there."""
        outputs = self._engine.run({"image": exposed(cut(pixels, face, _SIDE, _SIDE))})
        if outputs["presence"].item() <= 0:  # a logit
            return None
        points = outputs["landmarks"].reshape(-1, 3)
        matrix = face.to_picture(_SIDE, _SIDE).astype(np.float32)
        points[:, :2] = points[:, :2] @ matrix[:, :2].T + matrix[:, 2]
        points[:, 2] *= face.width / _SIDE
        return points

    def close(self) -> None:
        self._engine.close()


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
