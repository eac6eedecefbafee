"""What `lipedge teach` shows: prompts on stderr, and results on stdout."""

import dataclasses
import logging
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

import typer
from rich.progress import track

from lipedge.cli.options import flag
from lipedge.cli.output import at_terminal, print_error, print_json, stderr, stdout
from lipedge.cli.profile_display import count, summary
from lipedge.core.errors import LipedgeError
from lipedge.files.clips import Clip
from lipedge.profiles import Pattern, Profile, list_profiles, profiles_folder
from lipedge.recognisers.phrases.review import Review
from lipedge.settings import Settings, Topic
from lipedge.sources import without_secrets
from lipedge.tools.teach import Added, Failed, Known, Outcome
from lipedge.tools.teach.lesson import TRIES

log = logging.getLogger(__name__)


class TerminalPrompter:
    """Plain lines, which work over a serial console and with a screen reader too."""

    def __init__(self) -> None:
        self._reasons: set[str] = set()
        self._second: int | None = None  # the last one shown, while a countdown's line is open

    def wait(self, reason: str) -> None:
        if self._second is not None:
            stderr.print()
            self._second = None
        if reason not in self._reasons:
            self._reasons.add(reason)
            stderr.print(reason, style="yellow")

    def count_down(self, text: str | None, seconds: int) -> None:
        if self._second is None:
            stderr.print(f"Next: {text or 'ordinary talk'} ", end="")
        if seconds != self._second:
            stderr.print(f" {seconds}", end="")
        self._second = seconds

    def go(self, text: str | None) -> None:
        if self._second is not None:
            stderr.print()
        talk = "Talk about anything but your commands, until told to stop."
        stderr.print(f"Say: {text}" if text else talk, style="bold green")
        self._reasons, self._second = set(), None


class TeachReport:
    def __init__(self, *, json: bool) -> None:
        self._json = json
        self.failed = False  # whether anything that was asked for is not in the profile

    def problem(self, error: LipedgeError) -> None:
        self.failed = True
        print_error(error)
        if self._json:
            print_json({"type": "error", "error": str(error)})

    def nothing_missing(self) -> None:
        self._say("Nothing is missing: every part has takes.")

    def rows(self, clips: Sequence[Clip], teach: Callable[[Clip], Iterable[Outcome]]) -> None:
        tally: Counter[type] = Counter()
        # A progress bar takes over stdout, which JSON must have to itself.
        quiet = self._json or not stderr.is_terminal
        for clip in track(clips, "Teaching", console=stderr, transient=True, disable=quiet):
            for outcome in teach(clip):
                tally[type(outcome)] += 1
                self._emit(outcome, path=str(clip.path))
                if isinstance(outcome, Failed):
                    self.failed = True
                    place = "" if str(clip.path) in outcome.reason else f"{clip.path}: "
                    print_error(LipedgeError(place + outcome.reason))
        known = f" Passed over {tally[Known]} that the profile has already." * bool(tally[Known])
        failed = f" {count(tally[Failed], 'clip')} failed." * bool(tally[Failed])
        self._say(f"Added {count(tally[Added], 'take')}.{known}{failed}")

    def takes(self, text: str, wanted: int, outcomes: Iterable[Outcome]) -> Iterator[Added]:
        kept = 0
        for outcome in outcomes:
            self._emit(outcome)
            if isinstance(outcome, Added):
                kept += 1
                yield outcome
                self._say(f"  kept {kept} of {wanted} (take {outcome.take})")
            elif isinstance(outcome, Failed):
                stderr.print(f"  not kept: {outcome.reason}", style="yellow")
        if kept < wanted:
            self.problem(LipedgeError(f"gave up on {text!r} after {TRIES} failed takes in a row"))

    def talk(self, outcomes: Iterable[Outcome]) -> None:
        seconds = 0.0
        for outcome in outcomes:
            self._emit(outcome)
            seconds += outcome.seconds if isinstance(outcome, Added) else 0.0
        stderr.print("Stop.", style="bold green")
        if seconds:
            self._say(f'  kept {seconds:.0f} s as "not a command"')
        else:
            self.problem(LipedgeError("no talk was seen, so none was kept"))

    def empty_slots(
        self, profile: Profile, patterns: Sequence[Pattern], settings: Settings
    ) -> None:
        contents = profile.contents()
        for slot in dict.fromkeys(part.slot for pattern in patterns for part in pattern.slots):
            if not contents.taught_values(slot):
                command = teach_command(settings, profile, "--slot", slot, "VALUE...")
                stderr.print(f"To give {{{slot}}} its values: {command}")

    def offer_opposites(self, opposites: Sequence[str], command: str, *, ask: bool) -> bool:
        """Whether to record them now. If not, the user is shown the `command` that does."""
        listed = ", ".join(f'"{text}"' for text in opposites)
        stderr.print(f"A command's opposite can look much like it on the lips: {listed}.")
        if ask and not self._json and at_terminal():
            with suppress(typer.Abort):
                if typer.confirm('Record that as "not a command" now?', default=True, err=True):
                    return True
        stderr.print(f"To make sure that it is not obeyed: {command}")
        return False

    def conclude(self, profile: Profile, review: Review) -> None:
        for message in review.messages():
            log.warning("%s", message)
        if review.bad_takes:
            name = shlex.quote(_profile_argument(profile))
            stderr.print(f"To remove a take: lipedge profile remove {name} --take ID")
        self._say(f"{summary(profile)}, in {profile.path}")
        if self._json:
            bad_takes = [dataclasses.asdict(take) for take in review.bad_takes]
            totals = {"phrases": len(profile.phrases()), "takes": len(profile.takes())}
            place = {"type": "profile", "profile": profile.name, "path": str(profile.path)}
            print_json(place | totals | {"alike": review.alike, "bad_takes": bad_takes})

    def _emit(self, outcome: Outcome, **more: str) -> None:
        if self._json:
            kind = type(outcome).__name__.lower()
            print_json({"type": kind, **more, **dataclasses.asdict(outcome)})

    def _say(self, line: str) -> None:
        if not self._json:
            stdout.print(line)


def teach_command(settings: Settings, profile: Profile, *more: str) -> str:
    """A command line to paste. It repeats the options that decide how a take is filmed."""
    given = {"profile": _profile_argument(profile)}
    if "source" in settings.given():
        given["source"] = without_secrets(settings.source)
    given |= settings.of(Topic.MOUTH, Topic.CAMERA)
    words = [word for name, value in given.items() for word in (flag(name), str(value))]
    return shlex.join(["lipedge", "teach", *words, *more])


def _profile_argument(profile: Profile) -> str:
    """Its name if that finds it, and otherwise its path."""
    named = profile.path.parent == profiles_folder().absolute() and profile.name in list_profiles()
    return profile.name if named else str(profile.path)
