"""Turns one utterance's scores into words, and says how far to trust them."""

import math
from dataclasses import replace

import numpy as np

from lipedge.core.events import Reason
from lipedge.recognisers.base import Hypothesis, Recognition
from lipedge.recognisers.sentence.beam import BeamSearch, WordHypothesis
from lipedge.recognisers.sentence.endpoint import SentenceState
from lipedge.recognisers.sentence.grammar import WordGrammar
from lipedge.recognisers.sentence.labels import FIRST_WORD, UNKNOWN
from lipedge.recognisers.sentence.scorer import Scores
from lipedge.recognisers.typed_commands import TypedCommands

# The share of the speech that looks like the words read. Strangers mostly stay under the first
# figure, and a speaker that the model knows above the second. Between them, the confidence rises.
_SHARE_RANGE = (0.45, 0.77)
# The same for the probability of the whole sentence, which counts only in moving light. What is
# left of such light after its removal is enough to change a word that was already in doubt.
_UNSTEADY_RANGE = (0.8, 1.0)
_LEAST_PROBABILITY = 1e-30

SentenceGrammar = WordGrammar | TypedCommands


class SentenceDecoder:
    def __init__(self, words: list[str], grammar: SentenceGrammar, threshold: float) -> None:
        self._words, self._grammar, self._threshold = words, grammar, threshold
        self.reset()

    def reset(self) -> None:
        self._beam = BeamSearch(self._grammar)
        self._steps: list[list[float]] = []
        self._speech_steps = np.zeros(FIRST_WORD + len(self._words))  # that looked like each label

    def push(self, scores: Scores) -> None:
        self._beam.push(scores.labels)
        self._steps.append(scores.labels)
        self._speech_steps += scores.speech * scores.saying

    def completeness(self) -> SentenceState:
        state = self._beam.leader().state
        if not self._grammar.accepts(state):
            return SentenceState.UNFINISHED
        return SentenceState.COULD_END if self._grammar.moves(state) else SentenceState.FINISHED

    def so_far(self) -> str | None:
        """The words until now, if there are some and they would be trusted as a sentence."""
        leader = self._beam.leader()
        trusted = leader.labels and self._confidence(leader) >= self._threshold
        return self._spell(leader) if trusted else None

    def recognition(
        self, *, start_unseen: bool = False, end_unseen: bool = False, unsteady_light: bool = False
    ) -> Recognition:
        """The first two flags say that the face was hidden just before or after the speech."""
        grammar, sentence = self._grammar, self._beam.sentence()
        unseen = start_unseen or end_unseen
        doubt: Reason = "partly_unseen" if unseen else self._reason()
        found = Recognition(doubt=doubt, threshold=self._threshold)
        if sentence is None:  # fewer steps than the shortest sentence has words
            text = self._spell(self._beam.leader())
            return replace(found, best=Hypothesis(text) if text else None).refused(doubt)
        confidence = self._confidence(sentence)
        if isinstance(grammar, TypedCommands):
            log_probs = np.log(np.maximum(self._steps, _LEAST_PROBABILITY))
            found = grammar.read(log_probs, self._threshold)
            if found.reading().text is not None or unseen:
                found = replace(found, doubt=doubt)
            found = found.limited(confidence, found.doubt, found.rival)
        else:
            slots = grammar.slots(sentence.labels)
            best = Hypothesis(self._spell(sentence), limit=confidence, slots=slots)
            found = replace(found, best=best)
        if unsteady_light and found.reading().text is not None:
            limit = _ramp(math.exp(sentence.log_probability), *_UNSTEADY_RANGE)
            found = found.limited(limit, doubt if unseen else "unsteady_light")
        # "call home" is another command if it was cut from "never call home" or "call home later".
        cut = (start_unseen and grammar.allows(sentence.labels, grammar.midway)) or (
            end_unseen and grammar.moves(sentence.state)
        )
        return found.refused() if cut else found

    def _reason(self) -> Reason:
        return "unknown_word" if self._speech_steps.argmax() == UNKNOWN else "low_confidence"

    def _confidence(self, hypothesis: WordHypothesis) -> float:
        """The probability per word, times how much of the speech looks like those words.

        The first falls when a word is missing, extra or out of place. It comes from one step a
        word, so a stranger can score well on it by luck. The second comes from every step.
        """
        per_word = math.exp(hypothesis.log_probability / len(hypothesis.labels))
        steps = self._speech_steps.tolist()
        share = sum(steps[label] for label in set(hypothesis.labels)) / max(sum(steps), 1.0)
        return min(per_word, 1.0) * _ramp(share, *_SHARE_RANGE)

    def _spell(self, hypothesis: WordHypothesis) -> str:
        return " ".join(self._words[label - FIRST_WORD] for label in hypothesis.labels)


def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)
