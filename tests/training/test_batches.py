import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lipedge.core.geometry import CropSize
from lipedge.recognisers.sentence.labels import BLANK, UNKNOWN, word_labels
from lipedge_training.example import Example, TimedWord

batches = pytest.importorskip("lipedge_training.sentence.batches", reason="it needs torch")

SIZE = CropSize(48, 32, margin=6)


@given(st.integers(0, 2**32 - 1), st.integers(1, 30), st.integers(0, 20))
def test_labels_stay_on_their_crops_through_augmentation(seed, length, stillness):
    crops = np.full((length + 2 * stillness, 44, 60), 40, np.uint8)
    crops[stillness : stillness + length] = 160  # Speech is bright, so it can be found again.
    span = (stillness, stillness + length)
    example = Example(crops, ("hi",), span, (TimedWord("hi", *span),))
    builder = batches.StreamBuilder(word_labels(["hi"]), SIZE, 25, np.random.default_rng(seed))
    (stream,) = builder.batch([example])
    (sentence,) = stream.sentences
    assert stream.crops.shape == (len(stream.labels), 32, 48)
    assert sentence.labels in [(2,), (UNKNOWN,)]
    assert np.flatnonzero(stream.labels != BLANK).tolist() == [*range(sentence.start, sentence.end)]
    if stillness and length > 8:
        light = np.median(stream.crops, axis=(1, 2))
        bright = np.flatnonzero(light > (light.min() + light.max()) / 2)
        assert abs(bright[0] - sentence.start) <= 2
        assert abs(bright[-1] + 1 - sentence.end) <= 2
