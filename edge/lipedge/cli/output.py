"""Results go to stdout. Logs, errors and progress go to stderr."""

import json
import logging
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from rich.console import Console, ConsoleOptions, RenderableType
from rich.progress import track
from rich.segment import Segment

_Item = TypeVar("_Item")

# Control characters but for tab and newline, and the marks that reverse the direction of text.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202d\u202e]")


def printable(text: str) -> str:
    """A file's name may hold escape codes, which a terminal would obey."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


class PlainConsole(Console):
    """File names and words are the user's, so nothing in them is taken for markup or a code."""

    def __init__(self, *, stderr: bool = False) -> None:
        super().__init__(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def render(
        self, renderable: RenderableType, options: ConsoleOptions | None = None
    ) -> Iterable[Segment]:
        for segment in super().render(renderable, options):
            yield segment if segment.control else Segment(printable(segment.text), segment.style)


stdout, stderr = PlainConsole(), PlainConsole(stderr=True)


class StderrHandler(logging.Handler):
    """Prints above a progress bar, not through it."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        stderr.print(prefix + record.getMessage())


def at_terminal() -> bool:
    """Whether someone is there to answer a question."""
    return bool(sys.stdin and sys.stdin.isatty() and stderr.is_terminal)


def print_error(error: Exception) -> None:
    cause = str(error)
    if isinstance(error, OSError) and error.filename:
        cause = f"cannot use {error.filename}: {error.strerror}"
    stderr.print(f"error: {cause}", style="red")


def print_json(fields: Mapping[str, object]) -> None:
    print(json.dumps(fields), flush=True)


def describe(text: str | None) -> str:
    """For people. The best guess is left out, so that a wrong one is never taken for an answer."""
    return text or "(not sure)"


def steps(items: Sequence[_Item], title: str) -> Iterable[_Item]:
    """A bar on a terminal, and one line in a log."""
    if not stderr.is_terminal:
        stderr.print(title)
        return items
    return track(items, title, console=stderr, transient=True)
