"""Other people's takes, under a person's own profile."""

import json

import pytest

from lipedge import LipReader, Profile
from lipedge.profiles import ProfileError, ProfileStack
from tests.drawn import BOX, hear, script, texts

WORDS = ("begin", "connection", "navigation", "previous", "stop")


@pytest.fixture
def fleet(data):
    fleet = Profile.open("fleet", create=True)
    with LipReader(profile=fleet, mouth="full") as reader:
        for speaker in ("F02", "F06", "F08", "F11", "M01", "M07"):
            for word in WORDS:
                crops = reader.take_from(data / "miracl" / speaker / word / "02.mp4")
                fleet.add_take(word, crops, rate=25, tracked=False, speaker=speaker)
    fleet.set_intent("stop", "car.stop")
    return fleet


def said_by(data, takes):
    """Someone who is in no fit, and not among the fleet's speakers."""
    return [(w, data / "miracl" / "M04" / w / f"{take:02}.mp4") for w in WORDS for take in takes]


def test_a_stranger_is_read_and_their_own_takes_help_and_stay_their_own(fleet, data):
    stored = fleet.path.read_bytes()
    with LipReader(profile="me", shared="fleet", mouth="full") as reader:

        def readings():
            return [(w, reader.read(clip, addressed=True)) for w, clip in said_by(data, (8, 9, 10))]

        before = readings()
        for word, clip in said_by(data, (1, 2, 3)):
            reader.answer(reader.read(clip, addressed=True).best == word)
        answered = readings()
        for word, clip in said_by(data, (4,)):
            reader.teach(word, clip)
        taught = readings()
    assert sum(r.best == word and bool(r.text or r.asks) for word, r in before) >= 10
    counts = [sum(r.text == word for word, r in each) for each in (before, answered, taught)]
    assert counts[0] < counts[1] <= counts[2]
    assert all(r.text in (word, None) for word, r in before + answered + taught)
    assert {r.intent for _, r in taught if r.text == "stop"} == {"car.stop"}
    assert Profile.open("me").contents().learnt
    assert fleet.path.read_bytes() == stored


def test_a_profile_of_several_people_learns_from_no_one(fleet, data):
    with LipReader(profile=fleet, mouth="full") as reader:
        asked = []
        for _, clip in said_by(data, (1,)):
            asked.append(reader.read(clip).asks)
            reader.answer(True)
    assert (any(asked), fleet.contents().learnt) == (True, ())


def test_the_shared_profiles_patterns_and_wake_phrase_hold_and_it_is_followed(anna):
    anna.add_values("what", ["lights on"], alone=False)
    anna.add_pattern("call home {what}", "both")
    anna.set_wake("hey lipedge")
    Profile.open("me", create=True).add_phrases(["lights on", "something else"])
    with LipReader(profile="me", shared=anna, mouth=BOX) as reader:
        (sent,) = hear(reader, "call home lights on", 2.0, "hey lipedge", "call home lights on")
        assert (sent.intent, sent.slots, sent.profile) == ("both", {"what": "lights on"}, "me")
        assert reader.read_frames(script("lights on")[0]).reason == "value_alone"
        anna.set_command("lights on", True)
        assert texts(hear(reader, "hey lipedge", "lights on")) == ["lights on"]
        anna.path.unlink()
        reader.controller.learn()
        assert reader.controller.profiles.problem == "the file of the profile anna is missing"


def test_a_profile_cannot_lie_on_itself(anna):
    with pytest.raises(ProfileError, match="both the shared profile"):
        ProfileStack(anna, Profile.open("anna"))


def test_the_command_line_reads_with_a_new_profile(fleet, data, cli):
    clips = [clip for _, clip in said_by(data, (9,))]
    options = "--shared", "fleet", "--profile", "driver", "--mouth", "full", "--json"
    result = cli("read", *clips, *options, "--addressed")
    read = [json.loads(line) for line in result.stdout.splitlines()]
    assert sum(each["best"] == word for each, word in zip(read, WORDS, strict=True)) >= 4
    assert {each["profile"] for each in read} == {"driver"}
