"""The clips that an export learns its ranges from, and the other clips that it is checked on."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from lipedge.core.errors import DatasetError
from lipedge.core.frame import Frame
from lipedge.core.geometry import Region
from lipedge.crops.features import CROP, TRACKED_CROP
from lipedge.demo import DrawnSpeaker
from lipedge.files.clips import Clip, read_clips
from lipedge.files.text import words_of
from lipedge.profiles import Profile, profile_path
from lipedge.sources import DEFAULT_FPS, between, open_clip
from lipedge_calibration.settings import CHECK_CLIPS, RANGE_CLIPS

_TAUGHT_TAKES = 3
_SQLITE = b"SQLite format 3"
_HELD_OUT_SPLITS = ("validation", "valid", "val", "dev", "test")  # the first that a table has
_DRAWN_LINES = ("call home", "open the window", "what is my speed", "move it up", "stop", "why not")


@dataclass(frozen=True, slots=True, eq=False)
class CalibrationClip:
    name: str
    frames: Callable[[], Iterable[Frame]]
    text: str = ""
    speaker: str = ""
    mouth: Region | None = None  # if it is known, so that no tracker is needed
    taught_takes: tuple["CalibrationClip", ...] = ()  # to teach before it is read as a phrase


@dataclass(frozen=True, slots=True)
class CalibrationSet:
    """No clip is in both lists."""

    for_ranges: Sequence[CalibrationClip]
    for_checks: Sequence[CalibrationClip]
    origin: str
    real: bool = True
    split: str | None = None  # of the table, if the checks come from one
    clips: Sequence[CalibrationClip] = ()  # all that the two lists were chosen from

    @property
    def description(self) -> str:
        return self.origin + (f" (checked on its `{self.split}` split)" if self.split else "")

    def unlabelled(self) -> "CalibrationSet":
        return replace(self, for_checks=[replace(clip, text="") for clip in self.for_checks])


def open_calibration_set(
    name: str | None, fps: float = DEFAULT_FPS, checks: int = CHECK_CLIPS, rotate: int = 0
) -> CalibrationSet:
    """`name` is a `clips.csv` or a profile. With neither, the speaker is a drawn one."""
    if name is None:
        return drawn()
    path = Path(name)
    if path.is_file():
        with path.open("rb") as file:
            is_profile = file.read(len(_SQLITE)) == _SQLITE
    else:
        is_profile = path.suffix.lower() not in (".csv", ".tsv", ".txt")
    if is_profile:
        return from_profile(path if path.is_file() else profile_path(name), checks)
    return from_table(path, fps, checks, rotate)


def from_table(
    table: Path, fps: float = DEFAULT_FPS, checks: int = CHECK_CLIPS, rotate: int = 0
) -> CalibrationSet:
    """The checks get the held-out split if there is one, since a model knows its training clips."""
    clips = read_clips(table)
    held_out = _held_out_split(clips)
    # A span that is listed twice must not land on both sides.
    spans = {(clip.path.resolve(), clip.start, clip.end): clip for clip in clips}.values()
    splits = {_from_row(clip, fps, rotate): clip.split for clip in spans}
    learn = [clip for clip, split in splits.items() if split not in _HELD_OUT_SPLITS]
    check = [clip for clip, split in splits.items() if split == held_out]
    if not learn or not check:
        return _divided(learn or check, str(table), checks)
    chosen = spread(learn, RANGE_CLIPS), spread(check, checks)
    return CalibrationSet(*chosen, str(table), split=held_out, clips=list(splits))


def held_out_clips(table: Path, fps: float = DEFAULT_FPS, rotate: int = 0) -> list[CalibrationClip]:
    """The clips of the table's held-out split, or all of them if it has none."""
    clips = read_clips(table)
    held_out = _held_out_split(clips)
    return [_from_row(clip, fps, rotate) for clip in clips if held_out in (None, clip.split)]


def from_profile(path: Path, checks: int = CHECK_CLIPS) -> CalibrationSet:
    with Profile.open(path) as profile:
        origin = f"the profile {profile.name}"
        takes = []
        for take in profile.takes():
            crops = profile.crops(take.id)
            height, width = crops.shape[1:]
            zoom = (TRACKED_CROP if take.tracked else CROP).zoom
            mouth = Region(width / 2, height / 2, width * zoom, height * zoom)
            frames = partial(_grey_frames, crops, take.rate)
            takes.append(CalibrationClip(f"take {take.id}", frames, take.text or "", mouth=mouth))
    return _divided(takes, origin, checks)


def drawn() -> CalibrationSet:
    """Enough to compare two graphs on a moving mouth, but not to set ranges for real ones."""
    x, y, width, height = DrawnSpeaker().mouth_box
    mouth = Region(x + width / 2, y + height / 2, width, height)
    takes = [
        CalibrationClip(f"drawn: {line}", partial(_drawn_frames, seed, line), mouth=mouth)
        for seed, line in enumerate(_DRAWN_LINES)
    ]
    return CalibrationSet(takes[::2], takes[1::2], "the drawn speaker", real=False)


def extreme_clips() -> list[CalibrationClip]:
    """Pictures that give larger activations than any mouth does, to find what can overflow."""
    shape = (24, 64, 96)
    time, row, column = np.indices(shape)
    pictures = {
        "noise": np.random.default_rng(0).integers(0, 2, shape),
        "flashes": time % 2,
        "stripes": (row // 4 + time) % 2,
        "a glint in the dark": (abs(row - 32) < 2) & (abs(column - 4 * time) < 2),
    }
    mouth = Region(shape[2] / 2, shape[1] / 2, shape[2], shape[1])
    return [
        CalibrationClip(
            name, partial(_grey_frames, (255 * lit).astype(np.uint8), 25.0), mouth=mouth
        )
        for name, lit in pictures.items()
    ]


def spread(clips: Sequence[CalibrationClip], count: int) -> list[CalibrationClip]:
    """Choose up to `count`: as many of each speaker, from all through that speaker's clips."""
    by_speaker = defaultdict(list)
    for clip in clips:
        by_speaker[clip.speaker].append(clip)
    random = np.random.default_rng(0)
    # Shuffled, since every nth row of a table can be the same word, or the same sitting.
    queues = [[own[i] for i in random.permutation(len(own))] for own in by_speaker.values()]
    queues = [queues[i] for i in random.permutation(len(queues))]
    in_turn = itertools.chain.from_iterable(itertools.zip_longest(*queues))
    return list(itertools.islice(filter(None, in_turn), count))


def _held_out_split(clips: Sequence[Clip]) -> str | None:
    splits = {clip.split for clip in clips}
    return next((split for split in _HELD_OUT_SPLITS if split in splits), None)


def _divided(clips: Sequence[CalibrationClip], origin: str, checks: int) -> CalibrationSet:
    if len(clips) < 2:
        raise DatasetError(
            f"{origin} needs at least two clips: one for the ranges, and another to check them"
        )
    learn = spread(clips, min(RANGE_CLIPS, len(clips) // 2))
    rest = [clip for clip in clips if clip not in learn]
    return CalibrationSet(learn, spread(rest, checks), origin, clips=clips)


def _from_row(clip: Clip, fps: float, rotate: int) -> CalibrationClip:
    def frames() -> Iterator[Frame]:
        with open_clip(clip.path, fps=fps, rotate=rotate) as source:
            yield from between(source, clip.start, clip.end)

    return CalibrationClip(str(clip.path), frames, clip.text, clip.speaker)


def _grey_frames(pictures: np.ndarray, rate: float) -> Iterator[Frame]:
    for index, grey in enumerate(pictures):
        yield Frame(np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), np.uint8), index / rate)


def _drawn_frames(seed: int, line: str) -> Iterable[Frame]:
    return DrawnSpeaker(seed).take(line)


def split_for_teaching(clip_set: CalibrationSet) -> CalibrationSet:
    """For the lip encoder. A speaker's first takes of a phrase are taught, and the rest read."""
    groups = defaultdict(list)
    for clip in clip_set.clips:
        groups[clip.speaker, words_of(clip.text)].append(clip)
    takes = {
        key: clips[: min(_TAUGHT_TAKES, len(clips) - 1)]
        for key, clips in groups.items()
        if key[1] and len(clips) > 1
    }
    if not takes:
        origin = f"{clip_set.origin}, where no speaker says a phrase twice"
        return replace(clip_set.unlabelled(), origin=origin, split=None)

    speakers = {speaker for speaker, _ in takes}
    later = [clip for key, taught in takes.items() for clip in groups[key][len(taught) :]]
    no_phrase = [c for c in clip_set.clips if c.speaker in speakers and not words_of(c.text)]
    checks = spread(later + no_phrase, len(clip_set.for_checks))
    checked = {(clip.speaker, words_of(clip.text)) for clip in checks}
    by_speaker: dict[str, tuple[CalibrationClip, ...]] = defaultdict(tuple)
    for key, taught in takes.items():
        if key in checked:
            by_speaker[key[0]] += tuple(taught)
    return replace(
        clip_set,
        for_ranges=spread([clip for clip in clip_set.clips if clip not in checks], RANGE_CLIPS),
        for_checks=[replace(clip, taught_takes=by_speaker[clip.speaker]) for clip in checks],
        split=None,
    )
