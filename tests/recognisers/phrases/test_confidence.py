from dataclasses import replace

import pytest

from lipedge.recognisers.phrases.comparison import CLEAR_LEAD, MatchScore
from lipedge.recognisers.phrases.confidence import limit_of


def test_a_clear_lead_needs_no_comparison_of_the_two_phrases():
    alone = MatchScore(1, 0.8, 0.9, 0.1, length=25, takes=3, phrases=2, taught_steps=150, gap=0)
    twin = replace(alone, rival=2, rival_fit=0.8 - CLEAR_LEAD / 5, likeness=1.0)
    assert limit_of(twin)[0] == pytest.approx(limit_of(alone)[0])
    assert limit_of(replace(twin, rival_fit=0.7))[1] == "too_close"
