"""The one owner of a reader's live state, and the only loop over a source."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, Protocol

from lipedge.control import commands
from lipedge.control.active import ActiveProfile, ActiveProfiles, close_members
from lipedge.control.command_queue import STOPPED, CommandQueue
from lipedge.control.commands import Command, CommandError
from lipedge.control.corrections import correct, uncorrect
from lipedge.control.history import History, HistoryLine
from lipedge.control.holds import Holds
from lipedge.control.polling import ProfilePoller
from lipedge.control.status import Status
from lipedge.control.takes import TakeRecorder
from lipedge.control.teaching import Teaching
from lipedge.control.top_up import NearMisses
from lipedge.control.vitals import Vitals
from lipedge.core.errors import EngineError
from lipedge.core.events import Event, PixelBox, Stats, Utterance
from lipedge.core.frame import Frame
from lipedge.core.sensitivity import SENSITIVITY, threshold_for
from lipedge.pipeline.pipeline import Pipeline, Result
from lipedge.pipeline.tracking_status import TrackingStatus
from lipedge.profiles import PhraseRef, Profile
from lipedge.recognisers.phrases.learnt import LearntProfile
from lipedge.sources import Outage, Source
from lipedge.tracking.choice import parse_region

REHEARSAL_GRACE = 120.0  # seconds that a rehearsal outlasts its control's connection

_HEAD_START = 3.0  # seconds that a camera's first frame waits for the profiles to be learnt


class Output(Protocol):
    def after_frame(self, events: Sequence[Event]) -> None:
        """Also called a few times a second while the camera is lost. It must never wait."""


class Controller:
    """One thread drives it. Any thread may `send` commands and read the properties."""

    def __init__(
        self,
        pipeline: Pipeline,
        profiles: ActiveProfiles | None = None,
        sensitivity: float = SENSITIVITY,
    ) -> None:
        self.pipeline = pipeline
        self.profiles = profiles
        self.paused = False
        self.sensitivity = sensitivity
        self.disk = ThreadPoolExecutor(1, "lipedge-disk")  # for all that a frame must not wait for
        self.teaching = Teaching(self.disk)
        self.history = History()
        self.vitals = Vitals()
        self.latest: Frame | Outage | None = None  # what the source last gave
        self._queue = CommandQueue()
        self._poller = ProfilePoller(self.disk)
        self._pressed, self._rehearsing = Holds(), Holds()
        self._near_misses = NearMisses()
        self._learnt: tuple[LearntProfile, ...] = ()

    # From any thread

    def send(self, command: Command) -> Future[Any]:
        """Carry out a command before the next frame. The future gets its result, or its error."""
        lets_go = isinstance(command, commands.Release | commands.Disconnect)
        return self._queue.put(partial(self._obey, command), always=lets_go)

    def call(self, work: Callable[[], object]) -> Future[Any]:
        """Like `send`, for a tool's own work on the reading thread."""
        return self._queue.put(work)

    @property
    def status(self) -> Status:
        hands_free = self.pipeline.hands_free
        learnt = self.profiles.learnt if self.profiles else ()
        return Status(
            paused=self.paused,
            push_to_talk=hands_free.push_to_talk,
            wake=self.wake,
            sensitivity=self.sensitivity,
            region=self.region,
            profiles=tuple(each.name for each in learnt),
            learning=not all(each.current for each in learnt),
            pressed_by=self._pressed.holders,
            rehearsing=self._rehearsing.holders,
            ignored=hands_free.ignored,
            take=self.teaching.progress,
            top_up=self._near_misses.offer,
        )

    @property
    def wake(self) -> str | None:
        first = self.profiles.learnt[0].wake if self.profiles else None
        return first.text if first else self.pipeline.hands_free.wake

    @property
    def region(self) -> PixelBox | None:
        box = self.pipeline.mouths.region
        return None if box is None else (box.left, box.top, box.width, box.height)

    @property
    def sight(self) -> TrackingStatus | None:
        return self.pipeline.mouths.status

    @property
    def lines(self) -> list[HistoryLine]:
        """The history of the people whose profiles are active."""
        return self.history.of(self.profiles.paths if self.profiles else frozenset())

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
            return self._note(self.pipeline.interrupt(frame.reason, take))
        return self._note(self.pipeline.push(frame, take))

    def flush(self) -> list[Event]:
        if not self.pipeline.clock.live and not self.pipeline.paused and not self.teaching.active:
            self.learn()
        result = self.pipeline.flush()
        self._poller.reset()
        return self._note(result)

    def reset(self) -> None:
        self.pipeline.reset()
        self._poller.reset()

    def learn(self, seconds: float | None = None) -> None:
        """Wait until the profiles are learnt as they are now, or for about this long."""
        if self.profiles:
            self.profiles.wait(seconds)
            self._adopt(self.profiles)

    def use_profiles(self, profiles: Sequence[Profile]) -> None:
        """Like the command, but it waits for the disk, and takes any profiles."""
        members = self.taught().open(profiles, self.pipeline.hands_free.wake)
        self.teaching.cancel()
        self._switch(members)

    def use_wake(self, phrase: PhraseRef | None) -> None:
        """Like the command, but it waits for the disk."""
        self._wake_on(self._adjustable().set_wake(phrase))

    def close(self) -> None:
        """A take that is being saved is finished first."""
        self._queue.close()
        if progress := self.teaching.progress:
            self.teaching.cancel(progress.owner, STOPPED)
        self.disk.shutdown()
        close_members(self.profiles.members if self.profiles else ())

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
                    self.vitals.count_frame(time.perf_counter() - started, source.dropped)
                    source.idle = source.live and self.pipeline.idle
                yield events
            if self.teaching.speaking and (progress := self.teaching.progress):
                self.teaching.end(progress.owner)  # A recording may stop right after its last word.
            yield [*self.flush(), Stats(frames, source.dropped, seconds)]
        finally:
            self.pipeline.clock.live = None

    def _before_frame(self) -> None:
        if self._queue.closed:
            raise EngineError("the reader is closed")
        self._queue.run()
        self._pressed.expire()
        self._rehearsing.expire()
        self.pipeline.hands_free.held = bool(self._pressed)
        self.pipeline.paused = self.paused or bool(self._rehearsing)
        if self.profiles and not self.teaching.active:
            if self.pipeline.clock.paced:
                self._poller.before_live_frame(self.profiles)
            elif not self.pipeline.paused:
                self._poller.before_recorded_frame(self.profiles)
        if self.profiles:
            self._adopt(self.profiles)

    def _adopt(self, profiles: ActiveProfiles) -> None:
        learnt = profiles.learnt
        if list(map(id, learnt)) != list(map(id, self._learnt)):
            self._learnt = learnt
            profiles.recogniser.use(learnt)
            wake_texts = {each.name: each.wake.text if each.wake else None for each in learnt}
            self.pipeline.hands_free.wake_texts = wake_texts
            self._near_misses.update(learnt)

    def _note(self, result: Result) -> list[Event]:
        for event in result.events:
            if isinstance(event, Utterance):
                said = result.spoken[event.id]
                members = self.profiles.members if self.profiles else ()
                # Among several people, only a sure reading tells whose it was.
                whose = [m for m in members if not event.text or m.profile.name == event.profile]
                paths = frozenset(member.profile.path for member in whose)
                self.history.add(HistoryLine(event, paths, said.crops, said.phrases))
                self._near_misses.note(said, self._learnt)
        self.vitals.count_events(result.events)
        self.vitals.ignored = self.pipeline.hands_free.ignored
        return result.events

    def _obey(self, command: Command) -> object:
        match command:
            case commands.Pause(on):
                self.paused = on
                if not on:  # Whoever resumes does not wait for a control that is out of reach.
                    self._rehearsing.expire(REHEARSAL_GRACE)
            case commands.PushToTalk(on):
                self.pipeline.hands_free.push_to_talk = on
            case commands.Press(control, seconds):
                self._pressed.hold(control, seconds)
                self.pipeline.hands_free.press()
            case commands.Release(control):
                self._pressed.release(control)
            case commands.Rehearse(control, on):
                (self._rehearsing.hold if on else self._rehearsing.release)(control)
            case commands.Disconnect(control):
                self._pressed.release(control)
                self.teaching.cancel(control, "the connection was lost")
                if control in self._rehearsing.holders:
                    self._rehearsing.hold(control, REHEARSAL_GRACE)
            case commands.UseProfiles(names, create):
                self.teaching.require_idle()
                return self.disk.submit(self._open_profiles, self.taught(), names, create)
            case commands.SetRegion(box):
                self._set_region(box)
            case commands.SetWake(phrase):
                return self.disk.submit(self._find_wake, self._adjustable(), phrase)
            case commands.SetSensitivity(sensitivity):
                self._set_sensitivity(sensitivity)
            case commands.RecordTake(control, phrase, plan, name):
                capture = partial(TakeRecorder, self.taught().recogniser.extractor)
                save = partial(self.taught().named(name).editor.add_take, phrase)
                return self.teaching.start(capture, plan, save, control)
            case commands.EndTake(control, at_rest):
                self.teaching.end(control, at_rest=at_rest, now=self.pipeline.time)
            case commands.CancelTake(control):
                self.teaching.cancel(control)
            case commands.Correct():
                return self.disk.submit(correct, self.history, self.taught(), command)
            case commands.Uncorrect(utterance):
                return self.disk.submit(uncorrect, self.history, self.taught(), utterance)
            case commands.ClearHistory(profile):
                self.history.clear(profile)
            case commands.DismissTopUp():
                self._near_misses.dismiss()
        return None

    def _adjustable(self) -> ActiveProfiles:
        if self.profiles is None:
            raise CommandError("with a trained model, set that with an option of `lipedge run`")
        return self.profiles

    def _set_region(self, box: PixelBox | None) -> None:
        try:
            self.pipeline.mouths.set_region(parse_region(box))
        except ValueError as error:
            raise CommandError(str(error)) from error
        self.pipeline.suspend()

    def _set_sensitivity(self, sensitivity: float) -> None:
        try:
            self._adjustable().recogniser.threshold = threshold_for(sensitivity)
        except ValueError as error:
            raise CommandError(str(error)) from error
        self.sensitivity = sensitivity

    def _wake_on(self, text: str | None) -> None:
        self.pipeline.hands_free.wake = text

    def _switch(self, members: tuple[ActiveProfile, ...]) -> None:
        profiles = self.taught()
        if self.teaching.active:
            self.disk.submit(close_members, members)
            self.teaching.require_idle()
        old, profiles.members = profiles.members, members
        self.disk.submit(close_members, old)
        self._poller.reset()
        self._near_misses.dismiss()
        self._adopt(profiles)
        self.pipeline.suspend()

    # On the disk's thread

    def _open_profiles(
        self, profiles: ActiveProfiles, names: Sequence[str], create: bool
    ) -> Future[None]:
        opened = [profiles.people.open(name, create=create) for name in names]
        if (wake := self.pipeline.hands_free.wake) is not None and create:
            for profile in opened:
                profile.add_phrase(wake)
        members = profiles.open(opened, wake)
        return self._queue.put(partial(self._switch, members), always=True)

    def _find_wake(self, profiles: ActiveProfiles, phrase: PhraseRef | None) -> Future[None]:
        return self._queue.put(partial(self._wake_on, profiles.set_wake(phrase)), always=True)
