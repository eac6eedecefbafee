"""A program's own recogniser."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from lipedge.core.events import Reading
from lipedge.core.frame import Floats
from lipedge.core.geometry import CropSize
from lipedge.crops.activity import Speech
from lipedge.crops.resample import Sample
from lipedge.engines import EngineLoader
from lipedge.recognisers.base import Hypothesis, Recognition, from_guesses
from lipedge.recognisers.segments import CropRecogniser


class CustomRecogniser(Protocol):
    """What `LipReader(recogniser=...)` takes. lipedge tracks the mouth and finds the speech.

    It may also have `zoom`: 1 by default, and less to show more of the face around the mouth.
    """

    @property
    def size(self) -> tuple[int, int]:
        """The width and height of its crops."""
        ...

    @property
    def rate(self) -> float:
        """Crops a second."""
        ...

    def recognise(self, crops: Floats) -> Reading:
        """Read one utterance: time × height × width grey levels from 0 to 255."""
        ...


def crop_of(custom: CustomRecogniser) -> CropSize:
    """The crop that it asks for, after a check of the whole object."""
    for name in ("size", "rate", "recognise"):
        if not hasattr(custom, name):
            raise TypeError(
                f"a recogniser has `size`, `rate` and `recognise`. This lacks `{name}`."
            )
    (width, height), zoom = custom.size, getattr(custom, "zoom", 1.0)
    if not (8 <= min(width, height) <= max(width, height) <= 1024):
        raise ValueError(f"a recogniser's crops are 8 to 1024 pixels a side, not {custom.size}")
    if not (1 <= custom.rate <= 240 and 0 < zoom < math.inf):
        raise ValueError("a recogniser's rate is from 1 to 240, and its zoom is more than 0")
    return CropSize(int(width), int(height), zoom)


class CustomAdapter(CropRecogniser):
    def __init__(self, custom: CustomRecogniser, load: EngineLoader) -> None:
        super().__init__(load, custom.rate)
        self._custom = custom

    def read_crops(self, samples: Sequence[Sample], said: slice, speech: Speech) -> Recognition:
        found: object = self._custom.recognise(np.stack([s.crop for s in samples[said]]))
        if not isinstance(found, Reading):
            raise TypeError(f"recognise() must return a Reading, not {type(found).__name__}")
        # It has decided for itself whether it is sure.
        threshold = math.inf if found.text is None else -math.inf
        ranked = from_guesses(found.guesses, threshold, found.reason or "low_confidence")
        if (text := found.text or found.best) is None:
            return ranked.refused(found.reason or "no_speech")
        best = Hypothesis(
            text, math.inf, found.confidence, found.intent, found.payload, found.slots
        )
        return replace(ranked, best=best, adjustable=False, rival=found.rival, words=found.words)
