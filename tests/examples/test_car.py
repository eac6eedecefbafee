"""docs/car.md as it is written, with videos for the camera and a broker on a free port."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from lipedge import Profile
from lipedge.demo import DrawnSpeaker
from lipedge.files.clips import read_clips
from tests.footage import write_video

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "car.md").read_text(encoding="utf-8")
SIZE = (320, 240)


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def film(path, script):
    """The driver is in the right half of a 640 × 480 picture."""
    margins = ((120, 120), (320, 0), (0, 0))
    return write_video(path, (np.pad(frame.pixels, margins) for frame in script))


def film_drive(folder):
    speaker, rows = DrawnSpeaker(7, size=SIZE, variation=0.5), read_clips(folder / "drive.csv")
    script = speaker.script([rows[-1].end], pause=0)
    lines = [(row.start + 0.2, "hello car") for row in rows]
    lines += [(row.start + 2.5, row.text.removeprefix("hello car ")) for row in rows]
    for start, text in sorted([*lines, (13.0, "buy me a muffin")]):
        script.add(speaker.saying(text), start)
    return film(folder / "drive.mp4", script)


@contextmanager
def car_program(broker, words, folder):
    """What it prints, from when it has subscribed."""
    broker.watch().send("lipedge/car/availability", "offline", retain=True)
    command = [sys.executable, *words, "--port", str(broker.port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder) as car:
        try:
            lines = map(str.strip, car.stdout)
            assert next(lines) == "the lip reader is offline"
            yield lines
        finally:
            car.kill()


def test_the_example_goes_from_an_empty_folder_to_a_gated_test_drive(broker, cli, tmp_path):
    folder = tmp_path / "empty"
    folder.mkdir()
    shutil.copy(ROOT / "examples" / "car.py", folder)
    commands, settings = blocks("toml")
    (folder / "commands.toml").write_text(commands)
    settings = settings.replace("mqtt://localhost", broker.start().url)
    (folder / "car.toml").write_text(settings, encoding="utf-8")
    (folder / "drive.csv").write_text(*blocks("csv"))
    recording, (program, run), gate = (
        [shlex.split(line)[1:] for line in block.splitlines()] for block in blocks("sh")
    )

    def lipedge(*words, status=0):
        done = cli(*words, cwd=folder)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    for seed, words in enumerate(recording):
        if words[0] == "teach":
            parts = Profile.open(folder / "fleet.lipedge").contents().missing(words[-1])
            lines = [part.text for part in parts for _ in range(2)]
            script = DrawnSpeaker(seed, size=SIZE).script(lines, pause=1.6)
            words += ["--source", write_video(tmp_path / "camera.mp4", (f.pixels for f in script))]
        lipedge(*words)

    drive, sent = film_drive(folder), broker.watch("lipedge/car/command")
    with car_program(broker, program[:-1], folder) as printed:
        events = map(json.loads, lipedge(*run, drive, "--json").splitlines())
        first = next(event for event in events if event["type"] == "utterance")
        assert json.loads(*blocks("json")).items() <= first.items()
        acted = [*iter(printed.__next__, "the lip reader is offline")][1:]
        # A file is read so fast that the context may come too late for "hang up".
        assert (acted[0], acted[-1]) == ("calling +44 20 7946 0000", "opening the left window")
        assert sent.next().payload == b"context call"

    report = [lipedge(*words) for words in gate][-1]
    assert "passed: 3 of 3 commands obeyed" in report
    assert "passed: 0 wrong or false in 3 rows" in report
    assert ElementTree.parse(folder / "drive.xml").find("testsuite").get("failures") == "0"

    (folder / "commands.toml").write_text(commands.replace("hang up", "goodbye"))
    lipedge(*gate[0])
    assert 'Still to record (1): "goodbye"' in lipedge(*gate[1], status=1)


def test_the_program_acts_once_on_a_fresh_command(broker):
    other = broker.start().watch()
    with car_program(broker, ["car.py", "127.0.0.1"], ROOT / "examples") as printed:
        for name, seconds_ago in (("late", 60), ("twice", 0), ("twice", 0), ("last", 0)):
            time = (datetime.now(timezone.utc) - timedelta(seconds=seconds_ago)).isoformat()
            event = {"id": name, "time": time, "intent": "phone.call", "slots": {"name": name}}
            other.send("lipedge/car/events/utterance", json.dumps(event))
        assert [next(printed), next(printed)] == ["calling twice", "calling last"]
