import dataclasses

import cv2
import numpy as np
import onnx
import pytest

from lipedge.core.errors import ModelError
from lipedge.crops.activity import STILL
from lipedge.crops.features import (
    DELAY,
    FILTER_GRAPHS,
    FLOW_GRID,
    FeatureExtractor,
    FeatureStream,
    activity_of,
    conformed,
)
from lipedge.crops.resample import Sample
from lipedge.crops.segmenter import Segmenter
from lipedge.engines import engine_loader
from lipedge.models.folder import Model, load_embedding, write_manifest
from lipedge.recognisers.phrases.framing import CropOffset, appearance_of, find_offset
from lipedge_export.phrase_features import build

SKIN = cv2.GaussianBlur(np.random.default_rng(0).uniform(0, 255, (48, 72)), (0, 0), 2)
SKIN = ((SKIN - SKIN.mean()) * 3 + 120).astype(np.float32)


@pytest.fixture(scope="module")
def extractor():
    return FeatureExtractor(engine_loader("cpu"), load_embedding("lips"))


def moving(field, frames=10):
    """Crops whose rows slide down by `field(row)` pixels a frame."""
    y, x = np.mgrid[:48, :72].astype(np.float32)
    warped = (
        cv2.remap(
            SKIN, x, np.float32(y - step * field(y)), cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT
        )
        for step in range(frames)
    )
    return np.stack(list(warped)).round().clip(0, 255).astype(np.uint8)


def jaw(row):
    return 0.6 * (row > 24)


@pytest.mark.parametrize("graph", FILTER_GRAPHS, ids=lambda graph: graph.name)
def test_shipped_graph_is_what_its_writer_writes(graph):
    shipped, built = onnx.load(graph).graph, build()[graph].graph
    assert shipped.node == built.node
    for one, other in zip(shipped.initializer, built.initializer, strict=True):
        np.testing.assert_allclose(*map(onnx.numpy_helper.to_array, (one, other)), atol=1e-6)


def test_flow_shows_the_jaw_dropping_in_any_light(extractor):
    crops = moving(jaw)
    bright, dim = (extractor.clip(each)[5] for each in (crops, crops // 4))
    down = bright.flow.reshape(2, FLOW_GRID[0], -1)[1, :, -1]
    assert down[6] - down[3] == pytest.approx(0.4, abs=0.1)  # 0.6 pixels at two thirds the size
    assert np.corrcoef(bright.flow, dim.flow)[0, 1] > 0.98


def test_moving_head_noise_and_blank_pictures_are_not_speech(extractor):
    speech = extractor.clip(moving(jaw))[5].activity
    noisy = (SKIN + np.random.default_rng(0).normal(0, 2, (10, 48, 72))).astype(np.uint8)
    assert extractor.clip(moving(lambda row: 0.6))[5].activity < speech / 4
    assert np.median(activity_of(extractor.clip(noisy))) < STILL
    for level in (0, 255):
        assert extractor.clip(np.full((3, 48, 72), level, np.uint8))[1].activity < 1e-3


def test_mirrored_picture_gives_the_same_features(extractor):
    clips = (extractor.clip(each) for each in (moving(jaw), moving(jaw)[..., ::-1]))
    one, other = (extractor.encoded(each, slice(None))[5] for each in clips)
    assert one.flow == pytest.approx(other.flow, abs=1e-3)
    assert one.shape == pytest.approx(other.shape, abs=1e-3)


@pytest.mark.parametrize("batch", [1, 3, 4, 9])
@pytest.mark.parametrize("frames", [1, 2, 3, 4, 10, 30])
def test_stream_is_described_as_a_clip_is(extractor, frames, batch):
    crops = moving(jaw, frames)
    stream, pushed = FeatureStream(extractor), []
    for place, crop in enumerate(crops):
        pushed += stream.push(Sample(np.float32(crop), place / 25), batch)
        assert len(pushed) > place + 1 - DELAY - batch
    streamed, whole = pushed + stream.flush(), extractor.clip(crops)
    assert [m.time for m in streamed] == [m.time for m in whole]
    np.testing.assert_allclose([m.flow for m in streamed], [m.flow for m in whole], atol=1e-4)
    np.testing.assert_allclose(activity_of(streamed), activity_of(whole), atol=1e-4)
    learnt = (
        [m.learnt for m in extractor.encoded(each, slice(None))] for each in (streamed, whole)
    )
    np.testing.assert_allclose(*learnt, atol=1e-5)


def test_only_the_speech_so_far_is_encoded_ahead_and_as_it_would_be_at_the_end(extractor):
    crops = np.concatenate([moving(lambda row: 0.0, 30), moving(jaw, 25)])
    segmenter, steps = Segmenter(), extractor.clip(crops)
    for step in steps:
        segmenter.push(step)
        extractor.encode_ahead(*segmenter.speech_so_far())
    assert all(step.learnt is None for step in steps[:24])
    at_the_end = extractor.encoded(extractor.clip(crops), slice(30, 42))
    both = ([step.learnt for step in each] for each in (steps[30:42], at_the_end))
    np.testing.assert_allclose(*both, atol=1e-4)


def test_step_is_described_alike_wherever_its_block_begins(extractor):
    one, other = (
        extractor.encoded(extractor.clip(moving(jaw, 20)), slice(first, 17))[-10:]
        for first in (0, 5)
    )
    for view in ("shape", "learnt"):
        both = ([getattr(step, view) for step in each] for each in (one, other))
        np.testing.assert_allclose(*both, atol=1e-4)


def test_encoder_of_one_window_at_a_time_gets_each_step_its_own(extractor, tmp_path):
    graph = """<ir_version: 8, opset_import: ["" : 13]>
    means (float[1, 8, 48, 72] window) => (float[1, 8] features)
    { features = ReduceMean<axes = [2, 3], keepdims = 0>(window) }"""
    onnx.save(onnx.parser.parse_model(graph), tmp_path / "encoder.onnx")
    manifest = load_embedding("lips").manifest.model_copy(update={"windows": 1, "features": 8})
    single = FeatureExtractor(engine_loader("cpu"), write_manifest(Model(tmp_path, manifest)))
    steps = single.clip([np.full((48, 72), 100 + n, np.uint8) for n in range(12)])
    windows = np.add.outer(range(12), range(-4, 4)).clip(0, 11)
    found = [step.learnt for step in single.encoded(steps, slice(None))]
    np.testing.assert_allclose(found, 100 + windows, atol=1e-3)


def test_embedding_for_other_crops_is_refused():
    lips = load_embedding("lips")
    other = dataclasses.replace(lips, manifest=lips.manifest.model_copy(update={"rate": 15}))
    with pytest.raises(ModelError, match="72×48 crops at 15 a second"):
        FeatureExtractor(engine_loader("cpu"), other)


def test_offset_is_found_for_the_same_face_only():
    taught = appearance_of([SKIN])
    pose = find_offset(
        appearance_of([CropOffset(across=-6 / 72, down=4 / 72).undo(SKIN) / 5]), taught
    )
    assert (72 * pose.across, 72 * pose.down, pose.scale) == pytest.approx((6, -4, 1), abs=0.1)
    assert find_offset(taught, taught) is None
    assert find_offset(appearance_of([SKIN[::-1]]), taught) is None


def test_take_stored_at_another_size_and_rate_is_brought_to_ours():
    assert conformed(np.zeros((51, 96, 144), np.uint8), 50).shape == (26, 48, 72)
