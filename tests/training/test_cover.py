import numpy as np
import pytest

from lipedge.tracking.cover import LipsNetwork

recipe = pytest.importorskip("lipedge_training.cover.__main__", reason="it needs torch")


@pytest.fixture(scope="module", params=["cover", "box"])
def made(request, tracker_models):
    """From the drawn speaker alone. Every other example shows no lips."""
    speakers = recipe.speakers_in([], np.random.default_rng(1))
    return request.param, recipe.examples(request.param, speakers, 1024, seed=1)


def test_shipped_network_fits_the_examples_that_the_recipe_makes(made):
    network = LipsNetwork(made[0])
    hidden = [network.hidden(*pictures) > 0 for pictures in made[1].float().numpy()]
    assert np.mean(hidden[::2]) < 0.05
    assert np.mean(hidden[1::2]) > 0.9


def test_recipe_learns_to_tell_where_there_are_no_lips(made):
    recipe.torch.manual_seed(0)
    hidden = recipe.train(made[1][:896], epochs=6)(made[1][896:].float())[:, 0] > 0
    assert hidden[1::2].float().mean() - hidden[::2].float().mean() > 0.5
