"""Times each call of each graph that a reader loads, and profiles the graphs' operators."""

import itertools
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from lipedge.core.frame import Floats
from lipedge.engines import ChosenEngine, Engine
from lipedge.engines.engine import Inputs, OperatorTime
from lipedge.engines.parity import TRIAL_RUNS, EngineOnTrial
from lipedge.tools.bench.board import CoreWait
from lipedge.tools.bench.results import Graph, Operator

_PROFILED_RUNS = 20
_BURST_CALLS, _BURST_SECONDS, _LEAST_BURST_CALLS = 50, 0.05, 2
_SAMPLE_BYTES = 8_000_000  # of each graph's inputs; one set is kept however large it is


class Call(NamedTuple):
    graph: str
    began: float  # by `time.perf_counter`
    seconds: float


class GraphTimer:
    """Give its `wrap` to `wrapping_engines` before the reader is opened."""

    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.sampling = False
        self._names: dict[Path, str] = {}
        self._engines: list[_TimedEngine] = []

    def wrap(self, chosen: ChosenEngine, graph: Path, engine: Engine) -> Engine:
        # Named without its folder, so that it has the same name in a model that was moved.
        if graph not in self._names:
            earlier = sum(each.name == graph.name for each in self._names)
            self._names[graph] = f"{graph.stem}-{earlier + 1}.onnx" if earlier else graph.name
        self._engines.append(timed := _TimedEngine(self, self._names[graph], graph, chosen, engine))
        return timed

    def take_calls(self) -> list[Call]:
        """Those made since this was last called."""
        calls, self.calls = self.calls, []
        return calls

    @property
    def on_trial(self) -> bool:
        """Whether the CPU still answers for a graph, while an accelerator is being checked."""
        return any(each.on_trial for each in self._engines)

    @contextmanager
    def keeping_inputs(self) -> Iterator[None]:
        self.sampling = True
        try:
            yield
        finally:
            self.sampling = False

    def finish_trials(self) -> None:
        """Run each graph that is on trial on its kept inputs until its check is over."""
        for each in self._engines:
            if each.on_trial:
                for inputs in itertools.islice(itertools.cycle(each.samples), TRIAL_RUNS):
                    each.engine.run(inputs)
            each.samples.clear()

    def time_alone(self, bursts: int) -> dict[str, list[float]]:
        """For each graph, the seconds of the fastest call in each burst of calls back to back.

        Between frames, other work evicts a graph's weights from the caches, which can double its
        time. Back to back it cannot, so this is the time that a baseline is compared on.
        """
        fastest: dict[str, list[float]] = defaultdict(list)
        sampled = {each.name: each for each in self._engines if each.samples}
        with closing(CoreWait()) as core_wait:
            for _, each in itertools.product(range(bursts), sampled.values()):
                fastest[each.name].append(min(_burst(each.engine, each.samples[0], core_wait)))
        return fastest

    def profile(self) -> dict[str, list[list[OperatorTime]]]:
        """The operators of some runs of each graph, on its kept inputs."""
        runs = {}
        for each in self._engines:
            if each.samples and each.name not in runs:
                inputs = list(itertools.islice(itertools.cycle(each.samples), _PROFILED_RUNS + 1))
                backend = each.chosen.backends[each.path]
                runs[each.name] = backend.profile(each.path, inputs)[1:]  # The first is slower.
        return runs

    def graphs(
        self, alone: dict[str, list[float]], profiled: dict[str, list[list[OperatorTime]]]
    ) -> dict[str, Graph]:
        return {
            each.name: Graph(
                engine=(backend := each.chosen.backends[each.path]).name,
                nodes_on_cpu=backend.nodes_on_cpu(each.path),
                alone_ms=[round(seconds * 1e3, 4) for seconds in alone.get(each.name, [])],
                operators=_slowest_first(profiled.get(each.name, [])),
            )
            for each in self._engines
        }


class _TimedEngine:
    def __init__(
        self, timer: GraphTimer, name: str, path: Path, chosen: ChosenEngine, engine: Engine
    ) -> None:
        self._timer, self.name, self.path = timer, name, path
        self.chosen, self.engine = chosen, engine
        self.samples: list[Inputs] = []

    @property
    def on_trial(self) -> bool:
        return isinstance(self.engine, EngineOnTrial) and self.engine.undecided

    def run(self, inputs: Inputs) -> dict[str, Floats]:
        if self._timer.sampling and len(self.samples) < _PROFILED_RUNS:
            size = sum(values.nbytes for values in inputs.values())
            if len(self.samples) * size < _SAMPLE_BYTES:
                self.samples.append({name: values.copy() for name, values in inputs.items()})
        began = time.perf_counter()
        outputs = self.engine.run(inputs)
        self._timer.calls.append(Call(self.name, began, time.perf_counter() - began))
        return outputs

    def close(self) -> None:
        self.samples.clear()
        self.engine.close()


def _burst(engine: Engine, inputs: Inputs, core_wait: CoreWait) -> Iterator[float]:
    """The seconds of each call, without its wait for a core."""
    deadline = time.perf_counter() + _BURST_SECONDS
    for count in range(1, _BURST_CALLS + 1):
        began, before = time.perf_counter(), core_wait.seconds()
        engine.run(inputs)
        waited = core_wait.seconds() - before  # Read inside the timed span, so it is a part of it.
        now = time.perf_counter()
        yield now - began - waited
        if count >= _LEAST_BURST_CALLS and now > deadline:
            return


def _slowest_first(runs: list[list[OperatorTime]]) -> list[Operator]:
    totals: dict[tuple[str, str], list[float]] = defaultdict(lambda: [0.0] * len(runs))
    for index, run in enumerate(runs):
        for operator in run:  # An operator in a loop comes several times.
            totals[operator.name, operator.kind][index] += operator.seconds
    operators = (
        Operator(name=name, kind=kind, ms=round(statistics.median(seconds) * 1e3, 4))
        for (name, kind), seconds in totals.items()
    )
    return sorted(operators, key=lambda operator: -operator.ms)
