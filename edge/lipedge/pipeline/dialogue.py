"""Decides what is obeyed, asked about or ignored.

It is one table of states and inputs, in `Dialogue.step`. It reads no clock and no pixels: time
comes with each input, in seconds on the source's clock.
"""

import math
from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from lipedge.core.events import PixelBox, Reading, Reason
from lipedge.core.frame import Pixels
from lipedge.core.sensitivity import PRIOR, SENSITIVITY
from lipedge.profiles import phrase_key
from lipedge.recognisers.base import Hypothesis, Incomplete, Recognition, as_command
from lipedge.recognisers.segments import PAUSE

# In seconds.
COOLDOWN = 1.0
LISTEN = 5.0
ANSWER_TIME = 5.0  # for the answer to a question, or for a missing value
OTHER_SPEECH = 1.5  # A command this soon after other speech may be its end, as in "don't ... call".
TWITCH = 0.4  # Shorter movement that cannot be read is not reported at all.
_LATE_RELEASE = 0.3  # still counted as held, since people let go on the last sound
# The lips move for longer than the sounds by which people time the button.
_EARLY_MOVEMENT, _LATE_MOVEMENT = 0.6, 0.2

# In log odds. Speech after the button or the wake phrase is nearly always meant as a command, but a
# wrong command costs more than a question, so its prior is only a little higher.
ADDRESSED_PRIOR = PRIOR + 1.0
_WAKE_PRIOR = PRIOR + 2.5  # Waking by mistake does nothing by itself.
_QUESTION_BAND = {False: 1.5, True: 2.5}  # below the threshold, by whether speech is addressed

_VETOES: tuple[Reason, ...] = ("after_other_speech", "several_faces")
_ANSWERS = {"answer.yes": True, "answer.no": False}  # intents. A phrase may also be just the word.


@dataclass(frozen=True, slots=True)
class WakePhrase:
    text: str
    phrases: Mapping[str, int] | None = None  # its id in each profile that has it; None for a model

    def matches(self, found: Recognition) -> bool:
        if found.best is None:
            return False
        if self.phrases is None:
            return phrase_key(found.best.text) == phrase_key(self.text)
        return found.best.phrases == (self.phrases.get(found.profile or ""),)


# Inputs


@dataclass(frozen=True, slots=True)
class Heard:
    """One face has finished an utterance."""

    recognition: Recognition
    start: float
    end: float
    face: int = 0
    speech_before: float = -math.inf  # when that face's last word before it ended
    continued: Recognition | None = None  # the same speech, read as the rest of the awaited command
    may_command: bool = True  # False for one of several faces, if appearance cannot decide
    # These are only passed on.
    box: PixelBox | None = None
    crops: Pixels | None = None
    owner: str | None = None  # the active profile whose takes the face looks most like
    familiar: bool = False  # whether it looks enough like them to be learnt from


@dataclass(frozen=True, slots=True)
class Tick:
    """A new frame."""

    button_down: bool = False
    speaking: Collection[int] = ()  # faces


@dataclass(frozen=True, slots=True)
class Answer:
    yes: bool
    text: str | None = None  # which of the question's choices was meant; by default the first


@dataclass(frozen=True, slots=True)
class Pause:
    on: bool


@dataclass(frozen=True, slots=True)
class Context:
    """Chooses the commands that are active. Those that name no context always are."""

    name: str | None


@dataclass(frozen=True, slots=True)
class SamePerson:
    """The person who was being listened to has another face id, after a cut between clips."""

    face: int


@dataclass(frozen=True, slots=True)
class CommandsChanged:
    """A command was edited or removed, so a question or a half-said one may be out of date."""


@dataclass(frozen=True, slots=True)
class Forget:
    """What was begun cannot go on, as with a lost camera, a new clock or other profiles."""


Input = Heard | Tick | Answer | Pause | Context | SamePerson | CommandsChanged | Forget


# States


@dataclass(frozen=True, slots=True)
class Idle:
    """Asleep, if a wake phrase or the button is set."""


@dataclass(frozen=True, slots=True)
class Paused:
    pass


@dataclass(frozen=True, slots=True)
class Awake:
    face: int
    until: float  # by when its speech must start


@dataclass(frozen=True, slots=True)
class Awaiting:
    """A command is half said."""

    face: int
    until: float
    incomplete: Incomplete
    addressed: bool


@dataclass(frozen=True, slots=True)
class Asking:
    face: int
    until: float
    heard: Heard
    reading: Reading
    choices: tuple[Hypothesis, ...]
    addressed: bool
    before: Idle | Awake  # A wake phrase still holds for another try.


State = Idle | Paused | Awake | Awaiting | Asking


# Outputs


@dataclass(frozen=True, slots=True)
class Report:
    """An utterance to give out. It is a command if its reading has text."""

    heard: Heard
    reading: Reading
    confirmed: bool = False


@dataclass(frozen=True, slots=True)
class Unreported:
    """Speech that gives no utterance."""

    start: float
    end: float
    cause: Literal["asleep", "cooldown", "wake", "answer", "twitch", "other_face"]
    reading: Reading | None = None  # of a twitch, which a higher sensitivity might obey


@dataclass(frozen=True, slots=True)
class Woken:
    heard: Heard
    until: float


@dataclass(frozen=True, slots=True)
class Answered:
    """Someone has said whether that speech was this command."""

    heard: Heard
    command: Hypothesis
    yes: bool


Output = Report | Unreported | Woken | Answered


@dataclass(slots=True)
class _Press:
    start: float
    end: float


@dataclass(slots=True)
class Dialogue:
    cooldown: float = COOLDOWN  # A command that ends this soon after the last one is dropped.
    listen: float = LISTEN  # how long after the wake phrase a command may start
    push_to_talk: bool = False
    sensitivity: float = SENSITIVITY
    wake: WakePhrase | None = None
    state: State = field(default_factory=Idle)
    context: str | None = None
    # When each of the last contexts ended, and its name.
    _earlier: deque[tuple[float, str | None]] = field(default_factory=lambda: deque(maxlen=16))
    _presses: deque[_Press] = field(default_factory=lambda: deque(maxlen=4))
    _cool_at: float = -math.inf
    _understood: dict[int, float] = field(default_factory=dict)  # when each face last made sense

    @property
    def gated(self) -> bool:
        return self.push_to_talk or self.wake is not None

    def listening(self, start: float, face: int | None = None) -> bool:
        """Whether speech that starts then would count, from this face or from any."""
        match self._without_question():
            case Awake() | Awaiting() as state if (
                face in (None, state.face) and start <= state.until
            ):
                return True
        return not self.gated or self._press(start, start) is not None

    def awaited(self, face: int, start: float) -> Incomplete | None:
        """The half-said command that speech which starts then may complete."""
        match self.state:
            case Awaiting() as state if state.face == face and start <= state.until:
                return state.incomplete
        return None

    def wakes(self, found: Recognition) -> bool:
        if self.wake is None or not self.wake.matches(found):
            return False
        if self.wake.phrases is None:  # A model's confidence takes no prior.
            return found.reading(PRIOR, self.sensitivity).text is not None
        return found.is_near(_WAKE_PRIOR, self.sensitivity)

    def step(self, event: Input, now: float) -> list[Output]:
        if isinstance(event, Heard) and not self.wakes(event.recognition):
            event = self._in_context(event, self._context_at(event.start))
        match self.state, event:
            case _, Context(name=name):
                self._change_context(name, now)
            case _, Pause(on=True):
                self._forget(Paused())
            case (Paused(), Pause()) | (Idle() | Awake() | Awaiting() | Asking(), Forget()):
                self._forget(Idle())
            case Paused(), _:
                pass
            case _, Tick():
                self._tick(event, now)
            case _, SamePerson(face=face):
                state = self._without_question()
                self.state = replace(state, face=face) if isinstance(state, Awake) else Idle()
            case Asking() as question, CommandsChanged():
                self.state = question.before
            case Awaiting(), CommandsChanged():
                self.state = Idle()
            case Asking() as question, Answer():
                return self._answer(question, event, now)
            case _, Heard() if self.wakes(event.recognition):
                self.state = awake = Awake(event.face, event.end + self.listen)
                return [Woken(event, awake.until), self._consumed(event, "wake")]
            case Asking() as question, Heard() if answer := self._said_answer(question, event):
                return [self._consumed(event, "answer"), *self._answer(question, answer, now)]
            case Awaiting() as awaiting, Heard() if self.awaited(event.face, event.start):
                return [self._continue(awaiting, event, now)]
            case _, Heard():
                return [self._hear(event, now)]
        return []

    def read_clip(self, heard: Heard, *, addressed: bool) -> Reading:
        """Judge speech that has no stream around it. A question stays open until `Forget`."""
        heard = self._in_context(heard, self.context)
        found, prior = heard.recognition, ADDRESSED_PRIOR if addressed else PRIOR
        reading = self._judge(found, addressed, prior, self._veto(heard, math.inf))
        if reading.asks and not isinstance(self.state, Paused):
            self.state = self._question(heard, found, reading, math.inf, addressed)
        return reading

    def _forget(self, state: State) -> None:
        self.state, self._cool_at = state, -math.inf
        self._presses.clear()
        self._understood.clear()
        self._earlier.clear()

    def _change_context(self, name: str | None, now: float) -> None:
        """A question stays open only if its choices mean what they did."""
        self._earlier.append((now, self.context))
        self.context = name
        match self.state:
            case Asking() as asking if any(c.in_context(name) != c for c in asking.choices):
                self.state = asking.before

    def _context_at(self, start: float) -> str | None:
        """Speech means what it did in the context that the speaker saw when it began."""
        earlier = (name for ended, name in self._earlier if ended > start + _LATE_MOVEMENT)
        return next(earlier, self.context)

    def _in_context(self, heard: Heard, context: str | None) -> Heard:
        found = heard.recognition.in_context(context, ADDRESSED_PRIOR, self.sensitivity)
        rest = heard.continued
        rest = rest and rest.in_context(context, ADDRESSED_PRIOR, self.sensitivity)
        return replace(heard, recognition=found, continued=rest)

    def _tick(self, tick: Tick, now: float) -> None:
        if tick.button_down:
            if not self._presses or now > self._presses[-1].end:
                self._presses.append(_Press(now, now))
                self.state = self._without_question()  # The button is for another try.
            self._presses[-1].end = now + _LATE_RELEASE
        match self.state:
            case Asking(addressed=False) as question if now > question.until:
                self.state = question.before
            # Speech that began in time may still count.
            case Awake() | Awaiting() | Asking() as state if now > state.until:
                if state.face not in tick.speaking:
                    self.state = state.before if isinstance(state, Asking) else Idle()

    def _answer(self, question: Asking, answer: Answer, now: float) -> list[Output]:
        if not answer.yes:
            self.state = question.before
            if question.reading.reason in _VETOES:  # It was read rightly, and was not meant.
                return []
            return [Answered(question.heard, question.choices[0], yes=False)]
        for choice in question.choices:
            if answer.text in (None, choice.text):
                self.state, self._cool_at = Idle(), now + self.cooldown
                command = as_command(choice, replace(question.reading, confidence=1.0))
                return [
                    Report(question.heard, command, True),
                    Answered(question.heard, choice, True),
                ]
        return []

    def _said_answer(self, question: Asking, heard: Heard) -> Answer | None:
        """Only the face that was asked may answer with its lips."""
        if not (
            question.addressed and heard.face == question.face and heard.start <= question.until
        ):
            return None
        reading = heard.recognition.reading(ADDRESSED_PRIOR, self.sensitivity)
        if reading.text is None or self._veto(heard, question.heard.end):
            return None
        yes = _ANSWERS.get(reading.intent or f"answer.{phrase_key(reading.text)}")
        return None if yes is None else Answer(yes)

    def _continue(self, awaiting: Awaiting, heard: Heard, now: float) -> Output:
        """Only the rest of the command needs no wake phrase or button. Other speech cancels it."""
        is_command = heard.recognition.reading(PRIOR, self.sensitivity).text is not None
        if rest := heard.continued:
            reading = rest.reading(ADDRESSED_PRIOR, self.sensitivity)
            plausible = rest.is_near(ADDRESSED_PRIOR + _QUESTION_BAND[False], self.sensitivity)
            goes_on = plausible or rest.begun(ADDRESSED_PRIOR, self.sensitivity)
            if reading.text is not None or (goes_on and not is_command):
                self.state = Idle()
                return self._decide(heard, rest, now, awaiting.addressed, ADDRESSED_PRIOR)
        if is_command or heard.end - heard.start >= TWITCH:
            self.state = Idle()
        return self._hear(heard, now)

    def _hear(self, heard: Heard, now: float) -> Output:
        state, found = self._without_question(), heard.recognition
        awake = isinstance(state, Awake) and state.face == heard.face and heard.start <= state.until
        press = self._press(heard.start, heard.end)
        if self.gated and not (awake or press):
            return Unreported(heard.start, heard.end, "asleep")
        if press and self.gated and not awake:
            found = _within(press, heard)
        if found.words:  # A caption is no command.
            return Report(heard, found.reading())
        if heard.end < self._cool_at:
            if found.reading(PRIOR, self.sensitivity).text is not None:
                return self._consumed(heard, "cooldown")
            return Unreported(heard.start, heard.end, "cooldown")
        addressed = awake or press is not None
        return self._decide(heard, found, now, addressed, ADDRESSED_PRIOR if addressed else PRIOR)

    def _decide(
        self, heard: Heard, found: Recognition, now: float, addressed: bool, prior: float
    ) -> Output:
        press = self._press(heard.start, heard.end)
        veto = self._veto(heard, press.start if press else -math.inf)
        reading = self._judge(found, addressed, prior, veto)
        begun = None if veto == "after_other_speech" else found.begun(prior, self.sensitivity)
        if begun or found.reading(prior, self.sensitivity).text is not None:
            self._understood[heard.face] = heard.end
        is_twitch = heard.end - heard.start < TWITCH and reading.reason != "inactive"
        if reading.text is not None:
            self.state, self._cool_at = Idle(), heard.end + self.cooldown
        elif reading.asks:
            self.state = self._question(heard, found, reading, now + ANSWER_TIME, addressed)
        elif begun:
            seconds = ANSWER_TIME if begun.missing_slot else PAUSE
            self.state = Awaiting(heard.face, heard.end + seconds, begun, addressed)
        elif is_twitch or reading.reason in ("no_speech", "no_phrases"):
            return Unreported(heard.start, heard.end, "twitch", reading)
        return Report(heard, reading)

    def _judge(
        self, found: Recognition, addressed: bool, prior: float, veto: Reason | None
    ) -> Reading:
        """With a `veto`, what would be a command is at most a question."""
        reading = found.reading(prior, self.sensitivity)
        if reading.words:
            return reading
        if reading.text is not None:
            return (
                replace(reading, text=None, confidence=0.0, reason=veto, asks=True)
                if veto
                else reading
            )
        if found.begun(prior, self.sensitivity):
            return (
                replace(reading, reason=veto, missing_slot=None)
                if veto == "after_other_speech"
                else reading
            )
        return replace(
            reading, asks=found.is_near(prior + _QUESTION_BAND[addressed], self.sensitivity)
        )

    def _veto(self, heard: Heard, since: float) -> Reason | None:
        """Speech that ended by the time `since` does not count as other speech."""
        since = max(since, self._understood.get(heard.face, -math.inf))
        if heard.speech_before > max(since + _LATE_MOVEMENT, heard.start - OTHER_SPEECH):
            return "after_other_speech"
        return None if heard.may_command else "several_faces"

    def _question(
        self, heard: Heard, found: Recognition, reading: Reading, until: float, addressed: bool
    ) -> Asking:
        assert found.best is not None
        rivals = (each for each in found.guesses[1:] if each.text == reading.rival)
        state = self._without_question()
        before = state if isinstance(state, Awake) else Idle()
        return Asking(heard.face, until, heard, reading, (found.best, *rivals), addressed, before)

    def _without_question(self) -> State:
        return self.state.before if isinstance(self.state, Asking) else self.state

    def _consumed(self, heard: Heard, cause: Literal["wake", "answer", "cooldown"]) -> Unreported:
        self._understood[heard.face] = heard.end
        return Unreported(heard.start, heard.end, cause)

    def _press(self, start: float, end: float) -> _Press | None:
        return next((p for p in self._presses if p.start <= end and start <= p.end), None)


def _within(press: _Press, heard: Heard) -> Recognition:
    """Speech that reaches outside the button's press is "not sure". A caption only loses words."""
    found = heard.recognition
    first, last = press.start - _EARLY_MOVEMENT, press.end + _LATE_MOVEMENT
    if first <= heard.start and heard.end <= last:
        return found
    words = tuple(w for w in found.words if w.start is not None and first <= w.start <= last)
    if not words or found.best is None:
        return found.refused("cut_short")
    text = " ".join(word.text for word in words)
    return replace(found, best=replace(found.best, text=text), guesses=(), words=words)
