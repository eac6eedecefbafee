"""`lipedge profile`"""

import dataclasses
import sys
from contextlib import suppress
from typing import Annotated

import typer

from lipedge import profiles
from lipedge.cli import options, profile_check, profile_patterns, profile_set
from lipedge.cli.output import print_error, print_json, stdout
from lipedge.cli.profile_display import (
    NOT_A_COMMAND,
    Payload,
    Which,
    count,
    describe_intent,
    parse_payload,
    summary,
    table_of,
)
from lipedge.profiles import (
    DEFAULT_PROFILE,
    Contents,
    NotInProfileError,
    Pattern,
    Phrase,
    Profile,
    ProfileError,
    Take,
    is_pattern,
)
from lipedge.profiles.edits import check_removable
from lipedge.profiles.values import payload_json

command = typer.Typer(no_args_is_help=True, help="List, inspect, change and delete profiles.")

_PHRASE_COLUMNS = ("phrase", "takes", "intent", "payload", "contexts", "group", "alone")

Target = Annotated[str, typer.Argument(metavar="NEW", help="The new profile's name or path.")]


@command.command("list")
def list_(json: options.Json = False) -> None:
    """List the profiles on this device."""
    names, failed = profiles.list_profiles(), False
    for name in names:
        fields: dict[str, object] = {"profile": name, "path": str(profiles.profile_path(name))}
        try:
            profile = Profile.open(name)
            fields |= {"phrases": len(profile.phrases()), "takes": len(profile.takes())}
            if not json:
                stdout.print(summary(profile))
        except ProfileError as error:
            fields["error"], failed = str(error), True
            print_error(error)
        if json:
            print_json(fields)
    if not names and not json:
        stdout.print(f"No profiles in {profiles.profiles_folder()}. Make one with `lipedge teach`.")
    raise typer.Exit(int(failed))


@command.command()
def show(which: Which = DEFAULT_PROFILE, json: options.Json = False) -> None:
    """Show a profile's phrases with the ids of their takes, and its slots and patterns."""
    profile = Profile.open(which)
    contents = profile.contents()
    others = [None] if any(take.phrase is None for take in contents.takes) else []
    rows = []
    for phrase in [*contents.phrases.values(), *others]:
        own = [take for take in contents.takes if take.phrase == (phrase and phrase.id)]
        if json:
            print_json(_phrase_json(phrase, contents) | {"takes": [*map(_take_json, own)]})
        rows.append(_phrase_row(phrase, " ".join(str(take.id) for take in own) or "none"))
    if not json:
        stdout.print(summary(profile))
        stdout.print(table_of(_PHRASE_COLUMNS, rows))
        profile_patterns.print_slots(contents, contents.slots)
        profile_patterns.print_patterns(contents, contents.patterns)
        if contents.wake is not None:
            stdout.print(f"Wake phrase: {contents.phrases[contents.wake].text}")
        if people := [f"{name} ({len(contents.takes_by(name))})" for name in contents.speakers]:
            stdout.print(f"Takes by: {', '.join(people)}")


def _phrase_json(phrase: Phrase | None, contents: Contents) -> dict[str, object]:
    if phrase is None:
        return {"text": None, "intent": None, "payload": None}
    slots = {
        slot: each.value
        for slot, values in contents.slots.items()
        for each in values
        if each.phrase == phrase.id
    }
    return dataclasses.asdict(phrase) | {"slots": slots}


def _phrase_row(phrase: Phrase | None, takes: str) -> list[str | None]:
    if phrase is None:
        return [NOT_A_COMMAND, takes, None, None, None, None, None]
    alone = None if phrase.command else "no command"
    payload, contexts = payload_json(phrase.payload), ", ".join(phrase.contexts)
    return [phrase.text, takes, phrase.intent, payload, contexts, phrase.group, alone]


def _take_json(take: Take) -> dict[str, object]:
    return {
        "id": take.id,
        "seconds": round(take.frames / take.rate, 3),
        "tracked": take.tracked,
        "taught": take.taught.isoformat().replace("+00:00", "Z"),
        "speaker": take.speaker,
    }


def _take_words(take: Take, contents: Contents) -> str:
    if take.against is not None:
        return f"(not {contents.phrases[take.against].text})"
    return take.text or NOT_A_COMMAND


command.command()(profile_check.check)
command.command()(profile_set.apply)
command.command()(profile_set.dump)


@command.command()
def path(which: Which = DEFAULT_PROFILE) -> None:
    """Print where a profile's file is, or would be."""
    print(profiles.profile_path(which))


@command.command()
def rename(which: Which, new: Annotated[str, typer.Argument(help="The new name.")]) -> None:
    """Give a profile another name."""
    stdout.print(f"Renamed to {profiles.rename_profile(which, new)}")


@command.command()
def rename_phrase(which: Which, old: str, new: str) -> None:
    """Change the text that a phrase gives. Its takes and intent stay."""
    Profile.open(which).rename_phrase(old, new)
    stdout.print(f"Renamed to {profiles.phrase_text(new)}")


@command.command()
def intent(
    which: Which,
    phrase: str,
    name: Annotated[
        str | None, typer.Argument(metavar="INTENT", help="A name such as lights.set")
    ] = None,
    payload: Payload = None,
    clear: Annotated[bool, typer.Option("--clear", help="Remove what is not given.")] = False,
) -> None:
    """Set the intent and the payload that the events of a phrase or a pattern carry."""
    if name is None and payload is None and not clear:
        raise typer.BadParameter("give an intent, --payload or --clear")
    value, profile = parse_payload(payload), Profile.open(which)
    old = _find(profile, phrase)
    if not clear:
        name, value = old.intent if name is None else name, old.payload if value is None else value
    if isinstance(old, Phrase):
        profile.set_intent(old.id, name, value)
    else:
        profile.change_pattern(old.id, old.text, name, value)
    stdout.print(f"{old.text}: {describe_intent(name, value)}")
    if isinstance(old, Phrase) and not old.command:
        stdout.print("It is no command when said alone. Change that with `lipedge profile alone`.")


def _find(profile: Profile, text: str) -> Phrase | Pattern:
    """An old profile may have a phrase with braces, and a pattern may have none."""
    phrase = next((each for each in profile.phrases() if each.text == text), None)
    if phrase or is_pattern(text):
        return phrase or profile.pattern(text)
    try:
        return profile.phrase(text)
    except NotInProfileError:
        with suppress(NotInProfileError):
            return profile.pattern(text)
        raise


@command.command()
def group(
    which: Which,
    name: Annotated[str, typer.Argument(metavar="GROUP", help='Its name, or "" for no group.')],
    phrases: Annotated[list[str], typer.Argument(metavar="PHRASE...")],
) -> None:
    """Put phrases in a group. Groups sort the page's list, and do not change what is read."""
    profile = Profile.open(which)
    for phrase in [*map(profile.phrase, phrases)]:
        profile.set_group(phrase.id, name)
        stdout.print(f"{phrase.text}: {profile.phrase(phrase.id).group or 'no group'}")


@command.command()
def wake(
    which: Which,
    phrase: Annotated[
        str | None, typer.Argument(metavar="PHRASE", help="With none, it is shown.")
    ] = None,
    off: Annotated[bool, typer.Option("--off", help="Leave the profile without one.")] = False,
) -> None:
    """Give a profile its own wake phrase. `--wake` and a choice on the page override it."""
    if phrase is not None and off:
        raise typer.BadParameter("give a phrase or --off, not both")
    profile = Profile.open(which)
    if phrase is not None or off:
        profile.set_wake(phrase)
    contents = profile.contents()
    if contents.wake is None:
        stdout.print(f"{profile.name} has no wake phrase of its own.")
        return
    chosen = contents.phrases[contents.wake]
    stdout.print(f"Wake phrase: {chosen.text}")
    if not chosen.takes:
        stdout.print("It has no takes yet, so no command is obeyed until it is taught.")


@command.command()
def learnt(
    which: Which,
    phrase: Annotated[
        str | None, typer.Argument(metavar="PHRASE", help="Only those for and against it.")
    ] = None,
    forget: Annotated[bool, typer.Option("--forget", help="Remove them, for good.")] = False,
    json: options.Json = False,
) -> None:
    """List or remove the takes that were learnt from answers to questions."""
    profile = Profile.open(which)
    if forget:
        removed = profile.forget_learnt(phrase)
        if json:
            print_json({"profile": profile.name, "removed": removed})
        else:
            stdout.print(f"Removed {count(removed, 'learnt take')}")
        return
    contents, only = profile.contents(), None if phrase is None else profile.phrase(phrase).id
    rows = []
    for take in contents.learnt:
        about, yes = contents.phrases[take.phrase or take.against or 0], take.against is None
        if only not in (None, about.id):
            continue
        if json:
            print_json({"text": about.text, "yes": yes} | _take_json(take))
        when = f"{take.taught.astimezone():%Y-%m-%d %H:%M}"
        rows.append([str(take.id), about.text, "yes" if yes else "no", when])
    if not json:
        table = table_of(("take", "phrase", "answer", "learnt"), rows)
        stdout.print(table if rows else "Nothing has been learnt from answers.")


command.command()(profile_patterns.values)
command.command()(profile_patterns.pattern)
command.command()(profile_patterns.alone)


@command.command()
def remove(
    which: Which,
    phrases: Annotated[
        list[str] | None, typer.Argument(metavar="PHRASE", help="Each goes with all its takes.")
    ] = None,
    take: Annotated[
        list[int] | None, typer.Option(metavar="ID", help="A take, by its id in `profile show`.")
    ] = None,
    speaker: Annotated[
        str | None, typer.Option(metavar="NAME", help="Every take by this person.")
    ] = None,
) -> None:
    """Remove phrases, patterns or takes, for good."""
    if speaker is not None:
        if phrases or take:
            raise typer.BadParameter("it goes with no phrase and no --take", param_hint="--speaker")
        removed_takes = Profile.open(which).remove_speaker(speaker)
        stdout.print(f"Removed {count(removed_takes, 'take')} by {speaker}")
        return
    if not phrases and not take:
        raise typer.BadParameter("name a phrase, a take with --take ID, or a --speaker")
    profile = Profile.open(which)
    # All are looked up first, so that a mistake in one removes nothing.
    contents, found = profile.contents(), [_find(profile, text) for text in phrases or []]
    removed = {each.id: each for each in found if isinstance(each, Phrase)}
    patterns = {each.id: each for each in found if isinstance(each, Pattern)}
    for number in removed:
        check_removable(contents, number, patterns)
    texts = {known.id: _take_words(known, contents) for known in contents.takes + contents.learnt}
    if unknown := set(take or []) - texts.keys() - set(contents.damaged_takes):
        raise NotInProfileError(f"the profile {profile.name} has no take {min(unknown)}")
    for number in dict.fromkeys(take or []):
        profile.remove_take(number)
        stdout.print(f"Removed take {number}" + (f" of {texts[number]}" if number in texts else ""))
    for pattern in patterns.values():
        profile.remove_pattern(pattern.id)
        stdout.print(f"Removed the pattern {pattern.text}")
    for phrase in removed.values():
        with suppress(NotInProfileError):  # An untaught part was removed with its pattern.
            profile.remove_phrase(phrase.id)
        stdout.print(f"Removed {phrase.text}, with {count(phrase.takes, 'take')}")


@command.command()
def delete(
    which: Which, yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False
) -> None:
    """Delete a profile, for good."""
    file = profiles.profile_path(which)
    # A script has nobody to ask.
    if not yes and sys.stdin.isatty() and file.exists():
        typer.confirm(f"Delete {file}, with all of its takes?", abort=True, err=True)
    profiles.delete_profile(which)
    stdout.print(f"Deleted {file}")


@command.command()
def copy(which: Which, new: Target) -> None:
    """Copy a profile to a file, or a file to a name. It is safe while the profile is in use."""
    stdout.print(f"Copied to {profiles.copy_profile(which, new)}")


@command.command()
def merge(
    into: Annotated[str, typer.Argument(metavar="INTO", help="The shared profile. It may be new.")],
    others: Annotated[
        list[str], typer.Argument(metavar="PROFILE...", help="They stay as they are.")
    ],
    speaker: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Whose takes they are. By default, the profile's name."),
    ] = None,
) -> None:
    """Add other people's taught takes to a profile, so that it reads people who taught nothing."""
    for each in profiles.merge_profiles(into, others, speaker=speaker):
        known = f" Passed over {each.known} that were there already." * bool(each.known)
        stdout.print(f"Added {count(each.added, 'take')} from {each.name}.{known}")
        if new := ", ".join(f'"{text}"' for text in each.new_phrases):
            stdout.print(f"  New, and no commands until a set or `profile alone` says so: {new}")
    stdout.print(summary(Profile.open(into)))


@command.command()
def rescue(which: Which, new: Target) -> None:
    """Make a new profile of all that can still be read from a damaged one."""
    stdout.print(f"Saved {summary(profiles.rescue_profile(which, new))}")
