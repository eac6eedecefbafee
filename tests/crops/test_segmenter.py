from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lipedge.crops.activity import find_speech
from lipedge.crops.segmenter import MAX_UTTERANCE, Segmenter

PHRASE = [0.1, 0.3, 0.2, 0.0, 0.2, 0.4, 0.1, 0.0, 0.1, 0.3, 0.2] * 2  # The lips stop at each turn.


def segments(activity, usual=0.2, end_silence=0.4):
    segmenter = Segmenter(end_silence, usual)
    pushed = [
        segmenter.push(SimpleNamespace(time=i / 25, activity=a)) for i, a in enumerate(activity)
    ]
    return [segment for segment in (*pushed, segmenter.finish()) if segment]


@given(st.lists(st.integers(20, 200), min_size=1, max_size=5), st.floats(0, 0.02))
def test_each_phrase_gives_one_whole_segment_whatever_the_stillness(gaps, noise):
    activity, starts = [], []
    for gap in gaps:
        starts.append(len(activity) + gap)
        activity += [noise] * gap + PHRASE
    found = segments(activity)
    assert len(found) == len(gaps)
    for segment, start in zip(found, starts, strict=True):
        assert segment.steps[0].time <= start / 25
        assert segment.steps[-1].time >= (start + len(PHRASE) - 1) / 25
        assert segment.fault is None


@given(st.lists(st.sampled_from([0.0, 0.05, 0.3, 5.0]), max_size=60), st.integers(1, 12))
def test_segments_are_bounded_and_never_share_a_step(pattern, repeats):
    found = segments(pattern * repeats)
    times = [moment.time for segment in found for moment in segment.steps]
    assert times == sorted(set(times))
    assert all(len(segment.steps) <= (MAX_UTTERANCE + 1) * 25 for segment in found)


def test_end_silence_decides_whether_a_pause_splits_a_phrase():
    activity = PHRASE + [0] * 18 + PHRASE
    assert [len(segments(activity, end_silence=seconds)) for seconds in (0.4, 0.9)] == [2, 1]


def test_speech_that_resumes_just_before_the_end_silence_is_not_cut_at_its_first_turn():
    assert len(segments(PHRASE + [0] * 7 + [0.3, 0.3, 0.0, 0.0, 0.3] + PHRASE)) == 1


@pytest.mark.parametrize(("before", "since"), [(PHRASE, 0.6), ([0.3] * 3, np.inf)])
def test_a_segment_knows_when_a_word_before_it_ended(before, since):
    last = segments([0] * 30 + before + [0] * 15 + PHRASE)[-1]
    assert last.start - last.speech_before == pytest.approx(since, abs=0.15)


@pytest.mark.parametrize("usual", [0.2, None])
def test_jolts_and_steady_noise_are_not_speech(usual):
    assert segments([0] * 30 + [2, 2] + [0] * 30, usual) == []
    noisy = segments([0.1] * 200 + [a + 0.1 for a in PHRASE] + [0.1] * 50, usual)
    (later,) = (segment for segment in noisy if segment.steps[-1].time > 3)
    assert 7 < later.steps[0].time < later.steps[-1].time < 9.5


def test_every_piece_of_endless_talk_is_marked_but_the_next_phrase_is_not():
    found = segments(PHRASE * 30 + [0] * 25 + PHRASE)
    assert [segment.fault == "too_long" for segment in found] == [True, True, True, False]


@given(st.integers(5, 500), st.integers(5, 500))
def test_clip_gives_the_same_speech_whatever_the_stillness_around_it(before, after):
    def found(before, after):
        return find_speech(np.float32([0] * before + PHRASE + [0] * after))

    speech, expected = found(before, after), found(10, 10)
    assert speech.span.start - before == expected.span.start - 10
    assert speech.weights == pytest.approx(expected.weights, abs=0.01)


def test_breath_apart_from_the_phrase_is_left_out_but_a_second_word_is_not():
    breath = find_speech(np.float32([0, 0.15, 0.15, 0.1] + [0] * 30 + PHRASE))
    two_words = find_speech(np.float32(PHRASE + [0] * 20 + PHRASE))
    assert breath.span.start > 28
    assert two_words.span == slice(0, 64)
    assert two_words.pause == pytest.approx(0.7, abs=0.1)
