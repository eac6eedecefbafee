"""The default tracker: BlazeFace detects faces, and Face Mesh places their landmarks."""

from pathlib import Path

from lipedge.core.frame import Pixels
from lipedge.core.geometry import Box, Region
from lipedge.engines import EngineLoader
from lipedge.tracking.detector import FaceDetector
from lipedge.tracking.face import Face
from lipedge.tracking.face_tracker import FaceTracker
from lipedge.tracking.mesh import FaceMesh

DETECTOR_FILE = "face_detector.onnx"
MESH_FILE = "face_mesh.onnx"


class OnnxTracker(FaceTracker):
    def __init__(self, models: Path, load: EngineLoader, region: Box | None = None) -> None:
        super().__init__(OnnxFinder(models, load), region)


class OnnxFinder:
    def __init__(self, models: Path, load: EngineLoader) -> None:
        self._detector = FaceDetector(load(models / DETECTOR_FILE))
        self._mesh = FaceMesh(load(models / MESH_FILE))

    def detect(self, pixels: Pixels, tile: Region) -> list[Region]:
        return self._detector.detect(pixels, tile)

    def fit(self, pixels: Pixels, square: Region) -> Face | None:
        return self._mesh.find(pixels, square)

    def close(self) -> None:
        self._detector.close()
        self._mesh.close()
