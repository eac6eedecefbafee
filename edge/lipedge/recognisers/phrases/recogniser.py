"""Reads taught phrases from mouth crops: from a whole clip, or from an unbroken stream."""

from collections.abc import Sequence

import numpy as np

from lipedge.core.events import Reading
from lipedge.core.frame import Pixels
from lipedge.crops.activity import Speech
from lipedge.crops.features import FeatureExtractor, FrameFeatures, stacked
from lipedge.crops.resample import Sample
from lipedge.crops.segmenter import END_SILENCE, Segment, Segmenter, segment_clip
from lipedge.recognisers.base import NOTHING, Spoken, distrusted
from lipedge.recognisers.patterns.answer import Answer
from lipedge.recognisers.patterns.people import read_profiles
from lipedge.recognisers.phrases.learnt import LearntProfile
from lipedge.recognisers.utterance.base import SegmentRecogniser

_MARGIN = 8  # steps of stillness stored on either side, for a later release to trim in its own way


def with_margin(segment: Segment[FrameFeatures]) -> Pixels:
    span = segment.speech.span
    kept = segment.steps[max(span.start - _MARGIN, 0) : span.stop + _MARGIN]
    return np.stack([step.crop for step in kept])


class PhraseRecogniser(SegmentRecogniser):
    def __init__(self, extractor: FeatureExtractor, threshold: float) -> None:
        super().__init__(extractor, Segmenter())
        self.extractor = extractor
        self.threshold = threshold
        self._profiles: Sequence[LearntProfile] = ()

    def use(self, profiles: Sequence[LearntProfile]) -> None:
        self._profiles = profiles
        usual = [
            each.index.usual_activity for each in profiles if each.index.usual_activity is not None
        ]
        self._segmenter.usual_activity = min(usual, default=None)
        silences = (each.index.end_silence for each in profiles)
        self._segmenter.end_silence = max(silences, default=END_SILENCE)

    @property
    def ready(self) -> bool:
        return all(each.current for each in self._profiles)

    def read(self, runs: Sequence[Sequence[Sample]]) -> Reading:
        found = segment_clip([self.extractor.clip(stacked(run)) if run else [] for run in runs])
        if found is None:
            return NOTHING
        reading = self._match(found.steps, found.speech).reading
        return distrusted(reading, found.fault) if found.fault else reading

    def read_segment(self, segment: Segment[FrameFeatures]) -> Spoken:
        answer = self._match(segment.steps, segment.speech, self.hands_free.awaited(segment.start))
        crops = with_margin(segment)
        return Spoken(
            answer.reading, segment.start, segment.end, crops, answer.phrases, answer.incomplete
        )

    def _match(
        self, steps: Sequence[FrameFeatures], speech: Speech, awaited: object = None
    ) -> Answer:
        # One person's phrases must not answer for another's, which are not learnt yet.
        for each in self._profiles:
            if not each.current and not each.ids:
                return Answer(Reading(None, None, 0.0, reason="learning", profile=each.name))
        return read_profiles(self._profiles, self.extractor, steps, speech, self.threshold, awaited)
