"""Notes which rows a transaction changes, and puts them back.

It works on any table whose first column is its id. Ids are never reused, so a row that returns has
its old one.
"""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from lipedge.profiles.errors import ProfileError

_Cells = tuple[Any, ...]


class UndoError(ProfileError):
    def __init__(self) -> None:
        super().__init__("that can no longer be undone, because the profile has changed since")


@dataclass(frozen=True, slots=True)
class Change:
    """Rows by their table and id. None stands for a row that is not there."""

    before: dict[tuple[str, int], _Cells | None] = field(default_factory=dict)
    after: dict[tuple[str, int], _Cells | None] = field(default_factory=dict)


def watch(database: sqlite3.Connection) -> Change:
    """The result fills as the connection changes rows, also by cascade."""
    change = Change()

    def note_old(table: str, *cells: Any) -> None:
        change.before.setdefault((table, cells[0]), cells)
        change.after[table, cells[0]] = None

    def note_new(table: str, *cells: Any) -> None:
        change.before.setdefault((table, cells[0]), None)
        change.after[table, cells[0]] = cells

    notes: dict[str, Callable[..., None]] = {"old": note_old, "new": note_new}
    for row, note in notes.items():
        database.create_function(f"note_{row}", -1, note)
    for table, columns in _columns(database).items():
        old, new = (
            f"SELECT note_{row}('{table}', {', '.join(f'{row}.{name}' for name in columns)});"
            for row in notes
        )
        for event, body in (("INSERT", new), ("UPDATE", old + new), ("DELETE", old)):
            database.execute(
                f"CREATE TEMP TRIGGER {table}_{event} AFTER {event} ON {table} BEGIN {body} END"
            )
    return change


def revert(database: sqlite3.Connection, change: Change) -> None:
    """Refused if one of the rows has changed since, or if any other row would be affected."""
    columns, run, reverted = _columns(database), database.execute, watch(database)
    for (table, number), cells in change.after.items():
        if run(f"SELECT * FROM {table} WHERE rowid = ?", [number]).fetchone() != cells:
            raise UndoError
    run("PRAGMA defer_foreign_keys = ON")
    for (table, number), cells in change.before.items():
        if cells is None:
            run(f"DELETE FROM {table} WHERE rowid = ?", [number])
        elif change.after[table, number] is None:
            run(f"INSERT INTO {table} VALUES ({', '.join('?' * len(cells))})", cells)
        else:
            assignments = ", ".join(f"{name} = ?" for name in columns[table])
            run(f"UPDATE {table} SET {assignments} WHERE rowid = ?", [*cells, number])
    if reverted.after.keys() - change.before.keys() or run("PRAGMA foreign_key_check").fetchone():
        raise UndoError


def _columns(database: sqlite3.Connection) -> dict[str, list[str]]:
    """Of each table that holds the user's data. A name that would need quoting is none of ours."""
    tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
    found = {
        table: [row[1] for row in database.execute("SELECT * FROM pragma_table_info(?)", [table])]
        for (table,) in tables
        if table != "state" and not table.startswith("sqlite_")
    }
    return {t: names for t, names in found.items() if all(map(str.isidentifier, [t, *names]))}
