"""What a person's takes teach: the space to compare in, and a template for each take."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lipedge.core.frame import Floats
from lipedge.crops.activity import smoothed
from lipedge.recognisers.phrases.alignment import (
    Alignment,
    FeatureSequence,
    Path,
    mean_by_step,
    neighbours,
)
from lipedge.recognisers.phrases.utterance import VIEWS, UtteranceFeatures

VIEW_SHARES = (0.3, 0.3, 0.4)  # of a similarity

_PARTNERS = 6  # earlier takes that each is aligned with, which keeps the cost linear in the takes
_COPY = 0.97  # a score that no one reaches by saying a phrase again
_CONSISTENT = 0.45  # of a phrase's best pair. Takes from different days score more than this.
_LEAST_RELIABILITY = 0.05


@dataclass(frozen=True, slots=True)
class Space:
    """Without a whitening matrix for each view, it is the same for everyone."""

    whitening: tuple[Floats, ...] = ()

    def project(self, features: UtteranceFeatures) -> FeatureSequence:
        points = features.steps.astype(np.float32)
        for view, matrix in zip(VIEWS, self.whitening, strict=False):
            points[:, view] = points[:, view] @ matrix
        return FeatureSequence(_normalised(points), features.weights, features.speaker)


def fit_space(phrases: Sequence[Sequence[UtteranceFeatures]]) -> Space:
    """Shrinks the movements that all the takes share, and those in which a phrase's takes differ.

    What is left tells this person's phrases apart.
    """
    takes = [take for each in phrases for take in each]
    weighted = [take.steps.astype(np.float32) * np.sqrt(take.weights)[:, None] for take in takes]
    samples = [np.concatenate(weighted)]
    if differences := [found for each in phrases for found in _differences(each)]:
        samples.append(np.concatenate(differences))
    whitening = []
    for view in VIEWS:
        scatter = sum(rows[:, view].T @ rows[:, view] / len(rows) for rows in samples)
        variances, axes = np.linalg.eigh(scatter)
        # The mean variance is added, or directions that a few takes lack would be blown up.
        whitening.append(axes / np.sqrt(variances / (variances.mean() + 1e-12) + 1))
    return Space(tuple(whitening))


@dataclass(frozen=True, slots=True)
class TakePair:
    """Two takes of one phrase, by their places among its takes."""

    one: int
    other: int
    score: float
    path: Path


def align_takes(takes: Sequence[UtteranceFeatures]) -> tuple[list[int], list[TakePair]]:
    """The places of the takes that are no copy of an earlier one, and pairs among those.

    Whitening flatters the takes that it was fitted to, so they are aligned without it.
    """
    plain = [Space().project(take) for take in takes]
    kept, pairs = [0], []
    for place in range(1, len(takes)):
        # Among several people, a take is averaged with one of each of the others.
        newest = {takes[each].speaker or each: each for each in kept}
        newest.pop(takes[place].speaker or place, None)
        if not (partners := sorted(newest.values())[-_PARTNERS:]):
            kept.append(place)
            continue
        found = Alignment.of(plain[place], [plain[each] for each in partners])
        if found.scores.max() <= _COPY:
            kept.append(place)
            scores = enumerate(found.scores.tolist())
            pairs += [TakePair(place, partners[n], score, found.path(n)) for n, score in scores]
    return kept, pairs


def make_templates(takes: Sequence[UtteranceFeatures], space: Space) -> list[FeatureSequence]:
    """Each is a take with the phrase's other takes warped onto it, which keeps what they share."""
    kept, pairs = align_takes(takes)
    own = {place: space.project(takes[place]) for place in kept}
    warped: dict[int, list[Floats]] = {place: [] for place in kept}
    for pair in _consistent(pairs):
        both_ways = (pair.one, pair.other, pair.path), (pair.other, pair.one, pair.path[::-1])
        for one, other, (steps, paired) in both_ways:
            warped[one].append(mean_by_step(own[other].points[paired], steps, len(own[one].points)))
    return [_averaged(own[place], warped[place]) for place in kept]


def _averaged(take: FeatureSequence, others: Sequence[Floats]) -> FeatureSequence:
    if not others:
        return take
    total = np.sum(others, axis=0)
    # Steps that the other takes do not share, such as a breath, get less weight.
    shared = smoothed((take.points * total).sum(axis=1), 1)
    reliability = np.clip(shared / max(float(np.median(shared)), 1e-3), _LEAST_RELIABILITY, 1)
    return FeatureSequence(
        _normalised(take.points + total), take.weights * reliability, take.speaker
    )


def _consistent(pairs: Sequence[TakePair]) -> list[TakePair]:
    """Leaves out the pairs with a take of other words."""
    best = max((pair.score for pair in pairs), default=0.0)
    return [pair for pair in pairs if pair.score > _CONSISTENT * best]


def _differences(takes: Sequence[UtteranceFeatures]) -> Iterator[Floats]:
    for pair in _consistent(align_takes(takes)[1]):
        one, other, (steps, paired) = takes[pair.one], takes[pair.other], pair.path
        weights = np.sqrt(one.weights[steps] * other.weights[paired])[:, None]
        yield np.subtract(one.steps[steps], other.steps[paired], dtype=np.float32) * weights


def _normalised(points: Floats) -> Floats:
    """Scaled in place, so that each view gives its share of a similarity of up to about 1."""
    around = neighbours(len(points))
    for view, share in zip(VIEWS, VIEW_SHARES, strict=True):
        squares = np.einsum("ij,ij->i", points[:, view], points[:, view])[around].mean(axis=0)
        points[:, view] *= np.sqrt(share / (squares + 1e-12))[:, None]
    return points
