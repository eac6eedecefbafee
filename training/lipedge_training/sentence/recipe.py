"""How a `sentence` model is trained and checked."""

import logging
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from numpy.random import Generator
from torch import Tensor

from lipedge.core.errors import GrammarError
from lipedge.core.events import Reading
from lipedge.core.frame import Floats
from lipedge.engines import engine_loader
from lipedge.files.atomic import write_whole
from lipedge.models.folder import GRAMMAR_FILE, Model, SentenceManifest
from lipedge.recognisers.sentence.grammar import read_grammar
from lipedge.recognisers.sentence.labels import FIRST_WORD, word_labels
from lipedge.recognisers.sentence.scorer import Scorer, SentenceEngines
from lipedge.tools.evaluation.scores import BADLY_WRONG, word_errors
from lipedge_calibration.threshold import FLOOR, choose_threshold
from lipedge_training.corpus import Corpus
from lipedge_training.example import Example
from lipedge_training.loop import Loss
from lipedge_training.recipe import Recipe
from lipedge_training.sentence.batches import StreamBuilder
from lipedge_training.sentence.graphs import write_graphs
from lipedge_training.sentence.loss import sentence_loss
from lipedge_training.sentence.network import DELAY, STATE_SHAPE, SentenceNetwork
from lipedge_training.settings import SentenceShape

log = logging.getLogger(__name__)

_HEADS = ("ctc", "step_word", "window_word")


def check_grammar(path: Path, sentences: Sequence[Sequence[str]]) -> None:
    """A grammar that is wrong should fail now, not after the training."""
    labels = word_labels(sorted({word for said in sentences for word in said}))
    grammar = read_grammar(path, labels)
    outside = [s for s in sentences if not grammar.allows([labels[word] for word in s])]
    if len(outside) == len(sentences):
        raise GrammarError(f"{path} allows none of the table's sentences")
    if outside:
        log.warning(
            "%d sentences are outside the grammar: %s, ...", len(outside), " ".join(outside[0])
        )


def sentence_manifest(corpus: Corpus, shape: SentenceShape) -> SentenceManifest:
    return SentenceManifest(
        **corpus.manifest_fields(),
        words=sorted({word for example in corpus.examples for word in example.words}),
        has_grammar=shape.grammar is not None,
        state_shape=STATE_SHAPE,
        delay=DELAY,
        threshold=FLOOR,
    )


class SentenceRecipe(Recipe):
    network: SentenceNetwork

    def __init__(self, manifest: SentenceManifest, shape: SentenceShape) -> None:
        super().__init__(manifest, shape)
        self._sides, self._grammar = (manifest.crop_height, manifest.crop_width), shape.grammar
        self.network = SentenceNetwork(*self._sides, FIRST_WORD + len(manifest.words))
        self.body = [self.network.encoder, self.network.sequence]
        self.labelled = {f"{head}.{kind}": 0 for head in _HEADS for kind in ("weight", "bias")}

    def loss(self, corpus: Corpus, accelerator: Accelerator) -> Loss:
        labels = word_labels(self.labels)

        def loss(examples: Sequence[Example], rng: Generator) -> tuple[Tensor, Tensor]:
            streams = StreamBuilder(labels, corpus.size, corpus.rate, rng).batch(examples)
            return sentence_loss(self.network, streams, accelerator.device)

        return loss

    def write_graphs(self, folder: Path) -> None:
        write_graphs(self.network, *self._sides, folder)
        if self._grammar is not None:
            write_whole(folder / GRAMMAR_FILE, self._grammar.encode())

    def gap(self, model: Model, crops: Floats) -> float:
        with closing(SentenceEngines(model, engine_loader("cpu"))) as network:
            ours = [[*s.labels, *s.saying, s.speech] for s in map(Scorer(network).push, crops)]
        return float(
            np.abs(self.network.probabilities(torch.from_numpy(crops)).numpy() - ours).max()
        )

    def threshold(
        self, said: Sequence[str], forwards: Sequence[Reading], backwards: Sequence[Reading]
    ) -> float:
        """Only a reading of another sentence raises the threshold. A wrong word or two do not."""
        bad = [
            reading
            for text, reading in zip(said, forwards, strict=True)
            if word_errors(text, reading.best) >= min(BADLY_WRONG, len(text.split()))
        ]
        return choose_threshold([reading.confidence for reading in (*bad, *backwards)])
