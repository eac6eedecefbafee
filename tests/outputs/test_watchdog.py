import socket

import pytest

from lipedge.control.health import HealthCounters
from lipedge.outputs import watchdog
from lipedge.outputs.watchdog import Watchdog


def test_systemd_is_pinged_only_while_frames_flow(tmp_path, monkeypatch):
    monkeypatch.setattr(watchdog, "_INTERVAL", 0)
    monkeypatch.chdir(tmp_path)  # A socket's path must be short.
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("notify")
        systemd.setblocking(False)
        dog = Watchdog("notify", health := HealthCounters())
        assert systemd.recv(64) == b"READY=1"
        health.count_frame(0.001, dropped=0)
        dog.after_frame([])
        assert systemd.recv(64) == b"WATCHDOG=1"
        dog.after_frame([])  # as during an outage
        with pytest.raises(BlockingIOError):
            systemd.recv(64)
        Watchdog("notify", HealthCounters(), needs_frames=False).after_frame([])
        assert [systemd.recv(64), systemd.recv(64)] == [b"READY=1", b"WATCHDOG=1"]
