import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from typer.testing import CliRunner

from lipedge import LipReader
from lipedge.cli import app, camera, teach_display
from lipedge.demo import DrawnSpeaker
from lipedge.files.clips import read_clips
from lipedge.profiles import Phrase, Profile, apply_set, list_profiles
from lipedge.profiles.command_set import parse_set
from lipedge.tools.teach.table import TableTeacher
from tests import drawn
from tests.footage import write_video

BOX = ",".join(map(str, DrawnSpeaker().mouth_box))


@pytest.fixture(autouse=True)
def own_profiles(tmp_path, monkeypatch):
    monkeypatch.setenv("LIPEDGE_PROFILES", str(tmp_path / "profiles"))


def film(path, script):
    return write_video(path, (frame.pixels for frame in script))


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder, speaker = tmp_path_factory.mktemp("clips"), DrawnSpeaker(11)
    for name, text in {"home": "call home", "music": "stop music"}.items():
        for take in (1, 2, 3):
            film(folder / f"{name}{take}.mp4", speaker.take(text))
    film(folder / "still.mp4", speaker.script([1.0]))
    film(folder / "talk.mp4", speaker.take("we went to the market " * 4))
    film(folder / "lesson.mp4", speaker.script(["call home"] * 2 + ["stop music"] * 2))
    return folder


def table(tmp_path, clips, *rows, header="path,text"):
    path = tmp_path / "clips.csv"
    path.write_text(
        "\n".join([header, *(f"{clips}/{row}" if row[0] != "," else row for row in rows)])
    )
    return path


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_a_table_teaches_phrases_that_are_then_read(cli, clips, tmp_path):
    rows = ["home1.mp4,Call home", "home2.mp4,call home", "music1.mp4,停", "music2.mp4,停"]
    done = cli("teach", "--from", table(tmp_path, clips, *rows, "talk.mp4,"))
    assert done.returncode == 0, done.stderr
    assert 'default: 2 phrases, 4 takes, 3 examples of "not a command"' in done.stdout
    with LipReader() as reader:
        texts = [reader.read(clips / name).text for name in ("home3.mp4", "music3.mp4")]
    assert texts == ["Call home", "停"]


def test_bad_rows_lose_no_others_and_a_second_run_adds_only_what_is_new(cli, clips, tmp_path):
    bad = ["missing.mp4,gone", "still.mp4,still", ",no path", "home2.mp4,?", "still.mp4,"]
    teach = ["teach", "--profile", "car", "--mouth", BOX, "--json", "--from"]
    first = cli(*teach, table(tmp_path, clips, "home1.mp4,home", *bad, "music1.mp4,music"))
    assert first.returncode == 1
    kinds = [line["type"] for line in lines(first)]
    assert kinds == ["error", "added", *["failed"] * 3, "added", "profile"]
    assert "line 5" in first.stderr
    assert "still.mp4 shows no talk" in first.stderr

    second = cli(*teach, table(tmp_path, clips, "home1.mp4,HOME", "home1.mp4,roam"))
    assert second.returncode == 0
    assert [(line["type"], line["take"]) for line in lines(second)[:2]] == [
        ("known", 1),
        ("added", 3),
    ]
    assert [(take.text, take.tracked) for take in Profile.open("car").takes()] == [
        ("home", False),
        ("music", False),
        ("roam", False),
    ]
    assert "takes 1 and 3 are the same video" in second.stderr


def test_two_runs_of_one_table_at_once_store_each_take_once(clips, tmp_path):
    profile = Profile.open("car", create=True)
    rows = read_clips(table(tmp_path, clips, "home1.mp4,home", "music1.mp4,music"))
    with LipReader(profile="car", mouth=BOX) as one, LipReader(profile="car", mouth=BOX) as other:
        teachers = TableTeacher(one, 25), TableTeacher(other, 25)
        with ThreadPoolExecutor(2) as pool:
            runs = pool.map(lambda each: [o for row in rows for o in each.teach(row)], teachers)
            kinds = sorted(type(outcome).__name__ for run in runs for outcome in run)
    assert kinds == ["Added", "Added", "Known", "Known"]
    assert [take.text for take in profile.takes()] == ["home", "music"]


@pytest.mark.parametrize(
    ("seconds", "codec", "arguments"),
    [
        (2, "libx264", "hello"),
        (11, "libx264", "hello"),
        (4, "ffv1", "hello"),
        (4, "ffv1", "hello --countdown 5"),
        (4, "libx264", "--talk 3"),
        (2, "libx264", "--from"),
    ],
)
def test_a_source_that_repeats_one_frame_is_called_frozen(tmp_path, seconds, codec, arguments):
    picture = drawn.script("call home")[0][0].pixels

    def with_usual_settings(stream):
        stream.codec_context.options.pop("x264-params", None)

    frames = [picture] * (25 * seconds)
    video = write_video(tmp_path / "a.mkv", frames, codec=codec, prepare=with_usual_settings)
    rest = (
        [table(tmp_path, tmp_path, "a.mkv,hello")] if arguments == "--from" else ["--source", video]
    )
    done = CliRunner().invoke(
        app, ["teach", "--mouth", "full", *arguments.split(), *map(str, rest)]
    )
    assert done.exit_code == 1
    assert "The picture is frozen" in done.stderr.splitlines()[-1]


def test_a_still_face_is_not_called_frozen(clips, tmp_path):
    done = CliRunner().invoke(app, ["teach", "--from", str(table(tmp_path, clips, "still.mp4,hi"))])
    assert "the lips do not move" in done.stderr


def test_filters_choose_rows_and_twins_are_warned_of(cli, clips, tmp_path):
    rows = [
        *(
            f"home{take}.mp4,{text},ann,train"
            for take, text in enumerate(["home", "home", "roam"], 1)
        ),
        "music1.mp4,music,ann,train",
        "music2.mp4,music,ann,test",
        "music3.mp4,music,bob,train",
    ]
    path = table(tmp_path, clips, *rows, header="path,text,speaker,split")
    done = cli("teach", "--from", path, "--mouth", BOX, "--speaker", "ann", "--split", "train")
    assert [phrase.takes for phrase in Profile.open("default").phrases()] == [2, 1, 1]
    assert any("home" in line and "roam" in line for line in done.stderr.splitlines())
    assert "there are: ann, bob" in cli("teach", "--from", path, "--speaker", "eve").stderr


def test_a_bad_take_is_warned_of_with_the_way_to_remove_it(cli, clips, tmp_path):
    rows = ["home1.mp4,home", "home2.mp4,home", "music1.mp4,music", "music2.mp4,music"]
    path = table(tmp_path, clips, *rows, "music3.mp4,home")
    done = cli("teach", "--profile", "my car", "--from", path, "--mouth", BOX)
    assert done.returncode == 0
    assert 'take 5 of "home"' in done.stderr
    assert "lipedge profile remove 'my car' --take ID" in done.stderr


def test_piped_phrases_are_prompted_for_in_turn(cli, clips):
    source = clips / "lesson.mp4"
    done = cli("teach", "--source", source, "--takes", 2, input="call home\n\n[b]stop\n")
    assert done.returncode == 0, done.stderr
    prompts = [line for line in done.stderr.splitlines() if line.startswith("Say:")]
    assert prompts == ["Say: call home"] * 2 + ["Say: [b]stop"] * 2
    with LipReader() as reader:
        assert reader.read(clips / "music1.mp4").text == "[b]stop"


def test_talk_is_recorded_after_a_countdown(cli, clips):
    done = cli("teach", "--talk", 6, "--countdown", 2, "--source", clips / "talk.mp4")
    assert done.returncode == 0, done.stderr
    assert "Next: ordinary talk  2 1\nTalk about anything" in done.stderr
    assert [take.text for take in Profile.open("default").takes()] == [None, None]


def test_a_source_that_ends_early_keeps_its_takes_and_the_intent(cli, clips):
    carried = ["--intent", "phone.call", "--payload", '{"to": "home"}']
    done = cli("teach", "call home", *carried, "--source", clips / "home1.mp4", "--mouth", BOX)
    assert done.returncode == 1
    assert "has ended" in done.stderr
    assert Profile.open("default").phrases() == [
        Phrase("call home", "phone.call", {"to": "home"}, 1)
    ]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_teaching_that_is_stopped_keeps_what_it_reported(clips, tmp_path, how):
    spans = [f"talk.mp4,word,{start / 25},{start / 25 + 1}" for start in range(15, 150)]
    path = table(tmp_path, clips, *spans, header="path,text,start,end")
    command = [sys.executable, "-m", "lipedge", "teach", "--from", path, "--mouth", BOX, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as teaching:
        reported = [json.loads(teaching.stdout.readline())["take"] for _ in range(2)]
        teaching.send_signal(how)
        _, errors = teaching.communicate(timeout=120)
    assert (b"stopped early" in errors) == (how == signal.SIGINT)
    assert [take.id for take in Profile.open("default").takes()][:2] == reported


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ([], 2, "name what to teach"),
        (["stop", "--from", "clips.csv"], 2, "--from"),
        (["clips.csv"], 2, "looks like a file"),
        (list(map(str, range(201))), 1, "limit of 200"),
        (["stop", "go", "--intent", "a"], 2, "one command"),
        (["stop", "--payload", "{on: 1}"], 2, "not JSON"),
        (["stop", "--source", "{clips}/still.mp4", "--mouth", BOX], 1, "has ended"),
    ],
)
def test_teaching_nothing_leaves_no_profile(cli, clips, arguments, status, cause):
    done = cli("teach", *(part.replace("{clips}", str(clips)) for part in arguments), input="")
    assert (done.returncode, list_profiles()) == (status, [])
    assert cause in done.stderr


def test_a_damaged_profile_is_not_taught(cli, clips, tmp_path):
    path = Profile.open("car", create=True).path
    path.write_bytes(damaged := path.read_bytes()[:5000])
    done = cli("teach", "--profile", "car", "--from", table(tmp_path, clips, "home1.mp4,home"))
    assert (done.returncode, path.read_bytes()) == (1, damaged)
    assert "is damaged" in done.stderr


def test_a_pattern_is_taught_by_its_parts_and_then_its_values(cli, clips):
    teach = ["teach", "--source", clips / "lesson.mp4", "--mouth", BOX, "--takes", "2"]
    done = cli(*teach, "ring {name}", "--intent", "phone.call")
    assert done.returncode == 0, done.stderr
    assert f"lipedge teach --profile default --mouth {BOX} --slot name VALUE" in done.stderr
    assert cli(*teach, "--slot", "name", "mum", "dad").returncode == 0
    contents = Profile.open("default").contents()
    (pattern,) = contents.patterns
    assert (pattern.intent, contents.is_readable(pattern)) == ("phone.call", True)
    assert [value.text for value in contents.taught_values("name")] == ["mum", "dad"]


@pytest.mark.parametrize(("answer", "opposite"), [("y", [None]), ("n", [])])
def test_a_new_commands_opposite_is_offered_once(monkeypatch, answer, opposite):
    frames, _ = drawn.script("lights on", 0.5, "lights off", 0.5)
    monkeypatch.setattr(camera, "open_source", lambda *_, **__: drawn.Played(frames, live=True))
    monkeypatch.setattr(teach_display, "at_terminal", lambda: True)
    teach = ["teach", "lights on", "--takes", "1", "--countdown", "0"]
    teach += ["--mouth", ",".join(map(str, drawn.BOX))]
    done = CliRunner().invoke(app, teach, input=answer)
    assert done.exit_code == 0, done.output
    assert ("--not-a-command -- 'lights off'" in done.output) == (answer == "n")
    assert [take.text for take in Profile.open("default").takes()] == ["lights on", *opposite]
    assert "lights off" not in CliRunner().invoke(app, teach).output


def test_only_what_a_set_or_a_speaker_lacks_is_recorded(cli, clips, tmp_path):
    apply_set("default", parse_set('[[commands]]\nsay = "(call home | stop music)"'))
    rows = table(tmp_path, clips, "home1.mp4,call home", "home2.mp4,other words")
    teach = ["teach", "--missing", "--mouth", BOX]
    cli(*teach, "--from", rows, "--speaker", "ada")
    done = cli(*teach, "--takes", 1, "--source", clips / "music1.mp4")
    assert done.returncode == 0, done.stderr
    assert "Nothing is missing" in cli(*teach).stdout
    cli(*teach, "--takes", 1, "--source", clips / "music2.mp4", "--speaker", "Ada")
    takes = [(take.text, take.speaker) for take in Profile.open("default").takes()]
    assert takes == [("call home", "ada"), ("stop music", None), ("stop music", "ada")]


def test_a_table_gives_speakers_intents_and_payloads(cli, clips, tmp_path):
    rows, header = (
        ["home1.mp4,home,ada,,", "home2.mp4,Home,bo,go.home,5"],
        "path,text,speaker,Intent,payload",
    )
    done = cli("teach", "--mouth", BOX, "--from", table(tmp_path, clips, *rows, header=header))
    assert done.returncode == 0, done.stderr
    profile = Profile.open("default")
    assert profile.phrases() == [Phrase("home", "go.home", 5, 2)]
    assert profile.contents().speakers == ["ada", "bo"]
    done = cli(
        "teach", "--from", table(tmp_path, clips, *rows, "home3.mp4,home,,x,", header=header)
    )
    assert "the intent 'x', but an earlier row gives it 'go.home'" in done.stderr
    assert len(profile.takes()) == 2
