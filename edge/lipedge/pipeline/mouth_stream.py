"""Frames in, each face's mouth crops out at a steady rate. Training and reading both use it."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lipedge.core.errors import NoFaceError
from lipedge.core.frame import Frame, Pixels
from lipedge.core.geometry import WIDE_ZOOM, Box, CropSize, Region
from lipedge.crops.resample import Sample
from lipedge.pipeline.active_speaker import ActiveSpeaker
from lipedge.pipeline.camera_faults import CameraWarmUp
from lipedge.pipeline.face_stream import FaceStream
from lipedge.pipeline.hindrances import Hindrance, Hindrances
from lipedge.pipeline.rolling_bands import BandFilter
from lipedge.pipeline.tracking_status import ADVICE, TrackingStatus, describe
from lipedge.tracking import Obstacle, TrackedFace, Tracker
from lipedge.tracking.crop import crop_face

log = logging.getLogger(__name__)

_LEAD = 0.8  # seconds that a new speaker is read from before their lips were seen to move
_IDLE = 3.0  # seconds without a face, after which a few frames a second are enough


class FaceStep(NamedTuple):
    """What one frame gave for one face in the region."""

    id: int
    samples: list[Sample]
    broken: bool  # as in `Step`
    face: TrackedFace | None = None  # None if it has just gone, or is lost for a moment
    hindrance: Hindrance | None = None


class Step(NamedTuple):
    """What one frame gave. Its first fields are for the face that speaks, as a take needs.

    When another face starts to speak, the samples are its recent past, so their times may go back.
    """

    samples: list[Sample]
    broken: bool  # the mouth went unseen between the earlier samples, if any, and the next
    fresh: bool = False  # the stream begins anew: the camera has warmed up, or another face speaks
    face: Box | None = None  # where the face that is being read is
    face_id: int | None = None
    obstacle: Obstacle | None = None  # why that face's mouth cannot be read
    idle: bool = False  # nobody has been in the region for a while
    hindrance: Hindrance | None = None
    faces: tuple[FaceStep, ...] = ()
    warmed_up: bool = False  # the frames before this one were a camera warming up


class StageTimes(NamedTuple):
    """Seconds that the last frame took, for `lipedge bench`."""

    track: float
    crop: float


@dataclass(slots=True)
class _Turn:
    """The part of a clip in which one person was read."""

    runs: list[list[Sample]] = field(default_factory=lambda: [[]])
    moving_frames: int = 0
    face: Box | None = None
    obstacle: Obstacle | None = None
    hindrances: Hindrances = field(default_factory=Hindrances)


class MouthStream:
    """Gives each face in the region a `FaceStream`, and follows the one that speaks."""

    def __init__(self, tracker: Tracker, size: CropSize, rate: float) -> None:
        self._tracker = tracker
        self._size = size
        self._rate = rate
        self.stage_times = StageTimes(0.0, 0.0)
        # What last hid the mouth, where the face last was, and what hindered the last clip. They
        # outlast `reset`.
        self.clip_obstacle: Obstacle | None = None
        self.clip_face: Box | None = None
        self.clip_hindrances = Hindrances()
        self._warn_of_no_face = True
        self._warm_up = CameraWarmUp()
        self._speaker = ActiveSpeaker()
        self.interrupt()

    @property
    def status(self) -> TrackingStatus | None:
        """What the last frame showed, or None before the first. Any thread may ask."""
        last = self._last
        return None if last is None else describe(*last)

    @property
    def has_mouth(self) -> bool:
        """Whether the speaker's run of crops goes on. It does through a gap that may be bridged."""
        stream = self._speaker_stream()
        return stream is not None and stream.running

    @property
    def missing(self) -> bool:
        """Whether the latest frames showed no mouth, for longer than a dropout."""
        stream = self._speaker_stream()
        return self._last is not None and (stream is None or stream.missing)

    def _speaker_stream(self) -> FaceStream | None:
        return None if self._speaker.id is None else self._streams.get(self._speaker.id)

    @property
    def region(self) -> Box | None:
        return self._tracker.region

    def set_region(self, region: Box | None) -> None:
        """Read only faces in this part of the picture, which is in the last frame's pixels."""
        if region and self._last and not region.fits(size := self._last[0].size):
            raise ValueError(f"the region {region} reaches outside the {size[0]}×{size[1]} picture")
        self._tracker.set_region(region)

    def reset(self) -> None:
        self._warm_up = CameraWarmUp()
        self._forget_faces()

    def _forget_faces(self) -> None:
        self._tracker.reset()
        self._speaker = ActiveSpeaker()
        self.interrupt()

    def interrupt(self) -> None:
        """The camera is lost. When it is back, the tracker still knows where the faces were."""
        self._bands = BandFilter()
        self._streams: dict[int, FaceStream] = {}  # by face
        self._began: float | None = None  # the time of the first frame
        self._present_at = 0.0  # when a face was last in the region
        self._last: (
            tuple[Frame, tuple[TrackedFace, ...], TrackedFace | None, Pixels | None] | None
        ) = None

    def push(self, frame: Frame, *, keep_face: bool = False) -> Step:
        """Take a stream's next frame. With `keep_face`, a face in view stays the one to read."""
        step = self._step(frame, keep_face)
        self.clip_obstacle = step.obstacle or self.clip_obstacle
        self.clip_face = step.face or self.clip_face
        if step.face_id is not None and step.obstacle != "no_mouth":
            self._warn_of_no_face = False
        elif self._warn_of_no_face and abs(frame.time - (self._began or 0)) >= _IDLE:
            self._warn_of_no_face = False
            log.warning("no face so far. %s", self._no_face_advice())
        return step

    def _step(self, frame: Frame, keep_face: bool) -> Step:
        began, now = time.perf_counter(), frame.time
        fresh = warmed_up = self._warm_up.ends(frame)
        if warmed_up:
            self._forget_faces()
        if self._began is None:
            self._began = self._present_at = now
        frame = self._bands.push(frame)
        faces = (_recorded_mouth(frame),) if frame.mouth_only else self._tracker.track(frame)
        tracked = time.perf_counter()

        inside = {face.id: face for face in faces if face.in_region}
        if inside:
            self._present_at = now
        each_face = self._advance(frame, faces, self._began)
        gaps = {each.id for each in each_face if each.broken}

        previous = self._speaker.id
        stays = previous in inside
        keep = keep_face if stays else self.has_mouth
        self._speaker.choose(list(inside.values()), now, keep=keep)
        face = None if self._speaker.id is None else inside.get(self._speaker.id)
        samples = self._streams[face.id].take() if face else []
        broken = self._speaker.id in gaps
        if face and previous not in (None, face.id):
            samples, start_seen = self._since_speech_began(samples, face.id, now)
            fresh = stays and start_seen and previous not in gaps
            broken = not fresh

        self._last = frame, faces, face, self._streams[face.id].crop if face else None
        self.stage_times = StageTimes(tracked - began, time.perf_counter() - tracked)
        box, id, obstacle = (face.box, face.id, face.obstacle) if face else (None, None, None)
        idle = face is None and abs(now - self._present_at) >= _IDLE
        hindrance = self._hindrance(face)
        return Step(
            samples, broken, fresh, box, id, obstacle, idle, hindrance, each_face, warmed_up
        )

    def _hindrance(self, face: TrackedFace | None) -> Hindrance | None:
        if face and self._streams[face.id].bridged:
            return "brief_cover"
        if self._bands.active:  # What is left of them may be why no mouth is seen.
            return "unsteady_light"
        if face and face.obstacle == "no_mouth":
            return "no_face"
        return "turned_away" if face and face.obstacle == "turned_away" else None

    def _advance(
        self, frame: Frame, faces: Sequence[TrackedFace], began: float
    ) -> tuple[FaceStep, ...]:
        """Give each stream its part of a frame."""
        steps, absent, self._streams = [], self._streams, {}
        for face in faces:
            stream = absent.pop(face.id, None)
            if face.in_region:
                stream = self._streams[face.id] = stream or FaceStream(self._rate, began)
                crop = crop_face(frame, face, self._size)
                broken = stream.push(crop, frame.time, hidden=crop is None)
                steps.append(FaceStep(face.id, stream.newest, broken, face, self._hindrance(face)))
            elif stream:
                steps.append(FaceStep(face.id, [], stream.end()))
        for id, stream in absent.items():
            steps.append(FaceStep(id, [], stream.push(None, frame.time)))
            if stream.running:
                self._streams[id] = stream
        return tuple(steps)

    def _since_speech_began(
        self, samples: list[Sample], face: int, now: float
    ) -> tuple[list[Sample], bool]:
        """A new speaker's samples from just before the speech, and whether they hold its start."""
        spoke = self._speaker.speech_start(face)
        start, first = now if spoke is None else spoke, samples[0].time if samples else math.inf
        start_seen = first <= start - _LEAD / 2 or first == self._began
        return [sample for sample in samples if sample.time >= start - _LEAD], start_seen

    def read_clip(
        self, frames: Iterable[Frame], name: str, watch: Callable[[Step, float], None] | None = None
    ) -> list[list[Sample]]:
        """Return the runs of samples of whoever speaks most in a clip. Any run may be empty.

        The mouth went unseen between each run and the next. `name` is for error messages. `watch`
        is given each frame's step and time.
        """
        self.reset()
        turns, count = [_Turn()], 0
        for frame in frames:
            count += 1
            previous = self._speaker.id
            step = self._step(frame, keep_face=False)
            if watch:
                watch(step, frame.time)
            faces = {face.id: face for face in self._last[1]} if self._last else {}
            if previous in faces and step.face_id not in (None, previous):
                turns.append(_Turn())
            elif step.fresh:
                turns = [_Turn()]
            turn = turns[-1]
            if step.broken:
                turn.runs.append([])
            turn.runs[-1] += step.samples
            turn.face, turn.obstacle = step.face or turn.face, step.obstacle or turn.obstacle
            turn.hindrances.note(step.hindrance, frame.time)
            turn.moving_frames += step.face_id is not None and faces[step.face_id].lips_moving
        if self.missing:
            turns[-1].runs.append([])
        self.reset()
        turn = max(reversed(turns), key=lambda turn: turn.moving_frames)
        self.clip_face, self.clip_obstacle = turn.face, turn.obstacle
        self.clip_hindrances = turn.hindrances
        if not any(turn.runs):
            raise self.no_mouth_error(name, count)
        return turn.runs

    def no_mouth_error(self, name: str, frames: int) -> NoFaceError:
        """For a video that never showed a mouth."""
        if self.clip_obstacle:
            return NoFaceError(f"no mouth to read in {name}. {ADVICE[self.clip_obstacle]}")
        return NoFaceError(f"no face in {name} ({frames} frames). {self._no_face_advice()}")

    def _no_face_advice(self) -> str:
        if self.clip_obstacle == "no_mouth":
            return ADVICE["no_mouth"]
        if self.region is not None:
            return f"Only faces whose middle is in the region {self.region} are read."
        return "If the picture shows only the mouth, add --mouth full."


def _recorded_mouth(frame: Frame) -> TrackedFace:
    width, height = frame.size
    return TrackedFace(
        0, None, Region(width / 2, height / 2, width * WIDE_ZOOM, height * WIDE_ZOOM)
    )
