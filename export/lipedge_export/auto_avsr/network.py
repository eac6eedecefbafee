"""The Auto-AVSR network, for inference on one clip.

The attributes have the names of the checkpoint's tensors, so that it loads as a state dictionary.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from lipedge.recognisers.auto_avsr.encoder import MEAN, SEEN_FRAMES

CROP_SIDE = 96
_BORDER = 4  # pixels on each side of the crop that the network does not see
_SPREAD = 0.165


@dataclass(frozen=True, slots=True)
class Sizes:
    """The defaults are those of the published checkpoints."""

    stem: int = 64  # channels
    stages: tuple[tuple[int, int], ...] = ((64, 2), (128, 2), (256, 2), (512, 2))  # width, blocks
    width: int = 768
    heads: int = 12
    kernel: int = 31
    encoder_layers: int = 12
    encoder_hidden: int = 3072
    decoder_layers: int = 6
    decoder_hidden: int = 3072
    tokens: int = 5049


def normalised(crops: Tensor) -> Tensor:
    """frames × 96 × 96 grey levels → frames × 88 × 88"""
    return (crops[:, _BORDER:-_BORDER, _BORDER:-_BORDER] / 255 - MEAN) / _SPREAD


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """positions × width, with sines in the even columns and cosines in the odd ones."""
    angles = positions[:, None] * torch.exp(torch.arange(0, width, 2) * (-math.log(1e4) / width))
    return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)


def _layer_norm(width: int) -> nn.LayerNorm:
    return nn.LayerNorm(width, eps=1e-12)


class _ResidualBlock(nn.Module):
    def __init__(self, before: int, after: int, stride: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(before, after, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(after)
        self.conv2 = nn.Conv2d(after, after, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(after)
        self.downsample = nn.Sequential()
        if stride != 1 or before != after:
            self.downsample.append(nn.Conv2d(before, after, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(after))

    def forward(self, pictures: Tensor) -> Tensor:
        change = self.bn2(self.conv2(functional.silu(self.bn1(self.conv1(pictures)))))
        return functional.silu(change + self.downsample(pictures))


class ResNet(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        before = sizes.stem
        for index, (width, blocks) in enumerate(sizes.stages):
            first = _ResidualBlock(before, width, stride=2 if index else 1)
            rest = (_ResidualBlock(width, width, 1) for _ in range(blocks - 1))
            self.add_module(f"layer{index + 1}", nn.Sequential(first, *rest))
            before = width

    def forward(self, pictures: Tensor) -> Tensor:
        for stage in self.children():
            pictures = stage(pictures)
        return functional.adaptive_avg_pool2d(pictures, 1).flatten(1)


class FrontEnd(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        kernel, padding = (SEEN_FRAMES, 7, 7), (SEEN_FRAMES // 2, 3, 3)
        self.frontend3D = nn.Sequential(
            nn.Conv3d(1, sizes.stem, kernel, (1, 2, 2), padding, bias=False),
            nn.BatchNorm3d(sizes.stem),
            nn.SiLU(),
            nn.MaxPool3d((1, 3, 3), (1, 2, 2), (0, 1, 1)),
        )
        self.trunk = ResNet(sizes)

    def forward(self, crops: Tensor) -> Tensor:
        """frames × 96 × 96 grey levels → frames × features"""
        pictures = self.frontend3D(normalised(crops)[None, None])[0].transpose(0, 1)
        features: Tensor = self.trunk(pictures)
        return features


class _FeedForward(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.w_1 = nn.Linear(width, hidden)
        self.w_2 = nn.Linear(hidden, width)

    def forward(self, rows: Tensor) -> Tensor:
        return self.w_2.forward(self.w_1(rows).relu())


class Attention(nn.Module):
    """Queries, keys and values are heads × rows × (width / heads)."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.scale = math.sqrt(heads / width)
        self.linear_q = nn.Linear(width, width)
        self.linear_k = nn.Linear(width, width)
        self.linear_v = nn.Linear(width, width)
        self.linear_out = nn.Linear(width, width)

    def by_head(self, rows: Tensor) -> Tensor:
        return rows.reshape(len(rows), self.heads, -1).transpose(0, 1)

    def queries(self, rows: Tensor) -> Tensor:
        return self.by_head(self.linear_q(rows))

    def keys_and_values(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        return self.by_head(self.linear_k(rows)), self.by_head(self.linear_v(rows))

    def scores(self, queries: Tensor, keys: Tensor) -> Tensor:
        return (queries * self.scale) @ keys.transpose(1, 2)

    def merge(self, mixed: Tensor) -> Tensor:
        return self.linear_out.forward(mixed.transpose(0, 1).flatten(1))

    def forward(self, rows: Tensor, keys: Tensor, values: Tensor, bias: Tensor | float) -> Tensor:
        return self.merge((self.scores(self.queries(rows), keys) + bias).softmax(-1) @ values)


class RelativeAttention(Attention):
    """Self-attention with Transformer-XL's relative positions."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__(width, heads)
        self.linear_pos = nn.Linear(width, width, bias=False)
        self.pos_bias_u = nn.Parameter(torch.empty(heads, width // heads))
        self.pos_bias_v = nn.Parameter(torch.empty(heads, width // heads))

    def distance_keys(self, greatest: int, count: int) -> Tensor:
        """A key for each distance from a query back to a frame, from `greatest` downwards."""
        distances = greatest - torch.arange(count, dtype=torch.float32)
        return self.by_head(self.linear_pos(sinusoids(distances, self.linear_pos.in_features)))

    def attend(
        self,
        queries: Tensor,
        keys: Tensor,
        values: Tensor,
        distances: Tensor,
        bias: Tensor | float,
        narrow: Callable[[Tensor, int, int, int], Tensor] = torch.narrow,
    ) -> Tensor:
        """`distances` has rows + frames keys, starting with the last row's to the first frame."""
        rows, frames = int(queries.shape[1]), int(keys.shape[1])
        by_content = self.scores(queries + self.pos_bias_u[:, None], keys)
        by_distance = self.scores(queries + self.pos_bias_v[:, None], distances)
        # Row r needs the columns from rows - 1 - r on. Rows that are one shorter shift by that.
        flat = by_distance.reshape(self.heads, -1)
        shifted = narrow(flat[:, rows - 1 : -1].reshape(self.heads, rows, -1), 2, 0, frames)
        return self.merge((by_content + shifted + bias).softmax(-1) @ values)


class ConvolutionModule(nn.Module):
    def __init__(self, width: int, kernel: int) -> None:
        super().__init__()
        self.pointwise_cov1 = nn.Conv1d(width, 2 * width, 1)
        self.depthwise_conv = nn.Conv1d(width, width, kernel, padding=kernel // 2, groups=width)
        self.norm = nn.BatchNorm1d(width)
        self.pointwise_cov2 = nn.Conv1d(width, width, 1)

    def forward(self, rows: Tensor) -> Tensor:
        gated = functional.glu(self.pointwise_cov1(rows.T[None]), dim=1)
        mixed = functional.silu(self.norm(self.depthwise_conv(gated)))
        return self.pointwise_cov2.forward(mixed)[0].T


class ConformerLayer(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        width = sizes.width
        self.self_attn = RelativeAttention(width, sizes.heads)
        self.feed_forward = _FeedForward(width, sizes.encoder_hidden)
        self.conv_module = ConvolutionModule(width, sizes.kernel)
        self.feed_forward_macaron = _FeedForward(width, sizes.encoder_hidden)
        self.norm_ff_macaron, self.norm_mha = _layer_norm(width), _layer_norm(width)
        self.norm_conv, self.norm_ff = _layer_norm(width), _layer_norm(width)
        self.norm_final = _layer_norm(width)

    def before_attention(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The residual, and the queries, keys and values."""
        rows = rows + 0.5 * self.feed_forward_macaron(self.norm_ff_macaron(rows))
        normed = self.norm_mha(rows)
        return rows, self.self_attn.queries(normed), *self.self_attn.keys_and_values(normed)

    def after_convolution(self, rows: Tensor) -> Tensor:
        return self.norm_final.forward(rows + 0.5 * self.feed_forward(self.norm_ff(rows)))

    def forward(self, rows: Tensor) -> Tensor:
        rows, queries, keys, values = self.before_attention(rows)
        distances = self.self_attn.distance_keys(len(rows) - 1, 2 * len(rows))
        rows = rows + self.self_attn.attend(queries, keys, values, distances, 0.0)
        return self.after_convolution(rows + self.conv_module(self.norm_conv(rows)))


class Encoder(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.layers = [ConformerLayer(sizes) for _ in range(sizes.encoder_layers)]
        self.encoders = nn.Sequential(*self.layers)
        self.after_norm = _layer_norm(sizes.width)


class DecoderLayer(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        width = sizes.width
        self.self_attn = Attention(width, sizes.heads)
        self.src_attn = Attention(width, sizes.heads)
        self.feed_forward = _FeedForward(width, sizes.decoder_hidden)
        self.norm1, self.norm2, self.norm3 = (_layer_norm(width) for _ in range(3))

    def after_self_attention(
        self, rows: Tensor, keys: Tensor, values: Tensor, bias: Tensor | float
    ) -> Tensor:
        """The keys and values are those of the encoder's frames."""
        rows = rows + self.src_attn(self.norm2(rows), keys, values, bias)
        result: Tensor = rows + self.feed_forward(self.norm3(rows))
        return result


class Decoder(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.width = sizes.width
        self.embed = nn.Sequential(nn.Embedding(sizes.tokens, sizes.width))
        self.layers = [DecoderLayer(sizes) for _ in range(sizes.decoder_layers)]
        self.decoders = nn.ModuleList(self.layers)
        self.after_norm = _layer_norm(sizes.width)
        self.output_layer = nn.Linear(sizes.width, sizes.tokens)

    def embedded(self, tokens: Tensor) -> Tensor:
        rows: Tensor = self.embed(tokens)
        return rows * math.sqrt(self.width)

    def log_probs(self, rows: Tensor) -> Tensor:
        return self.output_layer.forward(self.after_norm(rows)).log_softmax(-1)

    def forward(self, tokens: Tensor, encoded: Tensor) -> Tensor:
        """The log probabilities of the token that follows each of `tokens`."""
        count = len(tokens)
        rows = self.embedded(tokens) + sinusoids(torch.arange(count), self.width)
        causal = torch.full((count, count), -math.inf).triu(1)
        for layer in self.layers:
            normed = layer.norm1(rows)
            rows = rows + layer.self_attn(normed, *layer.self_attn.keys_and_values(normed), causal)
            rows = layer.after_self_attention(rows, *layer.src_attn.keys_and_values(encoded), 0.0)
        return self.log_probs(rows)


class AutoAvsr(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.sizes = sizes
        self.frontend = FrontEnd(sizes)
        self.proj_encoder = nn.Linear(sizes.stages[-1][0], sizes.width)
        self.encoder = Encoder(sizes)
        self.decoder = Decoder(sizes)
        self.ctc = nn.ModuleDict({"ctc_lo": nn.Linear(sizes.width, sizes.tokens)})

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """frames × 96 × 96 grey levels → the encoder's output, and CTC's log probabilities"""
        rows = self.proj_encoder(self.frontend(crops)) * math.sqrt(self.sizes.width)
        encoded = self.encoder.after_norm(self.encoder.encoders(rows))
        return encoded, self.ctc["ctc_lo"](encoded).log_softmax(-1)
