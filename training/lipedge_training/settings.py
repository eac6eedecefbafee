"""What a training run can be told, and each recipe's defaults. Importing this needs no torch."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import Field

from lipedge.core.geometry import CropSize
from lipedge.models.folder import Preset

Front = Literal["maxout", "relu", "autoencoder"]
Cell = Literal["maxout", "tanh"]

_LEAST_STEPS = 400


@dataclass(frozen=True, slots=True)
class Settings:
    epochs: int = 30
    variations: int = 1  # of each clip in one epoch
    batch_clips: int = 8  # in each process
    learning_rate: float = 5e-3
    weight_decay: float = 0.2
    seed: int = 0
    fine_tuning: bool = False

    def enough_for(self, clips: int) -> "Settings":
        """A small corpus is shown in more variations, or the run ends before it has learnt."""
        needed = math.ceil(_LEAST_STEPS * self.batch_clips / (self.epochs * clips))
        return replace(self, variations=max(self.variations, needed))


EMBEDDING = Settings(epochs=44, weight_decay=0.1)


@dataclass(frozen=True, slots=True)
class Framing:
    size: CropSize
    rate: float  # crops a second


@dataclass(frozen=True, slots=True)
class SentenceShape:
    grammar: str | None = None  # the text of the model's own
    recipe: Literal["sentence"] = "sentence"


@dataclass(frozen=True, slots=True)
class MaxoutShape:
    front: Front = "maxout"
    cell: Cell = "maxout"
    k: int = 4  # pieces in each maxout unit
    channels: int = 8  # of the first convolution; the later ones have twice as many
    units: int = 64  # in each direction of the BLSTM
    recipe: Literal["maxout"] = "maxout"


@dataclass(frozen=True, slots=True)
class LettersShape:
    preset: Preset = "edge"
    units: int = 128  # of each LSTM
    recipe: Literal["letters"] = "letters"


Shape = Annotated[SentenceShape | MaxoutShape | LettersShape, Field(discriminator="recipe")]


def defaults(shape: Shape) -> tuple[Framing, Settings]:
    if shape.recipe == "sentence":
        return Framing(CropSize(48, 32, margin=6), 25.0), Settings()
    if shape.recipe == "maxout":
        framing = Framing(CropSize(64, 32, zoom=1.3, margin=6), 15.0)
        return framing, Settings(epochs=4, variations=16, batch_clips=16)
    if shape.preset == "edge":
        framing = Framing(CropSize(48, 32, zoom=1.2, margin=6), 25.0)
        return framing, Settings(epochs=10, variations=4, batch_clips=16)
    return Framing(CropSize(128, 64), 10.0), Settings(epochs=10, variations=6, batch_clips=32)
