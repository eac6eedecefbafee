"""Generated speech that nobody has taught. It gives even a profile of one phrase some rivals.

`lipedge_training.embedding.background` draws it. It is stored as crops, to suit any encoder.
"""

from pathlib import Path

import numpy as np
import simplejpeg

from lipedge.crops.activity import find_speech
from lipedge.crops.features import CROP, FeatureExtractor, activity_of
from lipedge.recognisers.phrases.utterance import UtteranceFeatures, describe

BACKGROUND_FILE = Path(__file__).resolve().with_suffix(".jpg")

_described: dict[str, tuple[UtteranceFeatures, ...]] = {}  # by the extractor's fingerprint


def background_speech(extractor: FeatureExtractor) -> tuple[UtteranceFeatures, ...]:
    if extractor.fingerprint not in _described:
        picture = simplejpeg.decode_jpeg(BACKGROUND_FILE.read_bytes(), "GRAY")
        rows = picture.reshape(len(picture) // CROP.height, CROP.height, -1, CROP.width)
        clips = [extractor.clip(crops) for crops in np.swapaxes(rows, 1, 2)]
        _described[extractor.fingerprint] = tuple(
            describe(extractor, steps, speech)
            for steps in clips
            if (speech := find_speech(activity_of(steps)))
        )
    return _described[extractor.fingerprint]
