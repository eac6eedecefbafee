"""One clip, ready to train on."""

from dataclasses import dataclass

from lipedge.core.frame import Pixels
from lipedge.crops.activity import Speech


@dataclass(frozen=True, slots=True)
class TimedWord:
    word: str
    start: float  # in crops from the example's first
    end: float


@dataclass(frozen=True, slots=True)
class Example:
    crops: Pixels  # time × height × width, at the model's rate, with the margin
    words: tuple[str, ...]
    speech: tuple[float, float]  # start and end, in crops
    timings: tuple[TimedWord, ...] = ()  # empty unless the corpus has them
    movement: Speech | None = None  # for the recipes that read whole utterances
    infrared: "Example | None" = None  # the same clip, as an infrared camera might show it

    @property
    def text(self) -> str:
        return " ".join(self.words)
