"""The sentences that a reader may answer with.

A grammar file holds one pattern a line. `(a | b c)` chooses, `[a]` is optional, and `#` starts a
comment. `{name}` straight after a word or a bracket captures what was said there as a slot, and
`{name=JSON}` gives the slot that value in place of the words.
"""

import difflib
import itertools
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lipedge.core.errors import GrammarError
from lipedge.core.grammar import Fragment, Grammar, choice
from lipedge.files.text import read_text, words_of
from lipedge.profiles import ProfileError
from lipedge.profiles.patterns import slot_name
from lipedge.profiles.values import stored_json

_MAX_BYTES = 1_000_000
_MAX_DEPTH = 20
_CLOSERS = {"(": ")", "[": "]"}
_CAPTURE_FORM = "write a capture straight after its word or bracket, as in `(red | blue){colour}`"
# A capture, whose JSON value may hold brackets and one level of braces; a sign; a comment; a word.
_STRING = r'"(?:\\.|[^"\\])*"'
_FLAT = rf'(?:{_STRING}|[^{{}}"])'
_TOKEN = re.compile(rf"\{{(?:{_FLAT}|\{{{_FLAT}*\}})*\}}|[()\[\]|}}]|[#{{].*|[^\s()\[\]|{{}}#]+")


@dataclass(frozen=True, slots=True)
class _Capture:
    name: str
    positions: range
    value: str | None  # JSON; None for the words that were said


class WordGrammar(Grammar):
    """The sentences that a grammar file's text spells out. With no text, any words in any order."""

    def __init__(
        self, text: str | None, labels: Mapping[str, int], name: str = "the grammar"
    ) -> None:
        super().__init__()
        self._labels = labels
        self._words = {label: word for word, label in labels.items()}
        self._captures: list[_Capture] = []
        if text is None:
            any_word = self.part(labels.values())
            self.add(self.join(any_word, any_word))
        for number, line in enumerate((text or "").splitlines(), start=1):
            try:
                self._add_pattern(_tokens(line)[::-1])
            except (ValueError, ProfileError, GrammarError) as error:
                raise GrammarError(f"{name}, line {number}: {error}") from error
        if not self.positions:
            raise GrammarError(f"{name} holds no sentence")

    def slots(self, sentence: Sequence[int]) -> dict[str, Any] | None:
        """What a whole sentence's captures hold. None if it has none."""
        if not self._captures or not self.allows(sentence):
            return None
        words = list(zip(self.path(sentence), sentence, strict=True))
        slots: dict[str, Any] = {}
        for capture in self._captures:  # Of two with one name, the inner or earlier one counts.
            if said := [self._words[label] for at, label in words if at in capture.positions]:
                value = " ".join(said) if capture.value is None else json.loads(capture.value)
                slots.setdefault(capture.name, value)
        return slots or None

    # The parser takes its tokens reversed, and pops them.

    def _add_pattern(self, tokens: list[str]) -> None:
        pattern = self._sequence(tokens, depth=0)
        if tokens and tokens[-1] == "|":
            # `a b|c d` is two sentences to some people and one to others.
            raise ValueError("put brackets around a choice, as in `set (red | blue) now`")
        if tokens:
            raise ValueError(f"`{tokens[-1]}` closes nothing")
        self.add(pattern)

    def _sequence(self, tokens: list[str], depth: int) -> Fragment:
        whole = Fragment()
        while tokens and tokens[-1] not in "|)]":
            token, first = tokens.pop(), self.positions.stop
            part = self._group(tokens, token, depth + 1) if token in _CLOSERS else self._word(token)
            while tokens and tokens[-1][0] == "{":
                self._captures.append(_capture(tokens.pop(), range(first, self.positions.stop)))
            whole = self.join(whole, part)
        return whole

    def _group(self, tokens: list[str], opener: str, depth: int) -> Fragment:
        if depth > _MAX_DEPTH:
            raise ValueError(f"brackets are nested past the limit of {_MAX_DEPTH}")
        choices = [self._sequence(tokens, depth)]
        while tokens and tokens[-1] == "|":
            tokens.pop()
            choices.append(self._sequence(tokens, depth))
        if not tokens or tokens.pop() != _CLOSERS[opener]:
            raise ValueError(f"`{opener}` is not closed by `{_CLOSERS[opener]}`")
        if not all(each.first for each in choices):
            raise ValueError("a choice is empty. Write an optional word as `[word]`.")
        return choice(choices, optional=opener == "[")

    def _word(self, token: str) -> Fragment:
        if token[0] in "{}":
            raise ValueError(_CAPTURE_FORM)
        words = words_of(token)
        if not words:  # punctuation on its own
            return Fragment()
        if words[0] not in self._labels:
            near = difflib.get_close_matches(words[0], self._labels, n=1)
            hint = f" Did you mean {near[0]!r}?" if near else ""
            raise ValueError(f"the model does not know the word {words[0]!r}.{hint}")
        return self.part([self._labels[words[0]]])


def _tokens(line: str) -> list[str]:
    found = [match for match in _TOKEN.finditer(line) if match[0][0] != "#"]
    for before, match in itertools.pairwise(found):
        # `call {name}` is how a taught pattern is written. Here it would capture the word "call".
        if match[0][0] == "{" and before.end() < match.start() and before[0][-1] not in ")]}":
            raise ValueError(_CAPTURE_FORM)
    return [match[0] for match in found]


def _capture(token: str, positions: range) -> _Capture:
    if not token.endswith("}") or not positions:
        raise ValueError(_CAPTURE_FORM)
    name, equals, value = token[1:-1].partition("=")
    try:
        stored = stored_json(json.loads(value), "value") if equals else None
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f'the value in `{token[:50]}` is not JSON. Write it as in {{n=2}} or {{side="left"}}'
        ) from error
    return _Capture(slot_name(name), positions, stored)


def read_grammar(path: Path, labels: Mapping[str, int]) -> WordGrammar:
    return WordGrammar(read_text(path, _MAX_BYTES, GrammarError), labels, str(path))
