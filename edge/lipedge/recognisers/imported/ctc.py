"""Turns a CTC model's probabilities into tokens, and tokens into words."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from lipedge.core.frame import Floats

SPACE = "▁"  # how SentencePiece writes a space
_UNKNOWN = "<unk>"


@dataclass(frozen=True, slots=True)
class Token:
    index: int
    probability: float
    frame: int  # at which it begins


@dataclass(frozen=True, slots=True)
class SpeltWord:
    text: str
    probability: float  # the product of its tokens'
    first_frame: int
    last_frame: int


def best_path(log_probs: Floats, blank: int) -> list[Token]:
    """The likeliest token of each frame, with repeats joined and blanks left out."""
    best, tokens = log_probs.argmax(axis=1).tolist(), []
    for index, repeats in itertools.groupby(range(len(best)), key=best.__getitem__):
        frames = list(repeats)
        if index != blank:
            tokens.append(Token(index, math.exp(log_probs[frames, index].max()), frames[0]))
    return tokens


def log_probability(log_probs: Floats, labels: Sequence[int], blank: int) -> float:
    """Of these labels, summed over every alignment with the frames."""
    states = np.full(2 * len(labels) + 1, blank)
    states[1::2] = labels
    no_skip = np.where(states == np.roll(states, 2), -np.inf, 0.0)  # A repeat needs its blank.
    totals = np.full(len(states) + 2, -np.inf)  # with two states before the first
    totals[2] = 0.0
    for frame in log_probs[:, states]:
        arriving = np.logaddexp(totals[1:-1], totals[:-2] + no_skip)
        totals[2:] = np.logaddexp(totals[2:], arriving) + frame
    return float(np.logaddexp(totals[-1], totals[-2]))


def spell(tokens: Iterable[Token], labels: Sequence[str]) -> list[SpeltWord]:
    """Join the tokens' labels, and split them at each `SPACE`.

    A label in angle brackets has no letters. A word with `<unk>` in it has a probability of 0,
    since a part of it is missing.
    """
    words: list[list[tuple[str, Token]]] = [[]]
    for token in tokens:
        label = labels[token.index]
        if label == _UNKNOWN:
            words[-1].append(("", Token(token.index, 0.0, token.frame)))
        elif not (label.startswith("<") and label.endswith(">")):
            first, *others = ([(part, token)] if part else [] for part in label.split(SPACE))
            words[-1] += first
            words += others
    return [
        SpeltWord(
            text,
            math.prod(token.probability for _, token in word),
            word[0][1].frame,
            word[-1][1].frame,
        )
        for word in words
        if (text := "".join(part for part, _ in word))
    ]
