"""Changes that keep phrases, slots and patterns consistent. Each runs within one transaction."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from datetime import date, datetime

from lipedge.profiles.contents import Contents
from lipedge.profiles.errors import NotInProfileError, ProfileError
from lipedge.profiles.patterns import (
    MAX_PARTS,
    FixedPart,
    Part,
    Pattern,
    SlotPart,
    parse_pattern,
    parts_json,
    pattern_key,
    split_words,
)
from lipedge.profiles.rows import LearntRow, PatternRow, ValueRow
from lipedge.profiles.tables import Tables
from lipedge.profiles.values import (
    MAX_LEARNT,
    MAX_LEARNT_IN_A_DAY,
    PhraseRef,
    group_name,
    phrase_key,
)

_FORMER_TEXTS = 10  # kept for each phrase


def rename_phrase(tables: Tables, number: int, text: str) -> None:
    if tables.find_phrase(text) not in (None, number):
        raise ProfileError(f"the profile {tables.name} has the phrase {text!r} already")
    row, settings = tables.phrases.get(number), tables.settings_of(number)
    tables.phrases.put(number, replace(row, text=text))
    # The first text is kept for good, as it is the one that a settings file most likely names.
    first, *later = dict.fromkeys([*json.loads(settings.former_texts), row.text])
    former = json.dumps([first, *later[1 - _FORMER_TEXTS :]])
    tables.settings.put(number, replace(settings, former_texts=former))
    for pattern in tables.all_patterns():
        if number in pattern.phrases:
            parts = [
                FixedPart(text, number) if isinstance(p, FixedPart) and p.phrase == number else p
                for p in pattern.parts
            ]
            written = parse_pattern(pattern.written_as([part.text for part in parts]))[0]
            stored = tables.patterns.get(pattern.id)
            tables.patterns.put(pattern.id, replace(stored, text=written, parts=parts_json(parts)))


def remove_phrase(tables: Tables, number: int) -> None:
    check_removable(tables.contents(), number)
    tables.phrases.remove(number)


def check_removable(contents: Contents, phrase: int, with_patterns: Collection[int] = ()) -> None:
    text = contents.phrases[phrase].text
    if phrase == contents.wake:  # Without it, every command would be obeyed at any time.
        raise ProfileError(
            f"{text!r} is the profile's wake phrase. First choose another, or none, "
            "with `lipedge profile wake`."
        )
    for pattern in contents.patterns:
        if phrase in pattern.phrases and pattern.id not in with_patterns:
            raise ProfileError(
                f"{text!r} is a part of the pattern {pattern.text!r}. "
                "Remove or change the pattern first."
            )


def learn(tables: Tables, row: LearntRow, packed: bytes) -> int:
    for number, taught in tables.takes.with_damaged().items():
        if taught and taught.digest == row.digest:
            return number
    earlier: dict[int, LearntRow] = {}
    for number, known in tables.learnt.with_damaged().items():
        same_answer = known and (known.phrase, known.yes) == (row.phrase, row.yes)
        if known and known.digest == row.digest:
            if same_answer:
                return number
            tables.learnt.remove(number)
        elif known and same_answer:
            earlier[number] = known
    today = [number for number, known in earlier.items() if _day(known) == _day(row)]
    replaced = today[: max(0, len(today) + 1 - MAX_LEARNT_IN_A_DAY)]
    others = [number for number in earlier if number not in replaced]
    for number in replaced + others[: max(0, len(others) + 1 - MAX_LEARNT)]:
        tables.learnt.remove(number)
    return tables.learnt.store(tables.next_take_id(), row, packed)


def _day(row: LearntRow) -> date:
    return datetime.fromisoformat(row.taught).astimezone().date()


def known_group(tables: Tables, text: str | None, apart_from: int | None = None) -> str | None:
    """The group's name in the spelling that the other phrases have, whatever its case."""
    if (name := group_name(text)) is None:
        return None
    others = (row.group_name for n, row in tables.settings.all().items() if n != apart_from)
    return next((each for each in others if each and each.casefold() == name.casefold()), name)


def set_command(tables: Tables, number: int, *, command: bool) -> None:
    tables.settings.put(number, replace(tables.settings_of(number), command=int(command)))


def add_values(tables: Tables, slot: str, values: Mapping[int, str | None]) -> None:
    """`values` has the JSON for each phrase's id. With None, one that is there keeps its value."""
    _become_parts(tables, values)
    known = {row.phrase: n for n, row in tables.values.all().items() if row.slot == slot}
    for phrase, value in values.items():
        if phrase not in known:
            tables.values.add(ValueRow(slot, phrase, value))
        elif value is not None:
            tables.values.put(known[phrase], ValueRow(slot, phrase, value))


def remove_values(tables: Tables, slot: str, phrases: Iterable[PhraseRef] | None) -> None:
    known = {row.phrase: n for n, row in tables.values.all().items() if row.slot == slot}
    if not known:
        raise NotInProfileError(f"the profile {tables.name} has no slot {slot!r}")
    for phrase in known if phrases is None else dict.fromkeys(map(tables.phrase_id, phrases)):
        if phrase not in known:
            text = tables.phrases.get(phrase).text
            raise NotInProfileError(f"{text!r} is not a value of the slot {slot!r}")
        tables.values.remove(known[phrase])


def find_pattern(tables: Tables, pattern: int | str) -> Pattern:
    key = pattern_key(pattern) if isinstance(pattern, str) else None
    for known in tables.all_patterns():
        if known.id == pattern or pattern_key(known.text) == key:
            return known
    raise NotInProfileError(f"the profile {tables.name} has no pattern {pattern!r}")


def put_pattern(tables: Tables, text: str, number: int | None = None) -> int:
    """Add a pattern, or give the one with this id or spelling a new text. Its intent stays."""
    text, pieces = parse_pattern(text)
    if number is not None and tables.patterns.get(number).text == text:
        return number  # A set may have the same words again, for another context.
    key = pattern_key(text)
    same = next((p.id for p in tables.all_patterns() if pattern_key(p.text) == key), None)
    if number is not None and same not in (None, number):
        raise ProfileError(f"the profile {tables.name} has the pattern {text!r} already")
    parts = _parts(tables, text, pieces)
    _become_parts(tables, [part.phrase for part in parts if isinstance(part, FixedPart)])
    if (number := number or same) is None:
        return tables.patterns.add(PatternRow(text, parts_json(parts)))
    before = find_pattern(tables, number)
    row = replace(tables.patterns.get(number), text=text, parts=parts_json(parts))
    tables.patterns.put(number, row)
    _remove_unused(tables, before.phrases)
    return number


def remove_pattern(tables: Tables, pattern: Pattern) -> None:
    tables.patterns.remove(pattern.id)
    _remove_unused(tables, pattern.phrases)


def _parts(tables: Tables, text: str, pieces: list[str | SlotPart]) -> list[Part]:
    """Words are made of taught phrases where they can be. Otherwise they become a new phrase."""
    taught = {phrase_key(p.text): p.id for p in tables.contents().phrases.values() if p.takes}
    has_slots = any(isinstance(piece, SlotPart) for piece in pieces)
    parts: list[Part] = []
    for piece in pieces:
        if isinstance(piece, SlotPart):
            parts.append(piece)
        elif split := split_words(piece, taught, least=1 if has_slots else 2):
            parts += split
        elif has_slots:
            parts.append(FixedPart(piece, tables.add_phrase(piece)))
    if not parts:
        raise ProfileError(
            f'{text!r} is not a pattern. It needs a slot, as in "call {{name}}", '
            "or must be made of two or more phrases that are taught already."
        )
    if len(parts) > MAX_PARTS:
        raise ProfileError(f"the pattern has {len(parts)} parts, past the limit of {MAX_PARTS}")
    return parts


def _parts_in_use(tables: Tables) -> set[int]:
    values = {row.phrase for row in tables.values.all().values()}
    return values | {number for pattern in tables.all_patterns() for number in pattern.phrases}


def _become_parts(tables: Tables, phrases: Iterable[int]) -> None:
    """A phrase stops being a command when it becomes a part, unless the user gave it an intent."""
    for number in set(phrases) - _parts_in_use(tables):
        row = tables.phrases.get(number)
        if row.intent is None and row.payload is None:
            set_command(tables, number, command=False)


def _remove_unused(tables: Tables, phrases: Iterable[int]) -> None:
    """Remove the parts that a pattern brought into the profile, if they were never taught."""
    known = tables.contents()
    for number in set(phrases) - _parts_in_use(tables) - {known.wake}:
        phrase = known.phrases[number]
        if not phrase.takes and not phrase.command and not known.damaged_takes:
            tables.phrases.remove(number)
