import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from lipedge import LipReader, Profile, Reading
from lipedge.cli import app
from lipedge.demo import DrawnSpeaker
from lipedge.demo.lesson import teach_drawn
from lipedge.files.clips import Clip
from lipedge.tools.evaluation.gate import check_limits, junit_xml
from lipedge.tools.evaluation.recordings import Gap
from lipedge.tools.evaluation.trials import Trial
from tests.footage import write_video


def row(said, *texts, kind=Clip):
    clip = kind(Path("<a>\x01\udcff.mp4"), said)
    return Trial(clip, said, 1, [Reading(text, text or said, 0.9) for text in texts])


# 3 of 5 commands are obeyed. 8 rows and a gap give 4 texts that they should not.
TRIALS = [
    *(row("go", "Go!"), row("go", "go"), row("go", "go", "go"), row("go", "stop"), row("go", None)),
    *(row("", "go"), row(""), row(""), row("", "go", kind=Gap), row("", kind=Gap)),
]


@pytest.mark.parametrize(
    ("limits", "passed"),
    [((60, 50), [True, True]), ((60.1, 50), [False, True]), ((None, 49.9), [False])],
)
def test_wrong_doubled_and_false_commands_count_as_a_share_of_all_rows(limits, passed):
    assert [check.passed for check in check_limits(TRIALS, *limits)] == passed


def test_a_limit_with_nothing_to_measure_fails():
    assert not check_limits([row("")], 0, None)[0].passed


@pytest.mark.parametrize(
    ("limits", "tests", "failures", "skipped"),
    [((60, 50), 11, 0, 5), ((90, 50), 11, 3, 3), ((60, 0), 11, 5, 1), ((None, None), 9, 5, 0)],
)
def test_junit_fails_the_rows_that_break_a_limit(limits, tests, failures, skipped):
    (suite,) = ElementTree.fromstring(junit_xml("drive", TRIALS, check_limits(TRIALS, *limits)))
    found = (len(suite.findall(path)) for path in ("testcase", "*/failure", "*/skipped"))
    stated = (int(suite.get(key)) for key in ("tests", "failures", "skipped"))
    assert tuple(found) == tuple(stated) == (tests, failures, skipped)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Tracked clips with hardly any stillness, which would run together if they were joined."""
    folder, speaker = tmp_path_factory.mktemp("gate"), DrawnSpeaker(size=(320, 240))
    texts = ["hello car", "call home", "open the window"]
    with LipReader(profile=Profile.open(folder / "car.lipedge", create=True)) as reader:
        teach_drawn(reader, speaker, texts)
    for text in texts:
        write_video(folder / f"{text}.mp4", (f.pixels for f in speaker.script([text], pause=0.15)))
    rows = (f"{text}.mp4,{text}\n" for text in texts)
    (folder / "clips.csv").write_text("path,text\n" + "".join(rows))
    settings = 'source = "0"\nprofile = "car.lipedge"\nwake = "hello car"\nmqtt = "mqtt://hub"\n'
    (folder / "car.toml").write_text(settings)
    return folder


def evaluate(folder, *options):
    words = map(str, ["eval", folder / "clips.csv", *options])
    return CliRunner().invoke(app, [*words], catch_exceptions=False, env={"COLUMNS": "200"})


def test_a_stream_reads_each_clip_as_run_reads_it(folder):
    done = evaluate(folder, "--profile", folder / "car.lipedge", "--stream", "--min-obeyed", "100%")
    assert done.exit_code == 0
    assert "passed: 3 of 3 commands obeyed" in done.stdout


def test_the_gate_takes_the_settings_file_of_run_and_exits_with_1_outside_a_limit(folder, tmp_path):
    limits = "--min-obeyed", 60, "--max-wrong", 0, "--junit", tmp_path / "new" / "eval.xml"
    done = evaluate(folder, "--config", folder / "car.toml", *limits, "--json")
    *clips, report = map(json.loads, done.stdout.splitlines())
    assert [clip.get("reason") for clip in clips] == ["wake", None, "asleep"]
    assert (report["wakes_said"], report["wakes_heard"], report["false_wakes"]) == (1, 1, 0)
    assert [limit["passed"] for limit in report["limits"]] == [False, True]
    assert (done.exit_code, report["passed"]) == (1, False)
    failures = ElementTree.parse(limits[-1]).findall(".//failure")
    assert failures[-1].get("message") == "not obeyed: asleep"


@pytest.mark.parametrize("limit", ["101", "-1", "nan", "most"])
def test_a_limit_is_a_percentage(folder, limit):
    done = evaluate(folder, "--max-wrong", limit)
    assert (done.exit_code, "from 0 to 100" in done.output) == (2, True)


def test_the_report_never_replaces_the_table(folder):
    assert evaluate(folder, "--junit", folder / "clips.csv").exit_code == 2
