"""The network that turns one 8-frame window into a feature vector."""

import math

import torch
from torch import Tensor, nn

from lipedge.crops.window import WINDOW_FRAMES

# The network gets one frame and the seven differences between frames. The two differences around
# that frame are the most useful. At equal weight the network overfits to the older five, so they
# are scaled down, and set to zero in half of the training windows.
FOCUS = WINDOW_FRAMES - 2  # the frame that the features are mostly about
_GAINS = (1.0, 0.5, 0.5, 0.5, 0.5, 0.5, 2.0, 2.0)
_OLDER = slice(1, FOCUS)


class WindowEncoder(nn.Module):
    """Frames are stacked as channels: 2D convolutions are the fast ones on every engine."""

    def __init__(
        self, height: int, width: int, features: int, channels: tuple[int, int, int]
    ) -> None:
        """`channels` are those at a half, a quarter and an eighth of the crop's size."""
        super().__init__()
        fine, middle, coarse = channels
        self.convolutions = nn.Sequential(
            _convolution(WINDOW_FRAMES, fine, kernel=5, stride=2),
            _convolution(fine, middle, stride=2),
            _convolution(middle, middle),
            _convolution(middle, coarse, stride=2),
            _convolution(coarse, coarse),
            nn.Dropout2d(0.1),
        )
        flat = coarse * math.ceil(height / 8) * math.ceil(width / 8)
        self.project = nn.Linear(flat, features)

    def forward(self, windows: Tensor) -> Tensor:
        """batch × 8 × height × width grey levels → batch × features"""
        frames = standardise(windows)
        planes = [frames[:, FOCUS : FOCUS + 1], frames[:, 1:] - frames[:, :-1]]
        return self._encode(torch.cat(planes, dim=1) * windows.new_tensor(_GAINS)[:, None, None])

    def slide(self, crops: Tensor, starts: Tensor) -> Tensor:
        """`forward` on the windows that begin at `starts`, preparing each crop only once."""
        frames = standardise(crops)
        motion = frames[1:] - frames[:-1]
        if torch.is_autocast_enabled(crops.device.type):
            half = torch.get_autocast_dtype(crops.device.type)
            frames, motion = frames.to(half), motion.to(half)
        # Stacked channels last, as the convolutions want them: any other order costs a third more.
        count = len(frames) - WINDOW_FRAMES + 1
        planes = [frames[FOCUS:], *(motion[i:] for i in range(WINDOW_FRAMES - 1))]
        stacks = torch.stack([plane[:count] for plane in planes], dim=3).index_select(0, starts)
        gains = stacks.new_tensor(_GAINS).repeat(len(starts), 1)
        if self.training:
            gains[:, _OLDER] *= torch.rand(len(starts), 1, device=gains.device) < 0.5
        stacks.flatten(2).mul_(gains.repeat(1, crops.shape[2])[:, None])
        return self._encode(stacks.permute(0, 3, 1, 2))

    def _encode(self, stacks: Tensor) -> Tensor:
        features: Tensor = self.project(self.convolutions(stacks).permute(0, 2, 3, 1).flatten(1))
        return features


def standardise(crops: Tensor) -> Tensor:
    """Give each crop zero mean and unit spread, which removes exposure and flicker."""
    # Scaled down first, so that the squares fit in half precision.
    centred = (crops - crops.mean(dim=(-2, -1), keepdim=True)) / 16
    return centred / torch.sqrt((centred * centred).mean(dim=(-2, -1), keepdim=True) + 1e-3)


def _convolution(before: int, after: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(before, after, kernel, stride, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(after),
        nn.ReLU(inplace=True),
    )
