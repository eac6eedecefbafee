import io
import threading

import pytest
from rich.console import Console

from lipedge import LipReader, Profile
from lipedge.cli import learning
from lipedge.control import learner
from lipedge.demo import DrawnSpeaker
from lipedge.demo.lesson import teach_drawn
from lipedge.recognisers.phrases.takes import TakeLoader

SPEAKER = DrawnSpeaker(0, size=(160, 120))


@pytest.fixture
def profile():
    profile = Profile.open("anna", create=True)
    with LipReader(profile=profile, mouth=SPEAKER.mouth_box) as reader:
        teach_drawn(reader, SPEAKER, ["stop", "open the window"], takes=2)
    return profile


def test_a_slow_start_shows_its_progress_on_a_terminal(profile, monkeypatch):
    shown, features, loaded = threading.Event(), TakeLoader._features, []

    class Screen(io.StringIO):
        def write(self, text):
            if "50%" in text:
                shown.set()
            return super().write(text)

    def held_at_the_second_take(*arguments):
        loaded.append(arguments)
        if len(loaded) == 3:
            shown.wait(30)
        return features(*arguments)

    monkeypatch.setattr(TakeLoader, "_features", held_at_the_second_take)
    monkeypatch.setattr(learner, "_BRIEF", 0)
    screen = Console(file=Screen(), force_terminal=True, _environ={"TERM": "xterm"})
    monkeypatch.setattr(learning, "stderr", screen)
    with LipReader(profile=profile, mouth=SPEAKER.mouth_box) as reader:
        learning.learn_with_progress(reader.controller)
        assert shown.is_set() and not reader.controller.status.learning
