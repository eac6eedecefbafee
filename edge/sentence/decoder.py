"""Turns one utterance's scores into words, and says how far to trust them."""

import math

from lipedge.edge.events import Reading
from lipedge.edge.sentence.beam import BeamSearch, Hypothesis
from lipedge.edge.sentence.endpoint import Progress
from lipedge.edge.sentence.grammar import Grammar
from lipedge.edge.sentence.labels import FIRST_WORD
from lipedge.edge.sentence.scorer import Scores

NOTHING = Reading(text=None, best=None, confidence=0.0)


def confidence(hypothesis: Hypothesis) -> float:
    """The probability per word: the sentence's own, to the power of one over its length."""
    return min(math.exp(hypothesis.log_probability / max(len(hypothesis.labels), 1)), 1.0)


class Decoder:
    def __init__(self, words: list[str], grammar: Grammar, threshold: float) -> None:
        self._words, self._grammar, self._threshold = words, grammar, threshold
        self.reset()

    def reset(self) -> None:
        self._beam = BeamSearch(self._grammar)

    def push(self, scores: Scores) -> None:
        self._beam.push(scores.labels)

    def progress(self) -> Progress:
        state = self._beam.leader().state
        if not self._grammar.accepts(state):
            return Progress.UNFINISHED
        return Progress.COULD_END if self._grammar.moves(state) else Progress.FINISHED

    def so_far(self) -> str:
        """The words until now, or nothing if they would not be trusted as a sentence."""
        leader = self._beam.leader()
        return self._spell(leader) if confidence(leader) >= self._threshold else ""

    def reading(self) -> Reading:
        sentence = self._beam.sentence()
        if sentence is None:  # fewer steps than the shortest sentence has words
            return Reading(None, self._spell(self._beam.leader()) or None, 0.0)
        best, trust = self._spell(sentence), confidence(sentence)
        return Reading(best if trust >= self._threshold else None, best, trust)

    def _spell(self, hypothesis: Hypothesis) -> str:
        return " ".join(self._words[label - FIRST_WORD] for label in hypothesis.labels)
