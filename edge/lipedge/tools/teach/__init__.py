"""What `lipedge teach` does: prompted takes from a camera, or the rows of a table.

Both report an `Outcome` for each take. A text of None is "not a command".
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Added:
    text: str | None
    take: int
    seconds: float


@dataclass(frozen=True, slots=True)
class Known:
    """The profile has these very crops already."""

    text: str | None
    take: int


@dataclass(frozen=True, slots=True)
class Failed:
    text: str | None
    reason: str


Outcome = Added | Known | Failed
