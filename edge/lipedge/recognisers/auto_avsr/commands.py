"""Reads typed commands with Auto-AVSR's CTC head."""

from collections.abc import Sequence

import numpy as np

from lipedge.core.frame import Floats
from lipedge.crops.activity import Speech
from lipedge.crops.features import FrameFeatures
from lipedge.crops.resample import Sample
from lipedge.crops.segmenter import Segmenter
from lipedge.engines import EngineLoader
from lipedge.recognisers.auto_avsr.recogniser import LEAST_ACTIVITY, USUAL_ACTIVITY
from lipedge.recognisers.auto_avsr.transcriber import Transcriber
from lipedge.recognisers.base import NOTHING, Recognition
from lipedge.recognisers.segments import CropRecogniser
from lipedge.recognisers.typed_commands import TypedCommands

# In frames, on either side of the movement.
_SEEN = 8  # by the network
_DECODED = 3


class CommandRecogniser(CropRecogniser):
    def __init__(
        self, transcriber: Transcriber, commands: TypedCommands, load: EngineLoader
    ) -> None:
        self._transcriber, self._commands = transcriber, commands
        # The last utterance's crops and their scores. Its parts are read too, after a wake phrase.
        self._samples: Sequence[Sample] = ()
        self._span = slice(0, 0)
        self._log_probs: Floats = np.zeros((0, 0), np.float32)
        super().__init__(load, transcriber.manifest.rate)

    def tune(self, segmenter: Segmenter[FrameFeatures]) -> None:
        segmenter.usual_activity = USUAL_ACTIVITY

    def read_crops(self, samples: Sequence[Sample], said: slice, speech: Speech) -> Recognition:
        manifest = self._transcriber.manifest
        if speech.level < LEAST_ACTIVITY:  # The network would make up words for a still mouth.
            return NOTHING
        if said.stop - said.start + 2 * _SEEN > manifest.max_frames:
            return Recognition(refusal="too_long")
        known = self._span.start <= said.start and said.stop <= self._span.stop
        if samples is not self._samples or not known:
            span = slice(max(said.start - _SEEN, 0), said.stop + _SEEN)
            self._log_probs = self._transcriber.log_probs([each.crop for each in samples[span]])
            self._samples, self._span = samples, span
        first = self._span.start
        rows = slice(max(said.start - _DECODED - first, 0), said.stop + _DECODED - first)
        return self._commands.read(self._log_probs[rows], manifest.threshold)

    def close(self) -> None:
        self._transcriber.close()
        super().close()
