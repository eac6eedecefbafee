"""Works out a take's features from its crops, or fetches them from the cache."""

import io
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from lipedge.core.frame import Floats, Pixels
from lipedge.crops.activity import find_speech
from lipedge.crops.features import FeatureExtractor, activity_of, conformed
from lipedge.files.atomic import sha256
from lipedge.profiles import Take
from lipedge.profiles.cache import TakeCache
from lipedge.recognisers.phrases.framing import face_of, find_offset, mean_crop
from lipedge.recognisers.phrases.gesture import Gesture, moved_gesture, speech_gesture
from lipedge.recognisers.phrases.templates import TaughtGesture

# Raise it after any change to the code that turns crops into an entry, so that old ones are unused.
_CACHE_VERSION = 1


@dataclass(frozen=True, slots=True)
class TakeFeatures:
    example: TaughtGesture
    level: float  # the activity of its speech
    pause: float  # seconds; the longest stillness within it

    @property
    def face(self) -> Floats:
        return face_of(self.example.gesture.picture)


class TakeLoader:
    def __init__(
        self, extractor: FeatureExtractor, crops_of: Callable[[int], Pixels], cache: TakeCache
    ) -> None:
        self._extractor, self._crops_of, self._cache = extractor, crops_of, cache

    def load(self, take: Take, face: Floats | None) -> TakeFeatures | None:
        """The take lined up with `face`, or None if it shows no movement."""
        depends_on = f"{_CACHE_VERSION} {self._extractor.fingerprint} {take.rate}".encode()
        key = sha256(depends_on + (b"" if face is None else face.tobytes()))[:16]
        if (stored := self._cache.get(take.digest, key)) and (found := _unpacked(stored)):
            return found
        if found := self._extract(take, face):
            self._cache.put(take.digest, key, _packed(found))
        return found

    def _extract(self, take: Take, face: Floats | None) -> TakeFeatures | None:
        crops = conformed(self._crops_of(take.id), take.rate)
        steps = self._extractor.clip(crops)
        if (speech := find_speech(activity_of(steps))) is None:
            return None
        if face is not None and (
            offset := find_offset(face_of(mean_crop(crops[speech.span])), face)
        ):
            gesture = moved_gesture(self._extractor, steps, speech, offset)
        else:
            gesture = speech_gesture(self._extractor, steps, speech)
        return TakeFeatures(TaughtGesture.of(gesture), speech.level, speech.pause)


def _packed(take: TakeFeatures) -> bytes:
    """One record in an .npz file, whose checksum shows any damage."""
    gesture = take.example.gesture
    arrays = [getattr(gesture, each.name) for each in fields(gesture)]
    arrays.append(np.array([take.level, take.pause]))
    record = np.array(
        tuple(arrays), [(f"f{n}", each.dtype, each.shape) for n, each in enumerate(arrays)]
    )
    file = io.BytesIO()
    np.savez(file, record=record)
    return file.getvalue()


def _unpacked(stored: bytes) -> TakeFeatures | None:
    try:
        with np.load(io.BytesIO(stored)) as file:
            *arrays, (level, pause) = file["record"].item()
    except (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile):
        return None
    return TakeFeatures(TaughtGesture.of(Gesture(*arrays)), float(level), float(pause))
