"""A folder of numbered pictures."""

import logging
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from lipedge.core.errors import SourceError
from lipedge.core.frame import Frame
from lipedge.files.text import natural_order
from lipedge.sources.base import Source, check_size
from lipedge.sources.frames import BitDepth, rotated

log = logging.getLogger(__name__)

_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
_COLOUR = re.compile("colou?r|rgb", re.IGNORECASE)


class ImageFolderSource(Source):
    """Pictures in natural order (2 before 10), evenly spaced at `fps`."""

    def __init__(self, folder: Path, fps: float, rotate: int) -> None:
        self.name = str(folder)
        self._fps, self._rotate = fps, rotate
        # Hidden files are not frames: macOS leaves a ._name beside each one it copies.
        pictures = (p for p in folder.glob("[!.]*") if p.suffix.lower() in _SUFFIXES)
        paths = sorted(pictures, key=lambda path: natural_order(path.name))
        if not paths:
            raise SourceError(f"{folder} holds no pictures ({', '.join(sorted(_SUFFIXES))})")
        self._paths = _one_series(folder, paths)
        self.duration = len(self._paths) / fps

    def __iter__(self) -> Iterator[Frame]:
        depth = BitDepth()
        for index, path in enumerate(self._paths):
            yield rotated(Frame(depth.to_bgr(_read(path)), index / self._fps), self._rotate)

    def close(self) -> None:
        pass


def _one_series(folder: Path, paths: list[Path]) -> list[Path]:
    """A depth camera saves `color_001.jpg` and so on beside `depth_001.png` and so on."""
    # The endings tell two series apart only where the names do not, as in 1.jpg beside 1.png.
    by_ending = len({path.stem for path in paths}) < len(paths)
    groups = defaultdict(list)
    for path in paths:
        pattern = re.sub(r"\d+", "#", path.name if by_ending else path.stem)
        groups[pattern.casefold()].append(path)
    series = {pattern: group for pattern, group in groups.items() if len(group) > 1}
    if 2 * sum(map(len, series.values())) <= len(paths):  # The names follow no pattern.
        return paths
    colour = [group for pattern, group in series.items() if _COLOUR.search(pattern)]
    chosen, *others = colour or series.values()
    if others:
        names = " and ".join(f"{group[0].name}..." for group in (chosen, *others[:3]))
        raise SourceError(
            f"{folder} holds several series of pictures: {names} Put each in a folder of its own."
        )
    if len(series) == 1 and len(chosen) < len(paths):
        stray = next(group[0].name for group in groups.values() if group is not chosen)
        log.warning("%s: only the series of %s is read, and not %s", folder, chosen[0].name, stray)
    return chosen


def _read(path: Path) -> NDArray[Any]:
    """BGR, in 8 or 16 bits."""
    from PIL import Image  # Imported here, where it does not slow a camera's start.

    damaged = SourceError(f"cannot read {path}: it is damaged or not a picture")
    try:
        # Only the header: a small file can unpack to gigabytes.
        with warnings.catch_warnings(), path.open("rb") as file:
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            check_size(str(path), *Image.open(file).size)
        # OpenCV turns the picture by its EXIF orientation.
        pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    except Image.DecompressionBombError:
        raise SourceError(f"{path} is past the limit of 8K. Scale it down.") from None
    except OSError as error:
        if error.strerror is None:  # Pillow's own
            raise damaged from error
        raise SourceError(f"cannot read {path}: {error.strerror}") from error
    except (cv2.error, ValueError) as error:
        raise damaged from error
    if pixels is None:
        raise damaged
    if pixels.dtype not in (np.uint8, np.uint16):
        raise SourceError(f"cannot read {path}: its levels are {pixels.dtype}, not 8 or 16 bits")
    return pixels
