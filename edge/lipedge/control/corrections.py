"""Teaches a line of the history as what the user says it was. It touches the disk."""

from dataclasses import dataclass, replace

from lipedge.control.active_profiles import ActiveProfiles
from lipedge.control.commands import CommandError, Correct, Uncorrect
from lipedge.control.history import Correction, History


@dataclass(frozen=True, slots=True)
class Corrected:
    take: int
    text: str | None  # as the profile spells it; None for "not a command"


def correct(history: History, profiles: ActiveProfiles, command: Correct) -> Corrected:
    line = history.find(command.utterance)
    earlier = _known_correction(history, command)
    # One person's mouth must not be taught to another's profile.
    if line is None or line.crops is None or not line.profiles <= profiles.paths:
        raise CommandError("that line can no longer be taught. Say it again.")
    member, phrase = profiles.named(line.speaker or line.utterance.profile), command.phrase
    if isinstance(phrase, str) and member.profile.name == line.utterance.profile:
        phrase = line.phrases.get(phrase, phrase)  # by id, in case it was renamed since
    if isinstance(phrase, int):
        phrase = member.learner.stack.own_id(phrase)
    correction = member.editor.correct(phrase, line.crops)
    if earlier is not None:
        _undo(profiles, earlier)
        if (earlier.profile, earlier.phrase) == (correction.profile, correction.phrase):
            correction = replace(correction, new_phrase=earlier.new_phrase)
    history.set_correction(command.utterance, correction)
    return Corrected(correction.take, member.editor.take(correction.take).text)


def uncorrect(history: History, profiles: ActiveProfiles, command: Uncorrect) -> None:
    correction = _known_correction(history, command)
    if correction is None or not _undo(profiles, correction):
        raise CommandError("that can no longer be undone here. Delete the take under Teach.")
    history.set_correction(command.utterance, None)


def _known_correction(history: History, command: Correct | Uncorrect) -> Correction | None:
    """The line's correction, which must be the one that the sender has seen."""
    correction = history.correction(command.utterance)
    if (correction and correction.take) != command.replaces:
        raise CommandError(
            "that line's correction has just been changed on another page. "
            "Nothing was changed here."
        )
    return correction


def _undo(profiles: ActiveProfiles, correction: Correction) -> bool:
    """False if its profile is no longer active."""
    for member in profiles.members:
        if member.profile.path == correction.profile:
            member.editor.undo_correction(correction)
            return True
    return False
