import cv2
import numpy as np
import pytest

from lipedge import Frame, Utterance
from lipedge.files.clips import read_clips
from lipedge.pipeline.rolling_bands import BandFilter
from tests.footage import events_of, pictures
from tests.shade import ROLLING, RollingBands

SCENE = cv2.resize(np.random.default_rng(0).integers(60, 180, (9, 12, 3), np.uint8), (160, 120))


def filtered(film, rate=25):
    bands = BandFilter()
    return [bands.push(Frame(pixels, i / rate)).pixels for i, pixels in enumerate(film)]


def flicker(film):
    return np.diff(np.float32(film), axis=0).std()


@pytest.mark.parametrize("name", ROLLING)
def test_bands_are_removed(name):
    banded = list(ROLLING[name].over([SCENE] * 50))
    assert flicker(filtered(banded)[25:]) < flicker(banded) / 3


def test_bands_that_come_later_are_removed_until_they_go():
    film = list(RollingBands().over([SCENE] * 275, span=range(100, 175)))
    result = filtered(film)
    assert flicker(result[150:175]) < flicker(film[150:175]) / 3
    assert result[-1] is film[-1]


def test_even_flicker_and_a_cut_are_no_bands():
    film = [cv2.convertScaleAbs(SCENE, alpha=1 - i % 2 / 3) for i in range(30)] + [SCENE[::-1]] * 60
    assert all(after is before for before, after in zip(film, filtered(film), strict=True))


def test_black_frames_are_no_bands():
    shelves = np.repeat(SCENE[:, :1], 160, axis=1)
    film = [shelves] * 2 + [0 * shelves] * 4 + [shelves] * 30
    assert all(after is before for before, after in zip(film, filtered(film), strict=True))


@pytest.mark.parametrize(("corpus", "rate"), [("miracl", 15), ("italian", 25)])
def test_lips_that_fill_the_picture_are_no_bands(data, corpus, rate):
    for clip in read_clips(data / corpus / "clips.csv")[::25]:
        film = pictures(clip.path)
        assert all(a is b for a, b in zip(film, filtered(film, rate), strict=True)), clip.path


@pytest.mark.parametrize("name", ROLLING)
def test_sentence_is_read_under_bands(reader, clip, name):
    events = events_of(reader, ROLLING[name].over(pictures(clip.path)))
    assert [event.text for event in events if isinstance(event, Utterance)] == [clip.text]


def test_refusal_under_bands_blames_the_light(reader, clip):
    backwards = list(RollingBands().over(pictures(clip.path)[::-1]))
    readings = [event for event in events_of(reader, backwards) if isinstance(event, Utterance)]
    readings.append(reader.read_frames(Frame(p, i / 25) for i, p in enumerate(backwards)))
    assert [reading.reason for reading in readings] == ["unsteady_light"] * 2
