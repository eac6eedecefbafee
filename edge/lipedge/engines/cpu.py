"""The `cpu` engine. It gets ONNX Runtime's fast integer kernels for INT8 graphs."""

import functools
import platform
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from lipedge.core.errors import LipedgeError
from lipedge.engines.cache import EngineCache
from lipedge.engines.engine import Inputs, OperatorTime
from lipedge.engines.onnx_runtime import (
    CPU,
    OnnxRuntimeEngine,
    import_onnxruntime,
    profile_operators,
    session_options,
    version,
)

_HEAD_BYTES = 1 << 20  # A file's nodes come before its weights.
_LARGE_BYTES = 1 << 23
_REWRITES = Path(__file__).with_name("cpu_rewrites.py")
_PROBE = """<ir_version: 8, opset_import: ["" : 13]>
probe (uint8[8,64] a, int8[64,16] b) => (int32[8,16] sums) { sums = MatMulInteger(a, b) }"""


class CpuBackend:
    name = "cpu"

    def __init__(self, threads: int = 1) -> None:
        self.detail, self._threads = version(), threads

    def __call__(self, graph: Path) -> OnnxRuntimeEngine:
        return OnnxRuntimeEngine(graph, session_options(self._threads), _open_lean_session)

    def profile(self, graph: Path, inputs: Sequence[Inputs]) -> list[list[OperatorTime]]:
        return profile_operators(graph, session_options(self._threads), _open_session, inputs)

    def nodes_on_cpu(self, graph: Path) -> None:
        return None


def _open_session(graph: Path, options: Any) -> Any:
    return import_onnxruntime().InferenceSession(prepare(graph, options), options, [CPU])


def _open_lean_session(graph: Path, options: Any) -> Any:
    """An arena keeps working memory between runs, which only a large graph gains from."""
    options.enable_cpu_mem_arena = graph.stat().st_size > _LARGE_BYTES
    return _open_session(graph, options)


def prepare(graph: Path, options: Any) -> str | bytes:
    """Adapt the session's `options` to the graph, and return what the session should load."""
    with graph.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    int8 = b"DequantizeLinear" in head
    if int8:
        # It would join the Q/DQ pairs of layers that share an input, which then run slowly.
        options.add_session_config_entry(
            "optimization.disable_specified_optimizers", "CommonSubexpressionElimination"
        )
    # On x86 chips without VNNI, the fast kernels saturate and give other answers. This setting
    # avoids them, but does so on chips with VNNI too, where it doubles the time.
    if not int8 or not has_fast_int8():
        options.add_session_config_entry("session.x64quantprecision", "1")
    if not (int8 and b"Conv" in head):
        return str(graph)

    def rewrite() -> bytes:
        from lipedge.engines.cpu_rewrites import rewritten

        return rewritten(graph)

    small = len(head) < _HEAD_BYTES
    return _cached(rewrite, _REWRITES.read_text("utf-8"), graph) if small else rewrite()


def _cached(make: Callable[[], bytes], recipe: str, source: Path | None = None) -> bytes:
    """A graph that is made with `onnx`, whose import would take a third of every start."""
    cache = EngineCache(recipe)
    path = cache.path(".onnx", source)
    if (graph := cache.read(path)) is None:
        graph = make()
        with suppress(OSError, LipedgeError):
            cache.write(path, graph)
    return graph


def int8_is_faster() -> bool:
    """Whether INT8 is known to beat FP32 on this CPU. It has not been measured on Arm."""
    return platform.machine().lower() in ("x86_64", "amd64") and has_fast_int8()


@functools.cache
def has_fast_int8() -> bool:
    """Whether this CPU's fast INT8 kernel gives the right sum of the largest products."""

    def parse() -> bytes:
        import onnx

        return bytes(onnx.parser.parse_model(_PROBE).SerializeToString())

    graph = _cached(parse, _PROBE)
    session = import_onnxruntime().InferenceSession(graph, session_options(), [CPU])
    inputs = {"a": np.full((8, 64), 255, np.uint8), "b": np.full((64, 16), 127, np.int8)}
    return bool((session.run(None, inputs)[0] == 64 * 255 * 127).all())
