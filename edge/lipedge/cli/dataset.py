"""`lipedge dataset`"""

import dataclasses
import itertools
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from lipedge.cli import options
from lipedge.cli.output import stdout
from lipedge.core.errors import DatasetError
from lipedge.files.clips import Clip, read_clips, write_table
from lipedge.tools.record.layout import TABLE_FILE, is_recorded
from lipedge_training.discovery import PARTS, labelled_by_align, labelled_by_name

command = typer.Typer(no_args_is_help=True, help="Make a clips.csv for clips that you have.")

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="Where the clips are.")]


@dataclass(frozen=True, slots=True)
class TableOptions:
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="By default, DIR/clips.csv."),
    ] = None
    test_speakers: Annotated[
        str, typer.Option(metavar="A,B", help="Put these speakers in the `test` split.")
    ] = ""
    test_takes: Annotated[
        str, typer.Option(metavar="9,10", help="Put these takes in the `test` split.")
    ] = ""


@command.command("folder")
@options.expand
def from_folder(
    folder: Folder,
    layout: Annotated[
        str | None,
        typer.Option(
            metavar="speaker/text/take",
            help=f"What each level of a clip's path is: {', '.join(PARTS)} (to ignore it).",
        ),
    ] = None,
    *,
    table: TableOptions,
) -> None:
    """Label clips by the names of their files and folders."""
    levels = layout.strip("/").split("/") if layout else None
    if levels and (levels.count("text") != 1 or not set(levels) <= set(PARTS)):
        raise typer.BadParameter(
            f"it needs `text` once, and takes only {', '.join(PARTS)}", param_hint="--layout"
        )
    clips, own = labelled_by_name(folder, levels), folder / TABLE_FILE
    if table.output is None and own.exists() and any(is_recorded(clip.path) for clip in clips):
        _update(own, clips, table)
    else:
        _write(clips, folder, table)


@command.command("grid")
@options.expand
def from_grid(
    folder: Folder,
    by_word: Annotated[
        bool, typer.Option("--by-word", help="A row for each word, not for each sentence.")
    ] = False,
    *,
    table: TableOptions,
) -> None:
    """Label clips by GRID's .align files."""
    _write(labelled_by_align(folder, by_word=by_word), folder, table)


def _write(clips: Sequence[Clip], folder: Path, table: TableOptions) -> None:
    output = table.output or folder / TABLE_FILE
    if output.exists():
        raise DatasetError(f"{output} already exists. Name a new file with -o.")
    write_table(output, _with_splits(clips, table))
    _report(output, clips)


def _update(output: Path, found: Sequence[Clip], table: TableOptions) -> None:
    """Bring a recorded corpus's own table into line with its folder."""
    listed = read_clips(output)
    kept = [clip for clip in listed if clip.path.exists()]
    known = {clip.path.resolve() for clip in kept}
    clips = _with_splits([*kept, *(c for c in found if c.path.resolve() not in known)], table)
    if clips != listed:
        # It may have columns of the user's own, which the new table will lack.
        names = (output.with_suffix(f".old{number}.csv") for number in itertools.count(1))
        old = shutil.copy(output, next(name for name in names if not name.exists()))
        write_table(output, clips)
        stdout.print(f"The table as it was is now {old}.")
    _report(output, clips)


def _with_splits(clips: Sequence[Clip], table: TableOptions) -> list[Clip]:
    speakers = _chosen("speaker", table.test_speakers, clips)
    takes = _chosen("take", table.test_takes, clips)
    if not speakers and not takes:
        return list(clips)
    return [
        dataclasses.replace(
            c, split="test" if c.speaker in speakers or c.take in takes else c.split or "train"
        )
        for c in clips
    ]


def _report(output: Path, clips: Sequence[Clip]) -> None:
    texts = list(dict.fromkeys(clip.text for clip in clips))
    examples = ", ".join(f'"{text}"' for text in texts[:3])
    stdout.print(f"{output} lists {len(clips)} clips of {len(texts)} texts, such as {examples}.")


def _chosen(column: str, listed: str, clips: Sequence[Clip]) -> set[str]:
    chosen = {each.strip() for each in listed.split(",")} - {""}
    if unknown := sorted(chosen - {getattr(clip, column) for clip in clips}):
        raise DatasetError(f"no clip's {column} is {unknown[0]!r}")
    return chosen
