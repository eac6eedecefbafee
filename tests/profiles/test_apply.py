import shutil

import pytest

from lipedge.profiles import (
    Profile,
    ProfileError,
    apply,
    apply_set,
    list_profiles,
    merge_profiles,
    set_of,
)
from lipedge.profiles.command_set import parse_set, set_toml
from tests.fixtures.make_profile import FORMAT_1

CAR = """
language = "en"
wake = "hello car"

[slots]
name = { mum = "+44 20 7946 0000", "the office" = 101 }
degrees = "16..18"

[[commands]]
say = ["call {name}", "[please] ring {name}"]
intent = "phone.call"

[[commands]]
say = "(answer | pick up)"
intent = "phone.answer"
payload = { speaker = true }
contexts = ["ringing"]

[[commands]]
say = "set to {degrees} degrees"
"""


def follow(text, name="car", **options):
    return apply_set(name, parse_set(text), **options)


def says(*texts, top=""):
    return top + "".join(f'\n[[commands]]\nsay = "{text}"' for text in texts)


def commands(profile):
    return [phrase.text for phrase in profile.phrases() if phrase.command]


def dumped(profile):
    return set_toml(set_of(profile.contents()))


def test_each_run_of_words_is_one_part_to_record(car, noise):
    car.add_take("please", noise(8), rate=25, tracked=True)
    car.add_take("ring", noise(9), rate=25, tracked=True)
    contents = follow(CAR).contents
    assert contents == car.contents()
    assert {phrase.text for phrase in contents.missing()} == {
        *("answer", "pick up", "hello car", "call", "please ring", "set to", "degrees"),
        *("mum", "the office", "sixteen", "seventeen", "eighteen"),
    }
    assert commands(car) == ["answer", "pick up"]
    answer = car.phrase("pick up")
    assert (answer.intent, answer.payload) == ("phone.answer", {"speaker": True})
    assert (answer.contexts, contents.contexts) == (("ringing",), ["ringing"])
    assert [value.value for value in contents.slots["degrees"]] == [16, 17, 18]
    assert contents.phrases[contents.wake].text == "hello car"


def test_a_phrase_that_left_the_set_keeps_its_takes_and_can_come_back(car):
    takes = car.takes()
    follow(CAR)
    follow(says("stop"))
    assert (commands(car), car.patterns(), car.slots()) == (["stop"], [], {})
    assert (car.takes(), car.contents().wake, car.phrase("answer").command) == (takes, None, False)
    follow(says("Lights on"))
    back = car.phrase(2)
    assert (back.text, back.takes, back.intent, back.command) == ("Lights on", 1, None, True)


def test_only_what_differs_is_reported(car):
    follow(CAR)
    ids = [pattern.id for pattern in car.patterns()]
    changed = CAR.replace("101", "101.0").replace('["ringing"]', "[]").replace("| pick up", "")
    changes = [(each.kind, each.name, each.after) for each in follow(changed).differences]
    assert changes == [
        ("command", "answer", 'intent phone.answer, payload {"speaker": true}'),
        ("command", "pick up", None),
        ("value", "{name} the office", "101.0"),
    ]
    assert [pattern.id for pattern in car.patterns()] == ids


def test_a_dry_run_and_a_refused_set_touch_no_file(car):
    before = car.path.read_bytes()
    too_many = says("{n}", top='slots.n = "1..201"')
    for name in ("car", "new"):
        assert follow(CAR, name, dry_run=True).differences
        with pytest.raises(ProfileError, match="201 parts to record, past a profile's limit"):
            follow(too_many, name)
    assert (car.path.read_bytes(), list_profiles()) == (before, ["car"])


def test_untaught_phrases_that_left_make_room_and_taught_ones_never_do(car, monkeypatch):
    monkeypatch.setattr(apply, "MAX_PHRASES", 4)
    follow(says("a", "b"))
    follow(says("c"))
    assert [phrase.text for phrase in car.phrases()] == ["call home", "lights on", "b", "c"]
    with pytest.raises(ProfileError, match="no room for 3 more"):
        follow(says("x", "y", "z"))


def test_words_that_commands_share_are_recorded_once():
    top = 'slots = { who = ["Home", "mum"], where = ["home"] }'
    contents = follow(says("call {who}", "Call {where} again", "call", top=top)).contents
    assert [phrase.text for phrase in contents.needed()] == ["call", "Home", "mum", "again"]
    assert [each.value for each in contents.slots["where"]] == ["home"]


def test_a_filled_pattern_that_was_taught_whole_stays_a_way_to_say_it(car):
    car.set_intent("call home", "old")
    follow(says("call {who}", top='slots.who = ["home"]'))
    assert (commands(car), car.phrase("call home").intent) == (["call home"], None)
    assert "call home" not in dumped(car)


def test_words_with_a_meaning_for_each_context_are_one_part():
    text = says("back") + '\nintent = "a"' + says("back") + '\nintent = "b"\ncontexts = "menu"'
    contents = follow(text).contents
    assert [phrase.text for phrase in contents.needed()] == ["back"]
    assert [(p.intent, p.contexts) for p in contents.patterns] == [("a", ()), ("b", ("menu",))]
    profile = Profile.open("car")
    assert follow(dumped(profile)).differences == []
    assert profile.change_pattern(2, "back", "c").contexts == ("menu",)
    follow(says("back"))
    assert (commands(profile), profile.patterns()) == (["back"], [])


@pytest.mark.parametrize("made", ["from a set", "by hand", "format-1", "format-2", "format-3"])
def test_applying_a_dump_changes_nothing(made, car, noise):
    if made == "from a set":
        follow(CAR)
        assert 'degrees = "16..18"' in dumped(car)
    elif made == "by hand":
        for seed, text in enumerate(["turn", "on", "radio (FM)", "turn on", "now"], 10):
            car.add_take(text, noise(seed), rate=25, tracked=True)
        car.add_values("what", {"radio (FM)": {"band": None}})
        car.add_pattern("call home on {what}")
        car.add_pattern("turn on", "power")
        car.set_wake("now")
    else:
        shutil.copy(FORMAT_1.with_name(f"{made}.lipedge"), car.path)
    before = car.path.read_bytes()
    assert follow(dumped(car)).differences == []
    assert car.path.read_bytes() == before
    follow(dumped(car), "other")
    assert sorted(dumped(Profile.open("other")).split("\n")) == sorted(dumped(car).split("\n"))


def test_merged_takes_remember_their_speakers_who_can_be_removed(car, noise):
    follow(says("call home", "lights on", top='wake = "hi"'))
    car.learn("call home", noise(20), yes=True, rate=25, tracked=True)
    bob = Profile.open("bob", create=True)
    bob.add_take("Call home!", noise(10), rate=25, tracked=True)
    bob.add_take("secret", noise(11), rate=25, tracked=True, speaker="Eve")
    merged = merge_profiles("fleet", ["car", "bob"])
    assert [(each.added, each.new_phrases) for each in merged] == [(4, []), (2, ["secret"])]
    fleet = Profile.open("fleet")
    assert (dumped(fleet), fleet.contents().learnt) == (dumped(car), ())
    assert [take.speaker for take in fleet.takes()] == ["car"] * 4 + ["bob", "Eve"]
    assert (fleet.phrase("call home").takes, fleet.crops(5).tobytes()) == (3, noise(10).tobytes())
    assert [phrase.text for phrase in fleet.contents().missing("Bob")] == ["lights on", "hi"]
    assert merge_profiles("fleet", ["bob"])[0].known == 2
    assert fleet.remove_speaker("CAR") == 4
    assert fleet.contents().speakers == ["bob", "Eve"]
    with pytest.raises(ProfileError, match="there are: bob, Eve"):
        fleet.remove_speaker("car")


def test_a_merge_that_fails_adds_nothing(car, noise, monkeypatch):
    Profile.open("bob", create=True).add_take("a", noise(10), rate=25, tracked=True)
    monkeypatch.setattr("lipedge.profiles.tables.MAX_TAKES", 4)
    for into, others in [("fleet", ["car", "bob"]), ("bob", ["car"])]:
        with pytest.raises(ProfileError, match="which is the limit"):
            merge_profiles(into, others)
    with pytest.raises(ProfileError, match="into itself"):
        merge_profiles("bob", ["Bob"])
    assert (list_profiles(), len(Profile.open("bob").takes())) == (["bob", "car"], 1)
