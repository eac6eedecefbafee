"""Tests that take `provider` run on each real one that is installed. `.ci/providers` has two."""

import json
import os
import sys
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import onnx
import pytest

from lipedge import LipReader
from lipedge.core.errors import EngineError
from lipedge.crops.features import FILTER_GRAPHS
from lipedge.engines import engine_loader, engine_name, providers
from lipedge.engines.choice import present_providers, start_accelerator
from lipedge.engines.onnx_runtime import CPU, OnnxRuntimeEngine, import_onnxruntime
from lipedge.engines.parity import TRIAL_RUNS, Verdict, drift
from lipedge.models.folder import load_embedding
from lipedge.tools.doctor.engines import check_engines
from tests.graphs import random_inputs, write_graph


@pytest.fixture(params=["openvino", "webgpu", "cuda", "coreml", "directml", "xnnpack"])
def provider(request, graph):
    try:
        start_accelerator(request.param)(graph)
    except EngineError as error:
        if request.param == os.environ.get("LIPEDGE_REQUIRE_ENGINE"):
            raise
        pytest.skip(str(error).split(". ")[0])
    return request.param


def test_real_clip_is_read_on_graphs_that_pass_the_check(provider, clip):
    with LipReader(model="grid", engine=provider) as reader:
        assert reader.read(clip.path).text == clip.text
        assert reader.engine.name == provider
        passed = {
            path.name for path, b in reader.engine.backends.items() if Verdict(b, path).passed
        }
    assert passed >= {"encoder.onnx", "sequence.onnx"}


def test_shipped_graphs_give_the_outputs_of_the_cpu(provider, tracker_models):
    backend, lips = start_accelerator(provider), load_embedding("lips")
    for graph in (*FILTER_GRAPHS, *lips.graphs, *tracker_models.glob("*.onnx")):
        inputs = random_inputs(graph)
        wanted, found = engine_loader("cpu")(graph).run(inputs), backend(graph).run(inputs)
        assert max(drift(wanted[name], found[name]) for name in wanted) < 1e-3, graph


def test_provider_with_wrong_outputs_is_never_heard(provider, graph, monkeypatch, caplog):
    def skewed(self, inputs, run=OnnxRuntimeEngine.run):
        skew = 1 if self.session.get_providers() == [CPU] else 1.01
        return {name: skew * values for name, values in run(self, inputs).items()}

    monkeypatch.setattr(OnnxRuntimeEngine, "run", skewed)
    load, inputs = engine_loader(provider), random_inputs(graph)
    with closing(load(graph)) as engine:
        for _ in range(TRIAL_RUNS + 2):
            assert np.array_equal(engine.run(inputs)["y"], 2 * inputs["x"])
    assert load.name == "cpu"
    assert f"failed its check on {provider}" in caplog.text
    assert "drifts" in Verdict(start_accelerator(provider), graph).fault


def test_nodes_that_stay_on_the_cpu_are_counted(provider, graph, tmp_path, caplog):
    text = """g (float[1,3] x) => (float[1,3] y) {
        rectified = Relu(x)
        y = ai.onnx.ml.Binarizer <threshold = 0.5> (rectified)
    }"""
    model = onnx.load(mixed := write_graph(tmp_path / "mixed.onnx", text))
    model.opset_import.append(onnx.helper.make_opsetid("ai.onnx.ml", 1))
    onnx.save(model, mixed)
    backend = start_accelerator(provider)
    if not hasattr(backend(mixed).session, "get_provider_graph_assignment_info"):
        pytest.skip("ONNX Runtime tells this from 1.24 on")
    backend(graph)
    assert (backend.nodes_on_cpu(mixed), backend.nodes_on_cpu(graph)) == (1, 0)
    assert caplog.messages == [
        f"{provider} leaves 1 of the 2 nodes of mixed.onnx on the CPU: 1 Binarizer"
    ]


def test_provider_gives_its_operators_times(provider, graph):
    runs = start_accelerator(provider).profile(graph, [random_inputs(graph)] * 2)
    assert len(runs) == 2 and all(runs)


def test_doctor_lists_the_provider(provider):
    assert {finding.name: finding.status for finding in check_engines()}[provider] == "ok"


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    """Installs the Python side of a plug-in."""

    def install(source):
        (tmp_path / "onnxruntime_ep_abacus.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)
        providers.register_plug_ins.cache_clear()

    yield install
    sys.modules.pop("onnxruntime_ep_abacus", None)
    providers.register_plug_ins.cache_clear()


@pytest.mark.parametrize(
    "source",
    [
        "raise ImportError('libabacus.so is missing')",
        "get_ep_name = lambda: 'AbacusExecutionProvider'\nget_library_path = lambda: __file__",
    ],
)
def test_plug_in_that_does_not_load_is_named_and_stops_nothing_else(plug_in, source):
    plug_in(source)
    with pytest.raises(EngineError, match="cannot load the plug-in onnxruntime_ep_abacus"):
        engine_loader("abacus")
    found = {finding.name: finding.status for finding in check_engines()}
    assert (found["abacus"], found["cpu"]) == ("warning", "ok")


@pytest.fixture
def sessions(monkeypatch):
    """Imitates providers that are not here, and notes what each session was asked for."""
    runtime, asked, devices = import_onnxruntime(), [], []
    built_in = ["CoreMLExecutionProvider", "XnnpackExecutionProvider", "AbacusExecutionProvider"]

    def open_session(graph, options, named, **_):
        asked.extend(named or ())
        raise RuntimeError("imitated")

    def choose(self, chosen, options):
        asked.append((chosen[0].device.type.name, options))

    for kind in ("NPU", "CPU", "GPU"):
        device = SimpleNamespace(type=SimpleNamespace(name=kind))
        name = "OpenVINOExecutionProvider"
        devices.append(SimpleNamespace(ep_name=name, device=device, ep_metadata={}))
    monkeypatch.setattr(runtime, "get_available_providers", lambda: built_in)
    monkeypatch.setattr(runtime, "get_ep_devices", lambda: devices, raising=False)
    monkeypatch.setattr(runtime, "InferenceSession", open_session)
    monkeypatch.setattr(runtime.SessionOptions, "add_provider_for_devices", choose, raising=False)

    def ask(name, graph):
        with pytest.raises(EngineError, match="imitated"):
            engine_loader(name, threads=3)(graph)
        return asked.pop()

    return ask


def test_provider_with_no_row_in_the_table_can_be_named(sessions, graph):
    assert "abacus" in present_providers()
    assert engine_name("AbacusExecutionProvider") == "abacus"
    assert sessions("abacus", graph) == ("AbacusExecutionProvider", {})


def test_device_and_threads_reach_the_provider(sessions, graph):
    assert sessions("xnnpack", graph)[1] == {"intra_op_num_threads": "3"}
    assert sessions("coreml:npu", graph)[1]["MLComputeUnits"] == "CPUAndNeuralEngine"
    assert [sessions(name, graph)[0] for name in ("openvino", "openvino:npu")] == ["GPU", "NPU"]
    config = json.loads(sessions("openvino:cpu", graph)[1]["load_config"])
    assert config["CPU"]["INFERENCE_NUM_THREADS"] == "3"
    with pytest.raises(EngineError, match="has no GPU to choose"):
        engine_loader("xnnpack:gpu")
