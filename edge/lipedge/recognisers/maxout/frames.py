"""Prepares an utterance's crops as the paper does. Training and reading both go through here."""

import cv2
import numpy as np

from lipedge.core.frame import Floats
from lipedge.crops.window import WINDOW_FRAMES

HEIGHT, WIDTH = 16, 32
_LEAST_FRAMES = 2 * WINDOW_FRAMES
_SHARED_SPREAD = 0.5
_FLAT = 8.0  # grey levels; a picture with less contrast than this is not stretched in full
_NOISE = 0.01  # of the contrast; less movement than this is not scaled up to look like speech


def prepare(crops: Floats) -> Floats:
    """time × height × width grey levels → at least one stack's frames, of 16 × 32"""
    frames = np.stack(
        [
            cv2.resize(crop, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
            for crop in _enhance(crops)
        ]
    ).astype(np.float32)
    frames -= frames.mean(axis=0)
    # Each pixel's variance is mixed with the mean one, or a still pixel's noise would be magnified.
    variance = np.square(frames).mean(axis=0)
    frames /= np.sqrt(variance + _SHARED_SPREAD * (variance.mean() - variance) + _NOISE**2)
    return stretch(frames, max(len(frames), _LEAST_FRAMES))


def stretch(frames: Floats, count: int) -> Floats:
    places = np.linspace(0, len(frames) - 1, count, dtype=np.float32)
    before = places.astype(int)
    after = np.minimum(before + 1, len(frames) - 1)
    blend: Floats = frames[before] + (frames[after] - frames[before]) * (places % 1)[:, None, None]
    return blend


def _enhance(crops: Floats) -> Floats:
    """Stretch the contrast, alike for the whole utterance.

    Equalising each crop by itself does worse: its levels then shift whenever the mouth opens.
    """
    dark, bright = np.percentile(crops[:, ::2, ::2], [1, 99]).tolist()
    return np.asarray(np.clip((crops - dark) / (bright - dark + _FLAT), 0, 1), np.float32)
