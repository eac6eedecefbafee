"""Carries out the commands that change one profile, each as one transaction that can be undone."""

import itertools
import json
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from lipedge.control import commands
from lipedge.control.commands import CommandError
from lipedge.control.history import Correction
from lipedge.core.frame import Pixels
from lipedge.crops.activity import RATE
from lipedge.profiles import (
    Change,
    Contents,
    NotInProfileError,
    Phrase,
    PhraseRef,
    Profile,
    ProfileError,
    ProfileStack,
    SlotPart,
    Take,
    is_pattern,
    phrase_text,
)
from lipedge.profiles.patterns import slot_name

_KEPT = 20  # changes that can be undone, and takes of drafts
_CURLY_QUOTES = str.maketrans("“”„", '"""')  # A phone types these for the straight one.

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


@dataclass(frozen=True, slots=True)
class Edited:
    change: str | None = None  # for `Undo`
    added: Sequence[int] = ()  # the ids of new phrases
    existing: Sequence[Phrase] = ()  # those of `AddPhrases` that the profile had already
    restored: Sequence[str] = ()  # phrases that are commands again, since no pattern needs them
    asks: Sequence[str] = ()  # commands that would become only parts. Nothing was changed.


class _UndecidedError(Exception):
    """Its arguments are `Edited.asks`. Raising it rolls the transaction back."""


class ProfileEditor:
    """Every call touches the disk, so none is made while frames or clients wait."""

    def __init__(self, profile: Profile, *, tracked: bool) -> None:
        self.profile = profile
        self._tracked = tracked
        self._changes: dict[str, Change] = {}
        self._drafts: dict[int, tuple[str, Pixels]] = {}  # takes, with their text
        self._draft_ids = itertools.count(1)

    def apply(self, command: commands.Edit) -> Edited:
        if isinstance(command, commands.Undo):
            if command.change not in self._changes:
                raise CommandError("that can no longer be undone")
            self.profile.revert(self._changes[command.change])
            del self._changes[command.change]
            return Edited()
        try:
            with self.profile.transaction() as profile:
                before = profile.contents()
                existing = self._edit(profile, command)
                after = profile.contents()
                if isinstance(command, commands.PatternEdit):
                    _settle_parts(profile, before, after, command.keep_commands)
                restored = _restore_commands(profile, before, after)
        except _UndecidedError as undecided:
            return Edited(asks=undecided.args)
        _keep_latest(self._changes, change := uuid.uuid4().hex, profile.change)
        added = [number for number in after.phrases if number not in before.phrases]
        return Edited(change, added, existing, restored)

    def _edit(self, profile: Profile, command: commands.Edit) -> list[Phrase]:
        """Return `Edited.existing`."""
        match command:
            case commands.AddPhrases(texts=texts, group=group):
                added = profile.add_phrases(texts, group)
                others = set(texts) - {phrase.text for phrase in added}
                return [phrase for phrase in map(profile.phrase, others) if phrase not in added]
            case commands.EditPhrase():
                _edit_phrase(profile, command)
            case commands.RewordPhrase():
                self._reword(profile, command)
            case commands.RemovePhrase(phrase=phrase):
                profile.remove_phrase(phrase)
            case commands.RemoveTake(take=take):
                profile.remove_take(take)
            case commands.ForgetLearnt():
                profile.forget_learnt()
            case commands.AddPattern(text=text):
                known = profile.patterns()
                if (new := profile.add_pattern(_with_a_slot(text))) in known:
                    raise CommandError(f"you have “{new.text}” already")
            case commands.EditPattern(pattern=pattern, text=text, intent=intent, payload=payload):
                name, value = intent.strip() or None, _parse_payload(payload)
                unchanged = text == profile.pattern(pattern).text  # A set's may have no slot.
                wording = text if unchanged else _with_a_slot(text)
                profile.change_pattern(pattern, wording, name, value)
            case commands.RemovePattern(pattern=pattern):
                profile.remove_pattern(pattern)
            case commands.SetValue():
                _set_value(profile, command)
            case commands.RemoveValue(slot=slot, phrase=phrase):
                profile.remove_values(slot, [phrase])
            case commands.RenameSlot(slot=slot, to=to):
                _rename_slot(profile, slot, slot_name(to))
            case commands.RemoveSlot(slot=slot):
                profile.remove_values(slot)
        return []

    def _reword(self, profile: Profile, command: commands.RewordPhrase) -> None:
        if not self._drafts.keys() >= set(command.takes):
            raise CommandError("the new recordings are lost. The phrase is as it was.")
        drafts = [self._drafts[take] for take in command.takes]
        profile.rename_phrase(command.phrase, drafts[0][0])
        profile.forget_learnt(command.phrase)
        for take in profile.takes():
            if take.phrase == command.phrase:
                profile.remove_take(take.id)
        for _, crops in drafts:
            profile.add_take(command.phrase, crops, rate=RATE, tracked=self._tracked)

    def add_take(
        self, phrase: PhraseRef | commands.Draft | None, crops: Pixels, speaker: str | None = None
    ) -> int:
        if isinstance(phrase, commands.Draft):
            number = next(self._draft_ids)
            _keep_latest(self._drafts, number, (phrase_text(phrase.text), crops))
            return number
        return self.profile.add_take(
            phrase, crops, rate=RATE, tracked=self._tracked, speaker=speaker
        )

    def add_take_once(
        self, phrase: PhraseRef | None, crops: Pixels, speaker: str | None = None
    ) -> tuple[int, bool]:
        return self.profile.add_take_once(
            phrase, crops, rate=RATE, tracked=self._tracked, speaker=speaker
        )

    def take(self, number: int) -> Take:
        """A taught or a learnt one."""
        contents = self.profile.contents()
        for take in contents.takes + contents.learnt:
            if take.id == number:
                return take
        raise NotInProfileError("that take has been deleted")

    def correct(self, phrase: PhraseRef | None, crops: Pixels) -> Correction:
        known = self.profile.contents().phrases
        take = self.take(self.add_take(phrase, crops))
        new = take.phrase is not None and take.phrase not in known
        return Correction(self.profile.path, take.id, take.phrase, new)

    def undo_correction(self, correction: Correction) -> None:
        with suppress(NotInProfileError):  # Deleted by hand since.
            self.profile.remove_take(correction.take)
        if correction.new_phrase and correction.phrase is not None:
            with suppress(ProfileError):  # Deleted since, or a pattern now needs it.
                phrase = self.profile.phrase(correction.phrase)
                if not phrase.takes and phrase.intent is None and phrase.payload is None:
                    self.profile.remove_phrase(phrase.id)


def add_if_unknown(stack: ProfileStack, text: str) -> None:
    """Add a phrase with no takes, unless one has this text or had it before it was renamed."""
    try:
        stack.phrase_once_called(text)
    except NotInProfileError:
        stack.own.add_phrase(text)


def _keep_latest(kept: dict[_Key, _Value], key: _Key, value: _Value) -> None:
    kept[key] = value
    if len(kept) > _KEPT:
        del kept[next(iter(kept))]


def _settle_parts(profile: Profile, before: Contents, after: Contents, keep: bool | None) -> None:
    """By the profile's own rule, a command that becomes a part stops being a command."""
    stopped = [
        phrase
        for number, phrase in after.phrases.items()
        if number in before.phrases and before.phrases[number].command and not phrase.command
    ]
    if stopped and keep is None:
        raise _UndecidedError(*(phrase.text for phrase in stopped))
    for phrase in stopped:
        if keep:
            profile.set_command(phrase.id, True)
        else:
            profile.suspend_command(phrase.id)


def _restore_commands(profile: Profile, before: Contents, after: Contents) -> list[str]:
    freed = _parts(before) - _parts(after)
    phrases = [each for each in after.phrases.values() if each.suspended and each.id in freed]
    for phrase in phrases:
        profile.set_command(phrase.id, True)
    return [phrase.text for phrase in phrases]


def _parts(contents: Contents) -> set[int]:
    """The ids of the phrases that some pattern can use."""
    return {number for pattern in contents.patterns for number in contents.parts(pattern)}


def _edit_phrase(profile: Profile, command: commands.EditPhrase) -> None:
    old = profile.phrase(command.phrase)
    if command.text is not None:
        profile.rename_phrase(old.id, command.text)
    if (command.intent, command.payload) != (None, None):
        intent = old.intent if command.intent is None else command.intent or None
        payload = old.payload if command.payload is None else _parse_payload(command.payload)
        profile.set_intent(old.id, intent, payload)
    if command.group is not None:
        profile.set_group(old.id, command.group)
    if command.command is not None:
        profile.set_command(old.id, command.command)


def _rename_slot(profile: Profile, old: str, new: str) -> None:
    contents = profile.contents()
    if new == old:
        return
    if old in contents.slots and new in contents.slots:
        raise CommandError(f"you have {{{new}}} already")
    for each in contents.slots.get(old, ()):
        profile.add_values(
            new, [each.phrase] if each.value == each.text else {each.phrase: each.value}
        )
    if old in contents.slots:
        profile.remove_values(old)
    for pattern in contents.patterns:
        parts = [
            replace(part, slot=new, key=new if part.key == old else part.key)
            if isinstance(part, SlotPart) and part.slot == old
            else part
            for part in pattern.parts
        ]
        if tuple(parts) != pattern.parts:
            text = pattern.written_as([part.text for part in parts])
            profile.change_pattern(pattern.id, text, pattern.intent, pattern.payload)


def _set_value(profile: Profile, command: commands.SetValue) -> None:
    typed = command.value.strip()
    try:
        value = _parse_payload(typed)
    except CommandError:
        if typed.startswith(("{", "[")):
            raise
        value = typed
    if isinstance(command.phrase, str):
        profile.add_phrase(command.phrase)
    phrase = profile.phrase(command.phrase)
    known = {each.phrase: each.value for each in profile.slots().get(command.slot, ())}
    if isinstance(command.phrase, str) and phrase.id in known:
        raise CommandError(f"{{{command.slot}}} has “{phrase.text}” already")
    if typed:
        profile.add_values(command.slot, {phrase.id: value})
        return
    if known.get(phrase.id, phrase.text) != phrase.text:  # Its own value is dropped.
        profile.remove_values(command.slot, [phrase.id])
    profile.add_values(command.slot, [phrase.id])


def _with_a_slot(text: str) -> str:
    if not is_pattern(text):
        raise CommandError("a pattern needs a gap in braces, as in “call {name}”")
    return text


def _parse_payload(typed: str) -> Any:
    if not typed.strip():
        return None
    try:
        return json.loads(typed if '"' in typed else typed.translate(_CURLY_QUOTES))
    except (ValueError, RecursionError) as error:
        raise CommandError(
            f'that is not JSON ({error}). Write a number, "text" in double quotes, '
            'or an object such as {"on": true}'
        ) from error
