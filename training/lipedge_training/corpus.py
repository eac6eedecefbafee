"""The examples that a run trains and validates on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lipedge.core.frame import Floats
from lipedge.core.geometry import CropSize
from lipedge.crops.resample import Sample
from lipedge.files.atomic import sha256
from lipedge_training.example import Example


@dataclass(frozen=True, slots=True)
class Corpus:
    training: Sequence[Example]
    validation: Sequence[Example]
    size: CropSize  # of the examples' crops
    rate: float
    tracked: bool
    cache: Path  # for what is worked out from the crops
    speakers: int = 0
    credit: str = ""

    @property
    def examples(self) -> list[Example]:
        return [*self.training, *self.validation]

    @property
    def texts(self) -> list[str]:
        return sorted({example.text for example in self.examples})

    def manifest_fields(self) -> dict[str, Any]:
        """Those that every recipe's manifest takes from its corpus."""
        return {
            "crop_width": self.size.width,
            "crop_height": self.size.height,
            "crop_zoom": self.size.zoom,
            "tracked": self.tracked,
            "rate": self.rate,
            "credit": self.credit,
            "sha256": {},
        }

    def as_read(self, example: Example) -> Floats:
        """The crops without their margin, as the runtime would have cut them."""
        size = self.size
        inner = example.crops[:, size.margin :, size.margin :][:, : size.height, : size.width]
        return inner.astype(np.float32)

    def samples(self, crops: Floats) -> list[Sample]:
        return [Sample(crop, index / self.rate) for index, crop in enumerate(crops)]

    def fingerprint(self) -> str:
        parts = [(e.words, e.timings, sha256(e.crops.tobytes())) for e in self.examples]
        return sha256(repr((len(self.training), parts)).encode())
