"""A tiny model of each recipe, in each precision, from its checkpoint to a TensorRT plan."""

from dataclasses import replace

import pytest

from lipedge.cli.export import open_export_source
from lipedge.models.folder import load_model
from lipedge_calibration.recordings import drawn
from lipedge_export.convert import ExportSettings, export
from tests.builder import really_build
from tests.models import SHAPES, tiny_model


@pytest.fixture(scope="module", params=SHAPES)
def subject(request, tmp_path_factory):
    model = tiny_model(request.param, tmp_path_factory.mktemp(request.param))
    with open_export_source(str(model.folder / "checkpoint.safetensors")) as subject:
        yield subject


@pytest.mark.parametrize(("precision", "most"), [("fp32", 1), ("fp16", 0.7), ("int8", 0.9)])
def test_export_is_smaller_and_is_built(subject, precision, most, tmp_path):
    # An untrained network has no accuracy to lose, so the drawn speaker can set its ranges.
    footage = replace(drawn(), real=True)
    report = export(subject, footage, ExportSettings(precision), tmp_path / "out")
    model = load_model(tmp_path / "out")
    assert model.manifest.precision == precision
    before = sum(graph.source_bytes for graph in report.graphs)
    assert sum(graph.stat().st_size for graph in model.graphs) <= most * before
    for graph in model.graphs:
        assert really_build(graph).plan
