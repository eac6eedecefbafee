"""Whose speech counts, with two real people side by side. Neither is in a fit."""

import itertools

import numpy as np
import pytest

from lipedge import LipReader, Profile, Utterance
from lipedge.files.clips import read_clips
from tests.footage import events_of, pictures

DRIVER, PASSENGER = "m04", "m08"


@pytest.fixture(scope="module")
def moods(data):
    clips = read_clips(data / "moods" / "clips.csv")
    return lambda speaker, takes: [
        c for c in clips if c.speaker == speaker and int(c.take) in takes
    ]


@pytest.fixture(scope="module")
def driver(moods, tmp_path_factory):
    profile = Profile.open(tmp_path_factory.mktemp("driver") / "driver.lipedge", create=True)
    with LipReader(profile=profile) as reader:
        for clip in moods(DRIVER, (1, 2, 3)):
            reader.teach(clip.text, clip.path)
        yield reader


def with_rest(frames):
    """There and back through the first pictures, and through the last."""
    return [*frames[3:0:-1], *frames[:4]] * 4 + frames + [*frames[:-4:-1], *frames[-3:]] * 6


def heard(reader, left, right):
    """The right one goes on for as long as the left."""
    both = (np.hstack(pair) for pair in zip(left, itertools.cycle(right)))
    return [each for each in events_of(reader, both, rate=30) if isinstance(each, Utterance)]


def commands(clips):
    return [[each.text for each in said if each.text] for said in clips]


def test_the_driver_is_obeyed_as_often_beside_a_talking_passenger(driver, moods):
    talk = [picture for clip in moods(PASSENGER, (5,)) for picture in pictures(clip.path)[15:-15]]
    clips = [with_rest(pictures(clip.path)) for clip in moods(DRIVER, (4,))]
    alone = [[e for e in events_of(driver, c, 30) if isinstance(e, Utterance)] for c in clips]
    found = [heard(driver, clip, talk) for clip in clips]
    assert commands(found) == commands(alone)
    assert any(commands(found))
    assert all(each.face[0] < 360 for said in found for each in said)


def test_a_passenger_who_says_the_drivers_phrase_is_not_obeyed_or_asked(driver, moods):
    first = pictures(moods(DRIVER, (4,))[0].path)[:4]
    for clip in moods(PASSENGER, (4,)):
        assert heard(driver, with_rest(pictures(clip.path)), first + first[::-1]) == []
