"""Cuts the network into the static graphs that `lipedge.recognisers.auto_avsr` runs."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_weights

from lipedge.crops.window import WINDOW_FRAMES
from lipedge.engines.cpu_rewrites import PADDED_SLICE
from lipedge.models.folder import DECODER_FILE, ENCODER_FILE, MEMORY_FILE, AutoAvsrManifest
from lipedge.recognisers.auto_avsr.encoder import SEEN_FRAMES, STRIDE
from lipedge_export.auto_avsr.network import (
    CROP_SIDE,
    AutoAvsr,
    ConformerLayer,
    Decoder,
    FrontEnd,
    normalised,
    sinusoids,
)

_MASKED = -1e9  # added to an attention score, so that its weight is exactly zero


@dataclass(frozen=True, slots=True)
class Part:
    """One graph. Its module is made only when it is written, to keep the memory small."""

    file: str
    module: Callable[[], nn.Module]
    inputs: dict[str, tuple[int, ...]]
    outputs: list[str]


def parts_of(network: AutoAvsr, manifest: AutoAvsrManifest) -> list[Part]:
    sizes, layers = network.sizes, network.encoder.layers
    block, frames, beam = manifest.block_frames, manifest.max_frames, manifest.beam
    span = block + 2 * manifest.context_frames

    def by_head(rows: int) -> tuple[int, int, int]:
        return sizes.heads, rows, sizes.width // sizes.heads

    def stage(index: int) -> Part:
        last = index == len(layers)
        inputs = {
            "residual": (span, sizes.width),
            "queries": by_head(span),
            "keys": by_head(frames),
            "values": by_head(frames),
            "start": (1,),
            "length": (1,),
        }
        outputs = ["next_residual", "next_queries", "next_keys", "next_values"]
        return Part(
            manifest.stage_files[index],
            lambda: _Stage(network, index, manifest) if index else _FirstStage(network),
            inputs if index else {"features": (block, sizes.stages[-1][0])},
            ["encoded", "log_probs"] if last else outputs,
        )

    step: dict[str, tuple[int, ...]] = {
        "tokens": (beam,),
        "position": (1,),
        "ancestors": (beam, manifest.cache_slots),
        "length": (1,),
    }
    for index in range(sizes.decoder_layers):
        step |= {f"{name}_{index}": by_head(manifest.cache_slots) for name in ("keys", "values")}
        step |= {f"memory_{name}_{index}": by_head(frames) for name in ("keys", "values")}
    window = (1, WINDOW_FRAMES, CROP_SIDE, CROP_SIDE)
    return [
        Part(ENCODER_FILE, lambda: _Window(network.frontend), {"window": window}, ["features"]),
        *map(stage, range(len(layers) + 1)),
        Part(
            MEMORY_FILE,
            lambda: _Memory(network.decoder),
            {"encoded": (block, sizes.width)},
            ["keys", "values"],
        ),
        Part(
            DECODER_FILE,
            lambda: _DecoderStep(network.decoder, manifest),
            step,
            ["log_probs", "keys", "values"],
        ),
    ]


def _with_batch_norm(layer: nn.Module, norm: nn.Module) -> tuple[nn.Parameter, nn.Parameter]:
    """The weight and bias of a convolution that does the batch norm after it too."""
    own, stats = layer.state_dict(), norm.state_dict()
    return fuse_conv_bn_weights(
        own["weight"],
        own.get("bias"),
        stats["running_mean"],
        stats["running_var"],
        1e-5,
        stats["weight"],
        stats["bias"],
    )


def _linear(pointwise: nn.Conv1d) -> nn.Linear:
    linear = nn.Linear(pointwise.in_channels, pointwise.out_channels, device="meta")
    linear.load_state_dict(
        {"weight": pointwise.weight[..., 0], "bias": pointwise.bias}, assign=True
    )
    return linear


def _padding_bias(length: Tensor, frames: int) -> Tensor:
    return (torch.arange(frames, dtype=torch.float32) >= length).float() * _MASKED


class _Window(nn.Module):
    """The features of a window's middle frames. The 3D stem is a 2D one over stacked frames."""

    def __init__(self, front_end: FrontEnd) -> None:
        super().__init__()
        weight, self.bias = _with_batch_norm(front_end.frontend3D[0], front_end.frontend3D[1])
        self.weight = nn.Parameter(weight[:, 0])
        self.trunk = front_end.trunk

    def forward(self, window: Tensor) -> Tensor:
        frames = normalised(window[0])
        stacks = torch.stack([frames[first : first + SEEN_FRAMES] for first in range(STRIDE)])
        pictures = functional.silu(functional.conv2d(stacks, self.weight, self.bias, 2, 3))
        features: Tensor = self.trunk(functional.max_pool2d(pictures, 3, 2, 1))
        return features


class _FirstStage(nn.Module):
    def __init__(self, network: AutoAvsr) -> None:
        super().__init__()
        self.projection, self.next = network.proj_encoder, network.encoder.layers[0]

    def forward(self, features: Tensor) -> tuple[Tensor, ...]:
        rows = self.projection(features) * math.sqrt(self.projection.out_features)
        return self.next.before_attention(rows)


class _Narrow(nn.Module):
    """`torch.narrow` as a module, whose name the exporter then gives to the Slice."""

    def forward(self, values: Tensor, axis: int, start: int, count: int) -> Tensor:
        return values[(*[slice(None)] * axis, slice(start, start + count))]


class _Stage(nn.Module):
    """For one block of frames: from one layer's attention up to the next layer's.

    The residual and the queries include the frames on either side that the convolution sees.
    """

    def __init__(self, network: AutoAvsr, index: int, manifest: AutoAvsrManifest) -> None:
        super().__init__()
        layers = network.encoder.layers
        self.layer = layers[index - 1]
        self.next: ConformerLayer | None = layers[index] if index < len(layers) else None
        self.after_norm, self.ctc = network.encoder.after_norm, network.ctc["ctc_lo"]
        self.context, self.frames = manifest.context_frames, manifest.max_frames
        self.block = manifest.block_frames
        self.span = self.block + 2 * self.context

        self.add_module(PADDED_SLICE, _Narrow())
        convolution = self.layer.conv_module
        self.pointwise_1 = _linear(convolution.pointwise_cov1)
        self.pointwise_2 = _linear(convolution.pointwise_cov2)
        weight, self.bias = _with_batch_norm(convolution.depthwise_conv, convolution.norm)
        self.weight = nn.Parameter(weight[:, :, None])  # ONNX Runtime is much faster at it in 2D.
        reach = self.frames + self.context
        distances = self.layer.self_attn.distance_keys(reach - 1, 2 * reach)
        self.distances = nn.Parameter(distances.contiguous())

    def forward(
        self,
        residual: Tensor,
        queries: Tensor,
        keys: Tensor,
        values: Tensor,
        start: Tensor,
        length: Tensor,
    ) -> tuple[Tensor, ...]:
        layer, context = self.layer, self.context
        # These slices keep everything. The CPU engine shortens them to the clip's length.
        narrow, frames = self.get_submodule(PADDED_SLICE), self.frames
        wanted = torch.arange(self.span + frames, dtype=torch.float32) + frames - self.block - start
        distances = self.distances.index_select(1, narrow(wanted, 0, 0, self.span + frames).int())
        keys, values = narrow(keys, 1, 0, frames), narrow(values, 1, 0, frames)
        bias = narrow(_padding_bias(length, frames), 0, 0, frames)
        rows = residual + layer.self_attn.attend(queries, keys, values, distances, bias, narrow)

        # Outside the clip, the convolution must see the zeros that it was trained with.
        places = torch.arange(-context, self.block + context, dtype=torch.float32) + start
        inside = (places >= 0).float() * (places < length).float()
        gated = functional.glu(self.pointwise_1(layer.norm_conv(rows)), dim=1) * inside[:, None]
        mixed = functional.conv2d(
            gated.T[None, :, None], self.weight, self.bias, groups=len(self.bias)
        )
        change = self.pointwise_2(functional.silu(mixed.reshape(-1, self.block).T))
        rows = layer.after_convolution(rows[context : context + self.block] + change)
        if self.next is not None:
            return self.next.before_attention(rows)
        encoded = self.after_norm(rows)
        return encoded, self.ctc(encoded).log_softmax(-1)


class _Memory(nn.Module):
    """Every decoder layer's keys and values for a block of encoded frames."""

    def __init__(self, decoder: Decoder) -> None:
        super().__init__()
        self.decoder = decoder

    def forward(self, encoded: Tensor) -> tuple[Tensor, ...]:
        pairs = [layer.src_attn.keys_and_values(encoded) for layer in self.decoder.layers]
        return tuple(torch.stack(each) for each in zip(*pairs, strict=True))


class _DecoderStep(nn.Module):
    """One token of each hypothesis. `ancestors` marks the cache's slots that hold its others."""

    def __init__(self, decoder: Decoder, manifest: AutoAvsrManifest) -> None:
        super().__init__()
        self.decoder, self.frames = decoder, manifest.max_frames
        self.positions = nn.Parameter(sinusoids(torch.arange(manifest.cache_slots), decoder.width))

    def forward(
        self, tokens: Tensor, position: Tensor, ancestors: Tensor, length: Tensor, *caches: Tensor
    ) -> tuple[Tensor, ...]:
        rows = self.decoder.embedded(tokens.int()) + self.positions.index_select(0, position.int())
        history_bias, memory_bias = (1 - ancestors) * _MASKED, _padding_bias(length, self.frames)
        new_keys, new_values = [], []
        for index, layer in enumerate(self.decoder.layers):
            keys, values, memory_keys, memory_values = caches[4 * index : 4 * index + 4]
            attention, normed = layer.self_attn, layer.norm1(rows)
            queries, (key, value) = attention.queries(normed), attention.keys_and_values(normed)
            own = (queries * key).sum(-1, keepdim=True) * attention.scale
            earlier = attention.scores(queries, keys) + history_bias
            weights = torch.cat([own, earlier], dim=-1).softmax(-1)
            rows = rows + attention.merge(weights[..., :1] * value + weights[..., 1:] @ values)
            rows = layer.after_self_attention(rows, memory_keys, memory_values, memory_bias)
            new_keys.append(key)
            new_values.append(value)
        return self.decoder.log_probs(rows), torch.stack(new_keys), torch.stack(new_values)
