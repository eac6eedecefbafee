"""The training loop."""

import logging
import math
import time
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from lipedge.edge.errors import ModelError
from lipedge.training.example import Example
from lipedge.training.muon import Muon
from lipedge.training.settings import Settings

log = logging.getLogger(__name__)

_WARM_UP_STEPS = 100
_DECAY_SHARE = 0.7  # The learning rate falls to nothing over this last part of the run.
_MAX_GRADIENT = 2.0


def fit(
    network: nn.Module,
    body: Sequence[nn.Module],
    examples: Sequence[Example],
    loss: Callable[[Sequence[Example]], Tensor],
    settings: Settings,
) -> None:
    """Train the network in place. `body` is all of it but its output layers."""
    rng = np.random.default_rng(settings.seed)
    batches = math.ceil(len(examples) / settings.batch_clips)
    optimisers = _optimisers(network, body, settings)
    steps = settings.epochs * batches
    warm_up = min(_WARM_UP_STEPS, steps / 10)

    def schedule(step: int) -> float:
        return min((step + 1) / warm_up, 1.0, (1 - step / steps) / _DECAY_SHARE)

    schedules = [torch.optim.lr_scheduler.LambdaLR(each, schedule) for each in optimisers]
    network.train()
    began = time.monotonic()
    for epoch in range(1, settings.epochs + 1):
        total = 0.0
        for batch in np.array_split(rng.permutation(len(examples)), batches):
            with _fast_arithmetic():
                value = loss([examples[index] for index in batch])
            network.zero_grad()
            torch.autograd.backward(value)
            nn.utils.clip_grad_norm_(network.parameters(), _MAX_GRADIENT)
            with _fast_arithmetic():
                for optimiser, rate in zip(optimisers, schedules, strict=True):
                    optimiser.step()
                    rate.step()
            total += value.item()
        if not math.isfinite(total):
            raise ModelError(f"training diverged in epoch {epoch}. Try another --seed.")
        left = (time.monotonic() - began) / epoch * (settings.epochs - epoch) / 60
        log.info(
            "epoch %d/%d: loss %.3f, %.0f min left", epoch, settings.epochs, total / batches, left
        )
    network.eval()


def _optimisers(
    network: nn.Module, body: Sequence[nn.Module], settings: Settings
) -> list[torch.optim.Optimizer]:
    """Muon for the body's matrices and kernels, and AdamW for what it does not suit."""
    matrices = [weight for part in body for weight in part.parameters() if weight.ndim > 1]
    taken = set(matrices)
    rest = [weight for weight in network.parameters() if weight not in taken]
    return [
        Muon(matrices, settings.learning_rate, settings.weight_decay),
        torch.optim.AdamW(rest, settings.learning_rate),
    ]


def _fast_arithmetic() -> torch.autocast:
    """bfloat16, on processors with instructions for it. Elsewhere it is slower than float32."""
    native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.autocast("cpu", torch.bfloat16, enabled=bool(native))
