"""python -m lipedge_training.cover {cover,box} CLIPS.csv... -o FILE.onnx

It reads the `train` split of each table, whose clips must show whole faces with nothing over them.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

from lipedge.tracking.patch import CONTRAST_SHAPE
from lipedge_export.torch_graph import write_graph
from lipedge_training.cover.examples import box_example, cover_example
from lipedge_training.cover.faces import Speaker, speakers_in
from lipedge_training.cover.painting import Dice

_BATCH = 128
_EXAMPLES = {"cover": cover_example, "box": box_example}


def examples(kind: str, speakers: Sequence[Speaker], count: int, seed: int) -> torch.Tensor:
    """Those at odd indices show no lips."""
    dice, make = Dice(seed), _EXAMPLES[kind]
    made = [make(speakers, dice, index % 2 == 1).astype(np.float16) for index in range(count)]
    return torch.from_numpy(np.stack(made))


def network(pictures: int) -> nn.Module:
    """From pictures in local contrast to the log odds that the first shows no lips."""
    layers: list[nn.Module] = []
    for inputs, outputs, kernel, stride in [
        (pictures, 16, 5, 2),
        (16, 32, 3, 2),
        (32, 32, 3, 1),
        (32, 48, 3, 2),
    ]:
        convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]
    cells = CONTRAST_SHAPE[0] // 8 * CONTRAST_SHAPE[1] // 8
    return nn.Sequential(*layers, nn.Flatten(), nn.Dropout(0.2), nn.Linear(48 * cells, 1))


def train(patches: torch.Tensor, epochs: int) -> nn.Module:
    model, batches = network(patches.shape[1]), len(patches) // _BATCH
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=epochs * batches)
    for epoch in range(epochs):
        wrong = 0
        for batch in torch.randperm(len(patches))[: batches * _BATCH].view(batches, _BATCH):
            inputs, hidden = patches[batch].float(), (batch % 2).float()
            inputs[::2] = inputs[::2].flip(-1)
            logits = model(inputs)[:, 0]
            optimiser.zero_grad()
            torch.autograd.backward(nn.functional.binary_cross_entropy_with_logits(logits, hidden))
            optimiser.step()
            schedule.step()
            wrong += int(((logits > 0) != hidden).sum())
        print(f"epoch {epoch + 1}: {wrong / batches / _BATCH:.1%} wrong", flush=True)
    return model.eval()


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("kind", choices=_EXAMPLES)
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--examples", type=int, default=150_000)
    parser.add_argument("--epochs", type=int, default=12)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    speakers = speakers_in(arguments.tables, np.random.default_rng(0))
    patches = examples(arguments.kind, speakers, arguments.examples, seed=0)
    model = train(patches, arguments.epochs)
    write_graph(model, {"lips": patches[:1].float()}, ["hidden"], arguments.output)


if __name__ == "__main__":
    main()
