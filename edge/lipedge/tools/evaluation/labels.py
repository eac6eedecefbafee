"""What a clip's label means to one reader: which command it is, and which slots that fills."""

from collections.abc import Callable, Sequence
from typing import Any

from lipedge.files.text import words_of
from lipedge.profiles import Contents, phrase_key
from lipedge.profiles.contents import command_text
from lipedge.reader import LipReader
from lipedge.recognisers.sentence.grammar import WordGrammar
from lipedge.recognisers.sentence.labels import word_labels

Slots = dict[str, Any]
SlotsOf = Callable[[str], Slots | None]


class Labels:
    """For a reader as it is now. The wake phrase is no command, and may stand before one."""

    def __init__(self, reader: LipReader) -> None:
        reader.controller.learn()
        active = reader.controller.profiles
        self.profiles = reader.controller.command_sets
        wakes = [each.wake.text for each in active.learnt if each.wake] if active else []
        self._wakes = [*filter(None, [*wakes, reader.controller.wake])]

    def has_wake(self, label: str) -> bool:
        return self.without_wake(label) != label

    def without_wake(self, label: str) -> str:
        said = f"{phrase_key(label)} "
        for wake in self._wakes:
            if said.startswith(start := f"{phrase_key(wake)} "):
                return said.removeprefix(start).strip()
        return label

    def command(self, label: str, context: str | None = None) -> str:
        """The text that the reader should give, or "" if it should stay quiet."""
        text = self.without_wake(label)
        return command_of(text, self.profiles, context) if self.profiles else text


def command_of(text: str, profiles: Sequence[Contents], context: str | None = None) -> str:
    """As the profiles write it, or "" if it is no active command. It need not have takes yet."""
    for contents in profiles:
        for command, values in contents.commands_for(text):
            if not command.contexts or context in command.contexts:
                return command_text(command, values)
    return ""


def pattern_slots(text: str, profiles: Sequence[Contents]) -> Slots | None:
    for _, values in (found for contents in profiles for found in contents.fillings(text)):
        return {key: value.value for key, value in values.items()}
    return None


def grammar_slots(text: str, grammar: WordGrammar, words: Sequence[str]) -> Slots | None:
    labels = word_labels(words)
    return grammar.slots([labels.get(word, -1) for word in words_of(text)])
