import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from lipedge import LipReader, Profile, Reading
from lipedge.cli import app
from lipedge.core.events import Word
from lipedge.demo import DrawnSpeaker
from lipedge.demo.lesson import teach_drawn
from lipedge.files.clips import Clip
from lipedge.recognisers.sentence.grammar import WordGrammar
from lipedge.recognisers.sentence.labels import word_labels
from lipedge.tools.evaluation.labels import Labels, grammar_slots, pattern_slots
from lipedge.tools.evaluation.outcomes import SlotScore, score_slots
from lipedge.tools.evaluation.recordings import Gap, with_gaps
from lipedge.tools.evaluation.trials import Trial
from tests.fixtures.make_profile import FORMAT_1
from tests.footage import write_video

PROFILES = [Profile.open(FORMAT_1.with_name("format-2.lipedge")).contents()]


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    path = shutil.copy(FORMAT_1.with_name("format-2.lipedge"), tmp_path_factory.mktemp("labels"))
    Profile.open(path).add_phrase("hello car")
    Profile.open(path).add_phrase("no takes yet")
    with LipReader(profile=path, mouth="full", wake="hello car") as reader:
        return Labels(reader)


@pytest.mark.parametrize(
    ("label", "command"),
    [
        ("Stop!", "stop"),
        ("Call Twenty.", "call twenty"),
        ("mum", "mum"),
        ("twenty", ""),
        ("call", ""),
        ("No takes yet", "no takes yet"),
        ("call bob", ""),
        ("call mum twenty", ""),
        ("Hello, car", ""),
        ("Hello car, call mum", "call mum"),
    ],
)
def test_a_label_is_a_command_only_if_the_profile_can_give_it(labels, label, command):
    assert labels.command(label) == command


def test_slots_are_scored_as_obeyed_wrong_and_best_guess():
    readings = [
        Reading("call twenty", "call twenty", 0.9, slots={"to": 20}),
        Reading("call mum", "call mum", 0.9, slots={"to": "mum"}),
        Reading("stop", "stop", 0.9),
        Reading(None, "call twenty", 0.2),
    ]
    trials = [Trial(Clip(Path(), ""), "call twenty", 1, [each]) for each in readings]
    scores = score_slots(trials, lambda text: pattern_slots(text, PROFILES))
    assert scores == {"to": SlotScore(said=4, obeyed=1, wrong=2, best_right=2)}


def test_a_row_that_gave_several_captions_is_scored_on_all_of_them():
    captions = [Reading(word, word, 0.5, words=(Word(word, 0.5),)) for word in ("good", "day")]
    trial = Trial(Clip(Path("talk.mp4"), "good day"), "good day", readings=captions)
    assert trial.reading.text == "good day"


def test_a_grammars_captures_are_the_slots_of_a_label():
    words = ["set", "two"]
    grammar = WordGrammar("set two{n=2}", word_labels(words))
    assert grammar_slots("Set two", grammar, words) == {"n": 2}
    assert grammar_slots("set three", grammar, words) is None


def test_a_recording_is_played_whole_but_for_rows_that_are_not_chosen():
    drive, words = Path("drive"), Path("words")
    table = [
        Clip(drive, "c", start=8, end=9),
        Clip(words, "x", start=0, end=2),
        Clip(drive, "a", start=1, end=2),
        Clip(words, "y", start=1, end=3),
        Clip(Path("clip"), "z"),
        Clip(drive, "taught", start=2, end=5),
    ]
    played = with_gaps(table[:-1], table)
    assert [(c.start, c.end) if isinstance(c, Gap) else c.text for c in played] == [
        *[(0, 1), "a", (5, 8), "c", (9, None)],
        *["x", "y", "z"],
    ]


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    """Only the first and last commands have rows, and only the last lacks the wake phrase."""
    folder, speaker = tmp_path_factory.mktemp("drive"), DrawnSpeaker(size=(160, 120))
    profile = Profile.open(folder / "car.lipedge", create=True)
    with LipReader(profile=profile, mouth=speaker.mouth_box) as reader:
        teach_drawn(reader, speaker, ["hello car", "lights on", "open the window"])
    lines = ["hello car", "lights on", "hello car", "open the window", "open the window"]
    script = speaker.script(lines, pause=1.2)
    write_video(folder / "drive.mp4", (frame.pixels for frame in script))
    rows = [f"drive.mp4,{n.text},{n.start:.2f},{n.end:.2f}" for n in script.lines[1::3]]
    (folder / "drive.csv").write_text("\n".join(["path,text,start,end", *rows]))
    box = ",".join(map(str, speaker.mouth_box))
    arguments = ["eval", str(folder / "drive.csv"), "--profile", str(profile.path), "--mouth", box]
    return lambda *more: CliRunner().invoke(app, [*arguments, *more], catch_exceptions=False).stdout


def test_a_drive_with_a_wake_phrase_counts_misses_by_reason_and_triggers_between_rows(drive):
    report = json.loads(drive("--wake", "hello car", "--json").splitlines()[-1])
    assert (report["clips"], report["commands"], report["obeyed"], report["wrong"]) == (2, 2, 1, 0)
    assert (report["missed_by_reason"], report["woken"]) == ({"asleep": 1}, 2)
    assert (report["false_triggers"], report["false_wakes"]) == (1, 1)
    assert report["false_triggers_per_hour"] == pytest.approx(1 / report["curve"][0]["hours"])


def test_push_to_talk_holds_the_button_for_each_row_and_the_report_leads_with_obeyed(drive):
    shown = " ".join(drive("--push-to-talk").split())
    assert shown.startswith("commands 2 obeyed 100.0% (2) wrong 0.0% (0) missed 0.0% (0)")
    assert "false triggers 0 in" in shown
