"""Protocols that teach profiles of their own: from a speaker's first takes, or other people's."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lipedge.core.errors import DatasetError
from lipedge.files.clips import Clip, of_speaker
from lipedge.files.text import natural_order
from lipedge.profiles import Profile, phrase_key


@dataclass(frozen=True, slots=True)
class Plan:
    speaker: str
    teach: list[Clip]
    read: list[Clip]
    people: int | None = None  # who taught, if the speaker is not among them


def plan_few_takes(
    clips: Sequence[Clip], takes: int, *, read_from: int | None = None, half: bool = False
) -> list[Plan]:
    """A plan for each speaker who has something to teach and something left to read.

    A phrase's takes are in the order of their `take` column, then of the table. Those from the
    `read_from`th on are read: by default, all that are not taught. With `half`, only every other
    phrase in sorted order is taught. Clips with no text are always read.
    """
    first_read = takes if read_from is None else read_from - 1
    plans = []
    for speaker in sorted({clip.speaker for clip in clips}):
        own = sorted((clip for clip in clips if clip.speaker == speaker), key=_take_order)
        by_phrase = _by_phrase(own)
        silent = by_phrase.pop("", [])
        taught = sorted(by_phrase)[:: 2 if half else 1]
        teach = [clip for phrase in taught for clip in by_phrase[phrase][:takes]]
        later = {id(clip) for each in by_phrase.values() for clip in each[first_read:]}
        if later:
            plans.append(Plan(speaker, teach, [c for c in own if id(c) in later] + silent))
    if not plans:
        raise DatasetError(f"no speaker has more than {first_read} takes of a phrase to read")
    return plans


def plan_strangers(
    clips: Sequence[Clip], takes: int, *, only: str | None = None, half: bool = False
) -> list[Plan]:
    """Read each speaker, or `only` one, with the takes of 1, 2, 4, ... and then all the others.

    Those who teach are the next in sorted order, so that each is used equally often.
    """
    if nameless := next((clip for clip in clips if clip.text and not clip.speaker), None):
        raise DatasetError(f"{nameless.path} has no speaker, so that person cannot be left out")
    taught = sorted({phrase_key(clip.text) for clip in clips} - {""})[:: 2 if half else 1]
    rows = {name: [c for c in clips if c.speaker == name] for name in {c.speaker for c in clips}}
    lessons = {}
    for name in sorted(rows):
        by_phrase = _by_phrase(sorted(rows[name], key=_take_order))
        if lesson := [clip for each in taught for clip in by_phrase.get(each, [])[:takes]]:
            lessons[name] = lesson
    if len(lessons) < 2:
        raise DatasetError("to leave one speaker out, at least two must have said a phrase")
    most = len(lessons) - 1
    sizes = sorted({*(2**power for power in range(most.bit_length())), most})
    plans = []
    for name in sorted(rows) if only is None else [of_speaker(clips, only)[0].speaker]:
        others = sorted(lessons.keys() - {name}, key=lambda other: (other < name, other))
        for size in sizes:
            teach = [clip for other in others[:size] for clip in lessons[other]]
            plans.append(Plan(name, teach, rows[name], size))
    return plans


@contextmanager
def scratch_profile() -> Iterator[Profile]:
    with tempfile.TemporaryDirectory() as folder:
        yield Profile.open("eval", create=True, folder=Path(folder))


def _by_phrase(clips: Sequence[Clip]) -> dict[str, list[Clip]]:
    by_phrase: dict[str, list[Clip]] = {}
    for clip in clips:
        by_phrase.setdefault(phrase_key(clip.text), []).append(clip)
    return by_phrase


def _take_order(clip: Clip) -> list[int | str]:
    return natural_order(clip.take)
