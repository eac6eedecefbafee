"""Rewrites an INT8 graph, as it is loaded, into the form that is fastest on the CPU.

An exported graph is written for TensorRT, which takes only signed Q/DQ pairs and static shapes.
"""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

# The zero point of each Q/DQ pair between a convolution and its ReLU. `lipedge export` names it.
RELU_ZERO_POINT = "lipedge.relu_zero_point"
# In the name of each Slice along frames that are padded. The graph's input `length` says how many
# frames are real, and the lowest end of such a Slice is the padded length.
PADDED_SLICE = "lipedge_padded"

_MIDDLE = "lipedge.unsigned_zero_point"
_MICROSOFT = "com.microsoft"  # the domain of ONNX Runtime's own operators


def rewritten(graph: Path) -> bytes:
    model = onnx.load(graph)
    _quantise_biases(model)
    _fuse_relus(model)
    _share_unsigned_pairs(model)
    _fuse_silus(model)
    _drop_unread(model)
    _quantise_pools(model)
    _skip_padding(model)
    del model.graph.value_info[:]
    return bytes(model.SerializeToString())


def _quantise_biases(model: ModelProto) -> None:
    """Give INT8 convolutions INT32 biases. ONNX Runtime 1.18 runs them in float otherwise."""
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    dequantisers = (node for node in model.graph.node if node.op_type == "DequantizeLinear")
    scales = {node.output[0]: constants.get(node.input[1]) for node in dequantisers}
    for conv in [node for node in model.graph.node if node.op_type == "Conv"]:
        found = [*map(scales.get, conv.input[:2]), *map(constants.get, conv.input[2:])]
        arrays = [numpy_helper.to_array(tensor) for tensor in found if tensor is not None]
        if len(arrays) < 3 or arrays[0].size > 1 or arrays[2].dtype != np.float32:
            continue
        scale = np.broadcast_to(arrays[0] * arrays[1], arrays[2].shape)
        integers = np.rint(arrays[2] / scale)
        if not np.abs(integers).max() < 2**30:
            continue
        conv.input[2] = name = f"{conv.output[0]}.bias"
        parts = {f"{name}.int32": integers.astype(np.int32), f"{name}.scale": scale}
        model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in parts.items())
        model.graph.node.insert(0, helper.make_node("DequantizeLinear", [*parts], [name], axis=0))


def _fuse_relus(model: ModelProto) -> None:
    """Make each marked pair unsigned. It then clips at zero, so the ReLU after it is not needed.

    TensorRT takes only signed pairs, and with those ONNX Runtime returns to float for every ReLU.
    """
    for tensor in model.graph.initializer:
        if tensor.name == RELU_ZERO_POINT:
            tensor.CopyFrom(numpy_helper.from_array(np.array(0, "u1"), RELU_ZERO_POINT))
    scalars = _scalars(model)
    clipped: dict[str, Any] = {}  # tensors that are already clipped and rounded, and their scales
    for node in model.graph.node:
        if node.op_type == "DequantizeLinear" and RELU_ZERO_POINT in node.input:
            clipped[node.output[0]] = scalars[node.input[1]]
        elif node.op_type in ("Relu", "QuantizeLinear", "DequantizeLinear"):
            scale = clipped.get(node.input[0])
            if scale is not None and (node.op_type == "Relu" or scalars[node.input[1]] == scale):
                clipped[node.output[0]] = scale
                _make_identity(node, node.input[0])


def _share_unsigned_pairs(model: ModelProto) -> None:
    """Round each tensor once, to unsigned numbers, however many nodes read it.

    ONNX Runtime makes a signed pair unsigned itself, but only one that has a single reader.
    """
    scalars, readers, outputs = _scalars(model), _readers(model), _outputs(model)
    model.graph.initializer.append(numpy_helper.from_array(np.array(128, "u1"), _MIDDLE))

    def signed(node: NodeProto, operator: str) -> bool:
        if node.op_type != operator or len(node.input) < 3 or node.input[1] not in scalars:
            return False
        zero = scalars.get(node.input[2])
        return isinstance(zero, np.int8) and zero == 0

    rounded: dict[tuple[str, float], str] = {}  # the first pair's output, by its input and scale
    for quantise in model.graph.node:
        if not signed(quantise, "QuantizeLinear") or quantise.output[0] in outputs:
            continue
        after = readers[quantise.output[0]]
        if len(after) == 1 and signed(after[0], "DequantizeLinear"):
            (dequantise,), key = after, (quantise.input[0], scalars[quantise.input[1]])
            quantise.input[2] = dequantise.input[2] = _MIDDLE
            first = rounded.setdefault(key, dequantise.output[0])
            if first != dequantise.output[0]:
                _make_identity(quantise, quantise.input[0])
                _make_identity(dequantise, first)


def _fuse_silus(model: ModelProto) -> None:
    """Make x × sigmoid(x) one operator. After a Q/DQ pair, ONNX Runtime does not find it itself."""
    same: dict[str, str] = {}  # the source of each Identity
    sigmoids: dict[str, str] = {}  # likewise
    for node in model.graph.node:
        inputs = [same.get(name, name) for name in node.input]
        if node.op_type in ("Identity", "Sigmoid"):
            (same if node.op_type == "Identity" else sigmoids)[node.output[0]] = inputs[0]
        elif node.op_type == "Mul" and sigmoids.get(inputs[1]) == inputs[0]:
            name, output = node.name, list(node.output)
            node.CopyFrom(helper.make_node("QuickGelu", inputs[:1], output, name, alpha=1.0))
            node.domain = _MICROSOFT
    if _MICROSOFT not in (entry.domain for entry in model.opset_import):
        model.opset_import.append(helper.make_opsetid(_MICROSOFT, 1))


def _quantise_pools(model: ModelProto) -> None:
    """Round a max pool's input as its output is rounded, so that it runs in INT8 too."""
    readers, outputs = _readers(model), _outputs(model)
    for index, pool in reversed(list(enumerate(model.graph.node))):
        if pool.op_type != "MaxPool" or len(pool.output) > 1 or pool.output[0] in outputs:
            continue
        after = readers[pool.output[0]]
        if [node.op_type for node in after] == ["QuantizeLinear"] and _MIDDLE in after[0].input:
            source, scaling = pool.input[0], after[0].input[1:]
            integers, pool.input[0] = f"{pool.output[0]}.integers", f"{pool.output[0]}.rounded"
            model.graph.node.insert(
                index, helper.make_node("DequantizeLinear", [integers, *scaling], pool.input[:1])
            )
            model.graph.node.insert(
                index, helper.make_node("QuantizeLinear", [source, *scaling], [integers])
            )


def _skip_padding(model: ModelProto) -> None:
    """Shorten each marked Slice by the padding, so that a short clip costs less."""
    marked = [n for n in model.graph.node if n.op_type == "Slice" and PADDED_SLICE in n.name]
    if not marked:
        return
    scalars, length = _scalars(model), f"{PADDED_SLICE}.length"
    ends = [scalars[node.input[2]] for node in marked]
    added = [helper.make_node("Cast", ["length"], [length], to=TensorProto.INT64)]
    for node, end in zip(marked, ends, strict=True):
        extra, node.input[2] = f"{node.name}.extra", f"{node.name}.end"
        model.graph.initializer.append(numpy_helper.from_array(np.array([end - min(ends)]), extra))
        added.append(helper.make_node("Add", [length, extra], [node.input[2]]))
    for node in reversed(added):
        model.graph.node.insert(0, node)


def _drop_unread(model: ModelProto) -> None:
    """ONNX Runtime would run them, and would count them as readers."""
    needed, nodes = _outputs(model), model.graph.node
    if any(attribute.HasField("g") for node in nodes for attribute in node.attribute):
        return  # A branch or a loop may read any tensor.
    for index in reversed(range(len(nodes))):
        if needed.isdisjoint(nodes[index].output):
            del nodes[index]
        else:
            needed.update(nodes[index].input)


def _make_identity(node: NodeProto, source: str) -> None:
    node.op_type, node.input[:] = "Identity", [source]
    del node.attribute[:]


def _scalars(model: ModelProto) -> dict[str, Any]:
    single = (tensor for tensor in model.graph.initializer if math.prod(tensor.dims) == 1)
    return {tensor.name: numpy_helper.to_array(tensor).flat[0] for tensor in single}


def _readers(model: ModelProto) -> dict[str, list[NodeProto]]:
    readers = defaultdict(list)
    for node in model.graph.node:
        for name in node.input:
            readers[name].append(node)
    return readers


def _outputs(model: ModelProto) -> set[str]:
    return {output.name for output in model.graph.output}
