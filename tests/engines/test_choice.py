import logging
import sys

import numpy as np
import pytest

from lipedge.cli.build import command
from lipedge.core.errors import EngineError
from lipedge.crops.features import features_graph
from lipedge.engines import engine_loader, onnx_runtime
from lipedge.engines.parity import TRIAL_RUNS
from lipedge.engines.tensorrt.cuda import Cuda
from lipedge.engines.tensorrt.loader import TensorRtLoader
from tests.graphs import random_inputs


@pytest.fixture(autouse=True)
def cpu_only(monkeypatch, caplog):
    caplog.set_level(logging.INFO, "lipedge")
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    if onnx_runtime.CUDA in onnx_runtime.import_onnxruntime().get_available_providers():
        pytest.skip("these tests need the ONNX Runtime that has no CUDA provider")


@pytest.fixture
def cuda_that_does_not_load(monkeypatch):
    """ONNX Runtime then does as it does without cuDNN: it takes the CPU, and raises nothing."""
    providers = [onnx_runtime.CUDA, onnx_runtime.CPU]
    monkeypatch.setattr(
        onnx_runtime.import_onnxruntime(), "get_available_providers", lambda: providers
    )


def test_auto_without_a_gpu_takes_the_cpu_and_says_so_once(graph, caplog):
    for _ in range(2):
        load = engine_loader("auto")
        load(graph)
    assert load.name == "cpu"
    assert caplog.messages == [f"Engine: cpu ({load.detail})"]


def test_auto_prefers_tensorrt(device, graph, caplog):
    load = engine_loader("auto")
    load(graph).close()
    assert load.name == "tensorrt"
    assert "Engine: tensorrt (TensorRT 10.3.0 on Double" in caplog.text


def test_auto_says_why_an_installed_engine_was_passed_over(device, graph, caplog):
    device.fail_next("cudaGetDeviceProperties")
    load = engine_loader("auto")
    load(graph)
    assert load.name == "cpu"
    assert "no GPU answers" in caplog.text


def test_auto_moves_only_the_graph_that_tensorrt_cannot_take(device, graph, caplog):
    load = engine_loader("auto")
    device.fail_next("build_serialized_network")
    inputs = random_inputs(graph)
    assert np.array_equal(load(graph).run(inputs)["y"], 2 * inputs["x"])
    load(graph).close()
    assert load.name == "tensorrt+cpu"
    assert "Trying the next engine" in caplog.text


@pytest.mark.parametrize("name", ["cuda", "tensorrt", "tensorrt-graphs"])
def test_named_engine_that_is_not_installed_is_an_error(name):
    with pytest.raises(EngineError, match=f"the {name} engine cannot start: .*install"):
        engine_loader(name)


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_silent_fallback_of_the_cuda_provider_is_caught(cuda_that_does_not_load, graph, capsys):
    with pytest.raises(EngineError, match="cuda engine cannot start"):
        engine_loader("cuda")(graph)
    load = engine_loader("auto")
    load(graph)
    assert load.name == "cpu"
    assert not capsys.readouterr().out


def test_real_cuda_bindings_with_no_driver_give_a_clear_error():
    pytest.importorskip("cuda.bindings.runtime")
    try:
        Cuda()
    except EngineError as error:
        assert "no GPU answers" in str(error)
    else:
        pytest.skip("this machine has a GPU")


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_output_that_is_no_number_is_an_error(graph, value):
    inputs = random_inputs(graph) | {"state": np.full((1, 70), value, np.float32)}
    with pytest.raises(EngineError, match="overflowed: its output 'next_state'"):
        engine_loader("cpu")(graph).run(inputs)


def doubles(engine, graph, runs):
    inputs = random_inputs(graph)
    right = [np.array_equal(engine.run(inputs)["y"], 2 * inputs["x"]) for _ in range(runs)]
    engine.close()
    return right


@pytest.mark.parametrize("skew", [1.01, np.nan])
def test_auto_never_gives_the_outputs_of_a_wrong_engine(device, graph, cache, caplog, skew):
    device.skew = skew
    assert all(doubles(engine_loader("auto")(graph), graph, TRIAL_RUNS + 2))
    assert "failed its check" in caplog.text and not list(cache.glob("*.plan"))
    load = engine_loader("auto")
    assert all(doubles(load(graph), graph, 1)) and load.name == "cpu"
    with pytest.raises(EngineError, match=r"failed its check.*lipedge build"):
        engine_loader("tensorrt")(graph)


def test_engine_that_passed_is_trusted_until_it_is_built_again(device, graph):
    engine = engine_loader("auto")(graph)
    for _ in range(TRIAL_RUNS):
        engine.run(random_inputs(graph))
    device.skew = 2  # It shows which of the two answers.
    assert doubles(engine, graph, 1) == doubles(engine_loader("auto")(graph), graph, 1) == [False]
    TensorRtLoader().build(graph)
    assert doubles(engine_loader("auto")(graph), graph, 1) == [True]


def test_engine_that_fails_the_check_of_build_is_not_used(device):
    def build():
        command(tracker=False)
        load = engine_loader("auto")
        load(features_graph()).close()
        return load.name

    device.skew = 1.01
    with pytest.raises(EngineError, match="deleted"):
        build()
    with pytest.raises(EngineError, match="failed its check"):
        engine_loader("tensorrt")(features_graph())
    device.skew = 1
    assert build() == "tensorrt"


def test_missing_dla_compiler_is_named(monkeypatch, tmp_path):
    said = "libnvdla_compiler.so: cannot open shared object file"
    (tmp_path / "tensorrt.py").write_text(f"raise ImportError({said!r})")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "tensorrt")
    with pytest.raises(EngineError, match="apt-get install nvidia-l4t-dla-compiler"):
        engine_loader("tensorrt")
