import math
from collections import Counter

import cv2
import numpy as np
import pytest

from lipedge import Frame
from lipedge.edge.engines import engine_loader
from lipedge.edge.tracking.onnx_tracker import OnnxTracker
from tests.footage import pictures


@pytest.fixture
def runs():
    return Counter()


@pytest.fixture
def tracker(tracker_models, runs):
    class Counted:
        def __init__(self, graph):
            self.name, self.engine = graph.stem, engine_loader("cpu")(graph)

        def run(self, inputs):
            runs[self.name] += 1
            return self.engine.run(inputs)

    return OnnxTracker(tracker_models, Counted)


@pytest.fixture(scope="module")
def face(clip):
    return pictures(clip.path)[0]


def test_detector_runs_only_while_the_face_is_lost(tracker, runs, clip):
    frames = [Frame(pixels, i / 25) for i, pixels in enumerate(pictures(clip.path))]
    assert all(tracker.track(frame) for frame in frames)
    assert runs["face_detector"] == 1
    assert runs["face_mesh"] < len(frames) / 2
    assert tracker.track(Frame(np.zeros_like(frames[0].pixels), 3)) is None
    assert tracker.track(Frame(np.roll(frames[0].pixels, 100, axis=1), 3.04))


@pytest.mark.parametrize(
    ("degrees", "scale", "centre", "size"),
    [
        (25, 1.0, (200, 200), (400, 400)),
        (-25, 3.0, (360, 800), (720, 1280)),
        (0, 0.8, (1700, 250), (1920, 1080)),
        (0, 0.5, (90, 400), (640, 480)),
    ],
    ids=["tilted", "large and portrait", "small in HD", "small in a corner"],
)
def test_mouth_region_moves_with_the_face(tracker, face, degrees, scale, centre, size):
    before = tracker.track(Frame(face, 0))
    matrix = cv2.getRotationMatrix2D((before.x, before.y), -degrees, scale)
    matrix[:, 2] += np.subtract(centre, (before.x, before.y))
    tracker.reset()
    after = tracker.track(Frame(cv2.warpAffine(face, matrix, size), 0))
    assert math.dist((after.x, after.y), centre) < 0.05 * after.width
    assert after.width == pytest.approx(before.width * scale, rel=0.06)
    assert math.degrees(after.angle - before.angle) == pytest.approx(degrees, abs=2.5)


def test_dark_face_is_found(tracker, face):
    assert tracker.track(Frame(face // 12, 0))


def test_small_real_face_is_found_in_its_first_frame(tracker, data):
    for path in sorted((data / "miracl-face" / "F01").glob("*/01.mp4")):
        tracker.reset()
        assert tracker.track(Frame(pictures(path)[0], 0)), path


def test_empty_scene_is_searched_a_little_at_a_time_until_a_face_comes(tracker, runs, face):
    scene = np.full((1080, 1920, 3), 90, np.uint8)
    assert tracker.track(Frame(scene, 0)) is None
    runs.clear()
    assert tracker.track(Frame(scene, 0.04)) is None
    assert runs["face_detector"] == 4
    scene[:288, :360] = face
    assert any(tracker.track(Frame(scene, i / 25)) for i in range(2, 40))
