"""One stream of frames in, events out. It touches no disk, thread or lock."""

import logging
import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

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
    Wake,
)
from lipedge.core.frame import Frame
from lipedge.core.geometry import Box
from lipedge.core.sensitivity import PRIOR
from lipedge.crops.resample import Sample
from lipedge.pipeline import dialogue as inputs
from lipedge.pipeline.camera_faults import (
    FROZEN_PICTURE,
    FROZEN_WITH_MOUTH,
    FROZEN_WITHOUT_MOUTH,
    Freeze,
)
from lipedge.pipeline.clock import StreamClock
from lipedge.pipeline.dialogue import (
    Answered,
    Asking,
    Dialogue,
    Heard,
    Output,
    Report,
    Unreported,
    Woken,
)
from lipedge.pipeline.face_stream import MAX_GAP
from lipedge.pipeline.hindrances import Hindrances
from lipedge.pipeline.mouth_stream import MouthStream, Step
from lipedge.pipeline.speakers import Speakers
from lipedge.pipeline.tracking_status import DARK
from lipedge.recognisers.base import NOTHING, Listener, Recogniser, Spoken

log = logging.getLogger(__name__)

MAX_AGE = 2.5  # seconds from the end of a command, after which it is too late to obey

_ODD_STEPS = 10
_VAGUE: tuple[Reason, ...] = ("low_confidence", "unlike_any_phrase", "partial_match")


class TakeSink(Protocol):
    """Gets the mouth in place of the recogniser, while a take is recorded."""

    @property
    def speaking(self) -> bool: ...

    def push(self, frame: Frame, step: Step, *, mouth_seen: bool) -> None: ...

    def lose_camera(self, reason: str) -> None: ...


@dataclass(slots=True)
class Result:
    events: list[Event] = field(default_factory=list)
    heard: dict[str, Heard] = field(default_factory=dict)  # for each utterance, by its id
    answers: list[Answered] = field(default_factory=list)


@dataclass(slots=True)
class _Face:
    listener: Listener | None = None  # while its run of crops goes on
    box: Box | None = None
    hindrances: Hindrances = field(default_factory=Hindrances)
    runs: list[list[Sample]] = field(default_factory=lambda: [[]])  # only in a clip


class Pipeline:
    """Without a recogniser, the stream is only recorded."""

    def __init__(
        self,
        mouths: MouthStream,
        recogniser: Recogniser | None = None,
        dialogue: Dialogue | None = None,
    ) -> None:
        self.mouths, self.recogniser = mouths, recogniser
        self.dialogue = dialogue or Dialogue()
        self.speakers = Speakers()
        self.clock = StreamClock()
        self.button_down = False
        self.ignored = 0  # utterances that came while nobody was listening
        self.unreported: deque[Unreported] = deque(maxlen=100)  # the latest
        self.question_id: str | None = None  # of the last utterance that asked
        self._freeze = Freeze()
        self._stamper = UtteranceStamper()
        self._result = Result()  # what has come about since the last frame
        self._restart()

    def _restart(self) -> None:
        for part in (self.mouths, self.speakers, self.clock, self._freeze):
            part.reset()
        self.time = 0.0  # of the last frame
        self.idle = False  # whether nobody has been there for a while
        self._faces: dict[int, _Face] = {}
        self._speaker: int | None = None  # the face that the mouth stream follows
        self._resumed_at = -math.inf  # when listening began after a gap; infinite during one
        self._commands_changed_at = -math.inf
        self._frozen = 0.0
        self._box_empty = False  # whether a fixed box seems to show no mouth
        self._state: StateName | None = None
        self._partial: str | None = None
        self._odd_steps = 0
        self._after_cut = False

    @property
    def paused(self) -> bool:
        return isinstance(self.dialogue.state, inputs.Paused)

    @property
    def question(self) -> Asking | None:
        state = self.dialogue.state
        return state if isinstance(state, Asking) else None

    def reset(self) -> None:
        self._restart()
        self.tell(inputs.Forget())
        self._result.events.clear()

    def tell(self, event: inputs.Input) -> None:
        """Give the dialogue an input. What follows from it comes with the next result."""
        for output in self.dialogue.step(event, self.time):
            self._note(output)

    def take_result(self) -> Result:
        result, self._result = self._result, Result()
        return result

    def push(self, frame: Frame, take: TakeSink | None = None) -> Result:
        if frame.time < self.time - MAX_GAP:  # a new clock, on which old deadlines mean nothing
            self.tell(inputs.Forget())
            self.clock.reset()
            self.speakers.reset()
            self._commands_changed_at = -math.inf
        elif self._state is None:  # A question about a clip or an earlier stream ends here.
            self.tell(inputs.Forget())
        self._check_pace(frame.time - self.time)
        self.time = frame.time
        self.clock.tick(frame.time)
        if self.paused or take is not None:
            self.suspend()
        speaking = [
            id for id, face in self._faces.items() if face.listener and face.listener.speaking
        ]
        self.tell(inputs.Tick(self.button_down, speaking))
        was_frozen = self._frozen
        self._frozen = self._freeze.seconds(frame, live=bool(self.clock.live))
        if self._frozen and (self.mouths.has_mouth or self._state == "camera_lost"):
            return self._repeat(was_frozen, take)
        if self._frozen > FROZEN_WITHOUT_MOUTH:
            return self._lose_frozen_camera(take)
        step = self.mouths.push(
            frame, keep_face=take.speaking if take else self._speaker in speaking
        )
        self.idle, self._speaker = step.idle, step.face_id
        if self._after_cut and step.face_id is not None:
            self._after_cut = False
            self.tell(inputs.SamePerson(step.face_id))
        self.speakers.see(step, frame.time)
        self._box_empty = step.hindrance == "no_face"
        if take is not None:
            take.push(frame, step, mouth_seen=not self.mouths.missing)
        elif not self.paused and self.recogniser:
            self._listen(self.recogniser, step)
        return self._report(take)

    def suspend(self) -> None:
        """Drop the utterances under way. What is left of them will not be trusted."""
        self._faces.clear()
        self._resumed_at = math.inf
        self.tell(inputs.Forget())

    def note_changed_commands(self) -> None:
        """Speech that has ended may have been read with the old ones, so it is not obeyed."""
        self._commands_changed_at = self.time
        self.tell(inputs.CommandsChanged())

    def interrupt(self, reason: str, take: TakeSink | None = None) -> Result:
        """Frames have stopped coming, and may come again."""
        if take is not None:
            take.lose_camera(reason)
        self._end_speech(unseen=True)
        self.tell(inputs.Forget())  # Its time stands still now, so a question would stay open.
        self.mouths.interrupt()
        self._enter("camera_lost")
        return self.take_result()

    def flush(self) -> Result:
        """End the stream. A question about its last utterance can still be answered."""
        self._end_speech(unseen=self.mouths.missing)
        if self.question is None:
            self.tell(inputs.Forget())
        self._restart()
        return self.take_result()

    def cut(self) -> Result:
        """End one clip of a test. The dialogue goes on in the next, with the face that it shows."""
        self._end_speech(unseen=self.mouths.missing)
        time, state = self.time, self._state
        self._restart()
        self.time, self._state, self._after_cut = time, state, True
        return self.take_result()

    def read(self, frames: Iterable[Frame], name: str, *, addressed: bool = False) -> Reading:
        self.reset()
        try:
            runs = self.mouths.read_clip(frames, name, self._watch_clip)
        except NoFaceError:
            if self.mouths.clip_obstacle != "turned_away":
                raise
            runs = []
        # A face that is alone may have been lost, and found again under another id.
        faces = {id: face for id, face in self._faces.items() if self.speakers.company(id)}
        alone = _Face(None, self.mouths.clip_face, self.mouths.clip_hindrances, runs)
        faces = faces or {self._speaker or 0: alone}
        found = [heard for id, face in faces.items() if (heard := self._read_face(id, face))]
        heard = max(found, key=_clip_rank, default=Heard(NOTHING, 0.0, 0.0))
        reading = replace(self.dialogue.read_clip(heard, addressed=addressed), face=heard.box)
        self._restart()
        if reading.reason in _VAGUE and all(s.crop.mean() < DARK for run in runs for s in run):
            return replace(reading, reason="too_dark")
        return faces.get(heard.face, alone).hindrances.explain(reading)

    def _watch_clip(self, step: Step, now: float) -> None:
        self.speakers.see(step, now)
        self._speaker = self._speaker if step.face_id is None else step.face_id
        if step.warmed_up:
            self._faces.clear()
        for each in step.faces:
            face = self._faces.setdefault(each.id, _Face())
            face.box = (each.face and each.face.box) or face.box
            face.hindrances.note(each.hindrance, now)
            face.runs += [[]] if each.broken else []
            face.runs[-1] += each.samples

    def _read_face(self, id: int, face: _Face) -> Heard | None:
        spoken = Spoken((NOTHING,))
        if self.recogniser and any(face.runs):
            spoken = face.hindrances.weigh(self.recogniser.read(face.runs))
        heard = self.speakers.attribute(id, spoken, -math.inf)
        return heard and replace(heard, box=_pixel_box(face.box))

    def _repeat(self, was_frozen: float, take: TakeSink | None) -> Result:
        """A frame that only repeats the last counts as dropped."""
        if self._frozen > FROZEN_WITH_MOUTH or self._state == "camera_lost":
            return self._lose_frozen_camera(take)
        if was_frozen <= MAX_GAP < self._frozen:
            self._end_speech(unseen=True)
        return self._report(take)

    def _lose_frozen_camera(self, take: TakeSink | None) -> Result:
        if self._state != "camera_lost":
            log.warning("The camera repeats one picture. Nothing is read until it moves again.")
        return self.interrupt(FROZEN_PICTURE, take)

    def _end_speech(self, *, unseen: bool) -> None:
        for id, face in self._faces.items():
            self._finish(id, face, unseen=unseen)
        self._resumed_at = math.inf

    def _finish(self, id: int, face: _Face, *, unseen: bool) -> None:
        listener, face.listener = face.listener, None
        for spoken in listener.finish(end_unseen=unseen) if listener else ():
            self._hear(id, face, spoken)

    def _listen(self, recogniser: Recogniser, step: Step) -> None:
        """Each face has its own listener, so that one's talk does not hide another's command."""
        self._resumed_at = min(self._resumed_at, self.time)
        before = {} if step.warmed_up else self._faces
        self._faces = {each.id: before.get(each.id) or _Face() for each in step.faces}
        for each in step.faces:
            face = self._faces[each.id]
            face.box = each.face.box if each.face else face.box
            face.hindrances.note(each.hindrance, self.time)
            if each.broken:
                self._finish(each.id, face, unseen=True)
            for sample in each.samples:
                if face.listener is None:
                    unseen = each.broken or self.time - self._resumed_at < MAX_GAP
                    face.listener = recogniser.listen(start_unseen=unseen and not step.warmed_up)
                for spoken in face.listener.push(sample):
                    self._hear(each.id, face, spoken)

    def _hear(self, id: int, face: _Face, spoken: Spoken) -> None:
        if self.clock.age(spoken.end) > MAX_AGE and not spoken.recognitions[0].words:
            spoken = spoken.refused("too_late")
        elif spoken.end < self._commands_changed_at:
            spoken = spoken.refused("learning")
        spoken = face.hindrances.weigh(spoken, spoken.start - MAX_GAP)
        for part in self._around_wake_phrase(spoken):
            if (heard := self.speakers.attribute(id, part, part.start)) is None:
                self._note(Unreported(part.start, part.end, "other_face"))
                continue
            awaited = self.dialogue.awaited(id, part.start)
            continued = part.read_after(awaited) if awaited else None
            self.tell(replace(heard, continued=continued, box=_pixel_box(face.box)))

    def prepare(self, spoken: Spoken) -> None:
        """Ask for the readings that `_hear` will, so that they are cached. Any thread may call."""
        state = self.dialogue.state
        for part in self._around_wake_phrase(spoken):
            if isinstance(state, inputs.Awaiting):
                part.read_after(state.incomplete)

    def _around_wake_phrase(self, whole: Spoken) -> Sequence[Spoken]:
        """A command may follow the wake phrase sooner than the stillness that ends an utterance."""
        if (wake := self.dialogue.wake) is None:
            return [whole]

        def is_sure(spoken: Spoken, *, as_wake: bool) -> bool:
            found = (each for each in spoken.recognitions if wake.matches(each) == as_wake)
            return any(each.reading(PRIOR, self.dialogue.sensitivity).text for each in found)

        if not is_sure(whole, as_wake=False):
            for first, rest in whole.splits():
                if is_sure(first, as_wake=True) and (
                    is_sure(rest, as_wake=False) or not is_sure(whole, as_wake=True)
                ):
                    return [first, rest]
        return [whole]

    def _note(self, output: Output) -> None:
        match output:
            case Report(heard=heard, reading=reading, confirmed=confirmed):
                said_at = self.clock.wall_time(self.time if confirmed else heard.end)
                reading = replace(self._explained(reading, heard), face=heard.box)
                event = self._stamper.stamp(reading, heard.start, heard.end, self.time, said_at)
                if event.text and self._box_empty:  # It shows a mouth after all.
                    self._enter("ready")
                self._result.events.append(replace(event, confirmed=confirmed))
                self._result.heard[event.id] = heard
                self.question_id = event.id if reading.asks else self.question_id
            case Woken(heard=heard, until=until):
                wake = Wake(self.time, until, heard.recognition.profile, heard.box)
                self._result.events.append(wake)
            case Unreported(cause=cause):
                self.unreported.append(output)
                self.ignored += cause == "asleep" and output.end - output.start >= inputs.TWITCH
            case Answered():
                self._result.answers.append(output)

    def _explained(self, reading: Reading, heard: Heard) -> Reading:
        """With a reason that the stream knows, and the recogniser does not."""
        if reading.reason in _VAGUE and (status := self.mouths.status):
            for hint in ("too_dark", "too_far"):
                if hint in status.hints:
                    return replace(reading, reason=hint)
        face = self._faces.get(heard.face, _Face())
        return face.hindrances.explain(reading, heard.start - MAX_GAP)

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

    def _report(self, take: TakeSink | None) -> Result:
        self._enter(self._now(take))
        self._note_partial()
        return self.take_result()

    def _now(self, take: TakeSink | None) -> StateName:
        if self.paused and take is None:
            return "paused"
        if not self.mouths.has_mouth or self._box_empty:
            return "no_face"
        if take is not None:
            return "speaking" if take.speaking else "ready"
        for id, face in self._faces.items():
            begun_in_time = self._state == "speaking" or self.dialogue.listening(self.time, id)
            if face.listener and face.listener.speaking and begun_in_time:
                return "speaking"
        return "ready" if self.dialogue.listening(self.time) else "asleep"

    def _enter(self, state: StateName) -> None:
        before, self._state = self._state, state
        if state != before:
            self._result.events.append(State(state, self.time))

    def _note_partial(self) -> None:
        face = None if self._speaker is None else self._faces.get(self._speaker)
        so_far = face.listener.so_far() if face and face.listener else None
        before, self._partial = self._partial, so_far
        # Once the speech has ended, its utterance replaces the partial text.
        if so_far == before or self._state != "speaking":
            return
        if not self.dialogue.push_to_talk or self.dialogue.listening(self.time):
            self._result.events.append(Partial(so_far, self.time))


def _clip_rank(heard: Heard) -> tuple[bool, float, float]:
    """Of the faces in one clip: a command, or else the likeliest and longest speech."""
    reading = heard.recognition.reading()
    return (
        reading.text is not None and heard.may_command,
        reading.confidence,
        heard.end - heard.start,
    )


def _pixel_box(box: Box | None) -> PixelBox | None:
    return None if box is None else (box.left, box.top, box.width, box.height)
