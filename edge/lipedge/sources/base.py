"""The interface of every source."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

from lipedge.core.errors import SourceError
from lipedge.core.frame import Frame

DEFAULT_FPS = 25.0
MAX_PIXELS = 8192 * 4320

_Source = TypeVar("_Source", bound="Source")


@dataclass(frozen=True, slots=True)
class Outage:
    """A live source has no frames to give just now, and is trying to get them back."""

    reason: str  # a sentence for the user; it never holds a password


class Source(ABC):
    """Upright frames with rising timestamps, to be iterated once."""

    name: str  # safe to show: it never holds a password
    live: bool = False  # whether frames come at their own pace, read or not
    dropped: int = 0  # frames that were left out, because the reader was behind
    duration: float | None = None  # seconds, where a recording states it
    idle: bool = False  # set by the reader of a live source while a few frames a second are enough

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]: ...

    @abstractmethod
    def close(self) -> None: ...

    def watch(self) -> Iterator[Frame | Outage]:
        """Iterate, with an `Outage` a few times a second for as long as frames fail to come."""
        return iter(self)

    def skip_to(self, seconds: float) -> None:  # noqa: B027
        """Say, before iterating, that earlier frames are not wanted. Some may come regardless."""

    def abort(self) -> None:  # noqa: B027
        """From another thread: make a read that is waiting give up soon, where that can be done."""

    def __enter__(self: _Source) -> _Source:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def check_size(name: str, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise SourceError(f"{name} is {width}×{height}, past the limit of 8K. Scale it down.")
