"""Teaches the rows of a `clips.csv`."""

import itertools
import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from lipedge.control.teaching import TALK_PIECE
from lipedge.core.errors import DatasetError, LipedgeError, NoFaceError, TakeError
from lipedge.core.frame import Pixels
from lipedge.crops.activity import RATE
from lipedge.files.clips import Clip
from lipedge.profiles import ProfileError, phrase_key, phrase_text
from lipedge.profiles.rows import digest
from lipedge.profiles.values import check_intent, payload_json, speaker_name
from lipedge.reader import LipReader
from lipedge.sources import between, open_clip
from lipedge.tools.teach import Added, Failed, Known, Outcome

log = logging.getLogger(__name__)


def check_meanings(clips: Sequence[Clip]) -> None:
    """One row of a phrase may give its intent and payload, or several may give the same."""
    seen: dict[tuple[str, str], object] = {}
    for clip in clips:
        try:
            check_intent(clip.intent or None)
            speaker_name(clip.speaker)
            payload_json(payload := _payload(clip))
        except ProfileError as error:
            raise DatasetError(f"the row of {clip.path}: {error}") from error
        for column, value in (("intent", clip.intent or None), ("payload", payload)):
            if value is None:
                continue
            if not clip.text:
                raise DatasetError(f"the row of {clip.path} has no text, so it takes no {column}")
            if (first := seen.setdefault((phrase_key(clip.text), column), value)) != value:
                raise DatasetError(
                    f"the row of {clip.path} gives {clip.text!r} the {column} {value!r}, "
                    f"but an earlier row gives it {first!r}"
                )


def _payload(clip: Clip) -> object:
    try:
        return json.loads(clip.payload or "null")
    except (ValueError, RecursionError) as error:
        raise ProfileError(f"the payload is not JSON ({error})") from error


class TableTeacher:
    """Each take is on the disk before the next row is read, and none is added twice.

    So a run that was cut short, or a table that has grown, is simply taught again, even by
    two programs at once.
    """

    def __init__(self, reader: LipReader, fps: float, rotate: int = 0) -> None:
        self._reader = reader
        self._editor = reader.controller.taught().named().editor
        self._fps, self._rotate = fps, rotate

    def teach(self, clip: Clip) -> Iterator[Outcome]:
        """A bad clip is an outcome. A profile that cannot be written is an error."""
        try:
            text = phrase_text(clip.text) if clip.text else None
            takes = [self._crops(clip, clip.start, clip.end)] if text else self._talk(clip)
        except LipedgeError as error:
            yield Failed(clip.text or None, str(error))
            return
        if not takes:  # No fault: a table for `eval` lists still faces too.
            log.warning("%s shows no talk to learn from, and was passed over", clip.path)
        for crops in takes:
            outcome = self._add(text, crops, clip.speaker)
            if text and (clip.intent or clip.payload):
                self._editor.profile.update_intent(text, clip.intent or None, _payload(clip))
            yield outcome

    def _add(self, text: str | None, crops: Pixels, speaker: str) -> Outcome:
        number, new = self._editor.add_take_once(text, crops, speaker)
        own = digest(crops)
        same_video = [take for take in self._editor.profile.takes() if take.digest == own]
        if not new:
            spelling = next((take.text for take in same_video if take.id == number), text)
            return Known(spelling, number)
        if others := [take.id for take in same_video if take.id != number]:
            log.warning(
                "takes %d and %d are the same video with different texts. Remove the wrong one.",
                others[0],
                number,
            )
        return Added(text, number, len(crops) / RATE)

    def _crops(self, clip: Clip, start: float | None, end: float | None) -> Pixels:
        return self._reader.take_from(
            clip.path, start=start, end=end, fps=self._fps, rotate=self._rotate
        )

    def _talk(self, clip: Clip) -> list[Pixels]:
        with open_clip(clip.path, fps=self._fps, rotate=self._rotate) as source:
            times = [frame.time for frame in between(source, clip.start, clip.end)]
        pieces = max(1, int((times[-1] - times[0]) / TALK_PIECE))
        cuts = np.linspace(times[0], times[-1], pieces + 1)[1:-1].tolist()
        takes, faceless = [], []
        for start, end in itertools.pairwise([clip.start, *cuts, clip.end]):
            try:
                with suppress(TakeError):  # Talk has pauses, and glances away.
                    takes.append(self._crops(clip, start, end))
            except NoFaceError as error:
                faceless.append(error)
        if len(faceless) == pieces:
            raise faceless[0]
        return takes
