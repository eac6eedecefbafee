"""What is obeyed and what is not: opposites, other days, moving shade and other people."""

import dataclasses

import numpy as np
import pytest

from lipedge import LipReader, Profile, open_source
from lipedge.demo import DrawnSpeaker
from lipedge.demo.lesson import teach_drawn
from lipedge.files.clips import read_clips
from lipedge.tools.evaluation.trials import read_joined
from tests.shade import Shade

SIZE = (160, 120)
BOX = DrawnSpeaker(size=SIZE).mouth_box
OPPOSITES = {
    "turn the light on": "turn the light off",
    "unlock the doors": "lock the doors",
    "navigate to work": "don't navigate to work",
    "open the window": "open the window not",
    "call mum": "call bob",
}


def new_reader(folder, mouth):
    return LipReader(profile=Profile.open(folder / "me.lipedge", create=True), mouth=mouth)


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    with new_reader(tmp_path_factory.mktemp("drawn"), BOX) as reader:
        teach_drawn(reader, DrawnSpeaker(0, size=SIZE), list(OPPOSITES))
        yield reader


def sayings(text, count=3):
    speaker = DrawnSpeaker(7, size=SIZE)
    return [list(speaker.take(text)) for _ in range(count)]


def test_untaught_opposites_are_not_obeyed(drawn):
    def read(texts):
        return [(text, drawn.read_frames(each).text) for text in texts for each in sayings(text, 4)]

    assert sum(said == text for said, text in read(OPPOSITES)) >= 19  # of 20
    assert sum(text is not None for _, text in read(OPPOSITES.values())) <= 1


def test_addressed_speech_gets_no_laxer_check_for_opposites(drawn):
    for frames in sayings("open the window not") + sayings("lock the doors"):
        assert drawn.controller.read(frames, "", addressed=True).text is None


def test_opposites_that_are_both_taught_are_told_apart(tmp_path):
    texts = ["turn the light on", "turn the light off", "lock the doors", "unlock the doors"]
    with new_reader(tmp_path, BOX) as reader:
        teach_drawn(reader, DrawnSpeaker(0, size=SIZE), texts)
        read = [(text, reader.read_frames(each).text) for text in texts for each in sayings(text)]
    assert all(text in (said, None) for said, text in read)
    assert sum(said == text for said, text in read) >= 10  # of 12


@pytest.mark.parametrize(
    ("said", "reason"),
    [("open the window not", "partial_match"), ("how was your day", "unlike_any_phrase")],
)
def test_not_sure_says_why(drawn, said, reason):
    assert drawn.read_frames(sayings(said, 1)[0]).reason == reason


def test_command_is_obeyed_under_sweeping_shade(drawn):
    for text in OPPOSITES:
        (frames,) = sayings(text, 1)
        pictures = Shade().over([frame.pixels for frame in frames], BOX[2])
        shaded = [dataclasses.replace(f, pixels=p) for f, p in zip(frames, pictures, strict=True)]
        assert drawn.read_frames(shaded).text == text


@pytest.fixture(scope="module")
def italian(data):
    clips = read_clips(data / "italian" / "clips.csv")
    return lambda speaker, takes: [c for c in clips if c.speaker == speaker and c.take in takes]


@pytest.fixture(scope="module")
def one_day(italian, tmp_path_factory):
    """Every other sentence of the hard speaker, taught on one day."""
    with new_reader(tmp_path_factory.mktemp("p04"), "full") as reader:
        for clip in italian("p04", "456"):
            if int(clip.path.stem) % 2 == 0:
                reader.teach(clip.text, clip.path)
        yield reader


def test_phrases_taught_on_one_day_are_obeyed_on_others(one_day, italian):
    clips = italian("p04", "123")
    obeyed = [(clip.text, text) for clip in clips if (text := one_day.read(clip.path).text)]
    right = sum(said == text for said, text in obeyed)
    assert right >= 20  # of 30
    # Some of the untaught sentences share most of their words with a taught one.
    assert len(obeyed) - right <= 3


def test_dropped_frames_change_few_readings(one_day, italian):
    rng, changed = np.random.default_rng(0), 0
    for clip in (clip for clip in italian("p04", "7") if int(clip.path.stem) % 2 == 0):
        with open_source(clip.path) as source:
            frames = list(source)
        kept = [frame for frame in frames if rng.random() > 0.06]
        whole = one_day.read_frames(frames)
        assert whole.best == clip.text
        changed += one_day.read_frames(kept).text != whole.text
    assert changed <= 1


def test_a_lone_sentence_is_seldom_fired_by_the_speakers_others(italian, tmp_path):
    with new_reader(tmp_path, "full") as reader:
        text = italian("p04", "4")[6].text
        for clip in (clip for clip in italian("p04", "456") if clip.text == text):
            reader.teach(text, clip.path)
        fired = [clip.text for clip in italian("p04", "7") if reader.read(clip.path).text]
    assert text in fired
    assert len(fired) <= 3  # of 19, and one of the others differs from it by a word


def test_sentence_seldom_fires_the_phrase_that_it_begins_with(italian, tmp_path):
    clips = [clip for clip in italian("p04", "4567") if int(clip.path.stem) < 6]
    with new_reader(tmp_path, "full") as reader:
        for clip in (clip for clip in clips if clip.take != "7"):
            crops = reader.take_from(clip.path)  # with 8 crops of stillness on either side
            reader.add_take(clip.text, crops[: 8 + round(0.7 * (len(crops) - 16))])
        readings = [reader.read(clip.path) for clip in clips if clip.take == "7"]
    assert [reading.best for reading in readings] == [c.text for c in clips if c.take == "7"]
    assert sum(reading.text is not None for reading in readings) <= 1  # of 6


def test_a_sentence_with_a_pause_that_its_takes_lack_is_read_in_a_stream(data, tmp_path):
    """The speaker is in the fit, but what is tested is where an utterance ends."""
    clips = [c for c in read_clips(data / "moods" / "clips.csv") if c.speaker == "m06"]
    clips = [clip for clip in clips if clip.text == "sentence 2"]
    with new_reader(tmp_path, "track") as reader:
        for clip in (clip for clip in clips if clip.take in "123"):
            reader.teach(clip.text, clip.path)
        trials = read_joined(reader, [clip for clip in clips if clip.take in "56"])
    for trial in trials:
        assert [each.text for each in trial.readings] == [None, "sentence 2"]
