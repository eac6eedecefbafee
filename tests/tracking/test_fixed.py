"""A box that the user gives says when it shows no mouth."""

from contextlib import closing

import numpy as np
import pytest

from lipedge import Frame, LipReader, State, Utterance
from lipedge.core.geometry import Box
from lipedge.demo.face import MOUTH_BOX
from lipedge.files.clips import read_clips
from lipedge.profiles import Profile
from lipedge.tracking import fixed
from lipedge.tracking.fixed import FixedTracker
from tests.footage import events_of, pictures, write_video
from tests.mishaps import slipped

WALL = (10, 100, 70, 50)  # beside GRID's speaker


def empty(film, box=None, rate=25):
    with closing(FixedTracker(box)) as tracker:
        faces = [tracker.track(Frame(pixels, i / rate))[0] for i, pixels in enumerate(film)]
    assert all(face.mouth for face in faces)
    return [face.obstacle == "no_mouth" for face in faces]


NOISE = np.random.default_rng(0).standard_normal((10, 50, 100, 1)).repeat(3, axis=3)
NO_MOUTH = {
    "black": 0 * NOISE,
    "a plain wall": 120 + 2 * NOISE,
    "a shaded wall": np.arange(60, 160)[:, None] + NOISE,
    "noise": (128 + 40 * NOISE).clip(0, 255),
}


@pytest.mark.parametrize("name", NO_MOUTH)
def test_picture_without_a_mouth_is_empty_from_its_first_frame(name):
    assert all(empty(NO_MOUTH[name].astype(np.uint8)))


def test_box_is_empty_a_moment_after_the_mouth_leaves_until_it_is_back(drawn):
    wall = [np.full_like(drawn[0], 120)]
    seen = empty(drawn[:10] + wall * 60 + drawn[:10], Box(*MOUTH_BOX))
    assert not any(seen[:35] + seen[74:])
    assert all(seen[55:70])


@pytest.mark.parametrize(("corpus", "rate"), [("miracl", 15), ("italian", 25)])
def test_real_mouths_are_seen_even_after_the_glasses_slip(data, corpus, rate):
    for index, clip in enumerate(read_clips(data / corpus / "clips.csv")[::19]):
        film = pictures(clip.path)[:40]
        assert not any(empty(film, rate=rate)), clip.path
        assert not empty([slipped(picture, index) for picture in film], rate=rate)[-1], clip.path


def test_box_beside_the_face_reports_no_face(cli, clip, tmp_path):
    with LipReader(model="grid", mouth=WALL) as reader:
        assert reader.read(clip.path).reason == "no_face"
        events = events_of(reader, pictures(clip.path))
    assert [event.state for event in events if isinstance(event, State)] == ["no_face"]
    video = write_video(tmp_path / "wall.mp4", NO_MOUTH["a plain wall"].astype(np.uint8))
    done = cli("run", video, "--model", "grid", "--mouth", "full")
    assert (done.returncode, "No mouth is in view" in done.stderr) == (1, True)


def test_lips_that_the_network_does_not_know_are_still_read(data, tmp_path, monkeypatch):
    monkeypatch.setattr(fixed, "_FOUND", -np.inf)
    take = data / "italian" / "p03" / "take1" / "00.mp4"
    with LipReader(
        profile=Profile.open(tmp_path / "a.lipedge", create=True), mouth="full"
    ) as reader:
        reader.teach("hello", take)
        assert reader.read(take).text == "hello"
        events = events_of(reader, pictures(take))
    said = [getattr(e, "state", None) or e.text for e in events if isinstance(e, State | Utterance)]
    assert said[:3] == ["no_face", "ready", "hello"]
