"""The check that no word was changed, added or dropped.

Such speech may score well as a whole, but one stretch of it falls short of the rest. The better the
rest matches, the less that can be noise. Only the encoder's features count, since the other views
match poorly wherever the lips are slow.
"""

import numpy as np
from numpy.typing import ArrayLike

from lipedge.recognisers.phrases.alignment import (
    FeatureSequence,
    Joins,
    Path,
    Template,
    mean_by_step,
    similarities_along,
    taper,
)
from lipedge.recognisers.phrases.templates import VIEW_SHARES
from lipedge.recognisers.phrases.utterance import LEARNT

_GOOD_STEPS = 0.8  # the quantile of the steps' similarities that the others are held to
# Limits for that level. A taught clip matches better than any new saying, and a word said alone
# better than one that is joined to another.
_LOWEST, _HIGHEST, _HIGHEST_JOINED = 0.1, 0.9, 0.8
_SLACK = 1.5
_LEFT_OUT = 1.0  # the least for each step before or after the phrase, however poor the rest is
_LONG = 40  # steps. In longer speech, chance alone gives a worse stretch, so it counts for less.
_UNMATCHED = 0.25  # of the level. Beside a join, only steps that match less than this count.


def gaps(said: FeatureSequence, template: Template, path: Path, joins: Joins) -> list[float]:
    """How far the worst stretch of the speech, and of the template, falls short."""
    products = template.products(said.points, dimensions=LEARNT) / VIEW_SHARES[-1]
    paired = similarities_along(path, products)
    own, taught = (mean_by_step(paired, *each) for each in zip(path, products.shape, strict=True))
    own_inner, taught_inner = (taper(len(each), joins) == 1 for each in (own, taught))
    order, weights = np.argsort(own), said.weights * own_inner
    level = np.interp(_GOOD_STEPS * weights.sum(), np.cumsum(weights[order]), own[order])
    level = np.clip(level, _LOWEST, _HIGHEST_JOINED if any(joins) else _HIGHEST)
    spare, missing = ((level - each) / (level * (1 - level)) - _SLACK for each in (own, taught))
    for left_out in (spare[: path[0].min(initial=len(own))], spare[path[0].max(initial=0) + 1 :]):
        np.maximum(left_out, _LEFT_OUT, out=left_out)
    spare *= said.weights * (own_inner | (own < _UNMATCHED * level))
    missing *= template.weights * taught_inner
    chance = np.sqrt(max(min(said.weights.sum(), template.weights.sum()) / _LONG, 1))
    return [_largest_run(spare / chance), _largest_run(missing / chance)]


def _largest_run(values: ArrayLike) -> float:
    """The largest sum of consecutive values, or 0."""
    sums = np.concatenate([[0], np.cumsum(values)])
    return float((sums - np.minimum.accumulate(sums)).max())
