"""The latest utterances. They are kept in memory, and never on disk."""

import dataclasses
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from lipedge.core.events import Utterance
from lipedge.core.frame import Pixels

KEPT = 200
CORRECTABLE = 20  # the latest lines, whose crops are kept too


@dataclass(frozen=True, slots=True)
class Correction:
    profile: Path
    take: int
    phrase: int | None  # None: "not a command"
    new_phrase: bool  # whether it brought that phrase into the profile


@dataclass(frozen=True, slots=True)
class HistoryLine:
    utterance: Utterance
    profiles: frozenset[Path]  # whose line it may be
    crops: Pixels | None
    phrases: Mapping[str, int]  # the id of each guess's phrase, in the utterance's profile
    speaker: str | None = None  # the active profile whose takes the face looked most like
    correction: Correction | None = None


class History:
    """Any thread may use it."""

    def __init__(self) -> None:
        self.lines: tuple[HistoryLine, ...] = ()  # oldest first
        self.clears = 0  # how often it was cleared; a page then drops its own older lines too
        self._lock = threading.Lock()

    def add(self, line: HistoryLine) -> None:
        with self._lock:
            lines = [*self.lines, line][-KEPT:]
            if len(lines) > CORRECTABLE:
                lines[-CORRECTABLE - 1] = dataclasses.replace(lines[-CORRECTABLE - 1], crops=None)
            self.lines = tuple(lines)

    def of(self, profiles: frozenset[Path], after: str | None = None) -> list[HistoryLine]:
        """`after` may be the id of any profile's utterance. An unknown one gives every line."""
        lines = self.lines
        first = next((i + 1 for i, line in enumerate(lines) if line.utterance.id == after), 0)
        return [line for line in lines[first:] if line.profiles <= profiles]

    def find(self, utterance: str) -> HistoryLine | None:
        return next((line for line in self.lines if line.utterance.id == utterance), None)

    def set_correction(self, utterance: str, correction: Correction | None) -> None:
        with self._lock:
            self.lines = tuple(
                dataclasses.replace(line, correction=correction)
                if line.utterance.id == utterance
                else line
                for line in self.lines
            )

    def clear(self) -> None:
        with self._lock:
            self.lines = ()
            self.clears += 1

    def remove_profile(self, profile: Path) -> None:
        with self._lock:
            self.lines = tuple(line for line in self.lines if profile not in line.profiles)
