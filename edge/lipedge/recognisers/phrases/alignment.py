"""Dynamic time warping of one utterance against many templates at once.

A path earns the similarity of each pair of steps, times the weights of both. Steps at either end
may stay unpaired and earn nothing, so it hardly matters where the speech was trimmed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from lipedge.core.frame import Floats

CONTEXT = (-2, 0, 2)  # Two steps are compared together with their neighbours at these distances.

_WARP_COST = 0.35  # of similarity, for a step that one sequence takes without the other
# A word said alone starts and ends with a movement from and to rest, which joined speech lacks.
# So beside another word, the weights rise from this share over this many steps.
_TAPER = (0.2, 4)

_LONG_ROW = 32
_ALL = slice(None)

Joins = tuple[bool, bool]  # whether other speech runs into a stretch's start, and out of its end
Path = NDArray[np.intp]  # 2 × pairs: steps of the utterance, and the steps they are paired with


@dataclass(frozen=True, slots=True, eq=False)
class FeatureSequence:
    points: Floats  # steps × dimensions, each of about length 1
    weights: Floats  # over 0 and up to 1, for each step
    speaker: str | None = None  # only among the takes of several people


@dataclass(frozen=True, slots=True, eq=False)
class Template:
    """A sequence in 8 bits, which move a score by under 0.001. A large profile has thousands."""

    levels: NDArray[np.int8]  # steps × dimensions
    scale: float  # of a level
    weights: Floats
    speaker: str | None

    @classmethod
    def of(cls, sequence: FeatureSequence) -> "Template":
        scale = float(np.abs(sequence.points).max()) / 127 or 1.0
        levels = np.rint(sequence.points / scale).astype(np.int8)
        return cls(levels, scale, sequence.weights, sequence.speaker)

    def products(self, points: Floats, steps: slice = _ALL, dimensions: slice = _ALL) -> Floats:
        """The dot product of each of the points with each of its own."""
        found: Floats = points[:, dimensions] @ self.levels[steps, dimensions].astype(np.float32).T
        found *= self.scale
        return found


@cache
def taper(length: int, joins: Joins) -> Floats:
    """The share of its weight that each step keeps."""
    least, steps = _TAPER
    ramp = np.interp(np.arange(length), (0, min(steps, length / 3)), (least, 1)).astype(np.float32)
    ones = np.ones_like(ramp)
    return np.minimum(ramp if joins[0] else ones, ramp[::-1] if joins[1] else ones)


def neighbours(length: int) -> NDArray[np.intp]:
    """CONTEXT × steps: the steps around each, of which the first and last repeat."""
    return np.add.outer(CONTEXT, np.arange(length)).clip(0, length - 1)


class Alignment:
    """The best path through each template.

    `products` holds the dot products of the utterance's points with those of each template in turn.
    `entries` lets a template continue earlier ones: for each number of steps from 0 to all, and for
    each template, it is the total that a path starts with after so many steps.
    """

    def __init__(
        self,
        products: Sequence[Floats],
        weights: Floats,
        template_weights: Sequence[Floats],
        entries: Floats | None = None,
    ) -> None:
        self._weights, self._template_weights = weights, template_weights
        self.similarities, padded = _laid_out(products, template_weights)
        shape = len(weights) + 1, len(template_weights)
        self._entries = np.zeros(shape, np.float32) if entries is None else entries
        self._totals = _accumulate(self.similarities, weights, padded, self._entries)
        # Like `entries`: the best total with which a path leaves each template by then.
        self.exits: Floats = np.maximum.accumulate(self._totals.max(axis=1))
        # Without entries: the mean similarity, over all the weight of both sequences.
        self.scores: Floats = self.exits[-1] / (padded.sum(axis=0) + weights.sum())

    @classmethod
    def of(cls, said: FeatureSequence, templates: Sequence[FeatureSequence]) -> "Alignment":
        products = [said.points @ template.points.T for template in templates]
        return cls(products, said.weights, [template.weights for template in templates])

    def path(self, template: int, stop: int | None = None) -> Path:
        """The best path through a template that ends before the step `stop`."""
        own, other = self._weights[:stop], self._template_weights[template]
        totals = self._totals[: len(own) + 1, : len(other) + 1, template]
        similarities = self.similarities[: len(own), : len(other), template]
        warped = similarities - _WARP_COST
        ways = np.argmax(
            [
                totals[:-1, :-1] + similarities * (own[:, None] + other),
                totals[:-1, 1:] + warped * own[:, None],
                totals[1:, :-1] + warped * other,
            ],
            axis=0,
        )
        inner = totals[1:, 1:]
        earned = inner - self._entries[1 : len(own) + 1, template, None]
        step, paired = divmod(int(inner.argmax()), len(other))
        pairs = []
        while step >= 0 and paired >= 0 and earned[step, paired] > 1e-4:
            pairs.append((step, paired))
            way = int(ways[step, paired])
            step, paired = step - (way != 2), paired - (way != 1)
        return np.array(pairs[::-1], np.intp).reshape(-1, 2).T


def similarities_along(path: Path, products: Floats) -> Floats:
    """For each pair of a path, from the dot products of one utterance and one template."""
    rows, columns = (neighbours(n)[:, steps] for n, steps in zip(products.shape, path, strict=True))
    return np.asarray(products[rows, columns].mean(axis=0), np.float32)


def mean_by_step(values: Floats, steps: NDArray[np.intp], length: int) -> Floats:
    """From a value for each pair of a path, the mean for each step. An unpaired step has 0."""
    pairs = (np.arange(length)[:, None] == steps).astype(np.float32)
    means: Floats = pairs / np.maximum(pairs.sum(axis=1, keepdims=True), 1) @ values
    return means


def _laid_out(products: Sequence[Floats], weights: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Similarities as steps × template steps × templates, and the weights of the last two axes.

    Both are 0 after the end of a template. One row of every alignment is then one NumPy operation.
    """
    lengths = np.array([len(each) for each in weights])
    steps, longest, reach = len(products[0]), lengths.max(), max(CONTEXT)
    places = np.arange(-reach, longest + reach)[:, None]
    columns = np.cumsum(lengths) - lengths + places.clip(0, lengths - 1)
    rows = np.arange(-reach, steps + reach).clip(0, steps - 1)
    # With the first and last steps repeated, each distance of the context is a slice.
    widened = np.hstack(products)[rows].take(columns, axis=1)
    first, second, *rest = (widened[reach + n :, reach + n :][:steps, :longest] for n in CONTEXT)
    similarities = first + second
    for each in rest:
        similarities += each
    within = places[reach:-reach] < lengths
    similarities *= within * np.float32(1 / len(CONTEXT))
    return similarities, np.concatenate(weights, dtype=np.float32)[columns[reach:-reach]] * within


def _accumulate(similarities: Floats, own: Floats, others: Floats, entries: Floats) -> Floats:
    """The best total of any path that ends at each pair, after a first row and column."""
    totals = np.empty((len(own) + 1, len(others) + 1, others.shape[1]), np.float32)
    totals[0], totals[:, 0] = entries[0], entries
    # A run of a template's steps is a difference of running sums, so a running maximum finds the
    # best place to have started it. A product is NumPy's fastest running sum.
    summing, warping = np.tri(len(others), dtype=np.float32), _WARP_COST * others
    for step, weight in enumerate(own.tolist()):
        above, gains = totals[step], similarities[step] * others
        runs = summing.dot(gains - warping)
        row = np.maximum(above[:-1] + gains, above[1:] - weight * _WARP_COST)
        row += similarities[step] * weight
        np.maximum(row, entries[step + 1], out=row)
        row -= runs
        np.add(_running_maximum(row), runs, out=totals[step + 1, 1:])
    return totals


def _running_maximum(rows: Floats) -> Floats:
    """In place. NumPy's own takes one number at a time, so it is slower for long rows."""
    if rows.shape[1] < _LONG_ROW:
        return np.fmax.accumulate(rows, out=rows)
    for power in range((len(rows) - 1).bit_length()):
        rows[2**power :] = np.maximum(rows[2**power :], rows[: -(2**power)])
    return rows
