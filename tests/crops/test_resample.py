import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lipedge.crops.resample import Resampler


def resample(levels, times):
    resampler = Resampler(25)
    pushes = zip(levels, times, strict=True)
    return [s for level, time in pushes for s in resampler.push(np.uint8([[level]]), time)]


@given(st.lists(st.integers(1, 12), min_size=1, max_size=20), st.floats(0, 1e5))
def test_steady_change_stays_steady_whatever_the_frame_times(gaps, origin):
    levels = np.cumsum([0, *gaps])  # one grey level every 10 ms
    samples = resample(levels, origin + levels / 100)
    assert [s.crop.item() for s in samples] == pytest.approx(range(0, levels[-1] + 1, 4), abs=1e-3)
    assert [s.time - origin for s in samples] == pytest.approx(np.arange(len(samples)) / 25)


def test_frames_at_the_rate_pass_untouched_despite_rounded_timestamps():
    samples = resample([0, 200, 0, 200], [0, 0.039, 0.081, 0.119])
    assert [sample.crop.item() for sample in samples] == [0, 200, 0, 200]


def test_frame_that_is_not_later_is_ignored():
    samples = resample([0, 10, 99, 99, 20], [0, 0.04, 0.04, 0.01, 0.08])
    assert [sample.crop.item() for sample in samples] == [0, 10, 20]
