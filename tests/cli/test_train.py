"""Trains on a drawn mouth with three words, each a shape of its own."""

import itertools
import json
import shutil

import cv2
import numpy as np
import pytest

from lipedge import LipReader, Profile, Utterance, open_source
from lipedge.files.clips import read_clips
from lipedge.models.folder import calibration_of, load_embedding, load_model
from tests.footage import write_video

pytest.importorskip("torch", reason="the train extra is not installed")

SHAPES = {"open": (0, 11), "wide": (12, 2), "più": (-9, 5)}  # change of half width and height
SENTENCES = list(itertools.permutations(SHAPES, 2))


def say(words, rng):
    moves = [np.zeros((rng.integers(10, 16), 2))]
    for word in words:
        # It snaps open and closes slowly, so that played backwards it is no word.
        moves.append(np.outer(np.linspace(1, 0, rng.integers(9, 13)), SHAPES[word]))
    for across, down in np.concatenate([*moves, np.zeros((16, 2))]):
        picture = np.full((40, 60, 3), 170, np.uint8)
        yield cv2.ellipse(picture, ((30, 20), (30 + 2 * across, 3 + 2 * down), 0), (40,) * 3, -1)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("corpus"), np.random.default_rng(0)
    rows = ["path,text,split", "never-opened.mp4,secret,test"]
    for index, words in enumerate(SENTENCES * 4):
        write_video(folder / f"{index}.mp4", say(words, rng))
        rows.append(f"{index}.mp4,{' '.join(words).title()}.,train")
    (folder / "clips.csv").write_text("\n".join(rows))
    (folder / "grammar.txt").write_text("(open | wide | più) (open | wide | più)")
    return folder / "clips.csv"


@pytest.fixture(scope="module")
def model(cli, table):
    folder = table.parent / "model"
    options = ["--mouth", "full", "--epochs", 40, "--grammar", table.parent / "grammar.txt"]
    done = cli("train", "sentence", "--data", table, "-o", folder, *options, "--credit", "drawn")
    assert done.returncode == 0, done.stderr
    return folder


def test_model_learns_without_word_timings_and_reads_new_clips(cli, model, tmp_path):
    rng = np.random.default_rng(1)
    clips = [write_video(tmp_path / f"{i}.mp4", say(s, rng)) for i, s in enumerate(SENTENCES)]
    done = cli("read", "--model", model, "--mouth", "full", "--json", *clips)
    texts = [json.loads(line)["text"] for line in done.stdout.splitlines()]
    assert texts == [" ".join(words) for words in SENTENCES]


def test_model_finds_utterances_in_a_stream(model, tmp_path):
    rng = np.random.default_rng(2)
    video = write_video(tmp_path / "a.mp4", (p for words in SENTENCES for p in say(words, rng)))
    with LipReader(model=model, mouth="full") as reader, open_source(video) as source:
        texts = [event.text for event in reader.stream(source) if isinstance(event, Utterance)]
    assert texts == [" ".join(words) for words in SENTENCES]


def test_folder_holds_the_vocabulary_credit_and_card(model):
    manifest = load_model(model).manifest
    assert (manifest.words, manifest.credit) == (["open", "più", "wide"], "drawn")
    assert "22 clips" in (model / "README.md").read_text()


def test_tracking_for_a_model_of_fixed_boxes_gets_a_warning(model, caplog):
    LipReader(model=model).close()
    assert "--mouth full" in caplog.text


def test_existing_folder_is_not_overwritten(cli, table, tmp_path):
    (tmp_path / "manifest.json").write_text("mine")
    done = cli("train", "sentence", "--data", table, "-o", tmp_path)
    assert (done.returncode, (tmp_path / "manifest.json").read_text()) == (1, "mine")
    assert "already exists" in done.stderr


def test_corpus_of_mouths_suggests_mouth_full(cli, table, tmp_path):
    done = cli("train", "sentence", "--data", table, "-o", tmp_path)
    assert done.returncode == 1
    assert "--mouth full" in done.stderr


def test_embedding_is_trained_and_reads_a_profile(cli, table, tmp_path):
    folder, rng = tmp_path / "embedding", np.random.default_rng(3)
    done = cli(
        "train", "embedding", "--data", table, "-o", folder, "--mouth", "full", "--epochs", 3
    )
    assert done.returncode == 0, done.stderr
    names = {"README.md", "curves.csv", "curves.png", "encoder.onnx", "manifest.json"}
    assert {path.name for path in folder.iterdir()} == names
    losses = np.loadtxt(folder / "curves.csv", delimiter=",", skiprows=1)[:, 1]
    assert losses[-1] < losses[0]

    profile = Profile.open("me", create=True)
    with LipReader(profile=profile, embedding=folder, mouth="full") as reader:
        for words in SENTENCES[:3]:
            reader.teach(" ".join(words), write_video(tmp_path / "take.mp4", say(words, rng)))
        said = write_video(tmp_path / "said.mp4", say(SENTENCES[1], rng))
        own = reader.read(said)
    with LipReader(profile=profile, mouth="full") as reader:
        assert reader.read(said).confidence != own.confidence
    assert own.best == " ".join(SENTENCES[1])


def test_an_encoder_without_a_calibration_opens_and_gets_its_own(cli, data, tmp_path, caplog):
    shipped, folder = load_embedding("lips"), tmp_path / "released"
    shutil.copytree(shipped.folder, folder)
    manifest = json.loads((folder / "manifest.json").read_text())
    del manifest["calibration"]  # as in a folder of release 0.2
    (folder / "manifest.json").write_text(json.dumps(manifest))
    assert calibration_of(load_embedding(folder)) == shipped.manifest.calibration
    assert "lipedge train embedding --calibrate-on" in caplog.text

    clips = read_clips(data / "miracl" / "clips.csv")
    rows = [c for c in clips if c.speaker in ("F02", "M01") and int(c.take) <= 5]
    table = tmp_path / "words.csv"
    lines = (f"{clip.path},{clip.text},{clip.speaker}" for clip in rows)
    table.write_text("\n".join(["path,text,speaker", *lines]))
    done = cli("train", "embedding", "-o", folder, "--calibrate-on-mouths", table)
    assert done.returncode == 0, done.stderr
    fitted = load_embedding(folder).manifest.calibration
    assert fitted != shipped.manifest.calibration
    assert fitted.shortfall < 0 < fitted.lead
    assert (folder / "encoder.onnx").read_bytes() == (shipped.folder / "encoder.onnx").read_bytes()
