"""Exported graphs against torch, and weights that move from one network to another."""

import numpy as np
import pytest

from lipedge.core.errors import ModelError
from lipedge.files.clips import read_clips
from lipedge.models.folder import Model, load_model
from lipedge.pipeline.mouth_stream import MouthStream
from lipedge.sources import open_clip
from lipedge.tracking.fixed import FixedTracker
from lipedge_training.settings import MaxoutShape
from tests.models import SHAPES, tiny_model, tiny_recipe

torch = pytest.importorskip("torch", reason="the train extra is not installed")

from safetensors.torch import load_file, save  # noqa: E402

from lipedge_training.checkpoints import read_checkpoint  # noqa: E402
from lipedge_training.fine_tuning import adopt, open_start  # noqa: E402
from lipedge_training.maxout.network import Blstm  # noqa: E402
from lipedge_training.sentence.network import FEATURES, STATE_SHAPE  # noqa: E402

VARIANTS = {
    **SHAPES,
    "relu-tanh": MaxoutShape("relu", "tanh"),
    "k=3": MaxoutShape(k=3),
    "autoencoder": MaxoutShape("autoencoder", "tanh"),
}


def opinionated(shape, seed):
    """With weights large enough for the answers to depend on the clip."""
    recipe = tiny_recipe(shape, seed=seed)
    with torch.no_grad():
        for name, weight in recipe.network.named_parameters():
            weight *= 6 if name in recipe.labelled else 1.5
    return recipe


@pytest.mark.parametrize("name", VARIANTS)
def test_graphs_give_torchs_answers_on_real_clips_of_several_lengths(name, data, tmp_path):
    recipe = opinionated(VARIANTS[name], seed=0)
    recipe.write_graphs(tmp_path)
    model = Model(tmp_path, recipe.blueprint.manifest)
    mouths, clips = MouthStream(FixedTracker(), model.manifest.crop, model.manifest.rate), []
    for corpus in ("miracl", "italian"):
        with open_clip(read_clips(data / corpus / "clips.csv")[0].path) as source:
            clips.append(np.stack([sample.crop for sample in mouths.read_clip(source, "")[0]]))
    clips += [clips[0][:1], clips[0][:4], clips[1][:33]]
    assert recipe.check_parity(model, clips) < 1e-4
    with pytest.raises(ModelError, match="differ from torch"):
        opinionated(VARIANTS[name], seed=1).check_parity(model, clips)


def test_blstm_with_one_piece_is_torchs_own_lstm():
    ours, theirs, steps = Blstm(5, 3, pieces=1), torch.nn.LSTM(5, 3), torch.randn(7, 2, 5)
    order = [
        0,
        1,
        2,
        3,
        4,
        5,
        9,
        10,
        11,
        6,
        7,
        8,
    ]  # torch keeps the cell input before the last gate
    theirs.load_state_dict(
        {
            "weight_ih_l0": ours.inward[0].weight[order],
            "bias_ih_l0": ours.inward[0].bias[order],
            "weight_hh_l0": ours.recurrent[0].weight[order],
            "bias_hh_l0": torch.zeros(12),
        }
    )
    outputs, _ = ours(torch.stack([steps, steps]), torch.zeros(2, 2, 6))
    assert torch.allclose(outputs[0], theirs(steps)[0], atol=1e-6)


def test_maxout_cell_takes_the_largest_piece_with_no_tanh():
    blstm = Blstm(1, 1, pieces=3)
    with torch.no_grad():
        blstm.inward[0].bias.copy_(torch.tensor([50, 0, 0, -1, 7, 2]))  # The input gate is open.
    _, state = blstm(torch.zeros(2, 1, 1, 1), torch.zeros(2, 1, 2))
    assert state[0, 0, 1].item() == pytest.approx(7)


def test_training_convolves_as_the_exported_graph_does():
    encoder, frames = tiny_recipe(MaxoutShape()).network.encoder, torch.randn(11, 16, 32)
    exported = encoder(frames)
    for layer in encoder.layers:
        layer.train().norm.eval()
    assert exported.shape == (4, 2 * 2 * 2 * 16)
    assert torch.allclose(encoder(frames), exported, atol=1e-5)


def test_teacher_forcing_never_shows_the_decoder_the_answer():
    network = tiny_recipe(SHAPES["letters"]).network
    memory, mask = torch.randn(1, 5, 32), torch.ones(1, 5)
    one, other = network.teacher_forced(memory, mask, torch.tensor([[1, 2, 3, 4], [1, 2, 5, 6]]))
    assert torch.allclose(one[:3], other[:3], atol=1e-6)
    assert not torch.allclose(one[3], other[3], atol=1e-4)


def test_adopted_labels_keep_their_weights_in_their_new_places():
    old = tiny_recipe(SHAPES["maxout"], ["b", "c"])
    new = tiny_recipe(SHAPES["maxout"], ["a", "b", "d"], seed=1)
    fresh = new.network.classify.weight.clone()
    adopt(new, old)
    assert torch.equal(new.network.classify.weight[[0, 2]], old.network.classify.weight[:2])
    assert torch.equal(new.network.classify.weight[[1, 3]], fresh[[1, 3]])


def test_shipped_checkpoint_matches_the_shipped_graphs():
    crops = np.random.default_rng(0).uniform(0, 255, (20, 32, 48)).astype(np.float32)
    assert open_start("grid").check_parity(load_model("grid"), [crops]) < 5e-4


def test_damaged_or_missing_checkpoint_is_named(tmp_path):
    checkpoint = tiny_model("maxout", tmp_path).folder / "checkpoint.safetensors"
    checkpoint.write_bytes(checkpoint.read_bytes()[:-9])
    with pytest.raises(ModelError, match="damaged"):
        read_checkpoint(checkpoint)
    checkpoint.unlink()
    with pytest.raises(ModelError, match="has no checkpoint"):
        open_start(tmp_path)


def test_weights_without_a_blueprint_are_no_checkpoint(tmp_path):
    checkpoint = tiny_model("sentence", tmp_path).folder / "checkpoint.safetensors"
    checkpoint.write_bytes(save(load_file(checkpoint)))
    with pytest.raises(ModelError, match="not a checkpoint"):
        read_checkpoint(checkpoint)


def test_sequence_stage_gives_the_same_step_by_step():
    stage, steps = (
        tiny_recipe(SHAPES["sentence"]).network.sequence.eval(),
        torch.randn(40, FEATURES),
    )
    state = torch.zeros(STATE_SHAPE)
    for features, whole in zip(steps, stage(steps[None])[0], strict=True):
        hidden, state = stage.step(features[None], state)
        assert torch.allclose(hidden[0], whole, atol=1e-4)
