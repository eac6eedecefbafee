"""Reads and writes `clips.csv`, the one dataset format."""

import csv
import io
import itertools
import logging
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lipedge.core.errors import DatasetError
from lipedge.files.atomic import write_whole
from lipedge.files.text import read_text

log = logging.getLogger(__name__)

_COLUMNS = (
    "path",
    "text",
    "speaker",
    "take",
    "split",
    "start",
    "end",
    "intent",
    "payload",
    "context",
)
_MAX_BYTES = 50_000_000
_FORMULA_STARTS = ("=", "+", "-", "@")
_MAX_TITLE_LINES = 20
_EXTRA_CELLS = "EXTRA"  # a key that marks such a row; no column has a name in capitals
_TOTAL = re.compile(
    r"(grand |sub-?)?(totals?|totale|sum|summe|gesamt|count|合计|合計)\W*", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Clip:
    path: Path
    text: str  # empty if nothing in the clip should be read
    speaker: str = ""
    take: str = ""
    split: str = ""  # in lower case
    start: float | None = None  # seconds into the file
    end: float | None = None
    intent: str = ""  # for `teach`
    payload: str = ""  # JSON, for `teach`
    context: str = ""  # for `eval`


def read_clips(table: Path, on_bad_row: Callable[[DatasetError], None] | None = None) -> list[Clip]:
    """A row that cannot be used is an error, unless `on_bad_row` is there to be told of it."""
    text = read_text(table, _MAX_BYTES, DatasetError)
    clips = []
    rows = list(_rows(text, table))
    bare_names = sum(_is_bare_name(row.get("path", "")) for _, row in rows)
    for line, row in rows:
        if label := _summary_label(row, table.parent, among_paths=2 * bare_names <= len(rows)):
            log.warning("%s, line %d: skipped, since %r names no clip", table, line, label)
            continue
        try:
            clips.append(_clip(row, table.parent))
        except ValueError as error:
            bad = DatasetError(f"{table}, line {line}: {error}")
            if on_bad_row is None:
                raise bad from error
            on_bad_row(bad)
    if not clips:
        raise DatasetError(f"{table} lists no clips")
    return clips


def in_split(clips: Sequence[Clip], split: str) -> list[Clip]:
    chosen = [clip for clip in clips if clip.split == split.lower()]
    if not chosen:
        known = ", ".join(sorted({clip.split for clip in clips} - {""})) or "none"
        raise DatasetError(f"no clip is in the split {split!r} (the table's splits: {known})")
    return chosen


def of_speaker(clips: Sequence[Clip], speaker: str) -> list[Clip]:
    chosen = [clip for clip in clips if clip.speaker == speaker]
    if not chosen:
        known = ", ".join(sorted({clip.speaker for clip in clips} - {""})) or "none"
        raise DatasetError(f"no clip has the speaker {speaker!r} (there are: {known})")
    return chosen


def _rows(text: str, table: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each line number and row under the header, with spreadsheets' extras left out."""
    lines = io.StringIO(text, newline="").readlines()
    above, delimiter, header = _find_header(lines, table)
    for column in _COLUMNS:
        if header.count(column) > 1:
            raise DatasetError(f"{table} has more than one column named {column!r}")
    named = max(index for index, name in enumerate(header) if name) + 1
    reader = csv.reader(lines[above + 1 :], delimiter=delimiter, skipinitialspace=True)
    while True:
        line = above + 2 + reader.line_num
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            raise DatasetError(f"{table}, line {line}: {error}") from error
        row = dict(zip(header, cells, strict=False))
        if any(cells[named:]):
            row[_EXTRA_CELLS] = delimiter
        if any(delimiter in cell and re.search("[\r\n]", cell) for cell in cells):
            raise DatasetError(f"{table}, line {line}: a quote is not closed on its line")
        if any(cells) and [cell.lower() for cell in cells] != header:
            yield line, row


def _find_header(lines: Sequence[str], table: Path) -> tuple[int, str, list[str]]:
    """The header is the first line that names both required columns. It gives the delimiter."""
    for (index, line), delimiter in itertools.product(enumerate(lines[:_MAX_TITLE_LINES]), ",;\t|"):
        cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
        header = [cell.strip().lower() for cell in cells]
        if "path" in header and "text" in header:
            return index, delimiter, header
    raise DatasetError(f"{table} needs a header line with the columns `path` and `text`")


def _summary_label(row: dict[str, str], folder: Path, *, among_paths: bool) -> str | None:
    """The words in place of a path that mark a spreadsheet's total or footnote, if it is one.

    `among_paths` tells whether most rows have a slash or an extension. If they name bare folders,
    only a usual word for a total counts, since any other may be a folder that is missing.
    """
    cell = row.get("path", "")
    if not cell:  # The label is in another column, and the rest are numbers.
        return next(filter(_TOTAL.fullmatch, list(row.values())[:2]), None)
    has_words = any(map(str.isalpha, row.get("text", "")))
    is_label = _TOTAL.fullmatch(cell) or (among_paths and _is_bare_name(cell) and not has_words)
    return cell if is_label and not os.path.lexists(folder / cell) else None


def _is_bare_name(cell: str) -> bool:
    return bool(cell) and not re.search(r"[/\\]|\.\w+$", cell)


def _clip(row: dict[str, str], folder: Path) -> Clip:
    if _EXTRA_CELLS in row:
        raise ValueError(
            "more cells than the header has. "
            f"Put double quotes around a text that holds {row[_EXTRA_CELLS]!r}."
        )
    if not row.get("path"):
        raise ValueError("the path is empty")
    if "text" not in row:
        raise ValueError(f"{row['path']!r} has no text cell")
    start, end = _seconds(row, "start"), _seconds(row, "end")
    if end is not None and end <= (start or 0.0):
        raise ValueError(f"the end, {end:g} s, is not after the start")
    text, speaker, take, split, intent, context = (
        " ".join(unicodedata.normalize("NFC", row.get(column, "")).split())
        for column in ("text", "speaker", "take", "split", "intent", "context")
    )
    if re.search(r"[\x00-\x1f\x7f]", text + speaker + take + split + intent + context):
        raise ValueError("it holds a control character")
    # A spreadsheet or a data frame may have taken these labels for numbers.
    speaker, take = (re.sub(r"^(\d+)[.,]0$", r"\1", label) for label in (speaker, take))
    path, payload = _locate(row["path"], folder), row.get("payload", "")
    return Clip(path, text, speaker, take, split.lower(), start, end, intent, payload, context)


def _locate(cell: str, folder: Path) -> Path:
    """Tables travel between systems that write separators and accents differently."""
    slashed = cell.replace("\\", "/")
    if slashed == cell and cell.isascii():
        return folder / cell
    forms = [cell, unicodedata.normalize("NFC", slashed), unicodedata.normalize("NFD", slashed)]
    return next((folder / form for form in forms if (folder / form).exists()), folder / slashed)


def _seconds(row: dict[str, str], column: str) -> float | None:
    cell = row.get(column, "")
    if not cell:
        return None
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        raise ValueError(f"the {column} {cell!r} has two readings. Write it with a decimal point.")
    if not re.fullmatch(r"\d*[.,]?\d+([eE][-+]?\d{1,2})?", cell):
        raise ValueError(f"the {column} {cell!r} is not a number of seconds, such as 1.5")
    return float(cell.replace(",", "."))


def check_cell(text: str) -> str:
    if text.startswith(_FORMULA_STARTS):
        raise DatasetError(
            f"{text!r} starts with {text[0]}, which a spreadsheet would run. Drop it."
        )
    return text


def write_table(table: Path, clips: Sequence[Clip]) -> None:
    """Paths are relative to the table, and only the columns that hold something are written."""
    rows = [_cells(clip, table.parent) for clip in clips]
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    write_whole(table, _lines([columns, *([row[c] for c in columns] for row in rows)], ","))


def _cells(clip: Clip, folder: Path) -> dict[str, str]:
    path = Path(os.path.relpath(clip.path.parent.resolve() / clip.path.name, folder.resolve()))
    labels = {
        name: check_cell(getattr(clip, name)) for name in ("text", "speaker", "take", "split")
    }
    times = {"start": clip.start, "end": clip.end}
    return {
        "path": "./" * str(path).startswith(_FORMULA_STARTS) + path.as_posix(),
        **labels,
        **{name: "" if time is None else f"{time:.3f}" for name, time in times.items()},
    }


def open_table(table: Path, columns: Sequence[str]) -> list[Clip]:
    """The clips so far of a table that is to grow, which is made if there is none."""
    if not table.exists():
        write_whole(table, _lines([columns], ","))
    _, header, has_rows = _layout(table)
    if missing := [column for column in columns if column not in header]:
        raise DatasetError(f"{table} has no `{missing[0]}` column, so it cannot be added to")
    return read_clips(table) if has_rows else []


def append_row(table: Path, row: Mapping[str, str]) -> None:
    """In the table's own layout, so that whatever was done to it in a spreadsheet stays."""
    delimiter, header, _ = _layout(table)
    with table.open("ab+") as file:
        file.seek(-1, os.SEEK_END)
        gap = b"" if file.read(1) in b"\r\n" else b"\n"
        file.write(gap + _lines([[row.get(column, "") for column in header]], delimiter))


def _layout(table: Path) -> tuple[str, list[str], bool]:
    """The delimiter, the header, and whether anything follows it."""
    lines = read_text(table, _MAX_BYTES, DatasetError).splitlines()
    index, delimiter, header = _find_header(lines, table)
    return delimiter, header, any(line.strip(f"{delimiter} ") for line in lines[index + 1 :])


def _lines(rows: Iterable[Sequence[str]], delimiter: str) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()
