"""Reads a word list: one word or phrase to a line."""

import csv
import logging
import re
import unicodedata
from pathlib import Path

from lipedge.core.errors import LipedgeError
from lipedge.files.text import read_text, words_of

log = logging.getLogger(__name__)

SHIPPED_LISTS = Path(__file__).resolve().parent / "word_lists"

_HEADINGS = ("word", "words", "phrase", "phrases")
# A number sign before a digit, or within or at the end of an entry, is text: "room #1", "press #".
_COMMENT = r"^\s*#(?!\d).*|\s#+\s+(?![\d\s]).+"
_MAX_BYTES = 10_000_000
_MAX_LETTERS = 200


class WordListError(LipedgeError):
    """A word list cannot be used."""


def read_word_list(path: Path, comment: str = _COMMENT) -> list[str]:
    """The entries as they are written, each once. `path` may be a shipped list's name."""
    shipped = {each.stem: each for each in SHIPPED_LISTS.glob("*.txt")}
    if not path.is_file():
        path = shipped.get(str(path), path)
    text = unicodedata.normalize("NFC", read_text(path, _MAX_BYTES, WordListError))
    bare = [re.sub(comment, "", line) for line in re.sub("[\ufeff\u200b]", "", text).splitlines()]
    lines = [
        (number, entry)
        for number, line in _column(bare, path)
        if _says_something(entry := _entry(line))
    ]
    entries: dict[tuple[str, ...], str] = {}
    for number, entry in lines:
        if re.search(r"[;|\t]|,\S", entry) or (len(lines) == 1 and "," in entry):
            raise WordListError(
                f"{path}, line {number}: several entries. Put one to a line, "
                "or head their column with `word`."
            )
        if re.search(r"[\x00-\x1f]", entry):
            raise WordListError(f"{path}, line {number}: it holds a control character")
        if len(entry) > _MAX_LETTERS:
            raise WordListError(f"{path}, line {number}: past the limit of {_MAX_LETTERS} letters")
        entries.setdefault(words_of(entry), " ".join(entry.split()))
    if not entries:
        raise WordListError(f"{path} lists no words")
    return list(entries.values())


def _column(lines: list[str], path: Path) -> list[tuple[int, str]]:
    """The numbered lines or, if a spreadsheet's heading tops them, the cells under it."""
    filled = [(number, line) for number, line in enumerate(lines, 1) if _says_something(line)]
    # One line of title may stand above a heading of several columns.
    for place, (number, line) in enumerate(filled[:2]):
        below = filled[place + 1 :]
        if (cells := _cells_under(line, below, path)) is not None:
            title = f", and line {filled[0][0]} as its title" if place else ""
            log.warning("%s: line %d is taken as a heading%s, not as an entry", path, number, title)
            return cells
        if _entry(line).lower() in _HEADINGS:
            if place == 0:
                log.warning("%s: line %d is taken as a heading, not as an entry", path, number)
                return below
            log.warning(
                "%s: line %d is taken as an entry. If it is a heading, remove the line above it.",
                *(path, number),
            )
    return filled


def _cells_under(
    heading: str, lines: list[tuple[int, str]], path: Path
) -> list[tuple[int, str]] | None:
    """None unless it heads a table. "my word, no" among other phrases does not."""
    for delimiter in ";\t|,":
        names = [cell.strip('" ').lower() for cell in heading.split(delimiter)]
        place = next((place for place, name in enumerate(names) if name in _HEADINGS), None)
        if place is None or sum(map(bool, names)) < 2:
            continue
        if delimiter == "," and ", " in heading and not all("," in line for _, line in lines):
            continue
        texts = (f"{line.rstrip()}\n" for _, line in lines)
        rows = csv.reader(texts, delimiter=delimiter, strict=True)
        try:  # A quoted cell may go on over several lines.
            cells = (row[place].replace("\n", " ") for row in rows if len(row) > place)
            return [(lines[rows.line_num - 1][0], cell) for cell in cells]
        except csv.Error as error:
            raise WordListError(f"{path}, line {lines[rows.line_num - 1][0]}: {error}") from error
    return None


def _says_something(line: str) -> bool:
    """True for a letter, a digit or a sign such as 👍 or €. A row of dashes or dots is a rule."""
    return any(
        each.isalnum()
        or (unicodedata.category(each) in ("So", "Sc") and not "\u2500" <= each <= "\u259f")
        for each in line
    )


def _entry(line: str) -> str:
    """Without the quotes and empty cells that a spreadsheet adds."""
    return line.strip().strip(',;"\t ')
