"""How a `letters` model is trained and checked, in each preset."""

import math
import statistics
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from lipedge.core.frame import Floats
from lipedge.crops.window import WINDOW_FRAMES
from lipedge.engines import EngineLoader, engine_loader
from lipedge.models.folder import ENCODER_FILE, LettersManifest, Model
from lipedge.recognisers.letters.search import STOP
from lipedge.recognisers.letters.speller import Speller
from lipedge.recognisers.letters.steps import HOP, frame_rows, window_ends
from lipedge_calibration.threshold import FLOOR
from lipedge_training.corpus import Corpus
from lipedge_training.example import Example
from lipedge_training.letters.graphs import write_graphs
from lipedge_training.letters.network import EdgeNetwork, LettersNetwork, PaperNetwork
from lipedge_training.letters.vgg import FeatureCache, load_vgg16
from lipedge_training.loop import Loss, laid_end_to_end
from lipedge_training.progress import progress_bar
from lipedge_training.recipe import Recipe
from lipedge_training.settings import LettersShape, Settings
from lipedge_training.utterances import utterance_fields, vary, vary_in_time

_PAPER_STEPS = 16
_BEAM = 4
# The least threshold is high, since a decoder that has begun a word that it knows is soon sure of
# the rest. It is lower for longer texts, because every letter takes a little of the probability.
_LEAST_THRESHOLD = 0.9
_WORD_LETTERS = 7
_IGNORED = -100  # the label after a text's stop symbol, which cross-entropy leaves out
_ALIGNMENT_WEIGHT = 0.3


def letters_manifest(corpus: Corpus, shape: LettersShape) -> LettersManifest:
    edge, fields = shape.preset == "edge", utterance_fields(corpus)
    length = statistics.mean(map(len, corpus.texts))
    return LettersManifest(
        **fields,
        normalisation="per-crop" if edge else "imagenet",
        preset=shape.preset,
        letters=sorted({*"".join(corpus.texts)}),
        max_letters=2 * max(map(len, corpus.texts)),
        max_steps=math.ceil(fields["max_seconds"] * corpus.rate / HOP) if edge else _PAPER_STEPS,
        state_shape=(_BEAM if edge else 1, 4 * shape.units),
        threshold=max(round(_LEAST_THRESHOLD ** max(length / _WORD_LETTERS, 1), 3), FLOOR),
    )


class _LettersRecipe(Recipe):
    network: LettersNetwork

    def __init__(self, manifest: LettersManifest, shape: LettersShape) -> None:
        super().__init__(manifest, shape)
        self._manifest = manifest
        self.labelled = {
            **dict.fromkeys(["decoder.spell.weight", "decoder.spell.bias"], 0),
            **dict.fromkeys(["align.weight", "align.bias"], 0),
            "decoder.first.weight_ih_l0": 1,
        }

    @property
    def labels(self) -> Sequence[str]:
        return self._manifest.letters

    @torch.no_grad()
    def gap(self, model: Model, crops: Floats) -> float:
        with closing(Speller(model, None, engine_loader("cpu"))) as speller:
            guesses = speller.guesses(crops)
        memory, mask = self._encode(self._features([crops], torch.device("cpu")))
        labels = self._spelt([guess.text for guess in guesses], memory.device)
        nll = self._negative_log_likelihood(memory, mask, labels)
        # Compared as logarithms, because the probability of a whole spelling can be tiny.
        return float(np.abs(nll.numpy() + np.log([g.confidence for g in guesses])).max())

    @abstractmethod
    def _features(self, clips: Sequence[Floats], device: torch.device) -> Sequence[Tensor]:
        """steps × features, for each clip"""

    def _encode(self, features: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """The memory that the decoder reads, and its mask."""
        steps = pad_sequence(list(features), batch_first=True).float()
        if self._manifest.preset == "paper":  # Its BLSTM reads the padding too, as it will later.
            steps = functional.pad(steps, (0, 0, 0, _PAPER_STEPS - steps.shape[1]))
        counts = torch.tensor([len(each) for each in features])
        mask = (torch.arange(steps.shape[1]) < counts[:, None]).to(steps)
        return self.network.sequence(steps, mask), mask

    def _spelt(self, texts: Sequence[str], device: torch.device) -> Tensor:
        rows = [torch.tensor([*(1 + self.labels.index(c) for c in text), STOP]) for text in texts]
        return pad_sequence(rows, batch_first=True, padding_value=_IGNORED).to(device)

    def _negative_log_likelihood(self, memory: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
        """Minus the log probability of each whole spelling."""
        logits = self.network.teacher_forced(memory, mask, labels).float().transpose(1, 2)
        return functional.cross_entropy(logits, labels, reduction="none").sum(dim=1)

    def _spelling_loss(self, memory: Tensor, mask: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        nll = self._negative_log_likelihood(memory, mask, labels)
        return nll.mean(), 1 - (-nll).exp().mean()


class EdgeRecipe(_LettersRecipe):
    network: EdgeNetwork

    def __init__(self, manifest: LettersManifest, shape: LettersShape) -> None:
        super().__init__(manifest, shape)
        sides, letters = (manifest.crop_height, manifest.crop_width), len(manifest.letters)
        self.network = EdgeNetwork(*sides, shape.units, letters, manifest.max_steps)
        self.body = [self.network.encoder, self.network.sequence]

    def loss(self, corpus: Corpus, accelerator: Accelerator) -> Loss:
        def loss(examples: Sequence[Example], rng: Generator) -> tuple[Tensor, Tensor]:
            varied = [vary(example, corpus.size, corpus.rate, rng) for example in examples]
            features = self._features([crops for crops, _ in varied], accelerator.device)
            memory, mask = self._encode(features)
            labels = self._spelt([text for _, text in varied], accelerator.device)
            # With few words, a decoder can predict a whole word from its first letter. CTC cannot,
            # so it trains the encoder to recognise every letter.
            lengths = (labels > STOP).sum(dim=1)
            alignment = functional.ctc_loss(
                self.network.alignment(memory).transpose(0, 1),
                labels.clamp(min=STOP),
                torch.tensor([2 * len(each) for each in features]),
                lengths.cpu(),
                reduction="sum",
                zero_infinity=True,
            )
            spelling, error = self._spelling_loss(memory, mask, labels)
            return spelling + _ALIGNMENT_WEIGHT * alignment / len(labels), error

        return loss

    def write_graphs(self, folder: Path) -> None:
        write_graphs(self.network.encoder, self.network, self._manifest, folder)

    def _features(self, clips: Sequence[Floats], device: torch.device) -> Sequence[Tensor]:
        ends = [window_ends(len(crops), self._manifest.max_steps) for crops in clips]
        led = [np.pad(crops, [(WINDOW_FRAMES - 1, 1), (0, 0), (0, 0)], "edge") for crops in clips]
        offsets = np.cumsum([0, *map(len, led[:-1])])
        starts = [each + offset for each, offset in zip(ends, offsets, strict=True)]
        crops = torch.from_numpy(np.concatenate(led)).to(device)
        features = self.network.encoder.slide(crops, laid_end_to_end(starts, device))
        counts = [len(each) for each in ends]
        return torch.split(features[: sum(counts)], counts)


class PaperRecipe(_LettersRecipe):
    network: PaperNetwork

    def __init__(self, manifest: LettersManifest, shape: LettersShape) -> None:
        super().__init__(manifest, shape)
        self.network = PaperNetwork(shape.units, len(manifest.letters))
        self.body = []  # Muon's step on these matrices would cost more than the batch.
        self._known: dict[bytes, Floats] = {}  # the features of each validation frame

    def pretrain(self, corpus: Corpus, settings: Settings, accelerator: Accelerator) -> None:
        features = _extract(corpus, accelerator)
        clips = [torch.from_numpy(features[id(example)]) for example in corpus.training]
        self.network.sequence.fit_whitening(clips)

    def loss(self, corpus: Corpus, accelerator: Accelerator) -> Loss:
        features = _extract(corpus, accelerator)
        for example in corpus.validation:
            frames = map(np.ndarray.tobytes, corpus.as_read(example))
            self._known.update(zip(frames, features[id(example)], strict=True))

        def loss(examples: Sequence[Example], rng: Generator) -> tuple[Tensor, Tensor]:
            steps, texts = [], []
            for example in examples:  # Cached features can be varied only in time.
                places, text = vary_in_time(example, corpus.rate, rng)
                shown = features[id(example)][places][frame_rows(len(places), _PAPER_STEPS)[:, 0]]
                steps.append(torch.from_numpy(shown).to(accelerator.device))
                texts.append(text)
            labels = self._spelt(texts, accelerator.device)
            return self._spelling_loss(*self._encode(steps), labels)

        return loss

    def write_graphs(self, folder: Path) -> None:
        write_graphs(self._vgg, self.network, self._manifest, folder)

    def engines(self) -> EngineLoader:
        load = engine_loader("cpu")
        return lambda graph: _CachedVgg(self._known) if graph.name == ENCODER_FILE else load(graph)

    @cached_property
    def _vgg(self) -> nn.Module:
        return load_vgg16()

    def _features(self, clips: Sequence[Floats], device: torch.device) -> Sequence[Tensor]:
        frames = [crops[frame_rows(len(crops), _PAPER_STEPS)] for crops in clips]
        return [self._vgg(torch.from_numpy(each)) for each in frames]


def _extract(corpus: Corpus, accelerator: Accelerator) -> dict[int, Floats]:
    """VGG16's features for every crop, by the `id` of their example."""
    dtype = torch.bfloat16 if accelerator.mixed_precision == "bf16" else torch.float32
    cache = FeatureCache(corpus.cache / "vgg16", accelerator.device, dtype)
    with accelerator.main_process_first():
        shown = progress_bar(corpus.examples, "VGG16", shown=accelerator.is_main_process)
        return {id(example): cache.features(corpus.as_read(example)) for example in shown}


class _CachedVgg:
    """Stands in for VGG16's graph, on frames whose features are known already."""

    def __init__(self, known: Mapping[bytes, Floats]) -> None:
        self._known = known

    def run(self, inputs: Mapping[str, Floats]) -> dict[str, Floats]:
        return {"features": self._known[inputs["window"].tobytes()][None]}

    def close(self) -> None:
        pass
