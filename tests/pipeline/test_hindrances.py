import pytest

from lipedge import Reading
from lipedge.core.events import Word
from lipedge.pipeline.hindrances import Hindrances
from lipedge.recognisers.base import Hypothesis, Recognition, Spoken

WEAK = Reading(None, "call home", 0.2)
EXPLAINED = {
    "a turn explains a weak match": ("turned_away", WEAK, "turned_away"),
    "but not a tie": ("turned_away", Reading(None, "a", 0.4, reason="too_close"), "too_close"),
    "and does not undo a sure one": ("turned_away", Reading("a", "a", 0.6), None),
    "an empty box explains stillness": ("no_face", Reading(None, None, 0.0), "no_face"),
    "a brief cover explains nothing": ("brief_cover", WEAK, "low_confidence"),
}
COMMANDS = {
    "a model must be surer after a brief cover": ("brief_cover", 0.9, {}, "partly_unseen"),
    "and under bands": ("unsteady_light", 0.9, {}, "unsteady_light"),
    "and may be": ("brief_cover", 0.98, {}, None),
    "a taught phrase need not": ("brief_cover", 0.6, {"profile": "me"}, None),
    "nor a caption": ("brief_cover", 0.6, {"words": (Word("a", 0.6),)}, None),
}


def at_five(hindrance):
    hindrances = Hindrances()
    hindrances.note(hindrance, 5.0)
    return hindrances


@pytest.mark.parametrize("case", EXPLAINED)
def test_reason_during_a_hindrance(case):
    hindrance, reading, reason = EXPLAINED[case]
    assert at_five(hindrance).explain(reading, since=4.0).reason == reason
    assert at_five(hindrance).explain(reading, since=6.0) == reading


@pytest.mark.parametrize("case", COMMANDS)
def test_command_during_a_hindrance(case):
    hindrance, confidence, fields, reason = COMMANDS[case]
    spoken = Spoken((Recognition(Hypothesis("a", limit=confidence), **fields),))
    assert at_five(hindrance).weigh(spoken, since=4.0).reading().reason == reason
    assert at_five(hindrance).weigh(spoken, since=6.0) == spoken
