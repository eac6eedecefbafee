"""A folder of numbered pictures."""

import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from lipedge.edge.errors import SourceError
from lipedge.edge.frame import Frame
from lipedge.edge.sources.base import Source, check_size

DEFAULT_FPS = 25.0

_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


class ImageFolderSource(Source):
    """Pictures in natural order (2 before 10), evenly spaced at `fps`."""

    def __init__(self, folder: Path, fps: float = DEFAULT_FPS) -> None:
        if not 1 <= fps <= 1000:
            raise ValueError(f"the frame rate is between 1 and 1000, not {fps}")
        self.name = str(folder)
        self._fps = fps
        # Hidden files are not frames: macOS leaves a ._name beside each one it copies.
        pictures = (p for p in folder.glob("[!.]*") if p.suffix.lower() in _SUFFIXES)
        self._paths = sorted(pictures, key=_natural_order)
        if not self._paths:
            raise SourceError(f"{folder} holds no pictures ({', '.join(sorted(_SUFFIXES))})")
        self.duration = len(self._paths) / fps

    def __iter__(self) -> Iterator[Frame]:
        for index, path in enumerate(self._paths):
            try:
                # OpenCV turns the picture by its EXIF orientation.
                pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
            except OSError as error:
                raise SourceError(f"cannot read {path}: {error.strerror}") from error
            except cv2.error:
                pixels = None
            if pixels is None:
                raise SourceError(f"cannot read {path}: it is damaged or not a picture")
            check_size(str(path), pixels.shape[1], pixels.shape[0])
            yield Frame(np.asarray(pixels, np.uint8), index / self._fps)

    def close(self) -> None:
        pass


def _natural_order(path: Path) -> list[int | str]:
    parts = re.split(r"(\d+)", path.name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
