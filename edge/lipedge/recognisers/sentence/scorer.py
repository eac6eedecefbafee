"""Runs a sentence model's two graphs over a stream of crops."""

from typing import NamedTuple

import numpy as np

from lipedge.core.frame import Floats
from lipedge.crops.window import Window
from lipedge.engines import EngineLoader
from lipedge.models.folder import ENCODER_FILE, SEQUENCE_FILE, Model, SentenceManifest


class Scores(NamedTuple):
    """What the model makes of the crop `delay` steps ago."""

    labels: list[float]  # a probability for each CTC label, which marks each word at one step
    saying: Floats  # for the same labels, the probability that this step lies within that word
    speech: float  # the probability that a sentence is being said


class _ScoredCrop(NamedTuple):
    crop: Floats
    features: Floats
    scores: Scores


class SentenceEngines:
    def __init__(self, model: Model, load: EngineLoader) -> None:
        assert isinstance(model.manifest, SentenceManifest)
        self.manifest = model.manifest
        self.encoder = load(model.folder / ENCODER_FILE)
        self.sequence = load(model.folder / SEQUENCE_FILE)

    def close(self) -> None:
        self.encoder.close()
        self.sequence.close()


class Scorer:
    """The network's state for one stream."""

    def __init__(self, network: SentenceEngines) -> None:
        self._manifest = network.manifest
        self._encoder, self._sequence = network.encoder, network.sequence
        self._window = Window(network.manifest.crop_height, network.manifest.crop_width)
        self.reset()

    def reset(self) -> None:
        self._window.reset()
        self._state = np.zeros(self._manifest.state_shape, np.float32)
        self._last: _ScoredCrop | None = None
        self._repeats = 0  # of the last features

    def push(self, crop: Floats, *, still: bool = False) -> Scores:
        """With `still`, the last crop's features stand for this one's, and the encoder rests."""
        window, last = self._window.push(crop), self._last
        if still and last is not None:
            self._repeats += 1
            # The state has a row for each step that it remembers. Once all of those had the same
            # features, it no longer changes, and the sequence graph can rest too.
            if self._repeats > self._state.shape[1]:
                return last.scores
            features = last.features
        else:
            self._repeats = 0
            features = self._encoder.run({"window": window})["features"]
        outputs = self._sequence.run({"features": features, "state": self._state})
        self._state = outputs["next_state"]
        labels, speech = outputs["labels"][0].tolist(), outputs["speech"].item()
        self._last = _ScoredCrop(crop, features, Scores(labels, outputs["saying"][0], speech))
        return self._last.scores

    def flush(self) -> list[Scores]:
        """Hold the last crop until the model has caught up with it, and start afresh."""
        last = self._last
        scores = [] if last is None else [self.push(last.crop) for _ in range(self._manifest.delay)]
        self.reset()
        return scores
