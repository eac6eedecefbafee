import gc
import sys

import pytest

from lipedge.core.errors import EngineError
from lipedge.engines import choice
from lipedge.engines.tensorrt.backend import TensorRtBackend
from tests.gpu import double
from tests.graphs import write_graph


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LIPEDGE_ENGINE_CACHE", str(tmp_path / "engines"))
    choice._say_once.cache_clear()
    return tmp_path / "engines"


@pytest.fixture
def device(monkeypatch):
    """Installs the double. No test may misuse it."""
    device, modules = double()
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    yield device
    assert not device.misuse


@pytest.fixture(params=["double", "real"])
def gpu(request):
    if request.param == "double":
        request.getfixturevalue("device")
        return
    try:
        TensorRtBackend()
    except EngineError as error:
        pytest.skip(f"needs TensorRT and a GPU: {str(error).split('.')[0]}")


@pytest.fixture
def held(device):
    def count():
        gc.collect()
        return {kind: n for kind, n in device.held().items() if kind != "Runtime"}

    return count


@pytest.fixture
def graph(tmp_path):
    text = """step (float[1,3] x, float[1,70] state) => (float[1,3] y, float[1,70] next_state) {
        y = Mul(x, two)
        next_state = Add(state, two)
    }"""
    return write_graph(tmp_path / "step.onnx", text, two=[[2]])
