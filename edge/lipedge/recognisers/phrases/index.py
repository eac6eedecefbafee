"""Turns a profile's stored crops into what reads its phrases."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lipedge.core.frame import Floats
from lipedge.core.sensitivity import USUAL_THRESHOLD
from lipedge.crops.features import FeatureExtractor
from lipedge.crops.segmenter import END_SILENCE
from lipedge.profiles import Profile, Take
from lipedge.profiles.cache import TakeCache, remove_orphans
from lipedge.recognisers.phrases.framing import most_typical
from lipedge.recognisers.phrases.matcher import Matcher
from lipedge.recognisers.phrases.rehearsal import Rehearsal, rehearse
from lipedge.recognisers.phrases.review import Review, review
from lipedge.recognisers.phrases.take_features import TakeFeatures, TakeLoader
from lipedge.recognisers.phrases.templates import TaughtGesture

_FACES = 15  # The earliest takes choose the face, so that a new one does not move all the others.
_LONGEST_SILENCE = 1.2  # seconds of stillness that an utterance may need to end
_SPARE_SILENCE = 0.15  # beyond the longest pause that a phrase usually has


@dataclass(frozen=True)
class PhraseIndex:
    """A profile as it was at one moment. With no takes of any phrase, it has no matcher."""

    # A take that shows no movement has None.
    takes: Mapping[Take, TaughtGesture | None] = field(default_factory=dict)
    matcher: Matcher | None = None
    face: Floats | None = None  # where the mouth sits in the crop, unless a tracker sees to that
    usual_activity: float | None = None  # of this person's speech
    end_silence: float = END_SILENCE

    def review(self, threshold: float = USUAL_THRESHOLD) -> Review:
        return review(self.takes, self.matcher, self._rehearsals, threshold)

    @cached_property
    def _rehearsals(self) -> list[Rehearsal]:
        return [] if self.matcher is None else rehearse(self.matcher)


class IndexBuilder:
    """Remembers each take's features, so that one more take costs little."""

    def __init__(self, extractor: FeatureExtractor, profile: Profile) -> None:
        self._cache = TakeCache(profile.path)
        self._loader = TakeLoader(extractor, profile.crops, self._cache)
        self._loaded: dict[tuple[str, str], TakeFeatures | None] = {}  # by take, and by face's take
        self._matcher: Matcher | None = None
        remove_orphans()

    def build(self, takes: Sequence[Take], check: Callable[[], None] = lambda: None) -> PhraseIndex:
        """`check` is called before each take is worked on, and may raise to give the build up."""
        used = set()

        def load(take: Take, reference: Take | None = None) -> TakeFeatures | None:
            used.add(key := (take.digest, reference.digest if reference else ""))
            if key not in self._loaded:
                check()
                face = found.face if reference and (found := load(reference)) else None
                self._loaded[key] = self._loader.load(take, face)
            return self._loaded[key]

        reference = None
        if not all(take.tracked for take in takes):
            first = [take for take in takes if take.text][:_FACES]
            if faces := {take: found.face for take in first if (found := load(take))}:
                reference = list(faces)[most_typical(list(faces.values()))]
        loaded = {take: load(take, reference) for take in takes}
        face = found.face if reference and (found := load(reference)) else None
        self._loaded = {key: self._loaded[key] for key in used}
        self._cache.keep_only({take.digest for take in takes})
        return self._index(loaded, face)

    def _index(self, takes: Mapping[Take, TakeFeatures | None], face: Floats | None) -> PhraseIndex:
        examples = {take: found.example if found else None for take, found in takes.items()}
        phrases: dict[str, list[TakeFeatures]] = {}
        for take, found in takes.items():
            if take.text and found:
                phrases.setdefault(take.text, []).append(found)
        if not phrases:
            return PhraseIndex(examples)
        self._matcher = Matcher(
            {text: tuple(dict.fromkeys(f.example for f in each)) for text, each in phrases.items()},
            tuple(example for take, example in examples.items() if example and not take.text),
            self._matcher,
        )
        usual = float(np.median([found.level for each in phrases.values() for found in each]))
        # Someone who pauses within a phrase must not be cut off there.
        pauses = (sorted(f.pause for f in each)[(len(each) - 1) // 2] for each in phrases.values())
        silence = min(max(max(pauses) + _SPARE_SILENCE, END_SILENCE), _LONGEST_SILENCE)
        return PhraseIndex(examples, self._matcher, face, usual, silence)
