"""Writes a trained `letters` network as its three ONNX graphs."""

from pathlib import Path

import torch
from torch import Tensor, nn

from lipedge.crops.window import WINDOW_FRAMES
from lipedge.models.folder import DECODER_FILE, ENCODER_FILE, SEQUENCE_FILE, LettersManifest
from lipedge_export.torch_graph import write_graph
from lipedge_training.letters.network import LetterDecoder, LettersNetwork


class _LetterStep(nn.Module):
    """One letter, for every hypothesis of the beam."""

    def __init__(self, decoder: LetterDecoder) -> None:
        super().__init__()
        self.decoder = decoder

    def forward(
        self, letter: Tensor, state: Tensor, memory: Tensor, mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        logits, state = self.decoder(letter[:, None], state, memory, mask)
        return logits.flatten(1).log_softmax(dim=1), state


@torch.no_grad()
def write_graphs(
    encoder: nn.Module, network: LettersNetwork, manifest: LettersManifest, folder: Path
) -> None:
    frames = WINDOW_FRAMES if manifest.preset == "edge" else 1
    window = torch.zeros(1, frames, manifest.crop_height, manifest.crop_width)
    write_graph(encoder, {"window": window}, ["features"], folder / ENCODER_FILE)

    mask = torch.ones(1, manifest.max_steps)
    steps = {"features": torch.zeros(*mask.shape, encoder(window).shape[1]), "mask": mask}
    write_graph(network.sequence, steps, ["memory"], folder / SEQUENCE_FILE)

    step = {
        "letter": torch.zeros(manifest.state_shape[0], network.letters),
        "state": torch.zeros(manifest.state_shape),
        "memory": torch.zeros(*mask.shape, network.units),
        "mask": mask,
    }
    write_graph(
        _LetterStep(network.decoder), step, ["log_probs", "next_state"], folder / DECODER_FILE
    )
