"""`lipedge profile values`, `pattern` and `alone`"""

import shlex
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from json import loads
from typing import Annotated

import typer

from lipedge.cli import options
from lipedge.cli.output import print_json, stdout
from lipedge.cli.profile_display import Payload, Which, describe_intent, parse_payload
from lipedge.profiles import Contents, NotInProfileError, Pattern, Profile, SlotValue
from lipedge.profiles.patterns import slot_name
from lipedge.profiles.values import stored_json

_ITS_TEXT = object()


def values(
    which: Which,
    slot: Annotated[
        str | None, typer.Argument(metavar="SLOT", help="With none, all slots are listed.")
    ] = None,
    phrases: Annotated[
        list[str] | None,
        typer.Argument(metavar="PHRASE", help="A taught phrase. `twenty=20` stands for 20."),
    ] = None,
    alone: Annotated[
        bool | None,
        typer.Option(
            "--alone/--not-alone",
            help="Whether each is also a command when said alone. By default, if it has an intent.",
        ),
    ] = None,
    remove: Annotated[
        bool, typer.Option("--remove", help="Take these out of the slot, or with none, all.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Make taught phrases the values of a slot, such as the names in "call {name}"."""
    if (remove and slot is None) or (alone is not None and (remove or not phrases)):
        raise typer.BadParameter("--remove needs a slot, and --alone needs phrases to add")
    profile = Profile.open(which)
    before = profile.contents()
    name = None if slot is None else slot_name(slot)
    if name and remove:
        profile.remove_values(name, phrases or None)
    elif name and phrases:
        given = dict(_phrase_and_value(profile, which, text) for text in phrases)
        stand_for = {number: value for number, value in given.items() if value is not _ITS_TEXT}
        for value in stand_for.values():  # before any change is made
            stored_json(value, "value")
        profile.add_values(name, list(given), alone=alone)
        profile.add_values(name, stand_for)
    elif name and name not in before.slots:
        raise NotInProfileError(f"the profile {profile.name} has no slot {name!r}")
    contents = profile.contents()
    slots = [name] if name else list(contents.slots)
    if json:
        for each in slots:
            print_json({"slot": each, "values": [*map(asdict, contents.slots.get(each, ()))]})
        return
    print_slots(contents, slots)
    _print_lost_commands(before, contents)
    used = {part.slot for pattern in contents.patterns for part in pattern.slots}
    if name and name not in used and not remove:
        words = shlex.join([which, f"WORDS {{{name}}}"])
        stdout.print(f"No pattern uses it yet. Add one with: lipedge profile pattern {words}")
    elif not slots:
        stdout.print("No slots yet. Name a slot and its phrases to make one.")


def pattern(
    which: Which,
    text: Annotated[
        str | None,
        typer.Argument(metavar="PATTERN", help='As in "call {name}". With none, all are listed.'),
    ] = None,
    intent: Annotated[
        str | None, typer.Option(metavar="NAME", help="What its events carry, as in phone.call")
    ] = None,
    payload: Payload = None,
    replace: Annotated[
        str | None, typer.Option(metavar="PATTERN", help="Change this pattern, keeping its intent.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove it. Its takes stay.")] = False,
    json: options.Json = False,
) -> None:
    """Add a command that is made of taught parts and slots."""
    changes = (intent, payload, replace) != (None, None, None)
    if (text is None and (changes or remove)) or (changes and remove):
        raise typer.BadParameter("name one pattern, either to add or to --remove")
    value, profile = parse_payload(payload), Profile.open(which)
    before = profile.contents()
    if text is None:
        patterns = list(before.patterns)
    elif remove:
        profile.remove_pattern(text)
        patterns = profile.patterns()
    elif replace is None:
        patterns = [profile.add_pattern(text, intent, value)]
    else:
        old = profile.pattern(replace)
        value = old.payload if payload is None else value
        patterns = [profile.change_pattern(old.id, text, intent or old.intent, value)]
    contents = profile.contents()
    if json:
        for each in patterns:
            print_json(_pattern_json(each, contents))
        return
    if remove or not patterns:
        stdout.print(f"Removed the pattern {text}" if remove else "No patterns yet.")
        return
    print_patterns(contents, patterns)
    _print_lost_commands(before, contents)
    _print_next_steps(which, contents, patterns)


def alone(
    which: Which,
    phrases: Annotated[list[str], typer.Argument(metavar="PHRASE...")],
    off: Annotated[bool, typer.Option("--off", help="Make them only parts of patterns.")] = False,
) -> None:
    """Make values or other parts of patterns commands also when they are said alone."""
    profile = Profile.open(which)
    for phrase in [*map(profile.phrase, phrases)]:
        profile.set_command(phrase.id, not off)
        stdout.print(f"{phrase.text}: {'no' if off else 'a'} command when said alone")


def print_slots(contents: Contents, slots: Iterable[str]) -> None:
    for slot in slots:
        shown = ", ".join(map(_value_words, contents.slots.get(slot, ())))
        stdout.print(f"{{{slot}}}: {shown or 'no values'}")


def print_patterns(contents: Contents, patterns: Iterable[Pattern]) -> None:
    for each in patterns:
        state = "" if contents.is_readable(each) else " (cannot be read yet)"
        where = f", in {' or '.join(each.contexts)}" if each.contexts else ""
        stdout.print(f"{each.text}: {describe_intent(each.intent, each.payload)}{where}{state}")


def _phrase_and_value(profile: Profile, which: str, written: str) -> tuple[int, object]:
    with suppress(NotInProfileError):  # A phrase may itself hold an equals sign.
        return profile.phrase(written).id, _ITS_TEXT
    text, _, value = (piece.strip() for piece in written.partition("="))
    try:
        number = profile.phrase(text).id
    except NotInProfileError as error:
        raise NotInProfileError(f"{error}. Teach it first: {_teach(which, [text])}") from error
    try:
        return number, loads(value)
    except (ValueError, RecursionError) as error:
        if value[:1].isalpha():  # The shell has taken the quotes off side="left".
            return number, value
        raise typer.BadParameter(
            f"the value of {text!r} is not JSON ({error}). "
            """Write it as in twenty=20, or 'bond="007"' for text that starts with a digit"""
        ) from error


def _value_words(value: SlotValue) -> str:
    plain = value.value == value.text
    return value.text if plain else f"{value.text} = {stored_json(value.value, 'value')}"


def _pattern_json(pattern: Pattern, contents: Contents) -> dict[str, object]:
    return {
        "id": pattern.id,
        "text": pattern.text,
        "intent": pattern.intent,
        "payload": pattern.payload,
        "contexts": pattern.contexts,
        "readable": contents.is_readable(pattern),
        "untaught": [phrase.text for phrase in contents.untaught(pattern)],
    }


def _print_lost_commands(before: Contents, after: Contents) -> None:
    lost = [
        f'"{phrase.text}"'
        for number, phrase in before.phrases.items()
        if phrase.command and number in after.phrases and not after.phrases[number].command
    ]
    if lost:
        are = "is no longer a command" if len(lost) == 1 else "are no longer commands"
        stdout.print(f"{', '.join(lost)} {are} when said alone. See `lipedge profile alone`.")


def _print_next_steps(which: str, contents: Contents, patterns: list[Pattern]) -> None:
    if untaught := {phrase.text: None for each in patterns for phrase in contents.untaught(each)}:
        stdout.print(f"Still to teach: {_teach(which, untaught)}")
    for slot in {part.slot: None for each in patterns for part in each.slots}:
        if slot not in contents.slots:
            known = f" (the slots are: {', '.join(contents.slots)})" if contents.slots else ""
            stdout.print(
                f"{{{slot}}} has no values{known}. Teach them, and then run: "
                f"lipedge profile values {shlex.join([which, slot])} PHRASE..."
            )


def _teach(which: str, texts: Iterable[str]) -> str:
    return shlex.join(["lipedge", "teach", "--profile", which, *texts])
