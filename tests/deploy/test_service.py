"""The service's command, with each sample configuration, as systemd would run it."""

import configparser
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

from lipedge.demo import DrawnSpeaker
from tests.footage import write_video
from tests.servers import free_port

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="systemd is for Linux")

DEPLOY = Path(__file__).parents[2] / "deploy"


@pytest.mark.parametrize("sample", ["car", "glasses"])
def test_unit_gets_ready_pings_and_stops_cleanly(sample, tracker_models, tmp_path):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(DEPLOY / "lipedge.service")
    _, *arguments = shlex.split(unit["Service"]["ExecStart"])
    # With every commented setting switched on, but for the broker and the sound card.
    lines = (DEPLOY / f"{sample}.toml").read_text().splitlines()
    settings = [line.removeprefix("# ") for line in lines if re.match(r"(# )?\w+ = ", line)]
    config = tmp_path / "lipedge.toml"
    config.write_text(
        "\n".join(line for line in settings if not line.startswith(("mqtt", "speak")))
    )
    arguments[arguments.index("/etc/lipedge/lipedge.toml")] = config
    video, port = tmp_path / "camera.mp4", free_port()
    write_video(video, [next(iter(DrawnSpeaker(size=(640, 480)).take("a"))).pixels] * 20, rate=1)

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0lipedge-test-{port}")
        systemd.settimeout(60)
        command = [
            sys.executable,
            "-m",
            "lipedge",
            *arguments,
            video,
            "--realtime",
            f"--port={port}",
        ]
        environment = os.environ | {"NOTIFY_SOCKET": f"@lipedge-test-{port}"}
        with subprocess.Popen(command, env=environment) as service:
            try:
                assert [systemd.recv(100), systemd.recv(100)] == [b"READY=1", b"WATCHDOG=1"]
                assert urllib.request.urlopen(f"http://127.0.0.1:{port}/bare").status == 200
            finally:
                service.send_signal(signal.Signals[unit["Service"]["WatchdogSignal"]])
    assert service.returncode == 0
