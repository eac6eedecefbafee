"""Graphs as users have them, from the import to a reading and an export."""

from dataclasses import replace

import cv2
import numpy as np
import onnx
import pytest
from typer.testing import CliRunner

from lipedge import Frame, LipReader, Utterance
from lipedge.cli.import_model import command
from lipedge.core.errors import LipedgeError
from lipedge.demo import DrawnSpeaker
from lipedge.engines import engine_loader
from lipedge.models.folder import load_model
from lipedge.recognisers.imported.network import graph_input
from lipedge_calibration.recordings import CalibrationClip, drawn
from lipedge_export.convert import ExportSettings, export
from lipedge_export.onnx_model.importer import import_onnx
from lipedge_export.onnx_model.options import Options
from lipedge_export.targets import open_subject
from tests.builder import really_build
from tests.graphs import write_graph

WORDS = ["go", "stop", "turn left"]
CLASSIFIER = """g (float[batch,1,time,88,88] clip) => (float[batch,3] scores) {
    stem = Conv<strides = [1,8,8], pads = [2,3,3,2,3,3]>(clip, kernel, bias)
    active = Relu(stem)
    pooled = GlobalAveragePool(active)
    flat = Flatten(pooled)
    scores = Gemm(flat, head)
}"""
LIPNET = """g (float[1,75,100,50,3] frames, int64[1] length) => (float[1,75,4] y, float[2,1,64] h) {
    channels_first = Transpose<perm = [0,4,1,3,2]>(frames)
    stem = Conv<strides = [1,8,8], auto_pad = "SAME_UPPER">(channels_first, kernel)
    by_step = Transpose<perm = [2,0,1,3,4]>(stem)
    shape = Constant<value_ints = [75,1,-1]>()
    rows = Reshape(by_step, shape)
    lengths = Cast<to = 6>(length)
    both, h = GRU<hidden_size = 64, direction = "bidirectional", linear_before_reset = 1>(
        rows, w, r, "", lengths)
    batch_first = Constant<value_ints = [1,75,128]>()
    joined = Reshape(both, batch_first)
    logits = MatMul(joined, head)
    y = Softmax(logits)
}"""


def normal(*shape, spread=1.0):
    return np.random.default_rng(shape).normal(0, spread, shape)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    stem = {"kernel": normal(64, 1, 5, 7, 7, spread=0.05), "bias": normal(64)}
    write_graph(folder / "lrw.onnx", CLASSIFIER, head=normal(64, 3, spread=0.5), **stem)
    gru = {"w": normal(2, 192, 364, spread=0.05), "r": normal(2, 192, 64, spread=0.05)}
    kernel = normal(4, 3, 3, 5, 5, spread=0.05)
    write_graph(folder / "lipnet.onnx", LIPNET, kernel=kernel, head=normal(128, 4), **gru)
    (folder / "words.txt").write_text("\n".join(WORDS))
    (folder / "letters.txt").write_text("a\nb\n \n")
    return folder


@pytest.fixture(scope="module")
def lrw(files):
    import_onnx(files / "lrw.onnx", files / "words.txt", files / "lrw", Options().over("lrw"))
    return files / "lrw"


@pytest.fixture(scope="module")
def lipnet(files):
    options = Options(output_name="y").over("lipnet")
    import_onnx(files / "lipnet.onnx", files / "letters.txt", files / "lipnet", options)
    return files / "lipnet"


def mouth(width, height, frames=None, lines=("call home",)):
    """Colour pictures of the drawn mouth, with speech in their middle."""
    speaker = DrawnSpeaker()
    x, y, across, down = speaker.mouth_box
    boxes = [frame.pixels[y : y + down, x : x + across] for frame in speaker.script(lines)]
    if frames:
        boxes = [boxes[i] for i in np.linspace(0, len(boxes) - 1, frames).astype(int)]
    return np.stack([cv2.resize(box, (width, height)) for box in boxes])


def as_frames(pictures):
    return [Frame(picture, index / 25) for index, picture in enumerate(pictures)]


def read(folder, pictures):
    with LipReader(model=folder, mouth="full") as reader:
        return reader.read_frames(as_frames(pictures))


def test_classifier_gives_what_its_graph_gives(files, lrw):
    grey = mouth(96, 96, frames=29)[..., 1]
    clip = (grey[None, None, :, 4:-4, 4:-4] / np.float32(255) - 0.421) / 0.165
    odds = np.exp(engine_loader("cpu")(files / "lrw.onnx").run({"clip": clip})["scores"][0])
    reading = read(lrw, np.stack([grey] * 3, axis=-1))
    expected = dict(zip(WORDS, odds / odds.sum(), strict=True))
    assert {g.text: g.confidence for g in reading.guesses} == pytest.approx(expected, abs=1e-4)


def test_colour_ctc_model_gives_its_graphs_best_path(files, lipnet):
    pictures = mouth(100, 50, frames=75)
    rgb = pictures[None, ..., ::-1].swapaxes(2, 3) / np.float32(255)
    inputs = {"frames": np.ascontiguousarray(rgb), "length": np.array([75])}
    path = engine_loader("cpu")(files / "lipnet.onnx").run(inputs)["y"][0].argmax(axis=1)
    letters = [
        "ab  "[now] for before, now in zip([3, *path], path, strict=False) if before != now != 3
    ]
    assert read(lipnet, pictures).best == " ".join("".join(letters).split()) != ""


def probe(folder, element, options):
    """Import a graph whose three scores are the least, mean and greatest of its input."""
    text = f"""g ({element}[1,29,16,24,1] clip) => (float[1,3] scores) {{
        real = Cast<to = 1>(clip)
        flat = Flatten(real)
        least = ReduceMin<axes = [1]>(flat)
        mean = ReduceMean<axes = [1]>(flat)
        most = ReduceMax<axes = [1]>(flat)
        all = Concat<axis = 1>(least, mean, most)
        scores = MatMul(all, small)
    }}"""
    write_graph(folder / "probe.onnx", text, small=np.eye(3) / 100)
    (folder / "labels.txt").write_text("least\nmean\nmost")
    import_onnx(folder / "probe.onnx", folder / "labels.txt", folder / "out", options)
    return load_model(folder / "out")


@pytest.mark.parametrize(
    ("element", "options", "fed"),
    [
        ("uint8", Options().over("lrw"), lambda x: x),
        ("uint8", Options(std=(0.00392,)), lambda x: x),
        ("int32", Options().over("lrw"), lambda x: x),
        ("int8", Options(), lambda x: x - 128),
        ("float", Options(standardise="clip").over("lrw"), lambda x: (x - x.mean()) / x.std()),
        (
            "float",
            Options(standardise="clip-uint8"),
            lambda x: (np.uint8(x) - np.uint8(x.mean())) / x.std(),
        ),
    ],
)
def test_graph_gets_the_levels_that_it_was_trained_on(tmp_path, element, options, fed):
    model = probe(tmp_path, element, replace(options, border=0))
    crops = np.random.default_rng(0).integers(20, 240, (29, 16, 24)).astype(np.float32)
    clip = graph_input(crops, model.manifest)
    scores = engine_loader("cpu")(model.graphs[0]).run({"clip": clip})["scores"][0]
    expected = [summary(fed(crops)) for summary in (np.min, np.mean, np.max)]
    assert 100 * scores == pytest.approx(expected, abs=0.01)
    assert np.isfinite(graph_input(0 * crops, model.manifest)).all()


@pytest.mark.parametrize(
    ("element", "options"),
    [
        ("uint8", Options(mean=(0.421,)).over("lrw")),
        ("uint8", Options(standardise="clip")),
        ("float", Options(standardise="clip", std=(0.2,))),
    ],
)
def test_scaling_that_cannot_apply_is_refused(tmp_path, element, options):
    with pytest.raises(LipedgeError, match="Leave out --mean"):
        probe(tmp_path, element, options)


def test_stream_gives_one_answer_for_each_phrase_and_none_when_still(lrw):
    pictures = mouth(96, 96, lines=["call home", "stop"])
    with LipReader(model=lrw, mouth="full") as reader:
        events = [event for frame in as_frames(pictures) for event in reader.push(frame)]
    assert sum(isinstance(event, Utterance) for event in events) == 2
    assert read(lrw, pictures[[0] * 29]).reason == "no_speech"


def test_speech_far_longer_than_a_classifier_takes_is_not_sure(lrw):
    long = mouth(96, 96, lines=["open the window and then move it up a bit more please"])
    assert read(lrw, long).reason == "too_long"


@pytest.mark.parametrize("name", ["lrw", "lipnet"])
@pytest.mark.parametrize(("precision", "most"), [("fp16", 0.55), ("int8", 0.35)])
def test_export_covers_the_3d_stem_and_is_built(request, name, precision, most, tmp_path):
    footage = replace(drawn(), real=True)  # Untrained weights have no accuracy to lose.
    with open_subject(str(request.getfixturevalue(name))) as subject:
        report = export(subject, footage, ExportSettings(precision), tmp_path / "out")
    (graph,) = report.graphs
    assert graph.export_bytes < most * graph.source_bytes
    assert name == "lipnet" or "source/stem" not in graph.kept_in_float
    assert really_build(tmp_path / "out" / graph.name).plan


def test_calibration_raises_the_threshold_above_wrong_answers(files, lrw, tmp_path):
    frames = as_frames(mouth(96, 96))
    said = read(lrw, [frame.pixels for frame in frames])
    assert said.text and not load_model(lrw).manifest.threshold_fitted
    other = next(word for word in WORDS if word != said.text)
    arguments = files / "lrw.onnx", files / "words.txt", tmp_path / "out", Options().over("lrw")
    imported = import_onnx(*arguments, [CalibrationClip("", lambda: frames, other)], "full")
    assert imported.manifest.threshold_fitted and "0 a wrong one" in imported.summary[-1]
    assert read(tmp_path / "out", [frame.pixels for frame in frames]).text is None


def test_command_takes_external_data_and_says_what_it_assumed(files, lrw, tmp_path):
    graph = tmp_path / "model.onnx"
    onnx.save(onnx.load(files / "lrw.onnx"), graph, save_as_external_data=True, location="w.data")
    arguments = ["onnx", str(graph), "--labels", str(files / "words.txt"), "--mean", "0.421"]
    arguments += ["--std", "0.165", "--border", "4", "-o"]
    done = CliRunner().invoke(command, [*arguments, str(tmp_path / "out")])
    assert "no fitted threshold" in done.stdout and "fixed at 29 frames" in done.stdout
    (tmp_path / "w.data").unlink()
    pictures = mouth(96, 96)
    assert read(tmp_path / "out", pictures) == read(lrw, pictures)
    again = CliRunner().invoke(command, [*arguments, str(tmp_path / "again")])
    assert "w.data, which is missing" in str(again.exception)


@pytest.mark.parametrize(
    ("name", "cut", "options", "message"),
    [
        ("lrw", 0, Options(), "not an ONNX graph"),
        ("lrw", 9000, Options(), "cut short"),
        ("lipnet", None, Options(), "outputs y, h.*--output-name"),
        ("lrw", None, Options(colour="rgb"), "one channel"),
        ("lrw", None, Options(mean=(0, 0, 0)), "--mean has 3 numbers"),
    ],
)
def test_failed_import_names_the_cause_and_leaves_nothing(
    files, tmp_path, name, cut, options, message
):
    (graph := tmp_path / "model.onnx").write_bytes((files / f"{name}.onnx").read_bytes()[:cut])
    with pytest.raises(LipedgeError, match=message):
        import_onnx(graph, files / "words.txt", tmp_path / "out", options)
    assert list(tmp_path.iterdir()) == [graph]
