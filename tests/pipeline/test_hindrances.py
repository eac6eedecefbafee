import pytest

from lipedge import Reading
from lipedge.core.events import Word
from lipedge.pipeline.hindrances import Hindrances

WEAK = Reading(None, "call home", 0.2)
CASES = {
    "a turn explains a weak match": ("turned_away", WEAK, "turned_away"),
    "but not a tie": ("turned_away", Reading(None, "a", 0.4, reason="too_close"), "too_close"),
    "and does not undo a sure one": ("turned_away", Reading("a", "a", 0.6), None),
    "an empty box explains stillness": ("no_face", Reading(None, None, 0.0), "no_face"),
    "a brief cover explains nothing": ("brief_cover", WEAK, "low_confidence"),
    "a model must be surer after one": ("brief_cover", Reading("a", "a", 0.9), "partly_unseen"),
    "and under bands": ("unsteady_light", Reading("a", "a", 0.9), "unsteady_light"),
    "and may be": ("brief_cover", Reading("a", "a", 0.98), None),
    "a taught phrase need not": ("brief_cover", Reading("a", "a", 0.6, profile="me"), None),
    "nor a caption": ("brief_cover", Reading("a", "a", 0.6, words=(Word("a", 0.6),)), None),
}


@pytest.mark.parametrize("case", CASES)
def test_reason_during_a_hindrance(case):
    hindrance, reading, reason = CASES[case]
    hindrances = Hindrances()
    hindrances.note(hindrance, 5.0)
    assert hindrances.judge(reading, since=4.0).reason == reason
    assert hindrances.judge(reading, since=6.0) == reading
