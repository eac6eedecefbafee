"""The one queue through which other threads reach the reading thread, and the way back."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple

from lipedge.control.commands import CommandError, Disconnect, Message, Release
from lipedge.core.futures import settle

STOPPED = "the reader has stopped"

_MAX_WAITING = 1024


class _Sent(NamedTuple):
    command: Message
    sender: Hashable
    outcome: Future[Any]


class CommandQueue:
    def __init__(self) -> None:
        self.closed = False
        self._waiting: list[_Sent] = []
        self._lock = threading.Lock()

    def put(self, command: Message, sender: Hashable) -> Future[Any]:
        """From any thread. Even a full queue takes a command that releases the button."""
        outcome: Future[Any] = Future()
        outcome.set_running_or_notify_cancel()  # A sender that disconnects cannot cancel it.
        with self._lock:
            full = len(self._waiting) >= _MAX_WAITING
            if self.closed:
                outcome.set_exception(CommandError(STOPPED))
            elif full and not isinstance(command, Release | Disconnect):
                outcome.set_exception(CommandError("too many commands are waiting. Try again."))
            else:
                self._waiting.append(_Sent(command, sender, outcome))
        return outcome

    def run(self, obey: Callable[[Message, Hashable], object]) -> None:
        """Give each waiting command to `obey`, and the result or the error to its sender."""
        for command, sender, outcome in self._take_all():
            settle(outcome, partial(obey, command, sender))

    def close(self) -> None:
        self.closed = True
        for sent in self._take_all():
            sent.outcome.set_exception(CommandError(STOPPED))

    def _take_all(self) -> list[_Sent]:
        with self._lock:
            waiting, self._waiting = self._waiting, []
        return waiting
