"""Taught phrases through the public API, with the drawn speaker and a fixed box."""

import dataclasses
import functools
import shutil

import numpy as np
import pytest

from lipedge import Frame, LipedgeError, LipReader, Profile, State, Utterance, to_json
from lipedge.core.errors import TakeError
from lipedge.demo import DrawnSpeaker
from lipedge.demo.lesson import teach_drawn

PHRASES = ["call home", "open the window", "hey lipedge"]
SIZE = (160, 120)
BOX = DrawnSpeaker(size=SIZE).mouth_box


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    profile = Profile.open(tmp_path_factory.mktemp("taught") / "me.lipedge", create=True)
    with LipReader(profile=profile, mouth=BOX) as reader:
        teach_drawn(reader, DrawnSpeaker(0, size=SIZE), PHRASES)
    profile.set_intent("call home", "phone.call", {"to": "home", "volume": 0.12345})
    return profile.path


@pytest.fixture
def profile(taught, tmp_path):
    return Profile.open(shutil.copy(taught, tmp_path))


@pytest.fixture
def reader(profile):
    with LipReader(profile=profile, mouth=BOX) as reader:
        yield reader


@functools.cache
def script(*lines, seed=1):
    played = DrawnSpeaker(seed, size=SIZE).script(lines, pause=2.0)
    return list(played), played.lines


def clip(text, seed=1):
    return script(text, seed=seed)[0]


def play(reader, frames, before_each=lambda frame: None):
    events = []
    for frame in frames:
        before_each(frame)
        events += reader.push(frame)
    return events + reader.flush()


def texts(events):
    return [event.text for event in events if isinstance(event, Utterance)]


def states(events):
    return [event.state for event in events if isinstance(event, State)]


def record(reader, frames):
    reader.reset()
    reader.start_take()
    for frame in frames:
        assert texts(reader.push(frame)) == []
    return reader.end_take()


def test_one_command_gives_one_timely_event_with_its_intent(reader):
    frames, lines = script("call home", "how was your day", "open the window")
    first, other, last = (e for e in play(reader, frames) if isinstance(e, Utterance))
    assert (first.text, other.text, last.text) == ("call home", None, "open the window")
    assert (first.start, first.end) == pytest.approx((lines[0].start, lines[0].end), abs=0.2)
    assert first.at - lines[0].end < 0.7
    assert to_json(first)["payload"] == {"to": "home", "volume": 0.12345}
    assert (first.intent, other.intent) == ("phone.call", None)
    assert {guess.text for guess in other.guesses} == set(PHRASES)
    assert "intent" not in to_json(last)


@pytest.mark.parametrize(
    "said", ["open the", "never open the window please", "open the mailbox", "call home again now"]
)
def test_part_of_a_command_or_a_command_within_talk_is_not_sure(reader, said):
    assert reader.read_frames(clip(said)).text is None


@pytest.mark.parametrize("pace", [0.7, 1.5])
def test_faster_and_slower_speech_is_read(reader, pace):
    frames = [dataclasses.replace(f, time=f.time * pace) for f in clip("open the window")]
    assert reader.read_frames(frames).text == "open the window"


def test_still_face_has_nothing_to_read_or_teach(reader):
    frames, _ = script(1.6)
    assert reader.read_frames(frames).best is None
    assert texts(play(reader, frames)) == []
    with pytest.raises(TakeError, match="do not move"):
        record(reader, frames)


def test_endless_talk_is_never_a_command(reader):
    heard = texts(play(reader, clip("call home " * 12)))
    assert heard == [None, None]
    with pytest.raises(TakeError, match="more than 10 s"):
        record(reader, clip("call home " * 12))


def test_one_take_of_one_phrase_is_safe(tmp_path):
    with LipReader(profile=Profile.open("one", create=True), mouth=BOX) as reader:
        assert reader.read_frames(clip("call home")).best is None
        reader.add_take("call home", record(reader, clip("call home", seed=2)))
        said = ["call home", "open the window", "how was your day", "stop", "yes please"]
        assert [reader.read_frames(clip(s)).text for s in said] == ["call home", *[None] * 4]


def test_example_of_not_a_command_stops_what_the_lips_cannot_tell_apart(reader):
    assert reader.read_frames(clip("call hope")).text == "call home"  # p and m are one shape
    reader.add_take(None, record(reader, clip("call hope", seed=2)))
    stopped = reader.read_frames(clip("call hope"))
    assert (stopped.text, stopped.reason) == (None, "not_a_command")
    assert [take.text for take in reader.review().bad_takes] == ["not a command"]


def test_opposite_recorded_as_not_a_command_does_no_harm(reader):
    reader.add_take(None, record(reader, clip("never open the window", seed=2)))
    assert reader.read_frames(clip("never open the window")).text is None
    assert reader.read_frames(clip("open the window")).text == "open the window"
    assert reader.review().warnings == []


def test_phrases_alike_on_the_lips_are_warned_of_and_not_sure(reader):
    assert reader.review().messages() == []
    teach_drawn(reader, DrawnSpeaker(3, size=SIZE), ["call hope"])  # p and m are one shape
    assert reader.review().alike == [("call home", "call hope")]
    assert "Record each again" in reader.review().messages()[0]
    forecasts = {phrase.text: phrase.forecast.now for phrase in reader.review().phrases}
    assert forecasts["call home"] < forecasts["open the window"] - 0.2
    for reading in (reader.read_frames(clip("call home", seed)) for seed in (1, 2, 4)):
        assert (reading.text, reading.reason) == (None, "too_close")
        assert {reading.best, reading.rival} == {"call home", "call hope"}


def test_bad_take_is_named_and_does_no_harm(reader):
    wrong = reader.add_take("call home", record(reader, clip("open the window", seed=2)))
    stray = reader.add_take("hey lipedge", record(reader, clip("how was your day", seed=2)))
    assert {take.id: take.reason for take in reader.review().bad_takes} == {
        wrong: 'looks more like "open the window"',
        stray: "does not look like the phrase's other takes",
    }
    assert reader.read_frames(clip("how was your day")).text is None
    assert reader.read_frames(clip("call home")).text == "call home"


def test_running_reader_follows_the_profile(reader, profile, caplog):
    (unsure,) = (e for e in play(reader, clip("how was your day")) if isinstance(e, Utterance))
    elsewhere = Profile.open(profile.path)
    elsewhere.add_take("how was your day", reader.crops_of(unsure.id), rate=25, tracked=False)
    elsewhere.remove_phrase("call home")
    frames, _ = script("call home", "how was your day", "open the window")
    assert texts(play(reader, frames)) == [None, "how was your day", "open the window"]

    saved = profile.path.read_bytes()
    profile.path.write_bytes(b"not a profile" * 100)
    assert texts(play(reader, frames)) == []
    assert caplog.text.count("No phrase is read") == 1
    profile.path.write_bytes(saved)
    assert texts(play(reader, frames))[-1] == "open the window"


def test_wake_phrase_opens_a_listening_period(profile):
    frames, _ = script("call home", "hey lipedge", "open the window", "call home")
    with LipReader(profile=profile, mouth=BOX, wake="Hey Lipedge") as reader:
        events = play(reader, frames)
    assert texts(events) == ["open the window"]
    assert states(events) == ["asleep", "ready", "speaking", "asleep"]
    with pytest.raises(LipedgeError, match="no phrase 'hello'"):
        LipReader(profile=profile, mouth=BOX, wake="hello")


def test_push_to_talk_reads_only_while_held_and_forgives_a_late_press(profile):
    frames, (_, line, _) = script("call home", "open the window", "call home")
    with LipReader(profile=profile, mouth=BOX, push_to_talk=True) as reader:

        def button(frame):
            (reader.press if line.start + 0.15 < frame.time < line.end - 0.1 else reader.release)()

        assert texts(play(reader, frames, button)) == ["open the window"]


@pytest.mark.parametrize("pause", ["paused", "camera lost"])
def test_command_that_may_be_the_end_of_other_talk_is_not_acted_on(reader, pause):
    frames, (line, _) = script("call home", "open the window")
    unseen = sum(frame.time < line.start for frame in frames)
    reader.paused = pause == "paused"
    events = reader.push(frames[0]) + (reader.interrupt() if pause == "camera lost" else [])
    reader.paused = False
    events += play(reader, frames[unseen:])
    assert pause.replace(" ", "_") in states(events)
    assert texts(events) == [None, "open the window"]


def test_take_finishes_by_itself_and_keeps_only_the_speech(reader):
    frames, (line,) = script(2.0, "call home", 1.0)
    reader.start_take()
    finished = next(
        frame.time for frame in frames if reader.push(frame) is None or reader.take_finished
    )
    crops = reader.end_take()
    assert line.end < finished < line.end + 1.2
    assert crops.dtype == np.uint8
    assert len(crops) / 25 == pytest.approx(line.end - line.start + 0.8, abs=0.3)


def test_another_persons_profile_takes_over(reader):
    reader.use_profile(Profile.open("empty", create=True))
    assert texts(play(reader, clip("call home"))) == []


def test_profile_and_model_exclude_each_other(profile):
    with pytest.raises(ValueError, match="cannot go with `model`"):
        LipReader(profile=profile, model="grid")
    with pytest.raises(LipedgeError, match="lipedge teach"):
        LipReader()


def test_real_words_shorter_than_a_window_are_read_and_others_are_not(data):
    folder = data / "miracl" / "M04"  # who is in no fit

    def later_takes(word):
        return sorted((folder / word).glob("*.mp4"))[3:]

    with LipReader(profile=Profile.open("real", create=True), mouth="full") as reader:
        for word in ("choose", "hello", "web"):
            for take in (1, 2, 3):
                reader.teach(word, folder / word / f"0{take}.mp4")
        taught, others = (
            [(word, reader.read(clip).text) for word in words for clip in later_takes(word)]
            for words in (("choose", "hello", "web"), ("navigation", "connection", "start"))
        )
    assert sum(word == text for word, text in taught) >= 17  # of 21
    assert sum(text not in (word, None) for word, text in taught + others) <= 1


def test_clip_taught_twice_counts_once():
    with LipReader(profile=Profile.open("twice", create=True), mouth=BOX) as reader:
        crops, confidences = record(reader, clip("call home", seed=2)), []
        for _ in range(2):
            reader.add_take("call home", crops)
            confidences.append(reader.read_frames(clip("call home")).confidence)
    assert confidences[1] == pytest.approx(confidences[0], abs=0.01)


def test_noise_and_a_flash_of_video_cannot_be_taught(reader):
    rng, frames = np.random.default_rng(0), clip("call home")
    noise = [Frame(rng.integers(0, 256, f.pixels.shape, np.uint8), f.time) for f in frames]
    with pytest.raises(TakeError, match="only noise"):
        record(reader, noise)
    with pytest.raises(TakeError, match="too briefly"):
        record(reader, frames[13:15])


def test_changing_a_payload_does_not_change_the_next(reader):
    reader.read_frames(clip("call home")).payload["to"] = "elsewhere"
    assert reader.read_frames(clip("call home")).payload["to"] == "home"


def test_closed_reader_says_so(reader):
    reader.close()
    with pytest.raises(LipedgeError, match="closed"):
        reader.review()
