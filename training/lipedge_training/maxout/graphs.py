"""Writes a trained `maxout` network as its two ONNX graphs."""

from pathlib import Path

import torch
from torch import Tensor, nn

from lipedge.crops.window import WINDOW_FRAMES
from lipedge.models.folder import ENCODER_FILE, SEQUENCE_FILE
from lipedge.recognisers.maxout.frames import HEIGHT, WIDTH
from lipedge_export.torch_graph import write_graph
from lipedge_training.maxout.network import MaxoutNetwork


class _Stack(nn.Module):
    def __init__(self, network: MaxoutNetwork) -> None:
        super().__init__()
        self.encoder = network.encoder

    def forward(self, window: Tensor) -> Tensor:
        features: Tensor = self.encoder(window.flatten(0, 1))
        return features


class _BlstmStep(nn.Module):
    """One step of both directions, with explicit state: ONNX's LSTM has no maxout cell."""

    def __init__(self, network: MaxoutNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        logits, state = self.network.step(features[:, None, None], state)
        return logits[0], state


def write_graphs(network: MaxoutNetwork, folder: Path) -> None:
    window = {"window": torch.zeros(1, WINDOW_FRAMES, HEIGHT, WIDTH)}
    write_graph(_Stack(network), window, ["features"], folder / ENCODER_FILE)
    step = {
        "features": torch.zeros(2, network.encoder.features),
        "state": torch.zeros(2, 1, 2 * network.blstm.units),
    }
    write_graph(_BlstmStep(network), step, ["logits", "next_state"], folder / SEQUENCE_FILE)
