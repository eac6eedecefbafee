"""Reads one utterance against a profile's index."""

from collections.abc import Collection, Sequence

from lipedge.core.events import Guess, Reading, Reason
from lipedge.core.frame import Floats
from lipedge.crops.activity import RATE, Speech
from lipedge.crops.features import FeatureExtractor, FrameFeatures
from lipedge.crops.segmenter import MAX_UTTERANCE
from lipedge.recognisers.base import distrusted
from lipedge.recognisers.phrases.align import Trace
from lipedge.recognisers.phrases.evidence import Evidence
from lipedge.recognisers.phrases.framing import LIKELY, face_of, find_offset
from lipedge.recognisers.phrases.gesture import Gesture, moved_gesture, speech_gesture
from lipedge.recognisers.phrases.index import PhraseIndex
from lipedge.recognisers.phrases.matcher import Matcher

_FAINT = 0.4  # of the activity of the person's takes
_UNSTEADY = 0.3  # the share of the steps that had moving light
_ALL = slice(None)


class Observation:
    """One utterance, lined up with an index that has a matcher. Spans are of its speech's steps."""

    def __init__(
        self,
        index: PhraseIndex,
        extractor: FeatureExtractor,
        steps: Sequence[FrameFeatures],
        speech: Speech,
    ) -> None:
        assert index.matcher is not None
        self._matcher = index.matcher
        self._too_long = len(speech.weights) > (MAX_UTTERANCE + 1) * RATE
        speech = speech.first(round(MAX_UTTERANCE * RATE)) if self._too_long else speech
        self._gesture = lined_up(self._matcher, index.face, extractor, steps, speech)
        self._hindrance: Reason | None = None
        if sum(s.unsteady_light for s in steps[speech.span]) > _UNSTEADY * len(speech.weights):
            self._hindrance = "unsteady_light"
        elif speech.level < _FAINT * (index.usual_activity or 0):
            self._hindrance = "too_faint"

    def trace(self, span: slice = _ALL) -> Trace:
        return self._matcher.trace(self._gesture.part(span))

    def evidence(self, text: str, span: slice = _ALL) -> Evidence:
        """That the span is this phrase, with no other phrase for a rival."""
        return self._matcher.rank_models(
            self._gesture.part(span), [self._matcher.model(text)]
        ).evidence

    def read(
        self, threshold: float, span: slice = _ALL, among: Collection[str] | None = None
    ) -> Reading:
        ranking = self._matcher.rank(self._gesture.part(span), among)
        guesses = tuple(Guess(*each) for each in ranking.guesses)
        best, confidence = ranking.guesses[0]
        if self._too_long:
            return distrusted(Reading(None, best, confidence, guesses), "too_long")
        if confidence >= threshold:
            return Reading(best, best, confidence, guesses)
        reason = ranking.doubt
        if reason in ("unlike_any_phrase", "low_confidence"):
            reason = self._hindrance or reason
        rival = ranking.rival if reason == "too_close" else None
        return Reading(None, best, confidence, guesses, reason=reason, rival=rival)


def lined_up(
    matcher: Matcher,
    face: Floats | None,
    extractor: FeatureExtractor,
    steps: Sequence[FrameFeatures],
    speech: Speech,
) -> Gesture:
    """The gesture as it would look if the camera had not moved since `face` was taught."""
    as_seen = speech_gesture(extractor, steps, speech)
    if face is None:
        return as_seen
    offset = find_offset(face_of(as_seen.picture), face, LIKELY)
    if offset is None:
        return as_seen
    moved = moved_gesture(extractor, steps, speech, offset)
    return moved if matcher.likeness(moved) > matcher.likeness(as_seen) else as_seen
