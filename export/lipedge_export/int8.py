"""Writes a graph with its heavy layers in INT8, in the form that TensorRT accepts."""

import copy
from collections.abc import Collection
from typing import Any

import numpy as np
import onnx
from onnx import helper

from lipedge.engines.cpu_rewrites import RELU_ZERO_POINT
from lipedge_export.rewrite import GraphEditor, attributes_of, node_for, readers_of
from lipedge_export.simplify import RECURRENT_OPERATORS, weights_by_layer

_OPERATORS = ("Conv", "Gemm", "MatMul")
# Their inputs and outputs need a range. ONNX Runtime 1.18 fails on a Softmax without one.
RANGED_OPERATORS = (*_OPERATORS, "Relu", "Softmax")

_OPTIONS = {
    # TensorRT takes no zero point but 0, and no INT32 bias. Neither is the quantiser's default.
    "ActivationSymmetric": True,
    "WeightSymmetric": True,
    "QuantizeBias": False,
    # Every engine can give a matrix product in float, which is more exact and no slower.
    "OpTypesToExcludeOutputQuantization": ["Gemm", "MatMul"],
}


class Int8:
    """`ranges` is the table that `int8_ranges` makes."""

    def __init__(self, model: onnx.ModelProto, ranges: Any) -> None:
        self._model, self._ranges = model, ranges
        self._recurrent = weights_by_layer(model, RECURRENT_OPERATORS)
        shapes = {tensor.name: tensor.dims for tensor in model.graph.initializer}
        self.excluded = {
            node.name: reason
            for node in model.graph.node
            if len(node.input) > 1 and node.input[1] in shapes
            if (reason := _why_not(node, list(shapes[node.input[1]])))
        }
        layers = weights_by_layer(model, _OPERATORS) | self._recurrent
        self.layers = {name: size for name, size in layers.items() if name not in self.excluded}

        # A ReLU drops the negative values, so the convolution before it needs no range for them.
        readers = readers_of(model)
        for node in model.graph.node:
            after = readers[node.output[0]]
            if node.op_type == "Conv" and [each.op_type for each in after] == ["Relu"]:
                ranges.data[node.output[0]] = ranges[after[0].output[0]]

    def convert(self, layers: Collection[str]) -> onnx.ModelProto:
        return _with_marked_relus(self.as_run(layers))

    def as_run(self, layers: Collection[str]) -> onnx.ModelProto:
        """Without the marks, ONNX Runtime clips each ReLU's output at the range, as a GPU does."""
        model = self._model
        if computed := [name for name in layers if name not in self._recurrent]:
            model = _with_a_pair_for_each_reader(self._quantised(computed))
        if stored := self._recurrent.keys() & layers:
            model = _with_int8_weights(model, stored)
        return model

    def _quantised(self, layers: list[str]) -> onnx.ModelProto:
        # Imported after our engines, which switch its telemetry off.
        from onnxruntime.quantization import QDQQuantizer, QuantType

        # The class behind `quantize_static`, which would measure the ranges again for each trial.
        quantiser = QDQQuantizer(
            copy.deepcopy(self._model),
            per_channel=True,
            reduce_range=False,
            weight_qType=QuantType.QInt8,
            activation_qType=QuantType.QInt8,
            tensors_range=copy.deepcopy(self._ranges),
            nodes_to_quantize=layers,
            nodes_to_exclude=[],
            op_types_to_quantize=list(_OPERATORS),
            extra_options=_OPTIONS,
        )
        model: onnx.ModelProto = quantiser.quantize_model()
        quantiser.model.topological_sort()
        return model


def _why_not(node: onnx.NodeProto, weights: list[int]) -> str | None:
    if node.op_type == "ConvTranspose":
        return "transposed convolutions are not quantised"
    if node.op_type == "MatMul" and len(weights) != 2:
        return "its weights are not a matrix"
    if node.op_type == "Conv" and len(weights) > 4:
        return "it is a 3D convolution whose input has no static shape"
    if node.op_type == "Conv" and weights[1] == 1 and attributes_of(node).get("group", 1) > 1:
        return "a depthwise convolution has few weights, and loses much in INT8"
    return None


def _with_a_pair_for_each_reader(model: onnx.ModelProto) -> onnx.ModelProto:
    """ONNX Runtime has no fast kernel for a layer that shares its Q/DQ pair with another node.

    The quantiser's own option for this leaves out readers that are not layers, such as the
    addition of a residual block.
    """
    editor, makers = GraphEditor(model), {node.output[0]: node for node in model.graph.node}
    quantisers = {
        name: makers[node.input[0]]
        for name, node in makers.items()
        if node.op_type == "DequantizeLinear" and node.input[0] in makers
    }
    taken: set[str] = set()

    def replace(node: onnx.NodeProto) -> list[onnx.NodeProto]:
        pairs, reader = [], copy.deepcopy(node)
        for place, name in enumerate(node.input):
            if name in taken:
                source, *scaling = quantisers[name].input
                reader.input[place] = own = f"{node.name}.input_{place}"
                pairs += [
                    node_for("QuantizeLinear", [source, *scaling], f"{own}.int8"),
                    node_for("DequantizeLinear", [f"{own}.int8", *scaling], own),
                ]
            elif name in quantisers:
                taken.add(name)
        return [*pairs, reader]

    return editor.edited(replace)


def _with_int8_weights(model: onnx.ModelProto, layers: Collection[str]) -> onnx.ModelProto:
    """No engine of ours runs a recurrent layer in INT8, so only its weights are stored that way."""
    editor = GraphEditor(model)

    def replace(node: onnx.NodeProto) -> list[onnx.NodeProto] | None:
        if node.name not in layers:
            return None
        nodes, layer = [], copy.deepcopy(node)
        for place in (1, 2):  # directions × gates' rows × columns
            weights, name = editor.values(node.input[place]), f"{node.name}.weights_{place}"
            peaks = np.maximum(np.abs(weights).max(axis=2, keepdims=True), np.float32(1e-12))
            inputs = [
                editor.constant(f"{name}.int8", np.rint(127 * weights / peaks).astype(np.int8)),
                editor.constant(f"{name}.scale", np.float32(1 / 127)),
                editor.constant(f"{name}.zero_point", np.int8(0)),
            ]
            # TensorRT cannot build a recurrent layer that reads a DequantizeLinear directly.
            scaled = [f"{name}.unit", editor.constant(f"{name}.peaks", peaks)]
            nodes += [
                helper.make_node("DequantizeLinear", inputs, scaled[:1], scaled[0]),
                helper.make_node("Mul", scaled, [name], name),
            ]
            layer.input[place] = name
        return [*nodes, layer]

    return editor.edited(replace)


def _with_marked_relus(model: onnx.ModelProto) -> onnx.ModelProto:
    """Give each Q/DQ pair before a ReLU the zero point that the CPU engine looks for."""
    readers, marked = readers_of(model), False
    for quantise in model.graph.node:
        if quantise.op_type == "QuantizeLinear":
            dequantise, *others = readers[quantise.output[0]]
            if not others and [n.op_type for n in readers[dequantise.output[0]]] == ["Relu"]:
                quantise.input[2] = dequantise.input[2] = RELU_ZERO_POINT
                marked = True
    if not marked:
        return model
    editor = GraphEditor(model)
    editor.constant(RELU_ZERO_POINT, np.int8(0))
    return editor.edited(lambda _: None)
