"""Chooses which of several faces a take or a clip is of: the one whose lips move."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from lipedge.tracking import TrackedFace

_PAUSE = 0.6  # seconds of stillness that end a burst of speech
_TWITCH = 0.15  # seconds of movement that are not yet speech


@dataclass(slots=True)
class _Burst:
    start: float
    end: float


class ActiveSpeaker:
    """The choice changes only when the chosen face is silent and another speaks, or it is gone."""

    def __init__(self) -> None:
        self.id: int | None = None
        self._bursts: dict[int, _Burst] = {}  # of the faces that are speaking

    def speech_start(self, face: int) -> float | None:
        burst = self._bursts.get(face)
        return burst.start if burst else None

    def choose(self, faces: Sequence[TrackedFace], time: float, *, keep: bool) -> None:
        """With `keep`, only take note of who is speaking."""
        self._bursts = {id: b for id, b in self._bursts.items() if abs(time - b.end) < _PAUSE}
        for face in faces:
            if face.lips_moving:
                self._bursts.setdefault(face.id, _Burst(time, time)).end = time
        if keep or not faces:
            return
        present = any(face.id == self.id for face in faces)
        if present and (self.id in self._bursts or len(faces) == 1):
            return
        best = max(faces, key=self._rank)
        if not present or self._is_speaking(best):
            self.id = best.id

    def _is_speaking(self, face: TrackedFace) -> bool:
        burst = self._bursts.get(face.id)
        return bool(face.mouth and burst and burst.end - burst.start >= _TWITCH)

    def _rank(self, face: TrackedFace) -> tuple[bool, bool, float]:
        return self._is_speaking(face), bool(face.mouth), face.box.height if face.box else math.inf
