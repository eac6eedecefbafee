from collections import Counter
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from lipedge import Frame, Utterance
from lipedge.crops.resample import Sample
from lipedge.engines import engine_loader
from lipedge.files.clips import in_split, read_clips
from lipedge.models.folder import load_model
from lipedge.recognisers.sentence.decoder import SentenceDecoder
from lipedge.recognisers.sentence.grammar import WordGrammar
from lipedge.recognisers.sentence.labels import word_labels
from lipedge.recognisers.sentence.scorer import Scorer, Scores, SentenceEngines
from lipedge.recognisers.sentence.stillness import Stillness
from lipedge.recognisers.table import open_recogniser
from tests.footage import events_of, mouth_in, pictures
from tests.shade import SHADES

FACE = np.float32(np.outer(np.linspace(0.8, 1.2, 32), np.linspace(100, 140, 48)))


@pytest.mark.parametrize("name", ["soft bands at 2 Hz", "fast, from the side"])
def test_sentence_is_read_through_moving_shade(reader, clip, name):
    frames = pictures(clip.path)
    shaded = list(SHADES[name].over(frames, mouth_in(frames[0]).width))
    heard = [event for event in events_of(reader, shaded) if isinstance(event, Utterance)]
    assert [utterance.text for utterance in heard] == [clip.text]


def test_unreadable_speech_in_moving_shade_blames_the_light(reader, clip):
    frames = pictures(clip.path)[:35]
    shaded = SHADES["hard edges"].over(frames, mouth_in(frames[0]).width)
    reading = reader.read_frames(Frame(pixels, i / 25) for i, pixels in enumerate(shaded))
    assert (reading.text, reading.reason) == (None, "unsteady_light")


@pytest.mark.parametrize(
    ("on", "unsteady", "text", "reason"),
    [
        (0.7, False, "on", None),
        (0.7, True, None, "unsteady_light"),
        (0.97, True, "on", None),
        (0.01, False, None, "unknown_word"),
    ],
)
def test_word_in_doubt_is_refused_only_in_moving_light(on, unsteady, text, reason):
    words = ["on", "off"]
    decoder = SentenceDecoder(words, WordGrammar("(on | off){to}", word_labels(words)), 0.5)
    probabilities = [0, 1 - on, on, 0]
    for labels in (probabilities, [1, 0, 0, 0]):
        decoder.push(Scores(labels, np.float32(probabilities).round(), 1.0))
    reading = decoder.recognition(unsteady_light=unsteady).reading()
    assert (reading.text, reading.reason, reading.slots) == (text, reason, text and {"to": text})


@pytest.mark.parametrize("steps", [1, 3])
def test_hidden_face_is_the_reason_even_if_the_light_changed_too(steps):
    words = ["lights", "on"]
    decoder = SentenceDecoder(words, WordGrammar("lights on", word_labels(words)), 0.5)
    for _ in range(steps):
        decoder.push(Scores([0.7, 0.1, 0.1, 0.1], np.float32([1, 0, 0, 0]), 1.0))
    assert (
        decoder.recognition(end_unseen=True, unsteady_light=True).reading().reason
        == "partly_unseen"
    )


def test_strangers_wide_lip_movements_are_rarely_blamed_on_the_light(reader, data):
    clips = in_split(read_clips(data / "miracl-face" / "clips.csv"), "train")[::16]
    assert sum(reader.read(clip.path).reason == "unsteady_light" for clip in clips) <= 2


def test_networks_rest_on_a_still_mouth():
    runs, load = Counter(), engine_loader("cpu")

    def counting(graph):
        engine = load(graph)
        run = lambda inputs: (runs.update([graph.stem]), engine.run(inputs))[1]  # noqa: E731
        return SimpleNamespace(run=run, close=engine.close)

    noise = np.random.default_rng(0).normal(0, 2, (200, *FACE.shape)).astype(np.float32)
    with closing(open_recogniser(load_model("grid"), True, None, counting)) as recogniser:
        listener = recogniser.listen()
        assert not any(listener.push(Sample(FACE + n, i / 25)) for i, n in enumerate(noise))
    assert runs == {"encoder": 3, "sequence": 31}


def test_resting_gives_what_running_would_on_the_same_crops():
    crops = [FACE] * 45 + [FACE[::-1]] * 5
    with closing(SentenceEngines(load_model("grid"), engine_loader("cpu"))) as engines:
        scorer = Scorer(engines)
        running = [scorer.push(crop).labels for crop in crops]
        scorer.reset()
        resting = [scorer.push(crop, still=0 < i < 45).labels for i, crop in enumerate(crops)]
    np.testing.assert_allclose(resting, running, atol=1e-6)


def test_slow_or_faint_movement_is_not_stillness_even_beside_a_dark_background():
    stillness, crop, still = Stillness(), FACE.copy(), []
    crop[:, :12] = 0
    for _ in range(20):
        crop[12:16, 20:28] -= 2.5
        still.append(stillness.push(crop))
    assert not any(still)
