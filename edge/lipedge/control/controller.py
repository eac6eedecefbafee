"""The one owner of a reader's live state, and the only loop over a source."""

import logging
import math
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, TypeVar

from lipedge.control import commands
from lipedge.control.active_profiles import ActiveProfile, ActiveProfiles, ProfilePoller
from lipedge.control.command_queue import STOPPED, CommandQueue
from lipedge.control.commands import CommandError, Message
from lipedge.control.corrections import correct, uncorrect
from lipedge.control.health import HealthCounters
from lipedge.control.history import History, HistoryLine
from lipedge.control.renames import note_rename
from lipedge.control.takes import TakeRecorder, clip_take
from lipedge.control.teaching import (
    FreezeDetector,
    TakePlan,
    TakeProgress,
    Teaching,
)
from lipedge.control.top_up import NearMisses, TopUp
from lipedge.core.errors import EngineError, TakeError
from lipedge.core.events import Event, PixelBox, Reading, Stats, Utterance
from lipedge.core.frame import Frame, Pixels
from lipedge.core.sensitivity import threshold_for
from lipedge.pipeline import dialogue
from lipedge.pipeline.camera_faults import FROZEN_PICTURE
from lipedge.pipeline.pipeline import Pipeline, Result
from lipedge.pipeline.tracking_status import TrackingStatus
from lipedge.profiles import Contents, Profile
from lipedge.profiles.values import find_context
from lipedge.recognisers.phrases.index import LearntProfile
from lipedge.recognisers.phrases.review import Review, review_profile
from lipedge.recognisers.segments import AnswerThread
from lipedge.sources import Outage, Source
from lipedge.tracking.choice import parse_region
from lipedge.tracking.fixed import seat_around

log = logging.getLogger(__name__)

# All in seconds.
MAX_PRESS = 30.0  # A sender that dies with the button down must not leave the reader listening.
REHEARSAL_GRACE = 120.0  # that a rehearsal outlasts its sender's connection
_HEAD_START = 3.0  # that a camera's first frame waits for the profiles to be learnt

_Saved = TypeVar("_Saved")


class Output(Protocol):
    def after_frame(self, events: Sequence[Event]) -> None:
        """Also called a few times a second while the camera is lost. It must never wait."""


@dataclass(frozen=True, slots=True)
class Question:
    """The open question, "Did you mean ...?"."""

    id: str  # of the utterance that asked
    choices: tuple[str, ...]  # one text, or two that were too close
    addressed: bool  # Only then may it be spoken, or shown to others.


@dataclass(frozen=True, slots=True)
class Status:
    """A controller's state at one moment, for the outputs to show."""

    paused: bool  # by a command, as against a rehearsal
    push_to_talk: bool
    wake: str | None  # as the phrase is named now
    sensitivity: float
    region: PixelBox | None
    profiles: tuple[str, ...]  # the active ones; takes go to the first
    learning: bool  # whether the newest takes are still being learnt
    learnt_percent: int | None  # of those, once that has taken long enough to be worth showing
    pressed_by: frozenset[Hashable]  # senders
    rehearsing: frozenset[Hashable]  # senders
    ignored: int  # utterances that came while asleep
    take: TakeProgress | None
    top_up: TopUp | None
    question: Question | None
    learns: bool  # from the answers to questions
    context: str | None
    contexts: tuple[str, ...]  # that the commands name


class Controller:
    """One thread drives it. Any thread may `send` commands and read the properties."""

    def __init__(
        self, pipeline: Pipeline, profiles: ActiveProfiles | None = None, *, learns: bool = True
    ) -> None:
        self.pipeline, self.dialogue = pipeline, pipeline.dialogue
        self.profiles = profiles
        self.paused = False
        self.learns = learns
        self.context: str | None = None
        self.model_commands: Contents | None = None  # the command set that limits a model
        self.disk = ThreadPoolExecutor(1, "lipedge-disk")  # for all that a frame must not wait for
        self._answers = AnswerThread(ThreadPoolExecutor(1, "lipedge-answers"), pipeline.prepare)
        self.teaching = Teaching(self.disk)
        self.history = History()
        self.health = HealthCounters()
        self.latest: Frame | Outage | None = None  # what the source last gave
        # For a tool with commands of its own: what obeys each family of them, given the sender too.
        self.handlers: dict[type[Message], Callable[[Any, Hashable], object]] = {}
        self._queue = CommandQueue()
        self._poller = ProfilePoller(self.disk, self.history)
        self._button_presses, self._rehearsals = _ExpiringSet(), _ExpiringSet()
        self._just_pressed = False  # since the last frame, however briefly
        self._wake_lost = False
        self._near_misses = NearMisses()
        # The profiles, and their indexes, that the recogniser is using.
        self._members: tuple[ActiveProfile, ...] = profiles.members if profiles else ()
        self._learnt: tuple[LearntProfile, ...] = ()

    # From any thread

    def send(self, command: Message, sender: Hashable = None) -> Future[Any]:
        """Start on a command before the next frame. The future gets its result, or its error.

        `sender` is any value that stands for the one who asks, such as a page or a broker.
        """
        return self._queue.put(command, sender)

    @property
    def status(self) -> Status:
        learnt = self.profiles.learnt if self.profiles else ()
        return Status(
            paused=self.paused or self._wake_lost,
            push_to_talk=self.dialogue.push_to_talk,
            wake=self.wake,
            sensitivity=self.sensitivity,
            region=self.region,
            profiles=tuple(each.name for each in learnt),
            learning=not all(each.current for each in learnt),
            learnt_percent=self.profiles.learnt_percent if self.profiles else None,
            pressed_by=self._button_presses.members,
            rehearsing=self._rehearsals.members,
            ignored=self.pipeline.ignored,
            take=self.teaching.progress,
            top_up=self._near_misses.offer,
            question=self.question,
            learns=self.learns,
            context=self.context,
            contexts=self.contexts,
        )

    @property
    def command_sets(self) -> list[Contents]:
        """Each active profile's commands, or those that a model is limited to."""
        if self.profiles:
            return [each.contents for each in self.profiles.learnt]
        return [self.model_commands] if self.model_commands else []

    @property
    def contexts(self) -> tuple[str, ...]:
        return tuple(sorted({name for each in self.command_sets for name in each.contexts}))

    def set_context(self, name: str | None) -> None:
        """An unknown name still ends the old context, so that its commands are not left active."""
        try:
            self.context = find_context(name, self.contexts)
        except ValueError as error:
            self.context = None
            raise CommandError(str(error)) from error

    @property
    def sensitivity(self) -> float:
        return self.dialogue.sensitivity

    @property
    def wake(self) -> str | None:
        """With several profiles that each have their own, the first one's."""
        wake = self.profiles.wake_phrase if self.profiles else self.dialogue.wake
        return wake.text if wake else None

    @property
    def question(self) -> Question | None:
        if (asking := self.pipeline.question) is None:
            return None
        choices = tuple(each.text for each in asking.choices)
        return Question(self.pipeline.question_id or "", choices, asking.addressed)

    @property
    def region(self) -> PixelBox | None:
        box = self.pipeline.mouths.region
        return None if box is None else (box.left, box.top, box.width, box.height)

    @property
    def tracking(self) -> TrackingStatus | None:
        return self.pipeline.mouths.status

    @property
    def outage(self) -> str | None:
        """Why there are no frames to read just now."""
        if isinstance(latest := self.latest, Outage):
            return latest.reason
        return FROZEN_PICTURE if self.health.state == "camera_lost" else None

    def lines(self, after: str | None = None) -> list[HistoryLine]:
        """The active profiles' history, since the utterance with this id if that is still kept."""
        return self.history.of(self.profiles.paths if self.profiles else frozenset(), after)

    def taught(self) -> ActiveProfiles:
        if self.profiles is None:
            raise CommandError("a trained model cannot be taught. Run without --model.")
        return self.profiles

    # On the reading thread

    def run(self, source: Source, outputs: Sequence[Output] = ()) -> Iterator[list[Event]]:
        """Each frame's events, until the source ends. The outputs get them first."""
        for events in self._steps(source):
            for output in outputs:
                output.after_frame(events)
            yield events

    def push(self, frame: Frame | Outage) -> list[Event]:
        self._before_frame()
        take = self.teaching if self.teaching.active else None
        self.latest = frame
        if isinstance(frame, Outage):
            return self._record(self.pipeline.interrupt(frame.reason, take))
        if take:
            take.freeze.push(frame)
        return self._record(self.pipeline.push(frame, take))

    def flush(self) -> list[Event]:
        self._run_commands()
        if not self.pipeline.clock.live and not self.pipeline.paused and not self.teaching.active:
            self.learn()
        result = self.pipeline.flush()
        self._poller.reset()
        return self._record(result)

    def read(self, frames: Iterable[Frame], name: str, *, addressed: bool = False) -> Reading:
        """Read a clip, after learning from any answer to a question about the last one."""
        self._require_open()
        self._settle()
        self.disk.submit(int).result()  # Its one thread has then stored that answer.
        self.learn()
        return self.pipeline.read(frames, name, addressed=addressed)

    def review(self, name: str | None = None) -> Review:
        """Of an active profile, by default the first. Any thread may ask, and waits for it."""
        profiles = self.taught()
        learnt = profiles.named(name).learner.wait()
        return review_profile(
            learnt, profiles.recogniser.calibration, threshold_for(self.sensitivity)
        )

    def reset(self) -> None:
        self.pipeline.reset()
        self._poller.reset()

    def learn(self, seconds: float | None = None) -> None:
        """Wait until the profiles are learnt as they are now, or for about this long."""
        if self.profiles:
            self.profiles.wait(seconds)
            self._follow(self.profiles)

    def start_take(
        self, plan: TakePlan, save: Callable[[Pixels], _Saved], owner: Hashable
    ) -> Future[_Saved]:
        """Record the next frames as a take, in place of reading them."""
        capture = partial(TakeRecorder, self.taught().recogniser.extractor)
        outcome = self.teaching.start(capture, plan, save, owner)
        self.pipeline.suspend()
        return outcome

    def take_from(self, frames: Iterable[Frame], name: str) -> Pixels:
        """The mouth crops of a clip's speech. Any stream under way is forgotten."""
        extractor, mouths = self.taught().recogniser.extractor, self.pipeline.mouths
        self.reset()
        freeze = FreezeDetector()
        runs = mouths.read_clip(freeze.watch(frames), name)
        try:
            return clip_take(runs, extractor, name, mouths.clip_obstacle)
        except TakeError as error:
            if freeze.frozen:
                raise TakeError(f"no take in {name}. {FROZEN_PICTURE}") from error
            raise

    def use_profiles(self, profiles: Sequence[Profile]) -> None:
        """Like the command, but it waits for the disk, and takes any profiles."""
        self._require_open()
        self.disk.submit(self.taught().use, profiles).result()
        self._follow(self.taught())

    def use_wake(self, text: str) -> None:
        """Like the command, but it waits for the disk."""
        self._adjustable().set_wake(text)
        self._follow(self.taught())

    def set_region(self, box: PixelBox | None) -> None:
        try:
            self.pipeline.mouths.set_region(parse_region(box))
        except ValueError as error:
            raise CommandError(str(error)) from error
        self.pipeline.suspend()

    def set_sensitivity(self, sensitivity: float) -> None:
        try:
            threshold_for(sensitivity)
        except ValueError as error:
            raise CommandError(str(error)) from error
        self.dialogue.sensitivity = sensitivity

    def close(self) -> None:
        """A take that is being saved is finished first, and so is learning from an answer."""
        if self.pipeline.question and not self._queue.closed:
            self._settle()
        self._queue.close()
        if progress := self.teaching.progress:
            self.teaching.cancel(progress.owner, STOPPED)
        self.disk.shutdown()
        self._answers.executor.shutdown(cancel_futures=True)
        if self.profiles:
            self.profiles.close()

    def _steps(self, source: Source) -> Iterator[list[Event]]:
        self.reset()
        frames, seconds = 0, 0.0
        if not self.paused:
            self.learn(_HEAD_START if source.live else None)
        self.pipeline.clock.live = source.live
        try:
            for frame in source.watch():
                started = time.perf_counter()
                events = self.push(frame)
                if isinstance(frame, Frame):
                    frames, seconds = frames + 1, frame.time
                    self.health.count_frame(time.perf_counter() - started, source.dropped)
                    source.idle = source.live and self.pipeline.idle
                yield events
            self._queue.run(self._obey)
            if self.teaching.speaking and (progress := self.teaching.progress):
                self.teaching.end(progress.owner)  # A recording may stop right after its last word.
            last = self.flush()
            if self.pipeline.question:  # Whoever gets these events may answer it.
                yield last
                last = self._settle()
            yield [*last, Stats(frames, source.dropped, seconds)]
        finally:
            self.pipeline.clock.live = None

    def _before_frame(self) -> None:
        self._require_open()
        self._run_commands()
        self._button_presses.expire()
        self._rehearsals.expire()
        self.pipeline.button_down = bool(self._button_presses) or self._just_pressed
        self._just_pressed = False
        self._pass_on_pause()
        if self.profiles and not self.teaching.active:
            paced = self.pipeline.clock.paced
            self.profiles.recogniser.thread = self._answers if paced else None
            if paced:
                self._poller.before_live_frame(self.profiles)
            elif not self.pipeline.paused:
                self._poller.before_recorded_frame(self.profiles)
        if self.profiles:
            self._follow(self.profiles)
            self._pass_on_pause()

    def _require_open(self) -> None:
        if self._queue.closed:
            raise EngineError("the reader is closed")

    def _run_commands(self) -> None:
        self._queue.run(self._obey)
        self._pass_on_context()

    def _pass_on_context(self) -> None:
        if (context := self.context) != self.dialogue.context:
            self.pipeline.tell(dialogue.Context(context))

    def _pass_on_pause(self) -> None:
        paused = self.paused or self._wake_lost or bool(self._rehearsals)
        if paused != self.pipeline.paused:
            self.pipeline.tell(dialogue.Pause(paused))

    def _settle(self) -> list[Event]:
        """Obey the waiting commands, when no frame is coming."""
        self._run_commands()
        return self._record(self.pipeline.take_result())

    def _follow(self, profiles: ActiveProfiles) -> None:
        """Pass on to the pipeline whatever other threads have changed in the profiles."""
        while profiles.retired:
            self.disk.submit(profiles.retired.popleft().learner.close)
        if (members := profiles.members) is not self._members:
            self._members = members
            self._poller.reset()
            self._near_misses.dismiss()
            self.pipeline.suspend()
        self.health.profile_problem = profiles.problem
        learnt = tuple(member.learner.latest for member in members)
        if list(map(id, learnt)) != list(map(id, self._learnt)):
            before, self._learnt = {each.name: each.contents for each in self._learnt}, learnt
            if not all(each.contents.keeps(before.get(each.name, Contents())) for each in learnt):
                self.pipeline.note_changed_commands()
            profiles.recogniser.use(learnt)
            self.pipeline.speakers.profiles = learnt
            self.dialogue.wake = wake = profiles.wake_phrase
            was_lost, self._wake_lost = self._wake_lost, wake is not None and not wake.phrases
            if self._wake_lost and not was_lost:
                log.warning("no active profile has the wake phrase any more, so lipedge is paused")
            self._near_misses.update(learnt)

    def _record(self, result: Result) -> list[Event]:
        """Add a frame's events to the history and the counters, and learn from its answers."""
        for event in result.events:
            if isinstance(event, Utterance):
                heard = result.heard[event.id]
                found = heard.recognition
                # Among several people, only a sure reading tells whose it was.
                paths = frozenset(
                    member.profile.path
                    for member in self._members
                    if not event.text or member.profile.name == event.profile
                )
                ids = {
                    each.text: each.phrases[0] for each in found.guesses if len(each.phrases) == 1
                }
                self.history.add(HistoryLine(event, paths, heard.crops, ids, heard.owner))
                self._near_misses.note(event, found.best, self._learnt)
        for answered in result.answers if self.learns else ():
            for member, learnt in zip(self._members, self._learnt, strict=False):
                if answered.heard.familiar and member.profile.name == answered.heard.owner:
                    self.disk.submit(member.learn, answered, learnt.contents)
        self.health.count_events(result.events)
        self.health.ignored = self.pipeline.ignored
        return result.events

    def _obey(self, command: Message, sender: Hashable) -> object:
        """Return the command's result, or a future of it if that needs the disk or more frames."""
        match command:
            case commands.Pause() | commands.SetMode(mode="paused"):
                self.paused = True
            case commands.Resume():
                self._resume()
            case commands.SetMode(mode=mode):
                self.dialogue.push_to_talk = mode == "push"
                self._resume()
            case commands.Press():
                self._press(sender, MAX_PRESS)
            case commands.Hold():
                self._press(sender, math.inf)
            case commands.Release():
                self._button_presses.discard(sender)
            case commands.Yes() | commands.No():
                self._answer(commands.Answer(yes=isinstance(command, commands.Yes)))
            case commands.Answer():
                self._answer(command)
            case commands.SetLearning(on=on):
                self.learns = on
            case commands.Rehearse(on=on):
                (self._rehearsals.add if on else self._rehearsals.discard)(sender)
            case commands.Disconnect():
                self._button_presses.discard(sender)
                self.teaching.cancel(sender, "the connection was lost")
                if sender in self._rehearsals.members:
                    self._rehearsals.add(sender, REHEARSAL_GRACE)
            case commands.SetContext(name=name):
                self.set_context(name)
            case commands.SetSensitivity(level=level):
                self.set_sensitivity(level)
            case commands.SetRegion(box=box):
                self.set_region(box)
            case commands.ChooseFace(face=face):
                self.set_region(self._seat_of(face))
            case commands.SetWake(text=text):
                return self.disk.submit(self._adjustable().set_wake, text or "")
            case commands.RecordTake(phrase=phrase, profile=name):
                save = partial(self.taught().named(name).editor.add_take, phrase)
                return self.start_take(command.plan, save, sender)
            case commands.EndTake(at_rest=at_rest):
                self.teaching.end(sender, at_rest=at_rest, now=self.pipeline.time)
            case commands.CancelTake():
                self.teaching.cancel(sender)
            case commands.Correct():
                return self.disk.submit(correct, self.history, self.taught(), command)
            case commands.Uncorrect():
                return self.disk.submit(uncorrect, self.history, self.taught(), command)
            case commands.ClearHistory():
                self.history.clear(self.profiles.paths if self.profiles else frozenset())
            case commands.DismissTopUp():
                self._near_misses.dismiss()
            case commands.ProfileCommand():
                self.teaching.require_idle()
                return self.disk.submit(self._change_profiles, self.taught(), command)
            case commands.ImportProfile(file=file, name=name):
                return self.disk.submit(self.taught().folder.import_file, file, name)
            case commands.Edit(profile=name):
                return self.disk.submit(self.taught().named(name).edit, command)
            case _:
                (handler,) = (f for kind, f in self.handlers.items() if isinstance(command, kind))
                return handler(command, sender)
        return None

    def _answer(self, answer: commands.Answer) -> None:
        self._pass_on_pause()
        self._pass_on_context()
        question = self.question
        if question is None or answer.question not in (None, question.id):
            raise CommandError("that question is no longer open. Say the command again.")
        if answer.text not in (None, *question.choices):
            raise CommandError("that was not asked")
        self.pipeline.tell(dialogue.Answer(answer.yes, answer.text))

    def _resume(self) -> None:
        self.paused = False
        self._rehearsals.expire(REHEARSAL_GRACE)  # those of senders that have disconnected

    def _press(self, sender: Hashable, seconds: float) -> None:
        self._button_presses.add(sender, seconds)
        self._just_pressed = True

    def _adjustable(self) -> ActiveProfiles:
        if self.profiles is None:
            raise CommandError("with a trained model, set that with an option of `lipedge run`")
        return self.profiles

    def _seat_of(self, face_id: int) -> PixelBox:
        tracking = self.tracking
        for face in tracking.faces if tracking else ():
            if face.id == face_id and face.box and tracking and tracking.size:
                seat = seat_around(face.box, tracking.size)
                return seat.left, seat.top, seat.width, seat.height
        raise CommandError("that face has gone. Tap it again.")

    # On the disk's thread

    def _change_profiles(self, profiles: ActiveProfiles, command: commands.ProfileCommand) -> None:
        match command:
            case commands.UseProfiles(names=names):
                profiles.use_named(names)
            case commands.CreateProfile(name=name):
                profiles.create(name)
            case commands.RenameProfile(name=name, to=to):
                old, new = profiles.rename(name, to), profiles.folder.own_path(to)
                self.history.rename_profile(old, new)
                note_rename(old, new)
            case commands.DeleteProfile(name=name):
                self.history.remove_profile(old := profiles.delete(name))
                note_rename(old, None)


class _ExpiringSet:
    """Senders, each until its deadline. One thread changes it, and any may read `members`."""

    def __init__(self) -> None:
        self._deadlines: dict[Hashable, float] = {}

    @property
    def members(self) -> frozenset[Hashable]:
        return frozenset(self._deadlines)

    def __bool__(self) -> bool:
        return bool(self._deadlines)

    def add(self, sender: Hashable, seconds: float = math.inf) -> None:
        self._deadlines = self._deadlines | {sender: time.monotonic() + seconds}

    def discard(self, sender: Hashable) -> None:
        self._deadlines = {each: end for each, end in self._deadlines.items() if each != sender}

    def expire(self, seconds_ahead: float = 0.0) -> None:
        """Drop those whose deadline has passed, or comes within this time."""
        if self._deadlines:
            now = time.monotonic() + seconds_ahead
            self._deadlines = {each: end for each, end in self._deadlines.items() if end > now}
