"""A live stream's frames do not wait for a slow answer."""

import math
import threading

import pytest

from lipedge import LipReader
from lipedge.pipeline import pipeline
from lipedge.recognisers import segments
from lipedge.recognisers.phrases.recogniser import PhraseRecogniser
from tests.drawn import BOX, Played, script, states, texts
from tests.waiting import PATIENCE


@pytest.fixture
def reading(monkeypatch):
    """Utterances are read only while this is set. It notes the thread of each reading."""
    allowed, recognise = threading.Event(), PhraseRecogniser.recognise
    allowed.threads = []

    def gated(*arguments):
        assert allowed.wait(PATIENCE)
        allowed.threads.append(threading.current_thread())
        return recognise(*arguments)

    monkeypatch.setattr(PhraseRecogniser, "recognise", gated)
    monkeypatch.setattr(pipeline, "MAX_AGE", math.inf)  # No answer is too late.
    return allowed


def test_frames_go_on_and_the_answers_follow_in_order(reader, reading, monkeypatch):
    monkeypatch.setattr(segments, "_FRAME_WAIT", 0)
    frames, (_, second) = script("call home", 1.0, "lights on", 2.0)

    def release(frame):
        if frame.time > second.end + 1:
            reading.set()

    events = list(reader.stream(Played(frames, release, live=True)))
    assert texts(events) == ["call home", "lights on"]
    assert states(events).count("speaking") == 1  # It was busy from the first word on.


def test_an_answer_under_way_is_not_lost_when_the_stream_ends(reader, reading, monkeypatch):
    monkeypatch.setattr(segments, "_FRAME_WAIT", 0)
    frames, _ = script("call home", 1.0)
    played = Played(frames, lambda frame: frame is frames[-1] and reading.set(), live=True)
    assert texts(reader.stream(played)) == ["call home"]


@pytest.mark.parametrize("live", [True, False])
def test_only_a_recording_is_read_on_the_frames_thread(anna, reading, live):
    reading.set()
    frames, _ = script("hey lipedge", "call home", 1.0, pause=0.2)
    with LipReader(profile=anna, mouth=BOX, wake="hey lipedge") as reader:
        reader.controller.learn()
        assert texts(reader.stream(Played(frames, live=live))) == ["call home"]
    assert len(reading.threads) >= 3  # the whole, and the two sides of a pause
    assert {thread is threading.current_thread() for thread in reading.threads} == {not live}


def test_a_failed_answer_is_raised_to_the_reader(reader, monkeypatch):
    monkeypatch.setattr(PhraseRecogniser, "recognise", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        list(reader.stream(Played(script("call home", 1.0)[0], live=True)))
