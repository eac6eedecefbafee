"""The default tracker: BlazeFace detects faces, and Face Mesh places 468 landmarks on each."""

import math
from pathlib import Path

import cv2
import numpy as np

from lipedge.core.frame import Floats, Pixels
from lipedge.core.geometry import Box, Region
from lipedge.engines import EngineLoader
from lipedge.tracking.crop import cut
from lipedge.tracking.face import FACE_MARGIN, MAX_FACES, Face
from lipedge.tracking.face_tracker import FaceTracker

DETECTOR_FILE = "face_detector.onnx"
MESH_FILE = "face_mesh.onnx"

_DETECTOR_SIDE, _MESH_SIDE = 128, 192  # pixels
_DETECTOR_SAMPLES = 3  # along a pixel's side. Finding a face needs less smoothing than reading it.
_DIM = 80.0  # mean grey level under which the networks start to lose faces
_OFF_CENTRE = 0.06  # of the face square; further off than this, the landmarks are biased
_MAX_MESH_RUNS = 3
# Of the presence logit. A face that the mesh has fitted scores about 20. It also fits half a face,
# or one that is upside down, but with under 5.
_SURE = 8.0


def _anchor_centres(cells: int, per_cell: int) -> np.ndarray:
    centres = (np.arange(cells) + 0.5) * _DETECTOR_SIDE / cells
    grid = np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2)
    return np.repeat(grid, per_cell, axis=0)


_ANCHORS = np.concatenate([_anchor_centres(16, 2), _anchor_centres(8, 6)])


class OnnxTracker(FaceTracker):
    def __init__(self, models: Path, load: EngineLoader, region: Box | None = None) -> None:
        super().__init__(OnnxFinder(models, load), region)


class OnnxFinder:
    def __init__(self, models: Path, load: EngineLoader) -> None:
        self._detector = load(models / DETECTOR_FILE)
        self._mesh = load(models / MESH_FILE)

    def detect(self, pixels: Pixels, tile: Region) -> list[Region]:
        """Return the square that Face Mesh should look at for each face, largest first."""
        patch = cut(pixels, tile, _DETECTOR_SIDE, _DETECTOR_SIDE, _DETECTOR_SAMPLES)
        outputs = self._detector.run({"image": _network_input(patch) * 2 - 1})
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
            x, y = tile.to_picture(_DETECTOR_SIDE, _DETECTOR_SIDE) @ [
                *centres[same_face].mean(axis=0),
                1,
            ]
            side = float(sizes[same_face].mean()) * tile.width / _DETECTOR_SIDE * FACE_MARGIN
            across, down = (rows[same_face, 6:8] - rows[same_face, 4:6]).mean(axis=0)
            angle = tile.angle + math.atan2(down, across)
            faces.append(Region(float(x), float(y), side, side, angle))
        return faces

    def fit(self, pixels: Pixels, square: Region) -> Face | None:
        """Run the mesh, and again if the face turns out to have been off centre."""
        for _ in range(_MAX_MESH_RUNS):
            image = _network_input(cut(pixels, square, _MESH_SIDE, _MESH_SIDE))
            outputs = self._mesh.run({"image": image})
            presence = outputs["presence"].item()
            if presence <= 0:
                return None
            points = outputs["landmarks"].reshape(-1, 3)
            face = Face.in_picture(points, square, _MESH_SIDE, sure=presence > _SURE)
            tried, square = square, face.square
            off = math.hypot(square.x - tried.x, square.y - tried.y, square.width - tried.width)
            if off < _OFF_CENTRE * square.width:
                break
        return face

    def close(self) -> None:
        self._detector.close()
        self._mesh.close()


def _network_input(patch: Pixels) -> Floats:
    """Return a batch of one RGB picture in 0..1, brightened if it is dim."""
    level = sum(cv2.mean(patch)[:3]) / 3
    gain = _DIM / max(level, 1.0)
    if gain > 1:
        patch = np.asarray(cv2.convertScaleAbs(patch, alpha=gain), np.uint8)
    rgb = cv2.cvtColor(patch, cv2.COLOR_BGR2RGB).astype(np.float32)
    rgb *= 1 / 255
    return rgb[None]
