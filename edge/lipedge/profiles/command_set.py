"""A command set, and its TOML file. It needs no profile: a model can be limited to one too."""

import difflib
import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lipedge.core.errors import LipedgeError
from lipedge.files.brackets import Item, parse_choices
from lipedge.files.text import read_text
from lipedge.profiles.errors import ProfileError
from lipedge.profiles.patterns import MAX_PARTS, SlotPart, parse_pattern, slot_name
from lipedge.profiles.values import (
    MAX_TEXT,
    MAX_VALUES,
    check_intent,
    context_name,
    is_pattern,
    payload_json,
    phrase_key,
    phrase_text,
    stored_json,
)

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

MAX_BYTES = 1_000_000
MAX_WORDINGS = 1000
MAX_CONTEXTS = 100

_SET_KEYS = ("language", "wake", "slots", "commands")
_COMMAND_KEYS = ("say", "intent", "payload", "contexts")
_RANGE = re.compile(r"\s*(-?\d{1,9})\s*\.\.\s*(-?\d{1,9})(?:\s+step\s+(\d{1,9}))?\s*")
# A bar with its spaces; a bracket; the text between them, in which a backslash escapes a sign.
_TOKEN = re.compile(r" ?\| ?|[][()]|(?:\\[][()|\\]|(?! \|)[^][()|])+")
_AS_JSON = "$json"  # TOML has no null, so a value that holds one is written as JSON text.


class CommandSetError(LipedgeError):
    """A command set's file cannot be used."""


@dataclass(frozen=True, slots=True)
class Wording:
    """One way to say a command, with no choices left in it, as in "please ring {name}"."""

    text: str
    intent: str | None = None
    payload: Any = None
    contexts: tuple[str, ...] = ()  # sorted

    @property
    def pieces(self) -> list[str | SlotPart]:
        """Its slots, and the runs of words between them."""
        return parse_pattern(self.text)[1] if is_pattern(self.text) else [self.text]

    @property
    def meaning(self) -> tuple[str | None, str]:
        return self.intent, comparable(self.payload)


@dataclass(frozen=True, slots=True)
class CommandSet:
    wordings: tuple[Wording, ...] = ()
    slots: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # each value by its words
    wake: str | None = None
    language: str | None = None  # of its numbers; English by default


def comparable(value: object) -> str:
    """Unlike in Python, 1 is neither 1.0 nor true."""
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def read_set(path: Path) -> CommandSet:
    return parse_set(read_text(path, MAX_BYTES, CommandSetError), str(path))


def parse_set(text: str, name: str = "the set") -> CommandSet:
    import tomli

    try:
        table = tomli.loads(text)
    except (ValueError, RecursionError) as error:
        raise CommandSetError(
            f'{name} is not TOML: {error}. A line is like say = "call home", in straight quotes.'
        ) from error
    with _at(name):
        _check_keys(table, _SET_KEYS)
        with _at("language"):
            language = _language(table.get("language"))
        with _at("wake"):
            wake = _wake(table.get("wake"))
        slots = _slots(table.get("slots", {}), language)
        return CommandSet(_commands(table.get("commands"), slots), slots, wake, language)


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, ProfileError, CommandSetError) as error:
        raise CommandSetError(f"{place}: {error}") from error


def _check_keys(table: Mapping[str, object], known: Sequence[str]) -> None:
    for key in table:
        if key in known:
            continue
        if key in _SET_KEYS:
            raise ValueError(f"{key} belongs at the top of the file, above every [section]")
        if key in _COMMAND_KEYS:
            raise ValueError(f"{key} belongs under a line that says [[commands]]")
        close = difflib.get_close_matches(key.lower(), known, n=1)
        advice = f"Did you mean {close[0]!r}?" if close else f"The keys are {', '.join(known)}."
        raise ValueError(f"unknown key {key[:50]!r}. {advice}")


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("it takes text in quotes")
    return value


def _texts(value: object) -> list[str]:
    return [_text(each) for each in (value if isinstance(value, list) else [value])]


def _json_value(value: Any) -> Any:
    if isinstance(value, dict) and value.keys() == {_AS_JSON}:
        try:
            return json.loads(_text(value[_AS_JSON]))
        except RecursionError as error:
            raise ValueError("it is nested too deeply") from error
    return value


def _language(value: object) -> str | None:
    if value is None:
        return None
    if not re.fullmatch(r"[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8}){0,3}", code := _text(value).strip()):
        raise ValueError(f'{code[:50]!r} is not a language\'s code, such as "en" or "pt-BR"')
    return code


def _wake(value: object) -> str | None:
    if value is None:
        return None
    texts = _expand(_text(value))
    if len(texts) > 1 or is_pattern(texts[0]):
        raise ValueError("the wake phrase has one wording, with no choices and no slots")
    return phrase_text(texts[0])


# Choices and optional words


def _expand(template: str) -> list[str]:
    """Each wording of a text with brackets. A backslash makes a bracket or a bar plain text."""
    if len(template.strip().splitlines()) > 1:
        raise ValueError('it has several lines. Write several wordings as ["one", "two"].')
    tokens = _TOKEN.findall(" ".join(template.split()))
    texts = _wordings(parse_choices(["|" if each.strip() == "|" else each for each in tokens]))
    if len(texts) > 1:  # "stop [please]!" without its optional word
        texts = [re.sub(r"\s+(?=[,.;:!?](\s|$))", "", text) for text in texts]
    if not all(map(phrase_key, texts)):
        raise ValueError(f"{template[:MAX_TEXT]!r} can be said with no words at all")
    return [" ".join(text.split()) for text in texts]


def _wordings(items: Sequence[Item]) -> list[str]:
    texts = [""]
    for item in items:
        if isinstance(item, str):
            endings = [re.sub(r"\\([][()|\\])", r"\1", item)]
        else:
            endings = [""] * item.optional
            for option in item.options:
                endings += _wordings(option)
                _check_count(len(endings))
        _check_count(len(texts) * len(endings))
        texts = [text + ending for text in texts for ending in endings]
        if max(map(len, texts)) > 2 * MAX_TEXT:  # The exact limit is checked on tidied text.
            raise ValueError(f"a wording is past the limit of {MAX_TEXT} characters")
    return texts


def _check_count(wordings: int) -> None:
    if wordings > MAX_WORDINGS:
        raise ValueError(
            f"the choices and optional words give more than a set's limit of {MAX_WORDINGS} "
            "wordings. Use fewer, or put the words that vary in a slot."
        )


def _escaped(text: str) -> str:
    return re.sub(r"[][()|\\]", r"\\\g<0>", text)


# Slots


def _slots(table: object, language: str | None) -> dict[str, dict[str, Any]]:
    if not isinstance(table, dict):
        raise ValueError('slots: write [slots], and under it lines such as name = ["mum", "dad"]')
    slots: dict[str, dict[str, Any]] = {}
    room = MAX_VALUES
    for key, given in table.items():
        with _at(f"slots.{key[:50]!r}" if not key.isidentifier() else f"slots.{key[:50]}"):
            if isinstance(given, str) and not _RANGE.fullmatch(given) and key in _SET_KEYS:
                _check_keys({key: given}, ())
            if (name := slot_name(key)) in slots:
                raise ValueError("the slot is there twice")
            values: dict[str, tuple[str, Any]] = {}
            for words, value in _values(given, language):
                if (room := room - 1) < 0:
                    raise ValueError(f"the slots have more than the limit of {MAX_VALUES} values")
                stored_json(value, f"value of {words!r}")
                first, its_value = values.setdefault(phrase_key(words), (words, value))
                if comparable(value) != comparable(its_value) and (value, its_value) != (
                    words,
                    first,
                ):
                    raise ValueError(f"{words!r} is there twice, with different values")
            if not values:
                raise ValueError("it has no values, so no command with it could be said")
            slots[name] = dict(values.values())
    return slots


def _values(given: object, language: str | None) -> Iterator[tuple[str, Any]]:
    """The words of each, and what they stand for."""
    if isinstance(given, dict):
        for template, value in given.items():
            yield from ((_value_words(text), _json_value(value)) for text in _expand(template))
        return
    if not isinstance(given, list) and not (isinstance(given, str) and _RANGE.fullmatch(given)):
        raise ValueError(
            'a slot is a list such as ["mum", "dad"], a table such as { mum = 1, dad = 2 }, '
            'or a range of whole numbers such as "16..24"'
        )
    for item in given if isinstance(given, list) else [given]:
        if (numbers := _numbers(item)) is not None:
            yield from ((number_words(number, language), number) for number in numbers)
        else:
            yield from ((words, words) for words in map(_value_words, _expand(item)))


def _value_words(text: str) -> str:
    if is_pattern(text):
        raise ValueError(f"the value {text[:MAX_TEXT]!r} cannot hold a slot")
    return phrase_text(text)


def _numbers(item: object) -> range | None:
    """None for words."""
    if type(item) is int and abs(item) < 10**9:
        return range(item, item + 1)
    if not isinstance(item, str):
        raise ValueError(
            "a list holds words in quotes, or whole numbers of up to 9 digits. For any other "
            'value, write its words too, as in { "a half" = 0.5 }'
        )
    if not (found := _RANGE.fullmatch(item)):
        return None
    first, last, step = (int(each or 1) for each in found.groups())
    if first > last or not step:
        raise ValueError(f'the range {item!r} is empty. Write it as in "0..100 step 10".')
    if len(numbers := range(first, last + 1, step)) > MAX_VALUES:
        raise ValueError(f"{item!r} has {len(numbers)} numbers, past the limit of {MAX_VALUES}")
    return numbers


def number_words(number: int, language: str | None) -> str:
    from unicode_rbnf.engine import RbnfError

    try:
        return phrase_text(_speller(language or "en").format_number(number).text)
    except RbnfError as error:
        raise ValueError(f"{number} has no known words in the language {language!r}") from error


@cache
def _speller(language: str) -> "RbnfEngine":
    from unicode_rbnf import RbnfEngine

    known = {code.lower(): code for code in RbnfEngine.get_supported_languages()}
    tags = re.split("[-_]", language.lower())
    for count in range(len(tags), 0, -1):
        if code := known.get("_".join(tags[:count])):
            return RbnfEngine.for_language(code)
    raise ValueError(
        f"the words for numbers are not known in the language {language!r}. "
        "Write them out, as in { sixteen = 16, seventeen = 17 }"
    )


# Commands


def _commands(tables: object, slots: Mapping[str, Mapping[str, Any]]) -> tuple[Wording, ...]:
    if not isinstance(tables, list) or not all(isinstance(each, dict) for each in tables):
        raise ValueError(
            "commands: start each command with a line that says [[commands]], "
            'and follow it with one such as say = "call home"'
        )
    placed: list[tuple[int, Wording]] = []
    contexts: set[str] = set()
    for number, table in enumerate(tables, 1):
        with _at(f"command {number}"):
            for wording in _command(table, slots):
                placed.append((number, wording))
                contexts.update(wording.contexts)
                _check_count(len(placed))
            if len(contexts) > MAX_CONTEXTS:
                raise ValueError(f"the set has more than the limit of {MAX_CONTEXTS} contexts")
    return _distinct(placed, slots)


def _command(table: Mapping[str, object], slots: Mapping[str, object]) -> Iterator[Wording]:
    _check_keys(table, _COMMAND_KEYS)
    with _at("intent"):
        check_intent(intent := _text(table["intent"]) if "intent" in table else None)
    with _at("payload"):
        payload_json(payload := _json_value(table.get("payload")))
    with _at("contexts"):
        contexts = tuple(sorted({*map(context_name, _texts(table.get("contexts", [])))}))
    with _at("say"):
        if not (templates := _texts(table.get("say", []))):
            raise ValueError('every command needs its words, as in say = "call home"')
        for text in itertools.chain.from_iterable(map(_expand, templates)):
            yield Wording(_checked(text, slots), intent, payload, contexts)


def _checked(text: str, slots: Mapping[str, object]) -> str:
    if not is_pattern(text):
        return phrase_text(text)
    text, pieces = parse_pattern(text)
    if len(pieces) > MAX_PARTS:
        raise ValueError(f"{text!r} has {len(pieces)} parts, past the limit of {MAX_PARTS}")
    for piece in pieces:
        if isinstance(piece, SlotPart) and piece.slot not in slots:
            close = difflib.get_close_matches(piece.slot.lower(), slots, n=1)
            advice = f"Did you mean {{{close[0]}}}?" if close else "Give its values under [slots]."
            raise ValueError(f"{text!r} uses {{{piece.slot}}}, which is no slot. {advice}")
    return text


def _distinct(
    placed: Sequence[tuple[int, Wording]], slots: Mapping[str, Mapping[str, Any]]
) -> tuple[Wording, ...]:
    """Without repeats. The same words may have two meanings only in different contexts."""
    values = {name: frozenset(map(phrase_key, each)) for name, each in slots.items()}
    kept: dict[object, Wording] = {}
    alike: dict[object, list[tuple[int, Wording, object, list[frozenset[str]]]]] = {}
    for number, wording in placed:
        keys = tuple(phrase_key(p) if isinstance(p, str) else p for p in wording.pieces)
        parts = [frozenset([k]) if isinstance(k, str) else values[k.slot] for k in keys]
        same, contexts = (keys, wording.meaning), set(wording.contexts)
        # Words that are written out win over a slot that could give them.
        rivals = alike.setdefault(len(keys) if is_pattern(wording.text) else keys, [])
        for other_number, other, other_same, other_parts in rivals:
            if any(map(frozenset.isdisjoint, parts, other_parts)) or same == other_same:
                continue
            if contexts.intersection(other.contexts) or not (contexts or other.contexts):
                said = " ".join(min(a & b) for a, b in zip(parts, other_parts, strict=True))
                raise ValueError(
                    f"command {number}: say: {said!r} could be {wording.text!r}, or "
                    f"{other.text!r} of command {other_number}. Change the words, or give the "
                    "commands different contexts."
                )
        rivals.append((number, wording, same, parts))
        kept.setdefault((same, wording.contexts), wording)
    return tuple(kept.values())


# Writing


def set_toml(commands: CommandSet) -> str:
    """Wordings with the same intent, payload and contexts are one command."""
    import tomlkit

    def inline(value: Any) -> Any:
        if isinstance(value, dict):
            table = tomlkit.inline_table()
            table.update({key: inline(each) for key, each in value.items()})
            return table
        if isinstance(value, list):
            array = tomlkit.array()
            array.extend(map(inline, value))
            return array
        return value

    groups: dict[object, list[Wording]] = {}
    for number, each in enumerate(commands.wordings):
        plain = each.intent is None and each.payload is None
        groups.setdefault(number if plain else (each.meaning, each.contexts), []).append(each)
    tables = []
    for group in groups.values():
        first, say = group[0], [_escaped(each.text) for each in group]
        payload = None if first.payload is None else inline(_toml_value(first.payload))
        cells = (say if say[1:] else say[0], first.intent, payload, list(first.contexts) or None)
        tables.append({k: v for k, v in zip(_COMMAND_KEYS, cells, strict=True) if v is not None})
    slots = {n: inline(_slot_toml(each, commands.language)) for n, each in commands.slots.items()}
    top = (commands.language, commands.wake and _escaped(commands.wake), slots or None, tables)
    return tomlkit.dumps({k: v for k, v in zip(_SET_KEYS, top, strict=True) if v is not None})


def _slot_toml(values: Mapping[str, Any], language: str | None) -> object:
    if all(words == value and not _RANGE.fullmatch(words) for words, value in values.items()):
        return [*map(_escaped, values)]
    numbers = sorted(value for value in values.values() if type(value) is int)
    if len(numbers) == len(values) > 1:
        step = numbers[1] - numbers[0]
        written = f"{numbers[0]}..{numbers[-1]}" + f" step {step}" * (step != 1)
        with suppress(ValueError):
            if dict(_values(written, language)) == values:
                return written
    return {_escaped(words): _toml_value(value) for words, value in values.items()}


def _toml_value(value: Any) -> Any:
    def has_null(each: Any) -> bool:
        inner = each.values() if isinstance(each, dict) else each if isinstance(each, list) else ()
        return each is None or any(map(has_null, inner))

    as_text = has_null(value) or (isinstance(value, dict) and value.keys() == {_AS_JSON})
    return {_AS_JSON: stored_json(value, "value")} if as_text else value
