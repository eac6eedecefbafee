"""The one schema of what the page, the terminal, MQTT and programs may ask of a controller.

As JSON, a command is an object with its fields and `do`, its class's name in snake case. That form
is private to the page. A command that has a `line` can also be sent as text, as over MQTT.
"""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_snake

from lipedge.control.teaching import COUNTDOWN, TALK_PIECE, TakePlan
from lipedge.core.errors import LipedgeError

Id = Annotated[int, Field(ge=0, lt=2**63)]
_Pixel = Annotated[int, Field(ge=0, lt=2**16)]
_Seconds = Annotated[float, Field(ge=0, le=60)]


class CommandError(LipedgeError):
    """A command cannot be carried out. The message is for whoever sent it."""


class Message(BaseModel):
    """The base of commands, and of the requests that a page has besides."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)

    local: ClassVar[bool] = False  # If so, it is never parsed, and only this process can send it.
    line: ClassVar[str | None] = None  # its word, then a name for its first field if it takes one


class Command(Message):
    """What `Controller.send` takes. The sender is given beside it, so no client can forge that."""


# Listening


class Pause(Command):
    line = "pause"


class Resume(Command):
    line = "resume"


class SetMode(Command):
    mode: Literal["free", "push", "paused"]


class Press(Command):
    """The talk button is down while any sender holds it, but for a limited time."""

    line = "press"


class Hold(Command):
    """Like `Press`, with no time limit."""

    local = True


class Release(Command):
    line = "release"


class Answer(Command):
    """Answer the open question."""

    yes: bool
    question: str | None = None  # the id of the utterance that asked, so that no other is answered
    text: str | None = None  # which of its choices was meant; by default the first


class Yes(Command):
    line = "yes"


class No(Command):
    line = "no"


class SetLearning(Command):
    """Whether the answers to questions are learnt from."""

    on: bool


class Rehearse(Command):
    """Nothing is read while any sender has this on, so that practising a command is safe."""

    on: bool


class Disconnect(Command):
    """The sender is out of reach: its button is released, and its take is dropped.

    Its rehearsal goes on for a while, since it may reconnect.
    """

    local = True


class SetContext(Command):
    """Choose which commands are active. None, or the word "none", is no context."""

    line = "context [NAME]"

    name: str | None = None


class SetSensitivity(Command):
    level: float


class SetRegion(Command):
    box: tuple[_Pixel, _Pixel, _Pixel, _Pixel] | None


class ChooseFace(Command):
    """Set the region around a face that is in view."""

    face: Id


class SetWake(Command):
    text: str | None  # of a phrase that every active profile has


# Teaching


class Draft(Message):
    """A phrase's new wording. Its takes stay in memory until `RewordPhrase` stores them."""

    text: str


class RecordTake(Command):
    """Its result comes when the take has been saved, and is the take's id."""

    phrase: Id | str | Draft | None  # None: "not a command"
    profile: str | None = None  # one of the active ones; by default the first
    countdown: _Seconds | None = COUNTDOWN  # as in `TakePlan`
    until: Literal["still", "told", "time"] = "still"
    seconds: _Seconds = TALK_PIECE  # with "time"

    @property
    def plan(self) -> TakePlan:
        return TakePlan(self.countdown, self.seconds if self.until == "time" else self.until)


class EndTake(Command):
    """The record button was released."""

    at_rest: bool = True  # whether the take is refused if the lips go on moving


class CancelTake(Command):
    pass


class Correct(Command):
    """Teach a recent utterance, in place of any earlier correction of it."""

    utterance: str
    phrase: Id | str | None  # An id is of the speaker's profile.
    replaces: Id | None = None  # the take of the correction that the sender knows of


class Uncorrect(Command):
    utterance: str
    replaces: Id | None


class ClearHistory(Command):
    pass


class DismissTopUp(Command):
    pass


# Whole profiles. They are named, and a name is never taken for a path.


class ProfileCommand(Command):
    pass


class UseProfiles(ProfileCommand):
    """Read with these from now on. Takes go to the first."""

    line = "profile NAME"

    names: str | tuple[str, ...]  # Text that is no profile's name is split at its commas.


class CreateProfile(ProfileCommand):
    """Make an empty profile, and read with it."""

    name: str


class RenameProfile(ProfileCommand):
    name: str
    to: str


class DeleteProfile(ProfileCommand):
    name: str


class ImportProfile(Command):
    """Copy a file to a new profile. The result is `Profile.damaged_takes`."""

    local = True

    file: Path
    name: str


# Changes to an active profile


class Edit(Command):
    profile: str  # Another page may have switched to a profile with the same ids.


class AddPhrases(Edit):
    texts: tuple[str, ...]
    group: str | None


class EditPhrase(Edit):
    """None leaves a field as it is, and "" clears it."""

    phrase: Id
    text: str | None = None
    group: str | None = None
    intent: str | None = None
    payload: str | None = None  # JSON, as it was typed
    command: bool | None = None


class RewordPhrase(Edit):
    """Replace the phrase's text and all of its takes with a `Draft`'s."""

    phrase: Id
    takes: tuple[Id, ...] = Field(min_length=1)


class RemovePhrase(Edit):
    phrase: Id


class RemoveTake(Edit):
    take: Id


class ForgetLearnt(Edit):
    """Remove every take that was learnt from an answer."""


class Undo(Edit):
    change: str  # from the result of a recent edit


class PatternEdit(Edit):
    """It may make a command a part of a pattern. With None, it then asks, and changes nothing."""

    keep_commands: bool | None = None


class AddPattern(PatternEdit):
    text: str


class EditPattern(PatternEdit):
    pattern: Id
    text: str
    intent: str
    payload: str  # JSON, as it was typed


class RemovePattern(Edit):
    pattern: Id


class SetValue(PatternEdit):
    slot: str
    phrase: Id | str
    value: str  # JSON or plain words, as it was typed; "" for the phrase's own words


class RemoveValue(Edit):
    slot: str
    phrase: Id


class RenameSlot(Edit):
    slot: str
    to: str


class RemoveSlot(Edit):
    slot: str


def parse_json(fields: Mapping[str, object], *families: type[Message]) -> Message:
    """Read a message of one of these base classes from a JSON object."""
    values = {name: value for name, value in fields.items() if name != "do"}
    try:
        for kind in _kinds(*families):
            if to_snake(kind.__name__) == fields.get("do"):
                return kind.model_validate_json(json.dumps(values))  # In JSON, a list is a tuple.
    except (ValueError, RecursionError):
        pass
    raise CommandError("the device did not understand that. Reload the page.")


def parse_line(text: str) -> Message:
    """Read a command such as `pause` or `profile anna`."""
    word, _, rest = text.strip().partition(" ")
    kinds = {kind.line: kind for kind in _kinds(Command) if kind.line}
    for line, kind in kinds.items():
        own_word, _, takes_text = line.partition(" ")
        fits = bool(rest) == bool(takes_text) or takes_text.startswith("[")
        if word.lower() == own_word and fits:
            return kind.model_validate(
                {next(iter(kind.model_fields)): rest.strip()} if rest else {}
            )
    raise CommandError(f"{text.strip()[:40]!a} is none of {', '.join(kinds)}")


def _kinds(*families: type[Message]) -> Iterator[type[Message]]:
    """The classes that may be parsed. One that has subclasses is only a base."""
    for family in families:
        if members := family.__subclasses__():
            yield from _kinds(*members)
        elif not family.local:
            yield family
