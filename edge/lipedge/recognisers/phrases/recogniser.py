"""Reads taught phrases from mouth crops, with each of the active profiles."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lipedge.core.events import Reason
from lipedge.core.frame import Pixels
from lipedge.crops.activity import RATE, Speech
from lipedge.crops.features import FeatureExtractor, FrameFeatures
from lipedge.crops.resample import Sample
from lipedge.crops.segmenter import END_SILENCE, MAX_UTTERANCE, Segment, Segmenter
from lipedge.models.folder import Calibration
from lipedge.recognisers.base import Incomplete, Recognition, Spoken
from lipedge.recognisers.phrases.framing import SAME_FACE
from lipedge.recognisers.phrases.index import LearntProfile, PhraseIndex
from lipedge.recognisers.phrases.layers import LayeredReader
from lipedge.recognisers.phrases.utterance import UtteranceFeatures, describe
from lipedge.recognisers.segments import SegmentRecogniser

_MARGIN = 8  # steps of stillness stored on either side, for a later release to trim in its own way
_FAINT = 0.4  # of the activity of the person's takes
_UNSTEADY = 0.3  # the share of the steps that had moving light


def with_margin(segment: Segment[FrameFeatures]) -> Pixels:
    """The crops that a take of this speech stores."""
    span = segment.speech.span
    kept = segment.steps[max(span.start - _MARGIN, 0) : span.stop + _MARGIN]
    return np.stack([step.crop for step in kept])


class PhraseRecogniser(SegmentRecogniser):
    def __init__(self, extractor: FeatureExtractor, calibration: Calibration) -> None:
        super().__init__(extractor, RATE)
        self.calibration = calibration
        self.use(())

    def use(self, profiles: Sequence[LearntProfile]) -> None:
        self.profiles = profiles
        indexes = [each.index for each in profiles]
        self._usual_activity = min(filter(None, (i.usual_activity for i in indexes)), default=None)
        self._end_silence = max((index.end_silence for index in indexes), default=END_SILENCE)

    def tune(self, segmenter: Segmenter[FrameFeatures]) -> None:
        segmenter.usual_activity, segmenter.end_silence = self._usual_activity, self._end_silence

    @property
    def ready(self) -> bool:
        return all(each.current for each in self.profiles)

    def recognise(self, segment: Segment[FrameFeatures], samples: Sequence[Sample]) -> Spoken:
        crops, steps, speech = with_margin(segment), segment.steps, segment.speech
        profiles = self.profiles  # The reading thread may replace them meanwhile.
        # One person's phrases must not answer for another's, which are not learnt yet.
        for learnt in profiles:
            if not learnt.current and not learnt.taught:
                return Spoken((Recognition(refusal="learning", profile=learnt.name),), crops=crops)
        too_long = len(speech.weights) > (MAX_UTTERANCE + 1) * RATE
        speech = speech.first(round(MAX_UTTERANCE * RATE)) if too_long else speech
        as_seen = None  # for all the profiles of tracked faces
        readers, recognitions = {}, []
        for learnt in profiles:
            index, found = learnt.index, Recognition(refusal="no_phrases")
            if index.matchers:
                if index.reference is None:
                    features = as_seen = as_seen or describe(self.extractor, steps, speech)
                else:
                    features = describe(self.extractor, steps, speech, index.reference)
                first = min(speech.span.start, _MARGIN)
                readers[learnt.name] = LayeredReader(learnt, features, self.calibration, first)
                found = readers[learnt.name].read()
                found = replace(found, hindrance=_hindrance(index, features, steps, speech))
            recognitions.append(replace(found, profile=learnt.name))

        def read_after(begun: Incomplete) -> Recognition | None:
            found = readers[begun.profile].read_after(begun) if begun.profile in readers else None
            return found and replace(found, profile=begun.profile)

        spoken = Spoken(tuple(recognitions), crops=crops, read_after=read_after)
        return spoken.refused("too_long") if too_long else spoken


def _hindrance(
    index: PhraseIndex, features: UtteranceFeatures, steps: Sequence[FrameFeatures], speech: Speech
) -> Reason | None:
    if sum(step.unsteady_light for step in steps[speech.span]) > _UNSTEADY * len(speech.weights):
        return "unsteady_light"
    if speech.level < _FAINT * (index.usual_activity or 0):
        return "too_faint"
    # Even moved back as far as can be, the picture is unlike that of any take.
    if index.reference is not None and index.resemblance(features.appearance) < SAME_FACE:
        return "camera_moved"
    return None
