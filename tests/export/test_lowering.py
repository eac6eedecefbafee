import math

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

from lipedge.engines import engine_loader
from lipedge_calibration.ranges import peaks
from lipedge_calibration.sensitivity import Reference
from lipedge_export.fp16 import Fp16
from lipedge_export.lowering import Samples, lower
from lipedge_export.simplify import simplify
from tests.graphs import random_inputs, write_graph

random = np.random.default_rng(0)
CHAIN = """g (float[1,16] x) => (float[1,16] y, float[1,16] z) {
    first = Gemm(x, a)
    y = Relu(first)
    z = Gemm(y, b)
}"""


def chain(tmp_path, gain=1.0):
    a, b = np.random.default_rng(0).random((2, 16, 16))
    return write_graph(tmp_path / "chain.onnx", CHAIN, a=a * gain, b=b / gain)


def lowered(graph, precision, aim, extreme=()):
    inputs = [random_inputs(graph, seed) for seed in range(48)]
    samples, written = Samples(inputs[:32], inputs[32:], extreme), graph.with_name("out.onnx")
    return lower(graph, written, precision, samples, aim, "minmax"), onnx.load(written)


def test_fp16_halves_the_weights_and_keeps_the_interface(tmp_path):
    result, model = lowered(chain(tmp_path), "fp16", 0.005)
    assert {tensor.data_type for tensor in model.graph.initializer} == {TensorProto.FLOAT16}
    assert model.graph.output == onnx.load(tmp_path / "chain.onnx").graph.output
    assert result.drift.keys() == {"y", "z"} and all(0 < d < 0.002 for d in result.drift.values())


def test_fp16_overflow_shows_on_the_cpu(tmp_path):
    """Only the tensor between the two layers is too large, and no output is."""
    text = CHAIN.replace("float[1,16] y, ", "")
    graph = write_graph(tmp_path / "g.onnx", text, a=np.full((16, 16), 2e4), b=np.eye(16) / 1e3)
    inputs, scratch, cpu = [random_inputs(graph)], tmp_path / "scratch.onnx", engine_loader("cpu")
    model = simplify(graph, scratch)
    onnx.save(Fp16(model, peaks(model, inputs, scratch)).as_run(["first", "z"]), scratch)
    assert Reference(cpu, graph, inputs).drift(cpu, scratch) == {"z": math.inf}


def test_layer_that_only_extreme_input_could_overflow_stays_fp32(tmp_path):
    graph = chain(tmp_path, gain=100)
    assert not lowered(graph, "fp16", 0.005)[0].excluded
    result, model = lowered(graph, "fp16", 0.005, [{"x": np.full((1, 16), 30, np.float32)}])
    assert result.excluded.keys() == {"first", "z"}
    assert model == onnx.load(graph)


@pytest.mark.parametrize(("precision", "aim"), [("fp16", 0.005), ("int8", 0.04)])
def test_layer_whose_small_differences_matter_stays_fp32(tmp_path, precision, aim):
    text = """g (float[1,16] x) => (float[1,16] robust, float[1,16] fragile) {
        robust = Gemm(x, a)
        lifted = Add(x, offset)
        fragile = Gemm(lifted, differences)
    }"""
    weights = {"a": random.random((16, 16)), "differences": np.eye(16) - np.roll(np.eye(16), 1, 0)}
    graph = write_graph(tmp_path / "g.onnx", text, offset=[500], **weights)
    result, _ = lowered(graph, precision, aim)
    assert {layer.name: layer.lowered for layer in result.layers} == {
        "robust": True,
        "fragile": False,
    }
    assert result.drift["fragile"] < aim < result.layers[1].drift


def test_int8_is_in_the_form_that_tensorrt_needs(tmp_path):
    text = """g (float[1,2,4,4] x, float[1,1,2,2,2] cube)
        => (float[1,5] y, float[1,3,1,1,1] solid) {
        conv = Conv(x, kernel, bias)
        flat = Flatten(conv)
        product = MatMul(flat, matrix)
        y = Add(product, shift)
        solid = Conv(cube, kernel3)
    }"""
    shapes = {"kernel": (3, 2, 3, 3), "bias": 3, "matrix": (12, 5), "shift": 5}
    weights = {name: random.random(shape) for name, shape in shapes.items()}
    graph = write_graph(
        tmp_path / "g.onnx", text, kernel3=random.random((3, 1, 2, 2, 2)), **weights
    )
    result, model = lowered(graph, "int8", 0.04)
    assert [layer.lowered for layer in result.layers] == [True] * 3 and not result.excluded
    constants = {t.name: numpy_helper.to_array(t) for t in model.graph.initializer}
    pairs = [node.input for node in model.graph.node if node.op_type == "DequantizeLinear"]
    assert all(constants[zero].dtype == np.int8 and not constants[zero].any() for *_, zero in pairs)
    scales = [constants[scale].size for name, scale, _ in pairs if name in constants]
    assert sorted(scales) == [3, 3, 5]
    assert [(entry.domain, entry.version) for entry in model.opset_import] == [("", 17)]
