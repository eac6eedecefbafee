import numpy as np
import pytest

from lipedge.sources.timing import CaptureClock


def times(arrivals, stamps=None):
    clock, found = CaptureClock(1 / 25, arrivals[0]), []
    for index, arrival in enumerate(arrivals):
        clock.arrived(arrival)
        found.append(clock.place(None if stamps is None else stamps[index]))
    return np.array(found)


def in_bursts(captured):
    """Each burst of 5 to 12 frames arrives just after its last is captured."""
    sizes = np.random.default_rng(0).integers(5, 13, len(captured))
    last = np.repeat(np.cumsum(sizes) - 1, sizes)[: len(captured)].clip(max=len(captured) - 1)
    return captured[last] + 0.0005 * (np.arange(len(captured)) - last + 12)


@pytest.mark.parametrize("rate", [12, 25, 30, 60])
def test_bursts_without_timestamps_are_paced_at_the_cameras_own_rate(rate):
    captured = np.arange(20 * rate) / rate
    steps = np.diff(times(in_bursts(captured)))[8 * rate :]
    assert steps == pytest.approx(1 / rate, rel=0.1)


def test_frames_that_queued_before_reading_began_are_spread_out():
    captured = np.arange(200) / 25
    arrivals = np.maximum(captured, 2 + np.arange(200) / 1000)
    arrivals[0] = 0
    assert times(arrivals) == pytest.approx(captured, abs=0.1)


def test_frames_from_before_the_connection_do_not_speed_up_those_after():
    captured = np.arange(200) / 25
    assert times(np.maximum(captured, 2)) == pytest.approx(captured, abs=0.001)


def test_frames_that_a_steady_camera_lost_leave_a_gap():
    captured = np.delete(np.arange(200) / 25, range(100, 115))
    assert times(captured)[104:] == pytest.approx(captured[104:], abs=0.001)


def test_camera_that_slows_down_in_dim_light_is_followed():
    captured = np.cumsum([0] + [1 / 30] * 100 + [1 / 15] * 100)
    assert times(captured) == pytest.approx(captured, abs=0.11)


@pytest.mark.parametrize("jump", [-90000, -2, -0.3, 2, 90000])
def test_timestamps_are_followed_again_after_their_clock_jumps(jump):
    captured = np.cumsum(np.random.default_rng(0).uniform(0.03, 0.05, 200))
    found = times(in_bursts(captured), captured + jump * (np.arange(200) >= 100))
    assert np.diff(found) == pytest.approx(np.diff(captured), abs=0.05)
    assert np.diff(found[100:]) == pytest.approx(np.diff(captured[100:]))


def test_gap_in_the_timestamps_is_kept_if_the_camera_was_silent_for_as_long():
    captured = np.delete(np.arange(200) / 25, range(50, 125))
    assert times(captured, captured + 500) == pytest.approx(captured)


def unpadded(seconds):
    """As "%d.%d" prints seconds and microseconds."""
    return [float("{}.{}".format(*divmod(round(1e6 * each), 10**6))) for each in seconds]


@pytest.mark.parametrize("arrival", [in_bursts, np.copy])
@pytest.mark.parametrize("stamp", [np.zeros_like, lambda s: 1000 * s, np.floor, unpadded])
def test_timestamps_that_are_coarse_garbled_or_in_another_unit_do_no_harm(stamp, arrival):
    captured = np.arange(400) / 25
    found = times(arrival(captured), stamp(captured))
    assert np.diff(found[100:]) == pytest.approx(0.04, abs=0.01)
