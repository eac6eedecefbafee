"""The window encoder and the causal sequence stage behind it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lipedge.crops.window import WINDOW_FRAMES
from lipedge_training.encoder import WindowEncoder

# The outputs of a step describe the crop this many steps earlier, so they have seen what follows.
DELAY = 7
# A step reads every weight once, so its time follows their size more than the arithmetic.
FEATURES = 128
_CHANNELS = (32, 64, 96)
_DILATIONS = (1, 2, 4, 1, 2, 4)
STATE_SHAPE = (1, 2 * sum(_DILATIONS), FEATURES)


class _CausalBlock(nn.Module):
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

    def forward(self, steps: Tensor) -> Tensor:
        gap = self.dilation
        line = functional.pad(self.norm(steps), (0, 0, 2 * gap, 0))
        taps = torch.cat([line[:, : -2 * gap], line[:, gap:-gap], line[:, 2 * gap :]], dim=2)
        mixed: Tensor = self.mix(taps)
        return steps + mixed


class SequenceStage(nn.Module):
    """Causal, with explicit state. It remembers 28 steps, so it cannot drift in a long stream."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks = nn.Sequential(*map(_CausalBlock, _DILATIONS))
        self.norm = nn.LayerNorm(FEATURES)

    def forward(self, steps: Tensor) -> Tensor:
        """Whole streams from the empty state: batch × time × features, in and out."""
        hidden: Tensor = self.norm(self.blocks(steps))
        return hidden

    def step(self, features: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """One step of `forward`, in few operators, since each costs about as much as its work.

        The state holds each block's last inputs, oldest first.
        """
        taps, kept, row = [], [], 0
        for index, gap in enumerate(_DILATIONS):
            taps += [row, row + gap]
            kept += [*range(row + 1, row + 2 * gap), STATE_SHAPE[1] + index]
            row += 2 * gap
        rows = [state.reshape(-1, FEATURES)]
        pasts = rows[0].index_select(0, torch.tensor(taps)).reshape(-1, 2 * FEATURES)
        for block, past in zip(self.blocks, torch.split(pasts, 1), strict=True):
            assert isinstance(block, _CausalBlock)
            rows.append(block.norm(features))
            features = features + block.mix(torch.cat([past, rows[-1]], dim=1))
        after = torch.cat(rows).index_select(0, torch.tensor(kept))
        return self.norm(features), after.reshape(STATE_SHAPE)


class SentenceNetwork(nn.Module):
    def __init__(self, height: int, width: int, labels: int) -> None:
        super().__init__()
        self.encoder = WindowEncoder(height, width, FEATURES, _CHANNELS)
        self.sequence = SequenceStage()
        self.ctc = nn.Linear(FEATURES, labels)
        self.speech = nn.Linear(FEATURES, 1)
        self.step_word = nn.Linear(FEATURES, labels)  # which word each step lies in
        self.window_word = nn.Linear(FEATURES, labels)  # the same from one window; training only

    def outputs(self, steps: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The probabilities that the runtime reads: `labels`, `saying` and `speech`."""
        ctc, saying = self.ctc(steps).softmax(dim=1), self.step_word(steps).softmax(dim=1)
        return ctc, saying, self.speech(steps).sigmoid()

    @torch.no_grad()
    def probabilities(self, crops: Tensor) -> Tensor:
        """One clip's crops → time × the three outputs, side by side"""
        led = torch.cat([crops[:1].expand(WINDOW_FRAMES - 1, -1, -1), crops])
        steps = self.sequence(self.encoder.slide(led, torch.arange(len(crops)))[None])[0]
        return torch.cat(self.outputs(steps), dim=1)
