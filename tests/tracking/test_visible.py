"""What counts as a covered mouth or a turned head, and what does not."""

import cv2
import numpy as np
import pytest

from lipedge import Frame
from lipedge.engines import engine_loader
from lipedge.tracking.onnx_tracker import OnnxTracker
from tests.cameras import infrared
from tests.footage import mouth_in, pictures
from tests.mishaps import HIDING, bands_of_shade, bearded, grinning, turned

COVERS = [name for name in HIDING if "turned" not in name]


@pytest.fixture(scope="module", params=["portrait", "drawn", "brbk7n", "lbax4n"])
def film(request):
    """30 pictures. The first two speakers need no shared data."""
    if request.param == "portrait":
        return [request.getfixturevalue("portrait")] * 30
    if request.param == "drawn":
        return request.getfixturevalue("drawn")[:30]
    return pictures(request.getfixturevalue("data") / "grid-others" / f"{request.param}.mpg")[20:50]


@pytest.fixture(scope="module")
def tracker(tracker_models):
    return OnnxTracker(tracker_models, engine_loader("cpu"))


@pytest.fixture
def watch(tracker):
    def states(frames, rate=25):
        tracker.reset()
        seen = (tracker.track(Frame(pixels, i / rate)) for i, pixels in enumerate(frames))
        return [faces[0].obstacle or "seen" if faces else "no face" for faces in seen]

    return states


@pytest.mark.parametrize("cover", COVERS)
def test_covered_mouth_is_withheld_until_it_is_back(watch, film, cover):
    states = watch(HIDING[cover](film, mouth_in(film[12]), range(10, 20)))
    assert set(states[:5] + states[25:]) == {"seen"}
    assert set(states[12:20]) == {"covered"}


@pytest.mark.parametrize("cover", COVERS)
def test_cover_that_is_there_from_the_start_and_stays_is_never_a_mouth(watch, film, cover):
    (covered,) = HIDING[cover](film[:1], mouth_in(film[0]), range(1))
    states = watch([covered] * 12 + film[:3], rate=0.3)  # 40 s
    assert set(states[:12]) == {"covered"}
    assert states[-1] == "seen"


def dim(picture):
    noise = np.random.default_rng(int(picture.sum())).normal(0, 2, (*picture.shape[:2], 1))
    return np.clip(picture / 7 + noise, 0, 255).astype(np.uint8)


def in_sunglasses(picture):
    mouth = mouth_in(picture)
    lenses = (mouth.moved(side * 0.4 * mouth.width, -0.85 * mouth.width) for side in (-1, 1))
    picture = picture.copy()
    for lens in lenses:
        cv2.ellipse(picture, ((lens.x, lens.y), (0.7 * lens.width, 0.5 * lens.width), 0), 0, -1)
    return picture


LOOKS = {
    "sunglasses": in_sunglasses,
    "a beard": lambda picture: bearded(picture, mouth_in(picture)),
    "dark skin": lambda picture: cv2.LUT(picture, np.uint8(110 * np.linspace(0, 1, 256) ** 1.5)),
    "a smile": lambda picture: grinning(picture, mouth_in(picture), 0.1, 0.1),
    "a smirk": lambda picture: grinning(picture, mouth_in(picture), 0, 0.13),
    "dim light": dim,
    "washed-out infrared": lambda picture: infrared(picture) // 3 + 150,
}


@pytest.mark.parametrize("look", LOOKS)
def test_look_is_not_taken_for_a_cover(watch, film, look):
    assert set(watch(map(LOOKS[look], film[::5]), rate=5)) == {"seen"}


def test_bands_of_shade_neither_cover_nor_move_the_mouth(tracker, film):
    def centres(frames):
        tracker.reset()
        mouths = [tracker.track(Frame(p, i / 25))[0].mouth for i, p in enumerate(frames)]
        return np.array([(mouth.x, mouth.y) for mouth in mouths])

    mouth = mouth_in(film[0])
    moved = centres(bands_of_shade(film, mouth, range(1, 30))) - centres(film)
    assert np.abs(moved).max() < 0.02 * mouth.width


@pytest.mark.parametrize("name", ["smirk", "chin-lift", "side-on"])
def test_real_smirk_lifted_chin_and_turned_head_are_seen_throughout(watch, data, name):
    assert set(watch(pictures(data / "faces" / f"{name}.mp4"))) == {"seen"}


def test_real_full_lips_are_withheld_only_while_a_hand_sweeps_past(watch, data):
    states = watch(pictures(data / "faces" / "full-lips.mp4"), rate=30)
    assert set(states[:26] + states[29:]) == {"seen"}


@pytest.mark.parametrize("name", ["upright-hand", "forearm"])
def test_real_hand_is_noticed(watch, data, name):
    states = watch(pictures(data / "faces" / f"{name}.mp4"), rate=30)
    assert set(states[18:33]) == {"covered"}
    assert set(states[:8] + states[38:]) == {"seen"}


def test_mouth_that_opens_wide_is_not_a_cover(watch, data):
    for path in sorted((data / "miracl-face" / "F01").glob("*/01.mp4")):
        frames = [picture[100:400, 180:500] for picture in pictures(path)]
        assert set(watch(frames, rate=15)) == {"seen"}, path


@pytest.mark.parametrize("film", ["portrait", "brbk7n", "lbax4n"], indirect=True)
def test_turned_head_is_withheld_until_it_is_back(watch, film):
    states = watch(HIDING["the head turned away"](film, mouth_in(film[12]), range(10, 20)))
    assert set(states[:5] + states[27:]) == {"seen"}
    assert set(states[12:20]) == {"turned_away"}


@pytest.mark.parametrize("film", ["lbax4n"], indirect=True)
def test_face_at_an_angle_is_read(watch, film):
    aside = turned(film[0], mouth_in(film[0]), 50)
    assert set(watch([aside] * 10)) == {"seen"}
    assert set(watch(film[:1] * 10 + [aside] * 5)) == {"seen"}


def test_mouth_that_leaves_the_picture_is_not_called_covered(watch, portrait):
    room = round(len(portrait) - mouth_in(portrait).y)
    sinking = [
        np.pad(portrait, [(down, 0), (0, 0), (0, 0)], "edge") for down in range(0, room + 15, 3)
    ]
    states = watch(picture[: len(portrait)] for picture in sinking)
    assert (states[-1], set(states)) == ("out_of_view", {"seen", "out_of_view"})
