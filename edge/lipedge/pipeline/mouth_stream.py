"""Frames in, the speaker's mouth crops out at a steady rate. Training and reading both use it."""

import logging
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from lipedge.core.errors import NoFaceError
from lipedge.core.frame import Frame, Pixels
from lipedge.core.geometry import WIDE_ZOOM, Box, CropSize, Region
from lipedge.crops.resample import Resampler, Sample
from lipedge.pipeline.camera_faults import CameraWarmUp
from lipedge.pipeline.speakers import ActiveSpeaker
from lipedge.pipeline.tracking_status import ADVICE, TrackingStatus, describe
from lipedge.tracking import Obstacle, TrackedFace, Tracker
from lipedge.tracking.crop import crop_face

log = logging.getLogger(__name__)

# Seconds without a mouth that are blended over. Across a longer gap, whole words would be made up.
MAX_GAP = 0.35
# Shorter when the mouth is covered or turned away, because the frames on either side are bad too.
_MAX_HIDDEN = 0.11

_HISTORY = 4.0  # seconds of crops that are kept for each face that is not being read
_LEAD = 0.8  # seconds of them that are read from before its lips were seen to move
_IDLE = 3.0  # seconds without a face, after which a few frames a second are enough


@dataclass(frozen=True, slots=True)
class Step:
    """What one frame gave.

    When another face starts to speak, the samples are its recent past, so their times may go back.
    """

    samples: list[Sample]
    broken: bool  # the mouth went unseen between the earlier samples, if any, and the next
    fresh: bool = False  # the stream begins anew: the camera has warmed up, or another face speaks
    face: Box | None = None  # where the face that is being read is
    face_id: int | None = None
    obstacle: Obstacle | None = None  # why that face's mouth cannot be read
    idle: bool = False  # nobody has been in the region for a while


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


class MouthStream:
    def __init__(self, tracker: Tracker, size: CropSize, rate: float) -> None:
        self._tracker = tracker
        self._size = size
        self._resampler = Resampler(rate)
        self.stage_times = StageTimes(0.0, 0.0)
        # What last hid the mouth, and where the face last was. Both outlast `reset`.
        self.clip_obstacle: Obstacle | None = None
        self.clip_face: Box | None = None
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
        return self._seen is not None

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
        self._resampler.reset()
        self._began: float | None = None
        self._seen: float | None = None  # when a mouth was last seen, within this unbroken run
        self._present_at = 0.0  # when a face was last in the region
        self._histories: dict[int, deque[tuple[Pixels, float]]] = {}  # crops and times, by face
        self.missing = False  # whether the last frame showed no mouth
        self._last: (
            tuple[Frame, tuple[TrackedFace, ...], TrackedFace | None, Pixels | None] | None
        ) = None

    def push(self, frame: Frame, *, keep_face: bool = False) -> Step:
        """Take a stream's next frame. With `keep_face`, a face in view stays the one to read."""
        step = self._step(frame, keep_face)
        self.clip_obstacle = step.obstacle or self.clip_obstacle
        self.clip_face = step.face or self.clip_face
        if step.face_id is not None:
            self._warn_of_no_face = False
        elif step.idle and self._warn_of_no_face:
            self._warn_of_no_face = False
            log.warning("no face so far. %s", self._no_face_advice())
        return step

    def _step(self, frame: Frame, keep_face: bool) -> Step:
        began, now = time.perf_counter(), frame.time
        if fresh := self._warm_up.ends(frame):
            self._forget_faces()
        if self._began is None:
            self._began = self._present_at = now
        faces = (_recorded_mouth(frame),) if frame.mouth_only else self._tracker.track(frame)
        tracked = time.perf_counter()

        inside = {face.id: face for face in faces if face.in_region}
        if inside:
            self._present_at = now
        previous = self._speaker.id
        stays = previous in inside
        left_region = not stays and any(face.id == previous for face in faces)
        broken = self._seen is not None and (
            left_region or _too_long(now - self._seen, inside.get(previous or 0))
        )
        bridging = self._seen is not None and not broken and not stays
        self._speaker.choose(list(inside.values()), now, keep=bridging or (keep_face and stays))
        face = None if self._speaker.id is None else inside.get(self._speaker.id)
        self._remember(frame, [other for other in inside.values() if other is not face], face)

        switched = previous not in (None, self._speaker.id)
        if broken or switched:
            self._resampler.reset()
            self._seen = None
        samples: list[Sample] = []
        if face and switched:
            samples, start_seen = self._replay(face.id, now)
            fresh = stays and start_seen and not broken
            broken = not fresh
        elif face and face.mouth:
            broken |= self.missing and self._seen is None

        crop = crop_face(frame, face, self._size) if face else None
        self.missing = crop is None
        if crop is not None:
            self._seen = now
            samples += self._resampler.push(crop, now)
        self._last = frame, faces, face, crop
        self.stage_times = StageTimes(tracked - began, time.perf_counter() - tracked)
        if face is None:
            return Step(samples, broken, fresh, idle=abs(now - self._present_at) >= _IDLE)
        return Step(samples, broken, fresh, face.box, face.id, face.obstacle)

    def _remember(self, frame: Frame, others: list[TrackedFace], read: TrackedFace | None) -> None:
        """Keep the latest unbroken run of crops of each face that is not being read."""
        faces = {face.id: face for face in (*others, read) if face}
        for id, history in list(self._histories.items()):
            if _too_long(frame.time - history[-1][1], faces.get(id)):
                del self._histories[id]
        for face in others:
            if (crop := crop_face(frame, face, self._size)) is not None:
                history = self._histories.setdefault(face.id, deque())
                history.append((crop, frame.time))
                while abs(frame.time - history[0][1]) > _HISTORY:
                    history.popleft()

    def _replay(self, face: int, now: float) -> tuple[list[Sample], bool]:
        """A face's samples from before it spoke, and whether they surely hold the start."""
        history = self._histories.pop(face, None)
        if history is None:
            return [], False
        spoke = self._speaker.speech_start(face)
        start, first = now if spoke is None else spoke, history[0][1]
        crops = (each for each in history if each[1] >= start - _LEAD)
        samples = [sample for each in crops for sample in self._resampler.push(*each)]
        return samples, first <= start - _LEAD / 2 or first == self._began

    def read_clip(self, frames: Iterable[Frame], name: str) -> list[list[Sample]]:
        """Return the runs of samples of whoever speaks most in a clip. Any run may be empty.

        The mouth went unseen between each run and the next. `name` is for error messages.
        """
        self.reset()
        turns, count = [_Turn()], 0
        for frame in frames:
            count += 1
            previous = self._speaker.id
            step = self._step(frame, keep_face=False)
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
            turn.moving_frames += step.face_id is not None and faces[step.face_id].lips_moving
        if self.missing:
            turns[-1].runs.append([])
        self.reset()
        turn = max(reversed(turns), key=lambda turn: turn.moving_frames)
        self.clip_face, self.clip_obstacle = turn.face, turn.obstacle
        if not any(turn.runs):
            raise self.no_mouth_error(name, count)
        return turn.runs

    def no_mouth_error(self, name: str, frames: int) -> NoFaceError:
        """For a video that never showed a mouth."""
        if self.clip_obstacle:
            return NoFaceError(f"no mouth to read in {name}. {ADVICE[self.clip_obstacle]}")
        return NoFaceError(f"no face in {name} ({frames} frames). {self._no_face_advice()}")

    def _no_face_advice(self) -> str:
        if self.region is not None:
            return f"Only faces whose middle is in the region {self.region} are read."
        return "If the picture shows only the mouth, add --mouth full."


def _too_long(gap: float, face: TrackedFace | None) -> bool:
    return abs(gap) > (_MAX_HIDDEN if face and face.obstacle else MAX_GAP)


def _recorded_mouth(frame: Frame) -> TrackedFace:
    width, height = frame.size
    return TrackedFace(
        0, None, Region(width / 2, height / 2, width * WIDE_ZOOM, height * WIDE_ZOOM)
    )
