"""The numbers that say whether one part is a phrase, from its own steps alone."""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from lipedge.core.frame import Floats
from lipedge.crops.activity import smoothed
from lipedge.recognisers.patterns.vocabulary import (
    NOT_A_COMMAND,
    Joins,
    Vocabulary,
    for_parts,
    tapered,
)
from lipedge.recognisers.phrases.align import Bank, Trace
from lipedge.recognisers.phrases.confidence import chance
from lipedge.recognisers.phrases.reading import Observation

_EDGE = (0.2, 3)  # as for templates: the steps at a join belong partly to the next word
# A few other phrases say little about chance, so it is taken to start at this share of the ceiling,
# with the weight of this many phrases.
_PRIOR = (0.35, 4)
_DOUBT = 0.01  # keeps odds finite
_SYLLABLE = 2.0  # steps: the spread of the stretches that must each match
_CLEAR_LEAD = 0.15  # More says no more: an untaught word may be far from all values but one.


class PartEvidence(NamedTuple):
    """That a span is one phrase, and not another or something untaught."""

    fit: float  # the span's score against the phrase
    ceiling: float  # the mean cosine of its steps with the taught steps nearest to them
    others: float  # its mean score against the other phrases
    agreement: float  # the usual score between two takes of the phrase
    lead: float  # over the best phrase that could stand in its place
    chain_lead: float  # the same when each phrase may move the part's ends, for a unit of weight
    outside: float  # how much better a phrase fits that could not stand there
    unexplained: float  # how far the span's worst syllable falls short of the nearest taught steps
    unsaid: float  # how far the phrase's worst syllable falls short of the rest
    stretch: float  # the size of the logarithm of the span's length over the phrase's
    length: float  # the logarithm of the span's weight
    choices: float  # the logarithm of the number of phrases that could stand there
    joins: float  # the share of the span that lies at a join with another part
    usual: float  # the usual score between two takes in the whole profile
    scarcity: float  # one over the phrase's takes, since fewer give lower scores
    crowd: float  # the logarithm of the number of phrases
    # How the matcher of whole phrases sees the span. The first four are logarithms of odds.
    likeness: float
    completeness: float
    extent: float
    identity: float
    fixed: float
    learnt: float
    new_day: float
    gap: float
    fine_gap: float
    clarity: float
    unmatched_ends: float
    face: float
    warping: float


class SpanScores:
    """One span of an utterance, scored against every phrase of the vocabulary."""

    def __init__(
        self, vocabulary: Vocabulary, seen: Observation, span: slice, joins: Joins
    ) -> None:
        self._seen, self._span = seen, span
        trace = tapered(for_parts(seen.trace(span)), joins, _EDGE)
        self._vocabulary, self._trace, self._joins = vocabulary, trace, joins
        self._templates, bank = vocabulary.joined(joins)
        scores = bank.scores(trace)
        self._nearest = {phrase: vocabulary.nearest(phrase, scores) for phrase in vocabulary.places}
        self.fits = {phrase: float(scores[own].mean()) for phrase, own in self._nearest.items()}
        self._ceilings = (trace.points @ vocabulary.points.T).max(axis=1)

    def ranked(self, totals: Mapping[int, float]) -> list[int]:
        """The phrases of `totals`, best first."""
        weight = 2 * float(self._trace.weights.sum())
        return sorted(totals, key=lambda phrase: -self.fits[phrase] - totals[phrase] / weight)

    def evidence(
        self, phrase: int, totals: Mapping[int, float], rivals: Collection[int]
    ) -> PartEvidence:
        """`totals` are those of the part's phrases. `rivals` could stand there in other chains."""
        weight, fit = float(self._trace.weights.sum()), self.fits[phrase]
        choices = {*totals, *rivals}
        rest = {other: score for other, score in self.fits.items() if other != phrase}
        rival = max((rest[p] for p in rest if p in choices or p == NOT_A_COMMAND), default=-1)
        next_total = max((total for p, total in totals.items() if p != phrase), default=-math.inf)
        templates = [self._templates[place] for place in self._nearest[phrase]]
        ceiling = float(np.average(self._ceilings, weights=self._trace.weights))
        unexplained, unsaid = self._shortfalls(templates)
        alone = self._seen.evidence(self._vocabulary.texts[phrase], self._span)
        return PartEvidence(
            fit=fit,
            ceiling=ceiling,
            others=(sum(rest.values()) + _PRIOR[1] * _PRIOR[0] * ceiling) / (len(rest) + _PRIOR[1]),
            agreement=self._vocabulary.agreement.get(phrase, self._vocabulary.usual_agreement),
            lead=min(fit - rival, _CLEAR_LEAD),
            chain_lead=min((totals[phrase] - next_total) / (2 * weight), _CLEAR_LEAD),
            outside=max(max(rest.values(), default=0.0) - fit, 0.0),
            unexplained=unexplained,
            unsaid=unsaid,
            stretch=abs(math.log(weight / np.mean([each.weights.sum() for each in templates]))),
            length=math.log(weight),
            scarcity=1 / len(self._vocabulary.places[phrase]),
            crowd=math.log(len(self.fits)),
            joins=min(sum(self._joins) * _EDGE[1] / len(self._trace.weights), 1.0),
            usual=self._vocabulary.usual_agreement,
            choices=math.log(len(choices)),
            likeness=_log_odds(chance(alone.likeness)),
            completeness=_log_odds(chance(alone.completeness)),
            extent=_log_odds(chance(alone.extent)),
            identity=_log_odds(chance(alone.identity)),
            fixed=alone.likeness.fixed,
            learnt=alone.likeness.learnt,
            new_day=alone.likeness.new_day,
            gap=alone.completeness.clear_gap,
            fine_gap=alone.completeness.fine_gap,
            clarity=alone.extent.clarity,
            unmatched_ends=alone.extent.said_start + alone.extent.said_end,
            face=alone.identity.face,
            warping=alone.likeness.warping,
        )

    def _shortfalls(self, templates: list[Trace]) -> tuple[float, float]:
        trace, said, unsaid = self._trace, [], []
        for template, (_, path) in zip(templates, Bank(templates).alignments(trace), strict=True):
            cosines = (trace.points[path[0]] * template.points[path[1]]).sum(axis=1)
            said.append(_by_step(cosines, path[0], len(trace.weights)))
            matched = _by_step(cosines, path[1], len(template.weights))
            mean = np.average(matched, weights=template.weights)
            unsaid.append(_worst((mean - matched) * template.weights))
        return _worst((self._ceilings - np.max(said, axis=0)) * trace.weights), min(unsaid)


def _log_odds(share: float) -> float:
    return math.log((share + _DOUBT) / (1 + _DOUBT - share))


def _by_step(cosines: Floats, steps: np.ndarray, count: int) -> Floats:
    """The mean cosine of each step's pairs, or 0 for a step with none."""
    pairs = np.maximum(np.bincount(steps, minlength=count), 1)
    return np.asarray(np.bincount(steps, cosines, count) / pairs, np.float32)


def _worst(shortfalls: Floats) -> float:
    return float(smoothed(np.pad(shortfalls.astype(np.float32), 8), _SYLLABLE).max())
