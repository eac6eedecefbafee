import math
from collections import Counter

import cv2
import numpy as np
import pytest

from lipedge import Frame, open_source
from lipedge.engines import engine_loader
from lipedge.sources.decoding import Converter
from lipedge.tracking.onnx_tracker import OnnxTracker
from tests.footage import pasted, pictures, write_video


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
def face(portrait):
    return cv2.copyMakeBorder(portrait, 24, 24, 60, 60, cv2.BORDER_REPLICATE)


def test_networks_seldom_run_while_faces_are_followed(tracker, runs, drawn, portrait):
    frames = [np.hstack([pixels, portrait]) for pixels in drawn + drawn[::-1] + drawn]
    for index, pixels in enumerate(frames):
        if index == 25:
            runs.clear()
        assert [bool(face.mouth) for face in tracker.track(Frame(pixels, index / 25))] == [True] * 2
    assert runs["face_detector"] <= 6
    assert runs["face_mesh"] <= 12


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
    before = tracker.track(Frame(face, 0))[0].mouth
    matrix = cv2.getRotationMatrix2D((before.x, before.y), -degrees, scale)
    matrix[:, 2] += np.subtract(centre, (before.x, before.y))
    tracker.reset()
    after = tracker.track(Frame(cv2.warpAffine(face, matrix, size), 0))[0].mouth
    assert math.dist((after.x, after.y), centre) < 0.05 * after.width
    assert after.width == pytest.approx(before.width * scale, rel=0.06)
    assert math.degrees(after.angle - before.angle) == pytest.approx(degrees, abs=2.5)


def test_dark_face_is_found(tracker, face):
    assert tracker.track(Frame(face // 60, 0))


def test_small_real_face_is_found_in_its_first_frame(tracker, data):
    for path in sorted((data / "miracl-face" / "F01").glob("*/01.mp4")):
        tracker.reset()
        assert tracker.track(Frame(pictures(path)[0], 0)), path


def test_still_scene_is_hardly_searched_and_a_face_is_found_as_it_comes(tracker, runs, face):
    room = cv2.resize(texture(9, 16), (1280, 720))
    for index in range(30):
        assert not tracker.track(Frame(room, index / 30))
    runs.clear()
    for index in range(30, 330):
        flickering = cv2.convertScaleAbs(room, alpha=1 - index % 2 / 4) if index < 60 else room
        assert not tracker.track(Frame(flickering, index / 30))
    assert 0 < runs.total() <= 11
    room[:288, :360] = face
    assert any(tracker.track(Frame(room, 11 + index / 30)) for index in range(6))


def test_face_that_shows_soon_after_a_stir_is_found_at_once(tracker, face):
    for index in range(12):
        assert not tracker.track(Frame(np.roll(texture(288, 360), 30 * index, axis=1), index / 25))
    assert tracker.track(Frame(face, 12 / 25))


def test_moving_scene_is_searched_on_a_budget_until_a_face_comes(tracker, runs, face):
    road = cv2.resize(texture(12, 16), (640, 480))
    for index in range(450):
        if index == 150:
            runs.clear()
        assert not tracker.track(Frame(np.roll(road, 9 * index, axis=1), index / 30))
    assert 30 <= runs["face_detector"] <= 70
    scenes = (np.roll(road, 9 * index, axis=1) for index in range(60))
    frames = (
        Frame(pasted(scene, face, 140, 100), 15 + index / 30) for index, scene in enumerate(scenes)
    )
    assert any(map(tracker.track, frames))


@pytest.mark.parametrize("scale", [0.5, 1.0])
def test_small_face_in_hd_among_moving_things_is_found_within_three_seconds(tracker, face, scale):
    road = cv2.resize(texture(27, 96), (3840, 1080))
    small = cv2.resize(face, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    scenes = (road[:, 30 * index :][:, :1920] for index in range(64))
    for index in range(16):  # until the search has spent what it had saved
        assert not tracker.track(Frame(np.ascontiguousarray(next(scenes)), index / 5))
    frames = (Frame(pasted(next(scenes), small, 1530, 90), index / 5) for index in range(16, 31))
    assert any(map(tracker.track, frames))


def test_most_frames_of_an_empty_scene_are_never_converted(tracker, tmp_path, monkeypatch):
    def counted(*arguments, convert=Converter._to_bgr):
        converted.append(1)
        return convert(*arguments)

    converted = []
    monkeypatch.setattr(Converter, "_to_bgr", counted)
    with open_source(write_video(tmp_path / "a.mp4", [texture(48, 64)] * 300, rate=30)) as source:
        assert not any(map(tracker.track, source))
    assert 0 < len(converted) < 80


def test_black_picture_is_not_searched(tracker, runs):
    assert not tracker.track(Frame(np.zeros((480, 640, 3), np.uint8), 0))
    assert not runs


def texture(rows, columns):
    return np.random.default_rng(0).integers(40, 200, (rows, columns, 3), np.uint8)
