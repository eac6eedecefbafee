import numpy as np
import pytest

from lipedge.profiles import Profile, ProfileError


def changed(profile, edit):
    with profile.transaction() as draft:
        edit(draft)
    return draft.change


def test_a_failed_transaction_stores_none_of_its_calls(car):
    before = car.contents()
    with pytest.raises(ProfileError, match="already"), car.transaction() as draft:
        draft.remove_take(1)
        draft.rename_phrase("call home", "lights on")
    assert car.contents() == before


def test_a_removed_phrase_returns_whole(car, noise):
    car.set_group("lights on", "Home")
    car.add_values("scene", {"lights on": 7})
    before = car.contents()
    change = changed(car, lambda draft: draft.remove_phrase("lights on"))
    assert (len(car.phrases()), len(car.takes()), car.slots()) == (1, 3, {})
    car.revert(change)
    assert Profile.open(car.path).contents() == before
    assert np.array_equal(car.crops(3), noise(3))


def test_an_undo_keeps_what_was_done_since(car, noise):
    change = changed(car, lambda draft: draft.remove_take(1))
    later = car.add_take("call home", noise(9), rate=25, tracked=True)
    car.revert(change)
    assert [take.id for take in car.takes()] == [1, 2, 3, 4, later]


@pytest.mark.parametrize(
    ("edit", "later"),
    [
        (lambda p: p.remove_take(3), lambda p: p.remove_phrase("lights on")),
        (lambda p: p.remove_phrase("lights on"), lambda p: p.add_phrase("Lights on!")),
        (lambda p: p.remove_pattern(1), lambda p: p.remove_phrase("call home")),
        (lambda p: p.remove_pattern(1), lambda p: p.add_pattern("call home {when}")),
        (lambda p: p.rename_phrase(2, "dim"), lambda p: p.rename_phrase(2, "bright")),
        (lambda p: p.add_phrase("stop"), lambda p: p.add_values("when", ["stop"])),
    ],
)
def test_an_undo_that_conflicts_with_a_later_change_does_nothing(car, edit, later):
    car.add_pattern("call home {when}")
    change = changed(car, edit)
    later(car)
    before = car.contents()
    with pytest.raises(ProfileError, match="no longer be undone"):
        car.revert(change)
    assert car.contents() == before


def test_a_suspended_command_is_no_command_and_remembers_that_it_was_one(car):
    car.suspend_command("call home")
    assert [(each.command, each.suspended) for each in car.phrases()] == [
        (False, True),
        (True, False),
    ]


def test_a_group_has_one_spelling(car):
    car.set_group("call home", "urgent")
    car.set_group("call home", "Urgent")  # It is alone in the group, so this respells that.
    car.set_group("lights on", "URGENT")
    car.add_phrases(["help"], "urgent")
    assert {phrase.group for phrase in car.phrases()} == {"Urgent"}
