import contextlib
import shutil
import sqlite3
import threading
from types import SimpleNamespace

import pytest

from lipedge import LipReader, Profile
from lipedge.control import controller
from lipedge.pipeline import clock
from lipedge.recognisers.phrases.index import IndexBuilder
from tests.drawn import BOX, Played, hear, script, texts, utterances
from tests.waiting import PATIENCE, until


@pytest.fixture
def learning(monkeypatch):
    """Indexes are built only while this is set. It counts them."""
    allowed, learn = threading.Event(), IndexBuilder.build
    allowed.set()
    allowed.builds = 0

    def gated(*arguments, **options):
        assert allowed.wait(PATIENCE)
        allowed.builds += 1
        return learn(*arguments, **options)

    monkeypatch.setattr(IndexBuilder, "build", gated)
    monkeypatch.setattr(controller, "_HEAD_START", 0)
    monkeypatch.setattr(clock, "time", SimpleNamespace(time=lambda: 1e9))  # No frame is late.
    return allowed


def test_a_new_name_and_intent_hold_at_once_with_no_learning(learning, reader, anna):
    frames, (line,) = script("call home")
    reader.controller.learn()
    learner = reader.controller.taught().named().learner

    def change(frame):
        if frame is frames[round(25 * line.start) + 10]:
            anna.set_intent("call home", "phone.call", {"to": "home"})
            anna.rename_phrase("call home", "ring home")
            learner.poll()

    (said,) = utterances(reader.stream(Played(frames, change, live=True)))
    assert (said.text, said.intent, said.payload) == ("ring home", "phone.call", {"to": "home"})
    assert (said.guesses[0].text, said.profile) == ("ring home", "anna")
    assert learning.builds == 1


def test_frames_flow_while_a_profile_is_learnt_and_speech_waits_only_briefly(learning, anna):
    learning.clear()
    frames, (_, second) = script("call home", 2.0, "lights on", 1.0)
    with LipReader(profile=anna, mouth=BOX) as reader:

        def finish_learning(frame):
            if frame.time > second.end + 0.8 and not learning.is_set():
                assert reader.controller.health.flowing and reader.controller.status.learning
                learning.set()
                until(lambda: not reader.controller.status.learning)

        heard = utterances(reader.stream(Played(frames, finish_learning, live=True)))
    assert [(said.text, said.reason) for said in heard] == [(None, "learning"), ("lights on", None)]


def test_a_removed_phrase_is_not_obeyed_while_the_rest_is_learnt_again(learning, reader, anna):
    reader.controller.learn()
    learning.clear()
    anna.remove_phrase("call home")
    heard = texts(reader.stream(Played(script("call home", 2.0, "lights on")[0], live=True)))
    learning.set()
    assert heard == [None, "lights on"]


def test_another_file_in_its_place_does_not_borrow_the_old_takes(learning, reader, anna, profile):
    reader.controller.learn()
    learning.clear()
    profile.add_take("open the doors", anna.crops(4), rate=25, tracked=False)
    shutil.copy(profile.path, anna.path)
    heard = texts(reader.stream(Played(script("call home")[0], live=True)))
    learning.set()
    assert heard == [None]


def test_a_flipped_bit_costs_only_its_own_take(anna, caplog):
    with contextlib.closing(sqlite3.connect(anna.path)) as database:
        (stored,) = database.execute("SELECT pixels FROM crops WHERE take = 1").fetchone()
    data = bytearray(anna.path.read_bytes())
    data[data.index(stored[-200:-170])] ^= 1
    anna.path.write_bytes(data)
    with LipReader(profile=Profile(anna.path), mouth=BOX) as reader:  # as if opened before the flip
        assert texts(hear(reader, "call home", "lights on")) == ["call home", "lights on"]
    assert caplog.text.count("take 1 of the profile anna is damaged") == 1


def test_waking_follows_a_rename_also_after_a_restart(anna):
    lines = "call home", "hey lipedge", "lights on"
    for _ in range(2):
        with LipReader(profile=anna, mouth=BOX, wake="hey lipedge") as reader:
            anna.rename_phrase(anna.phrase_once_called("hey lipedge").id, "hello car")
            assert texts(hear(reader, *lines)) == ["lights on"]
            assert (reader.controller.status.wake, reader.controller.status.ignored) == (
                "hello car",
                1,
            )
