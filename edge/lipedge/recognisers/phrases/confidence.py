"""Turns a match score into evidence that the phrase was said, and into limits on the confidence."""

import math
from collections.abc import Sequence

import numpy as np

from lipedge.core.events import Reason
from lipedge.core.sensitivity import sigmoid
from lipedge.models.folder import Calibration
from lipedge.recognisers.phrases.comparison import MatchScore
from lipedge.recognisers.phrases.matcher import NOT_A_COMMAND

MAX_GAP = 12.0  # With a larger gap, a word was changed, added or dropped.

_CLOSE_FIT = (0.45, 0.55)  # from where a fit begins to count as close, to where it fully does
# The lead over another phrase, times the root of the length, that is more than chance. It rises
# with the likeness of the two phrases' takes.
_LIKENESS, _LEAST_LEAD = (0.65, 0.95), (0.2, 1.0)
_STEEPNESS = 6.0  # of a limit, in log odds over its whole range
# A command with one untaught part, against any other speech that is no command. People name a value
# that they never taught more often than they put other words around one that they did.
_UNTAUGHT_VALUE, _OTHER_WORDS = 0.25, 0.05


def terms(score: MatchScore) -> list[float]:
    """What each field of a `Calibration` is multiplied by, in their order.

    Chance matters less the longer the speech is, so most grow with the root of its length.
    """
    measures = (
        score.ceiling - score.fit,
        score.fit - max(score.rival_fit, score.background),
        math.log(score.taught_steps),
        1 / score.takes,
        score.background,
    )
    grown = (math.sqrt(score.length) * each for each in measures)
    close = float(np.interp(score.fit, _CLOSE_FIT, (0, 1)))
    return [1.0, *grown, score.length / score.phrases**2, close]


def evidence_of(scores: Sequence[MatchScore], calibration: Calibration) -> float:
    """The log likelihood ratio that every part is right."""
    weights = calibration.model_dump().values()
    ratios = [sum(w * t for w, t in zip(weights, terms(each), strict=True)) for each in scores]
    if len(ratios) == 1:
        return ratios[0]
    # Against speech of which nothing was taught, or all but one part.
    priors = (_OTHER_WORDS if each.fixed else _UNTAUGHT_VALUE for each in scores)
    against = [-sum(ratios), *(math.log(p) - each for p, each in zip(priors, ratios, strict=True))]
    most = max(against)
    return -most - math.log(sum(math.exp(each - most) for each in against))


def limit_of(score: MatchScore) -> tuple[float, Reason]:
    """What speaks most against a match however good it is, and the confidence that leaves."""
    limits: list[tuple[float, Reason]] = [
        (sigmoid(_STEEPNESS * (1 - score.gap / MAX_GAP)), "partial_match")
    ]
    # A rival that differs from the speech by a word is none, however near it comes as a whole.
    if score.rival is not None and score.rival_gap < score.gap + MAX_GAP:
        limit = lead_limit(score.fit - score.rival_fit, score.length, score.likeness)
        limits.append((limit, "not_a_command" if score.rival == NOT_A_COMMAND else "too_close"))
    return min(limits)


def lead_limit(lead: float, length: float, likeness: float = 0.0) -> float:
    least = float(np.interp(likeness, _LIKENESS, _LEAST_LEAD))
    return sigmoid(_STEEPNESS * (lead * math.sqrt(length) / least - 1))
