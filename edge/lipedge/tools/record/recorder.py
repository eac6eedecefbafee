"""Turns presses of a key into takes of the prompts."""

from collections.abc import Hashable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from functools import partial

from lipedge.control.commands import Message
from lipedge.control.controller import Controller
from lipedge.control.teaching import TakePlan
from lipedge.core.errors import LipedgeError
from lipedge.crops.activity import RATE
from lipedge.crops.features import CROP, TRACKED_CROP, FeatureExtractor
from lipedge.engines import EngineLoader
from lipedge.files.atomic import write_whole
from lipedge.pipeline.mouth_stream import MouthStream
from lipedge.pipeline.pipeline import Pipeline
from lipedge.tools.record.capture import ClipCapture
from lipedge.tools.record.prompts import Prompt, PromptQueue
from lipedge.tracking import Tracker

_SPARE_SECONDS = 4.0  # A take may last twice its pace, and this much more.


class RecorderCommand(Message):
    pass


class Press(RecorderCommand):
    """Begin a take of the prompt."""


class Release(RecorderCommand):
    """End it."""


class Redo(RecorderCommand):
    """Prompt for the last take again."""


class Skip(RecorderCommand):
    """Keep the take that was to be redone, or put the prompt off until the end."""


@contextmanager
def open_recorder(
    prompts: PromptQueue,
    tracker: Tracker,
    engine: EngineLoader,
    *,
    tracked: bool,
    faces: bool = False,
) -> Iterator["CorpusRecorder"]:
    mouths = MouthStream(tracker, TRACKED_CROP if tracked else CROP, RATE)
    with closing(FeatureExtractor(engine)) as extractor:
        recorder = CorpusRecorder(prompts, Controller(Pipeline(mouths)), extractor, faces=faces)
        try:
            yield recorder
        finally:
            recorder.controller.close()
            recorder.finish_take()
            prompts.find_missing()


class CorpusRecorder:
    """Used on the controller's thread."""

    def __init__(
        self,
        prompts: PromptQueue,
        controller: Controller,
        extractor: FeatureExtractor,
        *,
        faces: bool = False,
    ) -> None:
        self._prompts, self.controller, self._faces = prompts, controller, faces
        self._extractor = extractor
        self._take: tuple[Prompt, Future[None]] | None = None
        self._problem = ""  # why the last take was not kept
        controller.handlers[RecorderCommand] = self.obey

    def status(self) -> dict[str, object]:
        self.finish_take()
        prompts, prompt = self._prompts, self._prompts.prompt
        return {
            "type": "status",
            "text": prompt and prompt.text,
            "take": prompt and prompt.take,
            "seconds": prompt and prompt.seconds,
            "recorded": prompts.recorded,
            "total": prompts.total,
            "last": prompts.last and prompts.last.text,
            "redoing": prompts.redoing,
            "recording": self._take is not None,
            "problem": self._problem,
            "faces": self._faces,
        }

    def obey(self, command: RecorderCommand, sender: Hashable = None) -> None:
        self.finish_take()
        match command:
            case Release():
                self.controller.teaching.end(sender, at_rest=True)
            case _ if self._take is not None:
                pass
            case Press() if prompt := self._prompts.prompt:
                self._start_take(prompt, sender)
            case Redo():
                self._prompts.redo()
            case Skip():
                self._prompts.skip()

    def _start_take(self, prompt: Prompt, owner: Hashable) -> None:
        capture = ClipCapture(
            self.controller.pipeline.mouths,
            self._extractor,
            faces=self._faces,
            max_seconds=2 * prompt.seconds + _SPARE_SECONDS,
        )
        save = partial(write_whole, self._prompts.path_of(prompt))
        outcome = self.controller.teaching.start(
            lambda: capture, TakePlan(None, "told"), save, owner
        )
        self._take, self._problem = (prompt, outcome), ""

    def give_up(self, reason: str) -> None:
        """Drop the take under way, if there is one. Its prompt stays."""
        if progress := self.controller.teaching.progress:
            self.controller.teaching.cancel(progress.owner, reason)

    def finish_take(self) -> None:
        """Once a take has ended, wait for its clip to be written, and give it its row."""
        if self._take is None or self.controller.teaching.active:
            return
        (prompt, outcome), self._take = self._take, None
        try:
            outcome.result()
            self._prompts.saved(prompt)
        except (LipedgeError, OSError) as error:
            cause = str(error).rstrip(".")
            self._problem = f"Nothing was kept: {cause}{'' if cause.endswith('?') else '.'}"
        self._prompts.find_missing()
