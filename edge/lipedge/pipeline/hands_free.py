"""Decides which utterances of a stream count: cooldown, wake phrase and push-to-talk."""

import dataclasses
import math
from collections import deque
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from lipedge.core.events import Reading
from lipedge.profiles import phrase_key
from lipedge.recognisers.base import Spoken, distrusted

# All in seconds.
COOLDOWN = 1.0
LISTEN = 5.0
SLOT_LISTEN = 5.0  # after a command that lacks a value, in which that value alone completes it
_LATE_RELEASE = 0.3  # still counted as held, since people let go on the last sound
# The lips move for longer than the sounds by which people time the button.
_EARLY_MOVEMENT = 0.6
_LATE_MOVEMENT = 0.2


class Unreported(NamedTuple):
    """Speech that gave no utterance. It holds no text."""

    start: float
    end: float
    cause: Literal["asleep", "cooldown", "wake"]


@dataclass(slots=True)
class _Hold:
    start: float
    end: float


@dataclass(slots=True)
class HandsFree:
    """Times are seconds on the source's clock."""

    cooldown: float = COOLDOWN  # A command that ends this soon after the last one is dropped.
    wake: str | None = None
    listen: float = LISTEN  # how long after the wake phrase a command may start
    push_to_talk: bool = False
    held: bool = False
    # By profile, since each may have renamed the wake phrase. None where it has been deleted.
    wake_texts: dict[str, str | None] = field(default_factory=dict)
    ignored: int = 0  # utterances that came while nobody was listening
    unreported: deque[Unreported] = field(default_factory=lambda: deque(maxlen=100))  # the latest
    _pressed: bool = False  # since the last frame, however briefly
    _holds: deque[_Hold] = field(default_factory=lambda: deque(maxlen=4))
    _awake_until: float = -math.inf
    _cool_at: float = -math.inf
    _incomplete: Spoken | None = None  # the last command, if it lacks a value

    def __post_init__(self) -> None:
        if not 0 <= self.cooldown < math.inf:
            raise ValueError(f"the cooldown is 0 seconds or more, not {self.cooldown}")
        if not 0 < self.listen < math.inf:
            raise ValueError(f"the listening period is more than 0 seconds, not {self.listen}")
        if self.wake is not None and not phrase_key(self.wake):
            raise ValueError(f"the wake phrase needs at least one word, not {self.wake!r}")

    def reset(self) -> None:
        """For a new clock, a new person, or after a pause. The button stays as it is."""
        self._holds.clear()
        self._awake_until = self._cool_at = -math.inf
        self._incomplete = None

    def press(self) -> None:
        self.held = self._pressed = True

    def tick(self, now: float) -> None:
        if self.held or self._pressed:
            self._pressed = False
            if not self._holds or now > self._holds[-1].end:
                self._holds.append(_Hold(now, now))
            self._holds[-1].end = now + _LATE_RELEASE

    def listening(self, start: float, end: float | None = None) -> bool:
        """Whether a command said between these times would count."""
        always = not self.push_to_talk and self.wake is None
        return always or start <= self._awake_until or self._hold(start, end or start) is not None

    def is_wake(self, reading: Reading) -> bool:
        wake = self.wake and self.wake_texts.get(reading.profile or "", self.wake)
        return bool(reading.text and wake and phrase_key(reading.text) == phrase_key(wake))

    def awaited(self, start: float) -> object | None:
        """The incomplete command that an utterance which starts now may complete."""
        last = self._incomplete
        return last.incomplete if last and start <= last.end + SLOT_LISTEN else None

    def within_hold(self, spoken: Spoken) -> Spoken:
        """With push-to-talk, speech that reaches outside the button's hold is "not sure"."""
        reading, hold = spoken.reading, self._hold(spoken.start, spoken.end)
        if not (self.push_to_talk and hold) or spoken.start <= self._awake_until:
            return spoken
        first, last = hold.start - _EARLY_MOVEMENT, hold.end + _LATE_MOVEMENT
        if first <= spoken.start and spoken.end <= last:
            return spoken
        # A caption only loses the words that lie outside.
        words = tuple(w for w in reading.words if w.start is not None and first <= w.start <= last)
        text = " ".join(word.text for word in words)
        cut = dataclasses.replace(reading, text=text, best=text, guesses=(), words=words)
        return dataclasses.replace(
            spoken, reading=cut if words else distrusted(reading, "cut_short")
        )

    def admit(self, spoken: Spoken) -> bool:
        """Whether to report an utterance. The wake phrase itself is never reported."""
        reading = spoken.reading
        if self.is_wake(reading):
            self._awake_until = spoken.end + self.listen
            return self._drop(spoken, "wake")
        if not self.listening(spoken.start, spoken.end):
            self.ignored += 1
            return self._drop(spoken, "asleep")
        if reading.words:  # A caption is no command.
            return True
        if spoken.end < self._cool_at:
            return self._drop(spoken, "cooldown")
        if reading.text:
            self._awake_until, self._cool_at = -math.inf, spoken.end + self.cooldown
            self._incomplete = None
        elif spoken.incomplete is not None and reading.reason in ("missing_slot", "value_alone"):
            self._awake_until = max(self._awake_until, spoken.end + SLOT_LISTEN)
            self._incomplete = spoken
        return True

    def _drop(self, spoken: Spoken, cause: Literal["asleep", "cooldown", "wake"]) -> bool:
        self.unreported.append(Unreported(spoken.start, spoken.end, cause))
        return False

    def _hold(self, start: float, end: float) -> _Hold | None:
        return next((h for h in self._holds if h.start <= end and start <= h.end), None)
