import json
from pathlib import Path

import pytest

from lipedge import Reading
from lipedge.core.errors import DatasetError
from lipedge.demo import DrawnSpeaker
from lipedge.files.clips import Clip
from lipedge.tools.evaluation.few_takes import plan_few_takes, plan_strangers
from lipedge.tools.evaluation.outcomes import outcomes
from lipedge.tools.evaluation.trials import Trial
from lipedge.tools.evaluation.triggers import confusion, point
from tests.footage import write_video

CLIPS = [
    Clip(Path(f"{speaker}{text}{take}"), text, speaker, str(take))
    for speaker in "AB"
    for text in "xyz"
    for take in (10, 2, 1, 3)
]


def names(clips):
    return sorted(str(clip.path) for clip in clips)


def test_first_takes_are_taught_and_later_ones_read_for_each_speaker():
    first, second = plan_few_takes(CLIPS, 2, read_from=4, half=True)
    assert names(first.teach) == ["Ax1", "Ax2", "Az1", "Az2"]
    assert names(second.read) == ["Bx10", "By10", "Bz10"]
    with pytest.raises(DatasetError, match="more than 4 takes"):
        plan_few_takes(CLIPS, 4)


def test_a_stranger_is_read_with_the_takes_of_more_and_more_of_the_others():
    clips = [Clip(Path(f"{who}{take}"), "x", who, take) for who in "ABCD" for take in "21"]
    plans = plan_strangers(clips, 1, only="C")
    assert [(plan.people, names(plan.teach)) for plan in plans] == [
        (1, ["D1"]),
        (2, ["A1", "D1"]),
        (3, ["A1", "B1", "D1"]),
    ]
    assert all(names(plan.read) == ["C1", "C2"] for plan in plans)
    with pytest.raises(DatasetError, match="at least two"):
        plan_strangers(clips[:2], 1)
    with pytest.raises(DatasetError, match="has no speaker"):
        plan_strangers([*clips, Clip(Path("who"), "x")], 1)


def test_only_a_question_about_the_right_command_counts_as_obeyed_after_a_yes():
    def asked(said, best):
        return Trial(CLIPS[0], said, 1, [Reading(None, best, 0.4, asks=True)])

    unsure = trial("go", 1, ("go", 0.1)), asked("go", "go"), asked("go", "stop"), asked("", "go")
    found = outcomes([trial("go", 1, ("go", 0.9)), *unsure])
    assert (found.obeyed, found.asked, found.obeyed_with_yes, found.false_questions) == (1, 2, 2, 1)


def trial(said, seconds, *readings):
    heard = [Reading(best if sure >= 0.5 else None, best, sure) for best, sure in readings]
    return Trial(CLIPS[0], said, seconds, heard)


def test_misses_doubles_and_false_triggers_are_counted_at_each_threshold():
    trials = [
        trial("go", 1, ("go", 0.9), ("go", 0.6)),
        trial("go", 1, ("stop", 0.7)),
        trial("stop", 1, ("stop", 0.3)),
        trial("", 1800, ("go", 0.55), ("go", 0.1)),
    ]
    usual, strict, eager = (point(trials, 0, threshold) for threshold in (0.5, 0.8, 0.05))
    assert (usual.misses, usual.wrong, usual.hours, usual.per_hour) == (2, 2, 0.5, 2)
    assert (strict.misses, strict.wrong, strict.per_hour) == (2, 0, 0)
    assert strict.at_most_per_hour == pytest.approx(3 / 0.5, rel=0.02)  # the rule of three
    assert (eager.misses, eager.false_triggers) == (1, 2)
    assert confusion(trials) == {"go": {"go": 1, "stop": 1}, "stop": {"": 1}, "": {"go": 1}}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder, speaker = tmp_path_factory.mktemp("clips"), DrawnSpeaker(size=(160, 120))
    rows = ["path,text,speaker,take"]
    for text in ("[b]call $home$", "lights on", "open the window"):
        for take in (1, 2, 3):
            write_video(
                folder / f"{len(rows)}.mp4",
                (f.pixels for f in speaker.script([1.0, text], pause=0.5)),
            )
            rows.append(f"{len(rows)}.mp4,{text},[/me],{take}")
    (folder / "clips.csv").write_text("\n".join(rows))
    return folder / "clips.csv", "--mouth", ",".join(map(str, speaker.mouth_box))


@pytest.mark.parametrize("how", [[], ["--stream"]])
def test_eval_runs_the_few_take_protocol_and_leaves_no_profile(cli, table, tmp_path, how):
    done = cli("eval", *table, "--takes", 2, "--half", "--json", *how)
    *clips, speaker, report = map(json.loads, done.stdout.splitlines())
    assert [clip["text"] for clip in clips] == ["[b]call $home$", None, "open the window"]
    assert (speaker["speaker"], speaker["best_accuracy"]) == ("[/me]", 1)
    assert (report["accuracy"], report["false_triggers"], report["negatives"]) == (1, 0, 1)
    assert report["curve"][0]["hours"] * 3600 == pytest.approx(3, abs=0.4)
    assert not (tmp_path / "profiles").exists()


def test_eval_leaves_each_speaker_out_and_reports_each_number_of_people(cli, table, tmp_path):
    source, *mouth = table
    lines = source.read_text().splitlines()[1:]
    rows = (f"{source.parent}/{line.replace('[/me],', 'p')}" for line in lines)
    (tmp_path / "people.csv").write_text("\n".join(["path,text,speaker", *rows]))
    done = cli("eval", tmp_path / "people.csv", *mouth, "--strangers", "--json")
    *others, report = map(json.loads, done.stdout.splitlines())
    assert [line["type"] for line in others] == ["clip"] * 9 + ["speaker"] * 3
    assert [(each["people"], each["commands"]) for each in report["people"]] == [(1, 9), (2, 9)]
    assert report["people"][-1]["obeyed"] == report["obeyed"] > 6


def test_eval_shows_tables_and_draws_the_plot(cli, table, tmp_path):
    done = cli("eval", *table, "--takes", 2, "--half", "--plot", tmp_path / "curve.svg")
    assert "1 [b]call $home$" in done.stdout
    assert "hours of video" in done.stdout
    assert "false triggers an hour" in (tmp_path / "curve.svg").read_text()
