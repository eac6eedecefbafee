"""Has a trained model read each whole utterance."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from lipedge.core.events import Guess, Reading, Reason
from lipedge.core.frame import Floats
from lipedge.crops.activity import Speech
from lipedge.crops.light import steady_clip
from lipedge.crops.resample import Sample
from lipedge.crops.segmenter import Segmenter
from lipedge.engines import EngineLoader
from lipedge.models.folder import Model, UtteranceManifest
from lipedge.recognisers.base import distrusted
from lipedge.recognisers.utterance.crop_recogniser import CropRecogniser
from lipedge.recognisers.utterance.exemplars import MouthMovement, read_exemplars

_GUESSES = 3
_FAINT = 0.25  # of the usual activity; less is a still face under a noisy camera
_UNKNOWN = 0.5  # With less probability in all guesses together, the network saw no word it knows.


class Guesser(Protocol):
    def guesses(self, crops: Floats) -> list[Guess]:
        """For one utterance, time × height × width: at least one guess, the likeliest first."""
        ...

    def close(self) -> None: ...


class UtteranceRecogniser(CropRecogniser):
    def __init__(
        self, guesser: Guesser, model: Model[UtteranceManifest], load: EngineLoader
    ) -> None:
        manifest = model.manifest
        self._guesser, self._manifest = guesser, manifest
        digest = manifest.exemplars_sha256
        self._exemplars = None if digest is None else read_exemplars(model.folder, digest)
        super().__init__(load, manifest.rate, Segmenter(manifest.patience, manifest.usual_activity))

    def read_crops(self, samples: Sequence[Sample], said: slice, speech: Speech) -> Reading:
        manifest = self._manifest
        crops = [sample.crop for sample in samples[said]]
        most = math.ceil(manifest.max_seconds * manifest.rate)
        tolerance = manifest.light_tolerance or math.inf
        steadied, unsteady_light = steady_clip(np.stack(crops[:most]), tolerance)
        reading = self._read(steadied)
        if len(crops) > most:
            return distrusted(reading, "too_long")
        if speech.level < _FAINT * manifest.usual_activity:
            return distrusted(reading, "too_faint")
        if unsteady_light and reading.text is None:
            return replace(reading, reason="unsteady_light")
        return reading

    def close(self) -> None:
        self._guesser.close()
        super().close()

    def _read(self, crops: Floats) -> Reading:
        guesses = self._guesser.guesses(crops)
        best, threshold = guesses[0], self._manifest.threshold
        confidence, unknown = best.confidence, sum(each.confidence for each in guesses) < _UNKNOWN
        if self._exemplars is not None:
            score = self._exemplars.score(MouthMovement.of(crops), best.text)
            known = self._exemplars.confidence(score, best.confidence)
            confidence = min(confidence, known)
            unknown |= score is not None and known < threshold
        share = confidence / best.confidence if best.confidence else 1.0
        shown = tuple(Guess(each.text, share * each.confidence) for each in guesses[:_GUESSES])
        if confidence >= threshold:
            return Reading(best.text, best.text, confidence, shown)
        reason: Reason = "unknown_word" if unknown else "low_confidence"
        return Reading(None, best.text, confidence, shown, reason=reason)
