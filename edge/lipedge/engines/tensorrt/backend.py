"""Gives each ONNX graph its TensorRT engine: from the cache, or newly built."""

import logging
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from lipedge.core.errors import EngineError
from lipedge.engines.cache import FOLDER_VARIABLE, EngineCache, read_graph
from lipedge.engines.engine import Inputs, OperatorTime
from lipedge.engines.tensorrt.builder import OPTIONS, Progress, build_plan
from lipedge.engines.tensorrt.cuda import Cuda
from lipedge.engines.tensorrt.library import import_tensorrt
from lipedge.engines.tensorrt.runner import TensorRtEngine

log = logging.getLogger(__name__)

_PLAN, _TIMINGS = ".plan", ".timings"


class TensorRtBackend:
    def __init__(self, *, cuda_graphs: bool = False) -> None:
        self._library = import_tensorrt()
        self._cuda = Cuda()
        self._cuda_graphs = cuda_graphs
        self.name = "tensorrt-graphs" if cuda_graphs else "tensorrt"
        self.detail = f"TensorRT {self._library.version} on {self._cuda.gpu}"
        self.cache = EngineCache(f"{self.detail}; {OPTIONS}")
        try:
            self._runtime = self._library.trt.Runtime(self._library.logger)
        except (TypeError, RuntimeError) as error:  # how the bindings report a null pointer
            raise self._library.failure("start its runtime") from error

    def __call__(self, graph: Path) -> TensorRtEngine:
        return TensorRtEngine(
            self._library, self._cuda, self._runtime, self._engine(graph), graph, self._cuda_graphs
        )

    def profile(self, graph: Path, inputs: Sequence[Inputs]) -> list[list[OperatorTime]]:
        with closing(self(graph)) as engine:
            return [engine.profile(given) for given in inputs]

    def nodes_on_cpu(self, graph: Path) -> None:
        return None

    def discard(self, graph: Path) -> None:
        self.cache.path(_PLAN, graph).unlink(missing_ok=True)
        self.cache.path(_TIMINGS).unlink(missing_ok=True)  # They would pick the same kernels.

    def is_built(self, graph: Path) -> bool:
        return self._cached(graph) is not None

    def build(self, graph: Path, progress: Progress | None = None) -> None:
        """Build the graph's engine into the cache, in place of any that is there."""
        if unsaved := self._build(graph, progress)[1]:
            raise EngineError(unsaved)

    def _engine(self, graph: Path) -> Any:
        engine = self._cached(graph)
        if engine is None:
            log.info(
                "Building a TensorRT engine for %s. This is done once, and can take minutes; "
                "`lipedge build` does it ahead of time.",
                graph.name,
            )
            engine, unsaved = self._build(graph, None)
            if unsaved:
                log.warning("%s Until then it is built at every start.", unsaved)
        return engine

    def _cached(self, graph: Path) -> Any:
        plan = self.cache.read(self.cache.path(_PLAN, graph))
        engine = self._runtime.deserialize_cuda_engine(plan) if plan else None
        if plan and engine is None:
            log.warning("the cached engine for %s is stale, and will be made again", graph.name)
        self._library.forget_errors()
        return engine

    def _build(self, graph: Path, progress: Progress | None) -> tuple[Any, str | None]:
        """Return the engine, and why it could not be kept, if it could not."""
        cache = self.cache
        plan_path, timings = cache.path(_PLAN, graph), cache.read(cache.path(_TIMINGS)) or b""
        built = build_plan(self._library, read_graph(graph), str(graph), timings, progress)
        engine = self._runtime.deserialize_cuda_engine(built.plan)
        if engine is None:
            raise self._library.failure(f"load the engine that it built for {graph}")
        try:
            # A new build may choose other kernels, so the last one's check does not count.
            for verdict in cache.folder.glob(f"{plan_path.stem}.*verdict"):
                verdict.unlink(missing_ok=True)
            cache.write(plan_path, built.plan)
            cache.write(cache.path(_TIMINGS), built.timings)
        except OSError as error:
            return engine, (
                f"cannot keep the engine for {graph.name} in {cache.folder}: {error.strerror}. "
                f"Name a folder that you may write to in {FOLDER_VARIABLE}."
            )
        return engine, None
