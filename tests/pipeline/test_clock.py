from types import SimpleNamespace

import pytest

from lipedge.pipeline import clock
from lipedge.pipeline.clock import StreamClock


@pytest.fixture
def ages(monkeypatch):
    """Each frame's age on arrival, for 20 s of frames that arrive at `arrival(their time)`."""

    def ages(arrival, live=True):
        stream, found = StreamClock(), []
        stream.live = live
        for seconds in (index / 25 for index in range(500)):
            wall = SimpleNamespace(time=lambda seconds=seconds: 1e9 + arrival(seconds))
            monkeypatch.setattr(clock, "time", wall)
            stream.tick(seconds)
            found.append(stream.age(seconds))
        return found, stream

    return ages


def test_a_backlog_that_drains_slowly_is_late_until_it_is_gone(ages):
    found, _ = ages(lambda t: t if t < 2 else max(7 + (t - 2) / 2, t))
    assert [found[25 * t] for t in (1, 4, 8, 15)] == pytest.approx([0, 4, 2, 0], abs=0.01)


def test_a_camera_that_paused_is_soon_current_again(ages):
    found, _ = ages(lambda t: t if t < 2 else t + 5)
    assert max(found[25 * 5 :]) < 0.01


@pytest.mark.parametrize("slowness", [1.001, 1.5])
def test_a_clock_that_runs_slow_is_no_backlog(ages, slowness):
    assert max(ages(lambda t: t * slowness)[0]) < 1


@pytest.mark.parametrize(("slowness", "paced"), [(0.1, False), (1.0, True), (3.0, False)])
def test_a_programs_own_frames_are_never_late(ages, slowness, paced):
    found, stream = ages(lambda t: t * slowness, live=None)
    assert (max(found), stream.paced) == (0, paced)
