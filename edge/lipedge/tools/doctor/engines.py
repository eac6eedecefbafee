"""Starts each engine that is installed, and runs a small graph on it."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
import onnx.parser

from lipedge.core.errors import EngineError
from lipedge.engines.choice import AUTO_ORDER, present_providers, start_backend
from lipedge.engines.engine import NotInstalledError
from lipedge.engines.providers import PROVIDERS
from lipedge.tools.bench import board
from lipedge.tools.doctor.finding import Finding, Status, from_error

_PROBE = """
<ir_version: 8, opset_import: ["" : 17]>
probe (float[1, 1, 2, 2] x) => (float[1, 1, 1, 1] y) <float[1, 1, 2, 2] w = {1, 2, 3, 4}>
{ y = Conv(x, w) }
"""
_SUM = 10.0
_REINSTALL = "Install the engine's packages again, or choose another with --engine."


def check_engines(root: Path = board.ROOT) -> Iterator[Finding]:
    working = []
    with tempfile.TemporaryDirectory() as folder:
        probe = Path(folder) / "probe.onnx"
        onnx.save(onnx.parser.parse_model(_PROBE), probe)
        for name in AUTO_ORDER:
            # A Jetson comes with TensorRT, so there its absence is a fault.
            expected = name == "tensorrt" and board.is_jetson(root)
            finding = _try(name, probe, "failed" if expected else "absent", "failed")
            if finding.status == "ok":
                working.append(name)
            yield finding
        if not working:  # ONNX Runtime cannot be imported.
            return
        yield Finding("auto", "ok", f"takes {working[0]}")
        present = present_providers()
        # These run only when they are named, and some packages list providers that they lack the
        # libraries for. So a fault in one is a warning.
        yield from (_try(n, probe, "warning", "warning") for n in present if n not in AUTO_ORDER)
    if absent := [name for name in PROVIDERS if name not in (*AUTO_ORDER, *present)]:
        how = "Name one with --engine, and the error says how to install it."
        yield Finding("other providers", "absent", ", ".join(absent), how)


def _try(name: str, probe: Path, if_absent: Status, if_broken: Status) -> Finding:
    try:
        backend = start_backend(name)
        with closing(backend(probe)) as engine:
            total = engine.run({"x": np.ones((1, 1, 2, 2), np.float32)})["y"].item()
    except EngineError as error:
        status = if_absent if isinstance(error, NotInstalledError) else if_broken
        # The cause alone, without "the ... engine cannot start".
        cause = error.__cause__ if isinstance(error.__cause__, EngineError) else error
        return from_error(name, status, cause, _REINSTALL)
    if abs(total - _SUM) > 1e-3:
        return Finding(name, if_broken, f"it gives {total:g} for a sum of {_SUM:g}", _REINSTALL)
    if backend.nodes_on_cpu(probe):
        return Finding(name, if_broken, "it leaves even a convolution on the CPU", _REINSTALL)
    return Finding(name, "ok", backend.detail)
