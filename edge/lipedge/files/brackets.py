"""The brackets of command sets and grammar files: `(a | b)` chooses, and `[a]` is optional."""

from collections.abc import Sequence
from dataclasses import dataclass

MAX_DEPTH = 20

_CLOSERS = {"(": ")", "[": "]"}


@dataclass(frozen=True, slots=True)
class Choice:
    options: list[list["str | Choice"]]
    optional: bool


Item = str | Choice  # A string is any token but a bracket or a bar.


def parse_choices(tokens: Sequence[str]) -> list[Item]:
    """Raises `ValueError`, so that the caller can say where the text came from."""
    rest = list(reversed(tokens))
    items = _sequence(rest, depth=0)
    if rest and rest[-1] == "|":
        # `a b|c d` is two sentences to some people and one to others.
        raise ValueError("put brackets around a choice, as in `set (red | blue) now`")
    if rest:
        raise ValueError(f"`{rest[-1]}` closes nothing")
    return items


def _sequence(rest: list[str], depth: int) -> list[Item]:
    items: list[Item] = []
    while rest and rest[-1] not in ("|", ")", "]"):
        token = rest.pop()
        items.append(_choice(rest, token, depth + 1) if token in _CLOSERS else token)
    return items


def _choice(rest: list[str], opener: str, depth: int) -> Choice:
    if depth > MAX_DEPTH:
        raise ValueError(f"brackets are nested past the limit of {MAX_DEPTH}")
    options = [_sequence(rest, depth)]
    while rest and rest[-1] == "|":
        rest.pop()
        options.append(_sequence(rest, depth))
    if not rest or rest.pop() != _CLOSERS[opener]:
        raise ValueError(f"`{opener}` is not closed by `{_CLOSERS[opener]}`")
    if not all(any(isinstance(item, Choice) or item.strip() for item in each) for each in options):
        raise ValueError("a choice is empty. Write an optional word as `[word]`.")
    return Choice(options, optional=opener == "[")
