import signal
import sys
import threading
import time

import numpy as np
import pytest

from lipedge.core.errors import EngineError
from lipedge.engines.tensorrt.backend import TensorRtBackend
from lipedge.engines.tensorrt.library import library_of
from tests.graphs import random_inputs, write_graph


def works(graph):
    engine, inputs = TensorRtBackend()(graph), random_inputs(graph)
    doubled = engine.run(inputs)["y"]
    engine.close()
    return np.array_equal(doubled, 2 * inputs["x"])


def stamps(cache):
    return {path.name: path.stat().st_ino for path in cache.glob("*.plan")}


def test_second_start_builds_nothing(gpu, graph, cache):
    assert not TensorRtBackend().is_built(graph)
    assert works(graph)
    before = stamps(cache)
    assert works(graph)
    assert len(before) == 1 and stamps(cache) == before


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:-9] + b"\x7f" + b[-8:]]
)
def test_damaged_engine_is_rebuilt(gpu, graph, cache, damage, caplog):
    TensorRtBackend().build(graph)
    for path in cache.iterdir():
        path.write_bytes(damage(path.read_bytes()))
    assert works(graph)
    assert "damaged" in caplog.text
    assert TensorRtBackend().is_built(graph)


def test_engine_that_tensorrt_refuses_is_rebuilt(gpu, graph, caplog):
    backend = TensorRtBackend()
    backend.cache.write(backend.cache.path(".plan", graph), b"from another release" * 9)
    assert works(graph)
    assert "stale" in caplog.text
    assert backend.is_built(graph)


def test_changed_graph_gets_another_engine(gpu, graph):
    TensorRtBackend().build(graph)
    write_graph(graph, "g (float[1,3] x) => (float[1,3] y) { y = Add(x, x) }")
    assert not TensorRtBackend().is_built(graph)
    assert works(graph)


def test_progress_rises(gpu, graph):
    shares = []
    TensorRtBackend().build(graph, shares.append)
    assert shares == sorted(shares) and 0 < shares[-1] <= 1


def test_file_that_is_no_graph_is_named(gpu, tmp_path):
    (tmp_path / "junk.onnx").write_bytes(b"not a graph")
    with pytest.raises(EngineError, match=r"cannot parse .*junk\.onnx"):
        TensorRtBackend()(tmp_path / "junk.onnx")


def test_cache_that_cannot_be_written_stops_build_but_not_reading(gpu, graph, cache, caplog):
    cache.write_text("a file in the folder's place")
    assert works(graph)
    assert "LIPEDGE_ENGINE_CACHE" in caplog.text
    with pytest.raises(EngineError, match="LIPEDGE_ENGINE_CACHE"):
        TensorRtBackend().build(graph)


def test_each_gpu_and_release_has_engines_of_its_own(device, graph):
    first = TensorRtBackend()
    device.name = "Another"
    second = TensorRtBackend()
    sys.modules["tensorrt"].__version__ = "10.16.0"
    library_of.cache_clear()
    backends = first, second, TensorRtBackend()
    assert len({backend.cache.path(".plan", graph) for backend in backends}) == 3
    assert len({backend.cache.path(".timings") for backend in backends}) == 3


def test_timings_carry_over_and_refused_ones_are_dropped(device, graph):
    for _ in range(3):
        TensorRtBackend().build(graph)
    device.fail_next("set_timing_cache")
    TensorRtBackend().build(graph)
    assert device.timings_given == [b"", b"t", b"tt", b""]


def test_interrupt_stops_the_build_and_keeps_nothing(device, graph, cache, request):
    # A shell starts its background jobs with SIGINT ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))

    def interrupt(_):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.5)

    with pytest.raises(KeyboardInterrupt):
        TensorRtBackend().build(graph, interrupt)
    assert not device.calls["build_serialized_network"]
    assert not cache.exists()


def test_old_tensorrt_is_refused(device):
    sys.modules["tensorrt"].__version__ = "8.6.2"
    with pytest.raises(EngineError, match=r"older than 10\.3"):
        TensorRtBackend()
