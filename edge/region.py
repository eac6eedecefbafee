"""A tilted rectangle in a picture, and how its pixels are cut out."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from lipedge.edge.frame import Pixels

# Samples along one side of an output pixel, at most. More cost time and remove no more aliasing.
_MAX_SAMPLES = 6


@dataclass(frozen=True, slots=True)
class Region:
    """In pixels from the picture's top left corner, so the first pixel's centre is 0.5, 0.5."""

    x: float  # of the centre
    y: float
    width: float
    height: float
    angle: float = 0.0  # radians, clockwise on the screen

    def scaled(self, across: float, down: float) -> "Region":
        return replace(self, width=self.width * across, height=self.height * down)

    def moved(self, across: float, down: float) -> "Region":
        """Shifted along its own tilted axes, in pixels."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        x, y = self.x + cos * across - sin * down, self.y + sin * across + cos * down
        return Region(x, y, self.width, self.height, self.angle)

    def to_picture(self, width: int, height: int) -> NDArray[np.float64]:
        """The 2 × 3 matrix from a point of this region, cut at the given size, to the picture."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        across, down = self.width / width, self.height / height
        left = self.x - (cos * self.width - sin * self.height) / 2
        top = self.y - (sin * self.width + cos * self.height) / 2
        return np.array([[cos * across, -sin * down, left], [sin * across, cos * down, top]])


def cut(pixels: Pixels, region: Region, width: int, height: int) -> Pixels:
    """Level the region and scale it to the given size. The picture's edge repeats beyond it."""
    matrix = region.to_picture(width, height)
    # OpenCV counts from pixel centres, on both sides of the matrix.
    matrix[:, 2] += (matrix[:, 0] + matrix[:, 1]) / 2 - 0.5
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    patch = cv2.warpAffine(pixels, matrix, (width, height), None, flags, cv2.BORDER_REPLICATE)
    return np.asarray(patch, np.uint8)


def cut_averaged(pixels: Pixels, region: Region, width: int, height: int) -> Pixels:
    """Like `cut`, but a region far larger than the result is averaged, which also calms noise."""
    across = min(max(round(region.width / width), 1), _MAX_SAMPLES)
    down = min(max(round(region.height / height), 1), _MAX_SAMPLES)
    patch = cut(pixels, region, width * across, height * down)
    return np.asarray(cv2.resize(patch, (width, height), interpolation=cv2.INTER_AREA), np.uint8)
