"""Has a trained model read each whole utterance."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from lipedge.core.events import Guess
from lipedge.core.frame import Floats
from lipedge.crops.activity import Speech
from lipedge.crops.features import FrameFeatures
from lipedge.crops.light import steady_clip
from lipedge.crops.resample import Sample
from lipedge.crops.segmenter import Segmenter
from lipedge.engines import EngineLoader
from lipedge.models.folder import Model, UtteranceManifest
from lipedge.recognisers.base import Recognition, from_guesses
from lipedge.recognisers.segments import CropRecogniser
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
        super().__init__(load, manifest.rate)

    def tune(self, segmenter: Segmenter[FrameFeatures]) -> None:
        segmenter.end_silence = self._manifest.patience
        segmenter.usual_activity = self._manifest.usual_activity

    def read_crops(self, samples: Sequence[Sample], said: slice, speech: Speech) -> Recognition:
        manifest = self._manifest
        crops = [sample.crop for sample in samples[said]]
        most = math.ceil(manifest.max_seconds * manifest.rate)
        tolerance = manifest.light_tolerance or math.inf
        steadied, unsteady_light = steady_clip(np.stack(crops[:most]), tolerance)
        found = self._read(steadied)
        if len(crops) > most:
            return found.refused("too_long")
        if speech.level < _FAINT * manifest.usual_activity:
            return found.refused("too_faint")
        return replace(found, doubt="unsteady_light") if unsteady_light else found

    def close(self) -> None:
        self._guesser.close()
        super().close()

    def _read(self, crops: Floats) -> Recognition:
        guesses = self._guesser.guesses(crops)
        best, threshold = guesses[0], self._manifest.threshold
        confidence, unknown = best.confidence, sum(each.confidence for each in guesses) < _UNKNOWN
        if self._exemplars is not None:
            score = self._exemplars.score(MouthMovement.of(crops), best.text)
            known = self._exemplars.confidence(score, best.confidence)
            confidence = min(confidence, known)
            unknown |= score is not None and known < threshold
        share = confidence / best.confidence if best.confidence else 1.0
        shown = (Guess(each.text, share * each.confidence) for each in guesses[:_GUESSES])
        return from_guesses(shown, threshold, "unknown_word" if unknown else "low_confidence")
