import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lipedge.crops.features import unit
from lipedge.recognisers.phrases.alignment import (
    _WARP_COST,
    CONTEXT,
    Alignment,
    FeatureSequence,
    Template,
)


def sequence(seed, steps, dimensions=32):
    rng = np.random.default_rng(seed)
    weights = rng.uniform(0.05, 1, steps).astype(np.float32)
    return FeatureSequence(unit(rng.normal(size=(steps, dimensions))), weights)


def at(whole, steps):
    return FeatureSequence(whole.points[steps], np.ones(len(whole.points[steps]), np.float32))


def plain_score(one, other):
    """The recurrence written out, one cell at a time."""

    def near(points, step):
        return points[min(max(step, 0), len(points) - 1)]

    totals = np.zeros((len(one.weights) + 1, len(other.weights) + 1))
    for i, w in enumerate(one.weights):
        for j, v in enumerate(other.weights):
            cosine = np.mean([near(one.points, i + d) @ near(other.points, j + d) for d in CONTEXT])
            totals[i + 1, j + 1] = max(
                0,
                totals[i, j] + (w + v) * cosine,
                totals[i, j + 1] + w * (cosine - _WARP_COST),
                totals[i + 1, j] + v * (cosine - _WARP_COST),
            )
    return totals.max() / (one.weights.sum() + other.weights.sum())


@given(st.integers(1, 15), st.lists(st.integers(1, 15), min_size=1, max_size=6))
def test_many_templates_score_as_the_plain_recurrence_does(steps, lengths):
    said = sequence(0, steps, 3)
    templates = [sequence(seed + 1, length, 3) for seed, length in enumerate(lengths)]
    expected = [plain_score(said, each) for each in templates]
    assert Alignment.of(said, templates).scores == pytest.approx(expected, abs=1e-5)


def test_a_path_leaves_out_what_comes_before_and_after_the_template():
    whole = sequence(0, 30)
    path = Alignment.of(at(whole, slice(None)), [at(whole, slice(8, 20))]).path(0)
    assert path.tolist() == [list(range(8, 20)), list(range(12))]


def test_a_template_continues_from_the_totals_of_the_one_before():
    whole = sequence(0, 24)
    said, first, second = (at(whole, steps) for steps in np.s_[:, :10, 10:])
    before = Alignment.of(said, [first])
    products = [said.points @ second.points.T]
    both = Alignment(products, said.weights, [second.weights], before.exits)
    assert both.path(0)[0].tolist() == list(range(10, 24))
    alone = Alignment.of(said, [second])
    assert both.exits[-1] == pytest.approx(before.exits[-1] + alone.exits[-1], abs=0.3)


def test_a_template_in_8_bits_scores_as_its_sequence_does():
    random = np.random.default_rng(0)
    points = random.normal(0, 0.05, (40, 400)).astype(np.float32)
    taught = FeatureSequence(points, np.ones(40, np.float32))
    said = FeatureSequence(
        points + random.normal(0, 0.02, points.shape).astype("f4"), taught.weights
    )
    packed = Alignment([Template.of(taught).products(said.points)], said.weights, [taught.weights])
    assert packed.scores == pytest.approx(Alignment.of(said, [taught]).scores, abs=1e-3)
