"""The whole path on real video, with the shipped model."""

import numpy as np
import pytest

import lipedge
from lipedge import Frame, LipReader, Partial, Reading, State, Stats, Utterance, open_source
from lipedge.core.errors import EngineError, NoFaceError
from lipedge.tools.evaluation import word_errors
from lipedge_training.timings import read_align
from tests.cameras import CAMERAS
from tests.footage import pictures, speech_times, write_video


def push_all(reader, frames):
    reader.reset()
    events = [e for i, pixels in enumerate(frames) for e in reader.push(Frame(pixels, i / 25))]
    return events + reader.flush()


def utterances(events):
    return [event for event in events if isinstance(event, Utterance)]


def test_clips_are_read(reader, grid_clips):
    assert [reader.read(c.path).text for c in grid_clips] == [c.text for c in grid_clips]


def test_reading_does_not_depend_on_what_was_read_before(reader, grid_clips):
    first = reader.read(grid_clips[0].path)
    reader.push(Frame(pictures(grid_clips[1].path)[30], 0))
    assert reader.read(grid_clips[0].path) == first


@pytest.mark.parametrize("camera", CAMERAS)
def test_other_cameras_give_the_sentence(reader, clip, tmp_path, camera):
    video = CAMERAS[camera](tmp_path / "a.mkv", pictures(clip.path))
    assert word_errors(clip.text, reader.read(video).text) <= 1


def test_stream_gives_one_timely_utterance_a_sentence(reader, grid_clips):
    clips = grid_clips[:4]
    heard = utterances(push_all(reader, [p for clip in clips for p in pictures(clip.path)]))
    assert [utterance.text for utterance in heard] == [clip.text for clip in clips]
    assert len({utterance.id for utterance in heard}) == len(clips)
    for index, (clip, utterance) in enumerate(zip(clips, heard, strict=True)):
        start, end = np.add(speech_times(clip), 3 * index)
        assert utterance.start == pytest.approx(start, abs=0.5)  # The lips part before the sound.
        assert utterance.end == pytest.approx(end, abs=0.15)
        assert end < utterance.at <= end + 0.5


def test_stream_tells_its_state_and_the_words_so_far(reader, clip):
    with open_source(clip.path) as source:
        events = list(reader.stream(source))
    assert [e.state for e in events if isinstance(e, State)] == ["ready", "speaking", "ready"]
    partials = [e.best for e in events if isinstance(e, Partial) and e.best]
    assert len(partials) >= 3
    assert clip.text.startswith(partials[-1])
    assert events[-1] == Stats(frames=75, dropped=0, seconds=2.96)


def test_flush_reports_a_sentence_that_ends_with_the_stream(reader, clip):
    frames = pictures(clip.path)[: round(speech_times(clip)[1] * 25) + 1]
    assert [utterance.text for utterance in utterances(push_all(reader, frames))] == [clip.text]


def test_face_lost_mid_sentence_is_not_sure_and_reading_resumes(reader, clip, tmp_path):
    frames = pictures(clip.path)
    middle = round(np.mean(speech_times(clip)) * 25)
    covered = [*frames[:middle], *[np.zeros_like(frames[0])] * 15, *frames[middle:]]
    events = push_all(reader, covered + frames)
    *interrupted, last = utterances(events)
    assert {utterance.text for utterance in interrupted} == {None}
    assert last.text == clip.text
    assert "no_face" in [event.state for event in events if isinstance(event, State)]
    assert reader.read(write_video(tmp_path / "a.mp4", covered)).text is None


@pytest.mark.parametrize("hidden", ["start", "end"])
def test_part_of_a_sentence_is_not_sure_if_the_rest_may_have_been_hidden(clip, tmp_path, hidden):
    frames = pictures(clip.path)
    timings = read_align(clip.path.with_suffix(".align"), origin=0, rate=25)
    cut, dark = round(timings[4].start), [np.zeros_like(frames[0])] * 15
    frames = frames[:3] + dark + frames[cut:] if hidden == "start" else frames[:cut] + dark
    with LipReader(model="grid", grammar=False) as reader:
        clip_reading = reader.read(write_video(tmp_path / "a.mp4", frames))
        (utterance,) = utterances(push_all(reader, frames))
    for reading in (clip_reading, utterance):
        assert (reading.text, reading.confidence) == (None, 0)
        assert reading.best


def test_backwards_speech_is_not_sure_but_has_a_best_guess(reader, grid_clips, tmp_path):
    for clip in grid_clips[:3]:
        backwards = pictures(clip.path)[::-1]
        reading = reader.read(write_video(tmp_path / "a.mp4", backwards))
        assert reading.text is None
        assert len(reading.best.split()) == 6
        assert {utterance.text for utterance in utterances(push_all(reader, backwards))} == {None}


def test_still_face_has_nothing_to_read(reader, clip, tmp_path):
    still = [pictures(clip.path)[0]] * 50
    reading = reader.read(write_video(tmp_path / "a.mp4", still))
    assert reading == Reading(None, None, 0.0, face=reading.face)
    assert utterances(push_all(reader, still)) == []


@pytest.mark.parametrize("grammar", [True, False])
def test_stranger_saying_other_words_is_not_sure(data, grammar):
    with LipReader(model="grid", grammar=grammar) as reader:
        paths = sorted((data / "miracl-face" / "F01").glob("*/01.mp4"))
        assert {reader.read(path).text for path in paths} == {None}


def test_sentence_outside_a_users_grammar_is_not_sure(grid_clips, tmp_path):
    inside, outside = grid_clips[0], grid_clips[-1]
    (tmp_path / "mine.txt").write_text(inside.text)
    with LipReader(model="grid", grammar=tmp_path / "mine.txt") as reader:
        assert reader.read(inside.path).text == inside.text
        reading = reader.read(outside.path)
    assert (reading.text, reading.best) == (None, inside.text)


def test_fixed_box_and_full_picture_read_a_mouth_camera(reader, grid_clips, tmp_path):
    clip = grid_clips[1]  # The head stays in place in this one, as it would for such a camera.
    left, top, width, height = box = (124, 189, 60, 40)
    mouths = [p[top : top + height, left : left + width] for p in pictures(clip.path)]
    video = write_video(tmp_path / "mouth.mp4", mouths)
    with LipReader(model="grid", mouth=box) as boxed, LipReader(model="grid", mouth="full") as full:
        assert boxed.read(clip.path).text == full.read(video).text == clip.text
    with pytest.raises(NoFaceError, match="--mouth full"):
        reader.read(video)


def test_times_in_milliseconds_get_one_warning(caplog):
    with LipReader(model="grid", mouth="full") as reader:
        for index in range(30):
            reader.push(Frame(np.zeros((32, 48, 3), np.uint8), 40 * index))
    assert caplog.text.count("must be in seconds") == 1


def test_engine_that_cannot_start_is_an_error_not_a_fallback():
    with pytest.raises(EngineError, match="tensorrt"):
        LipReader(model="grid", engine="tensorrt")


def test_every_public_name_can_be_imported():
    assert all(getattr(lipedge, name) for name in lipedge.__all__)
