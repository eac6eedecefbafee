"""Cuts patches out of a frame, among them the mouth crop that models read."""

import math
from typing import cast

import cv2

from lipedge.core.frame import Frame, Pixels
from lipedge.core.geometry import CropSize, Region
from lipedge.tracking import TrackedFace
from lipedge.tracking.alignment import TYPICAL, Alignment

# Samples along one side of an output pixel, at most. More cost time and remove no more aliasing.
MAX_SAMPLES = 6
_WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


def cut(pixels: Pixels, region: Region, width: int, height: int, samples: int = 1) -> Pixels:
    """Level the region and scale it to the given size. The picture's edge repeats beyond it.

    Where the region is larger than the result, up to `samples` × `samples` points are averaged for
    each pixel, which also calms noise.
    """
    across = min(round(region.width / width), samples) or 1
    down = min(round(region.height / height), samples) or 1
    size = width * across, height * down
    matrix = region.to_picture(*size, centres=True)
    patch = cv2.warpAffine(pixels, matrix, size, None, _WARP, cv2.BORDER_REPLICATE)
    if across > 1 or down > 1:
        patch = cv2.resize(patch, (width, height), None, 0, 0, cv2.INTER_AREA)
    return cast("Pixels", patch)


def cut_grey(
    frame: Frame, region: Region, width: int, height: int, samples: int = MAX_SAMPLES
) -> Pixels:
    """Like `cut`. It asks the frame for no more rows or detail than it needs."""
    sin, cos = abs(math.sin(region.angle)), abs(math.cos(region.angle))
    reach = (sin * region.width + cos * region.height) / 2
    detail = min(region.width / width, region.height / height)
    pixels, top, reduction = frame.band(region.y - reach, region.y + reach, detail)
    if top or reduction > 1:
        x, y = region.x / reduction, (region.y - top) / reduction
        region = Region(x, y, region.width / reduction, region.height / reduction, region.angle)
    return frame.grey(cut(pixels, region, width, height, samples))


def thumbnail(frame: Frame) -> Pixels:
    """A few grey pixels from all over the picture, for judging its light."""
    width, height = frame.size
    return cut_grey(frame, Region(width / 2, height / 2, width, height), 32, 32, samples=1)


def crop_mouth(
    frame: Frame, mouth: Region, size: CropSize, alignment: Alignment = TYPICAL
) -> Pixels:
    """Return the mouth region, levelled: height × width, plus the margin."""
    if size.aligned:
        mouth = alignment.square(mouth).scaled(1, size.height / size.width)
    return _cut(frame, mouth, size, size.zoom)


def crop_face(frame: Frame, face: TrackedFace, size: CropSize) -> Pixels | None:
    """Return the crop of a tracker's face, or None if its mouth cannot be read."""
    if face.mouth is None:
        return None
    if size.aligned and face.box is None and not frame.mouth_only:
        return _cut(frame, face.mouth, size, 1.0)  # The user's own box is the finished crop.
    return crop_mouth(frame, face.mouth, size, face.alignment)


def _cut(frame: Frame, region: Region, size: CropSize, zoom: float) -> Pixels:
    width, height = size.width + 2 * size.margin, size.height + 2 * size.margin
    region = region.scaled(width / size.width / zoom, height / size.height / zoom)
    if size.colour:
        return cut(frame.pixels, region, width, height, MAX_SAMPLES)
    return cut_grey(frame, region, width, height)
