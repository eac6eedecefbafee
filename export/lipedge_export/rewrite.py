"""Rewrites of a simplified graph that leave its results as they are, but suit a low precision."""

import copy
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

from lipedge_export.simplify import RECURRENT_OPERATORS, shapes_of

_LEAST_TABLE = 4096  # numbers
_LARGEST_IN_TABLE = 1e4  # FP16 holds up to 65,504.


class GraphEditor:
    """Replaces nodes where they stand, so that the graph stays in the order that TensorRT needs."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self._model = model
        self.constants = {tensor.name: tensor for tensor in model.graph.initializer}
        self.shapes = shapes_of(model)
        self.readers = readers_of(model)
        self.outputs = {output.name for output in model.graph.output}

    def values(self, name: str) -> np.ndarray:
        return numpy_helper.to_array(self.constants[name])

    def constant(self, name: str, values: Any) -> str:
        self.constants[name] = numpy_helper.from_array(np.asarray(values), name)
        return name

    def edited(self, replace: Callable[[NodeProto], Sequence[NodeProto] | None]) -> onnx.ModelProto:
        """`replace` gives the nodes that take a node's place, or None to keep it."""
        model, source = self._model, self._model.graph
        nodes = [new for node in source.node for new in replace(node) or [node]]
        graph = helper.make_graph(nodes, source.name, source.input, source.output)
        result = helper.make_model(
            graph, opset_imports=model.opset_import, ir_version=model.ir_version
        )
        used = readers_of(result).keys() | self.outputs
        result.graph.initializer.extend(t for name, t in self.constants.items() if name in used)
        return onnx.shape_inference.infer_shapes(result)


def readers_of(model: onnx.ModelProto) -> dict[str, list[NodeProto]]:
    """The nodes that read each tensor, with those in the bodies of loops and branches."""
    readers, graphs = defaultdict(list), [model.graph]
    while graphs:
        for node in graphs.pop().node:
            graphs += [each.g for each in node.attribute if each.HasField("g")]
            for name in node.input:
                readers[name].append(node)
    return readers


def attributes_of(node: NodeProto) -> dict[str, Any]:
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}


def with_fp16_tables(model: onnx.ModelProto) -> onnx.ModelProto:
    """Store large lookup tables, such as embeddings, in FP16. This alone rounds the results."""
    editor = GraphEditor(model)

    def replace(node: NodeProto) -> list[NodeProto] | None:
        if node.op_type != "Gather" or node.input[0] not in editor.constants:
            return None
        table, name = editor.values(node.input[0]), node.name
        if table.dtype != np.float32 or table.size < _LEAST_TABLE:
            return None
        if np.abs(table).max() > _LARGEST_IN_TABLE:
            return None
        inputs = [editor.constant(f"{node.input[0]}.fp16", table.astype(np.float16)), node.input[1]]
        return [
            helper.make_node("Gather", inputs, [f"{name}.rows"], name, **attributes_of(node)),
            node_for("Cast", [f"{name}.rows"], node.output[0], to=TensorProto.FLOAT),
        ]

    return editor.edited(replace)


def without_full_lengths(model: onnx.ModelProto) -> onnx.ModelProto:
    """Remove a recurrent layer's lengths if they are its whole input, as for a static clip.

    TensorRT cannot build such a layer in FP16.
    """
    editor = GraphEditor(model)

    def replace(node: NodeProto) -> list[NodeProto] | None:
        if node.op_type not in RECURRENT_OPERATORS or len(node.input) < 5:
            return None
        lengths, steps = node.input[4], editor.shapes.get(node.input[0], [0])[0]
        if lengths not in editor.constants or (editor.values(lengths) != steps).any():
            return None
        layer = copy.deepcopy(node)
        layer.input[4] = ""
        return [layer]

    return editor.edited(replace)


def with_2d_convolutions(model: onnx.ModelProto) -> onnx.ModelProto:
    """Turn each 3D convolution into a 2D one, with the frames that it sees stacked as channels.

    Neither TensorRT nor ONNX Runtime has good INT8 kernels for 3D.
    """
    editor = GraphEditor(model)

    def replace(node: NodeProto) -> list[NodeProto] | None:
        if node.op_type != "Conv" or node.input[1] not in editor.constants:
            return None
        shapes = [editor.shapes.get(name, []) for name in (node.input[0], node.output[0])]
        if not all(len(shape) == 5 and all(shape) for shape in shapes):
            return None
        return _stacked_convolution(node, editor, *shapes)

    return editor.edited(replace)


def _stacked_convolution(
    node: NodeProto, editor: GraphEditor, before: list[int], after: list[int]
) -> list[NodeProto]:
    name, given, weights = node.name, attributes_of(node), editor.values(node.input[1])
    kernel = np.array(weights.shape[2:])
    strides, dilations = (np.array(given.get(key, [1] * 3)) for key in ("strides", "dilations"))
    pads = np.array(given.get("pads", [0] * 6))
    if (mode := given.get("auto_pad", b"")).startswith(b"SAME"):
        reach = (np.array(after[2:]) - 1) * strides + (kernel - 1) * dilations + 1
        total = np.maximum(reach - before[2:], 0)
        first = (total + (mode == b"SAME_LOWER")) // 2
        pads = np.concatenate([first, total - first])

    def integers(part: str, values: Any) -> str:
        return editor.constant(f"{name}.{part}", np.array(values, np.int64))

    (batch, channels, _, height, width), (_, filters, steps, *sides) = before, after
    time_pads = integers("pads", [0, 0, pads[0], 0, 0, 0, 0, pads[3], 0, 0])
    seen = np.arange(steps)[:, None] * strides[0] + np.arange(kernel[0]) * dilations[0]
    stacks = integers("stacks_shape", [batch * steps, channels * kernel[0], height, width])
    flat = editor.constant(f"{name}.weights", weights.reshape(filters, -1, *kernel[1:]))
    result = integers("result_shape", [batch, steps, filters, *sides])
    return [
        node_for("Pad", [node.input[0], time_pads], f"{name}.padded"),
        node_for("Gather", [f"{name}.padded", integers("seen", seen)], f"{name}.gathered", axis=2),
        node_for("Transpose", [f"{name}.gathered"], f"{name}.by_step", perm=[0, 2, 1, 3, 4, 5]),
        node_for("Reshape", [f"{name}.by_step", stacks], f"{name}.stacks"),
        helper.make_node(
            "Conv",
            [f"{name}.stacks", flat, *node.input[2:]],
            [f"{name}.flat"],
            name,
            strides=strides[1:].tolist(),
            dilations=dilations[1:].tolist(),
            pads=pads[[1, 2, 4, 5]].tolist(),
            group=given.get("group", 1),
        ),
        node_for("Reshape", [f"{name}.flat", result], f"{name}.result"),
        node_for("Transpose", [f"{name}.result"], node.output[0], perm=[0, 2, 1, 3, 4]),
    ]


def with_separate_biases(model: onnx.ModelProto) -> onnx.ModelProto:
    """Add a Gemm's bias in a node of its own.

    TensorRT takes only float biases, and ONNX Runtime runs a Gemm with one in float.
    """
    editor = GraphEditor(model)

    def replace(node: NodeProto) -> list[NodeProto] | None:
        if node.op_type != "Gemm" or len(node.input) < 3:
            return None
        if node.input[1] not in editor.constants or node.input[2] not in editor.constants:
            return None
        given, product = attributes_of(node), f"{node.name}.product"
        bias = editor.values(node.input[2]) * np.float32(given.pop("beta", 1))
        return [
            helper.make_node("Gemm", node.input[:2], [product], node.name, **given),
            node_for("Add", [product, editor.constant(f"{node.name}.bias", bias)], node.output[0]),
        ]

    return editor.edited(replace)


def node_for(operator: str, inputs: Sequence[str], output: str, **attributes: Any) -> NodeProto:
    """A node that is named after its one output."""
    return helper.make_node(operator, inputs, [output], f"{output}.{operator}", **attributes)
