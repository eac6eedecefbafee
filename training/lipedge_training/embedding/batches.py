"""Batches of real and generated mouths, filmed in random ways."""

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lipedge.core.frame import Pixels
from lipedge.crops.features import CROP
from lipedge_training.embedding import skin
from lipedge_training.embedding.camera import film, positions
from lipedge_training.embedding.generated import draw
from lipedge_training.embedding.network import SIZE, ZOOM
from lipedge_training.embedding.sampling import UNIT, sample, uniform

_HALF_WIDTH = CROP.width / 2 / UNIT
_FLOW_SCALE = 4  # pixels of a crop in one cell of its flow


def skin_movement(crops: Pixels) -> NDArray[np.float16]:
    """2 × frames × cells down × cells across: where each part of a crop lies in the usual one."""
    height, width = crops.shape[1:]
    small = [cv2.resize(c, (width // 2, height // 2), interpolation=cv2.INTER_AREA) for c in crops]
    usual = np.median(small, axis=0).astype(np.uint8)
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    finder.setFinestScale(0)
    cells = (width // _FLOW_SCALE, height // _FLOW_SCALE)
    flows = [
        cv2.resize(finder.calc(crop, usual, None), cells, interpolation=cv2.INTER_AREA)  # type: ignore[call-overload]
        for crop in small
    ]
    return (np.stack(flows).transpose(3, 0, 1, 2) * (2 / UNIT)).astype(np.float16)


def random_framings(clips: int) -> Tensor:
    """Rows for `camera.positions`: like a tracker's crop, a user's wide box or a tight one."""
    framing = torch.randn(clips, 5) * torch.tensor([0.07, 0.08, 0.06, 0.11, 0.07])
    framing[:, 2:4] += 0.13 * torch.randn(clips, 1)
    kind = torch.multinomial(torch.tensor([0.4, 0.35, 0.25]), clips, replacement=True)
    framing *= 1 + 0.3 * (kind > 0).view(-1, 1)
    # A user's box is mostly stretched from 2:1 to 3:2.
    usual = torch.tensor([[0, 0, 0, 0, 0], [0, -0.07, -0.2, -0.05, 0], [0, -0.03, 0.2, 0.35, 0]])
    return framing + usual[kind]


def filmed(crops: Tensor, movement: Tensor, speech: Tensor) -> Tensor:
    """Real clips in a new skin, then generated ones, at the network's size and in grey levels."""
    real, frames, height, width = crops.shape
    x, y = positions(random_framings(real + len(speech)), frames, SIZE, _HALF_WIDTH / ZOOM)
    pictures = [draw(speech, x[real:], y[real:])] if len(speech) else []
    if real:
        x, y, extent = x[:real], y[:real], (width / 2 / UNIT, height / 2 / UNIT)
        # A beard that stayed still would be easy to tell from the face, so it follows the skin.
        across, down = (sample(axis, x, y, extent) for axis in movement.unbind(1))
        new_skin = sample(skin.complexion(real), x + across, y + down, skin.EXTENT)
        pictures.insert(0, sample(crops, x, y, extent) ** uniform(real, 1, 2) * new_skin)
    return film(torch.cat(pictures))
