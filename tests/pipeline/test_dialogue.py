"""The dialogue's table, with made-up recognitions and times."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lipedge.core.sensitivity import threshold_for
from lipedge.pipeline.dialogue import (
    ANSWER_TIME,
    Answer,
    Answered,
    Asking,
    Dialogue,
    Forget,
    Heard,
    Pause,
    Report,
    Tick,
    WakePhrase,
    Woken,
)
from lipedge.recognisers.base import Hypothesis, Incomplete, Recognition

IDS = {"hey": 1, "call mum": 2, "lights on": 3, "yes": 4, "no": 5}
WAKE = WakePhrase("hey", {"anna": IDS["hey"]})
# Evidence that is obeyed, obeyed only if addressed, asked about, asked only if addressed, ignored.
SURE, IF_ADDRESSED, UNSURE, FAINT, NONE = 6.0, 1.0, 0.3, -1.0, -9.0


def said(text, evidence=SURE):
    best = Hypothesis(text, evidence, phrases=(IDS[text],))
    return Recognition(best, (best,), profile="anna")


HALF = Recognition(
    refusal="value_alone",
    incomplete=Incomplete("anna", Hypothesis("call {name}", SURE), "name"),
    profile="anna",
)
TALK = said("lights on", NONE)


class Scene:
    """Plays inputs with a frame every 0.1 s between them. Each utterance lasts a second."""

    def __init__(self, **options):
        self.dialogue, self.now, self.down = Dialogue(**options), 0.0, False
        self.outputs, self._spoke = [], {}

    def tell(self, event):
        self.outputs += (outputs := self.dialogue.step(event, self.now))
        return outputs

    def wait(self, seconds, speaking=()):
        for _ in range(round(seconds * 10)):
            self.now = round(self.now + 0.1, 1)
            self.tell(Tick(self.down, speaking))

    def say(self, found, *, after=2.0, face=0, pressed=False, **more):
        self.wait(after)
        self.down, start = pressed or self.down, self.now
        self.wait(1.0, [face])
        self.down = self.down and not pressed
        heard = Heard(found, start, self.now, face, self._spoke.get(face, -math.inf), **more)
        self._spoke[face] = self.now
        return self.tell(heard)

    def reading(self, found, **how):
        (report,) = self.say(found, **how)
        return report.reading

    @property
    def commands(self):
        return [each.reading.text for each in self.outputs if is_command(each)]

    @property
    def asking(self):
        return isinstance(self.dialogue.state, Asking)


def is_command(output):
    return isinstance(output, Report) and output.reading.text is not None


@pytest.mark.parametrize(
    ("evidence", "plain", "addressed"),
    [
        (SURE, "obey", "obey"),
        (IF_ADDRESSED, "ask", "obey"),
        (UNSURE, "ask", "ask"),
        (FAINT, "ignore", "ask"),
        (NONE, "ignore", "ignore"),
    ],
)
def test_addressed_speech_is_obeyed_and_asked_about_more_readily(evidence, plain, addressed):
    for pressed, expected in ((False, plain), (True, addressed)):
        reading = Scene().reading(said("call mum", evidence), pressed=pressed)
        assert ("obey" if reading.text else "ask" if reading.asks else "ignore") == expected


def test_a_yes_sends_the_command_once_and_a_no_never():
    scene = Scene()
    scene.say(said("call mum", UNSURE))
    report, answered = scene.tell(Answer(True))
    assert (report.confirmed, answered.yes, answered.command.text) == (True, True, "call mum")
    assert scene.tell(Answer(True)) == []
    scene.say(said("lights on", UNSURE))
    (answered,) = scene.tell(Answer(False))
    assert (answered.yes, scene.tell(Answer(True)), scene.commands) == (False, [], ["call mum"])


def test_an_unanswered_question_closes_and_teaches_nothing():
    scene = Scene()
    scene.say(said("call mum", UNSURE))
    scene.wait(ANSWER_TIME - 0.2)
    assert scene.asking
    scene.wait(0.4)
    assert (scene.asking, scene.tell(Answer(True))) == (False, [])


def test_the_button_is_for_another_try_and_never_confirms():
    scene = Scene(push_to_talk=True)
    scene.say(said("call mum", UNSURE), pressed=True)
    scene.say(said("lights on"), after=0.6, pressed=True)
    assert scene.commands == ["lights on"]
    assert not any(isinstance(each, Answered) for each in scene.outputs)


def test_either_of_two_close_phrases_may_be_chosen():
    best, rival = Hypothesis("call mum", SURE, 0.2), Hypothesis("lights on", SURE, 0.2)
    scene = Scene()
    scene.say(Recognition(best, (best, rival), "too_close", rival="lights on"))
    scene.tell(Answer(True, "lights on"))
    assert scene.commands == ["lights on"]


@pytest.mark.parametrize(
    ("pressed", "answer", "face", "commands"),
    [
        (True, "yes", 0, ["call mum"]),
        (True, "no", 0, []),
        (True, "yes", 1, []),
        (False, "yes", 0, ["yes"]),
    ],
)
def test_lips_answer_only_an_addressed_question_of_their_own(pressed, answer, face, commands):
    scene = Scene(push_to_talk=pressed)
    scene.say(said("call mum", UNSURE), pressed=pressed)
    scene.say(said(answer), after=1.0 if pressed else 2.0, face=face)
    assert scene.commands == commands


def test_there_is_no_question_while_asleep_or_paused():
    asleep, paused = Scene(wake=WAKE), Scene()
    paused.tell(Pause(True))
    for scene in (asleep, paused):
        scene.say(said("call mum", UNSURE))
        assert not any(isinstance(each, Report) for each in scene.outputs)


def test_the_wake_phrase_admits_one_command_of_its_face_that_starts_in_time():
    scene = Scene(wake=WAKE, listen=5.0)
    assert isinstance(scene.say(said("hey", UNSURE))[0], Woken)  # at its own, lower threshold
    scene.say(said("lights on"), after=0.5, face=1)
    scene.say(said("call mum"), after=3.0)
    scene.say(said("lights on"))
    scene.say(said("hey"))
    scene.say(said("lights on"), after=5.2)
    assert scene.commands == ["call mum"]


def test_the_button_stands_in_for_the_wake_phrase():
    scene = Scene(wake=WAKE)
    scene.say(said("call mum"), pressed=True)
    assert scene.commands == ["call mum"]


def test_the_cooldown_counts_from_the_last_command_that_was_sent():
    scene = Scene(cooldown=4.0)
    for text in ("call mum", "lights on", "call mum"):
        scene.say(said(text))
    assert scene.commands == ["call mum", "call mum"]


def test_a_missing_value_opens_the_gate_for_that_value_alone():
    for following, continued, commands in (
        (said("lights on"), TALK, []),
        (TALK, said("call mum"), ["call mum"]),
    ):
        scene = Scene(push_to_talk=True)
        assert scene.reading(HALF, pressed=True).reason == "missing_slot"
        scene.say(following, after=1.0, continued=continued)
        assert scene.commands == commands


def test_other_speech_cancels_a_half_said_command():
    scene = Scene()
    scene.say(HALF)
    scene.say(TALK, after=1.0, continued=TALK)
    assert scene.dialogue.awaited(0, scene.now + 1.0) is None


def test_another_face_neither_completes_nor_cancels_a_half_said_command():
    scene = Scene()
    scene.say(HALF)
    scene.say(TALK, after=0.5, face=1, continued=said("lights on"))
    scene.say(TALK, after=0.5, continued=said("call mum"))
    assert scene.commands == ["call mum"]


@pytest.mark.parametrize(
    ("before", "gap", "pressed", "obeyed"),
    [
        (TALK, 0.9, False, False),
        (TALK, 1.2, False, False),
        (TALK, 1.7, False, True),
        (TALK, 0.9, True, True),
        (said("lights on"), 0.9, False, True),
    ],
)
def test_a_command_soon_after_other_speech_is_at_most_a_question(before, gap, pressed, obeyed):
    scene = Scene()
    scene.say(before)
    reading = scene.reading(said("call mum"), after=gap, pressed=pressed)
    assert (reading.text is not None, reading.asks) == (obeyed, not obeyed)


def test_more_sensitivity_needs_less_confidence_but_never_none():
    thresholds = [threshold_for(level) for level in (0, 0.3, 0.5, 0.8, 1)]
    assert thresholds == sorted(thresholds, reverse=True)
    assert (thresholds[0] < 1, thresholds[2], thresholds[-1] > 0) == (True, 0.5, True)


RECOGNITIONS = st.just(HALF) | st.builds(
    said, st.sampled_from(list(IDS)), st.sampled_from([SURE, IF_ADDRESSED, UNSURE, FAINT, NONE])
)
INPUTS = st.lists(
    st.one_of(
        st.tuples(RECOGNITIONS, RECOGNITIONS, st.integers(0, 1), st.booleans(), st.booleans()),
        st.sampled_from([Answer(True), Answer(False), 0.3, 1.0, 4.0]),
        st.sampled_from([Answer(True), Pause(True), Pause(False), Pause(False), Forget()]),
    ),
    max_size=25,
)
GATES = st.sampled_from([{"wake": WAKE}, {"push_to_talk": True}, {}])


def play(gate, inputs):
    """Each input with its outputs, and whether the button was held for it."""
    scene = Scene(**gate)
    for each in inputs:
        if isinstance(each, float):
            scene.wait(each)
        elif isinstance(each, tuple):
            found, rest, face, pressed, alone = each
            how = {"face": face, "pressed": pressed, "continued": rest, "may_command": alone}
            yield each, scene.say(found, after=0.5, **how), pressed
        else:
            yield each, scene.tell(each), False


@settings(max_examples=400, derandomize=True, deadline=None)
@given(GATES.filter(bool), INPUTS)
def test_each_command_behind_a_gate_uses_up_a_press_or_a_wake_of_its_own_face(gate, inputs):
    addressing = set()
    for given_input, outputs, pressed in play(gate, inputs):
        addressing |= {given_input[2]} if pressed else set()
        for output in outputs:
            if isinstance(output, Woken):
                addressing.add(output.heard.face)
            elif is_command(output):
                assert output.heard.face in addressing
                addressing.clear()
        if given_input in (Pause(True), Forget()):
            addressing.clear()


@settings(max_examples=400, derandomize=True, deadline=None)
@given(GATES, INPUTS)
def test_no_speech_is_obeyed_twice_or_confirmed_unasked_and_a_pause_is_silent(gate, inputs):
    sent, asked, paused = set(), set(), False
    for given_input, outputs, _ in play(gate, inputs):
        paused = given_input.on if isinstance(given_input, Pause) else paused
        assert not (paused and outputs)
        for output in outputs:
            if isinstance(output, Answered):
                assert output.heard.start in asked
                asked.remove(output.heard.start)
            elif is_command(output):
                assert output.heard.start not in sent
                assert output.heard.start in asked if output.confirmed else output.heard.may_command
                sent.add(output.heard.start)
            elif isinstance(output, Report) and output.reading.asks:
                asked.add(output.heard.start)
