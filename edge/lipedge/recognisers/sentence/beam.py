"""CTC prefix beam search, held to a grammar."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lipedge.core.grammar import START, Grammar, State
from lipedge.recognisers.sentence.labels import BLANK

_WIDTH = 8
_NEXT_WORDS = 4  # the likeliest words that a prefix is extended by, each step
# The best prefix of this many other lengths is kept beside the beam, and the best whole sentence.
# So even when the lips fit the grammar badly, there is a sentence to give as the best guess.
_OTHER_LENGTHS = 8
# No prefix is extended on a step that is so surely blank, while the leading prefix is this likely.
_SURELY_BLANK = 0.999
_CLEAR_LEAD = math.log(0.1)


@dataclass(frozen=True, slots=True)
class WordHypothesis:
    labels: tuple[int, ...]
    state: State
    # Among all label sequences, not only the grammar's: speech outside it scores low.
    log_probability: float


@dataclass(slots=True)
class _Prefix:
    state: State
    on_blank: float = 0.0  # the probability of its paths that end on a blank
    on_word: float = 0.0


class BeamSearch:
    """Fed one step at a time, so the answer is ready when the speech ends."""

    def __init__(self, grammar: Grammar, blank: int = BLANK, width: int = _WIDTH) -> None:
        self._grammar, self._blank, self._width = grammar, blank, width
        # Best first. Probabilities are kept relative to the best, which keeps them from underflow.
        self._beam: dict[tuple[int, ...], _Prefix] = {(): _Prefix(START, on_blank=1.0)}
        self._log_scale = 0.0
        self._has_sentence = False  # whether any prefix in the beam is a whole sentence

    def push(self, probabilities: Sequence[float]) -> None:
        """Take one step's probability for every label."""
        clear = self._has_sentence and self._log_scale > _CLEAR_LEAD
        blank = probabilities[self._blank]
        if clear and blank > _SURELY_BLANK:
            self._log_scale += math.log(blank)
            for prefix in self._beam.values():
                prefix.on_blank, prefix.on_word = prefix.on_blank + prefix.on_word, 0.0
            return
        grown: dict[tuple[int, ...], _Prefix] = {}
        for labels, prefix in self._beam.items():
            on_blank = (prefix.on_blank + prefix.on_word) * blank
            on_word = prefix.on_word * probabilities[labels[-1]] if labels else 0.0
            grown[labels] = _Prefix(prefix.state, on_blank, on_word)

        likeliest: dict[State, list[int]] = {}
        for labels, prefix in self._beam.items():
            moves = self._grammar.moves(prefix.state)
            if prefix.state not in likeliest:
                ranked = sorted(moves, key=probabilities.__getitem__, reverse=True)
                likeliest[prefix.state] = ranked[:_NEXT_WORDS]
            for label in likeliest[prefix.state]:
                # The same word twice needs a blank between.
                repeat = labels and labels[-1] == label
                before = prefix.on_blank if repeat else prefix.on_blank + prefix.on_word
                longer = grown.setdefault((*labels, label), _Prefix(moves[label]))
                longer.on_word += before * probabilities[label]
        self._prune(grown)

    def _prune(self, grown: dict[tuple[int, ...], _Prefix]) -> None:
        ranked = sorted(grown.items(), key=lambda item: -item[1].on_blank - item[1].on_word)
        self._beam = dict(ranked[: self._width])
        lengths = set(map(len, self._beam))
        most = len(lengths) + _OTHER_LENGTHS
        has_sentence = any(self._grammar.accepts(prefix.state) for prefix in self._beam.values())
        for labels, prefix in ranked[self._width :]:
            first_sentence = not has_sentence and self._grammar.accepts(prefix.state)
            if first_sentence or (len(labels) not in lengths and len(lengths) < most):
                has_sentence |= first_sentence
                lengths.add(len(labels))
                self._beam[labels] = prefix
        self._has_sentence = has_sentence
        scale = ranked[0][1].on_blank + ranked[0][1].on_word
        self._log_scale += math.log(scale) if scale else -math.inf
        for prefix in self._beam.values():
            prefix.on_blank /= scale or 1.0
            prefix.on_word /= scale or 1.0

    def leader(self) -> WordHypothesis:
        """The likeliest prefix, whole sentence or not."""
        return self._hypothesis(next(iter(self._beam)))

    def sentence(self) -> WordHypothesis | None:
        """The likeliest whole sentence."""
        return next(self.sentences(), None)

    def sentences(self) -> Iterator[WordHypothesis]:
        """The whole sentences in the beam, the likeliest first."""
        whole = (key for key, prefix in self._beam.items() if self._grammar.accepts(prefix.state))
        return map(self._hypothesis, whole)

    def _hypothesis(self, labels: tuple[int, ...]) -> WordHypothesis:
        prefix = self._beam[labels]
        total = prefix.on_blank + prefix.on_word
        log_probability = self._log_scale + math.log(total) if total else -math.inf
        return WordHypothesis(labels, prefix.state, log_probability)
