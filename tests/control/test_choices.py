import logging
import shutil
from contextlib import contextmanager

import pytest

from lipedge import LipReader
from lipedge.control import commands
from lipedge.control.choices import ChoiceStore
from lipedge.demo import DrawnSpeaker
from lipedge.profiles import profile_path, profiles_folder
from tests.drawn import Played, obey


@contextmanager
def started(size=(160, 120), **options):
    """A reader after its first few frames, which saves its choices as it stops."""
    with LipReader(profile="anna", **options) as reader:
        choices = ChoiceStore(reader.controller, model=None)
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


def test_other_settings_win_over_earlier_choices(chosen):
    with started(sensitivity=0.6) as reader:
        assert (reader.profile.name, reader.paused) == ("anna", False)


def test_a_choice_that_cannot_be_restored_is_a_warning(chosen, caplog):
    profile_path("ben").unlink()
    with started() as reader:
        assert (reader.profile.name, reader.paused) == ("anna", True)
    assert "cannot use the profile that was chosen earlier" in caplog.text
    next(profiles_folder().glob(".choices/*")).write_bytes(b"\0" * 9)
    with started() as reader:
        assert not reader.paused
    assert "forgotten" in caplog.text
