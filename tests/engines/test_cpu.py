from collections import Counter

import numpy as np
import onnx
import pytest

from lipedge.engines import cpu, engine_loader
from lipedge.engines.onnx_runtime import CPU, import_onnxruntime, session_options
from lipedge.engines.parity import drift
from lipedge_export.lowering import Samples, lower
from tests.graphs import random_inputs, write_graph

CHAIN = """g (float[1,64,6,6] x) => (float[1,16,2,2] y) {
    first = Conv(x, a, bias)
    hidden = Relu(first)
    second = Conv(hidden, b, bias)
    y = Relu(second)
}"""


@pytest.fixture(scope="module")
def graphs(tmp_path_factory):
    """The first layer's products are all large, which saturates the fast kernels without VNNI."""
    folder, random = tmp_path_factory.mktemp("int8"), np.random.default_rng(0)
    weights = {"a": np.ones((16, 64, 3, 3)), "b": random.normal(size=(16, 16, 3, 3))}
    source = write_graph(folder / "fp32.onnx", CHAIN, bias=random.normal(size=16), **weights)
    inputs = [random_inputs(source, seed) for seed in range(16)]
    lowered = lower(source, folder / "int8.onnx", "int8", Samples(inputs, inputs, []), 1, "minmax")
    assert all(layer.lowered for layer in lowered.layers)
    return source, folder / "int8.onnx"


def test_relus_are_folded_into_the_pairs_before_them(graphs):
    prepared = onnx.load_from_string(cpu.prepare(graphs[1], session_options()))
    counts = Counter(node.op_type for node in prepared.graph.node)
    assert (counts["Relu"], counts["QuantizeLinear"]) == (0, 3)
    assert cpu.prepare(graphs[0], session_options()) == str(graphs[0])


def test_convolutions_with_biases_run_on_integer_kernels(graphs):
    counts = kernels(graphs[1])
    assert (counts["QLinearConv"], counts["Conv"]) == (2, 0)


@pytest.mark.parametrize("fast", [True, False])
def test_int8_gives_the_float_result_with_either_kernel(graphs, monkeypatch, fast):
    if not fast:
        monkeypatch.setattr(cpu, "has_fast_int8", lambda: False)
    inputs = random_inputs(graphs[0])
    right, found = (engine_loader("cpu")(graph).run(inputs)["y"] for graph in graphs)
    assert drift(right, found) < 0.03


def test_chip_that_saturates_gets_the_exact_kernels(graphs, monkeypatch):
    monkeypatch.setattr(cpu, "has_fast_int8", lambda: False)
    cpu.prepare(graphs[1], options := session_options())
    assert options.get_session_config_entry("session.x64quantprecision") == "1"


def test_layers_that_share_an_input_run_on_integer_kernels(tmp_path):
    text = """g (float[1,8,4,4] x) => (float[1,8,4,4] y) {
        shared = Tanh(x)
        left = Conv(shared, a)
        right = Conv(shared, b)
        y = Sum(left, right, shared)
    }"""
    a, b = np.random.default_rng(0).normal(size=(2, 8, 8, 1, 1))
    source, graph = write_graph(tmp_path / "g.onnx", text, a=a, b=b), tmp_path / "int8.onnx"
    inputs = [random_inputs(source, seed) for seed in range(8)]
    lower(source, graph, "int8", Samples(inputs, inputs, []), 1, "minmax")
    counts = kernels(graph)
    assert (counts["QLinearConv"], counts["Conv"]) == (2, 0)


def kernels(graph):
    options = session_options()
    options.optimized_model_filepath = str(optimised := graph.with_name("optimised.onnx"))
    import_onnxruntime().InferenceSession(cpu.prepare(graph, options), options, [CPU])
    return Counter(node.op_type for node in onnx.load(optimised).graph.node)


def test_residual_block_with_silu_and_a_pool_stays_in_int8_with_the_same_result(tmp_path):
    text = """g (float[1,8,8,8] x) => (float[1,8,4,4] y) {
        first = Conv(x, a)
        gate = Sigmoid(first)
        silu = Mul(first, gate)
        pooled = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (silu)
        second = Conv(pooled, b)
        y = Add(second, pooled)
    }"""
    a, b = np.random.default_rng(0).normal(size=(2, 8, 8, 1, 1))
    source, graph = write_graph(tmp_path / "g.onnx", text, a=a, b=b), tmp_path / "int8.onnx"
    inputs = [random_inputs(source, seed) for seed in range(8)]
    lower(source, graph, "int8", Samples(inputs, inputs, []), 1, "minmax")
    counts = kernels(graph)
    assert [counts[kind] for kind in ("QLinearConv", "QuickGelu", "Sigmoid")] == [2, 1, 0]
    assert counts["QuantizeLinear"] == 2  # the input, and the pool's

    options = session_options()
    options.graph_optimization_level = import_onnxruntime().GraphOptimizationLevel.ORT_DISABLE_ALL
    as_written = import_onnxruntime().InferenceSession(str(graph), options, [CPU])
    engine = engine_loader("cpu")(graph)
    same = [np.isclose(as_written.run(None, x)[0], engine.run(x)["y"], atol=1e-4) for x in inputs]
    assert np.mean(same) > 0.97  # A value at the edge between two steps may round either way.
