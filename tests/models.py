"""Small untrained models of each recipe, for tests of everything but accuracy."""

import numpy as np
import pytest

from lipedge.models.folder import Model, write_manifest
from lipedge_training.corpus import Corpus
from lipedge_training.example import Example
from lipedge_training.settings import LettersShape, MaxoutShape, SentenceShape, defaults

SHAPES = {
    "sentence": SentenceShape(),
    "maxout": MaxoutShape(channels=4, units=16),
    "letters": LettersShape(units=32),
}
TEXTS = ("go", "più", "call home")


def tiny_recipe(shape, texts=TEXTS, seed=0):
    torch = pytest.importorskip("torch", reason="the train extra is not installed")
    from lipedge.crops.activity import find_speech
    from lipedge_training.checkpoints import new_recipe

    framing, _ = defaults(shape)
    crops, movement = np.zeros((50, 1, 1), np.uint8), find_speech(np.full(50, 0.05, np.float32))
    examples = [Example(crops, tuple(text.split()), (0, 50), (), movement) for text in texts]
    torch.manual_seed(seed)
    recipe = new_recipe(Corpus(examples, [], framing.size, framing.rate, True, None), shape)
    recipe.network.eval()
    return recipe


def tiny_model(recipe_name, folder, texts=TEXTS) -> Model:
    """A model folder with its checkpoint, in about a second. It gives a best guess, never text."""
    recipe = tiny_recipe(SHAPES[recipe_name], texts)
    from lipedge_training.checkpoints import write_checkpoint

    folder.mkdir(parents=True, exist_ok=True)
    recipe.write_graphs(folder)
    write_checkpoint(recipe, folder)
    return write_manifest(Model(folder, recipe.blueprint.manifest))
