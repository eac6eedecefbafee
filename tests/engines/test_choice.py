import logging
import sys

import numpy as np
import pytest

from lipedge.cli.build import command
from lipedge.core.errors import EngineError
from lipedge.crops.features import MOTION_GRAPH
from lipedge.engines import engine_loader, engine_name, onnx_runtime
from lipedge.engines.choice import start_backend, wrapping_engines
from lipedge.engines.parity import TRIAL_RUNS
from lipedge.engines.tensorrt.backend import TensorRtBackend
from lipedge.engines.tensorrt.cuda import Cuda
from tests.graphs import random_inputs

CUDA = "CUDAExecutionProvider"


@pytest.fixture(autouse=True)
def cpu_only(monkeypatch, caplog):
    caplog.set_level(logging.INFO, "lipedge")
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    if CUDA in onnx_runtime.import_onnxruntime().get_available_providers():
        pytest.skip("these tests need the ONNX Runtime that has no CUDA provider")


@pytest.fixture
def cuda_that_does_not_load(monkeypatch):
    """ONNX Runtime then does as it does without cuDNN: it takes the CPU, and raises nothing."""
    providers = [CUDA, onnx_runtime.CPU]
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
    load(MOTION_GRAPH).close()
    assert load.name == "tensorrt+cpu"
    assert "Trying the next engine" in caplog.text


@pytest.mark.parametrize("name", ["cuda", "tensorrt", "tensorrt-graphs", "directml"])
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


def test_cuda_libraries_from_pip_are_loaded_before_the_first_graph(
    cuda_that_does_not_load, monkeypatch, capsys
):
    runtime = onnx_runtime.import_onnxruntime()
    monkeypatch.setattr(runtime, "preload_dlls", lambda: print("preloaded"), raising=False)
    engine_loader("cpu")
    assert capsys.readouterr() == ("", "")
    engine_loader("cuda")
    assert capsys.readouterr() == ("", "preloaded\n")
    monkeypatch.delattr(runtime, "preload_dlls")  # as in the releases for JetPack 6
    assert engine_loader("cuda").name == "cuda"


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        (" OpenVINO:GPU", "openvino:gpu"),
        ("OpenVINOExecutionProvider", "openvino"),
        ("DmlExecutionProvider", "directml"),
        ("CPUExecutionProvider", "cpu"),
        ("TensorrtExecutionProvider", "ort-tensorrt"),
        ("TensorRT", "tensorrt"),
    ],
)
def test_engine_may_be_named_as_onnx_runtime_names_it(typed, name):
    assert engine_name(typed) == name


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("abacus", "'abacus' is not one of the engines auto, cpu, .*openvino"),
        ("", "not one of"),
        ("azure", "not one of"),  # It would send the pictures to a web service.
        ("cpu:gpu", "no choice of device"),
        ("openvino:tpu", "must be one of gpu, cpu, npu"),
    ],
)
def test_unknown_engine_or_device_is_refused(typed, cause):
    with pytest.raises(ValueError, match=cause):
        engine_loader(typed)


def test_engines_are_wrapped_only_while_that_is_asked(graph):
    with wrapping_engines(lambda chosen, path, engine: (chosen.name, path)):
        assert engine_loader("cpu")(graph) == ("cpu", graph)
    assert doubles(engine_loader("cpu")(graph), graph, 1) == [True]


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


@pytest.mark.parametrize("name", ["auto", "tensorrt"])
@pytest.mark.parametrize("skew", [1.01, np.nan])
def test_outputs_of_a_wrong_engine_are_never_given(device, graph, cache, caplog, name, skew):
    device.skew, load = skew, engine_loader(name)
    assert all(doubles(load(graph), graph, TRIAL_RUNS + 2)) and load.name == "cpu"
    assert "failed its check on tensorrt" in caplog.text and not list(cache.glob("*.plan"))
    device.calls.clear()
    load = engine_loader(name)
    assert all(doubles(load(graph), graph, 1)) and load.name == "cpu"
    assert not device.calls["build_serialized_network"]


def test_engine_that_passed_is_trusted_until_it_is_built_again(device, graph):
    engine = engine_loader("auto")(graph)
    for _ in range(TRIAL_RUNS):
        engine.run(random_inputs(graph))
    device.skew = 2  # It shows which of the two answers.
    assert doubles(engine, graph, 1) == doubles(engine_loader("auto")(graph), graph, 1) == [False]
    TensorRtBackend().build(graph)
    assert doubles(engine_loader("auto")(graph), graph, 1) == [True]


def test_engine_that_fails_the_check_of_build_is_not_used(device):
    def build():
        command(tracker=False)
        load = engine_loader("auto")
        load(MOTION_GRAPH).close()
        return load.name

    device.skew = 1.01
    with pytest.raises(EngineError, match="does not give the CPU's outputs"):
        build()
    named = engine_loader("tensorrt")
    named(MOTION_GRAPH)
    assert named.name == "cpu"
    device.skew = 1
    assert build() == "tensorrt"


@pytest.mark.parametrize("name", ["cpu", "tensorrt", "tensorrt-graphs"])
def test_profile_names_the_operators_of_each_run(device, graph, name):
    runs = start_backend(name).profile(graph, [random_inputs(graph)] * 3)
    assert [sorted(operator.name for operator in run) for run in runs] == [["next_state", "y"]] * 3
    assert 0 < sum(operator.seconds for run in runs for operator in run) < 60


def test_missing_dla_compiler_is_named(monkeypatch, tmp_path):
    said = "libnvdla_compiler.so: cannot open shared object file"
    (tmp_path / "tensorrt.py").write_text(f"raise ImportError({said!r})")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "tensorrt")
    with pytest.raises(EngineError, match="apt-get install nvidia-l4t-dla-compiler"):
        engine_loader("tensorrt")
