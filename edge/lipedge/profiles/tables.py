"""The queries on a profile's tables, within one transaction."""

import json
import math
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
from lipedge.profiles.database import absent_tables
from lipedge.profiles.errors import (
    DamagedProfileError,
    DamagedTakeError,
    NotInProfileError,
    ProfileError,
)
from lipedge.profiles.patterns import Pattern, SlotValue, pattern_of
from lipedge.profiles.rows import (
    SUSPENDED,
    ContextsRow,
    LearntRow,
    PatternRow,
    PhraseRow,
    ProfileRow,
    Row,
    SettingsRow,
    SpeakerRow,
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
TakeRowT = TypeVar("TakeRowT", bound=TakeRow)


class Table(Generic[RowT]):
    """Rows that start with an id and end with a checksum."""

    def __init__(
        self,
        database: sqlite3.Connection,
        path: Path,
        name: str,
        row: type[RowT],
        limit: float = math.inf,
    ) -> None:
        self._run, self._path, self._name, self._limit = database.execute, path, name, limit
        self._row: Callable[..., RowT] = row
        self._exists = name not in absent_tables(database)

    def all(self) -> dict[int, RowT]:
        return {cells[0]: self._checked(cells) for cells in self._select("ORDER BY id")}

    def with_damaged(self) -> dict[int, RowT | None]:
        """Like `all`, with None for a damaged row."""
        return {cells[0]: self._parsed(cells) for cells in self._select("ORDER BY id")}

    def get(self, number: int) -> RowT:
        if (row := self.find(number)) is None:
            raise self._missing(number)
        return row

    def find(self, number: int) -> RowT | None:
        return next(map(self._checked, self._with_id(number)), None)

    def __contains__(self, number: int) -> bool:
        """Also if its row is damaged."""
        return bool(self._with_id(number))

    def add(self, row: RowT, number: int | None = None) -> int:
        count = self._run(f"SELECT count(*) FROM {self._name}").fetchone()[0]
        if count >= self._limit:
            raise ProfileError(
                f"the profile {self._path.stem} has {count} {self._name.replace('_', ' ')}, "
                "which is the limit. Remove some, or start another profile."
            )
        number = number or self.next_id()
        self.put(number, row)
        return number

    def next_id(self) -> int:
        last: int | None = self._run(f"SELECT max(id) FROM {self._name}").fetchone()[0]
        return max(len(self.ids_given()), last or 0) + 1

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

    def _with_id(self, number: int) -> list[Any]:
        # As text, so that a number past SQLite's range is simply not found.
        return self._select("WHERE id = ?", str(number))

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


class TakeTable(Table[TakeRowT]):
    """Takes, whose crops are in a second table."""

    @property
    def _crops(self) -> str:
        return self._name.replace("takes", "crops")

    def store(self, number: int, row: TakeRowT, packed: bytes) -> int:
        self.add(row, number)
        stored = [number, zlib.crc32(packed), packed]
        self._run(f"INSERT INTO {self._crops} VALUES (?, ?, ?)", stored)
        return number

    def crops(self, number: int) -> Pixels | None:
        """None if the take is damaged."""
        try:
            row = self.get(number)
        except DamagedProfileError:
            return None
        query = f"SELECT CAST(pixels AS BLOB) FROM {self._crops} WHERE take = ?"
        found = self._run(query, [int(number)]).fetchone()
        return None if found is None else unpack(found[0], row)

    def verify(self) -> set[int]:
        """The ids of the takes whose crops do not match their checksum."""
        query = f"SELECT take, checksum, CAST(pixels AS BLOB) FROM {self._crops}"
        packed = self._run(query) if self._exists else ()
        whole = {take for take, stated, pixels in packed if zlib.crc32(pixels or b"") == stated}
        takes = self.with_damaged().keys()
        if whole - takes and not takes - whole:
            raise DamagedProfileError(self._path, "some crops belong to no take")
        return takes - whole


class Tables:
    def __init__(self, database: sqlite3.Connection, path: Path) -> None:
        # Text that damage has made invalid then fails its own row's checksum, not the whole query.
        database.text_factory = lambda data: data.decode(errors="replace")
        self._run = database.execute
        self._path = path
        self.name = path.stem
        self.phrases = Table(database, path, "phrases", PhraseRow, MAX_PHRASES)
        self.takes = TakeTable(database, path, "takes", TakeRow, MAX_TAKES)
        self.learnt = TakeTable(database, path, "learnt_takes", LearntRow)
        self.speakers = Table(database, path, "take_speakers", SpeakerRow)
        self.settings = Table(database, path, "phrase_settings", SettingsRow)
        self.values = Table(database, path, "slot_values", ValueRow, MAX_VALUES)
        self.patterns = Table(database, path, "patterns", PatternRow, MAX_PATTERNS)
        self.phrase_contexts = Table(database, path, "phrase_contexts", ContextsRow)
        self.pattern_contexts = Table(database, path, "pattern_contexts", ContextsRow)
        self._profile = Table(database, path, "profile_settings", ProfileRow)

    @property
    def profile(self) -> ProfileRow:
        return self._profile.all().get(1, ProfileRow())

    @profile.setter
    def profile(self, row: ProfileRow) -> None:
        self._profile.put(1, row)

    def contents(self, suspects: Collection[int] = ()) -> Contents:
        """The crops of the takes in `suspects` are checked, and no others."""
        rows, settings, own = self.phrases.all(), self.settings.all(), self.profile
        values, patterns = self.values.all().values(), self.all_patterns()
        taught, answered = self.takes.with_damaged(), self.learnt.with_damaged()
        stored = taught | answered
        texts: dict[int | None, str | None] = {None: None} | {n: r.text for n, r in rows.items()}
        used = {row.phrase for row in values} | {n for each in patterns for n in each.phrases}
        if {own.wake, *used, *(row.phrase for row in stored.values() if row)} - texts.keys():
            raise DamagedProfileError(self._path, "it has lost a phrase")
        speakers = self.speakers.with_damaged()
        damaged = {n for n, row in stored.items() if row is None or speakers.get(n, row) is None}
        damaged |= {n for n in suspects if n in stored and self.table_of(n).crops(n) is None}
        names = {number: row.speaker for number, row in speakers.items() if row}
        takes = tuple(
            row.as_take(number, texts[row.phrase], names.get(number))
            for number, row in taught.items()
            if row and number not in damaged
        )
        learnt = tuple(
            row.as_learnt(number, texts[row.phrase])
            for number, row in answered.items()
            if row and number not in damaged
        )
        counts, contexts = Counter(take.phrase for take in takes), _names(self.phrase_contexts)
        phrases = {
            n: _phrase(n, row, settings.get(n, SettingsRow()), counts[n], contexts.get(n, ()))
            for n, row in rows.items()
        }
        slots: dict[str, tuple[SlotValue, ...]] = {}
        for row in values:
            text = rows[row.phrase].text
            value = text if row.value is None else json.loads(row.value)
            slots[row.slot] = (*slots.get(row.slot, ()), SlotValue(row.phrase, text, value))
        lost = tuple(sorted(damaged))
        return Contents(
            phrases, takes, slots, tuple(patterns), lost, learnt, own.wake, own.language
        )

    def all_patterns(self) -> list[Pattern]:
        contexts = _names(self.pattern_contexts)
        return [pattern_of(n, row, contexts.get(n, ())) for n, row in self.patterns.all().items()]

    def settings_of(self, phrase: int) -> SettingsRow:
        return self.settings.find(phrase) or SettingsRow()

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

    def next_take_id(self) -> int:
        return max(self.takes.next_id(), self.learnt.next_id())

    def table_of(self, take: int) -> TakeTable[Any]:
        return self.learnt if take in self.learnt else self.takes

    def add_take(self, row: TakeRow, packed: bytes, speaker: str | None = None) -> int:
        """A take that is taught replaces whatever was learnt from the same crops."""
        for number, learnt in self.learnt.with_damaged().items():
            if learnt and learnt.digest == row.digest:
                self.learnt.remove(number)
        number = self.takes.store(self.next_take_id(), row, packed)
        if speaker:
            self.set_speaker(number, speaker)
        return number

    def set_speaker(self, take: int, name: str) -> None:
        """In the spelling that the person's other takes have, whatever its case."""
        known = (row.speaker for row in self.speakers.with_damaged().values() if row)
        spelling = next((each for each in known if each.casefold() == name.casefold()), name)
        self.speakers.put(take, SpeakerRow(spelling))

    def crops(self, number: int) -> Pixels:
        if (crops := self.table_of(number).crops(number)) is None:
            raise DamagedTakeError(f"take {number} of the profile {self.name} is damaged")
        return crops

    def verify(self) -> set[int]:
        """Read every page. Return the ids of the takes whose crops do not match their checksum."""
        if self._run("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise DamagedProfileError(self._path, "its pages do not fit together")
        self._run("SELECT revision FROM state")
        return self.takes.verify() | self.learnt.verify()


def _names(table: Table[ContextsRow]) -> dict[int, tuple[str, ...]]:
    return {number: tuple(json.loads(row.contexts)) for number, row in table.all().items()}


def _phrase(
    number: int, row: PhraseRow, settings: SettingsRow, takes: int, contexts: tuple[str, ...]
) -> Phrase:
    payload, group = json.loads(row.payload or "null"), settings.group_name
    command, suspended = settings.command == 1, settings.command == SUSPENDED
    return Phrase(row.text, row.intent, payload, takes, number, group, command, suspended, contexts)
