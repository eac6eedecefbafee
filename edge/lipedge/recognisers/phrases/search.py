"""Finds where the parts of a command lie in an utterance, by aligning it along a grammar.

Each part's alignment starts from the totals that the parts before it reached, so the cost grows
with the parts and not with their combinations.
"""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lipedge.core.frame import Floats
from lipedge.core.grammar import Grammar, State
from lipedge.recognisers.phrases.alignment import Alignment, FeatureSequence, Template, taper
from lipedge.recognisers.phrases.comparison import Comparison

_BEAM = 4  # states that are continued after each number of parts
_KEPT = 2  # of the paths that are a whole command, and of those that are the start of one
_TEMPLATES = 2  # the newest of each phrase
# Among more moves than this, all are first tried on every third step, and half as many are kept.
# The search only finds where the parts lie, so a few phrases are enough to stand for a slot.
_MANY_MOVES, _COARSE_STRIDE, _MOVES_TO_A_STATE = 32, 3, 4
# A path pays this share of the usual best similarity for each step of its templates, so that a
# long template gains nothing by its length.
_GOOD_MATCH = 0.8
_MOVING = 0.5  # the weight of a step that is surely speech
_SHORTEST_PART = 0.3  # of the shortest phrase that could stand there


@dataclass(frozen=True, slots=True)
class Part:
    span: slice  # of the utterance's steps
    choices: tuple[int, ...]  # the phrases that lead along this path
    rivals: tuple[int, ...]  # all phrases that could stand there


@dataclass(frozen=True, slots=True)
class _Node:
    """The best paths that reach one state after some number of parts."""

    state: State
    totals: Floats  # for each number of steps from 0 to all
    alignment: Alignment | None = None  # of its last part
    templates: Sequence[int] = ()  # the places in that alignment of the templates that lead here
    parents: Sequence["_Node"] = ()  # for each place in that alignment


_Move = tuple[_Node, list[Template], State]  # from a node, by one phrase's templates


def find_parts(grammar: Grammar, start: State, comparison: Comparison) -> Iterator[list[Part]]:
    """The likeliest ways to divide the speech into two parts or more."""
    weights = comparison.said.weights
    beam, reached = [_Node(start, np.zeros(len(weights) + 1, np.float32))], []
    cost = None
    for depth in range(1, len(weights) + 1):
        moves = [
            (node, comparison.matcher.templates(phrase)[-_TEMPLATES:], state)
            for node in beam
            for phrase, state in grammar.moves(node.state).items()
            if depth > 1 or grammar.moves(state)
        ]
        if not moves:
            break
        if len(moves) > _MANY_MOVES:
            moves = _likeliest(comparison.said, moves)
        cost = cost or _cost([comparison.products(t) for _, own, _ in moves for t in own], weights)
        nodes = _advance(comparison, moves, cost)
        reached += nodes if depth > 1 else []
        beam = [node for node in nodes if grammar.moves(node.state)][:_BEAM]
    reached.sort(key=lambda node: -node.totals[-1])
    for whole in (True, False):
        for node in [each for each in reached if grammar.accepts(each.state) == whole][:_KEPT]:
            parts = _parts(grammar, node, weights)
            if all(_is_long_enough(part, comparison) for part in parts):
                yield parts


def _is_long_enough(part: Part, comparison: Comparison) -> bool:
    """A path also passes a part that was not said, by giving it a step or two."""
    shortest = min(comparison.matcher.takes[each][-1].weights.sum() for each in part.choices)
    return bool(comparison.said.weights[part.span].sum() >= _SHORTEST_PART * shortest)


def _cost(products: Sequence[Floats], weights: Floats) -> float:
    return _GOOD_MATCH * float(np.average(np.hstack(products).max(axis=1), weights=weights))


def _joined_weights(template: Template) -> Floats:
    return template.weights * taper(len(template.weights), (True, True))


def _entries(totals: Sequence[Floats], weights: Sequence[Floats], cost: float) -> Floats:
    return np.stack(totals, axis=1) - cost * np.array([each.sum() for each in weights], np.float32)


def _likeliest(said: FeatureSequence, moves: Sequence[_Move]) -> list[_Move]:
    stride = _COARSE_STRIDE
    starts = np.arange(0, len(said.weights), stride)
    points = np.asarray(np.add.reduceat(said.points, starts) / stride, np.float32)
    own = np.asarray(np.add.reduceat(said.weights, starts) / stride, np.float32)
    newest = [templates[-1] for _, templates, _ in moves]
    products = {each: each.products(points, np.s_[::stride]) for each in dict.fromkeys(newest)}
    coarse = {each: _joined_weights(each)[::stride] for each in products}
    weights, ends = [coarse[each] for each in newest], np.append(starts, len(said.weights))
    totals = [node.totals[ends] / stride for node, _, _ in moves]
    entries = _entries(totals, weights, _cost(list(products.values()), own))
    exits = Alignment([products[each] for each in newest], own, weights, entries).exits[-1]
    kept, counts = [], Counter[State]()
    for place in np.argsort(-exits, kind="stable").tolist():
        counts[state := moves[place][2]] += 1
        kept += [moves[place]] if counts[state] <= _MOVES_TO_A_STATE else []
    return kept[: _MANY_MOVES // 2]


def _advance(comparison: Comparison, moves: Sequence[_Move], cost: float) -> list[_Node]:
    """The nodes after one more part, best first."""
    each_template = [(node, each, state) for node, own, state in moves for each in own]
    parents, templates, states = zip(*each_template, strict=True)
    weights = [_joined_weights(each) for each in templates]
    entries = _entries([parent.totals for parent in parents], weights, cost)
    products = [comparison.products(each) for each in templates]
    alignment = Alignment(products, comparison.said.weights, weights, entries)
    places: dict[State, list[int]] = {}
    for place, state in enumerate(states):
        places.setdefault(state, []).append(place)
    nodes = [
        _Node(state, alignment.exits[:, own].max(axis=1), alignment, own, parents)
        for state, own in places.items()
    ]
    return sorted(nodes, key=lambda node: -node.totals[-1])


def _parts(grammar: Grammar, node: _Node, weights: Floats) -> list[Part]:
    """Follow the best path back from a node, and share all the speech among its parts."""
    found: list[Part] = []
    stop = len(weights)
    while node.alignment is not None:
        place = node.templates[int(node.alignment.exits[stop, node.templates].argmax())]
        steps = node.alignment.path(place, stop)[0] if stop else []
        span = slice(int(steps[0]), int(steps[-1]) + 1) if len(steps) else slice(stop, stop)
        moves = grammar.moves(node.parents[place].state)
        choices = tuple(phrase for phrase, state in moves.items() if state == node.state)
        found.insert(0, Part(span, choices, tuple(moves)))
        node, stop = node.parents[place], span.start
    cuts = [0]
    for count, (one, other) in enumerate(itertools.pairwise(found), start=1):
        cut = _cut_between(one, other, weights)
        cuts.append(min(max(cut, cuts[-1] + 1), len(weights) - len(found) + count))
    spans = (_trimmed(weights, *ends) for ends in itertools.pairwise([*cuts, len(weights)]))
    return [Part(span, part.choices, part.rivals) for span, part in zip(spans, found, strict=True)]


def _cut_between(one: Part, other: Part, weights: Floats) -> int:
    """Steps that neither matched go to a value, since that is what may be untaught."""
    between = weights[one.span.stop : other.span.start]
    if (len(one.choices) > 1) != (len(other.choices) > 1):
        return int(other.span.start if len(one.choices) > 1 else one.span.stop)
    if between.min(initial=1) < _MOVING:
        return int(one.span.stop + between.argmin())
    return int(one.span.stop + other.span.start) // 2


def _trimmed(weights: Floats, start: int, stop: int) -> slice:
    """Without the stillness between it and another part."""
    moving = start + np.flatnonzero(weights[start:stop] > _MOVING)
    if not len(moving):
        return slice(start, stop)
    first, last = max(int(moving[0]) - 1, start), min(int(moving[-1]) + 2, stop)
    return slice(first if start else 0, last if stop < len(weights) else stop)
