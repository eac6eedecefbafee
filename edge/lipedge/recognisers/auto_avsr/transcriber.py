"""Turns the front end's features into the words of a caption."""

from collections.abc import Sequence
from contextlib import ExitStack, closing

import numpy as np

from lipedge.core.events import Word
from lipedge.core.frame import Floats
from lipedge.engines import EngineLoader
from lipedge.models.folder import AutoAvsrManifest, Model
from lipedge.recognisers.auto_avsr.decoder import BLANK, DecoderEngine, beam_search
from lipedge.recognisers.auto_avsr.encoder import Conformer, FrontEndEngine, Work, finish
from lipedge.recognisers.imported.ctc import Token, best_path, spell

_LAST_TOKEN_FRAMES = 8  # CTC marks only where a token begins. A word ends at most this much later.


class Transcriber:
    """Without `beam`, it takes CTC's best path and does not load the decoder."""

    def __init__(self, model: Model[AutoAvsrManifest], load: EngineLoader, beam: bool) -> None:
        self.manifest = model.manifest
        with ExitStack() as parts:
            # The largest graph first: loading one takes more memory than running it.
            self._decoder = (
                parts.enter_context(closing(DecoderEngine(model, load))) if beam else None
            )
            self.front_end = parts.enter_context(closing(FrontEndEngine(model, load)))
            self._conformer = parts.enter_context(closing(Conformer(model, load)))
            self._parts = parts.pop_all()

    def words(self, features: Floats, start: float) -> Work[list[Word]]:
        """`start` is the first frame's time."""
        manifest = self.manifest
        spelt = spell((yield from self._tokens(features)), manifest.words)
        firsts = np.maximum.accumulate([*(word.first_frame for word in spelt), len(features)])
        return [
            Word(
                word.text.lower(),
                min(word.probability, 1.0),
                doubtful=word.probability < manifest.threshold,
                start=start + first / manifest.rate,
                end=start
                + min(max(word.last_frame, first) + _LAST_TOKEN_FRAMES, following) / manifest.rate,
            )
            for word, first, following in zip(
                spelt, firsts.tolist(), firsts[1:].tolist(), strict=False
            )
        ]

    def log_probs(self, crops: Sequence[Floats]) -> Floats:
        """The CTC head's, frames × tokens."""
        return finish(self._conformer.encode(self.front_end.clip(crops))).log_probs

    def close(self) -> None:
        self._parts.close()

    def _tokens(self, features: Floats) -> Work[Sequence[Token]]:
        encoding = yield from self._conformer.encode(features)
        if self._decoder is None:
            return best_path(encoding.log_probs, BLANK)
        step, manifest = self._decoder.start(encoding.encoded), self.manifest
        search = beam_search(step, encoding.log_probs, manifest.beam, manifest.cache_slots - 1)
        return (yield from search).tokens
