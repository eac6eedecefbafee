"""The value that a source hands to the rest of the path."""

import zlib
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float32]

_FINGERPRINT_ROWS = 60  # that are compared, with columns as far apart


@dataclass(frozen=True, slots=True)
class Frame:
    """One upright picture and when it was taken."""

    pixels: Pixels  # height × width × 3, BGR
    time: float  # seconds since the source's first frame
    mouth_only: bool = False  # whether the picture is a mouth crop already, as `record` makes

    def __post_init__(self) -> None:
        pixels = np.asarray(self.pixels)
        if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.size:
            raise ValueError(
                f"a frame holds height × width × 3 uint8 pixels (BGR), "
                f"not {pixels.dtype} of shape {pixels.shape}"
            )
        if not np.isfinite(self.time):
            raise ValueError(f"a frame's time is a finite number of seconds, not {self.time}")
        object.__setattr__(self, "time", float(self.time))  # JSON cannot take NumPy's floats.

    @property
    def size(self) -> tuple[int, int]:
        """Width and height. Asking for them decodes and converts nothing."""
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def plane(self) -> Pixels:
        """The picture to cut grey patches from: BGR, or a decoder's brightness as it is stored."""
        return self.pixels

    def band(self, top: float, bottom: float, max_reduction: float) -> tuple[Pixels, int, int]:
        """A part of `plane` that holds these rows, at least 1 / `max_reduction` of full size.

        Returns its pixels, the picture row at which it starts, and its reduction factor.
        A Motion JPEG frame decodes only this part.
        """
        return self.plane, 0, 1

    def fingerprint(self) -> int:
        """Equal for two frames of one source that show exactly the same picture."""
        width, height = self.size
        stride = max(min(width, height) // _FINGERPRINT_ROWS, 1)
        size = width // stride, height // stride
        return zlib.crc32(cv2.resize(self.plane, size, interpolation=cv2.INTER_NEAREST).data)

    def grey(self, patch: Pixels) -> Pixels:
        """A patch of `plane` or of a `band`, in grey levels from 0 to 255."""
        return np.asarray(cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY), np.uint8)
