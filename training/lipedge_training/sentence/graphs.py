"""Writes a trained sentence network as its two ONNX graphs."""

from pathlib import Path

import torch
from torch import Tensor, nn

from lipedge.crops.window import WINDOW_FRAMES
from lipedge.models.folder import ENCODER_FILE, SEQUENCE_FILE
from lipedge_export.torch_graph import write_graph
from lipedge_training.sentence.network import FEATURES, STATE_SHAPE, SentenceNetwork


class _SequenceStep(nn.Module):
    """One step of the sequence stage, without the outputs that only training uses."""

    def __init__(self, network: SentenceNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tensor, state: Tensor) -> tuple[Tensor, ...]:
        steps, state = self.network.sequence.step(features, state)
        return *self.network.outputs(steps), state


def write_graphs(network: SentenceNetwork, height: int, width: int, folder: Path) -> None:
    window = {"window": torch.zeros(1, WINDOW_FRAMES, height, width)}
    write_graph(network.encoder, window, ["features"], folder / ENCODER_FILE)
    step = {"features": torch.zeros(1, FEATURES), "state": torch.zeros(STATE_SHAPE)}
    outputs = ["labels", "saying", "speech", "next_state"]
    write_graph(_SequenceStep(network), step, outputs, folder / SEQUENCE_FILE)
