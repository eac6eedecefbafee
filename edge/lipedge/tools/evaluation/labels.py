"""What a clip's label means to one reader: which command it is, and which slots that fills."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from lipedge.files.text import words_of
from lipedge.profiles import Contents, Pattern, SlotValue, phrase_key
from lipedge.recognisers.sentence.grammar import WordGrammar
from lipedge.recognisers.sentence.labels import word_labels

Slots = dict[str, Any]
SlotsOf = Callable[[str], Slots | None]


def command_of(
    label: str, profiles: Sequence[Contents], wake: str | None = None, context: str | None = None
) -> str:
    """The text that the reader should give, or "" if it should stay quiet.

    The wake phrase is no command, and may stand before one. With no profiles, a model reads.
    """
    if wake and f"{phrase_key(label)} ".startswith(start := f"{phrase_key(wake)} "):
        label = phrase_key(label)[len(start) :]
    if not profiles:
        return label
    meanings = (command for each in profiles for command, _ in each.commands_for(label))
    if not any(not each.contexts or context in each.contexts for each in meanings):
        return ""
    commands = [p.text for each in profiles for p in each.phrases.values() if p.takes and p.command]
    if label in commands:
        return label
    key = phrase_key(label)
    if text := next((text for text in commands if phrase_key(text) == key), None):
        return text
    for pattern, values in _matches(label, profiles):
        return pattern.filled({key: value.text for key, value in values.items()})
    return ""


def pattern_slots(text: str, profiles: Sequence[Contents]) -> Slots | None:
    for _, values in _matches(text, profiles):
        return {key: value.value for key, value in values.items()}
    return None


def grammar_slots(text: str, grammar: WordGrammar, words: Sequence[str]) -> Slots | None:
    labels = word_labels(words)
    return grammar.slots([labels.get(word, -1) for word in words_of(text)])


def _matches(
    text: str, profiles: Sequence[Contents]
) -> Iterator[tuple[Pattern, dict[str, SlotValue]]]:
    return filter(None, (contents.filled_pattern(text) for contents in profiles))
