import time

import numpy as np
import pytest

from lipedge import LipReader, open_source
from lipedge.core.errors import SourceError
from lipedge.tools.bench import board, passes
from lipedge.tools.bench.graphs import GraphTimer
from lipedge.tools.bench.results import Spread
from lipedge.tracking.fixed import FixedTracker
from tests.bench_reports import report, run
from tests.footage import speech_times, write_video
from tests.servers import JpegCamera

PICTURE = np.full((48, 64, 3), 99, np.uint8)


def flat_out(reader, *arguments):
    return passes.flat_out(reader, GraphTimer(), *arguments).figures


def paced_pass(reader, *arguments):
    return passes.paced(reader, GraphTimer(), *arguments).figures


def frame(track, waited=0.0):
    stages = {"track": track / 1e3}
    done = track / 1e3
    return passes.TimedFrame(
        0, 0, None, 0, done, stages, [], False, True, done, 0.001, waited / 1e3
    )


def test_wait_for_a_core_widens_a_times_bounds_and_a_slow_stage_moves_them():
    assert passes.bounds([frame(1)] * 9)["track.p50"] == (1, 1)
    assert passes.bounds([frame(5, waited=4)] * 9)["track.p50"] == (1, 5)
    assert passes.bounds([frame(5)] * 9)["track.p50"] == (5, 5)


def test_repeats_give_the_median_pass_with_ranges_over_all():
    made = [report(run(times={"crop": ms}, noise=1)).runs[0].flat_out for ms in (3, 1, 2)]
    median = passes.median_repeat(made)
    assert (median.stages["crop"].p50, median.noise["crop.p50"]) == (2, (1, 3))
    assert median.cpu_ms_per_frame_range == (1.73, 3.73)


@pytest.fixture(scope="module")
def boxed():
    with LipReader(model="grid", mouth="full") as reader:
        yield reader


def test_spread_is_in_milliseconds():
    assert Spread.of([n / 1000 for n in range(101)]) == Spread(
        count=101, p5=5, p50=50, p95=95, p99=99, max=100
    )


def test_frame_that_ends_an_utterance_is_counted_apart(reader, clip):
    made = flat_out(reader, open_source(clip.path), 60)
    assert (made.frames, made.end_to_end.count, made.ending_frames.count) == (74, 73, 1)
    assert list(made.stages) == ["decode", "track", "crop", "recognise"]
    (at,) = (at for at, _, ending in made.timeline if ending)
    assert 0 < at - speech_times(clip)[1] < 0.5


def test_slow_stage_is_blamed_and_drops_frames_only_when_paced(boxed, tmp_path, monkeypatch):
    def slowly(self, frame, track=FixedTracker.track):
        time.sleep(0.1)
        return track(self, frame)

    monkeypatch.setattr(FixedTracker, "track", slowly)
    video = write_video(tmp_path / "a.mp4", [PICTURE] * 25)
    flat, paced = (
        flat_out(boxed, open_source(video), 0.2),
        paced_pass(boxed, open_source(video), 1),
    )
    assert (flat.frames, flat.dropped) == (4, 0)
    assert paced.dropped >= 8
    for made in (flat, paced):
        assert made.end_to_end.p50 >= made.stages["track"].p50 >= 100


def test_energy_a_frame_comes_from_the_boards_power(boxed, tmp_path, monkeypatch):
    monkeypatch.setattr(board, "watts", lambda: 6.0)
    monkeypatch.setattr(board, "celsius", lambda: 51.0)
    made = paced_pass(boxed, open_source(write_video(tmp_path / "a.mp4", [PICTURE] * 15)), 60)
    assert (made.watts, made.celsius) == (6, 51)
    assert made.millijoules_per_frame == pytest.approx(6000 / made.frames_per_second, rel=0.01)


def test_live_source_is_timed_from_arrival_and_its_loss_is_an_error(boxed):
    camera = JpegCamera([PICTURE])
    with camera.serving() as url:
        assert "decode" not in paced_pass(boxed, open_source(url), 0.7).stages
        source, camera.mode = open_source(url), "down"
        with pytest.raises(SourceError, match="cut short"):
            paced_pass(boxed, source, 60)
