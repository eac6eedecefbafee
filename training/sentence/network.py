"""The window encoder and the causal sequence stage behind it."""

import torch
from torch import Tensor, nn

from lipedge.edge.window import WINDOW_FRAMES
from lipedge.training.encoder import WindowEncoder

# The outputs of a step describe the crop this many steps earlier, so they have seen what follows.
DELAY = 7
# A step reads every weight once, so its time follows their size more than the arithmetic.
FEATURES = 128
_CHANNELS = (32, 48, 64)
_DILATIONS = (1, 2, 4, 1, 2, 4)
STATE_SHAPE = (1, 2 * sum(_DILATIONS), FEATURES)


class _Block(nn.Module):
    """A causal convolution in time with three taps, as matrix products."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.norm = nn.LayerNorm(FEATURES)
        self.mix = nn.Sequential(
            nn.Linear(3 * FEATURES, FEATURES),
            nn.ReLU(),
            nn.Dropout(0.15),
            nn.Linear(FEATURES, FEATURES),
        )

    def forward(self, steps: Tensor, past: Tensor) -> tuple[Tensor, Tensor]:
        gap = self.dilation
        line = torch.cat([past, self.norm(steps)], dim=1)
        taps = torch.cat([line[:, : -2 * gap], line[:, gap:-gap], line[:, 2 * gap :]], dim=2)
        return steps + self.mix(taps), line[:, -2 * gap :]


class SequenceStage(nn.Module):
    """Causal, with explicit state. It remembers 28 steps, so it cannot drift in a long stream."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(_Block(dilation) for dilation in _DILATIONS)
        self.norm = nn.LayerNorm(FEATURES)

    def forward(self, steps: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """batch × time × features, and the state before → the same shape, and the state after"""
        after, row = [], 0
        for block, dilation in zip(self.blocks, _DILATIONS, strict=True):
            steps, past = block(steps, state[:, row : row + 2 * dilation])
            after.append(past)
            row += 2 * dilation
        return self.norm(steps), torch.cat(after, dim=1)


class SentenceNetwork(nn.Module):
    def __init__(self, height: int, width: int, labels: int) -> None:
        super().__init__()
        self.encoder = WindowEncoder(height, width, FEATURES, _CHANNELS)
        self.sequence = SequenceStage()
        self.ctc = nn.Linear(FEATURES, labels)
        self.speech = nn.Linear(FEATURES, 1)
        self.step_word = nn.Linear(FEATURES, labels)  # which word each step lies in
        self.window_word = nn.Linear(FEATURES, labels)  # the same from one window; training only

    def hidden(self, features: Tensor) -> Tensor:
        """Run the sequence stage over whole streams, from the empty state."""
        state = features.new_zeros(len(features), *STATE_SHAPE[1:])
        steps: Tensor = self.sequence(features, state)[0]
        return steps

    def outputs(self, steps: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The probabilities that the runtime reads: `labels`, `saying` and `speech`."""
        ctc, saying = self.ctc(steps).softmax(dim=1), self.step_word(steps).softmax(dim=1)
        return ctc, saying, self.speech(steps).sigmoid()

    @torch.no_grad()
    def probabilities(self, crops: Tensor) -> Tensor:
        """One clip's crops → time × the three outputs, side by side"""
        led = torch.cat([crops[:1].expand(WINDOW_FRAMES - 1, -1, -1), crops])
        steps = self.hidden(self.encoder.slide(led, torch.arange(len(crops)))[None])[0]
        return torch.cat(self.outputs(steps), dim=1)
