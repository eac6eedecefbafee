"""Several faces in one picture. The driver is on the left, and a larger passenger on the right."""

from contextlib import closing

import cv2
import numpy as np
import pytest

from lipedge import Frame
from lipedge.core.errors import SourceError
from lipedge.core.geometry import Box
from lipedge.tracking.fixed import seat_around
from tests.footage import pasted

CABIN = np.full((400, 720, 3), 100, np.uint8)
SEAT = Box(0, 0, 320, 400)


@pytest.fixture(scope="module")
def scenes(portrait):
    driver = pasted(CABIN, portrait, 40, 80)
    passenger = cv2.resize(np.fliplr(portrait), (360, 360))
    both = pasted(driver, passenger, 350, 20)
    return {
        "nobody": CABIN,
        "driver": driver,
        "passenger": pasted(CABIN, passenger, 350, 20),
        "both": both,
        "both, smaller": cv2.resize(both, (480, 266), interpolation=cv2.INTER_AREA),
    }


@pytest.fixture
def tracker(new_tracker):
    with closing(new_tracker()) as tracker:
        yield tracker


@pytest.fixture
def play(tracker, scenes):
    ticks = iter(range(10**6))

    def faces_after(scene, seconds):
        picture = scenes[scene]
        for _ in range(round(seconds * 10)):
            faces = tracker.track(Frame(picture, next(ticks) / 10))
        left = 0.45 * picture.shape[1]
        return {"driver" if face.box.left < left else "passenger": face for face in faces}

    return faces_after


def readable(faces):
    return {name for name, face in faces.items() if face.mouth}


def test_all_faces_are_found_in_the_first_frame(play):
    faces = play("both", 0.1)
    assert readable(faces) == {"driver", "passenger"}
    for face in faces.values():
        box = face.box
        assert box.left < face.mouth.x < box.left + box.width
        assert box.top + box.height / 2 < face.mouth.y < box.top + box.height


def test_face_that_joins_is_found_and_the_first_keeps_its_id(play):
    first = play("passenger", 1)["passenger"].id
    faces = play("both", 0.7)
    assert readable(faces) == {"driver", "passenger"}
    assert faces["passenger"].id == first != faces["driver"].id


def test_lost_face_keeps_its_id_only_for_a_moment(play):
    first = play("both", 0.5)["driver"].id
    assert set(play("passenger", 0.5)) == {"passenger"}
    assert play("both", 0.1)["driver"].id == first
    play("passenger", 2)
    assert play("both", 0.7)["driver"].id != first


def test_cut_to_another_place_is_followed_at_once(play):
    play("driver", 0.5)
    assert readable(play("passenger", 0.1)) == {"passenger"}


def test_stream_that_changes_size_keeps_its_faces(play):
    before, after = play("both", 0.3), play("both, smaller", 0.1)
    assert {name: face.id for name, face in after.items()} == {n: f.id for n, f in before.items()}


def test_face_outside_the_region_is_listed_without_a_mouth(tracker, play):
    tracker.set_region(SEAT)
    assert not readable(play("passenger", 1))
    for scene in ("both", "both, smaller"):
        faces = play(scene, 1.5)
        assert readable(faces) == {"driver"}
        assert (faces["driver"].in_region, faces["passenger"].in_region) == (True, False)


def test_region_can_be_moved_to_a_face_and_removed(tracker, play):
    faces = play("both", 0.3)
    for name, face in faces.items():
        tracker.set_region(seat_around(face.box, (720, 400)))
        assert readable(play("both", 0.1)) == {name}
    tracker.set_region(None)
    assert readable(play("both", 0.1)) == set(faces)


def test_region_outside_the_picture_is_an_error(tracker, play):
    tracker.set_region(Box(600, 0, 360, 400))
    with pytest.raises(SourceError, match="region 600,0,360,400 reaches outside the 720×400"):
        play("both", 0.1)


def test_at_most_four_faces_are_followed(tracker, portrait):
    crowd = np.tile(portrait, (2, 3, 1))
    counts = [len(tracker.track(Frame(crowd, index / 10))) for index in range(8)]
    assert max(counts) == counts[-1] == 4


@pytest.mark.parametrize("region", [None, SEAT], ids=["anywhere", "region"])
def test_driver_is_followed_again_after_someone_walks_past(tracker, scenes, drawn, region):
    tracker.set_region(region)
    room = np.pad(scenes["driver"], [(0, 0), (200, 0), (0, 0)], mode="edge")
    for index, left in enumerate([0] * 5 + [*range(0, 680, 20)] + [680] * 20):
        scene = pasted(room, drawn[0][:, 60:260], left, 80)[:, 200:]
        faces = tracker.track(Frame(scene, index / 25))
    seated = sorted(face.mouth.x < SEAT.width for face in faces if face.mouth)
    assert seated == ([True] if region else [False, True])


def test_face_that_moves_steadily_is_never_lost(tracker, portrait):
    frames = (Frame(pasted(CABIN, portrait, 12 * index, 80), index / 25) for index in range(25))
    faces = [face for frame in frames for face in tracker.track(frame) if face.mouth]
    assert [face.id for face in faces] == [faces[0].id] * 25


@pytest.mark.parametrize("new_tracker", ["onnx"], indirect=True)
def test_short_jump_cut_is_followed_at_once(tracker, portrait):
    for jump in range(-130, 131, 20):
        tracker.reset()
        frames = [Frame(pasted(CABIN, portrait, 240 + i * jump, 80), i / 25) for i in range(2)]
        (before,), (after,) = map(tracker.track, frames)
        assert after.mouth.x == pytest.approx(before.mouth.x + jump, abs=5)
