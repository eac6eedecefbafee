"""What became of a take. A text of None is "not a command"."""

from dataclasses import dataclass

from lipedge.core.frame import Pixels
from lipedge.crops.activity import RATE
from lipedge.reader import LipReader


@dataclass(frozen=True, slots=True)
class Added:
    text: str | None
    take: int
    seconds: float


@dataclass(frozen=True, slots=True)
class Known:
    """The profile has these very crops already."""

    text: str | None
    take: int


@dataclass(frozen=True, slots=True)
class Failed:
    text: str | None
    reason: str


Outcome = Added | Known | Failed


def store(reader: LipReader, text: str | None, crops: Pixels) -> Added:
    return Added(text, reader.add_take(text, crops), len(crops) / RATE)
