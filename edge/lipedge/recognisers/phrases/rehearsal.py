"""Reads a profile's own takes, each as if it had not been taught, to see how its phrases will do.

`python -m benchmarks.forecast` fits the forecast's coefficients.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from lipedge.core.sensitivity import PRIOR, USUAL_THRESHOLD, sigmoid
from lipedge.models.folder import Calibration
from lipedge.recognisers.base import Hypothesis
from lipedge.recognisers.phrases.comparison import Comparison, MatchScore
from lipedge.recognisers.phrases.confidence import evidence_of, limit_of
from lipedge.recognisers.phrases.matcher import NOT_A_COMMAND, Matcher
from lipedge.recognisers.phrases.utterance import UtteranceFeatures

# The forecast is a logistic function of `signs`, with these coefficients. A phrase's only take has
# no other to be matched with, so then the second sign is 0.
NOW = (-3.61, 0.22, 1.34)
ANOTHER_DAY = (-4.33, 0.11, 1.25)
ONE_TAKE_NOW = (-2.61, 0.0, 1.02)
ONE_TAKE_ANOTHER_DAY = (-2.83, 0.0, 0.7)

_LARGEST_ODDS = 6.0
_THRESHOLD_EFFECT = 0.6  # on the log odds of being obeyed, for each of the threshold's


@dataclass(frozen=True, slots=True)
class Rehearsal:
    phrase: int
    take: UtteranceFeatures
    own: Hypothesis | None  # as its own phrase; None if that has no other take
    read_as: int | None  # another phrase that it would be obeyed as
    stopped_by: int | None  # a phrase that comes too close to its own, or NOT_A_COMMAND
    fit: float = 0.0  # to its own phrase


@dataclass(frozen=True, slots=True)
class Forecast:
    """The share of sayings that will be obeyed."""

    now: float
    another_day: float


def rehearse(matcher: Matcher, count: int, calibration: Calibration) -> dict[int, list[Rehearsal]]:
    """Each phrase's newest takes. A named speaker's are read without anything that they taught."""
    left_out: dict[object, list[tuple[int, UtteranceFeatures]]] = {}
    for phrase, takes in matcher.takes.items():
        for take in takes[-count:]:
            left_out.setdefault(take.speaker or take, []).append((phrase, take))
    found: dict[int, list[Rehearsal]] = {phrase: [] for phrase in matcher.takes}
    for said in left_out.values():
        others = matcher.without(said[0][1])
        for phrase, take in said:
            found[phrase].append(_rehearsal(others, phrase, take, calibration))
    return found


def _rehearsal(
    others: Matcher | None, phrase: int, take: UtteranceFeatures, calibration: Calibration
) -> Rehearsal:
    def judged(score: MatchScore) -> Hypothesis:
        return Hypothesis("", evidence_of([score], calibration), limit_of(score)[0])

    if others is None:
        return Rehearsal(phrase, take, None, None, None)
    comparison = Comparison(others, take)
    best, *_ = ranked = comparison.rank()
    obeyed = best.phrase != phrase and judged(best).confidence() >= USUAL_THRESHOLD
    read_as = best.phrase if obeyed else None
    if phrase not in others.takes:
        return Rehearsal(phrase, take, None, read_as, None)
    own = next((score for score in ranked if score.phrase == phrase), None)
    if own is None:
        return Rehearsal(phrase, take, Hypothesis("", -math.inf), read_as, None)
    limit, doubt = limit_of(own)
    # A take that is unlike everything has a rival too, but that is not what stops it.
    alike = Hypothesis("", judged(best).evidence).confidence(prior=-PRIOR) >= USUAL_THRESHOLD
    stopped = alike and limit < USUAL_THRESHOLD and doubt != "partial_match"
    rival = NOT_A_COMMAND if doubt == "not_a_command" else own.rival
    return Rehearsal(phrase, take, judged(own), read_as, rival if stopped else None, own.fit)


def signs(rehearsals: Sequence[Rehearsal]) -> tuple[float, float, float]:
    """Of one phrase: 1, the mean log odds of its confidence, and the logarithm of its length."""
    odds = [_log_odds(each.own.confidence()) if each.own else 0.0 for each in rehearsals]
    return 1.0, fmean(odds), fmean(math.log(each.take.weights.sum()) for each in rehearsals)


def forecast(rehearsals: Sequence[Rehearsal], threshold: float, *, has_twin: bool) -> Forecast:
    """For one phrase. If several people taught it, for a person who taught nothing."""
    if rehearsals[0].take.speaker:
        share = fmean(bool(r.own and r.own.confidence() >= threshold) for r in rehearsals)
        return Forecast(share, share)
    days = (NOW, ANOTHER_DAY) if rehearsals[0].own else (ONE_TAKE_NOW, ONE_TAKE_ANOTHER_DAY)
    odds = np.array(days) @ signs(rehearsals) - _THRESHOLD_EFFECT * _log_odds(threshold)
    # Twins are too rare among the fitted phrases for the fit to know how seldom they are obeyed.
    return Forecast(*(sigmoid(each) / (2 if has_twin else 1) for each in odds.tolist()))


def _log_odds(chance: float) -> float:
    odds = math.log((chance + 1e-9) / (1 - chance + 1e-9))
    return min(max(odds, -_LARGEST_ODDS), _LARGEST_ODDS)
