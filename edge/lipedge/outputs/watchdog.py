"""Tells systemd that frames are flowing, so that it restarts a reader that has stalled."""

import socket
import time
from collections.abc import Sequence
from contextlib import suppress

from lipedge.control.health import HealthCounters
from lipedge.core.events import Event

_INTERVAL = 0.5  # seconds, which suits any WatchdogSec from 1 up


class Watchdog:
    """`address` is systemd's NOTIFY_SOCKET. See sd_notify(3).

    Without `needs_frames`, a running loop is enough, as a restart cannot start a phone's camera.
    """

    def __init__(self, address: str, health: HealthCounters, *, needs_frames: bool = True) -> None:
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._health = health
        self._needs_frames = needs_frames
        self._frames = 0
        self._due = 0.0
        self._notify(b"READY=1")

    def after_frame(self, events: Sequence[Event]) -> None:
        fresh = self._health.frames > self._frames and self._health.flowing
        if (fresh or not self._needs_frames) and (now := time.monotonic()) >= self._due:
            self._due = now + _INTERVAL
            self._notify(b"WATCHDOG=1")
        self._frames = self._health.frames

    def _notify(self, message: bytes) -> None:
        # If systemd cannot be told, its own timeout is the right outcome.
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices, suppress(OSError):
            notices.sendto(message, socket.MSG_DONTWAIT, self._address)
