"""Reads each utterance with a user's clip classifier or CTC model."""

import math
from collections.abc import Sequence

import numpy as np

from lipedge.core.events import Guess
from lipedge.core.frame import Floats
from lipedge.crops.activity import STILL, Speech
from lipedge.crops.features import FrameFeatures
from lipedge.crops.resample import Sample
from lipedge.crops.segmenter import Segmenter
from lipedge.engines import EngineLoader
from lipedge.models.folder import Model, OnnxManifest
from lipedge.recognisers.base import Recognition, from_guesses
from lipedge.recognisers.imported.ctc import best_path, spell
from lipedge.recognisers.imported.network import Network
from lipedge.recognisers.imported.pieces import pieces
from lipedge.recognisers.segments import CropRecogniser
from lipedge.recognisers.typed_commands import TypedCommands

_GUESSES = 3
_MARGIN = 5  # crops on either side of a command
_USUAL_ACTIVITY = 0.06  # of anyone's speech
_LEAST_ACTIVITY = 1.5 * STILL  # Less is a still face under a noisy camera.
# Speech may be this many times as long as a classifier's input, and is then sped up to fit.
_MOST_SPEED_UP = 2.0


class OnnxRecogniser(CropRecogniser):
    def __init__(
        self, model: Model[OnnxManifest], load: EngineLoader, commands: TypedCommands | None = None
    ) -> None:
        self._manifest, self._commands = model.manifest, commands
        self._network = Network(model, load)
        super().__init__(load, model.manifest.rate)

    def tune(self, segmenter: Segmenter[FrameFeatures]) -> None:
        segmenter.usual_activity = _USUAL_ACTIVITY

    def read_crops(self, samples: Sequence[Sample], said: slice, speech: Speech) -> Recognition:
        manifest = self._manifest
        classifier = manifest.kind == "classifier"
        if self._commands:
            heard = samples
            if len(samples) > manifest.frames:  # A stream's last utterance is no part of this one.
                heard = samples[max(said.start - _MARGIN, 0) : said.stop + _MARGIN]
                said = slice(0, len(heard))
            found = self._commands.read(np.concatenate(self._ctc(heard, said)), manifest.threshold)
        else:
            guesses = self._classify(samples, said) if classifier else self._spell(samples, said)
            found = from_guesses(guesses, manifest.threshold)
        if classifier and said.stop - said.start > _MOST_SPEED_UP * manifest.frames:
            return found.refused("too_long")
        faint = found.best is not None and speech.level < _LEAST_ACTIVITY
        return found.refused("too_faint") if faint else found

    def close(self) -> None:
        self._network.close()
        super().close()

    def _classify(self, samples: Sequence[Sample], said: slice) -> list[Guess]:
        (log_probs,) = self._network.log_probs(_fitted(samples, said, self._manifest.frames))
        best = np.argsort(-log_probs)[:_GUESSES]
        return [Guess(self._manifest.words[index], math.exp(log_probs[index])) for index in best]

    def _spell(self, samples: Sequence[Sample], said: slice) -> list[Guess]:
        """The best path, which is as sure as its least sure word."""
        manifest, words = self._manifest, []
        assert manifest.blank is not None
        for log_probs in self._ctc(samples, said):
            words += spell(best_path(log_probs, manifest.blank), manifest.words)
        if not words:
            return []
        return [Guess(" ".join(w.text for w in words), min(w.probability for w in words))]

    def _ctc(self, samples: Sequence[Sample], said: slice) -> list[Floats]:
        """The log probabilities of each piece of the speech."""
        manifest = self._manifest
        if said.stop - said.start <= manifest.frames:
            inputs = [_fitted(samples, said, manifest.frames)]
        else:
            spoken = samples[said]
            crops = np.stack([sample.crop for sample in spoken])
            change = np.abs(np.gradient(crops, axis=0)).reshape(len(crops), -1).mean(axis=1)
            parts = (spoken[piece] for piece in pieces(change, manifest.frames))
            inputs = [_fitted(part, slice(0, len(part)), manifest.frames) for part in parts]
        return [self._network.log_probs(crops) for crops in inputs]


def _fitted(samples: Sequence[Sample], said: slice, frames: int) -> Floats:
    """Exactly `frames` crops, with the speech in the middle.

    A clip of that length goes in as it is. Shorter speech gets the crops around it, and the first
    and last crops are repeated if there are too few. Longer speech is sped up.
    """
    if len(samples) <= frames:
        places = np.arange(frames) - (frames - len(samples)) // 2
    elif said.stop - said.start <= frames:
        first = min(max((said.start + said.stop - frames) // 2, 0), len(samples) - frames)
        places = first + np.arange(frames)
    else:
        places = np.rint(np.linspace(said.start, said.stop - 1, frames)).astype(int)
    return np.stack([samples[place].crop for place in places.clip(0, len(samples) - 1)])
