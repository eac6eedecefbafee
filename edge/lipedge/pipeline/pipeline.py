"""One stream of frames in, events out. It touches no disk, thread or lock."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from lipedge.core.errors import NoFaceError
from lipedge.core.events import (
    Event,
    Partial,
    PixelBox,
    Reading,
    Reason,
    State,
    StateName,
    UtteranceStamper,
)
from lipedge.core.frame import Frame
from lipedge.pipeline.camera_faults import FROZEN_WITH_MOUTH, FROZEN_WITHOUT_MOUTH, Freeze
from lipedge.pipeline.clock import StreamClock
from lipedge.pipeline.face_stream import MAX_GAP
from lipedge.pipeline.hands_free import HandsFree
from lipedge.pipeline.hindrances import Hindrances
from lipedge.pipeline.mouth_stream import MouthStream, Step
from lipedge.pipeline.tracking_status import DARK
from lipedge.recognisers.base import NOTHING, NoRecogniser, Recogniser, Spoken, distrusted

log = logging.getLogger(__name__)

MAX_AGE = 2.5  # seconds from the end of a command, after which it is too late to obey
FROZEN = "The camera repeats one picture."

_ODD_STEPS = 10
_VAGUE: tuple[Reason, ...] = ("low_confidence", "unlike_any_phrase", "partial_match")


class TakeSink(Protocol):
    """Gets the mouth in place of the recogniser, while a take is recorded."""

    @property
    def speaking(self) -> bool: ...

    def push(self, frame: Frame, step: Step, *, mouth_seen: bool) -> None: ...

    def lose_camera(self, reason: str) -> None: ...


class Result(NamedTuple):
    events: list[Event]
    spoken: dict[str, Spoken]  # for each utterance among them, by its id


class Pipeline:
    def __init__(
        self,
        mouths: MouthStream,
        recogniser: Recogniser | None = None,
        hands_free: HandsFree | None = None,
    ) -> None:
        self.mouths = mouths
        self.hands_free = hands_free or HandsFree()
        self.clock = StreamClock()
        self.paused = False
        self.recogniser = recogniser or NoRecogniser()
        self._freeze = Freeze()
        self._stamper = UtteranceStamper()
        self.reset()

    def reset(self) -> None:
        for part in (self.mouths, self.recogniser, self.hands_free, self.clock, self._freeze):
            part.reset()
        self.time = 0.0  # of the last frame
        self.idle = False  # whether nobody has been there for a while
        self._suspended = False  # whether the recogniser has been kept from the latest frames
        self._frozen = 0.0
        self._hindrances = Hindrances()
        self._face: PixelBox | None = None
        self._state: StateName | None = None
        self._partial: str | None = None
        self._odd_steps = 0

    def push(self, frame: Frame, take: TakeSink | None = None) -> Result:
        if frame.time < self.time - MAX_GAP:  # a new clock, on which old deadlines mean nothing
            self.hands_free.reset()
            self.clock.reset()
            self._hindrances = Hindrances()
        self._check_pace(frame.time - self.time)
        self.time = frame.time
        self.clock.tick(frame.time)
        self.hands_free.tick(frame.time)
        if self.paused or take is not None:
            self.suspend()
        was_frozen = self._frozen
        self._frozen = self._freeze.seconds(frame, live=bool(self.clock.live))
        if self._frozen and (self.mouths.has_mouth or self._state == "camera_lost"):
            return self._repeat(was_frozen, take)
        if self._frozen > FROZEN_WITHOUT_MOUTH:
            return self._lose_frozen_camera(take)
        step = self.mouths.push(frame, keep_face=(take or self.recogniser).speaking)
        self.idle = step.idle
        self._hindrances.note(step.hindrance, frame.time)
        if take is not None:
            take.push(frame, step, mouth_seen=not self.mouths.missing)
        spoken = [] if self.paused or take is not None else self._recognise(step)
        return self._report(spoken, take)

    def suspend(self) -> None:
        """Drop the utterance under way. What is left of it will not be trusted."""
        if not self._suspended:
            self._suspended = True
            self.recogniser.reset()
            self.hands_free.reset()

    def interrupt(self, reason: str, take: TakeSink | None = None) -> Result:
        """Frames have stopped coming, and may come again."""
        if take is not None:
            take.lose_camera(reason)
        events, spoken = self._utterances(self._end_speech(unseen=True))
        self.mouths.interrupt()
        return Result(events + self._enter("camera_lost"), spoken)

    def flush(self) -> Result:
        result = self._utterances(self._end_speech(unseen=self.mouths.missing))
        self.reset()
        return result

    def read(self, frames: Iterable[Frame], name: str) -> Reading:
        self.reset()
        try:
            runs = self.mouths.read_clip(frames, name)
        except NoFaceError:
            if self.mouths.clip_obstacle != "turned_away":
                raise
            runs = []
        reading = self.recogniser.read(runs) if runs else NOTHING
        if box := self.mouths.clip_face:
            reading = replace(reading, face=(box.left, box.top, box.width, box.height))
        if reading.reason in _VAGUE and all(s.crop.mean() < DARK for run in runs for s in run):
            return replace(reading, reason="too_dark")
        return self.mouths.clip_hindrances.judge(reading)

    def _repeat(self, was_frozen: float, take: TakeSink | None) -> Result:
        """A frame that only repeats the last counts as dropped."""
        if self._frozen > FROZEN_WITH_MOUTH or self._state == "camera_lost":
            return self._lose_frozen_camera(take)
        gap = was_frozen <= MAX_GAP < self._frozen
        return self._report(self._end_speech(unseen=True) if gap else [], take)

    def _lose_frozen_camera(self, take: TakeSink | None) -> Result:
        if self._state != "camera_lost":
            log.warning("%s Nothing is read until it moves again.", FROZEN)
        return self.interrupt(FROZEN, take)

    def _end_speech(self, *, unseen: bool) -> list[Spoken]:
        if self.paused or self._suspended:
            return []
        return self._placed(self.recogniser.flush(face_lost=unseen))

    def _recognise(self, step: Step) -> list[Spoken]:
        spoken = []
        if step.fresh or self._suspended:
            self.recogniser.reset()
        if self._suspended or (step.broken and not step.fresh):
            spoken += self._placed(self.recogniser.flush(face_lost=True))
        self._suspended = False
        if (box := step.face) is not None:
            self._face = box.left, box.top, box.width, box.height
        for sample in step.samples:
            spoken += self._placed(self.recogniser.push(sample))
        return spoken

    def _placed(self, spoken: Sequence[Spoken]) -> list[Spoken]:
        return [replace(said, reading=replace(said.reading, face=self._face)) for said in spoken]

    def _check_pace(self, seconds: float) -> None:
        """Frames that keep coming too far apart can never be read, which would pass for silence."""
        self._odd_steps = 0 if 0 < seconds <= MAX_GAP else self._odd_steps + 1
        if self._odd_steps == _ODD_STEPS:
            log.warning(
                "frames are %.3g s apart, so nothing can be read. Their times must be in seconds, "
                "and rise by no more than %g s a frame.",
                seconds,
                MAX_GAP,
            )

    def _report(self, spoken: Sequence[Spoken], take: TakeSink | None) -> Result:
        events, admitted = self._utterances(spoken)
        return Result(events + self._enter(self._now(take)) + self._partial_change(), admitted)

    def _utterances(self, spoken: Sequence[Spoken]) -> Result:
        result = Result([], {})
        for said in map(self._judged, spoken):
            if self.hands_free.admit(said):
                said_at = self.clock.wall_time(said.end)
                event = self._stamper.stamp(said.reading, said.start, said.end, self.time, said_at)
                if event.text and self._hindrances.box_empty:  # It shows a mouth after all.
                    result.events.extend(self._enter("ready"))
                result.events.append(event)
                result.spoken[event.id] = said
        return result

    def _judged(self, said: Spoken) -> Spoken:
        """With what the stream knows, and the recogniser does not."""
        if not self.hands_free.is_wake(said.reading):
            said = self.hands_free.within_hold(said)
        reading = said.reading
        if reading.text and not reading.words and self.clock.age(said.end) > MAX_AGE:
            reading = distrusted(reading, "too_late")
        elif reading.reason in _VAGUE and (status := self.mouths.status):
            if "too_dark" in status.hints:
                reading = replace(reading, reason="too_dark")
            elif "too_far" in status.hints:
                reading = replace(reading, reason="too_far")
        return replace(said, reading=self._hindrances.judge(reading, said.start - MAX_GAP))

    def _now(self, take: TakeSink | None) -> StateName:
        if self.paused and take is None:
            return "paused"
        if not self.mouths.has_mouth or self._hindrances.box_empty:
            return "no_face"
        if take is not None:
            return "speaking" if take.speaking else "ready"
        if not self.recogniser.speaking:
            return "ready" if self.hands_free.listening(self.time) else "asleep"
        begun_in_time = self._state == "speaking" or self.hands_free.listening(self.time)
        return "speaking" if begun_in_time else "asleep"

    def _enter(self, state: StateName) -> list[Event]:
        before, self._state = self._state, state
        return [] if state == before else [State(state, self.time)]

    def _partial_change(self) -> list[Event]:
        before, self._partial = self._partial, self.recogniser.so_far()
        # Once the speech has ended, its utterance replaces the partial text.
        if self._partial == before or self._state != "speaking":
            return []
        if self.hands_free.push_to_talk and not self.hands_free.listening(self.time):
            return []
        return [Partial(self._partial, self.time)]
