"""Turns a profile's stored crops into a matcher, with a cache of each take's features."""

import io
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lipedge.core.frame import Floats
from lipedge.crops.activity import find_speech
from lipedge.crops.features import FeatureExtractor, activity_of, conformed
from lipedge.crops.segmenter import END_SILENCE
from lipedge.files.atomic import sha256
from lipedge.profiles import Contents, Phrase, Profile, Take
from lipedge.profiles.cache import TakeCache, remove_orphans
from lipedge.recognisers.phrases.background import background_speech
from lipedge.recognisers.phrases.commands import CommandGrammar
from lipedge.recognisers.phrases.framing import correlations, most_typical
from lipedge.recognisers.phrases.matcher import Matcher
from lipedge.recognisers.phrases.utterance import UtteranceFeatures, describe

# Raise it after any change to the code that turns crops into an entry, so that old ones are unused.
_CACHE_VERSION = 2
_FACES = 15  # The earliest takes choose the reference, so that a new one moves no other.
_LONGEST_SILENCE = 1.2  # seconds of stillness that an utterance may need to end
_SPARE_SILENCE = 0.15  # beyond the longest pause that a phrase usually has


@dataclass(frozen=True, slots=True)
class PhraseIndex:
    """A profile's takes as they were at one moment. With none of any phrase, it has no matcher."""

    # A take that shows no movement has None.
    takes: Mapping[Take, UtteranceFeatures | None] = field(default_factory=dict)
    matcher: Matcher | None = None
    reference: Floats | None = None  # where the mouth sits in the crop, unless a tracker sees to it
    usual_activity: float | None = None  # of this person's speech
    end_silence: float = END_SILENCE

    def resemblance(self, appearance: Floats) -> float:
        """How much a mouth looks like that of the most alike take, from -1 to 1."""
        taught = [each.appearance for each in self.takes.values() if each]
        return float(correlations(appearance, taught).max()) if taught else -1.0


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


@dataclass(frozen=True, slots=True)
class _TakeFeatures:
    features: UtteranceFeatures
    level: float  # the activity of its speech
    pause: float  # seconds; the longest stillness within it


class IndexBuilder:
    """Remembers each take's features, so that one more take costs little."""

    def __init__(self, extractor: FeatureExtractor, profile: Profile) -> None:
        self._extractor, self._profile = extractor, profile
        self._cache = TakeCache(profile.path)
        self._loaded: dict[tuple[str, str], _TakeFeatures | None] = {}  # by digest and cache key
        self._matcher: Matcher | None = None
        remove_orphans()

    def build(self, takes: Sequence[Take], check: Callable[[], None] = lambda: None) -> PhraseIndex:
        """`check` is called before each take is worked on, and may raise to give the build up."""
        used: dict[tuple[str, str], _TakeFeatures | None] = {}

        def load(take: Take, reference: Floats | None = None) -> _TakeFeatures | None:
            depends_on = f"{_CACHE_VERSION} {self._extractor.fingerprint} {take.rate}".encode()
            name = sha256(depends_on + (b"" if reference is None else reference.tobytes()))[:16]
            if (key := (take.digest, name)) not in self._loaded:
                check()
                self._loaded[key] = self._load(take, reference, name)
            return used.setdefault(key, self._loaded[key])

        reference = None
        if not all(take.tracked for take in takes):
            first = filter(None, map(load, [take for take in takes if take.phrase][:_FACES]))
            if appearances := [each.features.appearance for each in first]:
                reference = appearances[most_typical(appearances)]
        loaded = {take: load(take, reference) for take in takes}
        self._loaded = used
        self._cache.keep_only({take.digest for take in takes})
        return self._index(loaded, reference)

    def _load(self, take: Take, reference: Floats | None, name: str) -> _TakeFeatures | None:
        """None if the take shows no movement."""
        if (stored := self._cache.get(take.digest, name)) and (found := _unpacked(stored)):
            return found
        steps = self._extractor.clip(conformed(self._profile.crops(take.id), take.rate))
        if (speech := find_speech(activity_of(steps))) is None:
            return None
        features = describe(self._extractor, steps, speech, reference)
        found = _TakeFeatures(features, speech.level, speech.pause)
        self._cache.put(take.digest, name, _packed(found))
        return found

    def _index(
        self, takes: Mapping[Take, _TakeFeatures | None], reference: Floats | None
    ) -> PhraseIndex:
        features = {take: found.features if found else None for take, found in takes.items()}
        phrases: dict[int, list[_TakeFeatures]] = {}
        for take, found in takes.items():
            if take.phrase and found:
                phrases.setdefault(take.phrase, []).append(found)
        if not phrases:
            return PhraseIndex(features)
        self._matcher = Matcher(
            {n: tuple(dict.fromkeys(f.features for f in each)) for n, each in phrases.items()},
            background_speech(self._extractor),
            tuple(found for take, found in features.items() if found and not take.phrase),
            self._matcher,
        )
        usual = float(np.median([found.level for each in phrases.values() for found in each]))
        # Someone who pauses within a phrase must not be cut off there.
        pauses = (sorted(f.pause for f in each)[(len(each) - 1) // 2] for each in phrases.values())
        silence = min(max(max(pauses) + _SPARE_SILENCE, END_SILENCE), _LONGEST_SILENCE)
        return PhraseIndex(features, self._matcher, reference, usual, silence)


def _packed(take: _TakeFeatures) -> bytes:
    """One record in an .npz file, whose checksum shows any damage."""
    features = take.features
    arrays: tuple[NDArray[Any], ...] = (
        features.steps,
        features.weights,
        features.appearance,
        np.array([take.level, take.pause]),
    )
    record = np.array(arrays, [(f"f{n}", each.dtype, each.shape) for n, each in enumerate(arrays)])
    file = io.BytesIO()
    np.savez(file, record=record)
    return file.getvalue()


def _unpacked(stored: bytes) -> _TakeFeatures | None:
    try:
        with np.load(io.BytesIO(stored)) as file:
            *arrays, (level, pause) = file["record"].item()
    except (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile):
        return None
    return _TakeFeatures(UtteranceFeatures(*arrays), float(level), float(pause))
