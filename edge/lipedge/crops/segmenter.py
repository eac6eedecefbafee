"""Finds where speech starts and ends, and whether all of it was seen.

Takes, taught phrases and every model that reads one whole utterance at a time share it.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, Protocol, TypeVar

import numpy as np

from lipedge.core.events import Reason
from lipedge.core.frame import Floats
from lipedge.crops.activity import PAUSE_WEIGHT, RATE, STILL, Speech, find_pauses, find_speech

MAX_UTTERANCE = 10.0  # seconds
END_SILENCE = 0.4  # seconds of stillness that end an utterance, unless its speaker needs more
EDGE_STEPS = 7  # Speech this close to an unseen stretch may have gone on within it.

_LEAST_THRESHOLD = 2 * STILL  # Less activity is never speech, however quiet the camera.
_LEAD_STEPS = 16  # kept from before the movement, since speech begins softly
_SPEECH_LEAD = 3  # of those, that are usually a part of the speech
_SOFT_START = 4  # of the still steps that end an utterance. The next word may have begun in them.
_NOISE_STEPS = 10  # over which the camera's noise is averaged
_NOISE_MEMORY = round(6 * RATE)  # steps
_SETTLING = 3 * RATE  # steps before the noise is trusted in full
_OVER_NOISE = 2.2
_OF_USUAL = (0.3, 0.65)  # The threshold stays between these shares of the person's usual activity.
_OF_OWN = 0.23  # Once under way, speech need only keep up this share of its level and the usual.
# Lips stop at each turn, so movement is this many steps out of so many. Fewer are a jolt or a cut.
_MOVING = (4, 8)
_WORD = (6, 0.5)  # A word has at least this many steps, at this share of the speech's level.
_WORD_SECONDS = 1.0  # within which those must lie
_EARLIER_STEPS = round(2.5 * RATE)  # before an utterance, in which another word is sought
_MARGIN = 0.16  # seconds that models read around the speech, since it starts and ends softly
_OTHER_RUNS = 0.3  # of the main run's movement; more in a clip's other runs is a part of the speech


class Measured(Protocol):
    """One step of a stream, at `RATE`."""

    @property
    def time(self) -> float: ...

    @property
    def activity(self) -> float: ...


_Step = TypeVar("_Step", bound=Measured)


@dataclass(frozen=True, slots=True)
class Segment(Generic[_Step]):
    """One utterance."""

    steps: Sequence[_Step]  # with some stillness on either side
    speech: Speech  # within them
    # Why it may be only a part of what was said: "call home" can be cut from "never call home".
    fault: Reason | None = None
    speech_before: float = -math.inf  # when the last word before it ended, if that was recently

    @property
    def start(self) -> float:
        return self.steps[self.speech.span][0].time

    @property
    def end(self) -> float:
        return self.steps[self.speech.span][-1].time + 1 / RATE

    def span_of(self, first_time: float, rate: float, count: int) -> slice:
        """Where it lies among `count` crops at another rate, with a margin."""
        start, end = self.start - first_time - _MARGIN, self.end - first_time + _MARGIN
        return slice(max(math.floor(start * rate), 0), min(math.ceil(end * rate), count))

    def is_word(self, level: float) -> bool:
        """Whether it is more than a breath, beside speech of this level."""
        return _last_word_end(self.steps[self.speech.span], level) > -math.inf

    def joined(self, later: "Segment[_Step]") -> "Segment[_Step]":
        """Both as one utterance, with a pause."""
        one, other = self.speech, later.speech
        pause = len(self.steps) - one.span.stop + other.span.start
        weights = np.concatenate([one.weights, np.full(pause, PAUSE_WEIGHT, "f4"), other.weights])
        span = slice(one.span.start, one.span.start + len(weights))
        speech = Speech(span, weights, max(one.level, other.level), later.start - self.end)
        return Segment([*self.steps, *later.steps], speech, later.fault, self.speech_before)

    def splits(self) -> Iterator[tuple["Segment[_Step]", "Segment[_Step]"]]:
        """What comes before and after each pause in the speech, earliest pause first."""
        for pause in find_pauses(_activity(self.steps), self.speech):
            before = _segment(self.steps[: pause.stop], self.fault)
            after = _segment(self.steps[pause.start :], self.fault)
            if before and after:
                yield before, after


class Segmenter(Generic[_Step]):
    """Cuts a stream into utterances, whatever the camera's noise.

    Speech that goes on for `MAX_UTTERANCE` comes in pieces, each with the fault "too_long".
    """

    def __init__(
        self,
        end_silence: float = END_SILENCE,
        usual_activity: float | None = None,
        *,
        start_unseen: bool = False,
    ) -> None:
        """With `start_unseen`, the mouth was out of sight just before the first step."""
        self.end_silence = end_silence  # seconds
        self.usual_activity = usual_activity  # of the person's speech, if known
        self._start_unseen = start_unseen
        self._recent: deque[float] = deque(maxlen=_NOISE_STEPS)
        self._noise: deque[float] = deque(maxlen=_NOISE_MEMORY)
        self._noise_floor = math.inf
        self._above: deque[bool] = deque(maxlen=_MOVING[1])  # whether each step met the threshold
        self._steps: list[_Step] = []
        self._earlier: deque[_Step] = deque(maxlen=_EARLIER_STEPS)  # before those steps
        self._count = 0  # of the steps so far
        self._start: int | None = None  # the count before the movement under way
        self._end = 0  # the count at the last movement
        self._sum = self._sum_of_squares = 0.0  # of that movement's activity
        self._overran = False  # whether the speech goes on from a piece that was too long

    @property
    def speaking(self) -> bool:
        return self._start is not None or self._overran

    @property
    def still_until(self) -> float:
        """The time of the last step, unless speech is under way."""
        return self._steps[-1].time if self._steps and not self.speaking else -math.inf

    @property
    def steps_to_change(self) -> int:
        """The fewest steps after which speech could begin or end."""
        if self._overran:
            return 1
        if self._start is None:
            return max(_MOVING[0] - sum(self._above), 1)
        end = min(self._end + self.end_silence * RATE, self._start + MAX_UTTERANCE * RATE)
        return max(math.floor(end) - self._count, 1)

    def speech_so_far(self) -> tuple[Sequence[_Step], slice]:
        """The steps of the utterance under way, and about where the speech is within them."""
        if self._start is None:
            return (), slice(0, 0)
        first = self._count - len(self._steps)
        return self._steps, slice(max(self._start - _SPEECH_LEAD - first, 0), self._end - first)

    def push(self, step: _Step) -> Segment[_Step] | None:
        self._count += 1
        self._steps.append(step)
        self._recent.append(step.activity)
        if 2 * len(self._recent) >= _NOISE_STEPS:
            self._noise.append(math.sqrt(sum(a * a for a in self._recent) / len(self._recent)))
        self._above.append(step.activity > self._threshold())
        if self._above[-1] and sum(self._above) >= _MOVING[0]:
            if self._start is None:
                self._start = self._count - len(self._above) + self._above.index(True)
            self._end = self._count
        past_silence = self._count - self._end - self.end_silence * RATE  # steps
        if self._start is None:
            self._earlier.extend(self._steps[:-_LEAD_STEPS])
            del self._steps[:-_LEAD_STEPS]
            self._overran &= past_silence < 0
            return None
        self._sum += step.activity
        self._sum_of_squares += step.activity**2
        if self._count - self._start >= MAX_UTTERANCE * RATE:
            return self._cut(too_long=True)
        # The first steps of the next word do not count as movement yet, so they are given time to.
        ended = past_silence >= (_MOVING[1] if any(self._above) else 0)
        return self._cut(left=_SOFT_START) if ended else None

    def finish(self, *, unseen: bool = False) -> Segment[_Step] | None:
        """End the stream. With `unseen`, the mouth went out of sight."""
        return None if self._start is None else self._cut(end_unseen=unseen)

    def _threshold(self) -> float:
        noise = min(self._noise, default=1e6)
        if self._start is not None and not self._overran:
            noise = min(noise, self._noise_floor)  # Long speech must not come to pass for noise.
        self._noise_floor = noise
        threshold = _OVER_NOISE * noise
        if (usual := self.usual_activity) is not None:
            # A stream may begin in the middle of a phrase, so its first steps may not be noise.
            threshold *= min(len(self._noise) / _SETTLING, 1)
            low, high = _OF_USUAL
            low = low if self._start is None else _OF_OWN
            threshold = min(max(threshold, low * usual), high * usual)
        own = self._sum_of_squares / self._sum if self._sum else 0.0
        return max(threshold, _OF_OWN * own, _LEAST_THRESHOLD)

    def _cut(
        self, *, left: int = 0, too_long: bool = False, end_unseen: bool = False
    ) -> Segment[_Step] | None:
        """The last `left` steps go to the next utterance."""
        fault: Reason | None = None
        if too_long or self._overran:
            fault = "too_long"
        elif (self._start_unseen and (self._start or 0) < EDGE_STEPS) or (
            end_unseen and self._count - self._end < EDGE_STEPS
        ):
            fault = "partly_unseen"
        taken = len(self._steps) - left
        steps, self._steps = self._steps[:taken], self._steps[taken:]
        self._above.clear()
        self._start, self._end, self._overran = None, self._count, too_long
        self._sum = self._sum_of_squares = 0.0
        if segment := _segment(steps, fault):
            self._earlier.extend(steps[: segment.speech.span.start])
            before = _last_word_end(self._earlier, segment.speech.level)
            self._earlier.extend(steps[segment.speech.span.start :])
            return replace(segment, speech_before=before)
        return None


def segment_clip(runs: Sequence[Sequence[_Step]]) -> Segment[_Step] | None:
    """The one utterance of a clip. The mouth went unseen between each run and the next.

    Its `steps` are the run with the most speech.
    """
    speeches = [find_speech(_activity(run)) if run else None for run in runs]
    sizes = [speech.level * float(speech.weights.sum()) if speech else 0.0 for speech in speeches]
    index = int(np.argmax(sizes))
    if (speech := speeches[index]) is None:
        return None
    cut = (
        sum(sizes) > (1 + _OTHER_RUNS) * sizes[index]
        or (index > 0 and speech.span.start < EDGE_STEPS)
        or (index < len(runs) - 1 and len(runs[index]) - speech.span.stop < EDGE_STEPS)
    )
    return Segment(runs[index], speech, "partly_unseen" if cut else None)


def _last_word_end(steps: Sequence[Measured], level: float) -> float:
    strong = [step.time for step in steps if step.activity > _WORD[1] * level]
    spans = zip(strong, strong[_WORD[0] - 1 :], strict=False)
    ends = (last for first, last in spans if last - first < _WORD_SECONDS)
    return max(ends, default=-math.inf) + 1 / RATE


def _segment(steps: Sequence[_Step], fault: Reason | None) -> Segment[_Step] | None:
    speech = find_speech(_activity(steps))
    return None if speech is None else Segment(steps, speech, fault)


def _activity(steps: Sequence[Measured]) -> Floats:
    return np.array([step.activity for step in steps], np.float32)
