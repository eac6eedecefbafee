"""What to say next. The table and its clips are the record of progress, for a new run too."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lipedge.core.errors import DatasetError
from lipedge.files.clips import append_row, check_cell, open_table
from lipedge.files.text import words_of
from lipedge.tools.record.layout import TABLE_FILE, clip_path

SECONDS_PER_LETTER = 0.1
SECONDS_PER_SIGN = 0.8  # for an entry with no letters, such as an emoji

_COLUMNS = ("path", "text", "speaker", "take")


@dataclass(frozen=True, slots=True)
class Prompt:
    text: str
    take: int

    @property
    def seconds(self) -> float:
        return SECONDS_PER_LETTER * sum(map(str.isalnum, self.text)) or SECONDS_PER_SIGN


class PromptQueue:
    """Every word once, in shuffled order, then every word again in another, `takes` times."""

    def __init__(self, words: Sequence[str], takes: int, folder: Path, speaker: str) -> None:
        if not re.fullmatch(r"\w[\w-]{0,39}", speaker):
            raise DatasetError(f"a speaker's name is letters, digits, - and _, not {speaker!r}")
        for word in words:
            check_cell(word)
        self.table, self._speaker = folder / TABLE_FILE, speaker
        self._paths = {  # of the takes that have a row
            (words_of(clip.text), clip.take): clip.path
            for clip in open_table(self.table, _COLUMNS)
            if clip.speaker.casefold() == speaker.casefold()
        }
        self._prompts = [
            Prompt(word, take)
            for take in range(1, takes + 1)
            for word in random.Random(f"{speaker}/{take}").sample(words, len(words))
        ]
        self._waiting: list[Prompt] = []
        self.total = len(self._prompts)
        self.last: Prompt | None = None  # the take that a redo would replace
        self.redoing = False
        self.find_missing()

    @property
    def prompt(self) -> Prompt | None:
        return self.last if self.redoing else next(iter(self._waiting), None)

    @property
    def recorded(self) -> int:
        return self.total - len(self._waiting)

    def find_missing(self) -> None:
        """Ask for each take that has no row, or whose clip has been deleted."""
        waiting = set(self._waiting)
        self._waiting += [p for p in self._prompts if p not in waiting and not self._has(p)]

    def path_of(self, prompt: Prompt) -> Path:
        return clip_path(self.table.parent, self._speaker, prompt.text, prompt.take)

    def saved(self, prompt: Prompt) -> None:
        """Its clip is in place."""
        path = self.path_of(prompt)
        if self._paths.get(_key(prompt)) != path:
            relative = path.relative_to(self.table.parent).as_posix()
            cells = relative, prompt.text, self._speaker, str(prompt.take)
            append_row(self.table, dict(zip(_COLUMNS, cells, strict=True)))
            self._paths[_key(prompt)] = path
        if prompt in self._waiting:
            self._waiting.remove(prompt)
        self.last, self.redoing = prompt, False

    def redo(self) -> None:
        self.redoing = self.last is not None

    def skip(self) -> None:
        """Keep the take that was to be redone, or put the prompt off until the end."""
        if not self.redoing:
            self._waiting = self._waiting[1:] + self._waiting[:1]
        self.redoing = False

    def _has(self, prompt: Prompt) -> bool:
        path = self._paths.get(_key(prompt))
        return path is not None and path.exists()


def _key(prompt: Prompt) -> tuple[tuple[str, ...], str]:
    return words_of(prompt.text), str(prompt.take)
