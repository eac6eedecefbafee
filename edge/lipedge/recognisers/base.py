"""The seam between the stream of mouth crops and whatever reads it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from lipedge.core.events import Reading, Reason
from lipedge.core.frame import Pixels
from lipedge.crops.resample import Sample

NOTHING = Reading(text=None, best=None, confidence=0.0)


@dataclass(frozen=True, slots=True)
class Spoken:
    reading: Reading
    start: float  # seconds on the source's clock
    end: float
    crops: Pixels | None = None  # if it can be taught as a take
    phrases: Mapping[str, int] = field(default_factory=dict)  # the id of each guess's taught phrase
    incomplete: object = None  # with "missing_slot": what a value said next would complete


class Recogniser(Protocol):
    @property
    def speaking(self) -> bool: ...

    def so_far(self) -> str | None:
        """The words of the utterance under way, if it has any to show."""
        ...

    def read(self, runs: Sequence[Sequence[Sample]]) -> Reading:
        """Read a clip that holds one utterance. The face was lost between its runs."""
        ...

    def push(self, sample: Sample) -> list[Spoken]: ...

    def flush(self, *, face_lost: bool = False) -> list[Spoken]:
        """End the stream, and with it any utterance under way."""
        ...

    def reset(self) -> None: ...

    def close(self) -> None: ...


class NoRecogniser:
    """For a stream that is only recorded."""

    speaking = False

    def so_far(self) -> None:
        return None

    def read(self, runs: Sequence[Sequence[Sample]]) -> Reading:
        return NOTHING

    def push(self, sample: Sample) -> list[Spoken]:
        return []

    def flush(self, *, face_lost: bool = False) -> list[Spoken]:
        return []

    def reset(self) -> None:
        pass

    def close(self) -> None:
        pass


def distrusted(reading: Reading, reason: Reason = "partly_unseen") -> Reading:
    """The reading as "not sure", because of something that its score cannot know."""
    return Reading(
        None,
        reading.best,
        0.0,
        reading.guesses,
        reason=reason,
        profile=reading.profile,
        face=reading.face,
    )
