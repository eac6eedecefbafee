import json
import logging
import shutil
from contextlib import contextmanager

import pytest

from lipedge import LipReader
from lipedge.control import commands
from lipedge.control.choices import ChoiceStore
from lipedge.demo import DrawnSpeaker
from lipedge.files.atomic import sha256, write_whole
from lipedge.profiles import profile_path, profiles_folder
from tests.drawn import Played, obey


@contextmanager
def started(size=(160, 120), typed=(), **options):
    """A reader after its first few frames, which saves its choices as it stops."""
    with LipReader(profile="anna", **options) as reader:
        choices = ChoiceStore(reader.controller, None, typed)
        choices.restore()
        frames = DrawnSpeaker(size=size).script([-0.3])
        reader.first_events = next(steps := reader.controller.run(Played(frames), [choices]))
        next(steps), next(steps)
        yield reader
        list(steps)


@pytest.fixture
def chosen(anna):
    shutil.copy(anna.path, profile_path("ben"))
    with started() as reader:
        for command in (
            commands.SetRegion(box=(20, 0, 140, 120)),
            commands.UseProfiles(names=("ben",)),
            commands.SetMode(mode="push"),
            commands.SetSensitivity(level=0.25),
            commands.SetWake(text="hey lipedge"),
            commands.Pause(),
        ):
            obey(reader, command)


def test_choices_hold_from_the_first_frame_after_a_restart(chosen, caplog):
    caplog.set_level(logging.INFO)
    for _ in range(2):
        with started(size=(320, 240)) as reader:
            status = reader.controller.status
            assert [event.state for event in reader.first_events] == ["paused"]
            assert (status.profiles, status.push_to_talk) == (("ben",), True)
            assert (status.wake, status.sensitivity) == ("hey lipedge", 0.25)
            assert status.region == (40, 0, 280, 240)
    assert "As chosen earlier: the profile ben; paused; push to talk" in caplog.text


def test_a_changed_setting_wins_over_its_own_choice_and_leaves_the_gates(chosen):
    with started(sensitivity=0.6) as reader:
        status = reader.controller.status
        assert status.sensitivity == 0.6
        assert (status.paused, status.push_to_talk, status.wake) == (True, True, "hey lipedge")


def test_what_is_typed_wins_over_a_choice(anna):
    with started(push_to_talk=True) as reader:
        obey(reader, commands.SetMode(mode="free"))
    for typed, expected in [((), False), (("push_to_talk",), True)]:
        with started(push_to_talk=True, typed=typed) as reader:
            assert reader.controller.status.push_to_talk == expected


def test_a_profile_that_has_gone_is_a_warning(chosen, caplog):
    profile_path("ben").unlink()
    with started() as reader:
        assert (reader.profile.name, reader.paused) == ("anna", True)
    assert "cannot use the profile that was chosen earlier" in caplog.text


@pytest.mark.parametrize("damage", ["the file", "the wake phrase"])
def test_a_gate_that_cannot_be_restored_leaves_the_reader_paused(anna, damage, caplog):
    with started() as reader:
        obey(reader, commands.SetWake(text="hey lipedge"))
    if damage == "the file":
        next(profiles_folder().glob(".choices/*")).write_bytes(b"\0" * 9)
    else:
        anna.remove_phrase("hey lipedge")
    with started() as reader:
        assert reader.paused
    assert "so lipedge is paused" in caplog.text


@pytest.mark.parametrize(("options", "sensitivity"), [({}, 0.25), ({"sensitivity": 0.6}, 0.6)])
def test_choices_that_release_0_2_saved_still_hold(anna, options, sensitivity):
    given = {"paused": False, "push_to_talk": False, "profiles": [str(anna.path)], "wake": None}
    given |= {"sensitivity": 0.5, "region": None, "picture": None}
    name = sha256(json.dumps([None, given]).encode())[:16]
    saved = given | {"wake": "hey lipedge", "sensitivity": 0.25}
    write_whole(profiles_folder() / ".choices" / f"{name}.json", json.dumps(saved).encode())
    with started(**options) as reader:
        status = reader.controller.status
        assert (status.wake, status.sensitivity) == ("hey lipedge", sensitivity)
