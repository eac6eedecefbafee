"""What is done to a profile as a whole file."""

import logging
import sqlite3
import textwrap
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from lipedge.profiles import database
from lipedge.profiles.apply import follow, set_of
from lipedge.profiles.cache import remove_orphans
from lipedge.profiles.edits import set_command
from lipedge.profiles.errors import (
    DamagedProfileError,
    DamagedTakeError,
    NotInProfileError,
    ProfileError,
)
from lipedge.profiles.names import SUFFIX, NameOrPath, is_path, profile_name, profile_path
from lipedge.profiles.patterns import pattern_of
from lipedge.profiles.profile import Profile, missing_error
from lipedge.profiles.rows import PhraseRow, SettingsRow, pack
from lipedge.profiles.tables import Tables
from lipedge.profiles.values import speaker_name

log = logging.getLogger(__name__)

_MAX_ROWS = 100_000  # ids that a rescue tries; the count that it reads may be damaged too


def delete_profile(profile: NameOrPath, *, folder: Path | None = None) -> None:
    """A damaged or newer profile can be deleted too, but not some other file named by mistake."""
    path = _existing(profile, folder)
    with database.translating_errors(path, "delete"):
        if path.suffix != SUFFIX:
            database.format_of(path)
        journal = database.journal(path)
        path.unlink()
        if journal == database.journal(path):  # not that of a file which this only linked to
            journal.unlink(missing_ok=True)
    remove_orphans()


def rename_profile(old: NameOrPath, new: str, *, folder: Path | None = None) -> Path:
    """Give a profile another name. One that is given by path stays in its folder."""
    # Opening also undoes a change that was cut short, whose journal would be left behind.
    path = Profile.open(old, folder=folder).path
    name = profile_name(new)
    target = path.with_name(name + path.suffix)
    if not is_path(old) and (alike := profile_path(name, folder)) != path:
        target = alike
    with database.translating_errors(path, "rename"):
        database.move(path, target)
    remove_orphans()
    return target


def copy_profile(old: NameOrPath, new: NameOrPath, *, folder: Path | None = None) -> Path:
    """Copy as of one moment, even while the profile is being taught."""
    path, target = Profile.open(old, folder=folder).path, profile_path(new, folder)
    with (
        database.creating_atomically(target) as draft,
        database.reading(path) as original,
        database.translating_errors(target, "create"),
        closing(sqlite3.connect(draft)) as copy,
    ):
        original.execute("SELECT * FROM state")  # takes the lock, and waits for it within reason
        original.backup(copy)
    return target


@dataclass(frozen=True, slots=True)
class Merged:
    """What one profile added to another."""

    name: str
    added: int  # takes
    known: int  # takes that were there already
    new_phrases: list[str]  # They compete, but are no commands.


def merge_profiles(
    into: NameOrPath, others: Sequence[NameOrPath], *, speaker: str | None = None
) -> list[Merged]:
    """Add the taught takes of other profiles, all or none.

    A take that names no speaker gets `speaker`, or else its profile's name. The commands stay as
    they are, but a new or empty profile gets those of the first.
    """
    path, sources = profile_path(into), [Profile.open(other) for other in others]
    if not path.exists():
        with database.creating_atomically(path) as draft:
            draft.unlink()
            database.create(draft)
            return _merge(draft, path, sources, speaker)
    if any(source.path.samefile(path) for source in sources):
        raise ProfileError(f"the profile {path.stem} cannot be merged into itself")
    return _merge(Profile.open(path).path, path, sources, speaker)


def _merge(file: Path, path: Path, sources: Sequence[Profile], speaker: str | None) -> list[Merged]:
    with database.writing(file) as opened:
        tables = Tables(opened, path)
        if not tables.phrases.all():
            follow(tables, set_of(sources[0].contents()))
        merged = [_add_takes(tables, source, speaker_name(speaker)) for source in sources]
        if len({take.tracked for take in tables.contents().takes}) > 1:
            log.warning("some takes were taught with another --mouth, and will not match the rest")
        return merged


def _add_takes(tables: Tables, source: Profile, speaker: str | None) -> Merged:
    known = {row.digest for row in tables.takes.with_damaged().values() if row}
    with database.reading(source.path) as opened:
        theirs = Tables(opened, source.path)
        takes = [take for take in source.takes() if take.digest not in known]
        ids: dict[str | None, int | None] = {None: None}
        new = []
        for text in dict.fromkeys(take.text for take in takes if take.text):
            if (number := tables.find_phrase(text)) is None:
                set_command(tables, number := tables.phrases.add(PhraseRow(text)), command=False)
                new.append(text)
            ids[text] = number
        for take in takes:
            row = replace(theirs.takes.get(take.id), phrase=ids[take.text])
            name = take.speaker or speaker or speaker_name(source.name)
            tables.add_take(row, pack(theirs.crops(take.id)), name)
    return Merged(source.name, len(takes), len(source.takes()) - len(takes), new)


def rescue_profile(old: NameOrPath, new: NameOrPath, *, folder: Path | None = None) -> Profile:
    """Make a new profile of everything that can still be read from a damaged one."""
    path, target = _existing(old, folder), profile_path(new, folder)
    with database.creating_atomically(target) as draft:
        draft.unlink()
        database.create(draft)
        with database.reading(path) as damaged, database.writing(draft) as rescued:
            damaged.execute("PRAGMA writable_schema = ON")  # lets SQLite read a file cut short
            _copy_readable_rows(Tables(damaged, path), Tables(rescued, draft), path)
    return Profile.open(target)


def _copy_readable_rows(damaged: Tables, rescued: Tables, path: Path) -> None:
    """Row by row, so that one bad page hides no others. Every row keeps its id."""
    try:
        with database.translating_errors(path, "read"):
            tables = (
                damaged.phrases,
                damaged.takes,
                damaged.learnt,
                damaged.values,
                damaged.patterns,
            )
            ids = [*(table.ids_given() for table in tables), range(1, 2)]
    except DamagedProfileError as error:
        raise ProfileError(f"nothing can be read from {path}") from error

    def phrase(number: int) -> None:
        rescued.phrases.put(number, damaged.phrases.get(number))
        # If the rest is damaged, it must not turn into a command, or into one for all contexts.
        rescued.settings.put(number, SettingsRow(command=0))
        if contexts := damaged.phrase_contexts.find(number):
            rescued.phrase_contexts.put(number, contexts)
        rescued.settings.put(number, damaged.settings_of(number))

    def take(number: int) -> None:
        row, speaker = damaged.takes.get(number), damaged.speakers.find(number)
        if row.phrase is not None:
            rescued.phrases.get(row.phrase)
        rescued.takes.store(number, row, pack(damaged.crops(number)))
        if speaker:
            rescued.speakers.put(number, speaker)

    def learnt_take(number: int) -> None:
        row = damaged.learnt.get(number)
        rescued.phrases.get(row.phrase or 0)
        rescued.learnt.store(number, row, pack(damaged.crops(number)))

    def value(number: int) -> None:
        row = damaged.values.get(number)
        rescued.phrases.get(row.phrase)
        rescued.values.put(number, row)

    def pattern(number: int) -> None:
        row, contexts = damaged.patterns.get(number), damaged.pattern_contexts.find(number)
        for part in pattern_of(number, row).phrases:
            rescued.phrases.get(part)
        rescued.patterns.put(number, row)
        if contexts:
            rescued.pattern_contexts.put(number, contexts)

    def wake_phrase(_: int) -> None:
        row = damaged.profile
        rescued.profile = replace(row, wake=None)
        if row.wake is not None and row.wake not in rescued.phrases:
            raise DamagedProfileError(path, "it has lost a phrase")
        rescued.profile = row

    copies = (phrase, take, learnt_take, value, pattern, wake_phrase)
    for numbers, copy in zip(ids, copies, strict=True):
        lost = []
        for number in numbers[:_MAX_ROWS]:
            try:
                with database.translating_errors(path, "read"):
                    copy(number)
            except (DamagedProfileError, DamagedTakeError):
                lost.append(f"{copy.__name__.replace('_', ' ')} {number}")
            except NotInProfileError:  # It was removed earlier, or its phrase is lost.
                pass
        if lost:
            log.warning("damaged, and left out: %s", textwrap.shorten(", ".join(lost), 500))


def _existing(profile: NameOrPath, folder: Path | None) -> Path:
    path = profile_path(profile, folder)
    with database.translating_errors(path, "open"):
        if not path.exists():
            raise missing_error(profile, folder)
    return path
