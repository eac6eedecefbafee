"""Finds faces with BlazeFace."""

import math

import numpy as np

from lipedge.core.frame import Pixels
from lipedge.core.geometry import Region
from lipedge.engines import Engine
from lipedge.tracking.crop import cut_averaged
from lipedge.tracking.exposure import exposed
from lipedge.tracking.face import FACE_MARGIN, MAX_FACES

_SIDE = 128
_SAMPLES = 3  # along a pixel's side. Finding a face needs less smoothing than reading it.


def _anchor_centres(cells: int, per_cell: int) -> np.ndarray:
    centres = (np.arange(cells) + 0.5) * _SIDE / cells
    grid = np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2)
    return np.repeat(grid, per_cell, axis=0)


_ANCHORS = np.concatenate([_anchor_centres(16, 2), _anchor_centres(8, 6)])


class FaceDetector:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def detect(self, pixels: Pixels, tile: Region) -> list[Region]:
        """Return the square that Face Mesh should look at for each face, largest first."""
        image = exposed(cut_averaged(pixels, tile, _SIDE, _SIDE, _SAMPLES)) * 2 - 1
        outputs = self._engine.run({"image": image})
        found = outputs["scores"].ravel() > 0  # logits

        # Each row: centre, size, then six key points, of which the first two are the eyes.
        rows = outputs["boxes"][0][found]
        centres, sizes = rows[:, :2] + _ANCHORS[found], rows[:, 2:4].max(axis=1)
        faces: list[Region] = []
        left = sizes > 0
        while left.any() and len(faces) < MAX_FACES:
            largest = np.where(left, sizes, 0).argmax()
            apart = np.linalg.norm(centres - centres[largest], axis=1) / sizes[largest]
            same_face = left & (apart <= 1 / 3)
            left &= apart > 1 / 2
            x, y = tile.to_picture(_SIDE, _SIDE) @ [*centres[same_face].mean(axis=0), 1]
            side = float(sizes[same_face].mean()) * tile.width / _SIDE * FACE_MARGIN
            across, down = (rows[same_face, 6:8] - rows[same_face, 4:6]).mean(axis=0)
            angle = tile.angle + math.atan2(down, across)
            faces.append(Region(float(x), float(y), side, side, angle))
        return faces

    def close(self) -> None:
        self._engine.close()
