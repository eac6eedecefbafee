"""A command set's contexts and wake phrase, read from the drawn speaker's video."""

import json
import shutil

import pytest
from typer.testing import CliRunner

from lipedge import LipReader, Profile
from lipedge.cli import app
from lipedge.control.commands import SetContext
from lipedge.demo import DrawnSpeaker
from lipedge.demo.lesson import teach_drawn
from lipedge.profiles import apply_set
from lipedge.profiles.command_set import parse_set
from tests.drawn import BOX, SIZE, Played, hear, script, utterances
from tests.footage import write_video

SET = """
slots.name = ["oliver", "sophie"]
commands = [
    { say = "lights on", intent = "lights.on" },
    { say = "lights off", intent = "lights.off", contexts = ["parked"] },
    { say = "call {name}", intent = "phone.call", contexts = ["parked"] },
    { say = "move on", intent = "music.next" },
    { say = "move on", intent = "phone.reject", payload = 1, contexts = ["ringing"] },
]
"""


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    path = tmp_path_factory.mktemp("contexts") / "car.lipedge"
    missing = apply_set(path, parse_set(f'wake = "hello car"{SET}')).contents.missing()
    with LipReader(profile=path, mouth=BOX) as reader:
        teach_drawn(reader, DrawnSpeaker(size=SIZE), [each.text for each in missing])
    apply_set(path, parse_set(SET))
    return path


@pytest.fixture
def reader(taught):
    with LipReader(profile=taught, mouth=BOX, cooldown=0) as opened:
        yield opened


def read(reader, text):
    return reader.read_frames(script(text)[0], addressed=True)


@pytest.mark.parametrize("text", ["lights off", "call oliver"])
def test_an_inactive_command_gives_its_own_reason_and_never_a_neighbour(reader, text):
    found = read(reader, text)
    assert (found.text, found.best, found.reason, found.asks) == (None, text, "inactive", False)
    reader.context = "parked"
    assert read(reader, text).text == text
    assert read(reader, "lights on").intent == "lights.on"


def test_other_speech_keeps_its_reason_beside_inactive_commands(reader):
    assert read(reader, "what a lovely morning").reason not in ("inactive", None)


def test_no_value_is_asked_for_in_an_inactive_command(reader):
    assert [(each.text, each.reason) for each in hear(reader, "call", pause=2)] == [
        (None, "inactive")
    ]
    reader.context = "parked"
    asked, done = hear(reader, "call", "sophie", pause=2)
    assert (asked.reason, done.slots) == ("missing_slot", {"name": "sophie"})


def test_the_same_words_have_each_contexts_meaning(reader):
    meanings = []
    for reader.context in (None, "ringing", "parked"):
        found = read(reader, "move on")
        meanings.append((found.intent, found.payload))
    assert meanings == [("music.next", None), ("phone.reject", 1), ("music.next", None)]


def test_a_change_counts_from_the_next_utterance_on(reader):
    frames, lines = script("move on", "move on", pause=2)

    def ring_during_the_first(frame):
        if frame.time > lines[0].end - 0.1:
            reader.controller.send(SetContext(name="ringing"))

    heard = utterances(reader.stream(Played(frames, ring_during_the_first)))
    assert [each.intent for each in heard] == ["music.next", "phone.reject"]


@pytest.mark.parametrize(("text", "stays"), [("move on", True), ("call oliver", False)])
def test_a_change_closes_only_a_question_about_a_command_that_it_ends(reader, text, stays):
    reader.context = "parked"
    for frame in script("what a lovely morning", text, 0.5)[0]:
        reader.push(frame)
    assert reader.controller.question.choices == (text,)
    reader.context = None
    reader.answer(True)
    assert [each.text for each in utterances(reader.push(frame))] == [text] * stays


def test_an_unknown_context_is_named_and_leaves_none_active(reader):
    reader.context = "PARKED"
    assert reader.controller.status.context == "parked"
    with pytest.raises(ValueError, match=r"'parkd'\. Choose parked, ringing or none"):
        reader.context = "parkd"
    assert reader.context is None


def test_a_sets_wake_phrase_wakes_and_is_never_a_command(taught, tmp_path):
    path = shutil.copy(taught, tmp_path)
    lines = "lights on", "hello car", "lights on"
    with LipReader(profile=path, mouth=BOX) as reader:
        assert [each.reason for each in hear(reader, *lines, pause=2)] == [None, "inactive", None]
        apply_set(path, parse_set(f'wake = "hello car"{SET}'))
        assert [each.text for each in hear(reader, *lines, pause=2)] == ["lights on"]
        assert [each.text for each in hear(reader, *lines[1:], pause=0.3)] == ["lights on"]
    assert not Profile.open(path).phrase("hello car").command


def test_read_run_and_eval_take_a_context_and_a_row_may_have_its_own(taught, tmp_path):
    clip, table = tmp_path / "call.mp4", tmp_path / "clips.csv"
    write_video(clip, (frame.pixels for frame in script("call oliver", 1.0)[0]))
    rows = (f"call.mp4,call oliver,{context}\n" for context in ("", "ringing", "parked"))
    table.write_text("path,text,context\n" + "".join(rows))

    def lipedge(*words):
        words += "--profile", taught, "--mouth", ",".join(map(str, BOX)), "--json"
        done = CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False)
        return [json.loads(line) for line in done.stdout.splitlines()]

    for command in ("read", "run"):
        assert "phone.call" in [e.get("intent") for e in lipedge(command, clip, "--context=parked")]
    for how in ([], ["--stream"]):
        *clips, report = lipedge("eval", table, "--context", "parked", *how)
        assert [clip.get("reason") for clip in clips] == [None, "inactive", None]
        assert (report["commands"], report["obeyed"], report["negatives"]) == (2, 2, 1)
