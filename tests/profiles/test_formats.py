import shutil
from dataclasses import replace

import pytest

from lipedge import LipReader, Utterance
from lipedge.demo import DrawnSpeaker
from lipedge.profiles import Profile, ProfileError, database, rescue_profile
from tests.fixtures.make_profile import FORMAT_1, PHRASES, fill, fill_format_3

SPELLINGS = FORMAT_1.with_name("format-1-spellings.lipedge")
FORMAT_2 = FORMAT_1.with_name("format-2.lipedge")


def test_a_format_1_profile_still_reads_its_phrases(tmp_path):
    path = shutil.copy(FORMAT_1, tmp_path)
    with LipReader(profile=path) as reader:
        events = reader.stream(DrawnSpeaker(8).script([*PHRASES, "be quiet"]))
        heard = [event for event in events if isinstance(event, Utterance) and event.text]
    assert tuple(event.text for event in heard) == PHRASES
    assert (heard[1].intent, heard[1].payload) == ("lights.set", {"on": True})
    assert Profile.open(path).path.read_bytes() == FORMAT_1.read_bytes()


def everything(profile):
    return profile.contents(), [profile.crops(take.id).tobytes() for take in profile.takes()]


@pytest.mark.parametrize("fixture", [FORMAT_1, SPELLINGS, FORMAT_2])
def test_the_first_change_migrates_an_older_format_and_loses_nothing(fixture, tmp_path):
    profile = Profile.open(shutil.copy(fixture, tmp_path))
    before = everything(profile)
    with pytest.raises(ProfileError, match="has no take"):
        profile.remove_take(99)
    assert profile.path.read_bytes() == fixture.read_bytes()
    profile.set_group(1, None)
    assert database.format_of(profile.path) == 3
    assert everything(Profile.open(profile.path)) == before
    assert everything(rescue_profile(fixture, "rescued")) == before


def test_texts_that_only_format_1_allowed_stay_apart_and_usable(tmp_path, noise):
    profile = Profile.open(shutil.copy(SPELLINGS, tmp_path))
    texts = ["打开车窗。", "打开车窗", "set temperature to {N}", "---"]
    assert [take.text for take in profile.takes()] == [*texts, None]
    assert [profile.phrase(text).intent for text in texts[:2]] == [None, "window.open"]
    for text in texts:
        profile.add_take(text, noise(1), rate=25, tracked=True)
    assert [phrase.takes for phrase in profile.phrases()] == [2, 2, 2, 2, 0]


def test_a_format_2_profile_holds_what_was_put_in_it():
    stored = Profile.open(FORMAT_2)
    fill(fresh := Profile.open("fresh", create=True))
    assert replace(stored.contents(), takes=()) == replace(fresh.contents(), takes=())
    assert everything(stored)[1] == everything(fresh)[1]
    assert stored.phrase_once_called("ring").text == "call"


def test_a_format_3_profile_holds_what_was_put_in_it_and_is_rescued_whole():
    stored = Profile.open(FORMAT_1.with_name("format-3.lipedge"))
    fill_format_3(fresh := Profile.open("fresh", create=True))

    def undated(profile):
        contents = profile.contents()
        takes = [replace(take, taught=None) for take in contents.takes + contents.learnt]
        crops = [profile.crops(take.id).tobytes() for take in takes]
        return replace(contents, takes=(), learnt=()), takes, crops

    assert undated(stored) == undated(fresh) == undated(rescue_profile(stored.path, "rescued"))
