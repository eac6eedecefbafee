"""What a recogniser is, and the evidence that it gives. It never decides what is obeyed."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from lipedge.core.events import Guess, Reading, Reason, Word
from lipedge.core.frame import Pixels
from lipedge.core.sensitivity import PRIOR, SENSITIVITY, USUAL_THRESHOLD, sigmoid, threshold_for
from lipedge.crops.resample import Sample

_UNLIKE = 0.08  # With less confidence from its evidence alone, speech is unlike any phrase.


@dataclass(frozen=True, slots=True)
class Meaning:
    """What some words mean in these contexts. With none, they mean it in every context."""

    contexts: tuple[str, ...] = ()
    intent: str | None = None
    payload: Any = None
    slots: dict[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class Hypothesis:
    """One thing that may have been said.

    A taught phrase has `evidence`, to which the prior is added. A model gives only a `limit`, which
    is its own confidence.
    """

    text: str
    evidence: float = math.inf  # the log likelihood ratio against any other speech
    limit: float = 1.0  # a confidence that no prior can raise it above
    intent: str | None = None
    payload: Any = None
    slots: dict[str, Any] | None = None
    phrases: tuple[int, ...] = ()  # the ids of the taught phrases that it is made of
    parts: tuple[tuple[int, slice], ...] = ()  # those of this utterance, and where in its `crops`
    # If it is not always active. The first that holds in the context replaces the meaning above.
    meanings: tuple[Meaning, ...] | None = None

    def confidence(self, prior: float = PRIOR) -> float:
        return min(sigmoid(self.evidence + prior), self.limit)

    def in_context(self, context: str | None) -> "Hypothesis | None":
        """None if it is inactive there."""
        if self.meanings is None:
            return self
        for each in self.meanings:
            if not each.contexts or context in each.contexts:
                return replace(self, intent=each.intent, payload=each.payload, slots=each.slots)
        return None


@dataclass(frozen=True, slots=True)
class Incomplete:
    """A command of which some parts were said, so that the next utterance may complete it."""

    profile: str
    said: Hypothesis  # of those parts. In its `phrases`, 0 stands for a value that was unclear.
    missing_slot: str | None  # if the command lacks a value, and not fixed words


@dataclass(frozen=True, slots=True)
class Recognition:
    """What one profile, or a model, makes of one utterance."""

    best: Hypothesis | None = None
    guesses: tuple[Hypothesis, ...] = ()  # up to three, best first
    doubt: Reason = "low_confidence"  # what the best one's `limit` stands for
    hindrance: Reason | None = None  # what may have weakened its evidence
    refusal: Reason | None = None  # why it is no command, whatever its score
    rival: str | None = None  # with the doubt "too_close"
    threshold: float = USUAL_THRESHOLD  # at the default sensitivity
    adjustable: bool = True  # whether the sensitivity moves the threshold
    incomplete: Incomplete | None = None
    extensible: bool = False  # whether the best one is also the start of a longer command
    profile: str | None = None
    words: tuple[Word, ...] = ()  # of a caption

    def refused(self, reason: Reason = "partly_unseen") -> "Recognition":
        return replace(self, refusal=reason, incomplete=None, extensible=False, words=())

    def limited(self, limit: float, doubt: Reason, rival: str | None = None) -> "Recognition":
        """With one more thing that speaks against it."""
        if self.best is None or limit >= self.best.limit:
            return self
        best, *guesses = (replace(h, limit=min(h.limit, limit)) for h in (self.best, *self.guesses))
        return replace(self, best=best, guesses=tuple(guesses), doubt=doubt, rival=rival)

    def in_context(self, context: str | None, prior: float, sensitivity: float) -> "Recognition":
        """With the meanings that hold there. An inactive command is refused, whole or half said."""
        found = self
        if self.incomplete and not self.incomplete.said.in_context(context):
            found = replace(self, incomplete=None)
            if self.begun(prior, sensitivity) and found.reading(prior, sensitivity).text is None:
                if self.refusal and self.incomplete.said.text:
                    found = replace(found, best=self.incomplete.said)
                return found.refused("inactive")
        if found.best and not found.best.in_context(context):
            # Speech that is not surely that command keeps its own reason.
            reason = replace(found, incomplete=None).reading(prior, sensitivity).reason
            return replace(found, refusal=reason) if reason else found.refused("inactive")
        guesses = filter(None, (each.in_context(context) for each in found.guesses))
        best = found.best and found.best.in_context(context)
        return replace(found, best=best, guesses=tuple(guesses))

    def reading(self, prior: float = PRIOR, sensitivity: float = SENSITIVITY) -> Reading:
        best = self.best
        guesses = tuple(Guess(each.text, each.confidence(prior)) for each in self.guesses)
        reading = Reading(None, best.text if best else None, 0.0, guesses, profile=self.profile)
        if best and not self.refusal:
            reading = replace(reading, confidence=best.confidence(prior), words=self.words)
            if reading.confidence >= self._threshold(sensitivity):
                return as_command(best, reading)
        if begun := self.begun(prior, sensitivity):
            if self.refusal or begun.said.text:  # The speech ended before the command did.
                reading = Reading(None, begun.said.text or reading.best, 0.0, profile=self.profile)
            reason: Reason = "missing_slot" if begun.missing_slot else "value_alone"
            return replace(reading, reason=reason, missing_slot=begun.missing_slot)
        if self.refusal or best is None:
            return replace(reading, reason=self.refusal or "no_speech")
        likeness = sigmoid(best.evidence + prior)
        if likeness >= max(best.limit, _UNLIKE):
            rival = self.rival if self.doubt == "too_close" else None
            return replace(reading, reason=self.doubt, rival=rival)
        weak: Reason = "unlike_any_phrase" if likeness < _UNLIKE else "low_confidence"
        return replace(reading, reason=self.hindrance or weak)

    def begun(self, prior: float, sensitivity: float) -> Incomplete | None:
        """The half-said command, if its parts are sure."""
        sure = self.incomplete and self.incomplete.said.confidence(prior) >= self._threshold(
            sensitivity
        )
        return self.incomplete if sure else None

    def is_near(self, prior: float, sensitivity: float) -> bool:
        """Whether the best one is like enough under this prior, even if it has a rival or a gap."""
        best, threshold = self.best, self._threshold(sensitivity)
        if best is None or self.refusal or not self.adjustable:
            return False
        if math.isinf(best.evidence):  # For a model, the prior moves the odds of its confidence.
            odds = best.limit * math.exp(prior - PRIOR)
            return odds * (1 - threshold) >= (1 - best.limit) * threshold
        unwanted = self.doubt == "not_a_command" and best.limit < threshold
        return not unwanted and sigmoid(best.evidence + prior) >= threshold

    def _threshold(self, sensitivity: float) -> float:
        return threshold_for(sensitivity, self.threshold) if self.adjustable else self.threshold


def as_command(hypothesis: Hypothesis, reading: Reading) -> Reading:
    """With copies of the payload and the slots, since a handler may change them."""
    payload, slots = copy.deepcopy((hypothesis.payload, hypothesis.slots))
    text, intent = hypothesis.text, hypothesis.intent
    command = replace(reading, text=text, best=text, rival=None, missing_slot=None)
    return replace(command, intent=intent, payload=payload, slots=slots)


NOTHING = Recognition()


def from_guesses(
    guesses: Iterable[Guess], threshold: float, doubt: Reason = "low_confidence"
) -> Recognition:
    """For a model that ranks its guesses by their confidence."""
    ranked = tuple(Hypothesis(each.text, limit=each.confidence) for each in guesses)
    return Recognition(next(iter(ranked), None), ranked, doubt, threshold=threshold)


@dataclass(frozen=True, slots=True)
class Spoken:
    """One utterance of one face. Times are seconds on the source's clock."""

    recognitions: tuple[Recognition, ...]  # one for each profile, or the model's
    start: float = 0.0
    end: float = 0.0
    speech_before: float = -math.inf  # when the last word before it ended, if that was recently
    crops: Pixels | None = None  # if it can be taught as a take
    # Reads it as the rest of a command. It gives None if it cannot be that.
    read_after: Callable[[Incomplete], Recognition | None] = lambda _: None
    # Reads what comes before and after each of its pauses, the earliest pause first.
    splits: Callable[[], Iterable[tuple["Spoken", "Spoken"]]] = tuple

    def reading(self) -> Reading:
        """Of a model or a single profile, at the default settings."""
        return self.recognitions[0].reading()

    def refused(self, reason: Reason = "partly_unseen") -> "Spoken":
        recognitions = tuple(each.refused(reason) for each in self.recognitions)
        return Spoken(recognitions, self.start, self.end, self.speech_before, self.crops)


class Listener(Protocol):
    """Reads one face's unbroken stream of crops."""

    @property
    def speaking(self) -> bool: ...

    def so_far(self) -> str | None:
        """The words of the utterance under way, if it has any to show."""
        ...

    def push(self, sample: Sample) -> list[Spoken]: ...

    def finish(self, *, end_unseen: bool = False) -> list[Spoken]:
        """End the stream, and with it any utterance under way."""
        ...


class Recogniser(Protocol):
    """Holds the networks, which all its listeners share."""

    def listen(self, *, start_unseen: bool = False) -> Listener:
        """With `start_unseen`, the mouth was out of sight just before the stream's first crop."""
        ...

    def read(self, runs: Sequence[Sequence[Sample]]) -> Spoken:
        """Read a clip that holds one utterance. The mouth went unseen between its runs."""
        ...

    def close(self) -> None: ...
