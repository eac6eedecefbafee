from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from lipedge.core.errors import ModelError
from lipedge.core.events import Guess
from lipedge.crops.resample import Sample
from lipedge.engines import engine_loader
from lipedge.files.atomic import sha256
from lipedge.files.clips import read_clips
from lipedge.models.folder import Model, load_model
from lipedge.recognisers.utterance.exemplars import EXEMPLARS_FILE, MouthMovement, read_exemplars
from lipedge.recognisers.utterance.recogniser import UtteranceRecogniser
from lipedge_training.exemplars import fit_exemplars
from tests.footage import pictures

KNOWN, UNKNOWN = ("choose", "hello", "previous", "stop"), ("connection", "web")


@pytest.fixture(scope="module")
def said(data):
    """Loads the text and the crops of one speaker's clips."""
    clips = read_clips(data / "miracl" / "clips.csv")
    speakers = sorted({clip.speaker for clip in clips if clip.split == "train"})

    def load(speaker, texts, takes):
        return [
            (clip.text, np.float32([picture[..., 1] for picture in pictures(clip.path)]))
            for clip in clips
            if clip.speaker == speakers[speaker] and clip.text in texts and int(clip.take) in takes
        ]

    return load


@pytest.fixture(scope="module")
def learnt(said):
    return said(1, KNOWN, range(1, 8)) + said(2, KNOWN, range(1, 8))


@pytest.fixture(scope="module")
def exemplars(learnt):
    return fit_exemplars(learnt, np.linspace(0.8, 0.99, 20), 0.5)


def accepted(exemplars, crops, text, probability=0.9):
    return exemplars.confidence(exemplars.score(MouthMovement.of(crops), text), probability) >= 0.5


@pytest.mark.parametrize("held", [0, 5])
def test_new_takes_are_accepted_with_or_without_stillness_around_them(exemplars, said, held):
    takes = said(1, KNOWN, (8, 9)) + said(2, KNOWN, (8, 9))
    padding = [(held, held), (0, 0), (0, 0)]
    results = [accepted(exemplars, np.pad(crops, padding, "edge"), text) for text, crops in takes]
    assert np.mean(results) >= 0.8


def test_unknown_words_are_refused_whichever_word_the_network_is_sure_of(exemplars, said):
    takes = said(1, UNKNOWN, range(1, 5)) + said(2, UNKNOWN, range(1, 5))
    assert np.mean([any(accepted(exemplars, x, text) for text in KNOWN) for _, x in takes]) <= 0.1


def test_recogniser_overrules_a_network_that_is_sure_of_an_unknown_word(exemplars, said, tmp_path):
    (tmp_path / EXEMPLARS_FILE).write_bytes(data := exemplars.to_bytes())
    manifest = load_model(Path(__file__).parents[2] / "fixtures/models-format-1/maxout").manifest
    changes = {"threshold": 0.5, "usual_activity": 0.01, "max_seconds": 3.0, "rate": 15.0}
    model = Model(
        tmp_path, manifest.model_copy(update=changes | {"exemplars_sha256": sha256(data)})
    )
    network = SimpleNamespace(guesses=lambda _: [Guess("hello", 0.9)], close=lambda: None)
    with closing(UtteranceRecogniser(network, model, engine_loader("cpu"))) as recogniser:
        unknown, known = (
            recogniser.read(
                [[Sample(crop, index / 15) for index, crop in enumerate(crops)]]
            ).reading()
            for _, crops in said(1, ["web"], [8]) + said(1, ["hello"], [8])
        )
    assert (known.text, known.confidence > 0.5) == ("hello", True)
    assert (unknown.text, unknown.best, unknown.reason) == (None, "hello", "unknown_word")
    assert unknown.guesses[0].confidence == pytest.approx(unknown.confidence)


def test_stranger_is_judged_by_a_stricter_probability(exemplars, said):
    for text, crops in said(3, KNOWN, [1]):
        assert accepted(exemplars, crops, text, 0.9)
        assert not accepted(exemplars, crops, text, 0.7)


def test_clips_listed_twice_do_not_move_the_bound(learnt, exemplars):
    twice = fit_exemplars(learnt * 2, np.linspace(0.8, 0.99, 20), 0.5)
    assert twice.least_score == exemplars.least_score


def test_too_few_clips_leave_the_networks_probability_as_it_is(learnt):
    exemplars, (text, crops) = fit_exemplars(learnt[:2], [], 0.5), learnt[0]
    assert exemplars.score(MouthMovement.of(crops[:1]), text) is None
    assert exemplars.confidence(None, 0.7) == pytest.approx(0.7, abs=1e-4)


def test_file_gives_the_same_score_and_is_named_if_damaged_or_missing(exemplars, learnt, tmp_path):
    data, path, (text, crops) = exemplars.to_bytes(), tmp_path / EXEMPLARS_FILE, learnt[0]
    with pytest.raises(ModelError, match=f"cannot read .*{EXEMPLARS_FILE}"):
        read_exemplars(tmp_path, sha256(data))
    path.write_bytes(data[:-9])
    with pytest.raises(ModelError, match="damaged"):
        read_exemplars(tmp_path, sha256(data))
    path.write_bytes(data)
    movement = MouthMovement.of(crops * np.linspace(0.9, 1.1, crops.shape[2], dtype=np.float32))
    score = read_exemplars(tmp_path, sha256(data)).score(movement, text)
    assert score == pytest.approx(exemplars.score(movement, text), abs=0.02)
