import pytest

from lipedge import Reading
from lipedge.core.sensitivity import threshold_for
from lipedge.pipeline.hands_free import HandsFree
from lipedge.recognisers.base import Spoken


def admitted(rules, *said):
    """Each utterance is a text and its start, and lasts half a second."""
    spoken = (Spoken(Reading(text, "x", 1), start, start + 0.5) for text, start in said)
    return [each.start for each in spoken if rules.admit(each)]


def test_cooldown_counts_from_the_last_command_that_was_reported():
    said = [("go", 0), ("stop", 1), ("stop", 2.1), (None, 5), ("go", 6)]
    assert admitted(HandsFree(cooldown=2), *said) == [0, 2.1, 5, 6]


def test_wake_phrase_admits_one_command_that_starts_in_time():
    rules = HandsFree(wake="Hey, car!", listen=3)
    assert admitted(rules, ("go", 0), (None, 1)) == []
    assert admitted(rules, ("hey car", 2), (None, 3), ("go", 5.4), ("go", 7)) == [3, 5.4]
    assert admitted(rules, ("hey car", 10), ("go", 13.6)) == []


def test_button_stands_in_for_the_wake_phrase():
    rules = HandsFree(wake="hey car")
    rules.press()
    rules.held = False
    rules.tick(4)
    assert admitted(rules, ("go", 4.1), ("go", 9)) == [4.1]


@pytest.mark.parametrize("bad", [{"cooldown": -1}, {"listen": float("nan")}, {"wake": " ! "}])
def test_senseless_settings_are_refused(bad):
    with pytest.raises(ValueError):
        HandsFree(**bad)


def test_more_sensitivity_needs_less_confidence_but_never_none():
    thresholds = [threshold_for(s, usual=0.7) for s in (0, 0.3, 0.5, 0.9, 1)]
    assert thresholds == sorted(set(thresholds), reverse=True)
    assert thresholds[2] == pytest.approx(0.7)
    assert 0 < thresholds[-1] < thresholds[0] < 1
