"""Values to rows and back.

SQLite notices a broken page but not a changed byte, which could turn one command into another. So
every row carries a checksum.
"""

import hashlib
import json
import zlib
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from typing import Any

import numpy as np

from lipedge.core.frame import Pixels
from lipedge.profiles.values import MAX_TAKE_BYTES, Take, check_take

SUSPENDED = 2  # in `SettingsRow.command`: no command, until no pattern needs the phrase


@dataclass(frozen=True, slots=True)
class PhraseRow:
    text: str
    intent: str | None = None
    payload: str | None = None  # JSON


@dataclass(frozen=True, slots=True)
class TakeRow:
    phrase: int | None
    frames: int
    height: int
    width: int
    rate: float
    tracked: int
    taught: str
    digest: str

    def as_take(self, number: int, text: str | None, speaker: str | None = None) -> Take:
        taught, tracked = datetime.fromisoformat(self.taught), bool(self.tracked)
        return Take(
            number, text, self.frames, self.rate, tracked, taught, self.digest, self.phrase, speaker
        )


@dataclass(frozen=True, slots=True)
class LearntRow(TakeRow):
    yes: int

    def as_learnt(self, number: int, text: str | None) -> Take:
        take = self.as_take(number, text)
        return take if self.yes else replace(take, text=None, phrase=None, against=self.phrase)


@dataclass(frozen=True, slots=True)
class SpeakerRow:
    speaker: str


@dataclass(frozen=True, slots=True)
class ContextsRow:
    contexts: str  # JSON


@dataclass(frozen=True, slots=True)
class ProfileRow:
    wake: int | None = None
    language: str | None = None


@dataclass(frozen=True, slots=True)
class SettingsRow:
    """Of one phrase. A phrase with no such row has these defaults."""

    group_name: str | None = None
    command: int = 1
    former_texts: str = "[]"  # JSON


@dataclass(frozen=True, slots=True)
class ValueRow:
    slot: str
    phrase: int
    value: str | None  # JSON; None for the phrase's text


@dataclass(frozen=True, slots=True)
class PatternRow:
    text: str
    parts: str  # JSON
    intent: str | None = None
    payload: str | None = None  # JSON


Row = (
    PhraseRow
    | TakeRow
    | SpeakerRow
    | ContextsRow
    | ProfileRow
    | SettingsRow
    | ValueRow
    | PatternRow
)


def new_take(crops: Pixels, rate: float, *, tracked: bool) -> TakeRow:
    """The row of a take that is taught now, without its phrase."""
    check_take(crops, rate)
    now = datetime.now(timezone.utc).isoformat(timespec="seconds")
    frames, height, width = crops.shape
    return TakeRow(None, frames, height, width, float(rate), int(tracked), now, digest(crops))


def checksum(cells: tuple[Any, ...]) -> int:
    """Of a row's cells from its id on, whatever types damage has given them."""
    return zlib.crc32(json.dumps(cells, default=repr).encode())


def digest(crops: Pixels) -> str:
    return hashlib.sha256(json.dumps(crops.shape).encode() + crops.tobytes()).hexdigest()[:32]


def pack(crops: Pixels) -> bytes:
    """Lossless. A frame differs little from the one before, so differences compress best."""
    return zlib.compress(np.diff(crops, axis=0, prepend=np.uint8(0)).tobytes(), 1)


def unpack(packed: bytes, row: TakeRow) -> Pixels | None:
    """None if these are not the crops that the row was stored with."""
    try:
        data = zlib.decompressobj().decompress(packed, MAX_TAKE_BYTES)
        crops = np.frombuffer(data, np.uint8).reshape(row.frames, row.height, row.width).copy()
    except (zlib.error, ValueError, TypeError):
        return None
    for index in range(1, len(crops)):  # several times faster than cumsum along this axis
        crops[index] += crops[index - 1]
    return crops if digest(crops) == row.digest else None
