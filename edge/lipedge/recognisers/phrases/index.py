"""Turns a profile's takes into the matchers that an utterance is compared with."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest

import numpy as np

from lipedge.core.frame import Floats
from lipedge.crops.features import FeatureExtractor
from lipedge.crops.segmenter import END_SILENCE
from lipedge.profiles import Contents, Phrase, ProfileStack, Take
from lipedge.profiles.cache import remove_orphans
from lipedge.recognisers.phrases.background import background_speech
from lipedge.recognisers.phrases.commands import CommandGrammar
from lipedge.recognisers.phrases.framing import centred_rows, most_typical
from lipedge.recognisers.phrases.matcher import Matcher, Takes
from lipedge.recognisers.phrases.takes import TakeFeatures, TakeLoader
from lipedge.recognisers.phrases.utterance import UtteranceFeatures

_FACES = 15  # The earliest takes choose the reference, so that a new one moves no other.
_LONGEST_SILENCE = 1.2  # seconds of stillness that an utterance may need to end
_SPARE_SILENCE = 0.15  # beyond the longest pause that a phrase usually has

_Loaded = Sequence[tuple[Take, TakeFeatures | None]]


@dataclass(frozen=True)
class PhraseIndex:
    """A profile's takes as they were at one moment. With none of any phrase, it has no matcher."""

    # The profile's own taught takes. One that shows no movement has None.
    takes: Mapping[Take, UtteranceFeatures | None] = field(default_factory=dict)
    # All have the same phrases. The first has only taught takes, and the last has every take.
    matchers: tuple[Matcher, ...] = ()
    against: Mapping[int, Takes] = field(default_factory=dict)  # speech that got a no, by phrase
    # Those of the one person whose profile it is. None if it was taught by several.
    appearances: Sequence[Floats] | None = ()
    reference: Floats | None = None  # where the mouth sits in the crop, unless a tracker sees to it
    usual_activity: float | None = None  # of this person's speech
    end_silence: float = END_SILENCE

    @property
    def matcher(self) -> Matcher | None:
        return next(iter(self.matchers), None)

    def resemblance(self, appearance: Floats) -> float:
        """How much a mouth looks like that of the most alike take, from -1 to 1."""
        return float((self._rows @ centred_rows([appearance])[0]).max()) if self.appearances else -1

    @cached_property
    def _rows(self) -> Floats:
        return centred_rows(self.appearances or ())


@dataclass(frozen=True)
class LearntProfile:
    """Only a change of takes needs a new index, so names and intents come from `contents`."""

    name: str
    contents: Contents = field(default_factory=Contents)  # as the profile is now
    index: PhraseIndex = field(default_factory=PhraseIndex)
    taught: frozenset[int] = frozenset()  # the index's phrases that still have one of those takes
    current: bool = False  # whether the index has exactly the takes of `contents`
    wake: Phrase | None = None

    @cached_property
    def grammar(self) -> CommandGrammar:
        return CommandGrammar(self.contents, self.taught, self.wake)


class IndexBuilder:
    """Remembers each take's features, so that one more take costs little."""

    def __init__(self, extractor: FeatureExtractor, stack: ProfileStack) -> None:
        self._extractor = extractor
        self._own = TakeLoader(extractor, stack.own)
        self._shared = stack.shared and TakeLoader(extractor, stack.shared)
        self._matchers: tuple[Matcher, ...] = ()
        remove_orphans()

    def build(self, contents: Contents, check: Callable[[], None] = lambda: None) -> PhraseIndex:
        """`check` is called before each take is worked on, and may raise to give the build up."""

        def loaded(loader: TakeLoader, takes: Sequence[Take], reference: Floats | None) -> _Loaded:
            pooled = _is_pooled(takes)
            return [
                (take, loader.load(take, check, reference, take.speaker if pooled else None))
                for take in takes
            ]

        personal, reference = not _is_pooled(contents.takes), None
        if personal and not all(take.tracked for take in contents.takes):
            first = [take for take in contents.takes if take.phrase][:_FACES]
            if appearances := _appearances(loaded(self._own, first, None)):
                reference = appearances[most_typical(appearances)]
        taught = loaded(self._own, contents.takes, reference)
        learnt = loaded(self._own, contents.learnt, reference)
        self._own.keep_only(contents.takes + contents.learnt)
        shared: _Loaded = ()
        if self._shared:
            shared = loaded(self._shared, contents.shared, None)
            self._shared.keep_only(contents.shared)
        features = {take: found.features if found else None for take, found in taught}
        self._matchers = self._matchers_of(taught, learnt, shared)
        if not self._matchers:
            return PhraseIndex(features)
        return PhraseIndex(
            features,
            self._matchers,
            _grouped((take.against, found) for take, found in learnt),
            (_appearances(taught) or _appearances(learnt)) if personal else None,
            reference,
            *_manner([*taught, *shared]),
        )

    def _matchers_of(
        self, taught: _Loaded, learnt: _Loaded, shared: _Loaded
    ) -> tuple[Matcher, ...]:
        own, theirs, everything = (
            _grouped((take.phrase, found) for take, found in each)
            for each in (taught, shared, [*shared, *taught, *learnt])
        )
        # A few takes of one's own would outscore other people's takes of the phrase that was said.
        first = own if own.keys() >= theirs.keys() else own | theirs
        last = {phrase: everything[phrase] for phrase in first}
        layers = [first] if last == first else [first, last]
        negatives = tuple(f.features for take, f in (*shared, *taught) if f and not take.phrase)
        background = background_speech(self._extractor) if first else ()
        return tuple(
            Matcher(takes, background, negatives, earlier)
            for takes, earlier in zip_longest(layers, self._matchers)
            if takes
        )


def _is_pooled(takes: Iterable[Take]) -> bool:
    """Whether they name several speakers."""
    return len({take.speaker.casefold() for take in takes if take.speaker}) > 1


def _appearances(takes: _Loaded) -> list[Floats]:
    return [found.features.appearance for take, found in takes if found and not take.against]


def _grouped(takes: Iterable[tuple[int | None, TakeFeatures | None]]) -> dict[int, Takes]:
    """By phrase, without copies."""
    phrases: dict[int, dict[UtteranceFeatures, None]] = {}
    for phrase, found in takes:
        if phrase and found:
            phrases.setdefault(phrase, {})[found.features] = None
    return {phrase: tuple(each) for phrase, each in phrases.items()}


def _manner(takes: _Loaded) -> tuple[float, float]:
    """The usual activity of their speech, and the stillness that ends an utterance."""
    phrases: dict[int, list[TakeFeatures]] = {}
    for take, found in takes:
        if take.phrase and found:
            phrases.setdefault(take.phrase, []).append(found)
    usual = float(np.median([found.level for each in phrases.values() for found in each]))
    # Someone who pauses within a phrase must not be cut off there.
    pauses = (sorted(f.pause for f in each)[(len(each) - 1) // 2] for each in phrases.values())
    return usual, min(max(max(pauses) + _SPARE_SILENCE, END_SILENCE), _LONGEST_SILENCE)
