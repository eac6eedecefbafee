import sys

from lipedge.engines import engine_loader
from lipedge.engines.choice import wrapping_engines
from lipedge.tools.bench.graphs import GraphTimer
from tests.gpu import double
from tests.graphs import random_inputs, write_graph

TEXT = "g (float[1,3] x) => (float[1,3] y) { y = Relu(x) }"


def test_graphs_are_named_without_their_folders_and_still_told_apart(tmp_path):
    timer = GraphTimer()
    with wrapping_engines(timer.wrap):
        for folder in "aba":
            (tmp_path / folder).mkdir(exist_ok=True)
            graph = write_graph(tmp_path / folder / "encoder.onnx", TEXT)
            engine_loader("cpu")(graph).run(random_inputs(graph))
    names = [call.graph for call in timer.take_calls()]
    assert names == ["encoder.onnx", "encoder-2.onnx", "encoder.onnx"]


def test_parity_check_is_over_before_the_timing_and_tensorrt_gives_layers(tmp_path, monkeypatch):
    device, modules = double()
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setenv("LIPEDGE_ENGINE_CACHE", str(tmp_path))
    graph, timer = write_graph(tmp_path / "g.onnx", TEXT), GraphTimer()
    with wrapping_engines(timer.wrap), timer.keeping_inputs():
        engine = engine_loader("tensorrt")(graph)
        engine.run(random_inputs(graph))
        assert timer.on_trial
        timer.finish_trials()
        assert not timer.on_trial
        engine.run(random_inputs(graph))
    found = timer.graphs(timer.time_alone(3), timer.profile())["g.onnx"]
    engine.close()
    assert (found.engine, [(o.name, o.ms) for o in found.operators]) == ("tensorrt", [("y", 0.25)])
    assert len(found.alone_ms) == 3 and min(found.alone_ms) > 0
    assert not device.misuse
