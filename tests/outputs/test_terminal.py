import io
import json
import os
import re
import shlex
import time
from contextlib import suppress
from functools import partial
from types import SimpleNamespace

import pytest
from rich.console import Console

from lipedge import Reading, Utterance
from lipedge.cli.teach_display import teach_command
from lipedge.control.top_up import TopUp
from lipedge.core.events import Reason, UtteranceStamper
from lipedge.core.reasons import EXPLANATIONS
from lipedge.outputs import terminal
from lipedge.outputs.terminal import Terminal
from lipedge.profiles import Phrase, Profile
from lipedge.settings import Settings
from tests.waiting import until


def console(file=None):
    return Console(file=file or io.StringIO(), markup=False, soft_wrap=True)


def controller(**status):
    status = {"profiles": ("anna",), "ignored": 0, "top_up": None, "learnt_percent": None} | status
    members = SimpleNamespace(members=[SimpleNamespace(profile=Profile.open("anna", create=True))])
    return SimpleNamespace(status=SimpleNamespace(**status), taught=lambda: members)


def said(text, **fields) -> Utterance:
    reading = Reading(text, text or "call home", 0.3, **fields)
    return UtteranceStamper().stamp(reading, 0, 1, 1, time.time())


def shown(style, events, **status):
    out, err = console(), console()
    settings = Settings(source="rtsp://me:hunter2@cam/", mouth="full", camera_fps=60)
    teach = partial(teach_command, settings)
    options = {"style": style, "live": True, "teach_command": teach}
    with Terminal(controller(**status), out, err, **options) as output:
        output.after_frame(events)
    return out.file.getvalue(), err.file.getvalue()


def test_every_reason_has_words():
    assert set(EXPLANATIONS) == set(Reason.__args__)


def test_not_sure_is_explained_and_its_guess_stays_off_stdout():
    out, err = shown("text", [said(None, reason="too_close", rival="call {0}")], ignored=2)
    assert out == "(not sure)\n"
    assert '"call home" is too close to "call {0}". Say it again' in err
    assert "2 utterances were ignored" in err


def test_a_top_up_is_offered_once_as_a_command_to_paste():
    offer = TopUp("anna", (Phrase("don't stop", None, None, 3),))
    _, err = shown("text", [said(None), said(None)], top_up=offer)
    (command,) = re.findall("lipedge teach.*", err)
    assert shlex.split(command)[-8:] == [
        *("--mouth", "full", "--camera-fps", "60", "--takes", "1", "--", "don't stop")
    ]
    assert "--profile anna --source" in command
    assert "hunter2" not in command


def test_quiet_prints_nothing_that_was_said():
    offer = TopUp("anna", (Phrase("call home", None, None, 3),))
    events = [said("call home"), said(None, reason="partial_match")]
    assert shown("quiet", events, top_up=offer) == ("", "")


@pytest.mark.parametrize("live", [True, False])
def test_a_full_pipe_holds_up_no_frame_and_gets_no_stale_command(live, monkeypatch, caplog):
    monkeypatch.setattr(terminal, "MAX_WAIT", 0.5)
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    filled = 0
    with suppress(BlockingIOError):
        while True:
            filled += os.write(writing, b"\n" * 4096)
    os.set_blocking(writing, True)
    with os.fdopen(reading) as lines, os.fdopen(writing, "w") as pipe:
        with Terminal(controller(), console(pipe), console(), style="json", live=live) as output:
            output.after_frame([said("stale")])
            until(lambda: "nothing is reading stdout" in caplog.text)
            lines.read(filled)
            output.after_frame([said("fresh")])
        pipe.close()
        assert [json.loads(line)["text"] for line in lines] == ["stale"] * (not live) + ["fresh"]


def test_a_cameras_state_line_shows_how_much_is_learnt():
    screen = Console(file=io.StringIO(), force_terminal=True, _environ={"TERM": "xterm"})
    with Terminal(controller(learnt_percent=43), screen, console(), style="text", live=True):
        until(lambda: re.search("Learning the takes.*43%", screen.file.getvalue()))
