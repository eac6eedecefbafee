"""Imports ONNX Runtime safely, and runs and profiles its sessions."""

import functools
import json
import os
import platform
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from importlib import metadata
from pathlib import Path
from typing import Any

from lipedge.core.errors import EngineError
from lipedge.core.frame import Floats
from lipedge.engines.engine import Inputs, OperatorTime, checked

# ONNX Runtime reads this once, while it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

CPU = "CPUExecutionProvider"

_FIRST_FAULTY, _FIRST_FIXED = (1, 19), (1, 27)  # as found by running the wheels under qemu
_KERNEL_EVENT = "_kernel_time"  # the profiler's ending for an operator's name


@functools.cache
def import_onnxruntime() -> Any:
    """Imported on first use, so that `doctor` still runs where the import would abort."""
    if fault := offline_core_fault("onnxruntime"):
        raise EngineError(fault)
    import onnxruntime

    # This switch works on Windows, and when the program imported ONNX Runtime before us.
    onnxruntime.disable_telemetry_events()
    return onnxruntime


def offline_core_fault(package: str, root: Path = Path("/")) -> str | None:
    """The cause and the remedy, if the installed `package` would crash because a core is off.

    A Jetson's lower power modes switch cores off, and some releases for Arm Linux then index past
    an array. The published wheels abort the process, and builds without bounds checks corrupt its
    memory. See microsoft/onnxruntime issues 24092 and 25103.
    """
    if sys.platform != "linux" or platform.machine() != "aarch64":
        return None
    cpus = root / "sys/devices/system/cpu"
    try:
        present, online = ((cpus / name).read_text().strip() for name in ("present", "online"))
        version = None if present == online else metadata.version(package)
    except (OSError, metadata.PackageNotFoundError):
        return None
    if not version or not _FIRST_FAULTY <= tuple(map(int, version.split(".")[:2])) < _FIRST_FIXED:
        return None
    # The fixed releases need Python 3.11.
    working = "onnxruntime>=1.27" if sys.version_info >= (3, 11) else "onnxruntime==1.18.1"
    return (
        f"{package} {version} crashes when a core is off, and of cores {present} only {online} are "
        f'on. Run `{sys.executable} -m pip install "{working}"`, or use `nvpmodel` to choose a '
        "power mode with every core on."
    )


def version() -> str:
    return f"ONNX Runtime {import_onnxruntime().__version__}"


def session_options(threads: int = 1) -> Any:
    options = import_onnxruntime().SessionOptions()
    # By default it takes every core, pins its threads and spins them between frames.
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 3
    return options


class OnnxRuntimeEngine:
    """Runs one graph. `open_session` is given the graph and `options`, and may add to them."""

    def __init__(self, graph: Path, options: Any, open_session: Callable[[Path, Any], Any]) -> None:
        self._graph = graph
        try:
            with redirect_stdout(sys.stderr):  # It prints why a provider failed.
                self.session = open_session(graph, options)
        except EngineError:
            raise
        except Exception as error:  # Its error classes share no narrower base.
            raise EngineError(f"ONNX Runtime cannot load {graph}: {error}") from error
        self.session.disable_fallback()  # By default, it moves to the CPU when a run fails.
        self._outputs = [output.name for output in self.session.get_outputs()]

    def run(self, inputs: Inputs) -> dict[str, Floats]:
        if self.session is None:
            raise EngineError("the engine is closed")
        try:
            values = self.session.run(self._outputs, inputs)
        except Exception as error:
            raise EngineError(f"ONNX Runtime cannot run {self._graph}: {error}") from error
        return checked(dict(zip(self._outputs, values, strict=True)), self._graph)

    def close(self) -> None:
        self.session = None


def profile_operators(
    graph: Path, options: Any, open_session: Callable[[Path, Any], Any], inputs: Sequence[Inputs]
) -> list[list[OperatorTime]]:
    """The operators of one run on each of the inputs, from ONNX Runtime's own profiler."""
    with tempfile.TemporaryDirectory() as folder:
        options.enable_profiling, options.profile_file_prefix = True, str(Path(folder, "profile"))
        engine = OnnxRuntimeEngine(graph, options, open_session)
        try:
            for given in inputs:
                engine.run(given)
        finally:
            written = Path(engine.session.end_profiling())
        events = json.loads(written.read_bytes(), strict=False)
    runs: list[list[OperatorTime]] = [[]]
    for event in events:  # Each is listed when it ends.
        if event["name"] == "model_run":
            runs.append([])
        elif event["cat"] == "Node" and event["name"].endswith(_KERNEL_EVENT):
            name = event["name"].removesuffix(_KERNEL_EVENT)
            runs[-1].append(OperatorTime(name, event["args"]["op_name"], event["dur"] / 1e6))
    return runs[:-1]
