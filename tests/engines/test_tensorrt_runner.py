"""Tests that take `gpu` run on the double, and on real TensorRT too where there is one."""

from contextlib import closing

import numpy as np
import pytest

from lipedge import LipReader
from lipedge.core.errors import EngineError
from lipedge.engines.choice import start_backend
from lipedge.engines.parity import drift
from lipedge.models.folder import load_model
from tests.graphs import random_inputs, write_graph

both_ways = pytest.mark.parametrize("name", ["tensorrt", "tensorrt-graphs"])


@both_ways
def test_shipped_graphs_give_the_outputs_of_the_cpu(gpu, name, tracker_models):
    for graph in (*load_model("grid").graphs, *tracker_models.glob("*.onnx")):
        with closing(start_backend(name)(graph)) as engine:
            for seed in range(2):
                inputs = random_inputs(graph, seed)
                wanted, found = start_backend("cpu")(graph).run(inputs), engine.run(inputs)
                assert found.keys() == wanted.keys()
                assert max(drift(wanted[output], found[output]) for output in wanted) < 1e-3


@both_ways
def test_real_clip_is_read_through_the_whole_path(gpu, name, clip):
    with LipReader(model="grid", engine=name) as reader:
        assert reader.read(clip.path).text == clip.text


@both_ways
def test_outputs_outlast_later_runs_and_the_engine(gpu, name, graph):
    with closing(start_backend(name)(graph)) as engine:
        state, runs = np.zeros((1, 70), np.float32), []
        for step in range(3):
            runs.append(engine.run({"x": np.full((1, 3), step, np.float32), "state": state}))
            state = runs[-1]["next_state"]
    assert [(run["y"].max(), run["next_state"].min()) for run in runs] == [(0, 2), (2, 4), (4, 6)]


def test_input_need_not_be_contiguous(gpu, graph):
    x = np.arange(6, dtype=np.float32)[None, ::2]
    with closing(start_backend("tensorrt")(graph)) as engine:
        assert engine.run(random_inputs(graph) | {"x": x})["y"].tolist() == [[0, 4, 8]]


@pytest.mark.parametrize("names", [{"x": (1, 1), "state": (1, 70)}, {"x": (1, 3)}])
def test_wrong_or_missing_input_is_refused_not_broadcast(gpu, graph, names):
    inputs = {name: np.zeros(shape, np.float32) for name, shape in names.items()}
    with closing(start_backend("tensorrt")(graph)) as engine, pytest.raises(EngineError):
        engine.run(inputs)


def test_overflow_is_an_error(gpu, graph):
    inputs = random_inputs(graph) | {"x": np.full((1, 3), 3e38, np.float32)}
    engine = start_backend("tensorrt")(graph)
    with closing(engine), pytest.raises(EngineError, match="overflowed: its output 'y'"):
        engine.run(inputs)


def test_closed_engine_refuses_to_run(gpu, graph):
    engine = start_backend("tensorrt")(graph)
    engine.close()
    engine.close()
    with pytest.raises(EngineError, match="closed"):
        engine.run(random_inputs(graph))


def test_graph_without_static_shapes_is_refused(gpu, tmp_path):
    graph = write_graph(tmp_path / "g.onnx", "g (float[N] x) => (float[N] y) { y = Relu(x) }")
    with pytest.raises(EngineError):
        start_backend("tensorrt")(graph)


@pytest.mark.parametrize(
    ("name", "calls"),
    [
        ("tensorrt", {"cudaMemcpyAsync": 2, "execute_async_v3": 1, "cudaStreamSynchronize": 1}),
        ("tensorrt-graphs", {"cudaGraphLaunch": 1, "cudaStreamSynchronize": 1}),
    ],
)
def test_run_allocates_nothing_and_waits_once(device, graph, name, calls):
    with closing(start_backend(name)(graph)) as engine:
        device.calls.clear()
        engine.run(random_inputs(graph))
        assert device.calls == calls


@both_ways
def test_close_releases_everything_even_with_the_loader_gone(held, name, graph):
    engine = start_backend(name)(graph)
    assert held()
    engine.close()
    assert not held()


@pytest.mark.parametrize(
    ("call", "nth"),
    [
        ("cudaGetDeviceProperties", 1),
        ("Runtime", 1),
        ("Builder", 1),
        ("create_network", 1),
        ("create_builder_config", 1),
        ("build_serialized_network", 1),
        ("deserialize_cuda_engine", 1),
        ("cudaStreamCreateWithFlags", 1),
        ("cudaMallocHost", 2),
        ("cudaMalloc", 1),
        ("cudaMalloc", 2),
        ("create_execution_context", 1),
        ("set_tensor_address", 3),
        ("cudaMemcpyAsync", 2),
        ("execute_async_v3", 1),
        ("cudaStreamSynchronize", 1),
        ("cudaStreamBeginCapture", 1),
        ("execute_async_v3", 2),
        ("cudaStreamEndCapture", 1),
        ("cudaGraphInstantiate", 1),
    ],
)
def test_failure_while_loading_names_its_cause_and_leaks_nothing(device, held, graph, call, nth):
    device.failing[call] = nth
    with pytest.raises(EngineError, match=call):
        start_backend("tensorrt-graphs")(graph)
    assert not held()


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("tensorrt", "cudaMemcpyAsync"),
        ("tensorrt", "execute_async_v3"),
        ("tensorrt", "cudaStreamSynchronize"),
        ("tensorrt-graphs", "cudaGraphLaunch"),
    ],
)
def test_failed_run_never_returns_the_last_outputs(device, held, graph, name, call):
    with closing(start_backend(name)(graph)) as engine:
        engine.run(random_inputs(graph))
        device.fail_next(call)
        with pytest.raises(EngineError, match=call):
            engine.run(random_inputs(graph, 1))
        inputs = random_inputs(graph, 2)
        assert np.array_equal(engine.run(inputs)["y"], 2 * inputs["x"])
    assert not held()
