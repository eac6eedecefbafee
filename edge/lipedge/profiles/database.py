"""The profile's file: its format, and safe transactions on it.

Every transaction opens the file anew. Nothing is then stale when the file is replaced, any thread
may call, and between changes the profile is one complete file.
"""

import os
import secrets
import sqlite3
import struct
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from lipedge.profiles.errors import DamagedProfileError, ProfileError

FORMAT = 3
APPLICATION_ID = 0x4C495045  # "LIPE"
WAIT = 10.0  # seconds that a transaction waits for another to end

_FORMAT_1 = f"""
PRAGMA auto_vacuum = FULL;
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = 1;
CREATE TABLE state (revision INTEGER NOT NULL);
INSERT INTO state VALUES (0);
CREATE TABLE phrases (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    text TEXT NOT NULL,
    intent TEXT,
    payload TEXT,  -- JSON
    checksum INTEGER NOT NULL
);
CREATE TABLE takes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    phrase INTEGER REFERENCES phrases ON DELETE CASCADE,  -- NULL: not a command
    frames INTEGER NOT NULL,
    height INTEGER NOT NULL,
    width INTEGER NOT NULL,
    rate REAL NOT NULL,
    tracked INTEGER NOT NULL,
    taught TEXT NOT NULL,  -- ISO 8601
    digest TEXT NOT NULL,
    checksum INTEGER NOT NULL
);
CREATE TABLE crops (
    take INTEGER PRIMARY KEY REFERENCES takes ON DELETE CASCADE,
    checksum INTEGER NOT NULL,
    pixels BLOB NOT NULL  -- zlib of each grey frame less the one before, modulo 256
);
COMMIT;
"""
# Later formats only add tables, so an older file is read as it is, even on a read-only disk. It is
# migrated within the first transaction that changes it.
_ADDED_IN_FORMAT_2 = {
    "phrase_settings": """
        id INTEGER PRIMARY KEY REFERENCES phrases ON DELETE CASCADE,
        group_name TEXT,
        command INTEGER NOT NULL,  -- 0: saying it alone is no command
        former_texts TEXT NOT NULL,  -- JSON list
        checksum INTEGER NOT NULL
    """,
    "slot_values": """
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        slot TEXT NOT NULL,
        phrase INTEGER NOT NULL REFERENCES phrases ON DELETE CASCADE,
        value TEXT,  -- JSON. NULL: the phrase's text
        checksum INTEGER NOT NULL
    """,
    "patterns": """
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        text TEXT NOT NULL,
        parts TEXT NOT NULL,  -- JSON list of [piece of the text, phrase id or null for a slot]
        intent TEXT,
        payload TEXT,  -- JSON
        checksum INTEGER NOT NULL
    """,
}
_ADDED_IN_FORMAT_3 = {
    "learnt_takes": """
        id INTEGER PRIMARY KEY AUTOINCREMENT,  -- never also the id of a row of `takes`
        phrase INTEGER NOT NULL REFERENCES phrases ON DELETE CASCADE,
        frames INTEGER NOT NULL,
        height INTEGER NOT NULL,
        width INTEGER NOT NULL,
        rate REAL NOT NULL,
        tracked INTEGER NOT NULL,
        taught TEXT NOT NULL,
        digest TEXT NOT NULL,
        yes INTEGER NOT NULL,  -- 0: an example against the phrase
        checksum INTEGER NOT NULL
    """,
    "learnt_crops": """
        take INTEGER PRIMARY KEY REFERENCES learnt_takes ON DELETE CASCADE,
        checksum INTEGER NOT NULL,
        pixels BLOB NOT NULL
    """,
    "take_speakers": """
        id INTEGER PRIMARY KEY REFERENCES takes ON DELETE CASCADE,
        speaker TEXT NOT NULL,
        checksum INTEGER NOT NULL
    """,
    "phrase_contexts": """
        id INTEGER PRIMARY KEY REFERENCES phrases ON DELETE CASCADE,
        contexts TEXT NOT NULL,  -- JSON list
        checksum INTEGER NOT NULL
    """,
    "pattern_contexts": """
        id INTEGER PRIMARY KEY REFERENCES patterns ON DELETE CASCADE,
        contexts TEXT NOT NULL,  -- JSON list
        checksum INTEGER NOT NULL
    """,
    "profile_settings": """
        id INTEGER PRIMARY KEY,  -- always 1
        wake INTEGER REFERENCES phrases,
        language TEXT,
        checksum INTEGER NOT NULL
    """,
}
_ADDED = {2: _ADDED_IN_FORMAT_2, 3: _ADDED_IN_FORMAT_3}
_HEADER = struct.Struct(">16s44xI4xI")  # SQLite's magic text, user_version and application_id

# Closing any descriptor of a file drops all of the process's POSIX locks on it. So no thread may
# read a header while another is in a transaction.
_FILE_LOCK = threading.RLock()


class BusyError(ProfileError):
    """Another program or thread is in the middle of a change."""


@contextmanager
def reading(path: Path, wait: float = WAIT) -> Iterator[sqlite3.Connection]:
    with _connected(path, wait, "read") as database:
        database.execute("BEGIN")
        yield database


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    """All of the change reaches the disk, or none of it."""
    with _connected(path, WAIT, "change") as database:
        database.execute("PRAGMA foreign_keys = ON")
        database.execute("PRAGMA secure_delete = ON")  # A removed take must not linger in a page.
        database.execute("PRAGMA synchronous = EXTRA")  # A car cuts the power without warning.
        database.execute("BEGIN IMMEDIATE")
        _migrate(database)
        yield database
        database.execute("UPDATE state SET revision = ?", [secrets.randbits(63)])
        database.execute("COMMIT")


@contextmanager
def scratch_copy(path: Path) -> Iterator[sqlite3.Connection]:
    """A copy in memory, to try changes on. It is empty if there is no such file."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as copy:
        if path.exists():
            with reading(path) as original:
                original.execute("SELECT * FROM state")  # takes the lock, and waits within reason
                original.backup(copy)
        else:
            copy.executescript(_FORMAT_1)
        copy.execute("PRAGMA foreign_keys = ON")
        _migrate(copy)
        yield copy


def create(path: Path) -> None:
    """Make an empty profile, unless another program gets there first."""
    try:
        with creating_atomically(path) as draft, closing(sqlite3.connect(draft)) as database:
            database.executescript(_FORMAT_1)
            database.execute("BEGIN")
            _migrate(database)
            database.commit()
    except ProfileError:
        if not path.exists():
            raise


def absent_tables(database: sqlite3.Connection) -> dict[str, str]:
    """The columns of each table that was added after this file's format."""
    # Unlike `format_of`, this is asked after an interrupted change has been undone.
    stored = database.execute("PRAGMA user_version").fetchone()[0]
    later = (tables for version, tables in _ADDED.items() if version > stored)
    return {table: columns for tables in later for table, columns in tables.items()}


def _migrate(database: sqlite3.Connection) -> None:
    if absent := absent_tables(database):
        for table, columns in absent.items():
            database.execute(f"CREATE TABLE {table} ({columns})")
        database.execute(f"PRAGMA user_version = {FORMAT}")


@contextmanager
def creating_atomically(path: Path) -> Iterator[Path]:
    """Yield a private, empty file that becomes `path` once it is complete."""
    with translating_errors(path, "create"):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".lipedge-", dir=path.parent) as folder:
            draft = Path(folder, "draft")
            draft.touch(0o600)
            yield draft
            move(draft, path)


def move(old: Path, new: Path) -> None:
    """Rename, but never over another file."""
    taken = ProfileError(f"{new} exists already. Choose another name, or delete it first.")
    if os.path.lexists(new):
        raise taken
    journal(new).unlink(missing_ok=True)  # SQLite would play a deleted file's journal into this.
    try:
        os.link(old, new)
    except FileExistsError:
        raise taken from None
    except OSError:  # Memory cards and USB sticks have no hard links.
        old.rename(new)
    else:
        old.unlink()


def journal(path: Path) -> Path:
    """Where SQLite keeps what it needs to undo a change that is under way."""
    return Path(f"{os.path.realpath(path)}-journal")


def format_of(path: Path) -> int:
    """Read from the bytes, as SQLite may repair or tidy a file that it is merely asked about."""
    if path.exists() and not path.is_file():
        raise ProfileError(f"{path} is not a file, so it cannot be a profile")
    with _FILE_LOCK, path.open("rb") as file:
        header = file.read(_HEADER.size)
    magic, version, application = _HEADER.unpack(header.ljust(_HEADER.size, b"\0"))
    if magic != b"SQLite format 3\0" or application != APPLICATION_ID:
        state = "is not a lipedge profile, or its start is damaged" if header else "is empty"
        raise ProfileError(f"{path} {state}. It was left as it is.")
    return int(version)


@contextmanager
def translating_errors(path: Path, verb: str) -> Iterator[None]:
    """Turn what the system and SQLite say into a cause and a next step."""
    failed = f"cannot {verb} the profile {path}"
    try:
        yield
    except OSError as error:
        raise ProfileError(f"{failed}: {error.strerror}") from error
    except (sqlite3.Error, UnicodeDecodeError) as error:
        text = str(error)  # Python 3.10 gives no error code.
        if "is locked" in text:
            raise BusyError(f"{failed}: another program is holding it") from error
        read_only = "readonly" in text or "unable to open" in text
        # With only the folder read-only, SQLite cannot delete the journal and reports an I/O error.
        locked_in = "I/O error" in text and not os.access(journal(path).parent, os.W_OK)
        if (read_only or locked_in) and journal(path).exists():
            cause = (
                f"a change was interrupted, and its journal {journal(path)} cannot be applied on "
                "a read-only disk. Make both files and their folder writable, or copy both to a "
                "folder that is. Do not delete the journal"
            )
        elif "disk is full" in text or "I/O error" in text:
            cause = "the disk is full or failing. What was taught before is kept"
        elif read_only:
            cause = "the file or its folder is read-only"
        else:
            raise DamagedProfileError(path, ascii(text[:80])[1:-1]) from error
        raise ProfileError(f"{failed}: {cause}.") from error


@contextmanager
def _connected(path: Path, wait: float, verb: str) -> Iterator[sqlite3.Connection]:
    if not _FILE_LOCK.acquire(timeout=wait):
        raise BusyError(f"cannot {verb} the profile {path}: another thread is holding it")
    try:
        with translating_errors(path, verb):
            _check_format(path)
            # `rw` never creates a file, and falls back to reading where writing is not allowed.
            address = f"{path.as_uri()}?mode=rw"
            with closing(
                sqlite3.connect(address, timeout=wait, isolation_level=None, uri=True)
            ) as opened:
                yield opened
    finally:
        _FILE_LOCK.release()


def _check_format(path: Path) -> None:
    version = format_of(path)
    if version > FORMAT:
        raise ProfileError(
            f"the profile {path} has format {version}, from a newer lipedge. This one reads up to "
            f"format {FORMAT}, and left it as it is. Upgrade lipedge to use it."
        )
    if version < 1:
        raise DamagedProfileError(path, "it states no format")
