"""The seam between the path and whatever runs its ONNX graphs."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Literal, Protocol, get_args

from lipedge.edge.engines.onnx_runtime import OnnxRuntimeEngine
from lipedge.edge.errors import EngineError
from lipedge.edge.frame import Floats

EngineName = Literal["auto", "cpu", "cuda", "tensorrt"]


class Engine(Protocol):
    """One loaded graph with static shapes."""

    def run(self, inputs: Mapping[str, Floats]) -> dict[str, Floats]:
        """Return every output by name. The caller may keep the arrays."""
        ...

    def close(self) -> None: ...


EngineLoader = Callable[[Path], Engine]


def engine_loader(name: EngineName = "auto", threads: int = 1) -> EngineLoader:
    """Return what loads graphs on the named engine. Only `auto` may choose another."""
    if name not in get_args(EngineName):
        raise ValueError(f"the engine is one of {', '.join(get_args(EngineName))}, not {name!r}")
    if threads < 1:
        raise ValueError(f"an engine needs at least one thread, not {threads}")
    if name not in ("auto", "cpu"):
        raise EngineError(
            f"the {name} engine cannot start: this release runs on the CPU only. Use --engine cpu."
        )
    return partial(OnnxRuntimeEngine, threads=threads)
