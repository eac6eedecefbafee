"""`lipedge profile apply` and `dump`"""

import logging
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from lipedge.cli import options
from lipedge.cli.output import print_json, stdout
from lipedge.cli.profile_display import Which, count, describe_missing
from lipedge.core.errors import LipedgeError
from lipedge.profiles import DEFAULT_PROFILE, Profile, apply_set, profile_path, read_set, set_of
from lipedge.profiles.apply import Difference
from lipedge.profiles.command_set import parse_set, set_toml

log = logging.getLogger(__name__)


def apply(
    which: Which,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A command set, in TOML.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")] = False,
    json: options.Json = False,
) -> None:
    """Make a profile follow a command set. It may be new. No take is ever deleted."""
    commands = read_set(file)
    applied = apply_set(which, commands, dry_run=dry_run)
    needed, missing = applied.contents.needed(), applied.contents.missing()
    if json:
        print_json(
            {
                "profile": profile_path(which).stem,
                "dry_run": dry_run,
                "changes": [*map(asdict, applied.differences)],
                "wordings": len(commands.wordings),
                "parts": [phrase.text for phrase in needed],
                "missing": [phrase.text for phrase in missing],
            }
        )
        return
    for difference in applied.differences:
        stdout.print(_line(difference))
    changes = count(len(applied.differences), "change")
    if not applied.differences:
        stdout.print("No changes.")
    else:
        stdout.print(
            f"Would make {changes}. Nothing was stored." if dry_run else f"Made {changes}."
        )
    stdout.print(
        f"The set has {count(len(commands.wordings), 'wording')}, "
        f"which come to {count(len(needed), 'part')} to record."
    )
    if missing:
        stdout.print(describe_missing(which, missing))


def dump(
    which: Which = DEFAULT_PROFILE,
    parts: Annotated[
        bool, typer.Option("--parts", help="List what a person records, for `lipedge record`.")
    ] = False,
) -> None:
    """Print a profile's command set, as a file for `profile apply`."""
    if parts:
        needed = Profile.open(which).contents().needed()
        sys.stdout.buffer.write("".join(f"{phrase.text}\n" for phrase in needed).encode())
        return
    text = set_toml(set_of(Profile.open(which).contents()))
    sys.stdout.buffer.write(text.encode())  # TOML is UTF-8, whatever the terminal uses.
    # A profile that was built by hand may hold what no set can say.
    try:
        for difference in apply_set(which, parse_set(text), dry_run=True).differences:
            log.warning("applying this would change the profile: %s", _line(difference))
    except LipedgeError as error:
        log.warning("this must be edited before it can be applied: %s", error)


def _line(difference: Difference) -> str:
    name = f"{difference.kind} {difference.name}".strip()
    if difference.before is None:
        return f"+ {name}: {difference.after}"
    if difference.after is None:
        return f"- {name}: {difference.before}"
    return f"~ {name}: {difference.before} -> {difference.after}"
