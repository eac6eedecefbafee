"""The countdown, the timeout and the saving of a take.

It keeps time by the frames, so a recording gives the same takes however fast it is read.
"""

import math
import statistics
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeVar

import cv2
import numpy as np

from lipedge.core.errors import TakeError
from lipedge.core.frame import Frame, Pixels
from lipedge.core.futures import settle
from lipedge.pipeline.camera_faults import FROZEN_PICTURE
from lipedge.pipeline.face_stream import MAX_GAP
from lipedge.pipeline.mouth_stream import Step

# All in seconds.
COUNTDOWN = 2.0
TALK_PIECE = 3.0  # Ordinary talk is kept as examples of this length, which is about a command's.
MAX_RECORDING = 60.0
_HEAD_START = 0.3  # Recording begins this early, as people speak just before a countdown ends.
_SPEECH_TIMEOUT = 10.0  # for speech to start, and as many again for it to end
_SETTLING = 1.5  # after the button is let go, for the lips to be seen at rest


_FREEZE_INTERVAL = 0.2  # seconds between the frames that are compared
_FREEZE_SAMPLES = 15
# Mean change in grey levels. A repeated picture in H.264 changes by under 0.001 a frame, and a
# still face by over 0.05.
_LEAST_NOISE = 0.01

_Taken_co = TypeVar("_Taken_co", covariant=True)
_Taken = TypeVar("_Taken")
_Saved = TypeVar("_Saved")


class FreezeDetector:
    """Tells whether the latest frames show one picture, for naming the cause of a failed take.

    It does not ask for equal frames, since an encoder keeps refining a repeated picture.
    """

    def __init__(self) -> None:
        self._changes: deque[float] = deque(maxlen=_FREEZE_SAMPLES)
        self._last: tuple[float, Pixels] | None = None

    @property
    def frozen(self) -> bool:
        return bool(self._changes) and statistics.median(self._changes) < _LEAST_NOISE

    def push(self, frame: Frame) -> None:
        if self._last and abs(frame.time - self._last[0]) < _FREEZE_INTERVAL:
            return
        sample = frame.plane[::4, ::4].copy()
        if self._last and self._last[1].shape == sample.shape:
            blank = not np.ptp(sample)  # which has a more likely cause, such as a covered lens
            self._changes.append(math.inf if blank else cv2.absdiff(sample, self._last[1]).mean())
        self._last = frame.time, sample

    def watch(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        for frame in frames:
            self.push(frame)
            yield frame


class Capture(Protocol[_Taken_co]):
    """Collects one take. `push` and `take` raise a TakeError if it is no good."""

    @property
    def speaking(self) -> bool: ...

    @property
    def finished(self) -> bool:
        """Whether the mouth has moved, and is still again."""
        ...

    def push(self, frame: Frame, step: Step) -> None: ...

    def lose_face(self) -> None: ...

    def take(self) -> _Taken_co: ...


@dataclass(frozen=True, slots=True)
class TakePlan:
    # Seconds, counted while the mouth is seen. With None, recording starts at once regardless.
    countdown: float | None = None
    until: Literal["still", "told"] | float = "still"  # a number is seconds


@dataclass(frozen=True, slots=True)
class TakeProgress:
    phase: Literal["waiting", "countdown", "recording"]  # "waiting" is for the mouth
    owner: Hashable
    count: int = 0  # whole seconds left of the countdown


@dataclass(slots=True)
class _OpenTake:
    open_capture: Callable[[], Capture[Any]]
    plan: TakePlan
    save: Callable[[Any], Any]
    owner: Hashable
    outcome: Future[Any]
    capture: Capture[Any] | None = None
    cue: float | None = None  # when the speaker is told to begin
    rest_by: float | None = None  # set when the button is let go
    last_seen: float = math.inf  # the time of the last frame with a mouth


class Teaching:
    """Used on the reading thread. A take is saved on `disk`, so that no frame waits for it."""

    def __init__(self, disk: Executor) -> None:
        self._disk = disk
        self._take: _OpenTake | None = None
        self._latest: _OpenTake | None = None  # It stays when the take ends, for `collect`.
        self._now = 0.0
        self.freeze = FreezeDetector()  # for the latest take; the controller gives it every frame

    @property
    def progress(self) -> TakeProgress | None:
        """None between takes. Any thread may ask."""
        if (take := self._take) is None:
            return None
        if take.plan.countdown is None:
            return TakeProgress("recording", take.owner)
        if (cue := take.cue) is None:
            return TakeProgress("waiting", take.owner)
        count = math.ceil(cue - self._now - 1e-6)
        return TakeProgress("countdown" if count > 0 else "recording", take.owner, max(count, 0))

    @property
    def active(self) -> bool:
        return self._take is not None

    @property
    def speaking(self) -> bool:
        return bool(self._take and self._take.capture and self._take.capture.speaking)

    def start(
        self,
        open_capture: Callable[[], Capture[_Taken]],
        plan: TakePlan,
        save: Callable[[_Taken], _Saved],
        owner: Hashable = None,
    ) -> Future[_Saved]:
        """The future gets what `save` returns, or the error for which nothing was kept."""
        self.require_idle()
        self.freeze = FreezeDetector()
        capture = open_capture() if plan.countdown is None else None
        self._take = self._latest = _OpenTake(open_capture, plan, save, owner, Future(), capture)
        return self._take.outcome

    def require_idle(self) -> None:
        if self._take is not None:
            raise TakeError("a take is being recorded. Try again in a moment.")

    def end(
        self, owner: Hashable = None, *, at_rest: bool = False, now: float | None = None
    ) -> None:
        """Keep the take. With `at_rest`, only if the lips come to rest in a moment."""
        if (take := self._take) is None or take.owner != owner:
            return
        if at_rest and self.speaking:
            take.rest_by = take.rest_by or self._now + _SETTLING
        else:
            self._finish(take, self._now if now is None else now)

    def cancel(self, owner: Hashable = None, reason: str = "the take was cancelled") -> None:
        if (take := self._take) is not None and take.owner == owner:
            self._take = None
            take.outcome.set_exception(TakeError(reason))

    def is_finished(self, owner: Hashable) -> bool:
        """Whether the owner's take has failed, or its lips have moved and are still again."""
        if (take := self._latest) is None or take.owner != owner:
            return False
        return take.outcome.done() or bool(take.capture and take.capture.finished)

    def collect(self, owner: Hashable, now: float) -> Any:
        """End the owner's take, and wait for its result. One that failed earlier raises now."""
        if (take := self._latest) is None or take.owner != owner:
            raise TakeError("no take is being recorded")
        self.end(owner, now=now)
        self._latest = None
        return take.outcome.result()

    def discard(self, owner: Hashable) -> None:
        """Cancel the owner's take, and leave nothing to collect."""
        self.cancel(owner)
        if self._latest is not None and self._latest.owner == owner:
            self._latest = None

    def push(self, frame: Frame, step: Step, *, mouth_seen: bool) -> None:
        self._now = frame.time
        if (take := self._take) is None:
            return
        if take.capture is None and not mouth_seen:
            take.cue = None
            return
        if take.cue is None:
            take.cue = frame.time + (take.plan.countdown or 0.0)
        if take.capture is None:
            if take.cue - frame.time <= _HEAD_START:
                take.capture = take.open_capture()
            return
        take.last_seen = frame.time if mouth_seen else -math.inf
        try:
            if step.fresh and not take.capture.speaking and not take.capture.finished:
                take.capture = take.open_capture()  # Another face is the one that speaks.
            elif step.broken or step.fresh:
                take.capture.lose_face()
            take.capture.push(frame, step)
            if self._is_complete(take, take.capture, frame.time - take.cue):
                self._finish(take, frame.time)
        except TakeError as error:
            self._fail(take, str(error))

    def lose_camera(self, reason: str) -> None:
        if (take := self._take) is None:
            return
        if take.capture is None:
            take.cue = None
        elif take.plan.until == "told" and take.rest_by is None:
            take.capture.lose_face()
        else:
            self.cancel(take.owner, reason)

    def _fail(self, take: _OpenTake, reason: str) -> None:
        self.cancel(take.owner, FROZEN_PICTURE if self.freeze.frozen else reason)

    def _is_complete(self, take: _OpenTake, capture: Capture[Any], seconds: float) -> bool:
        """Only speech that was seen to end is kept: half of a phrase would be a wrong command."""
        until = take.plan.until
        if take.rest_by is not None:
            if capture.speaking and self._now > take.rest_by:
                raise TakeError("the lips were still moving. Hold the button for the whole phrase.")
            return not capture.speaking
        if until == "told":
            if seconds > MAX_RECORDING:
                raise TakeError(f"the recording went past the limit of {MAX_RECORDING:.0f} s")
            return False
        if until != "still":
            return seconds >= until
        if not capture.finished and seconds > _SPEECH_TIMEOUT * (2 if capture.speaking else 1):
            cause = "the lips never came to rest" if capture.speaking else "no speech was seen"
            raise TakeError(f"{cause} in {seconds:.0f} s")
        return capture.finished

    def _finish(self, take: _OpenTake, now: float) -> None:
        try:
            if take.capture is None:
                raise TakeError("the take was ended before it began")
            if now - take.last_seen > MAX_GAP:
                take.capture.lose_face()
            taken = take.capture.take()
        except TakeError as error:
            self._fail(take, str(error))
        else:
            self._take = None
            self._disk.submit(settle, take.outcome, lambda: take.save(taken))
