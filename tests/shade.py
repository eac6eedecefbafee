"""Bands of shade or of flickering light that sweep over pictures. Benchmarks use them too."""

import math
from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class Shade:
    depth: float = 0.5  # the share of the light that the darkest part loses
    hertz: float = 2.0  # bands that pass each second
    spacing: float = 3.0  # from one band to the next, in widths of the mouth region
    degrees: float = 60.0  # the direction that the bands move in; 90 is up or down
    sharpness: float = 0.1  # 5 gives hard edges

    def over(self, pictures, mouth_width, span=None, rate=25):
        """The pictures, with the shade on those in `span`, or on all."""
        down, across = np.indices(pictures[0].shape[:2], np.float32)
        angle = math.radians(self.degrees)
        along = (across * math.cos(angle) + down * math.sin(angle)) / mouth_width / self.spacing
        for index, picture in enumerate(pictures):
            if span is not None and index not in span:
                yield picture
                continue
            wave = np.sin(2 * math.pi * (along + self.hertz * index / rate))
            wave = np.tanh(self.sharpness * wave) / math.tanh(self.sharpness)
            light = 1 - self.depth * (1 + wave) / 2
            if picture.ndim == 3:
                light = cv2.merge([light] * 3)
            yield (picture * light).round().astype(picture.dtype)


@dataclass(frozen=True)
class RollingBands:
    """What a rolling shutter makes of LED or mains light: 15% brighter and darker."""

    count: float = 12  # bands in one picture
    hertz: float = 1.25  # bands that pass each second
    sharpness: float = 0.1
    upright: bool = False  # as from a camera on its side

    def over(self, pictures, mouth_width=None, span=None, rate=25):
        lines = pictures[0].shape[self.upright]
        along = np.arange(lines, dtype=np.float32).reshape((-1, 1) if self.upright else (-1, 1, 1))
        for index, picture in enumerate(pictures):
            wave = np.sin(math.tau * (self.count * along / lines + self.hertz * index / rate))
            light = 1 + 0.15 * np.tanh(self.sharpness * wave) / math.tanh(self.sharpness)
            yield cv2.convertScaleAbs(picture * light) if span is None or index in span else picture


ROLLING = {
    "rolling bands, wide": RollingBands(3, 8),
    "rolling bands, narrow and slow": RollingBands(),
    "rolling bands, hard edges": RollingBands(6, 5, sharpness=4),
    "rolling bands, fine and upright": RollingBands(25, 5, upright=True),
}
SHADES = {
    "soft bands at 2 Hz": Shade(),
    "fast, from the side": Shade(depth=0.4, hertz=6, degrees=175),
    "slow and deep": Shade(depth=0.7, hertz=0.8, degrees=280),
    "faint": Shade(depth=0.15, hertz=4, degrees=120),
    "narrow": Shade(depth=0.4, hertz=3, spacing=0.8, degrees=20),
    "hard edges": Shade(hertz=2.5, degrees=235, sharpness=5),
}
