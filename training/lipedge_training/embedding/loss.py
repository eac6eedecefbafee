"""What the encoder learns: the same features for the same movement, on any face and in any light.

Each clip of a batch is filmed twice, at two paces. Three losses are added:

- Contrast: each window must find its own moment among all the windows of the other filming.
- Words: a window of real speech must tell which part of which word it lies in.
- Articulators: a window of generated speech must tell the positions of the jaw and the lips.
"""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from lipedge.crops.window import WINDOW_FRAMES
from lipedge_training.embedding.batches import filmed, skin_movement
from lipedge_training.embedding.generated import ARTICULATORS, babble
from lipedge_training.embedding.network import CENTRE, FEATURES, LipEncoder
from lipedge_training.embedding.word_parts import UNLABELLED, WordParts
from lipedge_training.example import Example

_FRAMES = 20  # of one filming
_SPAN = 40  # frames of generated speech that a filming is taken from
_WINDOWS = slice(CENTRE, _FRAMES - WINDOW_FRAMES + CENTRE + 1)  # the frames that are described
_NEIGHBOURS = (-1, 0, 1)  # frames whose articulators a window must tell
_TEMPERATURE = 0.1
_SAME_MOMENT = 0.7  # frames: how far apart two windows may be and still count as one moment


class Student(nn.Module):
    """The encoder, with the output layers that only training needs."""

    def __init__(self, word_parts: int) -> None:
        super().__init__()
        self.encoder = LipEncoder()
        self.word_parts = nn.Parameter(0.1 * torch.randn(word_parts, FEATURES))
        self.articulators = nn.Linear(FEATURES, len(_NEIGHBOURS) * ARTICULATORS)


class EmbeddingLoss:
    def __init__(self, student: Student, parts: WordParts, device: torch.device) -> None:
        self._student, self._parts, self._device = student, parts, device
        self._movements: dict[int, NDArray[np.float16]] = {}  # by the example's identity

    def __call__(self, examples: Sequence[Example], rng: Generator) -> tuple[Tensor, Tensor]:
        """The loss, and the share of windows that do not find their own moment."""
        real = len(examples)
        with (
            torch.random.fork_rng(devices=[]),
            torch.no_grad(),
            torch.autocast("cpu", enabled=False),
        ):
            torch.manual_seed(int(rng.integers(2**63)))
            pictures, times, labels, positions = (
                each.to(self._device) for each in self._batch(examples, rng)
            )
            with torch.autocast(self._device.type, enabled=False):
                even = self._student.encoder.front(pictures.flatten(0, 1))
        windows = even.unfold(1, WINDOW_FRAMES, 1).permute(0, 1, 4, 2, 3).flatten(0, 1)
        features = self._student.encoder.describe(windows).float().view(*times.shape, -1)
        points = functional.normalize(features, dim=-1)

        contrast, error = _contrast(points, times, labels)
        classes = functional.normalize(self._student.word_parts, dim=-1)
        scores = (points[:, :real] @ classes.T).float() / _TEMPERATURE
        words = functional.cross_entropy(
            scores.flatten(0, 2), labels[:, :real].flatten(), ignore_index=UNLABELLED,
            label_smoothing=0.1, reduction="none",
        ).mean()  # fmt: skip
        told = self._student.articulators(features[:, real:]).float()
        return contrast + 0.5 * words + 10 * functional.mse_loss(told, positions), error

    def _batch(self, examples: Sequence[Example], rng: Generator) -> tuple[Tensor, ...]:
        """For both filmings: the pictures, and each window's time, word part and articulators."""
        real = len(examples)
        middles = [rng.uniform(*_middle_range(example)) for example in examples]
        middles += [_SPAN / 2] * real
        paces = np.exp(rng.normal(0, 0.2, (2 * real, 1)) + rng.normal(0, 0.12, (2, 2 * real, 1)))
        paces *= 0.8  # Commands are said more slowly than read sentences.
        offsets = np.arange(_FRAMES) - _FRAMES / 2 + rng.uniform(-0.5, 0.5, paces.shape)
        times = torch.tensor(np.array(middles)[:, None] + paces * offsets, dtype=torch.float32)

        speech = babble(real, _SPAN)
        pictures, positions = [], []
        for filming in times:
            taken = list(zip(examples, filming, strict=False))
            crops = torch.stack([_at(torch.from_numpy(e.crops), at) for e, at in taken])
            movement = torch.stack([_at(self._movement(e), at).transpose(0, 1) for e, at in taken])
            said = torch.stack([_at(*each) for each in zip(speech, filming[real:], strict=True)])
            pictures.append(filmed(crops, movement, said))
            positions.append(torch.cat([said.roll(-n, 1)[:, _WINDOWS] for n in _NEIGHBOURS], -1))

        times = times[..., _WINDOWS]
        labels = torch.full(times.shape, UNLABELLED)
        for index, example in enumerate(examples):
            labels[:, index] = torch.from_numpy(self._parts.at(example, times[:, index].numpy()))
        return torch.stack(pictures), times, labels, torch.stack(positions)

    def _movement(self, example: Example) -> Tensor:
        if id(example) not in self._movements:
            self._movements[id(example)] = skin_movement(example.crops)
        return torch.from_numpy(self._movements[id(example)]).transpose(0, 1)


def _middle_range(example: Example) -> tuple[float, float]:
    start, end = example.speech
    inset = min(3.0, (end - start) / 2)
    return start + inset, end - inset


def _at(frames: Tensor, times: Tensor) -> Tensor:
    """Frames at any times, each blended from its two neighbours."""
    times = times.clamp(0, len(frames) - 1)
    share = times.frac().view(-1, *[1] * (frames.ndim - 1))
    return torch.lerp(frames[times.long()].float(), frames[times.ceil().long()].float(), share)


def _contrast(points: Tensor, times: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    clips = torch.arange(times.shape[1], device=times.device).repeat_interleave(times.shape[2])
    same_clip = clips[:, None] == clips
    apart = times[0].flatten()[:, None] - times[1].flatten()
    targets = torch.exp(-((apart / _SAME_MOMENT) ** 2)) * same_clip
    first, second = labels.flatten(1)
    # The same part of a word in another clip is no wrong answer.
    alike = (first[:, None] == second) & (second != UNLABELLED) & ~same_clip
    scores = (points[0].flatten(0, 1) @ points[1].flatten(0, 1).T).float() / _TEMPERATURE
    scores = scores.masked_fill(alike, -100)
    loss = -(targets * (scores.log_softmax(0) + scores.log_softmax(1))).sum() / (2 * targets.sum())
    found = targets.gather(1, scores.argmax(1, keepdim=True))[:, 0] > 0.1
    return loss, 1 - found[targets.amax(1) > 0.5].float().mean()
