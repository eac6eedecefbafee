import math

import numpy as np
import pytest

from lipedge.engines.parity import drift


@pytest.mark.parametrize(
    ("right", "found", "expected"),
    [
        ([10, -10], [11, -11], 0.1),
        ([-1e-4, 1e-4], [-2e-4, 2e-4], 1),  # Small features are judged by their own size,
        ([1e-4, 1e-4], [2e-4, 2e-4], 1e-3),  # and small probabilities are not.
        ([0, 0], [0, 0], 0),
        ([-math.inf, -2], [-math.inf, -1], 0.5),
        ([1, 2], [1, math.nan], math.inf),
        ([1, 2], [1, -math.inf], math.inf),
    ],
)
def test_drift(right, found, expected):
    assert drift(np.float32(right), np.float32(found)) == pytest.approx(expected)
