"""What a profile's takes teach, ready for utterances to be compared with. Phrases are ids."""

import copy
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from lipedge.core.frame import Floats
from lipedge.recognisers.phrases.alignment import Alignment, FeatureSequence, Template
from lipedge.recognisers.phrases.templates import Space, fit_space, make_templates
from lipedge.recognisers.phrases.utterance import UtteranceFeatures

# These stand among the ids of phrases, which start at 1.
NOT_A_COMMAND, BACKGROUND = 0, -1
SHORTLIST = 10  # phrases that are aligned in full, after all were compared by coarse features

_COARSE_TAKES = 2  # the newest of each phrase, which stand for it in that first comparison
_COMPARED_TAKES = 3  # the newest of two phrases, which show whether they look the same
# The space is fitted to at most the earliest takes of the earliest phrases. So in a large profile
# one more take changes only its own phrase.
_SPACE_PHRASES, _SPACE_TAKES = 20, 60

Takes = tuple[UtteranceFeatures, ...]


class Matcher:
    """A phrase's templates are made when they are first needed.

    Whatever the `earlier` matcher made from the same takes is used again.
    """

    def __init__(
        self,
        takes: Mapping[int, Takes],
        background: Takes,
        negatives: Takes = (),
        earlier: "Matcher | None" = None,
    ) -> None:
        self.takes, self.background, self.negatives = takes, background, negatives
        first = list(takes.values())[:_SPACE_PHRASES]
        self._basis = [each[: _SPACE_TAKES // len(first)] for each in first]
        self._templates: dict[Takes, list[Template]] = {}
        self._pairs: dict[frozenset[Takes], tuple[float, float | None]] = {}
        self._within: dict[Takes, float | None] = {}
        if earlier is not None and earlier._basis == self._basis:
            self.space: Space = earlier.space
            made = earlier._templates
            self._templates = {each: made[each] for each in takes.values() if each in made}
        else:
            self.space = fit_space(self._basis)
        usual = int(np.median([len(take.weights) for each in takes.values() for take in each]))
        self.windows = [window for negative in negatives for window in _windows(negative, usual)]
        self._others = {
            NOT_A_COMMAND: [self.as_template(each) for each in self.windows],
            BACKGROUND: [self.as_template(each) for each in background],
        }

    def as_template(self, take: UtteranceFeatures) -> Template:
        """One take by itself."""
        return Template.of(self.space.project(take))

    def templates(self, phrase: int) -> list[Template]:
        if phrase in self._others:
            return self._others[phrase]
        if (takes := self.takes[phrase]) not in self._templates:
            self._templates[takes] = [*map(Template.of, make_templates(takes, self.space))]
        return self._templates[takes]

    def between_and_within(self, one: Takes, other: Takes) -> tuple[float, float | None]:
        """The mean score between two sets of takes, and the best within the looser set."""
        if (key := frozenset((one, other))) not in self._pairs:
            ours, theirs = (self._compared(each) for each in (one, other))
            between = np.mean([Alignment.of(each, theirs).scores for each in ours])
            within = (self._best_within(*each) for each in ((one, ours), (other, theirs)))
            self._pairs[key] = (
                float(between),
                min((w for w in within if w is not None), default=None),
            )
        return self._pairs[key]

    def _compared(self, takes: Takes) -> list[FeatureSequence]:
        return [self.space.project(take) for take in takes[-_COMPARED_TAKES:]]

    def _best_within(self, takes: Takes, compared: list[FeatureSequence]) -> float | None:
        if takes not in self._within:
            later = ((each, compared[n + 1 :]) for n, each in enumerate(compared[:-1]))
            scores = (float(Alignment.of(*pair).scores.max()) for pair in later)
            self._within[takes] = max(scores, default=None)
        return self._within[takes]

    def without(self, take: UtteranceFeatures) -> "Matcher | None":
        """Without a take, or all that its named speaker taught. None if nothing is left."""

        def stays(other: UtteranceFeatures) -> bool:
            return other is not take and (take.speaker is None or other.speaker != take.speaker)

        rest = {number: tuple(filter(stays, takes)) for number, takes in self.takes.items()}
        other = copy.copy(self)
        other.takes = {number: takes for number, takes in rest.items() if takes}
        nearest = self.shortlist(take)[: SHORTLIST + 1]
        other._templates = {rest[n]: self.templates(n) for n in nearest if rest[n] == self.takes[n]}
        return other if other.takes else None

    def shortlist(self, features: UtteranceFeatures) -> list[int]:
        """All phrases. In a large profile, the most alike come first."""
        if len(self.takes) <= SHORTLIST:
            return list(self.takes)
        phrases, points, weights, firsts = self._coarse
        said = features.coarse
        scores = Alignment([said.points @ points.T], said.weights, weights).scores
        fits = np.maximum.reduceat(scores, firsts)
        return [phrases[n] for n in np.argsort(-fits, kind="stable") if phrases[n] in self.takes]

    @cached_property
    def _coarse(self) -> tuple[list[int], Floats, list[Floats], np.ndarray]:
        """The phrases, all their takes' points, each take's weights, and each phrase's first."""
        newest = [takes[-_COARSE_TAKES:] for takes in self.takes.values()]
        firsts = np.cumsum([0, *map(len, newest[:-1])])
        coarse = [take.coarse for takes in newest for take in takes]
        points = np.concatenate([each.points for each in coarse])
        return list(self.takes), points, [each.weights for each in coarse], firsts


def _windows(negative: UtteranceFeatures, length: int) -> list[UtteranceFeatures]:
    """A stretch of talk also stands for each part of it that is as long as a command."""
    steps = len(negative.weights)
    starts = range(0, steps - length + 1, max(length // 2, 4)) if steps > 2 * length else ()
    return [negative, *(negative.part(slice(start, start + length)) for start in starts)]
