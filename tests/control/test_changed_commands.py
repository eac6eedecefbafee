"""What was begun with a profile does not go on with another, or with an edited command."""

import pytest

from lipedge import LipReader, Profile
from lipedge.control.commands import CommandError, Yes
from tests.control.test_questions import ask
from tests.drawn import BOX, PHRASES, Played, hear, obey, script, texts, utterances


def replace_file(profile, kept=PHRASES, pattern=None):
    """With one of the same takes, whose phrases have other ids."""
    other = Profile.open("other", create=True)
    for take in reversed(profile.takes()):
        if take.text in kept:
            other.add_take(take.text, profile.crops(take.id), rate=take.rate, tracked=False)
    if pattern:
        other.add_values("what", ["lights on"])
        other.add_pattern(pattern)
    other.path.replace(profile.path)


CHANGES = {
    "removed": lambda profile: profile.remove_phrase("call home"),
    "new intent": lambda profile: profile.set_intent("call home", "door.open"),
    "other file": replace_file,
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_question_closes_when_the_commands_change(reader, anna, change):
    ask(reader)
    CHANGES[change](anna)
    reader.controller.learn()
    assert reader.controller.question is None
    with pytest.raises(CommandError, match="no longer open"):
        obey(reader, Yes())


def test_a_question_outlasts_a_new_phrase_or_take(reader, anna):
    ask(reader)
    anna.add_take("another", anna.crops(anna.takes()[0].id)[::-1], rate=25, tracked=False)
    reader.controller.learn()
    assert reader.controller.question.choices == ("call home",)


def test_a_yes_just_after_the_file_was_replaced_teaches_no_other_phrase(anna):
    with LipReader(profile=anna, mouth=BOX) as reader:
        ask(reader)
        replace_file(anna)
        reader.answer(True)
    assert anna.contents().learnt == ()


def test_a_half_said_command_is_not_completed_in_another_file(reader, anna):
    anna.add_values("what", ["lights on"])
    anna.add_pattern("call home {what}")
    frames, (_, value) = script("call home", 2.0, "lights on", 1.0)
    assert texts(reader.stream(Played(frames))) == [None, "call home lights on"]

    def change(frame):
        if frame is frames[round(25 * value.start) - 20]:
            replace_file(anna, pattern="hey lipedge {what}")

    assert texts(reader.stream(Played(frames, change))) == [None, None]


def test_a_command_that_waits_for_a_longer_one_is_not_sent_once_removed(reader, anna):
    anna.add_take("call home now", anna.crops(anna.takes()[0].id)[::-1], rate=25, tracked=False)
    frames, (line,) = script("call home", 3.0)

    def remove(frame):
        if frame is frames[round(25 * (line.end + 0.7))]:
            anna.remove_phrase("call home")
            reader.controller.learn()

    assert [each.reason for each in utterances(reader.stream(Played(frames, remove)))] == [
        "learning"
    ]


@pytest.mark.parametrize("kept", [PHRASES, PHRASES[:2]])
def test_a_profiles_own_wake_phrase_holds_in_another_file_or_pauses(anna, kept):
    anna.set_wake("hey lipedge")
    with LipReader(profile=anna, mouth=BOX) as reader:
        reader.controller.learn()
        replace_file(anna, kept)
        assert hear(reader, "call home", 1.0) == []
        assert reader.controller.status.paused == ("hey lipedge" not in kept)


def test_a_profiles_own_wake_phrase_can_be_turned_off_while_it_is_read(anna):
    anna.set_wake("hey lipedge")
    with LipReader(profile=anna, mouth=BOX) as reader:
        assert hear(reader, "call home", 1.0) == []
        anna.set_wake(None)
        assert texts(hear(reader, "call home", 1.0)) == ["call home"]


def test_a_no_teaches_nothing_if_only_other_speech_was_in_doubt(anna):
    with LipReader(profile=anna, mouth=BOX) as reader:
        assert ask(reader)[0].reason == "after_other_speech"
        reader.answer(False)
    assert anna.contents().learnt == ()
