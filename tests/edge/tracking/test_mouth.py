import math

import numpy as np
import pytest

from lipedge.edge.region import Region
from lipedge.edge.tracking.mouth import RegionSmoother


def follow(xs, rate=25):
    smoother = RegionSmoother()
    regions = (Region(x, 100, 60, 40) for x in xs)
    return np.array([smoother.smooth(region, i / rate).x for i, region in enumerate(regions)])


def test_jitter_is_calmed():
    seen = 100 + np.random.default_rng(0).normal(0, 0.15, 300)
    assert np.diff(follow(seen)).std() < np.diff(seen).std() / 3


@pytest.mark.parametrize("rate", [15, 60])
@pytest.mark.parametrize("pixels_a_second", [2, 10, 50, 500])
def test_moving_head_is_never_trailed_by_a_hundredth_of_the_region(rate, pixels_a_second):
    seen = np.arange(100) * pixels_a_second / rate
    assert np.abs(follow(seen, rate) - seen).max() < 0.6


def test_jump_is_followed_at_once():
    assert follow([100, 100, 130])[-1] == 130


def test_angle_is_smoothed_the_short_way_round():
    smoother = RegionSmoother()
    smoother.smooth(Region(0, 0, 60, 40, math.pi - 0.001), 0)
    region = smoother.smooth(Region(0, 0, 60, 40, 0.001 - math.pi), 0.04)
    assert math.cos(region.angle) == pytest.approx(-1)
    assert abs(region.angle - math.pi) < 0.001
