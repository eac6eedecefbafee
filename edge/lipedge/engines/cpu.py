"""The `cpu` engine. It adapts INT8 graphs, which are written for TensorRT, to the fast kernels."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lipedge.engines.engine import Inputs, OperatorTime
from lipedge.engines.onnx_runtime import (
    CPU,
    OnnxRuntimeEngine,
    import_onnxruntime,
    profile_operators,
    session_options,
    version,
)

# The zero point of each Q/DQ pair between a convolution and its ReLU. `lipedge export` names it.
RELU_ZERO_POINT = "lipedge.relu_zero_point"

_HEAD_BYTES = 1 << 20  # A file's nodes come before its weights.


class CpuBackend:
    name = "cpu"

    def __init__(self, threads: int = 1) -> None:
        self.detail, self._threads = version(), threads

    def __call__(self, graph: Path) -> OnnxRuntimeEngine:
        return OnnxRuntimeEngine(graph, session_options(self._threads), _open_session)

    def profile(self, graph: Path, inputs: Sequence[Inputs]) -> list[list[OperatorTime]]:
        return profile_operators(graph, session_options(self._threads), _open_session, inputs)

    def nodes_on_cpu(self, graph: Path) -> None:
        return None


def _open_session(graph: Path, options: Any) -> Any:
    return import_onnxruntime().InferenceSession(prepare(graph, options), options, [CPU])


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
    return _with_fused_relus(graph) if RELU_ZERO_POINT.encode() in head else str(graph)


@functools.cache
def has_fast_int8() -> bool:
    """Whether this CPU's fast INT8 kernel gives the right sum of the largest products."""
    import onnx

    model = onnx.parser.parse_model(
        """<ir_version: 8, opset_import: ["" : 13]>
        probe (uint8[8,64] a, int8[64,16] b) => (int32[8,16] sums) { sums = MatMulInteger(a, b) }"""
    )
    graph = model.SerializeToString()
    session = import_onnxruntime().InferenceSession(graph, session_options(), [CPU])
    inputs = {"a": np.full((8, 64), 255, np.uint8), "b": np.full((64, 16), 127, np.int8)}
    return bool((session.run(None, inputs)[0] == 64 * 255 * 127).all())


def _with_fused_relus(graph: Path) -> bytes:
    """Make each marked pair unsigned. It then clips at zero, so the ReLU after it is not needed.

    TensorRT takes only signed pairs, and with those ONNX Runtime returns to float for every ReLU.
    """
    import onnx
    from onnx import numpy_helper

    model = onnx.load(graph)
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    constants[RELU_ZERO_POINT].CopyFrom(numpy_helper.from_array(np.array(0, "u1"), RELU_ZERO_POINT))

    def scale(node: onnx.NodeProto) -> bytes:
        return numpy_helper.to_array(constants[node.input[1]]).tobytes()

    clipped: dict[str, bytes] = {}  # tensors that are already clipped and rounded, and their scales
    for node in model.graph.node:
        if node.op_type == "DequantizeLinear" and RELU_ZERO_POINT in node.input:
            clipped[node.output[0]] = scale(node)
        elif node.op_type in ("Relu", "QuantizeLinear", "DequantizeLinear"):
            known = clipped.get(node.input[0])
            if known is not None and (node.op_type == "Relu" or scale(node) == known):
                clipped[node.output[0]] = known
                node.CopyFrom(onnx.helper.make_node("Identity", node.input[:1], node.output))
    del model.graph.value_info[:]
    return bytes(model.SerializeToString())
