"""The FP32 graphs, through NVIDIA's real builder. tests/export has the other precisions."""

import pytest

from lipedge.core.errors import EngineError
from lipedge.crops.features import FILTER_GRAPHS
from lipedge.models.folder import load_embedding, load_model
from tests.builder import really_build
from tests.graphs import write_graph


def test_shipped_graphs_and_the_trackers_are_built(tracker_models):
    shipped = [*load_model("grid").graphs, *load_embedding("lips").graphs]
    graphs = [*FILTER_GRAPHS, *shipped, *tracker_models.glob("*.onnx")]
    assert len(graphs) == 7
    for graph in graphs:
        assert really_build(graph).plan


def test_build_reports_progress_and_takes_its_own_timings_back(graph):
    shares = []
    timings = really_build(graph, progress=shares.append).timings
    assert shares == sorted(shares) and 0.5 < shares[-1] <= 1
    assert timings and really_build(graph, timings=timings).plan


def test_int8_with_a_zero_point_is_refused_with_the_reason(tmp_path):
    text = """g (float[1,4] x) => (float[1,4] y) <float scale = {0.1}, int8 zero = {5}> {
        q = QuantizeLinear(x, scale, zero)
        y = DequantizeLinear(q, scale, zero)
    }"""
    with pytest.raises(EngineError, match=r"(?is)g\.onnx.*zero"):
        really_build(write_graph(tmp_path / "g.onnx", text))
