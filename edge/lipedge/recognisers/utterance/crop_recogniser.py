"""Hands each utterance's crops to a model that reads one whole utterance at a time."""

from abc import abstractmethod
from collections import deque
from collections.abc import Sequence

from lipedge.core.events import Reading
from lipedge.crops.activity import Speech
from lipedge.crops.features import FrameFeatures
from lipedge.crops.motion import Motion
from lipedge.crops.resample import Sample
from lipedge.crops.segmenter import MAX_UTTERANCE, Segment, Segmenter, segment_clip
from lipedge.engines import EngineLoader
from lipedge.recognisers.base import NOTHING, Spoken, distrusted
from lipedge.recognisers.utterance.base import SegmentRecogniser


class CropRecogniser(SegmentRecogniser):
    """Finds the speech among crops of any size and rate, and passes them to `read_crops`."""

    def __init__(
        self, load: EngineLoader, rate: float, segmenter: Segmenter[FrameFeatures]
    ) -> None:
        self._motion = Motion(load, rate)
        self._samples: deque[Sample] = deque(maxlen=round((MAX_UTTERANCE + 2) * rate))
        super().__init__(self._motion, segmenter)

    @abstractmethod
    def read_crops(self, samples: Sequence[Sample], said: slice, speech: Speech) -> Reading:
        """`samples` are all that were seen around the utterance, which is `samples[said]`."""

    def read(self, runs: Sequence[Sequence[Sample]]) -> Reading:
        described = [self._motion.clip(run) for run in runs]
        if (found := segment_clip(described)) is None:
            return NOTHING
        run = next(run for run, each in zip(runs, described, strict=True) if each is found.steps)
        reading = self.read_crops(run, self._motion.span(found.speech, 0.0, len(run)), found.speech)
        return distrusted(reading, found.fault) if found.fault else reading

    def read_segment(self, segment: Segment[FrameFeatures]) -> Spoken:
        samples = list(self._samples)
        offset = segment.steps[0].time - samples[0].time
        said = self._motion.span(segment.speech, offset, len(samples))
        return Spoken(self.read_crops(samples, said, segment.speech), segment.start, segment.end)

    def push(self, sample: Sample) -> list[Spoken]:
        self._samples.append(sample)
        return super().push(sample)

    def flush(self, *, face_lost: bool = False) -> list[Spoken]:
        spoken = super().flush(face_lost=face_lost)
        self._samples.clear()
        return spoken

    def reset(self) -> None:
        super().reset()
        self._samples.clear()
