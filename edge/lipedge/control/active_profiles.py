"""The profiles that a controller reads with, and those that it may switch to."""

import logging
import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from contextlib import ExitStack
from pathlib import Path

from lipedge.control.commands import CommandError, Edit, RemovePhrase
from lipedge.control.editor import ProfileEditor, add_if_unknown
from lipedge.control.history import History
from lipedge.control.learner import Learner
from lipedge.crops.activity import RATE
from lipedge.crops.features import FeatureExtractor
from lipedge.pipeline.dialogue import Answered, WakePhrase
from lipedge.profiles import (
    DEFAULT_PROFILE,
    Contents,
    Profile,
    ProfileError,
    ProfileStack,
    copy_profile,
    delete_profile,
    list_profiles,
    profile_name,
    profile_path,
    rename_profile,
)
from lipedge.recognisers.phrases.index import LearntProfile
from lipedge.recognisers.phrases.recogniser import PhraseRecogniser

log = logging.getLogger(__name__)

MAX_ACTIVE = 8
MAX_PROFILES = 100  # that commands can bring the folder up to

_LIVE_INTERVAL = 0.25  # seconds between checks for changes
_RECORDING_INTERVAL = 10  # frames between them; no more than the silence that ends an utterance


class ActiveProfile:
    def __init__(self, learner: Learner, *, tracked: bool) -> None:
        self.profile, self.learner, self._tracked = learner.stack.own, learner, tracked
        self.editor = ProfileEditor(self.profile, tracked=tracked)
        self.problem: str | None = None  # why its file cannot be read; it holds no path or phrase

    def edit(self, command: Edit) -> object:
        wake = self.learner.latest.wake
        if isinstance(command, RemovePhrase) and wake and wake.id == command.phrase:
            raise CommandError("that is the wake phrase, and nothing could be read without it")
        return self.editor.apply(command)

    def learn(self, answered: Answered, asked_with: Contents) -> None:
        """Each part of a confirmed command becomes a take. A no does not say which was wrong."""
        crops, parts = answered.heard.crops, answered.command.parts
        if crops is None or (len(parts) > 1 and not answered.yes):
            return
        try:
            if not self.learner.stack.contents().keeps(asked_with):
                return  # The ids may be other phrases' now.
            for phrase, span in parts:
                said = crops[span] if len(parts) > 1 else crops
                own = self.learner.stack.own_id(phrase)
                self.profile.learn(own, said, yes=answered.yes, rate=RATE, tracked=self._tracked)
        except ProfileError as error:
            log.warning("nothing was learnt from that answer: %s", error)

    def check_file(self) -> None:
        """Update `problem`. A learner that cannot read its file holds no phrases."""
        problem = None
        for profile in filter(None, (self.learner.stack.shared, self.profile)):
            try:
                if not self.learner.latest.contents.phrases:
                    profile.contents()
            except ProfileError:
                state = "cannot be read" if os.path.lexists(profile.path) else "is missing"
                problem = f"the file of the profile {profile.name} {state}"
        self.problem = problem


class ActiveProfiles:
    """Any thread may read the properties. The methods touch the disk.

    A switch replaces `members` at once. The old ones wait in `retired` for the reading thread,
    which may still be using them.
    """

    def __init__(
        self,
        profiles: Sequence[Profile],
        recogniser: PhraseRecogniser,
        open_extractor: Callable[[], FeatureExtractor],
        *,
        tracked: bool,
        wake: str | None,
        shared: Profile | None = None,
    ) -> None:
        self.recogniser = recogniser
        self.folder = ProfileFolder(profiles)
        self.wake = wake  # as it was named when chosen. None: each profile's own. "": none.
        self.retired: deque[ActiveProfile] = deque()
        self._open_extractor = open_extractor
        self._tracked, self._shared = tracked, shared
        self.members = self._open(profiles)

    @property
    def learnt(self) -> tuple[LearntProfile, ...]:
        return tuple(member.learner.latest for member in self.members)

    @property
    def learnt_percent(self) -> int | None:
        each = (member.learner.percent for member in self.members)
        return min((percent for percent in each if percent is not None), default=None)

    @property
    def paths(self) -> frozenset[Path]:
        return frozenset(member.profile.path for member in self.members)

    @property
    def problem(self) -> str | None:
        return next((member.problem for member in self.members if member.problem), None)

    @property
    def wake_phrase(self) -> WakePhrase | None:
        """If it has no `phrases`, no active profile has it any more."""
        own = {each.name: each.wake for each in self.learnt if each.wake}
        text = next((phrase.text for phrase in own.values()), self.wake)
        ids = {name: each.id for name, each in own.items() if each.id}
        return WakePhrase(text, ids) if text else None

    def named(self, name: str | None = None) -> ActiveProfile:
        """By default the first."""
        for member in self.members:
            if name in (None, member.profile.name, f"./{member.profile.path.name}"):
                return member
        raise CommandError(f"the profile {name} is not in use any more")

    def poll(self) -> None:
        for member in self.members:
            member.learner.poll()
            member.check_file()

    def wait(self, seconds: float | None = None) -> None:
        """Until all are learnt, or for about this long in all."""
        began = time.monotonic()
        for member in self.members[1:]:  # so that all are learnt at the same time
            member.learner.poll()
        for member in self.members:
            spent = time.monotonic() - began
            member.learner.wait(None if seconds is None else max(seconds - spent, 0.0))
            member.check_file()

    def set_wake(self, text: str) -> None:
        """With "", there is no wake phrase, even if a profile has its own."""
        members = self.members
        if text and not all(m.learner.stack.phrase_once_called(text).takes for m in members):
            raise CommandError("record that phrase first, or nothing could wake the reader")
        for member in members:
            member.learner.set_wake(text)
        self.wake = text

    def use(self, profiles: Sequence[Profile]) -> None:
        old, self.members = self.members, self._open(profiles)
        self.retired.extend(old)

    def use_named(self, names: str | Sequence[str]) -> None:
        if isinstance(names, str):  # One name may hold a comma, as "Smith, Jo" does.
            names = [names] if names in self.folder.names() else names.split(",")
        profiles = [self.folder.open(name.strip()) for name in names]
        if self.wake:  # The gate stays shut for them until they teach it.
            for profile in profiles:
                add_if_unknown(ProfileStack(profile, self._shared), self.wake)
        self.use(profiles)

    def create(self, name: str) -> None:
        profile = Profile.open(self.folder.free_path(name), create=True)
        if self.wake:
            profile.add_phrase(self.wake)
        self.use([profile])

    def rename(self, name: str, to: str) -> Path:
        """Return the path that it had."""
        path, active = self.folder.own_path(name), self._names()
        renamed = rename_profile(path.stem, to, folder=self.folder.path)
        if path.stem in active:
            self.use_named([renamed.stem if each == path.stem else each for each in active])
        return path

    def delete(self, name: str) -> Path:
        """Return its path. If it was the only active one, the default profile takes its place."""
        path, active = self.folder.own_path(name), self._names()
        others = [each for each in active if each != path.stem]
        if others and others != active:
            self.use_named(others)
        delete_profile(path.stem, folder=self.folder.path)
        if not others:
            if self.folder.own_path(DEFAULT_PROFILE).exists():
                self.use_named([DEFAULT_PROFILE])
            else:
                self.create(DEFAULT_PROFILE)
        return path

    def close(self) -> None:
        for member in (*self.retired, *self.members):
            member.learner.close()

    def _names(self) -> list[str]:
        return [self.folder.name_of(member.profile) for member in self.members]

    def _open(self, profiles: Sequence[Profile]) -> tuple[ActiveProfile, ...]:
        profiles = list({profile.path.resolve(): profile for profile in profiles}.values())
        if not 0 < len(profiles) <= MAX_ACTIVE:
            raise ProfileError(f"a reader has 1 to {MAX_ACTIVE} profiles, not {len(profiles)}")
        if len({profile.name for profile in profiles}) < len(profiles):
            raise ProfileError("two of the profiles have one name. Rename one of them.")
        wake = self.wake
        stacks = [ProfileStack(profile, self._shared) for profile in profiles]
        for stack in stacks:
            if wake and not stack.phrase_once_called(wake).takes:
                log.warning(
                    "the wake phrase has no takes in %s yet, so it cannot wake", stack.own.name
                )
        with ExitStack() as opened:
            members = []
            for stack in stacks:
                learner = Learner(stack, self._open_extractor, tracked=self._tracked, wake=wake)
                opened.callback(learner.close)
                members.append(ActiveProfile(learner, tracked=self._tracked))
            opened.pop_all()
        return tuple(members)


class ProfileFolder:
    """The profiles that a command can name: those in a folder, and those given at the start.

    A name comes from the network, so it is never taken for a path.
    """

    def __init__(self, given: Sequence[Profile]) -> None:
        self.path: Path | None = None  # None for the user's own folder
        self._given = given

    def name_of(self, profile: Profile) -> str:
        """A file outside the folder is named ./FILE, which no profile in the folder can be."""
        inside = profile.name in list_profiles(self.path) and (
            profile_path(profile.name, self.path).resolve() == profile.path.resolve()
        )
        return profile.name if inside else f"./{profile.path.name}"

    def names(self) -> list[str]:
        given = [self.name_of(profile) for profile in self._given if profile.path.exists()]
        return list(dict.fromkeys([*list_profiles(self.path), *given]))

    def open(self, name: str) -> Profile:
        for profile in self._given:
            # Events name a profile by its file's stem, wherever the file lies.
            as_in_events = name == profile.name and name not in list_profiles(self.path)
            if name == self.name_of(profile) or as_in_events:
                return Profile.open(profile.path)
        return Profile.open(profile_name(name), folder=self.path)

    def own_path(self, name: str) -> Path:
        """The file of a profile that a command may rename or delete."""
        if name.startswith("./"):
            raise CommandError("that file is outside the profiles' folder. Use `lipedge profile`.")
        return profile_path(profile_name(name), self.path)

    def free_path(self, name: str) -> Path:
        """The file for a new profile."""
        if (path := profile_path(profile_name(name), self.path)).exists():
            raise CommandError(
                f"there is a profile named {path.stem} already. Choose another name."
            )
        if len(list_profiles(self.path)) >= MAX_PROFILES:
            raise CommandError(f"there are {MAX_PROFILES} profiles already. Delete one first.")
        return path

    def import_file(self, file: Path, name: str) -> dict[int, str | None]:
        """Return its `damaged_takes`."""
        return Profile.open(copy_profile(file, self.free_path(name))).damaged_takes()


class ProfilePoller:
    """Decides when the active profiles are checked for changes.

    A camera's frames never wait for learning. A recording's do, so its results never vary.
    """

    def __init__(self, disk: Executor, history: History) -> None:
        self._disk, self._history = disk, history
        self._polling: Future[None] | None = None
        self.reset()

    def reset(self) -> None:
        """Check at the next frame."""
        self._due = 0.0
        self._frames = 0

    def before_live_frame(self, profiles: ActiveProfiles) -> None:
        self._frames = 0
        if (self._polling is None or self._polling.done()) and time.monotonic() >= self._due:
            if self._polling is not None:
                self._polling.result()
            self._polling = self._disk.submit(profiles.poll)
            self._disk.submit(self._history.remove_deleted)
            self._due = time.monotonic() + _LIVE_INTERVAL

    def before_recorded_frame(self, profiles: ActiveProfiles) -> None:
        if self._frames % _RECORDING_INTERVAL == 0:
            profiles.wait()
        self._frames += 1
