"""A stream's events on stdout, from a thread of its own, so that a full pipe stops nothing else."""

import json
import logging
import queue
import select
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import nullcontext
from typing import Literal

from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from lipedge.control.controller import Controller
from lipedge.control.top_up import TopUp
from lipedge.core.events import Event, Partial, State, StateName, Stats, Utterance, to_json
from lipedge.core.futures import settle
from lipedge.core.reasons import explain, question_about

log = logging.getLogger(__name__)

Style = Literal["text", "json", "quiet"]  # "quiet" prints nothing that was said

MAX_WAIT = 2.0  # seconds that a live event may wait for stdout

_POLL = 0.25  # seconds
_STATES: dict[StateName, str] = {
    "no_face": "no face or mouth in view (check --mouth)",
    "ready": "ready",
    "speaking": "speaking",
    "asleep": "waiting for the wake phrase or the talk button",
    "paused": "paused",
    "camera_lost": "camera lost: trying to get it back",
}


def learning_bar(percent: int) -> RenderableType:
    row = Table.grid(padding=(0, 1))
    row.add_row("Learning the takes", ProgressBar(completed=percent, width=30), f"{percent}%")
    return row


class Terminal:
    """A `live` source's events are dropped if stdout is blocked. A recording's wait for it.

    `teach_command` gives the command line that adds takes to a profile, if one can. With `keys`,
    a question can be answered from the keyboard.
    """

    def __init__(
        self,
        controller: Controller,
        out: Console,
        err: Console,
        *,
        style: Style,
        live: bool,
        teach_command: Callable[..., str] | None = None,
        keys: bool = False,
    ) -> None:
        self._controller, self._out, self._err = controller, out, err
        self._style, self._live = style, live
        self._teach_command, self._keys = teach_command, keys
        self._queue: queue.SimpleQueue[tuple[float, Event] | None] = queue.SimpleQueue()
        # On a terminal, the state and the words so far stand under the utterances.
        self._status = Live(console=out, transient=True, auto_refresh=False)
        self._state = ""
        self._ignored = 0
        self._learnt_percent: int | None = None
        self._offered: TopUp | None = None
        self._blocked = False
        self._outcome: Future[None] = Future()
        self._thread = threading.Thread(
            target=settle, args=(self._outcome, self._work), name="lipedge-terminal", daemon=True
        )

    def __enter__(self) -> "Terminal":
        self._thread.start()
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self._queue.put(None)
        interrupted = error is KeyboardInterrupt
        self._thread.join(2 * MAX_WAIT if self._live or interrupted else None)
        if error is None and self._outcome.done():
            self._outcome.result()

    def after_frame(self, events: Sequence[Event]) -> None:
        if self._outcome.done():
            self._outcome.result()  # such as a pipe whose reader has gone
        for event in events:
            self._queue.put((time.monotonic(), event))

    def _work(self) -> None:
        with self._status if self._style == "text" and self._out.is_terminal else nullcontext():
            while True:
                try:
                    if (item := self._queue.get(timeout=_POLL)) is None:
                        break
                    if self._has_room(since=item[0]):
                        self._print(item[1])
                except queue.Empty:
                    pass
                self._show_notices()
        if self._ignored > 1:
            self._notice(f"{self._ignored} utterances were ignored while asleep.")

    def _has_room(self, since: float) -> bool:
        """Wait for stdout outside a write, which could be neither timed nor given up."""
        if self._style == "quiet":
            return True
        left = since + MAX_WAIT - time.monotonic()
        if (left > 0 or not self._live) and _writable(self._out, max(left, 0.0)):
            self._blocked = False
            return True
        if not self._blocked and _writable(self._err, 0.0):
            fate = "are left out of it" if self._live else "wait for it"
            log.warning("nothing is reading stdout, so events %s. Other outputs go on.", fate)
        self._blocked = True
        return not self._live and _writable(self._out, None)

    def _print(self, event: Event) -> None:
        if self._style == "json":
            print(json.dumps(to_json(event)), file=self._out.file, flush=True)
            return
        match event:
            case Stats(frames=frames, dropped=dropped) if dropped:
                self._notice(f"{dropped} of {frames + dropped} frames came too fast to read")
            case _ if self._style == "quiet":
                pass
            case Utterance():
                self._print_utterance(event)
            case Partial(best=best):
                self._show_state(f"{best or _STATES['speaking']} ...")
            case State(state=state):
                self._show_state(_STATES[state])

    def _print_utterance(self, said: Utterance) -> None:
        # The best guess is kept off stdout, so that a wrong one is never taken for an answer.
        several = len(self._controller.status.profiles) > 1
        whose = f"{said.profile}: " if several and said.text else ""
        self._out.print(whose + (said.text or "(not sure)"))
        if explanation := explain(said):
            self._notice(f"  {' '.join(explanation)}")
        if said.asks and said.best:
            keys = " Press y or n." if self._keys else ""
            self._notice(f"  {question_about(said.best)}{keys}", style="bold")

    def _show_state(self, state: str) -> None:
        self._state = state
        ignored = f"  ({self._ignored} ignored while asleep)" if self._ignored else ""
        percent = self._learnt_percent
        line = Text(state + ignored, style="dim") if percent is None else learning_bar(percent)
        self._status.update(line, refresh=self._status.is_started)

    def _show_notices(self) -> None:
        status = self._controller.status
        if status.ignored and not self._ignored:
            self._notice(
                "Speech was ignored while asleep. First say the wake phrase, or hold the talk "
                "button."
            )
        if (status.ignored, status.learnt_percent) != (self._ignored, self._learnt_percent):
            self._ignored, self._learnt_percent = status.ignored, status.learnt_percent
            if _writable(self._out, 0.0):
                self._show_state(self._state)
        if status.top_up and not self._offered and self._live and self._style == "text":
            self._notice(self._top_up_advice(status.top_up))
        self._offered = status.top_up

    def _top_up_advice(self, offer: TopUp) -> str:
        texts = [phrase.text for phrase in offer.phrases]
        advice = "Several commands were nearly read. A new take of each helps most"
        for member in self._controller.taught().members:
            if member.profile.name == offer.profile and self._teach_command:
                command = self._teach_command(member.profile, "--takes", "1", "--", *texts)
                return f"{advice}. Use the page, or stop this and run: {command}"
        return f"{advice}. On the page, record: {', '.join(texts)}"

    def _notice(self, text: str, style: str = "dim") -> None:
        if _writable(self._err, 0.0):
            self._err.print(text, style=style)


def _writable(console: Console, seconds: float | None) -> bool:
    try:
        return bool(select.select([], [console.file], [], seconds)[1])
    except (OSError, ValueError):  # It is no file, or this is Windows. Then the thread just waits.
        return True
