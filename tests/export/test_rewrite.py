import numpy as np
import onnx
import pytest

from lipedge.engines import engine_loader
from lipedge_calibration.sensitivity import Reference
from lipedge_export.rewrite import with_2d_convolutions, with_separate_biases
from lipedge_export.simplify import simplify
from tests.graphs import random_inputs, write_graph

random = np.random.default_rng(0)


def rewritten(graph, rewrite):
    """The rewritten model, once it is known to give the same outputs."""
    scratch, cpu = graph.with_name("rewritten.onnx"), engine_loader("cpu")
    onnx.save(model := rewrite(simplify(graph, scratch)), scratch)
    assert max(Reference(cpu, graph, [random_inputs(graph)]).drift(cpu, scratch).values()) < 1e-5
    return model


@pytest.mark.parametrize(
    ("attributes", "channels"),
    [
        ("pads = [1,0,2,0,1,1]", 4),
        ("strides = [2,1,3], dilations = [2,1,1]", 4),
        ('auto_pad = "SAME_UPPER", strides = [2,2,1]', 4),
        ('auto_pad = "SAME_LOWER", strides = [2,2,1]', 4),
        ("group = 2", 2),
    ],
)
def test_3d_convolution_becomes_an_equal_2d_one(tmp_path, attributes, channels):
    text = f"g (float[2,4,8,6,7] x) => (float[a,b,c,d,e] y) {{ y = Conv<{attributes}>(x, w, b) }}"
    weights = {"w": random.normal(size=(6, channels, 3, 3, 2)), "b": random.normal(size=6)}
    model = rewritten(write_graph(tmp_path / "g.onnx", text, **weights), with_2d_convolutions)
    assert max(len(tensor.dims) for tensor in model.graph.initializer) == 4


def test_bias_moves_out_of_a_gemm_and_stays_in_a_convolution(tmp_path):
    text = """g (float[1,2,3,3] x) => (float[1,4] y) {
        conv = Conv(x, kernel, bias)
        gate = Sigmoid(conv)
        silu = Mul(conv, gate)
        flat = Flatten(silu)
        y = Gemm<beta = 0.5, transB = 1>(flat, matrix, shift)
    }"""
    shapes = {"kernel": (3, 2, 2, 2), "bias": 3, "matrix": (4, 12), "shift": 4}
    weights = {name: random.normal(size=shape) for name, shape in shapes.items()}
    model = rewritten(write_graph(tmp_path / "g.onnx", text, **weights), with_separate_biases)
    assert [node.op_type for node in model.graph.node if len(node.input) > 2] == ["Conv"]
