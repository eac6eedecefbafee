"""The ONNX Runtime engine."""

import os
from collections.abc import Mapping
from pathlib import Path

from lipedge.edge.errors import EngineError
from lipedge.edge.frame import Floats

# ONNX Runtime reads this once, while it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

# The switch that works on Windows, and when the program imported ONNX Runtime before us.
onnxruntime.disable_telemetry_events()


class OnnxRuntimeEngine:
    """Runs one graph on the CPU."""

    def __init__(self, graph: Path, threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        # Left to itself it takes every core, pins its threads and spins them between frames.
        options.intra_op_num_threads = threads
        options.inter_op_num_threads = 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 3
        try:
            self._session = onnxruntime.InferenceSession(
                str(graph), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # Its error classes share no narrower base.
            raise EngineError(f"ONNX Runtime cannot load {graph}: {error}") from error
        self._outputs = [output.name for output in self._session.get_outputs()]

    def run(self, inputs: Mapping[str, Floats]) -> dict[str, Floats]:
        if self._session is None:
            raise EngineError("the engine is closed")
        return dict(zip(self._outputs, self._session.run(self._outputs, inputs), strict=True))

    def close(self) -> None:
        self._session = None
