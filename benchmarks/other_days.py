"""Films a clip's mouth crops again as if on another day. It shares no code with training."""

from dataclasses import dataclass

import cv2
import numpy as np

from lipedge.crops.features import CROP

SIZE = (CROP.width, CROP.height)
DOWN, ACROSS = np.indices(SIZE[::-1], np.float32)
X, Y = ACROSS - (CROP.width - 1) / 2, DOWN - (CROP.height - 1) / 2


def field(rng, cells):
    """A smooth random picture with a spread near 1."""
    return cv2.resize(
        rng.normal(size=cells).astype(np.float32), SIZE, interpolation=cv2.INTER_CUBIC
    )


@dataclass(frozen=True)
class Day:
    """The camera's place, the light, the skin and the pace stay the same all day."""

    seed: int
    strength: float  # 0 changes nothing, and at 1 a person would see two different recordings

    def film(self, crops, rng):
        day, k = np.random.default_rng(self.seed), self.strength
        zoom = np.exp(k * (day.normal(0, 0.1) + day.normal(0, 0.06, 2)) + k * rng.normal(0, 0.03))
        tilt, turn, nod = k * (
            day.normal(0, [0.07, 0.004, 0.004]) + rng.normal(0, [0.02, 0.001, 0.001])
        )
        shift = k * (day.normal(0, 3, 2) + rng.normal(0, 1.2, 2))
        x = (X + tilt * Y + turn * X * X) * zoom[0] + k * 0.9 * field(day, (4, 6))
        y = (Y - tilt * X + nod * X * X) * zoom[1] + k * 0.9 * field(day, (4, 6))
        light = k * (0.3 * field(day, (2, 3)) + 0.12 * field(day, (6, 8)))
        stubble = k * day.uniform(-0.5, 0.2) * (np.hypot(X / 17, Y / 8) - 1).clip(0, 0.6)
        if day.random() < 0.25:  # A beard has grown around the lips.
            ring = np.hypot(X / 17, Y / 9)
            stubble -= (
                day.uniform(0.3, 0.9) * (ring - 0.9).clip(0, 0.4) * (2.3 - ring).clip(0, 0.5) * 5
            )
        side = k * day.normal(0, 1.0, 2)
        gamma, level = np.exp(k * day.normal(0, 0.25)), np.exp(-k * day.uniform(0, 1.2))
        noise, blur, shake = k * day.uniform([0.5, 0, 0], [2.5, 1.2, 0.5])
        pace = np.exp(k * (day.normal(0, 0.12) + rng.normal(0, 0.06)))

        steps = np.exp(k * 0.25 * cv2.blur(rng.normal(size=3 * len(crops)), (1, 5)).ravel())
        times = np.cumsum(pace * steps) - pace * steps[0]
        times = times[times <= len(crops) - 1]
        drift = cv2.blur(rng.normal(0, shake, (len(times), 2)).cumsum(axis=0), (1, 3))
        filmed = []
        for time, moved in zip(times, drift - drift.mean(axis=0) + shift, strict=True):
            share = time % 1
            crop = (1 - share) * crops[int(time)] + share * crops[int(np.ceil(time))]
            where = ACROSS - X + x + moved[0], DOWN - Y + y + moved[1]
            maps = (each.astype(np.float32) for each in where)
            crop = cv2.remap(
                crop.astype(np.float32), *maps, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
            )
            logarithm = np.log(crop + 2)
            down, across = np.gradient(cv2.GaussianBlur(logarithm, (0, 0), 1.5))
            logarithm += side[0] * down + side[1] * across + light + stubble
            crop = np.exp(gamma * (logarithm - logarithm.mean())) * crops.mean() * level
            filmed.append(
                cv2.GaussianBlur(crop, (0, 0), blur + 0.1) + rng.normal(0, noise, crop.shape)
            )
        return np.rint(filmed).clip(0, 255).astype(np.uint8)
