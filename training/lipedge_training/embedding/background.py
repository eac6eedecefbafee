"""Draws the background speech that every utterance is also compared with.

Run `python -m lipedge_training.embedding.background`, commit the picture, and calibrate again.
"""

import cv2
import numpy as np
import torch
from torch.nn import functional

from lipedge.crops.features import CROP
from lipedge.recognisers.phrases.background import BACKGROUND_FILE
from lipedge_training.embedding.camera import positions
from lipedge_training.embedding.generated import babble, draw
from lipedge_training.embedding.sampling import UNIT

_CLIPS, _FRAMES = 8, 64
_SLOWER = 1.3  # Commands are said more slowly than the generated speech.
_GREY_LEVEL = 110


def background_picture() -> np.ndarray:
    """A row of crops for each generated face."""
    torch.manual_seed(0)
    speech = functional.interpolate(babble(_CLIPS, _FRAMES).mT, scale_factor=_SLOWER, mode="linear")
    size, centred = (CROP.height, CROP.width), torch.zeros(_CLIPS, 5)
    clips = draw(speech.mT[:, :_FRAMES], *positions(centred, _FRAMES, size, CROP.width / 2 / UNIT))
    clips *= _GREY_LEVEL / clips.mean(dim=(1, 2, 3), keepdim=True)
    rows = clips.clamp(0, 255).round().byte().permute(0, 2, 1, 3)
    return rows.reshape(_CLIPS * CROP.height, -1).numpy()


if __name__ == "__main__":
    cv2.imwrite(str(BACKGROUND_FILE), background_picture(), [cv2.IMWRITE_JPEG_QUALITY, 85])
