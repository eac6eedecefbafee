"""The second tracker: the `mediapipe` package's FaceLandmarker."""

import importlib.metadata
import platform
import sys
import weakref
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from lipedge.core.errors import ModelError
from lipedge.core.frame import Pixels
from lipedge.core.geometry import Box, Region
from lipedge.tracking.crop import MAX_SAMPLES, cut
from lipedge.tracking.face import MAX_FACES, Face, same_place
from lipedge.tracking.face_tracker import FaceTracker

# Releases whose libraries hold no telemetry endpoint. The `mediapipe` extra pins the same ones.
QUIET_RELEASES = ("0.10.18", "0.10.33")

_SIDE = 384  # pixels that a part of the picture is scaled to
_SURROUNDINGS = 1.5  # face squares; its detector needs to see around a face
_CLEAR_FACE = 0.73  # a detection score that a lower face alone does not reach
# Where the newer of them, which alone runs on Python 3.13, has a wheel.
_NEWER_WHEELS = {("linux", "x86_64"), ("win32", "AMD64"), ("darwin", "arm64")}


def check_mediapipe() -> None:
    try:
        version = importlib.metadata.version("mediapipe")
    except importlib.metadata.PackageNotFoundError:
        raise ModelError(
            f"the mediapipe tracker needs the mediapipe package. {_how_to_install()}"
        ) from None
    if version not in QUIET_RELEASES:
        raise ModelError(
            f"mediapipe {version} may send usage telemetry, so lipedge will not load it. "
            f"{_how_to_install()}"
        )


def _how_to_install() -> str:
    if sys.version_info >= (3, 13) and (sys.platform, platform.machine()) not in _NEWER_WHEELS:
        return (
            "No release without telemetry has a wheel for this machine and Python 3.13 or later. "
            "Use Python 3.12, or the default tracker."
        )
    return 'In a clone of lipedge, run: pip install ".[mediapipe]"'


class LandmarkerTracker(FaceTracker):
    def __init__(self, bundle: Path, region: Box | None = None) -> None:
        check_mediapipe()
        super().__init__(_LandmarkerFinder(bundle.read_bytes()), region)


class _LandmarkerFinder:
    def __init__(self, bundle: bytes) -> None:
        self._usual = _Landmarker(bundle, num_faces=MAX_FACES)
        # FaceLandmarker gives no scores, so a second one with a higher threshold stands for them.
        self._strict = _Landmarker(bundle, min_face_detection_confidence=_CLEAR_FACE)

    def detect(self, pixels: Pixels, tile: Region) -> list[Region]:
        squares = [face.square for face in self._usual.faces(pixels, tile)]
        return sorted(squares, key=lambda square: -square.width)

    def fit(self, pixels: Pixels, square: Region) -> Face | None:
        tile = square.scaled(_SURROUNDINGS, _SURROUNDINGS)
        for face in self._usual.faces(pixels, tile):
            if same_place(face.square, square):
                sure = not face.fills(pixels) or bool(self._strict.faces(pixels, tile))
                return Face(face.landmarks, face.square, sure)
        return None

    def close(self) -> None:
        self._usual.close()
        self._strict.close()


class _Landmarker:
    def __init__(self, bundle: bytes, **settings: float) -> None:
        try:
            import mediapipe

            vision = mediapipe.tasks.vision
            options = vision.FaceLandmarkerOptions(
                mediapipe.tasks.BaseOptions(model_asset_buffer=bundle), **settings
            )
            self._landmarker = vision.FaceLandmarker.create_from_options(options)
        except (ImportError, OSError) as error:
            raise ModelError(
                f"mediapipe cannot start: {error}. On Debian or Ubuntu it needs the packages "
                "libegl1, libgl1, libgles2 and libglib2.0-0."
            ) from error
        self._mediapipe: Any = mediapipe
        # If it is garbage-collected unclosed, it waits for ever on its own dead thread.
        self.close = weakref.finalize(self, self._landmarker.close)
        self.close.atexit = False

    def faces(self, pixels: Pixels, tile: Region) -> list[Face]:
        # cvtColor's result is contiguous. With padded rows MediaPipe silently finds no face.
        rgb = cv2.cvtColor(cut(pixels, tile, _SIDE, _SIDE, MAX_SAMPLES), cv2.COLOR_BGR2RGB)
        image = self._mediapipe.Image(self._mediapipe.ImageFormat.SRGB, rgb)
        return [
            Face.in_picture(np.array([(p.x, p.y, p.z) for p in points], np.float32), tile, 1)
            for points in self._landmarker.detect(image).face_landmarks
        ]
