"""Compares an utterance, or a part of one, with a profile's phrases."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lipedge.core.frame import Floats
from lipedge.recognisers.phrases.alignment import Alignment, FeatureSequence, Joins, Template, taper
from lipedge.recognisers.phrases.gaps import gaps
from lipedge.recognisers.phrases.matcher import BACKGROUND, NOT_A_COMMAND, SHORTLIST, Matcher
from lipedge.recognisers.phrases.utterance import UtteranceFeatures

# A phrase scores the mean of its best templates, so that one bad take cannot trigger it.
_VOTES = 2
_NEAREST = 3  # templates of each phrase, among which the ceiling is found
_RANKED = 3
_STILL = 0.4  # A step with less weight parts the speech on its two sides.

WHOLE = slice(None)
# A lead, times the root of the length, at which no rival lowers the confidence, however alike.
CLEAR_LEAD = 2.0


@dataclass(frozen=True, slots=True)
class MatchScore:
    """How well a stretch of speech matches one phrase. Its first numbers are similarities."""

    phrase: int
    fit: float  # along the best path through the phrase's templates
    ceiling: float  # if each step could take any step of the nearest phrases or the background
    background: float  # the best fit to speech that nobody taught
    length: float  # the weight of the speech, in steps
    takes: int
    phrases: int  # that it was compared with
    taught_steps: int  # among which the ceiling was found. The more there are, the higher it is.
    gap: float  # how far its worst stretch falls short of the rest
    rival: int | None = None  # the nearest other phrase that could stand there, or NOT_A_COMMAND
    rival_fit: float = 0.0
    rival_gap: float = 0.0
    likeness: float = 0.0  # of its takes to the rival's. At 1 they are as alike as its own are.
    fixed: bool = False  # whether it is a pattern's fixed words, and no value


class Comparison:
    """One utterance and one matcher. Spans are of the utterance's steps."""

    def __init__(self, matcher: Matcher, features: UtteranceFeatures) -> None:
        self.matcher, self._features = matcher, features
        self.said = matcher.space.project(features)
        self._products: dict[Template, Floats] = {}
        # The ways to divide an utterance share most of their parts.
        self._ranked: dict[tuple[range, frozenset[int] | None], list[MatchScore]] = {}

    def products(self, template: Template) -> Floats:
        if template not in self._products:
            self._products[template] = template.products(self.said.points)
        return self._products[template]

    def rank(self, span: slice = WHOLE, choices: Collection[int] | None = None) -> list[MatchScore]:
        """The best few of the phrases that could stand there, best first. By default all could."""
        key = range(len(self.said.weights))[span], None if choices is None else frozenset(choices)
        if key not in self._ranked:
            self._ranked[key] = self._rank(span, key[1])
        return self._ranked[key]

    def _rank(self, span: slice, choices: Collection[int] | None) -> list[MatchScore]:
        matcher, joins = self.matcher, self._joins(span)
        said = FeatureSequence(self.said.points[span], self.said.weights[span])
        nearest = matcher.shortlist(self._features.part(span))
        allowed = [each for each in nearest if choices is None or each in choices][:SHORTLIST]
        phrases = dict.fromkeys([*allowed, *nearest[:SHORTLIST], BACKGROUND])
        owned = [(phrase, each) for phrase in phrases for each in matcher.templates(phrase)]
        found = self._align(span, [template for _, template in owned])
        # For each phrase, the places of its templates, best first. A named speaker has only one.
        places: dict[int, dict[object, int]] = {phrase: {} for phrase in phrases}
        for place in np.argsort(-found.scores, kind="stable").tolist():
            phrase, template = owned[place]
            places[phrase].setdefault(template.speaker or place, place)
        voters = {phrase: [*own.values()][:_VOTES] for phrase, own in places.items()}
        fits = {phrase: float(found.scores[voters[phrase]].mean()) for phrase in allowed}
        best, *others = sorted(fits, key=lambda phrase: -fits[phrase])[:_RANKED]

        def gap_of(phrase: int) -> float:
            each = [gaps(said, owned[n][1], found.path(n), joins) for n in voters[phrase]]
            return float(np.min(each, axis=0).sum())

        counted = [*places.pop(BACKGROUND).values()]
        background = float(found.scores[counted[0]])
        counted += [place for own in places.values() for place in [*own.values()][:_NEAREST]]
        weights = said.weights * taper(len(said.weights), joins)
        ceiling = np.average(
            found.similarities.max(axis=1)[:, counted].max(axis=1), weights=weights
        )
        steps = sum(len(owned[place][1].weights) for place in counted)
        length, takes = float(weights.sum()), len(places[best])
        score = MatchScore(
            best,
            fits[best],
            float(ceiling),
            background,
            length,
            takes,
            len(places),
            steps,
            gap_of(best),
        )
        beaten = replace(score, rival=best, rival_fit=fits[best])
        rest = [replace(beaten, phrase=phrase, fit=fits[phrase]) for phrase in others]
        rivals = [(fits[phrase], phrase, matcher.takes[phrase]) for phrase in others[:1]]
        if matcher.negatives:
            share, negative = self._nearest_negative(span, best)
            rivals.append((share * fits[best], NOT_A_COMMAND, (negative,)))
        if rivals:
            fit, rival, its_takes = max(rivals, key=lambda each: each[0])
            score = replace(score, rival=rival, rival_fit=fit)
            if (score.fit - fit) * math.sqrt(length) < CLEAR_LEAD:
                between, within = matcher.between_and_within(matcher.takes[best], its_takes)
                likeness = between / max(within or score.fit, 1e-6)
                score = replace(score, likeness=likeness, rival_gap=rival and gap_of(rival))
        return [score, *rest]

    def best_score(self, takes: Sequence[UtteranceFeatures]) -> float:
        """Of the whole utterance against any one of these."""
        return float(self._align(WHOLE, [*map(self.matcher.as_template, takes)]).scores.max())

    def _align(self, span: slice, templates: Sequence[Template]) -> Alignment:
        joins = self._joins(span)
        own, *others = (
            each * taper(len(each), joins)
            for each in (self.said.weights[span], *(template.weights for template in templates))
        )
        return Alignment([self.products(template)[span] for template in templates], own, others)

    def _joins(self, span: slice) -> Joins:
        weights = self.said.weights
        start, stop, _ = span.indices(len(weights))

        def is_joined(cut: int) -> bool:
            return 0 < cut < len(weights) and weights[max(cut - 2, 0) : cut + 2].min() > _STILL

        return is_joined(start), is_joined(stop)

    def _nearest_negative(self, span: slice, phrase: int) -> tuple[float, UtteranceFeatures]:
        """With its score, as a share of the usual one against the phrase.

        Both are against single takes, since averaged templates would have an advantage.
        """
        negatives = self.matcher.templates(NOT_A_COMMAND)
        takes = [self.matcher.as_template(take) for take in self.matcher.takes[phrase]]
        scores = self._align(span, [*negatives, *takes]).scores
        nearest = int(scores[: len(negatives)].argmax())
        share = float(scores[nearest] / (np.median(scores[len(negatives) :]) + 1e-6))
        return share, self.matcher.windows[nearest]
