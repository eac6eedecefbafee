"""One profile, to read and to change."""

import json
import logging
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from lipedge.core.frame import Pixels
from lipedge.profiles import database, edits, rows, undo, values
from lipedge.profiles.cache import TakeCache
from lipedge.profiles.contents import Contents
from lipedge.profiles.errors import (
    DamagedProfileError,
    DamagedTakeError,
    NotInProfileError,
    ProfileError,
)
from lipedge.profiles.names import (
    DEFAULT_PROFILE,
    NameOrPath,
    is_path,
    list_profiles,
    profile_path,
)
from lipedge.profiles.patterns import Pattern, SlotValue, pattern_key, slot_name
from lipedge.profiles.tables import Tables
from lipedge.profiles.values import Phrase, PhraseRef, Take, phrase_key, phrase_text, speaker_name

log = logging.getLogger(__name__)

# Seconds after a change within which another may leave the file's times as they are, as on FAT.
_CLOCK_STEP = 3.0


class Profile:
    """Phrases, their takes, slots and patterns. Make one with `Profile.open`.

    Each call is one transaction on whatever file is at `path` then, so any number of threads and
    programs may share a profile. A phrase is named by its id, or by any spelling of its text.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = path.stem
        self._stored_revision: object = None  # as last read from the file
        self._read_at: tuple[int, ...] = ()  # the file's status then, if that was not recent
        self._changes = 0  # made through this object
        self._suspects: frozenset[int] = frozenset()  # takes whose crops were found damaged
        self._warned: set[int] = set()

    @classmethod
    def open(
        cls, profile: NameOrPath, *, create: bool = False, folder: Path | None = None
    ) -> "Profile":
        """Open a profile by name or path, and check the whole file. `folder` holds the names."""
        path = profile_path(profile, folder)
        with database.translating_errors(path, "open"):
            missing = not path.exists()
        if missing and not create:
            raise missing_error(profile, folder)
        if missing:
            database.create(path)
        opened = cls(path)
        with opened._reading() as tables:
            opened._suspects = frozenset(tables.verify())
        opened.contents()  # checks every row, and warns of damaged takes
        return opened

    def revision(self) -> int:
        """Differs after any change, also when the file is replaced, damaged or deleted.

        It never waits and never fails, so it can be asked between two frames.
        """
        try:
            status = self.path.stat()
        except OSError:
            return 0
        stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        if stamp != self._read_at:
            settled = time.time() - max(status.st_mtime, status.st_ctime) > _CLOCK_STEP
            try:
                with database.reading(self.path, wait=0) as opened:
                    self._stored_revision = opened.execute("SELECT revision FROM state").fetchone()
                self._read_at = stamp if settled else ()
            except database.BusyError:
                pass  # Until the file is free, its size and times show any change.
            except ProfileError:
                self._stored_revision = None
        return hash((self._stored_revision, self._changes, stamp))

    def contents(self) -> Contents:
        """The phrases, takes, slots and patterns of one moment."""
        with self._reading() as tables:
            contents = tables.contents(self._suspects)
        for take in set(contents.damaged_takes) - self._warned:
            self._warned.add(take)
            log.warning(
                "take %d of the profile %s is damaged, and is left out. Remove it with "
                "`lipedge profile remove PROFILE --take %d`, and record another.",
                *(take, self.name, take),
            )
        return contents

    def phrases(self) -> list[Phrase]:
        """In the order that they were added."""
        return list(self.contents().phrases.values())

    def takes(self) -> list[Take]:
        """The taught ones, oldest first, without damaged ones."""
        return list(self.contents().takes)

    def damaged_takes(self) -> dict[int, str | None]:
        """The phrase of each, by the take's id. None if it had none, or if that is lost too."""
        with self._reading() as tables:
            contents, stored = tables.contents(self._suspects), tables.takes.with_damaged()
        texts = {n: contents.phrases[r.phrase].text for n, r in stored.items() if r and r.phrase}
        return {take: texts.get(take) for take in contents.damaged_takes}

    def slots(self) -> dict[str, tuple[SlotValue, ...]]:
        return dict(self.contents().slots)

    def patterns(self) -> list[Pattern]:
        return list(self.contents().patterns)

    def knows_a_phrase(self) -> bool:
        """Whether any phrase has a take, without which nothing can be read."""
        return any(phrase.takes for phrase in self.phrases())

    def phrase(self, phrase: PhraseRef) -> Phrase:
        with self._reading() as tables:
            return tables.contents(self._suspects).phrases[tables.phrase_id(phrase)]

    def phrase_once_called(self, text: str) -> Phrase:
        """The phrase with this text, or else the one that had it before it was renamed."""
        with self._reading() as tables:
            renamed = (
                number
                for number, row in tables.settings.all().items()
                if phrase_key(text) in map(phrase_key, json.loads(row.former_texts))
            )
            number = tables.find_phrase(text) or next(renamed, None)
        return self.phrase(number or text)

    def pattern(self, pattern: int | str) -> Pattern:
        """By its id, or any spelling of its text."""
        with self._reading() as tables:
            return edits.find_pattern(tables, pattern)

    def crops(self, take: int) -> Pixels:
        """Frames × height × width, exactly as they were added."""
        try:
            with self._reading() as tables:
                return tables.crops(take)
        except DamagedTakeError:
            if take not in self._suspects:
                self._suspects |= {take}
                self._changes += 1
            raise

    def add_take(
        self,
        phrase: PhraseRef | None,
        crops: Pixels,
        *,
        rate: float,
        tracked: bool,
        speaker: str | None = None,
    ) -> int:
        """Store a take, and its phrase if that is a new text. None means "not a command"."""
        row, packed = rows.new_take(crops, rate, tracked=tracked), rows.pack(crops)
        with self._writing() as tables:
            number = None if phrase is None else tables.add_phrase(phrase)
            return tables.add_take(replace(row, phrase=number), packed, speaker_name(speaker))

    def add_take_once(
        self,
        phrase: PhraseRef | None,
        crops: Pixels,
        *,
        rate: float,
        tracked: bool,
        speaker: str | None = None,
    ) -> tuple[int, bool]:
        """Like `add_take`, unless the phrase has these very crops already.

        Return the take's id, and whether it is new. Looking and adding are one transaction, so two
        programs cannot both add it. A known take with no speaker gets this one.
        """
        row, packed = rows.new_take(crops, rate, tracked=tracked), rows.pack(crops)
        speaker = speaker_name(speaker)
        with self._writing() as tables:
            number = None if phrase is None else tables.add_phrase(phrase)
            for take in tables.contents(self._suspects).takes:
                if (take.phrase, take.digest) == (number, row.digest):
                    if speaker and not take.speaker:
                        tables.set_speaker(take.id, speaker)
                    return take.id, False
            return tables.add_take(replace(row, phrase=number), packed, speaker), True

    def learn(
        self, phrase: PhraseRef, crops: Pixels, *, yes: bool, rate: float, tracked: bool
    ) -> int:
        """Store the answer to a question: a take of the phrase, or an example against it.

        Older learnt takes make room for it. A new answer about the same crops replaces the old one.
        If they are a taught take already, nothing is stored, and that take's id is returned.
        """
        row, packed = rows.new_take(crops, rate, tracked=tracked), rows.pack(crops)
        with self._writing() as tables:
            row = replace(row, phrase=tables.phrase_id(phrase))
            number = edits.learn(tables, rows.LearntRow(**asdict(row), yes=int(yes)), packed)
        self._tidy_cache()
        return number

    def forget_learnt(self, phrase: PhraseRef | None = None) -> int:
        """Remove the learnt takes for and against one phrase, or all. Return how many."""
        with self._writing() as tables:
            number = None if phrase is None else tables.phrase_id(phrase)
            stored = tables.learnt.with_damaged()
            chosen = [n for n, row in stored.items() if number in (None, row and row.phrase)]
            for take in chosen:
                tables.learnt.remove(take)
        self._tidy_cache()
        return len(chosen)

    def remove_take(self, take: int) -> None:
        """Remove a taught or a learnt take. Its phrase stays, even with no takes left."""
        with self._writing() as tables:
            tables.table_of(take).remove(take)
        self._tidy_cache()

    def remove_speaker(self, speaker: str) -> int:
        """Remove every take by one person, damaged ones too. Return how many."""
        name = (speaker_name(speaker) or "").casefold()
        with self._writing() as tables:
            stored = {n: row.speaker for n, row in tables.speakers.with_damaged().items() if row}
            if not (takes := [n for n, each in stored.items() if each.casefold() == name]):
                known = ", ".join(dict.fromkeys(stored.values())) or "none"
                raise NotInProfileError(
                    f"the profile {self.name} has no speaker {speaker!r} (there are: {known})"
                )
            for take in takes:
                tables.takes.remove(take)
        self._tidy_cache()
        return len(takes)

    def set_wake(self, phrase: PhraseRef | None) -> None:
        """Make one of its phrases the profile's own wake phrase. None leaves it without one."""
        with self._writing() as tables:
            wake = None if phrase is None else tables.phrase_id(phrase)
            tables.profile = replace(tables.profile, wake=wake)

    def add_phrase(self, text: str) -> str:
        """Add a phrase with no takes, unless it is there. Return the profile's spelling of it."""
        with self._writing() as tables:
            return tables.phrases.get(tables.add_phrase(text)).text

    def add_phrases(self, texts: Iterable[str], group: str | None = None) -> list[Phrase]:
        """Add all of them or none. Return those that are new; the others stay as they are."""
        with self._writing() as tables:
            settings = rows.SettingsRow(edits.known_group(tables, group))
            before = tables.phrases.all()
            new = [n for n in dict.fromkeys(map(tables.add_phrase, texts)) if n not in before]
            for number in new:
                tables.settings.put(number, settings)
            phrases = tables.contents().phrases
        return [phrases[number] for number in new]

    def set_intent(self, phrase: PhraseRef, intent: str | None, payload: object = None) -> None:
        """Set both the name and the JSON value that the phrase's events carry. None clears one."""
        values.check_intent(intent)
        stored = values.payload_json(payload)
        with self._writing() as tables:
            number = tables.phrase_id(phrase)
            row = replace(tables.phrases.get(number), intent=intent, payload=stored)
            tables.phrases.put(number, row)

    def update_intent(self, phrase: PhraseRef, intent: str | None, payload: object) -> None:
        """Like `set_intent`, but None leaves one as it is."""
        values.check_intent(intent)
        stored = values.payload_json(payload)
        with self._writing() as tables:
            row = tables.phrases.get(number := tables.phrase_id(phrase))
            row = replace(row, intent=intent or row.intent, payload=stored or row.payload)
            tables.phrases.put(number, row)

    def set_group(self, phrase: PhraseRef, group: str | None) -> None:
        """A group only sorts phrases for people. None or "" is no group."""
        with self._writing() as tables:
            number = tables.phrase_id(phrase)
            name = edits.known_group(tables, group, apart_from=number)
            tables.settings.put(number, replace(tables.settings_of(number), group_name=name))

    def set_command(self, phrase: PhraseRef, command: bool) -> None:
        """Say whether the phrase is a command when it is said alone."""
        with self._writing() as tables:
            edits.set_command(tables, tables.phrase_id(phrase), command=command)

    def suspend_command(self, phrase: PhraseRef) -> None:
        """Like `set_command(phrase, False)`, but `Phrase.suspended` remembers that it was one."""
        with self._writing() as tables:
            number = tables.phrase_id(phrase)
            tables.settings.put(number, replace(tables.settings_of(number), command=rows.SUSPENDED))

    def rename_phrase(self, old: PhraseRef, new: str) -> None:
        """Its id, takes and intent stay, and patterns and slots follow the new text."""
        new = phrase_text(new)
        with self._writing() as tables:
            edits.rename_phrase(tables, tables.phrase_id(old), new)

    def remove_phrase(self, phrase: PhraseRef) -> None:
        """Remove a phrase with its takes, also from slots.

        A pattern's fixed part is refused, and so is the wake phrase.
        """
        with self._writing() as tables:
            edits.remove_phrase(tables, tables.phrase_id(phrase))
        self._tidy_cache()

    def _tidy_cache(self) -> None:
        contents = self.contents()
        TakeCache(self.path).keep_only({take.digest for take in contents.takes + contents.learnt})

    def add_values(
        self,
        slot: str,
        phrases: Iterable[PhraseRef] | Mapping[Any, object],
        *,
        alone: bool | None = None,
    ) -> None:
        """Make phrases of the profile values of a slot, which is made if it is new.

        A mapping gives the JSON value that each stands for, in place of its text. `alone` says
        whether they are also commands when said alone. By default only those with an intent are.
        """
        if isinstance(phrases, str):
            raise TypeError("give a list of phrases, or a mapping from phrases to their values")
        slot = slot_name(slot)
        given = (
            {phrase: values.stored_json(value, "value") for phrase, value in phrases.items()}
            if isinstance(phrases, Mapping)
            else dict.fromkeys(phrases)
        )
        with self._writing() as tables:
            by_id = {tables.phrase_id(phrase): value for phrase, value in given.items()}
            edits.add_values(tables, slot, by_id)
            if alone is not None:
                for number in by_id:
                    edits.set_command(tables, number, command=alone)

    def remove_values(self, slot: str, phrases: Iterable[PhraseRef] | None = None) -> None:
        """Take phrases out of a slot, or all of them. They keep their takes."""
        with self._writing() as tables:
            edits.remove_values(tables, slot_name(slot), phrases)

    def add_pattern(self, text: str, intent: str | None = None, payload: object = None) -> Pattern:
        """Add a command such as "call {name}". Words that are no phrase yet become one, to teach.

        If the profile has the pattern already, None leaves its intent or payload as it is.
        """
        values.check_intent(intent)
        stored = values.payload_json(payload)
        with self._writing() as tables:
            number = edits.put_pattern(tables, text)
            row = tables.patterns.get(number)
            row = replace(row, intent=intent or row.intent, payload=stored or row.payload)
            tables.patterns.put(number, row)
            return edits.find_pattern(tables, number)

    def change_pattern(
        self, pattern: int | str, text: str, intent: str | None, payload: object = None
    ) -> Pattern:
        """Set a pattern's text, intent and payload. None clears one."""
        values.check_intent(intent)
        stored = values.payload_json(payload)
        with self._writing() as tables:
            number = edits.put_pattern(tables, text, edits.find_pattern(tables, pattern).id)
            row = replace(tables.patterns.get(number), intent=intent, payload=stored)
            tables.patterns.put(number, row)
            return edits.find_pattern(tables, number)

    def remove_pattern(self, pattern: int | str) -> None:
        """Its taught parts stay, and do not become commands."""
        with self._writing() as tables:
            edits.remove_pattern(tables, edits.find_pattern(tables, pattern))

    @contextmanager
    def transaction(self) -> Iterator["Transaction"]:
        """The calls on the profile that this yields are stored together, or not at all."""
        with database.writing(self.path) as opened:
            yield Transaction(self, Tables(opened, self.path), undo.watch(opened))
        self._changes += 1
        self._tidy_cache()

    def revert(self, change: undo.Change) -> None:
        """Undo a transaction's `change`, unless it conflicts with a later one."""
        with database.writing(self.path) as opened:
            tables = Tables(opened, self.path)
            duplicates = _duplicates(tables.contents())
            undo.revert(opened, change)
            try:
                if _duplicates(tables.contents()) > duplicates:
                    raise undo.UndoError
            except DamagedProfileError as error:  # A pattern's phrase has been removed since.
                raise undo.UndoError from error
        self._changes += 1
        self._tidy_cache()

    def __enter__(self) -> "Profile":
        return self

    def __exit__(self, *_: object) -> None:
        """Nothing is held open between calls."""

    @contextmanager
    def _reading(self) -> Iterator[Tables]:
        with database.reading(self.path) as opened:
            yield Tables(opened, self.path)

    @contextmanager
    def _writing(self) -> Iterator[Tables]:
        with database.writing(self.path) as opened:
            yield Tables(opened, self.path)
        self._changes += 1


class Transaction(Profile):
    """A profile within one open transaction. `change` is what it has done so far."""

    def __init__(self, profile: Profile, tables: Tables, change: undo.Change) -> None:
        super().__init__(profile.path)
        self._suspects, self._warned = profile._suspects, profile._warned
        self._tables, self.change = tables, change

    @contextmanager
    def _reading(self) -> Iterator[Tables]:
        yield self._tables

    _writing = _reading

    def _tidy_cache(self) -> None:
        """It is tidied once, after the commit."""


def _duplicates(contents: Contents) -> int:
    """How many phrases, patterns and slots' values repeat an earlier one."""
    keys = [
        *(phrase_key(phrase.text) for phrase in contents.phrases.values()),
        *(pattern_key(pattern.text) for pattern in contents.patterns),
        *((slot, each.phrase) for slot, filled in contents.slots.items() for each in filled),
    ]
    return len(keys) - len(set(keys))


Profiles = NameOrPath | Profile | Sequence[NameOrPath | Profile]


def listed_profiles(profiles: Profiles | None) -> list[NameOrPath | Profile]:
    """One profile or several. None is the default profile."""
    if profiles is None:
        profiles = DEFAULT_PROFILE
    return [profiles] if isinstance(profiles, str | os.PathLike | Profile) else list(profiles)


def open_profiles(profiles: Profiles | None, *, create: bool = False) -> list[Profile]:
    given = listed_profiles(profiles)
    return [p if isinstance(p, Profile) else Profile.open(p, create=create) for p in given]


def missing_error(profile: NameOrPath, folder: Path | None) -> ProfileError:
    if is_path(profile):
        return ProfileError(f"there is no profile at {profile_path(profile)}")
    if Path(profile).is_file():
        return ProfileError(f"no profile is named {profile!r}. For the file, write ./{profile}")
    known = ", ".join(list_profiles(folder))
    option = "" if profile == DEFAULT_PROFILE else f" --profile {profile!r}"
    return ProfileError(
        f"no profile is named {profile!r}{f' (there are: {known})' if known else ''}. "
        f"Make it with `lipedge teach{option}`."
    )
