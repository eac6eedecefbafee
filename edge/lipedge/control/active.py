"""The profiles that a controller reads with."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from lipedge.control.commands import CommandError
from lipedge.control.editor import ProfileEditor
from lipedge.control.learner import Learner
from lipedge.control.people import People
from lipedge.crops.features import FeatureExtractor
from lipedge.profiles import Phrase, PhraseRef, Profile, ProfileError
from lipedge.recognisers.phrases.learnt import LearntProfile
from lipedge.recognisers.phrases.recogniser import PhraseRecogniser

log = logging.getLogger(__name__)

MAX_ACTIVE = 8


@dataclass(frozen=True, slots=True)
class ActiveProfile:
    profile: Profile
    learner: Learner
    editor: ProfileEditor

    def remove_phrase(self, ref: PhraseRef) -> None:
        phrase, wake = self.profile.phrase(ref), self.learner.latest.wake
        if wake is not None and phrase.id == wake.id:
            raise CommandError("that is the wake phrase, and nothing could be read without it")
        self.profile.remove_phrase(phrase.id)


class ActiveProfiles:
    """`members` is replaced on the reading thread, and may be read from any."""

    def __init__(
        self,
        profiles: Sequence[Profile],
        recogniser: PhraseRecogniser,
        open_extractor: Callable[[], FeatureExtractor],
        *,
        tracked: bool,
        wake: str | None,
    ) -> None:
        self.recogniser = recogniser
        self.people = People(profiles)
        self._open_extractor = open_extractor
        self._tracked = tracked
        self.members = self.open(profiles, wake)

    @property
    def learnt(self) -> tuple[LearntProfile, ...]:
        return tuple(member.learner.latest for member in self.members)

    @property
    def paths(self) -> frozenset[Path]:
        return frozenset(member.profile.path for member in self.members)

    def named(self, name: str | None = None) -> ActiveProfile:
        """By default the first."""
        for member in self.members:
            if name in (None, member.profile.name, f"./{member.profile.path.name}"):
                return member
        raise CommandError(f"the profile {name} is not in use any more")

    def open(self, profiles: Sequence[Profile], wake: str | None) -> tuple[ActiveProfile, ...]:
        """Members for these profiles, not yet in use. It touches the disk."""
        profiles = list({profile.path.resolve(): profile for profile in profiles}.values())
        if not 0 < len(profiles) <= MAX_ACTIVE:
            raise ProfileError(f"a reader has 1 to {MAX_ACTIVE} profiles, not {len(profiles)}")
        if len({profile.name for profile in profiles}) < len(profiles):
            raise ProfileError("two of the profiles have one name. Rename one of them.")
        for profile in profiles:
            if wake is not None and not profile.phrase_once_called(wake).takes:
                log.warning(
                    "the wake phrase has no takes in %s yet, so it cannot wake", profile.name
                )
        with ExitStack() as opened:
            members = []
            for profile in profiles:
                learner = Learner(profile, self._open_extractor, tracked=self._tracked, wake=wake)
                opened.callback(learner.close)
                editor = ProfileEditor(profile, tracked=self._tracked)
                members.append(ActiveProfile(profile, learner, editor))
            opened.pop_all()
        return tuple(members)

    def poll(self) -> None:
        for member in self.members:
            member.learner.poll()

    def wait(self, seconds: float | None = None) -> None:
        """Until all are learnt, or for about this long in all."""
        began = time.monotonic()
        for member in self.members[1:]:  # so that all are learnt at the same time
            member.learner.poll()
        for member in self.members:
            spent = time.monotonic() - began
            member.learner.wait(None if seconds is None else max(seconds - spent, 0.0))

    def set_wake(self, ref: PhraseRef | None) -> str | None:
        """Find the wake phrase in every profile, and return its text. It touches the disk."""
        members = self.members
        phrases: Sequence[Phrase | None] = [None] * len(members)
        text = members[0].profile.phrase(ref).text if isinstance(ref, int) else ref
        if text is not None:
            phrases = [member.profile.phrase_once_called(text) for member in members]
            if not all(phrase and phrase.takes for phrase in phrases):
                raise CommandError("record that phrase first, or nothing could wake the reader")
        for member, phrase in zip(members, phrases, strict=True):
            member.learner.set_wake(phrase)
        return text


def close_members(members: Sequence[ActiveProfile]) -> None:
    for member in members:
        member.learner.close()
