import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from typer.testing import CliRunner

from lipedge.cli import app
from lipedge.profiles import Phrase, Profile, ProfileError, list_profiles, profile_path
from tests.fixtures.make_profile import FORMAT_1


@pytest.fixture(autouse=True)
def car(tmp_path, monkeypatch):
    monkeypatch.setenv("LIPEDGE_PROFILES", str(tmp_path))
    return Profile.open(shutil.copy(FORMAT_1, profile_path("car")))


def profile(*arguments, status=0):
    done = CliRunner().invoke(app, ["profile", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.stdout


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_list_goes_on_past_a_damaged_profile():
    profile_path("bad").write_text("not this")
    bad, car = lines(profile("list", "--json", status=1))
    assert "not a lipedge profile" in bad["error"]
    assert (car["profile"], car["phrases"], car["takes"]) == ("car", 3, 7)


def test_show_gives_intents_and_the_ids_of_takes():
    shown = lines(profile("show", "car", "--json"))
    assert [(line["text"], [take["id"] for take in line["takes"]]) for line in shown] == [
        ("call home", [1, 2]),
        ("lights on", [3, 4]),
        ("più volume", [5, 6]),
        (None, [7]),
    ]
    assert (shown[1]["intent"], shown[1]["payload"]) == ("lights.set", {"on": True})
    profile("rename-phrase", "car", "call home", "[red]:smile:")
    assert "[red]:smile: 1 2" in " ".join(profile("show", "car").split())


def test_intent_changes_only_what_is_given(car):
    profile("intent", "car", "Lights on", "--payload", "[1]")
    assert car.phrase("lights on") == Phrase("lights on", "lights.set", [1], 2)
    profile("intent", "car", "lights on", "lamp")
    assert car.phrase("lights on") == Phrase("lights on", "lamp", [1], 2)
    profile("intent", "car", "lights on", "--payload", "NaN", status=2)
    profile("intent", "car", "lights on", status=2)
    profile("intent", "car", "lights on", "--clear")
    assert car.phrase("lights on") == Phrase("lights on", None, None, 2)


def test_a_slip_in_one_removal_removes_nothing(car):
    for slip in (["call home", "cal home"], ["call home", "--take", 1, "--take", 99]):
        with pytest.raises(ProfileError, match="has no"):
            profile("remove", "car", *slip)
    assert len(car.takes()) == 7
    profile("remove", "car", "call home", "--take", 1, "--take", 7)
    assert [take.id for take in car.takes()] == [3, 4, 5, 6]


def test_values_and_a_pattern_make_a_command_with_a_slot(car):
    said = profile("values", "car", "level", "Più volume=11", "call home")
    assert '"call home", "più volume" are no longer commands when said alone' in said
    said = profile("pattern", "car", "set level to {level}", "--intent", "level.set")
    assert "lipedge teach --profile car 'set level to'" in said
    profile("intent", "car", "Set level to {level}", "--payload", "1")
    assert lines(profile("pattern", "car", "--json")) == [
        {
            "id": 1,
            "text": "set level to {level}",
            "intent": "level.set",
            "payload": 1,
            "contexts": [],
            "readable": False,
            "untaught": ["set level to"],
        }
    ]
    shown = lines(profile("show", "car", "--json"))
    assert [line["slots"] for line in shown[:3]] == [{"level": "call home"}, {}, {"level": 11}]
    assert "{level}: più volume = 11, call home" in profile("show", "car")
    profile("alone", "car", "call home")
    profile("group", "car", "Phone", "call home")
    assert (car.phrase("call home").command, car.phrase("call home").group) == (True, "Phone")
    with pytest.raises(ProfileError, match="part of the pattern"):
        profile("remove", "car", "call home", "set level to")
    profile("values", "car", "level", "call home", "--remove")
    profile("remove", "car", "set level to", "set level to {level}")
    assert (len(car.phrases()), len(car.slots()["level"]), car.patterns()) == (3, 1, [])


@pytest.mark.parametrize(
    ("written", "value"),
    [("left", "left"), ('"20"', "20"), ("null", None), ('{"a": "b=c"}', {"a": "b=c"})],
)
def test_a_value_is_json_or_a_plain_word(car, written, value):
    profile("values", "car", "x", f"call home={written}")
    assert car.slots()["x"][0].value == value


def test_a_slip_in_one_value_adds_none(car):
    profile("values", "car", "x", "call home", "lights on={level: 1}", status=2)
    with pytest.raises(ProfileError, match=r"no phrase 'bob'.*lipedge teach"):
        profile("values", "car", "x", "call home", "bob=1")
    assert car.slots() == {}


def test_check_finds_a_take_under_the_wrong_phrase(car):
    [sound] = lines(profile("check", "car", "--json"))
    assert (sound["profile"], sound["alike"], sound["bad_takes"]) == ("car", [], [])
    wrong = car.add_take("call home", car.crops(7), rate=25, tracked=True)
    [found] = lines(profile("check", "car", "--json"))
    assert [take["id"] for take in found["bad_takes"]] == [wrong]
    assert f"take {wrong}" in profile("check", "car").lower()


def test_check_forecasts_each_phrase_at_the_given_sensitivity(car):
    [usual] = lines(profile("check", "car", "--json"))
    [strict] = lines(profile("check", "car", "--json", "--sensitivity", 0))
    assert [each["text"] for each in usual["phrases"]] == [p.text for p in car.phrases() if p.takes]
    assert strict["forecast"]["another_day"] < usual["forecast"]["another_day"]
    assert f"{usual['forecast']['now']:.0%} obeyed now" in profile("check", "car")


def test_check_does_not_call_a_file_with_a_damaged_take_sound(car):
    with closing(sqlite3.connect(car.path)) as opened, opened:
        opened.execute("UPDATE takes SET digest = 'other' WHERE id = 1")
    assert "Damaged: 1 take." in profile("check", "car", status=1)
    assert lines(profile("check", "car", "--json", status=1))[0]["damaged_takes"] == [1]


def test_whole_profiles_are_copied_renamed_rescued_and_deleted(tmp_path):
    profile("copy", "car", tmp_path / "out" / "car.db")
    profile("rename", "car", "van")
    assert "3 phrases, 6 takes" in profile("rescue", tmp_path / "out" / "car.db", "saved")
    assert profile("path", "van") == f"{tmp_path / 'van.lipedge'}\n"
    profile("delete", "van")
    assert list_profiles() == ["saved"]


def test_learnt_takes_are_listed_and_forgotten(car):
    for phrase, yes in [(1, True), (1, False), (2, True)]:
        car.learn(phrase, car.crops(1)[2 * phrase + yes :], yes=yes, rate=25, tracked=True)
    shown = [
        (row["id"], row["text"], row["yes"]) for row in lines(profile("learnt", "car", "--json"))
    ]
    assert shown == [(8, "call home", True), (9, "call home", False), (10, "lights on", True)]
    assert "of (not call home)" in profile("remove", "car", "--take", 9)
    assert "Removed 1 learnt take" in profile("learnt", "car", "--forget", "call home")
    assert "10 lights on yes" in " ".join(profile("learnt", "car").split())
    profile("learnt", "car", "--forget")
    assert (car.contents().learnt, len(car.takes())) == ((), 7)


def test_the_wake_phrase_is_set_shown_and_cleared(car):
    profile("wake", "car", "Lights on")
    assert (profile("wake", "car"), car.contents().wake) == ("Wake phrase: lights on\n", 2)
    profile("wake", "car", "--off")
    assert car.contents().wake is None


def test_a_set_is_applied_checked_and_dumped(car, tmp_path):
    (file := tmp_path / "car.toml").write_text('[[commands]]\nsay = "(call home | più luce)"')
    assert "Would make 3 changes" in profile("apply", "car", file, "--dry-run")
    done = profile("apply", "car", file)
    assert "- command lights on: intent lights.set" in done
    assert "+ command più luce" in done
    assert "2 wordings, which come to 2 parts to record" in done
    assert lines(profile("check", "car", "--json", status=1))[0]["missing"] == ["più luce"]
    assert profile("dump", "car", "--parts") == "call home\npiù luce\n"
    file.write_text(profile("dump", "car"), encoding="utf-8")
    assert lines(profile("apply", "car", file, "--json"))[0]["changes"] == []


def test_a_dump_that_no_set_can_hold_says_so(caplog):
    assert "{N}" in profile("dump", FORMAT_1.with_name("format-1-spellings.lipedge"))
    assert "must be edited before it can be applied" in caplog.text


def test_profiles_are_merged_and_a_speaker_is_removed():
    assert "Added 7 takes from car" in profile("merge", "fleet", "car", "--speaker", "Ada")
    assert "Takes by: Ada (7)" in profile("show", "fleet")
    assert "Removed 7 takes" in profile("remove", "fleet", "--speaker", "ada")
