"""Carries out the commands that change one profile, and undoes corrections and deleted takes."""

import json
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from lipedge.control import commands
from lipedge.control.commands import CommandError
from lipedge.control.history import Correction
from lipedge.core.frame import Pixels
from lipedge.crops.activity import RATE
from lipedge.profiles import (
    NotInProfileError,
    Phrase,
    PhraseRef,
    Profile,
    ProfileError,
    Take,
    is_pattern,
)
from lipedge.profiles.values import check_intent, group_name, payload_json, stored_json

_DELETED_KEPT = 20
_CURLY_QUOTES = str.maketrans("“”„", '"""')  # A phone types these for the straight one.


@dataclass(frozen=True, slots=True)
class PhrasesAdded:
    added: list[int]  # ids
    existing: list[Phrase]  # those that the profile had already


class ProfileEditor:
    """Every call touches the disk, so none is made while frames or clients wait."""

    def __init__(self, profile: Profile, *, tracked: bool) -> None:
        self.profile = profile
        self._tracked = tracked
        self._deleted: OrderedDict[int, tuple[Take, Pixels]] = OrderedDict()

    def apply(self, command: commands.Edit) -> PhrasesAdded | None:
        profile = self.profile
        match command:
            case commands.AddPhrases(texts=texts, group=group):
                return _add_phrases(profile, texts, group)
            case commands.EditPhrase():
                _edit_phrase(profile, command)
            case commands.RemovePhrase(phrase=phrase):
                profile.remove_phrase(phrase)
            case commands.RemoveTake(take=take):
                self._remove_take(take)
            case commands.RestoreTake(take=take):
                self._restore_take(take)
            case commands.AddPattern(text=text):
                known = profile.patterns()
                if (added := profile.add_pattern(_with_a_slot(text))) in known:
                    raise CommandError(f"you have “{added.text}” already")
            case commands.EditPattern(pattern=pattern, text=text, intent=intent, payload=payload):
                name, value = intent.strip() or None, _parse_payload(payload)
                profile.change_pattern(pattern, _with_a_slot(text), name, value)
            case commands.RemovePattern(pattern=pattern):
                profile.remove_pattern(pattern)
            case commands.SetValue():
                _set_value(profile, command)
            case commands.RemoveValue(slot=slot, phrase=phrase):
                profile.remove_values(slot, [phrase])
        return None

    def add_take(self, phrase: PhraseRef | None, crops: Pixels) -> int:
        return self.profile.add_take(phrase, crops, rate=RATE, tracked=self._tracked)

    def add_take_once(self, phrase: PhraseRef | None, crops: Pixels) -> tuple[int, bool]:
        return self.profile.add_take_once(phrase, crops, rate=RATE, tracked=self._tracked)

    def take(self, number: int) -> Take:
        for take in self.profile.takes():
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

    def _remove_take(self, take: int) -> None:
        if take in self.profile.damaged_takes():  # There is nothing to bring back.
            self.profile.remove_take(take)
            return
        kept = self.take(take), self.profile.crops(take)
        self.profile.remove_take(take)
        self._deleted[take] = kept
        if len(self._deleted) > _DELETED_KEPT:
            self._deleted.popitem(last=False)

    def _restore_take(self, take: int) -> None:
        if take not in self._deleted:
            raise CommandError("that take can no longer be brought back")
        was, crops = self._deleted[take]
        phrase = was.phrase if was.phrase in self.profile.contents().phrases else was.text
        self.profile.add_take(phrase, crops, rate=was.rate, tracked=was.tracked)
        del self._deleted[take]


def _add_phrases(profile: Profile, texts: Sequence[str], group: str | None) -> PhrasesAdded:
    added = {phrase.id: phrase.text for phrase in profile.add_phrases(texts, group)}
    others = (profile.phrase(text) for text in texts if text not in added.values())
    return PhrasesAdded(list(added), [phrase for phrase in others if phrase.id not in added])


def _edit_phrase(profile: Profile, command: commands.EditPhrase) -> None:
    """Every field is checked before any is stored."""
    old = profile.phrase(command.phrase)
    intent = old.intent if command.intent is None else command.intent or None
    payload = old.payload if command.payload is None else _parse_payload(command.payload)
    check_intent(intent)
    payload_json(payload)
    group_name(command.group)
    if command.text is not None:
        profile.rename_phrase(old.id, command.text)
    if (command.intent, command.payload) != (None, None):
        profile.set_intent(old.id, intent, payload)
    if command.group is not None:
        profile.set_group(old.id, command.group)
    if command.command is not None:
        profile.set_command(old.id, command.command)


def _set_value(profile: Profile, command: commands.SetValue) -> None:
    typed = command.value.strip()
    try:
        value = _parse_payload(typed)
    except CommandError:
        if typed.startswith(("{", "[")):
            raise
        value = typed
    stored_json(value, "value")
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
