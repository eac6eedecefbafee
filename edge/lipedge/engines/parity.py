"""The check that an accelerator must pass for each graph: its outputs match the CPU's."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import numpy as np

from lipedge.core.errors import EngineError
from lipedge.core.frame import Floats
from lipedge.engines.cache import EngineCache, read_graph
from lipedge.engines.engine import Backend, Engine, Inputs

TRIAL_RUNS = 20

# A probability that stays near zero may change by a large factor and still mean the same.
_LEAST_PROBABILITY_SCALE = 0.1


class Accelerator(Backend, Protocol):
    """Any backend but the CPU."""

    cache: EngineCache

    def discard(self, graph: Path) -> None:
        """Delete what was built for a graph that has failed its check."""
        ...


class Verdict:
    """The result of one graph's check on one accelerator, kept between runs."""

    def __init__(self, accelerator: Accelerator, graph: Path) -> None:
        self._accelerator, self._graph = accelerator, graph
        # The file holds why the check failed, or nothing if it passed.
        kind = accelerator.name.partition(":")[0]
        self._path = accelerator.cache.path(f".{kind}.verdict", graph)

    @property
    def passed(self) -> bool:
        return self._accelerator.cache.read(self._path) == b""

    @property
    def fault(self) -> str | None:
        return (self._accelerator.cache.read(self._path) or b"").decode() or None

    def record(self, fault: str | None) -> None:
        self._accelerator.cache.write(self._path, (fault or "").encode())
        if fault:
            self._accelerator.discard(self._graph)


def drift(right: Floats, found: Floats) -> float:
    """The size of the error over the size of the right values. Both are root mean squares."""
    finite = np.isfinite(right)
    if not np.array_equal(finite, np.isfinite(found)):
        return math.inf
    wanted, got = right[finite].astype(np.float64), found[finite]
    if np.array_equal(wanted, got):
        return 0.0
    scale = math.sqrt(np.mean(wanted**2))
    if wanted.min() >= 0 and wanted.max() <= 1:
        scale = max(scale, _LEAST_PROBABILITY_SCALE)
    return math.sqrt(np.mean((got - wanted) ** 2)) / scale if scale else math.inf


def drift_fault(output: str, error: float) -> str:
    return f"its output {output!r} drifts from the CPU's by {error:.2%}"


def drift_limit(graph: Path) -> float:
    """The most that `lipedge build` allows any graph of this precision."""
    import onnx  # It is slow to load, and an engine that has passed does not need it.

    model = onnx.load_from_string(read_graph(graph))
    types = {tensor.data_type for tensor in model.graph.initializer}
    if onnx.TensorProto.INT8 in types:
        return 0.08
    return 0.01 if onnx.TensorProto.FLOAT16 in types else 0.001


class EngineOnTrial:
    """Answers with the CPU's outputs until the candidate has matched them for `TRIAL_RUNS` runs.

    `report` is told once why the candidate failed, or None if it passed.
    """

    def __init__(
        self, candidate: Engine, cpu: Engine, limit: float, report: Callable[[str | None], None]
    ) -> None:
        self._engine, self._limit, self._report = cpu, limit, report
        self._candidate: Engine | None = candidate
        self._right: list[dict[str, Floats]] = []
        self._found: list[dict[str, Floats]] = []

    @property
    def undecided(self) -> bool:
        return self._candidate is not None

    def run(self, inputs: Inputs) -> dict[str, Floats]:
        outputs = self._engine.run(inputs)
        if candidate := self._candidate:
            # Copied, since the caller may change them.
            self._right.append({name: values.copy() for name, values in outputs.items()})
            try:
                self._found.append(candidate.run(inputs))
            except EngineError as error:
                self._end_trial(candidate, str(error).partition(". ")[0])
            if len(self._found) == TRIAL_RUNS:
                self._end_trial(candidate, self._fault())
        return outputs

    def _fault(self) -> str | None:
        for name in self._right[0]:
            right, found = (np.stack([run[name] for run in r]) for r in (self._right, self._found))
            if (error := drift(right, found)) > self._limit:
                return drift_fault(name, error)
        return None

    def _end_trial(self, candidate: Engine, fault: str | None) -> None:
        self._engine, unused = (self._engine, candidate) if fault else (candidate, self._engine)
        self._candidate, self._right, self._found = None, [], []
        unused.close()
        self._report(fault)

    def close(self) -> None:
        self._engine.close()
        if candidate := self._candidate:
            candidate.close()
