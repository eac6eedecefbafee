"""Chooses the clips that a run trains on, and those that it is checked on."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Literal

import numpy as np

from lipedge.core.errors import DatasetError
from lipedge.files.clips import Clip
from lipedge.files.text import words_of

log = logging.getLogger(__name__)

ValidateBy = Literal["take", "speaker"]

_TRAINING_SPLITS = ("", "train")
_VALIDATION_SPLITS = ("val", "valid", "validation", "dev")
_SHARE = 0.08  # of the training clips are held out, or the fewest whole groups that reach it
_LARGEST_SHARE = 0.5


def split_clips(clips: Sequence[Clip], by: ValidateBy, seed: int) -> tuple[list[Clip], list[Clip]]:
    """Return the training and validation clips. Those of any other split are never opened."""
    usable = [clip for clip in clips if words_of(clip.text)]
    if len(usable) < len(clips):
        log.warning("leaving out %d clips that have no text", len(clips) - len(usable))
    training = [clip for clip in usable if clip.split in _TRAINING_SPLITS]
    validation = [clip for clip in usable if clip.split in _VALIDATION_SPLITS]
    if odd := {clip.split for clip in clips} - {*_TRAINING_SPLITS, *_VALIDATION_SPLITS, "test"}:
        log.warning("leaving out the clips of unknown splits: %s", ", ".join(sorted(odd)))
    if len(training) < (1 if validation else 2):
        raise DatasetError("training needs at least two clips whose split is `train` or empty")
    if validation:
        if by == "speaker" and {c.speaker for c in training} & {c.speaker for c in validation}:
            raise DatasetError("the table's own `val` split shares speakers with its `train` split")
        return training, validation
    held = _by_speaker(training, seed) if by == "speaker" else _by_take(training, seed)
    return [c for c in training if c not in held], [c for c in training if c in held]


def calibration_speakers(clips: Sequence[Clip]) -> set[str]:
    """About a quarter of the named speakers, but never the one with the most clips."""
    counts = Counter(clip.speaker for clip in clips if clip.speaker)
    return {speaker for speaker, _ in counts.most_common()[1::4]}


def _by_speaker(clips: Sequence[Clip], seed: int) -> set[Clip]:
    if not all(clip.speaker for clip in clips):
        raise DatasetError("to validate by speaker, every training clip needs a `speaker`")
    if held := _hold_out(clips, lambda clip: clip.speaker, seed, largest=1):
        return held
    raise DatasetError("to validate by speaker, one speaker's words must all be said by others too")


def _by_take(clips: Sequence[Clip], seed: int) -> set[Clip]:
    """Single clips stand in for takes where there are none, or too few to spare one."""
    takes = _hold_out(clips, lambda c: (c.speaker, c.take) if c.take else c, seed, _LARGEST_SHARE)
    if held := takes or _hold_out(clips, lambda clip: clip, seed, _LARGEST_SHARE):
        return held
    raise DatasetError("no clip can be spared for validation. Record each word at least twice.")


def _hold_out(
    clips: Sequence[Clip], group_of: Callable[[Clip], Hashable], seed: int, largest: float
) -> set[Clip]:
    """Whole groups, chosen at random, but never one that holds the last of some word."""
    groups = defaultdict(list)
    for clip in clips:
        groups[group_of(clip)].append(clip)
    candidates, left = list(groups.values()), _word_counts(clips)
    held: set[Clip] = set()
    for index in np.random.default_rng(seed).permutation(len(candidates)):
        group = candidates[index]
        words = _word_counts(group)
        if len(group) <= largest * len(clips) and all(left[w] > n for w, n in words.items()):
            held.update(group)
            left -= words
        if len(held) >= _SHARE * len(clips):
            break
    return held


def _word_counts(clips: Sequence[Clip]) -> Counter[str]:
    return Counter(word for clip in clips for word in words_of(clip.text))
