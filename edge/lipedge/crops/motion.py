"""Finds the speech among any model's crops, with the motion detector of taught phrases."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from lipedge.crops.activity import RATE, Speech
from lipedge.crops.features import CROP, FeatureExtractor, FrameFeatures, stacked
from lipedge.crops.resample import Resampler, Sample
from lipedge.engines import EngineLoader

_MARGIN = 0.16  # seconds read on either side of the movement, since speech starts and ends softly


class Motion:
    """Takes crops of any size and rate, grey or BGR, and describes them at the detector's."""

    def __init__(self, load: EngineLoader, rate: float) -> None:
        self._extractor, self._rate = FeatureExtractor(load), rate
        self._resampler = Resampler(RATE)

    def push(self, sample: Sample) -> list[FrameFeatures]:
        samples = _conformed(sample, self._resampler)
        return [moment for each in samples for moment in self._extractor.push(each)]

    def flush(self) -> list[FrameFeatures]:
        self._resampler.reset()
        return self._extractor.flush()

    def reset(self) -> None:
        self._resampler.reset()
        self._extractor.reset()

    def clip(self, run: Sequence[Sample]) -> list[FrameFeatures]:
        resampler = Resampler(RATE)
        samples = [each for sample in run for each in _conformed(sample, resampler)]
        return self._extractor.clip(stacked(samples)) if samples else []

    def span(self, speech: Speech, offset: float, count: int) -> slice:
        """The crops to read, out of `count` that begin `offset` seconds before the moments."""
        start = (offset + speech.span.start / RATE - _MARGIN) * self._rate
        end = (offset + speech.span.stop / RATE + _MARGIN) * self._rate
        return slice(max(math.floor(start), 0), min(math.ceil(end), count))

    def close(self) -> None:
        self._extractor.close()


def _conformed(sample: Sample, resampler: Resampler) -> list[Sample]:
    scaled = cv2.resize(sample.crop, (CROP.width, CROP.height))
    if scaled.ndim == 3:
        scaled = cv2.cvtColor(scaled, cv2.COLOR_BGR2GRAY)
    return resampler.push(np.rint(scaled).astype(np.uint8), sample.time)
