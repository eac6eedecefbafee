"""Patterns: commands made of taught phrases and slots, as in "call {name}"."""

import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lipedge.profiles.errors import ProfileError
from lipedge.profiles.rows import PatternRow
from lipedge.profiles.values import MAX_TEXT, is_pattern, phrase_key, plain_text

MAX_PARTS = 12
MAX_SLOT_NAME = 32  # characters

_SLOT = re.compile(r"(\{[^{}]*\})")


@dataclass(frozen=True, slots=True)
class SlotValue:
    phrase: int  # the id of the phrase that is said
    text: str  # that phrase's text
    value: Any  # what an event's `slots` then holds: any JSON value, by default the text


@dataclass(frozen=True, slots=True)
class FixedPart:
    text: str  # as the pattern writes it
    phrase: int


@dataclass(frozen=True, slots=True)
class SlotPart:
    """Written `{slot}`, or `{slot:key}` to use one slot twice, as in `{city:from} {city:to}`."""

    slot: str
    key: str  # in an event's `slots`

    @property
    def text(self) -> str:
        return f"{{{self.slot}}}" if self.key == self.slot else f"{{{self.slot}:{self.key}}}"


Part = FixedPart | SlotPart


@dataclass(frozen=True, slots=True)
class Pattern:
    id: int  # never reused within a profile
    text: str
    parts: tuple[Part, ...]
    intent: str | None = None
    payload: Any = None
    contexts: tuple[str, ...] = ()  # in which it is active. With none, it always is.

    @property
    def phrases(self) -> list[int]:
        """The ids of its fixed parts."""
        return [part.phrase for part in self.parts if isinstance(part, FixedPart)]

    @property
    def slots(self) -> list[SlotPart]:
        return [part for part in self.parts if isinstance(part, SlotPart)]

    def filled(self, words: Mapping[str, str]) -> str:
        """The text with these words for the slots' keys. A slot with none stays in its braces."""
        return self.written_as(
            [words.get(p.key, p.text) if isinstance(p, SlotPart) else p.text for p in self.parts]
        )

    def written_as(self, texts: Sequence[str]) -> str:
        """The text with another text for each part, and the same spaces and punctuation between."""
        rest, written = self.text, ""
        for part, text in zip(self.parts, texts, strict=True):
            between, _, rest = rest.partition(part.text)
            written += between + text
        return written + rest


def slot_name(text: str) -> str:
    name = unicodedata.normalize("NFC", text).strip().removeprefix("{").removesuffix("}")
    if not 0 < len(name) <= MAX_SLOT_NAME or not f"_{name}".replace("-", "_").isidentifier():
        raise ProfileError(
            f"{text[: 2 * MAX_SLOT_NAME]!r} cannot name a slot. Use up to {MAX_SLOT_NAME} "
            "letters, digits, dashes and underscores, as in {name}"
        )
    return name


def parse_pattern(text: str) -> tuple[str, list[str | SlotPart]]:
    """Return the text as it is stored, and its slots with the runs of words between them."""
    plain = plain_text(text, "pattern", MAX_TEXT).replace("\uff5b", "{").replace("\uff5d", "}")
    stored = ""
    pieces: list[str | SlotPart] = []
    for index, piece in enumerate(_SLOT.split(plain)):
        if index % 2:
            pieces.append(slot := _slot(piece))
            stored += slot.text
            continue
        if is_pattern(piece):
            raise ProfileError(f"the pattern {plain!r} has a brace without its partner")
        stored += piece
        if phrase_key(piece):
            pieces.append(piece.strip(" ,.;:!?"))
    keys = [piece.key for piece in pieces if isinstance(piece, SlotPart)]
    if twice := next((key for key in keys if keys.count(key) > 1), None):
        raise ProfileError(
            f"the pattern {plain!r} has {{{twice}}} twice. Give each use its own key, "
            f"as in {{{twice}:first}} {{{twice}:second}}"
        )
    return stored, pieces


def pattern_key(text: str) -> tuple[str | SlotPart, ...]:
    """Equal for spellings of one pattern."""
    pieces = parse_pattern(text)[1]
    return tuple(phrase_key(piece) if isinstance(piece, str) else piece for piece in pieces)


def split_words(words: str, known: Mapping[str, int], least: int = 1) -> list[FixedPart] | None:
    """Make a run of words from the fewest known phrases, but at least `least`, which is 1 or 2.

    `known` gives the id for each `phrase_key`.
    """
    tokens = words.split()
    best: dict[int, list[FixedPart]] = {0: []}
    for end in range(1, len(tokens) + 1):
        ways = [
            [*before, FixedPart(text, known[key])]
            for start, before in best.items()
            if (key := phrase_key(text := " ".join(tokens[start:end]))) in known
        ]
        if ways := [way for way in ways if end < len(tokens) or len(way) >= least]:
            best[end] = min(ways, key=len)
    return best.get(len(tokens))


def pattern_of(number: int, row: PatternRow, contexts: tuple[str, ...] = ()) -> Pattern:
    parts = tuple(
        _slot(text) if phrase is None else FixedPart(text, phrase)
        for text, phrase in json.loads(row.parts)
    )
    return Pattern(number, row.text, parts, row.intent, json.loads(row.payload or "null"), contexts)


def parts_json(parts: Sequence[Part]) -> str:
    return json.dumps([[p.text, p.phrase if isinstance(p, FixedPart) else None] for p in parts])


def _slot(written: str) -> SlotPart:
    slot, colon, key = written[1:-1].partition(":")
    return SlotPart(slot_name(slot), slot_name(key if colon else slot))
