"""Where captions are cut. A stand-in for the Conformer records the features that it is given."""

import itertools

import numpy as np
import pytest

from lipedge import Frame, LipReader, Utterance
from lipedge.core.events import Word
from lipedge.crops.resample import Sample
from lipedge.engines import engine_loader
from lipedge.pipeline.mouth_stream import MouthStream
from lipedge.recognisers.auto_avsr import recogniser as module
from lipedge.recognisers.auto_avsr.recogniser import CaptionRecogniser
from lipedge.recognisers.auto_avsr.transcriber import Transcriber
from lipedge.sources import open_clip
from lipedge.tracking.choice import open_tracker
from tests.auto_avsr import narrow_model

CPU = engine_loader("cpu")


class Spy(Transcriber):
    def __init__(self, model):
        super().__init__(model, CPU, beam=False)
        self.pieces = []

    def words(self, features, start):
        self.pieces.append((round(start * 25), features))
        for _ in range(5):
            yield
        return [Word("one", 0.9), Word("two", 0.9), Word("three", 0.9)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return narrow_model(tmp_path_factory.getbasetemp())


@pytest.fixture(scope="module")
def sentence(model, clip):
    """The crops of a real sentence."""
    mouths = MouthStream(open_tracker("track", "onnx", CPU), model.manifest.crop, 25)
    with open_clip(clip.path) as source:
        return [sample.crop for sample in mouths.read_clip(source, "")[0]]


@pytest.fixture
def captioner(model):
    spy = Spy(model)
    return CaptionRecogniser(spy, CPU), spy


def timed(crops):
    return [Sample(crop, index / 25) for index, crop in enumerate(crops)]


def talk(sentence, times):
    """Speech forwards and backwards, so that it has no jump and no pause."""
    return (sentence[25:45] + sentence[45:25:-1]) * times


def play(recogniser, crops, start_unseen=False, end_unseen=False):
    listener = recogniser.listen(start_unseen=start_unseen)
    spoken = [said for sample in timed(crops) for said in listener.push(sample)]
    return spoken + listener.finish(end_unseen=end_unseen)


def test_long_talk_is_cut_in_its_pauses_and_every_frame_is_read_once(captioner, sentence):
    recogniser, spy = captioner
    crops = [sentence[25]] * 40 + (talk(sentence, 3) + [sentence[25]] * 6) * 4 + [sentence[25]] * 40
    listener = recogniser.listen()
    spoken = [said for sample in timed(crops) for said in listener.push(sample)]
    assert len(spoken) == 4 and not listener.speaking
    assert all(a.end == pytest.approx(b.start) for a, b in itertools.pairwise(spoken))
    assert all((start - 40) % 126 >= 120 for start, _ in spy.pieces[1:])
    first, read = spy.pieces[0][0], np.concatenate([features for _, features in spy.pieces])
    assert first < 40 and first + len(read) > len(crops) - 46
    np.testing.assert_allclose(read, spy.front_end.clip(crops)[first:][: len(read)], atol=1e-4)


def test_long_clip_is_read_whole_in_pieces_that_fit(captioner, sentence):
    recogniser, spy = captioner
    crops = talk(sentence, 11)
    assert len(recogniser.read([timed(crops)]).reading().words) == 6
    assert max(len(features) for _, features in spy.pieces) <= 400
    read = np.concatenate([features for _, features in spy.pieces])
    np.testing.assert_array_equal(read, spy.front_end.clip(crops))


def test_front_end_runs_during_speech_and_the_rest_is_spread_over_frames(
    captioner, sentence, monkeypatch
):
    recogniser, spy = captioner
    monkeypatch.setattr(module, "_WORK_SECONDS", -1)
    window, windows, begun, done = spy.front_end.window, [], [], []
    monkeypatch.setattr(spy.front_end, "window", lambda crops: windows.append(now) or window(crops))
    listener = recogniser.listen()
    for now, sample in enumerate(timed([sentence[0]] * 50 + sentence + [sentence[-1]] * 75)):
        done += [now] * len(listener.push(sample))
        begun += [now] * len(spy.pieces)
    assert done == [begun[0] + 5]
    assert windows[0] > 50 and windows.count(begun[0]) <= 1 and windows[-1] <= begun[0]


@pytest.mark.parametrize("noise", [0, 4, 12])
def test_still_mouth_gives_no_caption(captioner, sentence, noise):
    recogniser, spy = captioner
    crops = np.random.default_rng(0).normal(sentence[0], noise, (100, 96, 96)).clip(0, 255)
    crops = list(crops.astype(np.float32))
    assert recogniser.read([timed(crops)]).reading().reason == "no_speech"
    assert not play(recogniser, crops) and not spy.pieces


def test_words_beside_a_lost_face_are_doubtful(captioner, sentence):
    recogniser, _ = captioner
    (before,) = play(recogniser, talk(sentence, 1), end_unseen=True)
    (after,) = play(recogniser, talk(sentence, 1), start_unseen=True)
    assert [word.doubtful for word in before.reading().words] == [False, False, True]
    assert [word.doubtful for word in after.reading().words] == [True, False, False]


@pytest.mark.parametrize("decoder", ["ctc", "beam"])
def test_reader_gives_captions_with_timed_words_and_no_intent(model, sentence, decoder):
    crops = sentence + [sentence[-1]] * 25
    pictures = (np.dstack([crop] * 3).astype(np.uint8) for crop in crops)
    frames = [Frame(picture, index / 25) for index, picture in enumerate(pictures)]
    with LipReader(model=model.folder, mouth="full", decoder=decoder) as reader:
        events = [event for frame in frames for event in reader.push(frame)] + reader.flush()
    (said,) = (event for event in events if isinstance(event, Utterance))
    assert said.text == " ".join(word.text for word in said.words) and said.intent is None
    assert all(word.doubtful == (word.confidence < 0.5) for word in said.words)
    times = [time for word in said.words for time in (word.start, word.end)]
    assert times == sorted(times) and 0 <= times[0] < times[-1] <= 4
