"""Cuts a take out of a clip, or out of a stream as it is recorded."""

from collections.abc import Sequence

import numpy as np

from lipedge.core.errors import TakeError
from lipedge.core.frame import Frame, Pixels
from lipedge.crops.activity import RATE
from lipedge.crops.features import FeatureExtractor, FeatureStream, FrameFeatures, unit
from lipedge.crops.resample import Sample
from lipedge.crops.segmenter import MAX_UTTERANCE, Segmenter, segment_clip
from lipedge.pipeline.mouth_stream import Step
from lipedge.pipeline.tracking_status import ADVICE
from lipedge.recognisers.phrases.recogniser import with_margin
from lipedge.tracking import Obstacle

_END_SILENCE = 0.8  # seconds; longer than when reading, since the phrase's pauses are not known
_SHORTEST = 0.3  # seconds of movement that end a recording; less is the lips parting, or a breath
_FEWEST_STEPS = 3
_LEAST_STEADINESS = 0.2


def cut_take(
    runs: Sequence[Sequence[FrameFeatures]], name: str, obstacle: Obstacle | None
) -> Pixels:
    """`name`, and what last hid the mouth, are for error messages."""
    advice = f". {ADVICE[obstacle]}" if obstacle else ""
    if not any(runs):
        raise TakeError(f"no mouth was seen in {name}{advice}")
    if max(map(len, runs)) < _FEWEST_STEPS:
        raise TakeError(f"the mouth is seen too briefly in {name} to say a phrase")
    found = segment_clip(runs)
    if found is None:
        raise TakeError(f"the lips do not move in {name}")
    if found.fault:
        lost = "the mouth was not seen" if obstacle else "the face was lost"
        raise TakeError(f"{lost} during the phrase in {name}{advice}")
    if len(found.speech.weights) > MAX_UTTERANCE * RATE:
        raise _too_long_error(name)
    crops = with_margin(found)
    if _steadiness(crops) < _LEAST_STEADINESS:
        raise TakeError(f"{name} shows only noise. Is there enough light?")
    return crops


def _too_long_error(name: str) -> TakeError:
    return TakeError(f"the lips move for more than {MAX_UTTERANCE:.0f} s in {name}, the limit")


def _steadiness(crops: Pixels) -> float:
    """The usual correlation of each crop with the next."""
    rows = crops.reshape(len(crops), -1).astype(np.float32)
    rows = unit(rows - rows.mean(axis=1, keepdims=True))
    return float(np.median((rows[1:] * rows[:-1]).sum(axis=1))) if len(rows) > 1 else 1.0


def clip_take(
    runs: Sequence[Sequence[Sample]],
    extractor: FeatureExtractor,
    name: str,
    obstacle: Obstacle | None,
) -> Pixels:
    return cut_take([extractor.run(run) for run in runs], name, obstacle)


class TakeRecorder:
    def __init__(self, extractor: FeatureExtractor) -> None:
        self._extractor = extractor
        self._features = FeatureStream(extractor)
        self._segmenter: Segmenter[FrameFeatures] = Segmenter(_END_SILENCE)
        self._runs: list[list[FrameFeatures]] = [[]]
        self.finished = False  # whether the mouth has moved, and is still again
        self._too_long = False
        self._obstacle: Obstacle | None = None

    @property
    def speaking(self) -> bool:
        return self._segmenter.speaking

    def push(self, frame: Frame, step: Step) -> None:
        self._obstacle = step.obstacle or self._obstacle
        for sample in step.samples:
            for features in self._features.push(sample, self._segmenter.steps_to_change):
                self._runs[-1].append(features)
                if segment := self._segmenter.push(features):
                    self.finished |= len(segment.speech.weights) > _SHORTEST * RATE
                    self._too_long |= segment.fault == "too_long"

    def lose_face(self) -> None:
        self.finished |= self.speaking
        self._runs[-1] += self._features.flush()
        self._features, self._segmenter = FeatureStream(self._extractor), Segmenter(_END_SILENCE)
        if self._runs[-1] or len(self._runs) == 1:
            self._runs.append([])

    def take(self) -> Pixels:
        self._runs[-1] += self._features.flush()
        if self._too_long:
            raise _too_long_error("the recording")
        return cut_take(self._runs, "the recording", self._obstacle)
