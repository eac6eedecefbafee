"""What `teach` and `profile` share: their arguments, and how a profile is printed."""

import json
import shlex
import textwrap
from collections.abc import Sequence
from typing import Annotated

import typer
from rich.table import Column, Table

from lipedge.profiles import Phrase, Profile, ProfileError
from lipedge.profiles.values import payload_json

NOT_A_COMMAND = "(not a command)"

Which = Annotated[str, typer.Argument(metavar="PROFILE", help="A profile's name or path.")]
Payload = Annotated[str | None, typer.Option(metavar="JSON", help="A small value.")]


def parse_payload(text: str | None) -> object:
    try:
        payload = json.loads("null" if text is None else text)
        payload_json(payload)
    except (ValueError, RecursionError) as error:
        advice = f"""it is not JSON ({error}). Quote it for the shell, as in '{{"level": 80}}'"""
        raise typer.BadParameter(advice, param_hint="--payload") from error
    except ProfileError as error:
        raise typer.BadParameter(str(error), param_hint="--payload") from error
    return payload


def describe_intent(intent: str | None, payload: object) -> str:
    return f"intent {intent or 'none'}, payload {payload_json(payload) or 'none'}"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def describe_missing(which: str, missing: Sequence[Phrase]) -> str:
    texts = textwrap.shorten(", ".join(f'"{phrase.text}"' for phrase in missing), 300)
    command = shlex.join(["lipedge", "teach", "--profile", which, "--missing"])
    return f"Still to record ({len(missing)}): {texts}\nRecord them with: {command}"


def summary(profile: Profile) -> str:
    contents = profile.contents()
    phrases, takes = contents.phrases, contents.takes
    others = sum(take.text is None for take in takes)
    parts = [count(len(phrases), "phrase"), count(len(takes) - others, "take")]
    if contents.patterns:
        parts.append(count(len(contents.patterns), "pattern"))
    if len(contents.speakers) > 1:
        parts.append(count(len(contents.speakers), "speaker"))
    if contents.learnt:
        parts.append(count(len(contents.learnt), "learnt take"))
    if others:
        parts.append(f'{count(others, "example")} of "not a command"')
    return f"{profile.name}: {', '.join(parts)}"


def table_of(headers: Sequence[str], rows: Sequence[Sequence[str | None]]) -> Table:
    """Without the columns that are empty."""
    used = [index for index in range(len(headers)) if any(row[index] for row in rows)]
    table = Table(*(Column(headers[i], overflow="fold") for i in used), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(row[index] for index in used))
    return table
