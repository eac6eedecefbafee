"""The queries on a profile's tables, within one transaction."""

import json
import sqlite3
import zlib
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import astuple, fields
from pathlib import Path
from typing import Any, Generic, TypeVar

from lipedge.core.frame import Pixels
from lipedge.files.text import words_of
from lipedge.profiles.contents import Contents
from lipedge.profiles.database import ADDED_IN_FORMAT_2, stored_format
from lipedge.profiles.errors import (
    DamagedProfileError,
    DamagedTakeError,
    NotInProfileError,
    ProfileError,
)
from lipedge.profiles.patterns import Pattern, SlotValue, pattern_of
from lipedge.profiles.rows import (
    SUSPENDED,
    PatternRow,
    PhraseRow,
    Row,
    SettingsRow,
    TakeRow,
    ValueRow,
    checksum,
    unpack,
)
from lipedge.profiles.values import (
    MAX_PATTERNS,
    MAX_PHRASES,
    MAX_TAKES,
    MAX_VALUES,
    Phrase,
    PhraseRef,
    phrase_key,
    phrase_text,
)

RowT = TypeVar("RowT", bound=Row)


class Table(Generic[RowT]):
    """Rows that start with an id and end with a checksum."""

    def __init__(
        self, database: sqlite3.Connection, path: Path, name: str, row: type[RowT], limit: int
    ) -> None:
        self._run, self._path, self._name, self._limit = database.execute, path, name, limit
        self._row: Callable[..., RowT] = row
        self._exists = name not in ADDED_IN_FORMAT_2 or stored_format(database) > 1

    def all(self) -> dict[int, RowT]:
        return {cells[0]: self._checked(cells) for cells in self._select("ORDER BY id")}

    def with_damaged(self) -> dict[int, RowT | None]:
        """Like `all`, with None for a damaged row."""
        return {cells[0]: self._parsed(cells) for cells in self._select("ORDER BY id")}

    def get(self, number: int) -> RowT:
        # As text, so that a number past SQLite's range is simply not found.
        for cells in self._select("WHERE id = ?", str(number)):
            return self._checked(cells)
        raise self._missing(number)

    def add(self, row: RowT) -> int:
        count, last = self._run(f"SELECT count(*), max(id) FROM {self._name}").fetchone()
        if count >= self._limit:
            raise ProfileError(
                f"the profile {self._path.stem} has {count} {self._name.replace('_', ' ')}, "
                "which is the limit. Remove some, or start another profile."
            )
        number: int = max(len(self.ids_given()), last or 0) + 1
        self.put(number, row)
        return number

    def put(self, number: int, row: RowT) -> None:
        cells = (int(number), *astuple(row))
        stored = [*cells[1:], checksum(cells), cells[0]]
        columns = [*(column.name for column in fields(row)), "checksum"]
        # Not INSERT OR REPLACE, which would delete the rows that refer to this one.
        change = f"UPDATE {self._name} SET {' = ?, '.join(columns)} = ? WHERE id = ?"
        if not self._run(change, stored).rowcount:
            names, marks = ", ".join(columns), ", ".join("?" * len(stored))
            self._run(f"INSERT INTO {self._name} ({names}, id) VALUES ({marks})", stored)

    def remove(self, number: int) -> None:
        if not self._run(f"DELETE FROM {self._name} WHERE id = ?", [str(number)]).rowcount:
            raise self._missing(number)

    def ids_given(self) -> range:
        """Every id that the table has given out."""
        found = self._run("SELECT seq FROM sqlite_sequence WHERE name = ?", [self._name]).fetchone()
        last = found[0] if found else 0
        if not isinstance(last, int):
            raise DamagedProfileError(self._path, f"the count of {self._name} is lost")
        return range(1, last + 1)

    def _select(self, clause: str, *parameters: str) -> list[Any]:
        query = f"SELECT * FROM {self._name} {clause}"
        return self._run(query, parameters).fetchall() if self._exists else []

    def _parsed(self, cells: tuple[Any, ...]) -> RowT | None:
        return self._row(*cells[1:-1]) if checksum(cells[:-1]) == cells[-1] else None

    def _checked(self, cells: tuple[Any, ...]) -> RowT:
        if (row := self._parsed(cells)) is None:
            raise DamagedProfileError(self._path, "a row does not match its checksum")
        return row

    def _missing(self, number: int) -> NotInProfileError:
        noun = self._name[:-1]
        return NotInProfileError(f"the profile {self._path.stem} has no {noun} {number}")


class Tables:
    def __init__(self, database: sqlite3.Connection, path: Path) -> None:
        # Text that damage has made invalid then fails its own row's checksum, not the whole query.
        database.text_factory = lambda data: data.decode(errors="replace")
        self._run = database.execute
        self._path = path
        self.name = path.stem
        self.phrases = Table(database, path, "phrases", PhraseRow, MAX_PHRASES)
        self.takes = Table(database, path, "takes", TakeRow, MAX_TAKES)
        self.settings = Table(database, path, "phrase_settings", SettingsRow, MAX_PHRASES)
        self.values = Table(database, path, "slot_values", ValueRow, MAX_VALUES)
        self.patterns = Table(database, path, "patterns", PatternRow, MAX_PATTERNS)

    def contents(self, suspects: Collection[int] = ()) -> Contents:
        """The crops of the takes in `suspects` are checked, and no others."""
        rows, settings = self.phrases.all(), self.settings.all()
        values, patterns = self.values.all().values(), self.all_patterns()
        stored = self.takes.with_damaged()
        texts: dict[int | None, str | None] = {None: None} | {n: r.text for n, r in rows.items()}
        used = {row.phrase for row in values} | {n for each in patterns for n in each.phrases}
        if (used | {row.phrase for row in stored.values() if row}) - texts.keys():
            raise DamagedProfileError(self._path, "it has lost a phrase")
        takes = tuple(
            row.as_take(number, texts[row.phrase])
            for number, row in stored.items()
            if row and (number not in suspects or self._unpacked(number, row) is not None)
        )
        counts = Counter(take.phrase for take in takes)
        phrases = {n: _phrase(n, row, settings.get(n), counts[n]) for n, row in rows.items()}
        slots: dict[str, tuple[SlotValue, ...]] = {}
        for row in values:
            text = rows[row.phrase].text
            value = text if row.value is None else json.loads(row.value)
            slots[row.slot] = (*slots.get(row.slot, ()), SlotValue(row.phrase, text, value))
        damaged = tuple(sorted(stored.keys() - {take.id for take in takes}))
        return Contents(phrases, takes, slots, tuple(patterns), damaged)

    def all_patterns(self) -> list[Pattern]:
        return [pattern_of(number, row) for number, row in self.patterns.all().items()]

    def settings_of(self, phrase: int) -> SettingsRow:
        try:
            return self.settings.get(phrase)
        except NotInProfileError:
            return SettingsRow()

    def find_phrase(self, text: str) -> int | None:
        """Format 1 let some spellings of one phrase be two phrases, so the closest one is found."""
        phrases = self.phrases.all()
        spellings: tuple[Callable[[str], object], ...] = (str, words_of, phrase_key)
        for spelling in spellings:
            if wanted := spelling(text):
                for number, row in phrases.items():
                    if spelling(row.text) == wanted:
                        return number
        return None

    def phrase_id(self, phrase: PhraseRef) -> int:
        if not isinstance(phrase, str):
            self.phrases.get(phrase)
            return int(phrase)
        if (number := self.find_phrase(phrase)) is None:
            raise NotInProfileError(f"the profile {self.name} has no phrase {phrase!r}")
        return number

    def add_phrase(self, phrase: PhraseRef) -> int:
        """Return the phrase's id, whether or not it is new."""
        if not isinstance(phrase, str):
            return self.phrase_id(phrase)
        if (number := self.find_phrase(phrase)) and self.phrases.get(number).text == phrase:
            return number  # Format 1 allowed some texts that `phrase_text` refuses.
        text = phrase_text(phrase)
        return number or self.phrases.add(PhraseRow(text))

    def add_take(self, row: TakeRow, packed: bytes, number: int | None = None) -> int:
        if number is None:
            number = self.takes.add(row)
        else:
            self.takes.put(number, row)
        self._run("INSERT INTO crops VALUES (?, ?, ?)", [number, zlib.crc32(packed), packed])
        return number

    def crops(self, number: int) -> Pixels:
        try:
            crops = self._unpacked(number, self.takes.get(number))
        except DamagedProfileError:
            crops = None
        if crops is None:
            raise DamagedTakeError(f"take {number} of the profile {self.name} is damaged")
        return crops

    def verify(self) -> set[int]:
        """Read every page. Return the ids of the takes whose crops do not match their checksum."""
        if self._run("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise DamagedProfileError(self._path, "its pages do not fit together")
        self._run("SELECT revision FROM state")
        packed = self._run("SELECT take, checksum, CAST(pixels AS BLOB) FROM crops")
        whole = {take for take, stated, pixels in packed if zlib.crc32(pixels or b"") == stated}
        takes = self.takes.with_damaged().keys()
        if whole - takes and not takes - whole:
            raise DamagedProfileError(self._path, "some crops belong to no take")
        return takes - whole

    def _unpacked(self, number: int, row: TakeRow) -> Pixels | None:
        query = "SELECT CAST(pixels AS BLOB) FROM crops WHERE take = ?"
        found = self._run(query, [int(number)]).fetchone()
        return None if found is None else unpack(found[0], row)


def _phrase(number: int, row: PhraseRow, settings: SettingsRow | None, takes: int) -> Phrase:
    settings, payload = settings or SettingsRow(), json.loads(row.payload or "null")
    group, command = settings.group_name, settings.command == 1
    suspended = settings.command == SUSPENDED
    return Phrase(row.text, row.intent, payload, takes, number, group, command, suspended)
