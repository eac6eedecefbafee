"""Reads one utterance with each of a profile's matchers, and keeps the strongest reading.

Takes from today, or a person's own among other people's, make all of that person's speech match
better, also the untaught. So they never replace the matcher without them: they only offer a second
reading, which must be stronger by a margin and must not contradict the first.
"""

import math
from collections.abc import Sequence

from lipedge.core.sensitivity import ONLY_ASKED, PRIOR, SENSITIVITY
from lipedge.models.folder import Calibration
from lipedge.recognisers.base import Incomplete, Recognition
from lipedge.recognisers.phrases.comparison import Comparison
from lipedge.recognisers.phrases.index import LearntProfile
from lipedge.recognisers.phrases.reading import CommandReader
from lipedge.recognisers.phrases.utterance import UtteranceFeatures

_MARGIN = 0.5  # of evidence
_PLAUSIBLE = PRIOR + 2.5  # the prior under which another matcher's other command is a rival


class LayeredReader:
    """`first_crop` is the place of the utterance's first step among its stored crops."""

    def __init__(
        self,
        learnt: LearntProfile,
        features: UtteranceFeatures,
        calibration: Calibration,
        first_crop: int,
    ) -> None:
        self._against = learnt.index.against
        self._comparisons = [Comparison(each, features) for each in learnt.index.matchers]
        stricter = calibration.model_copy(update={"bias": calibration.bias - _MARGIN})
        self._readers = [
            CommandReader(learnt, each, stricter if place else calibration, first_crop)
            for place, each in enumerate(self._comparisons)
        ]

    def read(self) -> Recognition:
        return self._unless_denied(_strongest([each.read() for each in self._readers]))

    def read_after(self, begun: Incomplete) -> Recognition | None:
        found = [rest for each in self._readers if (rest := each.read_after(begun))]
        return _strongest(found) if found else None

    def _unless_denied(self, found: Recognition) -> Recognition:
        """Speech that is most like some that got a no is asked about again, and not obeyed."""
        phrases = found.best.phrases if found.best else ()
        if len(phrases) != 1 or not (denied := self._against.get(phrases[0])):
            return found
        comparison = self._comparisons[-1]
        taught = comparison.best_score(comparison.matcher.takes[phrases[0]])
        if comparison.best_score(denied) > taught:
            return found.limited(ONLY_ASKED, "low_confidence")
        return found


def _strongest(found: Sequence[Recognition]) -> Recognition:
    strongest, *others = sorted(found, key=lambda each: -_evidence(each))
    for other in (each for each in others if each.is_near(_PLAUSIBLE, SENSITIVITY)):
        if strongest.best and other.best and other.best.text != strongest.best.text:
            return strongest.limited(ONLY_ASKED, "too_close", other.best.text)
    return strongest


def _evidence(found: Recognition) -> float:
    said = found.best or (found.incomplete and found.incomplete.said)
    return said.evidence if said else -math.inf
