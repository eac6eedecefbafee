"""A camera's first frames may be black or of one colour. They are no part of the clip."""

import cv2
import numpy as np
import pytest

from lipedge import Frame, LipReader, Utterance
from lipedge.pipeline.camera_faults import CameraWarmUp
from lipedge.profiles import Profile
from tests.footage import events_of, pictures

SCENE = cv2.resize(np.random.default_rng(0).integers(40, 200, (6, 8, 3), np.uint8), (64, 48))
OPENINGS = {
    "black": lambda first: [first * 0] * 3,
    "green": lambda first: [np.full_like(first, (0, 135, 0))] * 3,
    "exposure settling": lambda first: [first * 0, first // 16, first // 8],
}


def warm_ups(frames):
    warm_up = CameraWarmUp()
    return [i for i, pixels in enumerate(frames) if warm_up.ends(Frame(pixels, i / 10))]


def test_only_a_dull_start_is_a_warm_up():
    assert warm_ups([SCENE * 0, SCENE * 0, SCENE, SCENE * 0, SCENE]) == [2]
    assert warm_ups([SCENE // 3, SCENE]) == []
    assert warm_ups([SCENE // 10, SCENE // 8] * 5) == []
    assert warm_ups([SCENE * 0] * 60 + [SCENE]) == []


@pytest.mark.parametrize("opening", OPENINGS)
@pytest.mark.parametrize(("corpus", "mouth"), [("miracl-face", "track"), ("miracl", "full")])
def test_phrase_that_follows_at_once_reads_as_the_clean_clip(
    tracker_models, data, tmp_path, opening, corpus, mouth
):
    takes = sorted(min((data / corpus).glob("*/begin")).glob("*.mp4"))
    profile = Profile.open(tmp_path / "me.lipedge", create=True)
    with LipReader(profile=profile, mouth=mouth) as reader:
        for take in takes[:3]:
            reader.teach("begin", take)
        clean = pictures(takes[0])
        late = OPENINGS[opening](clean[0]) + clean
        expected, got = (
            reader.read_frames(Frame(pixels, i / 15) for i, pixels in enumerate(frames))
            for frames in (clean, late)
        )
        assert got.text == "begin"
        assert got.confidence == pytest.approx(expected.confidence, abs=0.01)
        # With a camera's noise, since one picture held over the end of a phrase is a frozen camera.
        noise = np.random.default_rng(0).integers(0, 2, (15, *late[-1].shape), np.uint8)
        events = events_of(reader, late + [cv2.add(late[-1], each) for each in noise], rate=15)
        assert [e.text or e.reason for e in events if isinstance(e, Utterance)] == ["begin"]
