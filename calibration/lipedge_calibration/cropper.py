"""Turns clips into mouth crops with the runtime's own tracker, crop and resampler."""

import numpy as np

from lipedge.core.geometry import CropSize
from lipedge.crops.resample import Resampler, Sample
from lipedge.engines import engine_loader
from lipedge.pipeline.mouth_stream import MouthStream
from lipedge.tracking import Tracker
from lipedge.tracking.choice import Mouth, open_tracker
from lipedge.tracking.crop import crop_mouth
from lipedge_calibration.recordings import CalibrationClip

Runs = list[list[Sample]]


class Cropper:
    """The tracker opens only when a clip needs it."""

    def __init__(self, mouth: Mouth, size: CropSize, rate: float) -> None:
        self._mouth, self._size, self._rate = mouth, size, rate
        self._tracker: Tracker | None = None
        self._runs: dict[CalibrationClip, Runs] = {}

    @property
    def tracks(self) -> bool:
        return self._mouth == "track"

    def crop(self, clip: CalibrationClip) -> Runs:
        if clip.mouth is None:
            self._tracker = self._tracker or open_tracker(self._mouth, "onnx", engine_loader("cpu"))
            mouths = MouthStream(self._tracker, self._size, self._rate)
            return mouths.read_clip(clip.frames(), clip.name)
        resampler, run = Resampler(self._rate), []
        for frame in clip.frames():
            run += resampler.push(crop_mouth(frame, clip.mouth, self._size), frame.time)
        return [run]

    def runs(self, clip: CalibrationClip) -> Runs:
        """Like `crop`, but the result is kept for the next call."""
        if clip not in self._runs:
            self._runs[clip] = self.crop(clip)
        return self._runs[clip]

    def brightness(self, clip: CalibrationClip) -> float:
        return float(np.mean([sample.crop.mean() for run in self.runs(clip) for sample in run]))

    def close(self) -> None:
        if self._tracker:
            self._tracker.close()
