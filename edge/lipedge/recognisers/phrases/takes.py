"""Turns a take's stored crops into its features, with a cache of them."""

import io
import zipfile
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lipedge.core.frame import Floats
from lipedge.crops.activity import find_speech
from lipedge.crops.features import FeatureExtractor, activity_of, conformed
from lipedge.files.atomic import sha256
from lipedge.profiles import Profile, Take
from lipedge.profiles.cache import TakeCache
from lipedge.recognisers.phrases.utterance import UtteranceFeatures, describe

# Raise it after any change to the code that turns crops into an entry, so that old ones are unused.
_CACHE_VERSION = 4


@dataclass(frozen=True, slots=True)
class TakeFeatures:
    features: UtteranceFeatures
    level: float  # the activity of its speech
    pause: float  # seconds; the longest stillness within it


class TakeLoader:
    """Gives the same object for the same take, so that what was made from it can be used again."""

    def __init__(self, extractor: FeatureExtractor, profile: Profile) -> None:
        self._extractor, self._profile = extractor, profile
        self._cache = TakeCache(profile.path)
        self._loaded: dict[tuple[str, str, str | None], TakeFeatures | None] = {}
        self._used: set[tuple[str, str, str | None]] = set()

    def load(
        self,
        take: Take,
        check: Callable[[], None],
        reference: Floats | None = None,
        speaker: str | None = None,
    ) -> TakeFeatures | None:
        """None if the take shows no movement. `check` is called before any work."""
        depends_on = f"{_CACHE_VERSION} {self._extractor.fingerprint} {take.rate}".encode()
        name = sha256(depends_on + (b"" if reference is None else reference.tobytes()))[:16]
        if (key := (take.digest, name, speaker)) not in self._loaded:
            check()
            found = self._features(take, reference, name)
            self._loaded[key] = found and replace(
                found, features=replace(found.features, speaker=speaker)
            )
        self._used.add(key)
        return self._loaded[key]

    def keep_only(self, takes: Collection[Take]) -> None:
        """These on the disk, and in memory those that were loaded since the last call."""
        self._loaded, self._used = {key: self._loaded[key] for key in self._used}, set()
        self._cache.keep_only({take.digest for take in takes})

    def _features(self, take: Take, reference: Floats | None, name: str) -> TakeFeatures | None:
        if (stored := self._cache.get(take.digest, name)) and (found := _unpacked(stored)):
            return found
        steps = self._extractor.clip(conformed(self._profile.crops(take.id), take.rate))
        if (speech := find_speech(activity_of(steps))) is None:
            return None
        features = describe(self._extractor, steps, speech, reference).in_8_bits()
        found = TakeFeatures(features, speech.level, speech.pause)
        self._cache.put(take.digest, name, _packed(found))
        return found


def _packed(take: TakeFeatures) -> bytes:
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


def _unpacked(stored: bytes) -> TakeFeatures | None:
    try:
        with np.load(io.BytesIO(stored)) as file:
            *arrays, (level, pause) = file["record"].item()
    except (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile):
        return None
    return TakeFeatures(UtteranceFeatures(*arrays), float(level), float(pause))
