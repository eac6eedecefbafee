"""Fung and Mak's network, and the variants that they compare it with."""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional

from lipedge.crops.window import WINDOW_FRAMES
from lipedge.recognisers.maxout.frames import HEIGHT, WIDTH
from lipedge_training.settings import MaxoutShape

_DENSE_SIZES = (HEIGHT * WIDTH, 128, 64, 16)


class _Convolution(nn.Module):
    """Three frames deep, and not padded in time: two fewer frames come out than went in."""

    def __init__(
        self, before: int, after: int, pieces: int, side: int, stride: int, pool: tuple[int, int]
    ) -> None:
        super().__init__()
        self.pieces, self.pool = pieces, pool
        self.convolve = nn.Conv3d(
            before, after * pieces, (3, side, side), (1, stride, stride), (0, side // 2, side // 2)
        )
        self.convolve.to(memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
        self.norm = nn.BatchNorm2d(after)

    def forward(self, frames: Tensor) -> Tensor:
        """time × height × width × channels, in and out: the order that the CPU is fastest in"""
        maps = self._convolved(frames)
        # With a unit's pieces side by side along the width, one pooling does maxout as well, in a
        # third of the time that two steps take.
        maps = maps.reshape(*maps.shape[:2], -1, self.norm.num_features).permute(0, 3, 1, 2)
        maps = self.norm(functional.max_pool2d(maps, (self.pool[0], self.pool[1] * self.pieces)))
        activated: Tensor = maps.relu() if self.pieces == 1 else maps
        return activated.permute(0, 2, 3, 1)

    def _convolved(self, frames: Tensor) -> Tensor:
        layer = self.convolve
        if self.training and not torch.is_autocast_enabled(frames.device.type):
            # In float32, torch trains a small 3D convolution far more slowly than this equal one.
            taps = torch.cat([frames[:-2], frames[1:-1], frames[2:]], dim=3).permute(0, 3, 1, 2)
            kernel, edge = layer.weight.transpose(1, 2).flatten(1, 2), layer.kernel_size[1] // 2
            flat = functional.conv2d(taps, kernel, layer.bias, layer.stride[1:], edge)
            return flat.permute(0, 2, 3, 1)
        maps: Tensor = layer(frames[None].permute(0, 4, 1, 2, 3))
        return maps.permute(0, 2, 3, 4, 1).squeeze(0)


class StackEncoder(nn.Module):
    """A stack of 8 × 16 × 32 goes to 6 × 8 × 16, 4 × 4 × 8 and 2 × 2 × 2.

    Nothing is pooled or padded in time, so one pass over a clip gives all of its sliding stacks.
    """

    def __init__(self, channels: int, pieces: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            _Convolution(1, channels, pieces, side=5, stride=2, pool=(1, 1)),
            _Convolution(channels, 2 * channels, pieces, side=3, stride=1, pool=(2, 2)),
            _Convolution(2 * channels, 2 * channels, pieces, side=3, stride=1, pool=(2, 4)),
        )
        self.features = 2 * 2 * 2 * 2 * channels

    def forward(self, frames: Tensor) -> Tensor:
        """time × 16 × 32 → (time - 7) × features"""
        maps = self.layers(frames[..., None]).flatten(1)
        return torch.cat([maps[:-1], maps[1:]], dim=1)


class FrameEncoder(nn.Module):
    """The baseline: the first half of an auto-encoder, whose dense layers see single frames."""

    def __init__(self) -> None:
        super().__init__()
        self.encode = _dense(*_DENSE_SIZES)
        self.features = WINDOW_FRAMES * _DENSE_SIZES[-1]

    def forward(self, frames: Tensor) -> Tensor:
        codes = self.encode(frames.flatten(1))
        count = len(frames) - WINDOW_FRAMES + 1
        return torch.cat([codes[first : first + count] for first in range(WINDOW_FRAMES)], dim=1)


class Rebuilder(nn.Module):
    """The whole auto-encoder, as which the baseline first learns, without labels."""

    def __init__(self, encoder: FrameEncoder) -> None:
        super().__init__()
        self.layers = nn.Sequential(encoder.encode, _dense(*reversed(_DENSE_SIZES)))

    def forward(self, frames: Tensor) -> Tensor:
        rebuilt: Tensor = self.layers(frames.flatten(1))
        return rebuilt.reshape_as(frames)


def _dense(*sizes: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in itertools.pairwise(sizes):
        layers += [nn.Linear(before, after), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


class Blstm(nn.Module):
    """Both directions side by side on the first axis. With pieces, maxout is the cell input."""

    def __init__(self, features: int, units: int, pieces: int) -> None:
        super().__init__()
        self.units, self.pieces = units, pieces
        width = (3 + pieces) * units
        self.inward = nn.ModuleList(nn.Linear(features, width) for _ in range(2))
        self.recurrent = nn.ModuleList(nn.Linear(units, width, bias=False) for _ in range(2))

    def forward(self, steps: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """2 × time × batch × features, and the state: 2 × batch × (output and cell)"""
        drives = torch.stack([layer(each) for layer, each in zip(self.inward, steps, strict=True)])
        recurrent = torch.stack([layer.get_parameter("weight").T for layer in self.recurrent])
        (output, cell), outputs = state.split(self.units, dim=2), []  # type: ignore[no-untyped-call]
        with torch.autocast(steps.device.type, enabled=False):  # Rounding would pile up in time.
            for drive in drives.float().unbind(1):
                total = torch.baddbmm(drive, output, recurrent)
                gates, news = total.split([3 * self.units, self.pieces * self.units], dim=2)  # type: ignore[no-untyped-call]
                admit, keep, show = gates.sigmoid().split(self.units, dim=2)
                if self.pieces == 1:
                    news = news.tanh()
                else:
                    news = news.unflatten(2, (self.pieces, self.units)).max(dim=2).values
                cell = keep * cell + admit * news
                output = show * cell.tanh()
                outputs.append(output)
        return torch.stack(outputs, dim=1), torch.cat([output, cell], dim=2)


class MaxoutNetwork(nn.Module):
    def __init__(self, shape: MaxoutShape, classes: int) -> None:
        super().__init__()
        self.encoder = (
            FrameEncoder()
            if shape.front == "autoencoder"
            else StackEncoder(shape.channels, shape.k if shape.front == "maxout" else 1)
        )
        self.dropout = nn.Dropout(0.15)
        pieces = shape.k if shape.cell == "maxout" else 1
        self.blstm = Blstm(self.encoder.features, shape.units, pieces)
        self.classify = nn.Linear(2 * shape.units, classes)

    def step(self, steps: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Each step's logits, time × batch × classes. An utterance's are their mean."""
        outputs, state = self.blstm(steps, state)
        return self.classify(self.dropout(torch.cat([outputs[0], outputs[1]], dim=2))), state

    def forward(self, frames: Tensor, lengths: Tensor) -> Tensor:
        """Prepared clips laid end to end, and the frames in each → clips × classes logits"""
        features = self.dropout(self.encoder(frames))
        counts = lengths - WINDOW_FRAMES + 1
        times = torch.arange(int(counts.max()), device=frames.device)[:, None]
        forwards = torch.minimum(times, counts - 1)
        order = lengths.cumsum(0) - lengths + torch.stack([forwards, counts - 1 - forwards])
        steps = features.index_select(0, order.flatten()).unflatten(0, order.shape)
        logits, _ = self.step(steps, frames.new_zeros(2, len(lengths), 2 * self.blstm.units))
        return (logits.float() * (times < counts)[..., None]).sum(0) / counts[:, None]
