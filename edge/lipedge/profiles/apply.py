"""Makes a profile follow a command set, and gives the set that a profile follows."""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lipedge.profiles import database, edits
from lipedge.profiles.command_set import CommandSet, Wording, comparable
from lipedge.profiles.contents import Contents
from lipedge.profiles.errors import ProfileError
from lipedge.profiles.names import NameOrPath, profile_path
from lipedge.profiles.patterns import FixedPart, Part, Pattern, SlotValue, parts_json, pattern_key
from lipedge.profiles.profile import Profile
from lipedge.profiles.rows import ContextsRow, PatternRow, PhraseRow, ProfileRow, ValueRow
from lipedge.profiles.tables import Table, Tables
from lipedge.profiles.values import (
    MAX_PATTERNS,
    MAX_PHRASES,
    Phrase,
    is_pattern,
    payload_json,
    phrase_key,
    stored_json,
)

_Kind = Literal["command", "value", "wake", "language", "phrase"]


@dataclass(frozen=True, slots=True)
class Difference:
    kind: _Kind
    name: str  # the command's or phrase's text, or "{slot} words"; empty for the two settings
    before: str | None  # a description for people; None if it was not there
    after: str | None


@dataclass(frozen=True, slots=True)
class Applied:
    differences: list[Difference]
    contents: Contents  # afterwards


def apply_set(profile: NameOrPath, commands: CommandSet, *, dry_run: bool = False) -> Applied:
    """All or nothing, and no take is deleted. The profile is made if it is new."""
    path = profile_path(profile)
    if path.exists():
        Profile.open(path)  # checks the whole file
    # Tried on a copy first, so that a set which is refused or changes nothing touches no file.
    with database.scratch_copy(path) as copy:
        applied = _applied(copy, path, commands)
    if dry_run or (path.exists() and not applied.differences):
        return applied
    with database.writing(Profile.open(path, create=True).path) as opened:
        return _applied(opened, path, commands)


def _applied(opened: sqlite3.Connection, path: Path, commands: CommandSet) -> Applied:
    tables = Tables(opened, path)
    before = tables.contents()
    follow(tables, commands)
    after = tables.contents()
    return Applied(list(_differences(before, after)), after)


def set_of(contents: Contents) -> CommandSet:
    stand_ins = {number for number in _stand_ins(contents) if contents.phrases[number].is_plain}
    phrases = [p for p in contents.phrases.values() if p.command and p.id not in stand_ins]
    commands: list[Phrase | Pattern] = [*phrases, *contents.patterns]
    return CommandSet(
        tuple(Wording(each.text, each.intent, each.payload, each.contexts) for each in commands),
        {name: {v.text: v.value for v in values} for name, values in contents.slots.items()},
        None if contents.wake is None else contents.phrases[contents.wake].text,
        contents.language,
    )


def contents_of(commands: CommandSet) -> Contents:
    """For a model, which needs no takes and has no profile's limits. Each wording is a pattern."""
    slots = {
        name: tuple(SlotValue(0, words, value) for words, value in values.items())
        for name, values in commands.slots.items()
    }
    patterns = []
    for number, each in enumerate(commands.wordings, 1):
        parts = tuple(FixedPart(p, 0) if isinstance(p, str) else p for p in each.pieces)
        patterns.append(Pattern(number, each.text, parts, each.intent, each.payload, each.contexts))
    wake = {1: Phrase(commands.wake, None, None, 0, 1, command=False)} if commands.wake else {}
    return Contents(wake, slots=slots, patterns=tuple(patterns), wake=next(iter(wake), None))


def follow(tables: Tables, commands: CommandSet) -> None:
    """Within one transaction. Whatever stays in the set keeps its id."""
    before = tables.contents()
    phrases, patterns = _as_stored(commands.wordings, before)
    if len(patterns) > MAX_PATTERNS:
        raise ProfileError(
            f"the set has {len(patterns)} wordings with slots, past a profile's limit of "
            f"{MAX_PATTERNS}. Use fewer choices and optional words."
        )
    kept = {old.id for _, old in patterns if old}
    for pattern in before.patterns:
        if pattern.id not in kept:
            tables.patterns.remove(pattern.id)
    tables.profile = ProfileRow()
    ids = _add_phrases(tables, before, commands, phrases, patterns)
    tables.profile = ProfileRow(ids[commands.wake] if commands.wake else None, commands.language)
    _put_values(tables, commands.slots, ids)
    for wording, old in patterns:
        parts: Sequence[Part] = _kept_parts(wording, old) or [
            FixedPart(piece, ids[piece]) if isinstance(piece, str) else piece
            for piece in wording.pieces
        ]
        payload = payload_json(wording.payload)
        row = PatternRow(wording.text, parts_json(parts), wording.intent, payload)
        number = old.id if old else tables.patterns.add(row)
        tables.patterns.put(number, row)
        _put_contexts(tables.pattern_contexts, number, wording.contexts)
    _put_commands(tables, {ids[wording.text]: wording for wording in phrases})


_Stored = tuple[Wording, Pattern | None]  # with the pattern that it replaces


def _as_stored(
    wordings: Sequence[Wording], before: Contents
) -> tuple[list[Wording], list[_Stored]]:
    """The wordings that become phrases, and those that become patterns.

    A phrase has one meaning, so words that have one for each context are patterns of one part.
    """
    groups: dict[object, list[Wording]] = {}
    for wording in wordings:
        groups.setdefault(pattern_key(wording.text), []).append(wording)
    known: dict[object, list[Pattern]] = {}
    for pattern in before.patterns:
        known.setdefault(pattern_key(pattern.text), []).append(pattern)
    phrases: list[Wording] = []
    patterns: list[_Stored] = []
    for key, group in groups.items():
        olds = known.get(key, [])
        for wording in group:
            old = min(olds, key=lambda each: each.contexts != wording.contexts, default=None)
            is_joined = len(_kept_parts(wording, old)) > 1
            if len(group) > 1 or is_pattern(wording.text) or is_joined:
                patterns.append((wording, old))
                olds = [each for each in olds if each is not old]
            else:
                phrases.append(wording)
    return phrases, patterns


def _kept_parts(wording: Wording, old: Pattern | None) -> tuple[Part, ...]:
    """A pattern that was made by hand may join several taught phrases into one run of words."""
    return old.parts if old and old.text == wording.text else ()


def _add_phrases(
    tables: Tables,
    before: Contents,
    commands: CommandSet,
    phrases: Sequence[Wording],
    patterns: Sequence[_Stored],
) -> dict[str, int]:
    """The id for each text of the set. Words that several commands share are one phrase."""
    shown = [
        wording.text for wording in phrases
    ]  # Events show these, so their spelling is followed.
    shown += [words for values in commands.slots.values() for words in values]
    shown += [commands.wake] if commands.wake else []
    rebuilt = (wording for wording, old in patterns if not _kept_parts(wording, old))
    runs = [piece for wording in rebuilt for piece in wording.pieces if isinstance(piece, str)]
    spellings: dict[str, str] = {}
    for text in shown + runs:
        spellings.setdefault(phrase_key(text), text)
    # Format 1 let two spellings be two phrases, so the exact one is preferred.
    exact = {phrase.text: number for number, phrase in before.phrases.items()}
    alike = {phrase_key(text): number for text, number in reversed(exact.items())}
    ids = {key: exact.get(text, alike[key]) for key, text in spellings.items() if key in alike}
    joined = (p.phrase for each in patterns for p in _kept_parts(*each) if isinstance(p, FixedPart))
    _make_room(tables, before, {*ids.values(), *joined}, len(spellings) - len(ids))
    for key, text in spellings.items():
        if key not in ids:
            ids[key] = tables.phrases.add(PhraseRow(text))
        elif text in shown and text != before.phrases[ids[key]].text:
            edits.rename_phrase(tables, ids[key], text)
    return {text: ids[phrase_key(text)] for text in shown + runs}


def _make_room(tables: Tables, before: Contents, needed: set[int], new: int) -> None:
    """A phrase that left the set is removed only for lack of room, and only if it has no takes."""
    if len(needed) + new > MAX_PHRASES:
        raise ProfileError(
            f"the set comes to {len(needed) + new} parts to record, past a profile's limit of "
            f"{MAX_PHRASES}. Use fewer choices, optional words and values."
        )
    stored = tables.takes.with_damaged() | tables.learnt.with_damaged()
    recorded = {row.phrase for row in stored.values() if row}
    unused = [number for number in before.phrases if number not in needed | recorded]
    excess = len(before.phrases) + new - MAX_PHRASES
    if excess > (0 if None in stored.values() else len(unused)):
        raise ProfileError(
            f"the profile {tables.name} has no room for {new} more phrases, as its limit is "
            f"{MAX_PHRASES}. Remove some that are not in the set, with `lipedge profile remove`."
        )
    for number in unused[: max(excess, 0)]:
        tables.phrases.remove(number)


def _put_values(
    tables: Tables, slots: Mapping[str, Mapping[str, object]], ids: Mapping[str, int]
) -> None:
    texts = {number: row.text for number, row in tables.phrases.all().items()}
    wanted = {
        (slot, ids[words]): None if value == texts[ids[words]] else stored_json(value, "value")
        for slot, values in slots.items()
        for words, value in values.items()
    }
    for number in tables.values.all():
        tables.values.remove(number)
    for (slot, phrase), value in wanted.items():
        tables.values.add(ValueRow(slot, phrase, value))


def _put_commands(tables: Tables, wordings: Mapping[int, Wording]) -> None:
    """Every other phrase is no command, unless it is a filled pattern that was taught whole."""
    contents = tables.contents()
    stand_ins = {number: Wording(contents.phrases[number].text) for number in _stand_ins(contents)}
    for number, phrase in contents.phrases.items():
        wording = wordings.get(number, stand_ins.get(number))
        if wording is not None:
            row = PhraseRow(phrase.text, wording.intent, payload_json(wording.payload))
            tables.phrases.put(number, row)
            _put_contexts(tables.phrase_contexts, number, wording.contexts)
        if phrase.command != (wording is not None):
            edits.set_command(tables, number, command=wording is not None)


def _stand_ins(contents: Contents) -> list[int]:
    """Filled patterns that were taught whole. As no commands, they would block their patterns."""
    parts = {contents.wake, *(n for each in contents.patterns for n in contents.parts(each))}
    whole = (each for each in contents.phrases.values() if each.takes and each.id not in parts)
    return [phrase.id for phrase in whole if any(contents.fillings(phrase.text))]


def _put_contexts(table: Table[ContextsRow], number: int, contexts: Sequence[str]) -> None:
    if contexts:
        table.put(number, ContextsRow(json.dumps(contexts)))
    elif number in table:
        table.remove(number)


def _differences(before: Contents, after: Contents) -> Iterator[Difference]:
    old, new = _described(before), _described(after)
    for kind, name in old | new:
        if old.get((kind, name)) != new.get((kind, name)):
            yield Difference(kind, name, old.get((kind, name)), new.get((kind, name)))
    for number in before.phrases.keys() - after.phrases.keys():
        yield Difference("phrase", before.phrases[number].text, "no takes", None)


def _described(contents: Contents) -> dict[tuple[_Kind, str], str]:
    meanings: dict[str, list[str]] = {}
    commands: list[Phrase | Pattern] = [p for p in contents.phrases.values() if p.command]
    for each in [*commands, *contents.patterns]:
        facts = [f"intent {each.intent}"] if each.intent else []
        facts += [] if each.payload is None else [f"payload {comparable(each.payload)}"]
        facts += [f"in {' or '.join(each.contexts)}"] if each.contexts else []
        meanings.setdefault(each.text, []).append(", ".join(facts) or "no intent")
    described: dict[tuple[_Kind, str], str] = {
        ("command", text): "; ".join(sorted(facts)) for text, facts in meanings.items()
    }
    for slot, values in contents.slots.items():
        described |= {("value", f"{{{slot}}} {v.text}"): comparable(v.value) for v in values}
    if contents.wake is not None:
        described["wake", ""] = contents.phrases[contents.wake].text
    if contents.language is not None:
        described["language", ""] = contents.language
    return described
