"""Runs the front end, which describes each crop from the five crops around it."""

from collections.abc import Iterable

import numpy as np

from lipedge.core.frame import Floats
from lipedge.crops.window import WINDOW_FRAMES
from lipedge.engines import EngineLoader
from lipedge.models.folder import ENCODER_FILE, AutoAvsrManifest, Model

SEEN_FRAMES = 5
REACH = SEEN_FRAMES // 2
STRIDE = WINDOW_FRAMES - 2 * REACH  # frames that one window describes
MEAN = 0.421  # of the training crops, from 0 to 1


class FrontEndEngine:
    def __init__(self, model: Model[AutoAvsrManifest], load: EngineLoader) -> None:
        self._engine = load(model.folder / ENCODER_FILE)
        self._shape = (1, WINDOW_FRAMES, model.manifest.crop_height, model.manifest.crop_width)

    def window(self, crops: Iterable[Floats | None]) -> Floats:
        """The features of the middle `STRIDE` of 8 crops. None stands for one outside the clip."""
        # The network pads with zeros after it has normalised, which is this grey level before.
        window = np.full(self._shape, 255 * MEAN, np.float32)
        for index, crop in enumerate(crops):
            if crop is not None:
                window[0, index] = crop
        return self._engine.run({"window": window})["features"]

    def clip(self, crops: Iterable[Floats]) -> Floats:
        """frames × features"""
        padded = [*[None] * REACH, *crops]
        count = len(padded) - REACH
        windows = (padded[first : first + WINDOW_FRAMES] for first in range(0, count, STRIDE))
        return np.concatenate([self.window(window) for window in windows])[:count]

    def close(self) -> None:
        self._engine.close()
