import numpy as np
import pytest

from lipedge.crops.activity import STILL
from lipedge.crops.cuts import CutDetector
from lipedge.crops.features import FeatureExtractor, FeatureStream
from lipedge.crops.resample import Sample
from lipedge.demo import DrawnSpeaker
from lipedge.engines import engine_loader
from lipedge.models.folder import load_embedding

SIZE = (160, 120)


def crops(seed, *lines, variation=1.0, shift=0):
    speaker = DrawnSpeaker(seed, size=SIZE, variation=variation)
    x, y, width, height = speaker.mouth_box
    left, top = x + width // 2 - 36 + shift, y + height // 2 - 24 + shift
    return [f.pixels[top : top + 48, left : left + 72, 1] for f in speaker.script(lines, pause=0.5)]


def cuts(stream):
    detector, found = CutDetector(), CutDetector().push(stream)
    assert found == [place for place, crop in enumerate(stream) if detector.push([crop])]
    return found


@pytest.fixture(scope="module")
def joined():
    first = crops(1, 0.2)
    return first + [(0.8 * crop).astype(np.uint8) for crop in crops(2, 0.2, shift=3)], len(first)


@pytest.mark.parametrize("variation", [0.0, 1.0])
def test_speech_that_starts_from_stillness_is_no_cut(variation):
    assert cuts(crops(1, "open the window", "bob", variation=variation)) == []


def test_a_join_is_one_cut(joined):
    stream, join = joined
    assert cuts(stream) == [join]


def test_a_lasting_change_is_not_cut_at_every_crop():
    random = np.random.default_rng(0)
    noise = [random.integers(0, 255, (48, 72), np.uint8) for _ in range(20)]
    assert cuts([noise[0]] * 9 + noise) == [10, 11]


@pytest.mark.parametrize("batch", [1, 8])
def test_a_cut_is_no_movement_in_a_stream_and_loses_no_step(joined, batch):
    stream, _ = joined
    extractor = FeatureExtractor(engine_loader("cpu", 1))
    samples = [Sample(crop=crop, time=place / 25) for place, crop in enumerate(stream)]
    live = FeatureStream(extractor)
    steps = [step for sample in samples for step in live.push(sample, batch)] + live.flush()
    assert [step.time for step in steps] == [sample.time for sample in samples]
    assert max(step.activity for step in steps) < 2 * STILL
    assert max(step.activity for step in extractor.clip(stream)) > 10 * STILL


def test_steps_after_a_cut_are_encoded_as_the_start_of_a_clip(joined):
    stream, join = joined
    extractor = FeatureExtractor(engine_loader("cpu"), load_embedding("lips"))
    live = FeatureStream(extractor)
    steps = [step for n, crop in enumerate(stream) for step in live.push(Sample(crop, n / 25))]
    after = extractor.encoded(steps, slice(join - 3, join + 4))[3:]
    alone = extractor.encoded(extractor.clip([step.steadied for step in steps[join:]]), slice(4))
    for one, other in zip(after, alone, strict=True):
        assert np.corrcoef(one.learnt, other.learnt)[0, 1] > 0.99
