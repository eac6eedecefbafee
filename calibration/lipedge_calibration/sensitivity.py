"""Measures a graph's drift, and finds the layers that must stay in float to keep it small."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lipedge.core.frame import Floats
from lipedge.engines import EngineLoader
from lipedge.engines.engine import OverflowedError
from lipedge.engines.parity import drift
from lipedge_calibration.survey import Inputs

# A layer stays in float if its share of the error is this many times its share of the weights,
# and of the work too.
_OUT_OF_PROPORTION = 10
_NEGLIGIBLE = 0.1  # of the target
_LARGE = 5_000_000  # weights. Trying each layer of such a graph alone takes minutes.


@dataclass(frozen=True, slots=True)
class Layer:
    name: str
    weights: int
    drift: float | None  # of the graph's worst output with only this layer lowered, if measured
    lowered: bool


def choose_layers(
    weights: Mapping[str, int],
    products: Mapping[str, int],
    drift_with: Callable[[Collection[str]], float],
    target: float,
) -> list[Layer]:
    """Lower as many of the weights as can be, with the graph's drift within `target`.

    `products` counts each layer's multiplications in one run.
    `drift_with` converts the graph with the given layers lowered, and measures it.
    """
    if sum(weights.values()) > _LARGE and drift_with(list(weights)) <= target:
        return [Layer(name, size, None, True) for name, size in weights.items()]
    alone = {name: drift_with([name]) for name in weights}
    # Errors that are independent add as squares.
    errors = {name: drift**2 for name, drift in alone.items() if drift <= target}

    def in_proportion(name: str, costs: Mapping[str, int]) -> bool:
        share = costs[name] / sum(costs[each] for each in errors)
        return errors[name] <= _OUT_OF_PROPORTION * share * sum(errors.values())

    lowered = [
        name
        for name in sorted(errors, key=lambda name: errors[name] / weights[name])
        if alone[name] <= _NEGLIGIBLE * target
        or in_proportion(name, weights)
        or in_proportion(name, products)
    ]
    while lowered and not drift_with(lowered) <= target:
        lowered.pop()
    return [Layer(name, weights[name], alone[name], name in lowered) for name in weights]


class Reference:
    """A graph's outputs on some inputs, to compare others with."""

    def __init__(self, load: EngineLoader, graph: Path, inputs: Sequence[Inputs]) -> None:
        self._inputs = inputs
        self._outputs = self._run(load, graph)

    def drift(self, load: EngineLoader, graph: Path) -> dict[str, float]:
        """For every output, the size of its error over its own size. An overflow is infinite."""
        try:
            outputs = self._run(load, graph)
        except OverflowedError:
            return dict.fromkeys(self._outputs, math.inf)
        return {name: drift(right, outputs[name]) for name, right in self._outputs.items()}

    def _run(self, load: EngineLoader, graph: Path) -> dict[str, Floats]:
        with closing(load(graph)) as engine:
            runs = [engine.run(inputs) for inputs in self._inputs]
        return {name: np.stack([outputs[name] for outputs in runs]) for name in runs[0]}
