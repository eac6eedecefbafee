"""What must hold of both endpoint detectors, whatever they are fed."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lipedge.crops import segmenter as phrases
from lipedge.recognisers.sentence import endpoint as sentences

RATE = 25
SEEDS = st.integers(0, 2**32 - 1)


def spells(levels, longest):
    """Runs of steps, each run at one level."""
    runs = st.lists(st.tuples(levels, st.integers(1, longest)), max_size=12)
    return runs.map(lambda runs: [level for level, steps in runs for _ in range(steps)])


def sentence_spans(speech, completeness, rate=RATE, origin=0.0):
    endpointer, spans = sentences.SentenceEndpointer(rate), []
    for step, probability in enumerate(speech):
        if endpointer.push(probability, origin + step / rate, completeness):
            start, end = (round((t - origin) * rate) for t in (endpointer.start, endpointer.end))
            spans.append((start, end, step))
            endpointer.reset()
    return spans


@given(spells(st.floats(0, 1), 600), st.sampled_from(sentences.SentenceState), st.integers(10, 60))
def test_every_step_of_speech_is_in_one_timely_sentence_of_bounded_length(
    speech, completeness, rate
):
    speech = [*speech, *[0.0] * rate]
    spans = sentence_spans(speech, completeness, rate)
    spoken = {step for step, level in enumerate(speech) if level >= sentences.SPEECH}
    within = [step for start, end, _ in spans for step in range(start, end)]
    assert within == sorted(set(within))
    assert spoken <= set(within)
    for start, end, reported in spans:
        assert {start, end - 1} <= spoken
        assert reported - start <= sentences.MAX_UTTERANCE * rate + 1
        assert reported - end <= completeness.value * rate


@given(spells(st.floats(0, 1), 40), st.sampled_from(sentences.SentenceState), st.floats(0, 1e7))
def test_sentences_do_not_depend_on_how_long_the_stream_has_run(speech, completeness, origin):
    assert sentence_spans(speech, completeness, origin=origin) == sentence_spans(
        speech, completeness
    )


def segments(activities, end_silence=0.4, usual=None):
    """Each with the step that ended it. The time of a step is its number."""
    segmenter, found = phrases.Segmenter(end_silence, usual), []
    for step, activity in enumerate(activities):
        if segment := segmenter.push(SimpleNamespace(time=step, activity=float(activity))):
            found.append((segment, step))
    return found


@given(spells(st.floats(0, 5), 400), SEEDS, st.floats(0.2, 1), st.none() | st.floats(0.1, 2))
def test_speech_never_begins_or_ends_sooner_than_was_promised(levels, seed, end_silence, usual):
    segmenter, earliest = phrases.Segmenter(end_silence, usual), 0
    for step, activity in enumerate(
        levels * np.random.default_rng(seed).uniform(0, 1, len(levels))
    ):
        earliest, before = max(earliest, step + segmenter.steps_to_change - 1), segmenter.speaking
        ended = segmenter.push(SimpleNamespace(time=step, activity=float(activity)))
        assert step >= earliest or not (ended or segmenter.speaking != before)


@given(spells(st.floats(0, 5), 400), SEEDS, st.floats(0.2, 1), st.none() | st.floats(0.1, 2))
def test_segments_are_unbroken_apart_prompt_and_bounded(levels, seed, end_silence, usual):
    activities = levels * np.random.default_rng(seed).uniform(0.2, 1, len(levels))
    found = segments(activities, end_silence, usual)
    steps = [moment.time for segment, _ in found for moment in segment.steps]
    assert steps == sorted(set(steps))
    for segment, ended in found:
        times = [each.time for each in segment.steps]
        assert times == list(range(times[0], times[-1] + 1))
        assert 0 <= ended - times[-1] <= 4
        assert len(times) <= (phrases.MAX_UTTERANCE + 1) * RATE


@given(SEEDS, st.floats(0, 0.3))
def test_steady_noise_is_never_speech(seed, level):
    assert not segments(level * np.random.default_rng(seed).uniform(0.8, 1.2, 500))


@given(SEEDS, st.lists(st.tuples(st.integers(10, 100), st.integers(30, 200)), max_size=6))
def test_each_clear_burst_of_movement_is_one_segment(seed, bursts):
    levels = [0.02] * 30 + [v for talk, rest in bursts for v in [1.0] * talk + [0.02] * rest]
    found = segments(levels * np.random.default_rng(seed).uniform(0.7, 1.3, len(levels)))
    starts = itertools.accumulate((sum(burst) for burst in bursts), initial=30)
    for (segment, ended), (talk, _), start in zip(found, bursts, starts, strict=False):
        assert segment.steps[0].time <= start
        assert ended == pytest.approx(start + talk + 0.4 * RATE, abs=2)
    assert len(found) == len(bursts)
