import numpy as np
import pytest

from lipedge.control import commands
from lipedge.control.editor import ProfileEditor
from lipedge.core.errors import LipedgeError

PAIN = "I am in pain"


@pytest.fixture
def editor(profile):
    editor = ProfileEditor(profile, tracked=True)
    for seed, text in enumerate([PAIN, "yes please"]):
        editor.add_take(text, crops(seed))
    return editor


def crops(seed):
    return np.random.default_rng(seed).integers(0, 256, (6, 48, 72), np.uint8)


def apply(editor, kind, **fields):
    return editor.apply(kind(profile="own", **fields))


@pytest.mark.parametrize("keep", [True, False])
@pytest.mark.parametrize("as_value", [True, False])
def test_a_command_becomes_only_a_part_if_the_user_says_so_and_returns(editor, keep, as_value):
    profile = editor.profile
    kind, fields = commands.AddPattern, {"text": f"{PAIN} {{where}}"}
    if as_value:
        profile.add_pattern("tell them {what}")
        kind, fields = commands.SetValue, {"slot": "what", "phrase": PAIN, "value": ""}
    before = profile.contents()
    assert apply(editor, kind, **fields).asks == (PAIN,)
    assert profile.contents() == before

    apply(editor, kind, **fields, keep_commands=keep)
    assert profile.phrase(PAIN).command == keep
    restarted = ProfileEditor(profile, tracked=True)
    removed = apply(restarted, commands.RemovePattern, pattern=profile.patterns()[0].id)
    assert (removed.restored, profile.phrase(PAIN).command) == ([] if keep else [PAIN], True)


def test_a_part_that_was_never_a_command_does_not_become_one(editor):
    apply(editor, commands.AddPattern, text="call {name}")
    editor.add_take("call", crops(5))
    apply(editor, commands.RemovePattern, pattern=1)
    assert not editor.profile.phrase("call").command


def test_a_slot_is_renamed_in_its_values_and_every_pattern(editor):
    profile = editor.profile
    profile.add_pattern("from {citty:start} to {citty}", "go")
    profile.add_values("citty", {"yes please": 7})
    profile.add_values("other", [PAIN])
    with pytest.raises(LipedgeError, match="already"):
        apply(editor, commands.RenameSlot, slot="citty", to="other")
    apply(editor, commands.RenameSlot, slot="citty", to="{city}")
    (pattern,) = profile.patterns()
    assert (pattern.text, pattern.intent) == ("from {city:start} to {city}", "go")
    values = {slot: [each.value for each in values] for slot, values in profile.slots().items()}
    assert values == {"city": [7], "other": [PAIN]}


def test_an_edit_with_one_bad_field_changes_nothing(editor):
    before = editor.profile.contents()
    take = editor.add_take(commands.Draft(text="Yes please!"), crops(7))
    with pytest.raises(LipedgeError, match="already"):
        apply(editor, commands.RewordPhrase, phrase=1, takes=(take,))
    with pytest.raises(LipedgeError, match="intent"):
        apply(editor, commands.EditPhrase, phrase=1, text="it hurts", intent="no spaces")
    assert editor.profile.contents() == before


def test_a_deleted_take_returns_with_its_speaker(editor):
    take = editor.add_take(PAIN, crops(5), "Ben")
    for kind, fields in [
        (commands.RemoveTake, {"take": take}),
        (commands.RemovePhrase, {"phrase": editor.profile.phrase(PAIN).id}),
    ]:
        change = apply(editor, kind, **fields).change
        assert editor.profile.contents().speakers == []
        apply(editor, commands.Undo, change=change)
        assert editor.take(take).speaker == "Ben"
