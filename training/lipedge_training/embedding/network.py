"""The lip encoder. It reads a window of 8 crops, in grey levels."""

import itertools

import torch
from torch import Tensor, nn

from lipedge.crops.features import CROP, DELAY
from lipedge.crops.window import WINDOW_FRAMES

SIZE = (32, 48)  # the height and width that the network works at
FEATURES = 128
CENTRE = WINDOW_FRAMES - 1 - DELAY  # the crop of the window that is described
ZOOM = 1.15  # The edges of a crop show a collar or the background, and are left out.


class Front(nn.Module):
    """Scales crops down, and takes their light out even where it is uneven or moves."""

    shrink_down: Tensor
    shrink_across: Tensor
    blur_down: Tensor
    blur_across: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name, length, small in zip(
            ("down", "across"), (CROP.height, CROP.width), SIZE, strict=True
        ):
            step = length / ZOOM / small
            centres = (torch.arange(small) + 0.5 - small / 2) * step + (length - 1) / 2
            shrink = (step - (centres[:, None] - torch.arange(length)).abs()).relu()
            distances = torch.arange(small)[:, None] - torch.arange(small)
            blur = torch.exp(-0.5 * (distances / 3.5) ** 2) * (distances.abs() < 12)
            for key, rows in (("shrink", shrink), ("blur", blur)):
                self.register_buffer(f"{key}_{name}", rows / rows.sum(1, True), persistent=False)

    def shrink(self, crops: Tensor) -> Tensor:
        return self.shrink_down @ (crops @ self.shrink_across.T)

    def forward(self, small: Tensor) -> Tensor:
        logarithm = (small + (0.15 * small.mean(dim=(2, 3), keepdim=True) + 1)).log()
        detail = 8 * (logarithm - self._blur(logarithm))  # The factor keeps FP16's precision.
        nearby = self._blur(detail * detail)
        return detail / (nearby + (0.5 * nearby.mean(dim=(2, 3), keepdim=True) + 0.003)).sqrt()

    def _blur(self, pictures: Tensor) -> Tensor:
        return self.blur_down @ (pictures @ self.blur_across.T)


def _convolutions(*layers: tuple[int, int, int], channels: int) -> nn.Sequential:
    """Each layer is its number of channels, its kernel's size and its stride."""
    parts: list[nn.Module] = []
    for (before, _, _), (after, kernel, stride) in itertools.pairwise([(channels, 0, 0), *layers]):
        convolution = nn.Conv2d(before, after, kernel, stride, (kernel - 1) // 2, bias=False)
        parts += [convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True)]
    return nn.Sequential(*parts, nn.Flatten())


class LipEncoder(nn.Module):
    """Describes the lips `DELAY` crops before the window's newest."""

    def __init__(self) -> None:
        super().__init__()
        self.front = Front()
        layers = (32, 4, 2), (64, 3, 2), (64, 3, 1), (128, 3, 2), (128, 3, 1), (128, 3, 2)
        self.body = _convolutions(*layers, channels=WINDOW_FRAMES)
        self.head = nn.Sequential(
            nn.Linear(128 * 6, FEATURES, bias=False), nn.BatchNorm1d(FEATURES)
        )

    def forward(self, window: Tensor) -> Tensor:
        return self.describe(self.front(self.front.shrink(window)))

    def describe(self, even: Tensor) -> Tensor:
        """A row for every window of 8 among the pictures. What they share is computed once."""
        count = int(even.shape[1])
        pictures = torch.cat([even, 3 * (even[:, 1:] - even[:, :-1])], dim=1)
        # A window's channels are one picture, and the changes from each crop to the next.
        first = [CENTRE, *range(count, count + WINDOW_FRAMES - 1)]
        places = [start + each for start in range(count - WINDOW_FRAMES + 1) for each in first]
        channels = pictures[:, places].reshape(-1, WINDOW_FRAMES, *SIZE)
        if self.training:
            channels = channels.contiguous(memory_format=torch.channels_last)
        features: Tensor = self.head(self.body(channels))
        return features
