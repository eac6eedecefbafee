"""Answers questions with the keys y and n, while lipedge is in the foreground of a terminal."""

import os
import select
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from lipedge.control.commands import Answer
from lipedge.control.controller import Controller

_KEYS = {"y": True, "n": False}
_POLL = 0.1  # seconds


def has_keyboard() -> bool:
    """A job in the background would be stopped if it touched the terminal."""
    if not os.isatty(0):
        return False
    try:
        return sys.platform == "win32" or os.tcgetpgrp(0) == os.getpgrp()
    except OSError:  # It is not this process's own terminal, so no job control applies.
        return True


@contextmanager
def answering_by_key(controller: Controller) -> Iterator[None]:
    stop = threading.Event()

    def work() -> None:
        while not stop.is_set():
            yes = _KEYS.get(_next_key(stop).lower())
            if yes is not None and (question := controller.question):
                controller.send(Answer(yes=yes, question=question.id))

    thread = threading.Thread(target=work, name="lipedge-keys", daemon=True)
    with _single_keys():
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


if sys.platform == "win32":
    import msvcrt
    from contextlib import nullcontext as _single_keys

    def _next_key(stop: threading.Event) -> str:
        return "" if stop.wait(_POLL) or not msvcrt.kbhit() else msvcrt.getwch()

else:
    import termios
    import tty

    @contextmanager
    def _single_keys() -> Iterator[None]:
        """Keys come without Enter, and are not shown. Ctrl-C still works."""
        settings = termios.tcgetattr(0)
        tty.setcbreak(0)
        try:
            yield
        finally:
            with suppress(termios.error):  # The terminal has gone.
                if has_keyboard():
                    termios.tcsetattr(0, termios.TCSAFLUSH, settings)

    def _next_key(stop: threading.Event) -> str:
        with suppress(OSError):
            if has_keyboard() and select.select([0], [], [], 0)[0] and (key := os.read(0, 1)):
                return key.decode("latin-1")
        stop.wait(_POLL)
        return ""
