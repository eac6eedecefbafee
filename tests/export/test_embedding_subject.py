"""The shipped lip encoder in each precision, gated on phrases that are taught with it."""

import onnx
import pytest

from lipedge import LipReader
from lipedge.files.clips import read_clips
from lipedge.models.folder import load_embedding
from lipedge.profiles import Profile
from lipedge_calibration.recordings import from_table
from lipedge_export import convert
from lipedge_export.convert import ExportSettings, export
from lipedge_export.errors import ExportError
from lipedge_export.targets import open_subject
from tests.builder import really_build

# Its features are large, and change completely with the least change of a pixel.
NOISE = """<ir_version: 8, opset_import: ["" : 17]>
g (float[1,15,48,72] window) => (float[8,128] features)
<int64[3] shape = {8, 128, -1}, int64[1] first = {4}, int64[1] end = {12}, int64[1] axis = {1},
 float gain = {1000}> {
    crops = Slice(window, first, end, axis)
    rows = Reshape(crops, shape)
    means = ReduceMean<axes = [2], keepdims = 0>(rows)
    angles = Mul(means, gain)
    waves = Sin(angles)
    features = Mul(waves, gain)
}"""


@pytest.fixture(scope="module")
def clips(data):
    """One speaker's first six takes of four words."""
    listed = read_clips(data / "miracl" / "clips.csv")
    own = [clip for clip in listed if clip.speaker == listed[0].speaker]
    words = sorted({clip.text for clip in own})[:4]
    return [clip for word in words for clip in [c for c in own if c.text == word][:6]]


@pytest.fixture(scope="module")
def footage(clips, tmp_path_factory):
    table = tmp_path_factory.mktemp("table") / "clips.csv"
    table.write_text("path,text\n" + "".join(f"{clip.path},{clip.text}\n" for clip in clips))
    return from_table(table)


@pytest.fixture(scope="module")
def lips():
    with open_subject("lips", "full") as subject:
        yield subject


@pytest.mark.parametrize(("precision", "most"), [("fp16", 0.52), ("int8", 0.35)])
def test_export_shrinks_reads_an_existing_profile_and_is_built(
    lips, footage, clips, tmp_path, precision, most
):
    report = export(lips, footage, ExportSettings(precision), tmp_path / "out")
    assert "gate is passed" in report.verdict and report.comparison.export.words == 12
    (graph,) = load_embedding(tmp_path / "out").graphs
    assert graph.stat().st_size <= most * lips.graphs[0].stat().st_size
    profile = Profile.open("words", create=True)
    with LipReader(profile=profile, mouth="full") as reader:
        for clip in clips[0:3] + clips[6:9]:
            reader.teach(clip.text, clip.path)
    with LipReader(profile=profile, mouth="full", embedding=tmp_path / "out") as reader:
        assert reader.read(clips[9].path).best == clips[9].text
    assert really_build(graph).plan


def test_gate_refuses_an_encoder_that_reads_worse(lips, footage, monkeypatch, tmp_path):
    lower = convert.lower

    def damaged(source, destination, *rest):
        lowered = lower(source, destination, *rest)
        onnx.save(onnx.parser.parse_model(NOISE), destination)
        return lowered

    monkeypatch.setattr(convert, "lower", damaged)
    with pytest.raises(ExportError, match=r"not sure|points of word error rate"):
        export(lips, footage, ExportSettings("fp32"), tmp_path / "out")
