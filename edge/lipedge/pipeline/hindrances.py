"""What the stream knows of why speech was hard to read, and a recogniser does not."""

import math
from dataclasses import replace
from typing import Literal

from lipedge.core.events import Reading, Reason
from lipedge.recognisers.base import Spoken

Hindrance = Literal["unsteady_light", "turned_away", "no_face", "brief_cover"]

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
# A trained model fills in a short word that a passing hand or bands of light spoilt, and is nearly
# as sure of it as usual. So its command then needs this confidence, or is refused for that reason.
_SURE = 0.94
_SPOILERS: dict[Hindrance, Reason] = {
    "brief_cover": "partly_unseen",
    "unsteady_light": "unsteady_light",
}


class Hindrances:
    def __init__(self) -> None:
        self._times: dict[Hindrance, float] = {}  # when each was last there

    def note(self, hindrance: Hindrance | None, time: float) -> None:
        self._times.pop("no_face", None)  # A box that shows a mouth again was not empty for long.
        if hindrance is not None:
            self._times[hindrance] = time

    def weigh(self, spoken: Spoken, since: float = -math.inf) -> Spoken:
        """For speech that began at `since`, and has just ended."""
        reading = spoken.reading()
        if reading.text and not reading.words and reading.profile is None:
            for hindrance, reason in _SPOILERS.items():
                if hindrance in self._since(since) and reading.confidence < _SURE:
                    return spoken.refused(reason)
        return spoken

    def explain(self, reading: Reading, since: float = -math.inf) -> Reading:
        causes = (cause for cause in _CAUSES if cause in self._since(since))
        if reading.reason in _EXPLAINED and (cause := next(causes, None)):
            return replace(reading, reason=cause)
        return reading

    def _since(self, since: float) -> set[Hindrance]:
        return {hindrance for hindrance, time in self._times.items() if time >= since}
