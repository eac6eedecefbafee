"""Rectangles in a picture, and the size of a mouth crop."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# The mouth region with the jaw and chin around it. Profiles and recorded corpora hold this framing.
WIDE_ZOOM = 0.7


class Region(NamedTuple):
    """In pixels from the picture's top left corner, so the first pixel's centre is 0.5, 0.5."""

    x: float  # of the centre
    y: float
    width: float
    height: float
    angle: float = 0.0  # radians, clockwise on the screen

    def scaled(self, across: float, down: float) -> "Region":
        return Region(self.x, self.y, self.width * across, self.height * down, self.angle)

    def moved(self, across: float, down: float) -> "Region":
        """Shifted along its own tilted axes, in pixels."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        x, y = self.x + cos * across - sin * down, self.y + sin * across + cos * down
        return Region(x, y, self.width, self.height, self.angle)

    def to_picture(self, width: int, height: int, *, centres: bool = False) -> NDArray[np.float64]:
        """The 2 × 3 matrix from a point of this region, cut at the given size, to the picture.

        With `centres`, both count from the first pixel's centre, as OpenCV does.
        """
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        across, down, inset = self.width / width, self.height / height, centres / 2
        half_width, half_height = self.width / 2 - inset * across, self.height / 2 - inset * down
        left = self.x - inset - cos * half_width + sin * half_height
        top = self.y - inset - sin * half_width - cos * half_height
        return np.array([[cos * across, -sin * down, left], [sin * across, cos * down, top]])


@dataclass(frozen=True, slots=True)
class Box:
    """In pixels of the upright picture, from its top left corner."""

    left: int
    top: int
    width: int
    height: int

    def __post_init__(self) -> None:
        if min(self.left, self.top) < 0 or min(self.width, self.height) < 1:
            raise ValueError(f"the box {self} needs X and Y of 0 or more, and W and H of 1 or more")

    def fits(self, size: tuple[int, int]) -> bool:
        """Whether it lies within a picture of this width and height."""
        return self.left + self.width <= size[0] and self.top + self.height <= size[1]

    def __str__(self) -> str:
        return f"{self.left},{self.top},{self.width},{self.height}"


@dataclass(frozen=True, slots=True)
class CropSize:
    width: int  # pixels that the mouth region is scaled to
    height: int
    zoom: float = 1.0  # above 1, only the middle of the region is shown, in more detail
    margin: int = 0  # more pixels on every side, from which training shifts and scales
    aligned: bool = False  # framed as published models expect: see tracking/alignment.py
    colour: bool = False  # BGR, where it is otherwise grey
