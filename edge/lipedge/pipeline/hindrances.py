"""What the stream knows of why speech was hard to read, and a recogniser does not."""

import math
from dataclasses import replace
from typing import Literal

from lipedge.core.events import Reading, Reason
from lipedge.recognisers.base import distrusted

Hindrance = Literal["unsteady_light", "turned_away", "no_face", "dropout"]

# Each of the first replaces any of the second, which would blame the speaker or say too little.
_CAUSES: tuple[Literal["unsteady_light", "turned_away", "no_face"], ...] = (
    "unsteady_light",
    "turned_away",
    "no_face",
)
_EXPLAINED: tuple[Reason, ...] = (
    "low_confidence",
    "unlike_any_phrase",
    "partial_match",
    "unknown_word",
    "too_faint",
    "partly_unseen",
    "no_speech",
)
# A trained model fills in a short word that a dropout hid, and is nearly as sure of it as usual.
_SURE_AFTER_DROPOUT = 0.94


class Hindrances:
    def __init__(self) -> None:
        self._times: dict[Hindrance, float] = {}  # when each was last there

    def note(self, hindrance: Hindrance | None, time: float) -> None:
        self._times.pop("no_face", None)  # A box that shows a mouth again was not empty for long.
        if hindrance is not None:
            self._times[hindrance] = time

    @property
    def box_empty(self) -> bool:
        return "no_face" in self._times

    def judge(self, reading: Reading, since: float = -math.inf) -> Reading:
        """The reading of speech that began at `since`, and has just ended."""
        during = {hindrance for hindrance, time in self._times.items() if time >= since}
        if reading.reason in _EXPLAINED:
            return replace(
                reading, reason=next((c for c in _CAUSES if c in during), reading.reason)
            )
        command_of_a_model = reading.text and not reading.words and reading.profile is None
        if command_of_a_model and "dropout" in during and reading.confidence < _SURE_AFTER_DROPOUT:
            return distrusted(reading)
        return reading
