"""Teaches from a camera at the terminal: prompts each take, and asks again for one that fails."""

from collections.abc import Iterator
from functools import partial
from typing import Protocol

from lipedge.control.controller import Controller
from lipedge.control.teaching import TALK_PIECE, TakePlan
from lipedge.core.errors import SourceError, TakeError
from lipedge.core.events import Stats
from lipedge.core.frame import Frame
from lipedge.pipeline.camera_faults import FROZEN_PICTURE
from lipedge.pipeline.tracking_status import ADVICE
from lipedge.profiles import PhraseRef, Take
from lipedge.sources import Source
from lipedge.tools.teach import Added, Failed, Outcome

TRIES = 3  # failures in a row, after which a phrase is given up
_REPEAT_COUNTDOWN = 1.0  # seconds; a phrase that was just said needs no time to be read


class Prompter(Protocol):
    """Whatever the speaker is looking at. A text of None asks for ordinary talk."""

    def wait(self, reason: str) -> None: ...

    def count_down(self, text: str | None, seconds: int) -> None: ...

    def go(self, text: str | None) -> None: ...


class SourceEndedError(SourceError):
    """A recording ran out before the lesson did."""


class Lesson:
    def __init__(
        self,
        controller: Controller,
        source: Source,
        prompter: Prompter,
        countdown: float,
        speaker: str | None = None,
    ) -> None:
        controller.paused = True
        self._controller = controller
        self._editor = controller.taught().named().editor
        self._source = source
        self._steps = controller.run(source)
        self._prompter = prompter
        self._countdown = countdown
        self._speaker = speaker
        self._ended = self._face_seen = False
        self._now = 0.0

    def teach(self, text: str, takes: int, *, command: bool = True) -> Iterator[Outcome]:
        """Record a phrase until it has `takes` more, or has failed `TRIES` times in a row."""
        label, countdown, failures = text if command else None, self._countdown, 0
        phrase: PhraseRef | None = label
        while takes and failures < TRIES:
            try:
                take = self._record(phrase, TakePlan(countdown, "still"), text)
            except TakeError as error:
                if not self._source.live:
                    # It cannot be asked again, and its next phrase would get this one's text.
                    where = f"{self._source.name}, by {self._now:.1f} s"
                    raise TakeError(f"no good take of {text!r} in {where}: {error}") from error
                countdown, failures = self._countdown, failures + 1
                yield Failed(label, str(error))
            else:
                countdown, failures, takes = min(countdown, _REPEAT_COUNTDOWN), 0, takes - 1
                phrase = take.phrase  # by id from now on, as it may be renamed meanwhile
                yield Added(label, take.id, take.frames / take.rate)

    def hear_talk(self, seconds: float) -> Iterator[Outcome]:
        """Record ordinary talk. Its pauses, and the moments without a face, are left out."""
        pieces = max(1, round(seconds / TALK_PIECE))
        for piece in range(pieces):
            countdown = 0.0 if piece else self._countdown
            try:
                plan = TakePlan(countdown, seconds / pieces)
                take = self._record(None, plan, None, cued=piece > 0)
            except TakeError as error:
                if str(error) == FROZEN_PICTURE:
                    raise
            else:
                yield Added(None, take.id, take.frames / take.rate)

    def _record(
        self, phrase: PhraseRef | None, plan: TakePlan, prompt: str | None, *, cued: bool = False
    ) -> Take:
        """With `cued`, the speaker has been told to begin already."""
        save = partial(self._editor.add_take, phrase, speaker=self._speaker)
        outcome = self._controller.start_take(plan, save, self)
        self._advance()
        while progress := self._controller.teaching.progress:
            self._face_seen |= progress.phase != "waiting"
            if progress.phase == "waiting":
                self._prompter.wait(self._obstacle())
            elif progress.phase == "countdown":
                self._prompter.count_down(prompt, progress.count)
            elif not cued:
                cued = True
                self._prompter.go(prompt)
            self._advance()
        return self._editor.take(outcome.result())

    def _advance(self) -> None:
        if self._ended:
            cause = ""
            if not self._face_seen:
                cause = " and showed no face. If it shows only the mouth, add --mouth full"
            elif self._controller.teaching.freeze.frozen:
                cause = f". {FROZEN_PICTURE}"
            raise SourceEndedError(f"{self._source.name} has ended{cause}")
        self._ended = any(isinstance(event, Stats) for event in next(self._steps))
        if isinstance(frame := self._controller.latest, Frame):
            self._now = frame.time

    def _obstacle(self) -> str:
        if outage := self._controller.outage:
            return outage
        tracking = self._controller.tracking
        advice = [ADVICE[hint] for hint in tracking.hints] if tracking else []
        return " ".join(advice) or "Looking for a face."
