"""Finds faces with BlazeFace."""

import math

import numpy as np

from lipedge.edge.engines import Engine
from lipedge.edge.frame import Pixels
from lipedge.edge.region import Region, cut_averaged
from lipedge.edge.tracking.exposure import exposed
from lipedge.edge.tracking.mesh import FACE_MARGIN

_SIDE = 128
_SMALLEST_TILE = 160  # pixels; the faces that only smaller tiles show are too coarse to read
_TILE_LEVELS = 3


def _anchor_centres(cells: int, per_cell: int) -> np.ndarray:
    centres = (np.arange(cells) + 0.5) * _SIDE / cells
    grid = np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2)
    return np.repeat(grid, per_cell, axis=0)


_ANCHORS = np.concatenate([_anchor_centres(16, 2), _anchor_centres(8, 6)])


def search_tiles(width: int, height: int) -> list[Region]:
    """Squares to look in, largest first.

    BlazeFace sees a face only if it spans about a sixth of its input, so after the whole picture
    come overlapping tiles, each level half the size of the last.
    """
    longest = max(width, height)
    tiles = [Region(width / 2, height / 2, longest, longest)]
    for level in range(1, _TILE_LEVELS + 1):
        side = longest / 2**level
        if side < _SMALLEST_TILE:
            break
        squares = [
            Region(x, y, side, side)
            for y in _tile_centres(height, side)
            for x in _tile_centres(width, side)
        ]
        # People aim cameras at faces, so the middle comes first.
        tiles += sorted(squares, key=lambda t: math.hypot(t.x - width / 2, t.y - height / 2))
    return tiles


def _tile_centres(length: int, side: float) -> list[float]:
    if length <= side:
        return [length / 2]
    # A third overlaps: a face too small for the level above lies whole in some tile.
    count = math.ceil((length - side) / (side * 2 / 3)) + 1
    return [float(centre) for centre in np.linspace(side / 2, length - side / 2, count)]


class FaceDetector:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def detect(self, pixels: Pixels, tile: Region) -> Region | None:
        """Return the square that Face Mesh should look at for the tile's largest face."""
        image = exposed(cut_averaged(pixels, tile, _SIDE, _SIDE)) * 2 - 1
        outputs = self._engine.run({"image": image})
        logits = outputs["scores"].ravel()
        found = logits > 0
        if not found.any():
            return None

        # Each row: centre, size, then six key points, of which the first two are the eyes.
        rows = outputs["boxes"][0][found]
        centres, sizes = rows[:, :2] + _ANCHORS[found], rows[:, 2:4].max(axis=1)
        largest = sizes.argmax()
        same_face = np.linalg.norm(centres - centres[largest], axis=1) <= abs(sizes[largest]) / 3
        x, y = tile.to_picture(_SIDE, _SIDE) @ [*centres[same_face].mean(axis=0), 1]
        side = float(sizes[same_face].mean()) * tile.width / _SIDE * FACE_MARGIN
        across, down = (rows[same_face, 6:8] - rows[same_face, 4:6]).mean(axis=0)
        return Region(float(x), float(y), side, side, math.atan2(down, across))

    def close(self) -> None:
        self._engine.close()
