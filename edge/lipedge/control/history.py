"""The latest utterances. They are kept in memory, and never on disk."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from lipedge.core.events import Utterance
from lipedge.core.frame import Pixels

KEPT = 200
CORRECTABLE = 20  # the latest lines, whose crops are kept too
_CHANGES_KEPT = 50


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


@dataclass(frozen=True, slots=True)
class HistoryChange:
    """Lines were removed or renamed. A tab does the same to those that it has from earlier runs."""

    number: int
    profiles: frozenset[Path]  # none for a trained model's lines
    to: Path | None  # the profile's new file, if it was renamed


class History:
    """Any thread may use it."""

    def __init__(self) -> None:
        self.lines: tuple[HistoryLine, ...] = ()  # oldest first
        self.changes: tuple[HistoryChange, ...] = ()
        self._cleared: dict[str, Correction] = {}  # of cleared lines; they can still be undone
        self._lock = threading.Lock()

    def add(self, line: HistoryLine) -> None:
        with self._lock:
            lines = [*self.lines, line][-KEPT:]
            if len(lines) > CORRECTABLE:
                lines[-CORRECTABLE - 1] = replace(lines[-CORRECTABLE - 1], crops=None)
            self.lines = tuple(lines)

    def of(self, profiles: frozenset[Path], after: str | None = None) -> list[HistoryLine]:
        """`after` may be the id of any profile's utterance. An unknown one gives every line."""
        lines = self.lines
        first = next((i + 1 for i, line in enumerate(lines) if line.utterance.id == after), 0)
        return [line for line in lines[first:] if line.profiles <= profiles]

    def find(self, utterance: str) -> HistoryLine | None:
        return next((line for line in self.lines if line.utterance.id == utterance), None)

    def correction(self, utterance: str) -> Correction | None:
        line = self.find(utterance)
        return line.correction if line else self._cleared.get(utterance)

    def set_correction(self, utterance: str, correction: Correction | None) -> None:
        with self._lock:
            self._cleared.pop(utterance, None)
            self.lines = tuple(
                replace(line, correction=correction) if line.utterance.id == utterance else line
                for line in self.lines
            )

    def clear(self, profiles: frozenset[Path]) -> None:
        """Remove the lines that `of` gives."""
        with self._lock:
            self._cleared |= {
                line.utterance.id: line.correction for line in self.of(profiles) if line.correction
            }
            self.lines = tuple(line for line in self.lines if not line.profiles <= profiles)
            self._note(profiles)

    def remove_profile(self, profile: Path) -> None:
        with self._lock:
            self.lines = tuple(line for line in self.lines if profile not in line.profiles)
            self._cleared = {id_: c for id_, c in self._cleared.items() if c.profile != profile}
            self._note(frozenset([profile]))

    def remove_if_deleted(self, profile: Path) -> None:
        if not profile.exists():
            self.remove_profile(profile)

    def remove_deleted(self) -> None:
        """Another program may delete a profile, and later make someone else's under its name."""
        for profile in {each for line in self.lines for each in line.profiles}:
            self.remove_if_deleted(profile)

    def rename_profile(self, old: Path, new: Path) -> None:
        with self._lock:
            self.lines = tuple(_renamed(line, old, new) for line in self.lines)
            self._note(frozenset([old]), new)

    def _note(self, profiles: frozenset[Path], to: Path | None = None) -> None:
        number = self.changes[-1].number + 1 if self.changes else 1
        self.changes = (*self.changes, HistoryChange(number, profiles, to))[-_CHANGES_KEPT:]


def _renamed(line: HistoryLine, old: Path, new: Path) -> HistoryLine:
    if old in line.profiles:
        line = replace(line, profiles=line.profiles - {old} | {new})
    if line.utterance.profile == old.stem:
        line = replace(line, utterance=replace(line.utterance, profile=new.stem))
    if line.speaker == old.stem:
        line = replace(line, speaker=new.stem)
    if line.correction and line.correction.profile == old:
        line = replace(line, correction=replace(line.correction, profile=new))
    return line
