"""Runs a `maxout` model's two graphs over an utterance."""

import numpy as np

from lipedge.core.events import Guess
from lipedge.core.frame import Floats
from lipedge.crops.window import WINDOW_FRAMES
from lipedge.engines import EngineLoader
from lipedge.models.folder import MaxoutManifest, Model
from lipedge.recognisers.maxout.frames import prepare

UNKNOWN = 0  # the class of everything that is none of the phrases, which follow it


class Classifier:
    def __init__(self, model: Model, load: EngineLoader) -> None:
        assert isinstance(model.manifest, MaxoutManifest)
        self._manifest = model.manifest
        self._encoder, self._sequence = map(load, model.graphs)

    def guesses(self, crops: Floats) -> list[Guess]:
        probabilities = self.probabilities(crops)[UNKNOWN + 1 :].tolist()
        guesses = map(Guess, self._manifest.words, probabilities)
        return sorted(guesses, key=lambda guess: -guess.confidence)

    def probabilities(self, crops: Floats) -> Floats:
        """Of each class. The mirror image is a second opinion on a face that is new."""
        frames = prepare(crops)
        logits = (self._logits(frames) + self._logits(frames[:, :, ::-1].copy())) / 2
        odds = np.exp(logits - logits.max())
        return np.asarray(odds / odds.sum(), np.float32)

    def close(self) -> None:
        self._encoder.close()
        self._sequence.close()

    def _logits(self, frames: Floats) -> Floats:
        features = [
            self._encoder.run({"window": frames[None, first : first + WINDOW_FRAMES]})["features"]
            for first in range(len(frames) - WINDOW_FRAMES + 1)
        ]
        state, steps = np.zeros(self._manifest.state_shape, np.float32), []
        # One step moves both directions of the BLSTM, each from its own end.
        for pair in zip(features, reversed(features), strict=True):
            outputs = self._sequence.run({"features": np.concatenate(pair), "state": state})
            state = outputs["next_state"]
            steps.append(outputs["logits"][0])
        return np.asarray(np.mean(steps, axis=0), np.float32)
