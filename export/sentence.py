"""Writes a trained sentence network as its two ONNX graphs, and checks them against torch."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from lipedge.edge.engines import engine_loader
from lipedge.edge.errors import ModelError
from lipedge.edge.frame import Floats
from lipedge.edge.model import ENCODER_FILE, SEQUENCE_FILE, Model
from lipedge.edge.sentence.scorer import Scorer
from lipedge.edge.window import WINDOW_FRAMES
from lipedge.export.tflite_to_onnx import OPSET
from lipedge.training.sentence.network import FEATURES, STATE_SHAPE, SentenceNetwork

PARITY_LIMIT = 1e-3  # in probability


class _Step(nn.Module):
    """One step of the sequence stage, without the outputs that only training uses."""

    def __init__(self, network: SentenceNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tensor, state: Tensor) -> tuple[Tensor, ...]:
        steps, state = self.network.sequence(features[:, None], state)
        return *self.network.outputs(steps.flatten(1)), state


def write_graphs(network: SentenceNetwork, height: int, width: int, folder: Path) -> None:
    window = {"window": torch.zeros(1, WINDOW_FRAMES, height, width)}
    _export(network.encoder, window, ["features"], folder / ENCODER_FILE)
    step = {"features": torch.zeros(1, FEATURES), "state": torch.zeros(STATE_SHAPE)}
    outputs = ["labels", "saying", "speech", "next_state"]
    _export(_Step(network), step, outputs, folder / SEQUENCE_FILE)


def _export(module: nn.Module, inputs: dict[str, Tensor], outputs: list[str], path: Path) -> None:
    with warnings.catch_warnings():
        # The newer exporter starts at opset 18, and stores the paths of our source in the file.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            str(path),
            input_names=list(inputs),
            output_names=outputs,
            opset_version=OPSET,
            dynamo=False,
        )


def check_parity(network: SentenceNetwork, model: Model, clips: Sequence[Floats]) -> float:
    """Return the largest gap between the runtime, step by step, and torch on whole clips."""
    scorer = Scorer(model, engine_loader("cpu"))
    gaps = []
    for crops in clips:
        scorer.reset()
        ours = [[*s.labels, *s.saying, s.speech] for s in map(scorer.push, crops)]
        gaps.append(np.abs(network.probabilities(torch.from_numpy(crops)).numpy() - ours).max())
    scorer.close()
    gap = float(np.max(gaps))
    if not gap <= PARITY_LIMIT:  # written so that NaN fails
        raise ModelError(f"the exported graphs differ from torch by {gap:.2g}, over {PARITY_LIMIT}")
    return gap
