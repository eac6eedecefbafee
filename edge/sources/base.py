"""What every source is."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TypeVar

from lipedge.edge.errors import SourceError
from lipedge.edge.frame import Frame

MAX_PIXELS = 8192 * 4320

_Source = TypeVar("_Source", bound="Source")


class Source(ABC):
    """Upright frames with rising timestamps, to be iterated once."""

    name: str  # safe to show: it never holds a password
    dropped: int = 0  # frames that a newer one replaced before they were read

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self: _Source) -> _Source:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def check_size(name: str, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise SourceError(f"{name} is {width}×{height}, past the limit of 8K. Scale it down.")
