"""The eager network against the authors' numbers, and the graphs against the eager network."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

# ruff: noqa: E402
torch = pytest.importorskip("torch", reason="the train extra is not installed")

from lipedge import LipReader
from lipedge.engines import engine_loader
from lipedge.engines.cpu_rewrites import PADDED_SLICE, rewritten
from lipedge.models.folder import load_model
from lipedge.recognisers.auto_avsr.decoder import DecoderEngine, beam_search
from lipedge.recognisers.auto_avsr.encoder import Conformer, FrontEndEngine, finish
from lipedge_calibration.recordings import drawn
from lipedge_export.auto_avsr.checkpoint import load_network
from lipedge_export.auto_avsr.network import AutoAvsr, Sizes
from lipedge_export.convert import ExportSettings, export
from lipedge_export.simplify import simplify
from lipedge_export.targets import open_subject
from tests.auto_avsr import FACTS, full_weights, narrow_model
from tests.builder import really_build

CPU = engine_loader("cpu")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return narrow_model(tmp_path_factory.getbasetemp())


@pytest.fixture(scope="module")
def network(model):
    return load_network(model.folder.with_suffix(".pth"))


def test_full_size_network_gives_the_authors_numbers():
    if not FACTS.is_dir():
        pytest.skip(f"no reference numbers at {FACTS}")
    reference = np.load(FACTS / "reference.npz")
    with torch.device("meta"):
        network = AutoAvsr(Sizes())
    network.load_state_dict(full_weights(), assign=True)
    crops = torch.from_numpy(reference["crops/s1-bbaf2n"][20:57]).float()
    with torch.inference_mode():
        encoded, log_probs = network.eval()(crops)
        decoded = network.decoder(torch.tensor([5048, 100, 2000, 37, 4500]), encoded)
        parts = {"encoder": encoded, "ctc": log_probs, "decoder": decoded}
        for name, found in (parts | {"frontend": network.frontend(crops)}).items():
            np.testing.assert_allclose(found[:, :32], reference[name], atol=1e-3, err_msg=name)


@pytest.mark.parametrize("length", [1, 2, 7, 79, 80, 81, 170, 400])
def test_padding_changes_nothing_at_any_length(model, network, length):
    crops = np.random.default_rng(length).uniform(0, 255, (length, 96, 96)).astype(np.float32)
    with (
        closing(FrontEndEngine(model, CPU)) as front_end,
        closing(Conformer(model, CPU)) as conformer,
    ):
        found = finish(conformer.encode(front_end.clip(crops)))
    encoded, log_probs = network(torch.from_numpy(crops))
    np.testing.assert_allclose(found.encoded, encoded, atol=1e-3)
    np.testing.assert_allclose(found.log_probs, log_probs, atol=1e-3)


@pytest.mark.parametrize("length", [1, 79, 170, 400])
def test_cpu_rewrite_skips_the_padding_and_changes_no_result(model, network, length, tmp_path):
    def load_rewritten(graph):
        simplify(graph, copy := tmp_path / graph.name)  # as an export does first
        copy.write_bytes(rewritten(copy))
        return CPU(copy)

    features = np.random.default_rng(length).normal(size=(length, network.sizes.stages[-1][0]))
    right, found = (
        finish(Conformer(model, load).encode(np.float32(features))).encoded
        for load in (CPU, load_rewritten)
    )
    np.testing.assert_allclose(found, right, atol=1e-4)
    assert f"{PADDED_SLICE}.length".encode() in (tmp_path / "sequence-01.onnx").read_bytes()


@pytest.mark.parametrize("frames", [1, 30, 300])
def test_search_with_the_cache_gives_the_score_that_pytorch_gives(model, network, frames):
    """At 300 frames the hypotheses outgrow the cache, so its slots must be used again."""
    random = torch.Generator().manual_seed(frames)
    encoded = torch.randn(frames, 32, generator=random)
    log_probs = (30 * network.ctc["ctc_lo"](encoded)).log_softmax(-1)
    with closing(DecoderEngine(model, CPU)) as decoder:
        step = decoder.start(encoded.numpy())
        best = finish(beam_search(step, log_probs.numpy(), 5, model.manifest.cache_slots - 1))
    tokens, end = [token.index for token in best.tokens], log_probs.shape[1] - 1
    assert len(tokens) >= frames // 5
    decoded = network.decoder(torch.tensor([end, *tokens]), encoded)
    by_decoder = decoded[range(len(tokens) + 1), [*tokens, end]].sum()
    targets = torch.tensor(tokens, dtype=torch.long)
    by_ctc = -torch.nn.functional.ctc_loss(log_probs, targets, [frames], [len(tokens)], 0, "sum")
    assert best.score == pytest.approx(float(0.9 * by_decoder + 0.1 * by_ctc), rel=1e-4)


def test_card_says_what_was_not_measured_and_gives_the_terms(model):
    card = (model.folder / "README.md").read_text(encoding="utf-8")
    assert all(each in card for each in ("not measured by us", "non-commercial", "lipedge eval"))


@pytest.mark.parametrize(("precision", "most"), [("fp16", 0.62), ("int8", 0.6)])
def test_export_is_smaller_gives_captions_and_is_built(model, precision, most, tmp_path):
    # Stand-in weights have no accuracy to lose, so the drawn speaker can set the ranges.
    clips = drawn()
    footage = replace(clips, for_checks=clips.for_checks[:1], real=True)
    with open_subject(str(model.folder)) as subject:
        report = export(subject, footage, ExportSettings(precision), tmp_path / "out")
    assert report.lowered_share > 0.8
    exported = load_model(tmp_path / "out")
    before = sum(graph.stat().st_size for graph in model.graphs)
    assert sum(graph.stat().st_size for graph in exported.graphs) < most * before
    with LipReader(model=exported.folder, mouth="full") as reader:
        assert reader.read_frames(clips.for_checks[0].frames()).words
    for graph in exported.graphs:
        assert really_build(graph).plan
