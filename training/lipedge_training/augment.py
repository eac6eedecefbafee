"""Shows a clip as other cameras would have: frame rate, framing, optics, light and noise."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from lipedge.core.frame import Floats, Pixels
from lipedge.core.geometry import CropSize
from lipedge.crops.resample import Resampler

_SLOWEST_CAMERA = 12.0  # frames a second


@dataclass(frozen=True, slots=True)
class AugmentedClip:
    crops: Floats  # time × height × width, without the margin
    origins: NDArray[np.float64]  # for each crop, its position among the original's


def augment(crops: Pixels, size: CropSize, rate: float, rng: Generator) -> AugmentedClip:
    """Return one random variation of crops that were cut with a margin."""
    pictures = _reframe(crops, size, rng)
    pictures = _blemish(_defocus(pictures, rng), rng)
    return _retime(_add_noise(_relight(pictures, rng), rng), rate, rng)


def augment_for_strangers(
    crops: Pixels, size: CropSize, rate: float, rng: Generator
) -> AugmentedClip:
    """Varies the framing more. It adds no blur or patches, which would hide small movements."""
    pictures = _relight(_reframe(crops, size, rng, reach=1.7), rng)
    return _retime(_add_noise(pictures, rng, level=0.4), rate, rng)


def _reframe(crops: Pixels, size: CropSize, rng: Generator, reach: float = 1.0) -> Floats:
    """Mirror, tilt, shear, scale and shift, with the shake that a tracker leaves."""
    angle, shear = reach * rng.normal(0, [0.05, 0.03])
    across, down = np.exp(reach * (rng.normal(0, 0.06) + rng.normal(0, 0.03, 2)))
    cos, sin = np.cos(angle), np.sin(angle)
    linear = np.array([[cos, shear - sin], [sin, cos]]) * [across * rng.choice([-1, 1]), down]
    centre = (np.array(crops.shape[:0:-1]) - 1) / 2 + rng.normal(0, reach * size.width / 36, 2)
    corner = centre - linear @ (np.array([size.width, size.height]) - 1) / 2
    shake = rng.normal(0, rng.exponential(size.width / 480), (len(crops), 2))

    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    matrix = np.column_stack([linear, corner])
    pictures = np.empty((len(crops), size.height, size.width), np.float32)
    for crop, picture, offset in zip(crops.astype(np.float32), pictures, shake, strict=True):
        matrix[:, 2] = corner + offset
        cv2.warpAffine(crop, matrix, picture.shape[::-1], picture, flags, cv2.BORDER_REPLICATE)
    return pictures


def _defocus(pictures: Floats, rng: Generator) -> Floats:
    """Blur, as for a small or distant face, or sharpen, which also undoes `_reframe`'s blur."""
    blurred = np.stack([cv2.GaussianBlur(picture, (5, 5), 1.0) for picture in pictures])
    amount = rng.uniform(0, 1) if rng.random() < 0.25 else rng.uniform(-0.8, 0)
    return np.asarray(pictures + (blurred - pictures) * amount, np.float32)


def _blemish(pictures: Floats, rng: Generator) -> Floats:
    """Add motion from elsewhere in the clip, or freeze a patch, so that no one detail decides."""
    count, height, width = pictures.shape
    still = pictures.mean(axis=0)
    if rng.random() < 0.4:
        elsewhere = np.roll(pictures[::-1], rng.integers(count), axis=0)
        pictures = pictures + (elsewhere - still) * np.float32(rng.uniform(0, 0.3))
    if rng.random() < 0.25:
        rows, columns = (int(side * rng.uniform(0.15, 0.45)) for side in (height, width))
        top, left = rng.integers(height - rows), rng.integers(width - columns)
        patch = np.s_[..., top : top + rows, left : left + columns]
        pictures[patch] = still[patch]
    return pictures


def _relight(pictures: Floats, rng: Generator) -> Floats:
    """Gamma, light from one side, and at times dimness or overexposure."""
    _, height, width = pictures.shape
    patches = np.exp(rng.normal(0, rng.uniform(0, 0.2), (2, 3))).astype(np.float32)
    light = cv2.resize(patches, (width, height), interpolation=cv2.INTER_CUBIC)
    gain = rng.uniform(0.15, 0.6) if rng.random() < 0.2 else rng.uniform(0.7, 1.3)
    gamma = np.float32(np.exp(rng.normal(0, 0.3)))
    level = max(float(pictures.mean()), 1.0)
    lit = (np.maximum(pictures, 0) / level) ** gamma * (light * level * gain)
    return np.asarray(lit, np.float32)


def _add_noise(pictures: Floats, rng: Generator, level: float = 1.0) -> Pixels:
    if rng.random() < 0.5:
        sigma = level * rng.uniform(0, min(0.25 * float(pictures[0].std()), 5.0))
        pictures = pictures + rng.standard_normal(pictures.shape, np.float32) * sigma
    return np.asarray(np.clip(pictures + 0.5, 0, 255), np.uint8)


def _retime(pictures: Pixels, rate: float, rng: Generator) -> AugmentedClip:
    """Vary the pace, lose frames as a slow camera does, and resample as the runtime does."""
    count = len(pictures)
    steps = np.ones(count)
    if rng.random() < 0.6:
        drift = np.interp(np.arange(count), np.linspace(0, count, 6), rng.normal(0, 0.1, 6))
        steps = np.exp(rng.normal(0, 0.1) + drift)
    times = (np.cumsum(steps) - steps[0]) / rate

    kept = np.arange(count)
    if rng.random() < 0.2:
        stride = rate / rng.uniform(min(_SLOWEST_CAMERA, rate), rate)
        kept = np.unique([*np.arange(0, count, stride).astype(int), count - 1])
    resampler = Resampler(rate)
    samples = [sample for i in kept for sample in resampler.push(pictures[i], times[i])]
    origins = np.interp([sample.time for sample in samples], times, np.arange(count))
    return AugmentedClip(np.stack([sample.crop for sample in samples]), origins)
