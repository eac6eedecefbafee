"""Long recordings whose rows label only some of the time, as on a test drive."""

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from lipedge.core.errors import SourceError
from lipedge.core.frame import Frame
from lipedge.files.clips import Clip
from lipedge.sources import open_clip


@dataclass(frozen=True, slots=True)
class Gap(Clip):
    """A stretch that no row labels, so it holds no command. It has the next row's context."""


def with_gaps(chosen: Sequence[Clip], table: Sequence[Clip]) -> list[Clip]:
    """Each recording's chosen rows in the order of time, with the unlabelled time around them.

    A file whose rows overlap, or have no times, is a source of clips and not one recording. Its
    rows stay as they are.
    """
    rows: dict[Path, list[Clip]] = {}
    for clip in sorted(table, key=lambda clip: clip.start or 0.0):
        rows.setdefault(clip.path, []).append(clip)
    recordings = {path for path, own in rows.items() if _is_recording(own)}
    wanted = set(chosen)
    played: list[Clip] = []
    for clip in chosen:
        if clip.path not in recordings:
            played.append(clip)
        elif own := rows.pop(clip.path, None):
            played += (each for each in _whole(own) if each in wanted or isinstance(each, Gap))
    return played


class Player:
    """Gives the frames of one clip after another. A clip that follows on is not opened again."""

    def __init__(self, fps: float, rotate: int = 0) -> None:
        self._fps, self._rotate = fps, rotate
        self._open = ExitStack()
        self._frames: Iterator[Frame] = iter(())
        self._next: Frame | None = None
        self._place: tuple[Path, float | None] | None = None

    def follows_on(self, clip: Clip) -> bool:
        return self._place == (clip.path, clip.start or 0.0)

    def frames(self, clip: Clip) -> Iterator[Frame]:
        start, end = clip.start or 0.0, math.inf if clip.end is None else clip.end
        follows_on, self._place = self.follows_on(clip), None
        if not follows_on:
            self.close()
            source = self._open.enter_context(
                open_clip(clip.path, fps=self._fps, rotate=self._rotate)
            )
            source.skip_to(start)
            self._frames = itertools.dropwhile(lambda frame: frame.time < start, source)
            self._next = next(self._frames, None)
        if self._next is None and not isinstance(clip, Gap):
            raise SourceError(f"{clip.path} has no frames from {start:g} s on")
        while self._next is not None and self._next.time < end:
            yield self._next
            self._next = next(self._frames, None)
        self._place = clip.path, clip.end

    def close(self) -> None:
        self._open.close()


def _is_recording(rows: Sequence[Clip]) -> bool:
    return all(row.end is not None or row.start for row in rows) and all(
        one.end is not None and one.end <= (other.start or 0.0)
        for one, other in itertools.pairwise(rows)
    )


def _whole(rows: Sequence[Clip]) -> Iterator[Clip]:
    path, speaker = rows[0].path, rows[0].speaker
    time: float | None = 0.0
    for row in rows:
        if row.start and row.start != time:
            yield Gap(path, "", speaker, start=time, end=row.start, context=row.context)
        yield row
        time = row.end
    if time is not None:
        yield Gap(path, "", speaker, start=time, context=rows[-1].context)
