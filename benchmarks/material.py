"""The video and the profile that the benchmarks of speed and memory share."""

import os
import resource

import numpy as np

from lipedge import LipReader
from lipedge.core.errors import TakeError
from lipedge.files.clips import in_split, read_clips
from lipedge.profiles import Profile
from tests.footage import DATA, pictures


def grid_clips(split):
    return in_split(read_clips(DATA / "grid" / "clips.csv"), split)


def speech(clips, split="test"):
    """The pictures of the first GRID clips, joined."""
    return (picture for clip in grid_clips(split)[:clips] for picture in pictures(clip.path))


def teach_sentences(path, count=30, split="test", takes=3):
    """The first GRID sentences, so that the speech matches and is not dismissed early.

    GRID has each only once, so its takes are the one clip at several speeds, with noise. That is
    good for timing, and for nothing else.
    """
    rng = np.random.default_rng(0)
    with LipReader(profile=Profile.open(path, create=True)) as reader:
        clips = iter(grid_clips(split))
        while len(reader.profile.phrases()) < count:
            clip = next(clips)
            try:
                crops = reader.take_from(clip.path)
            except TakeError:  # A few clips begin with garbled frames.
                continue
            for pace in np.linspace(0.9, 1.1, takes):
                take = crops[np.arange(0, len(crops), pace).astype(int)]
                noisy = np.clip(take + rng.normal(0, 2, take.shape), 0, 255)
                reader.add_take(clip.text, noisy.astype(np.uint8))
    return path


def children_seconds():
    """The CPU time of the child processes that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def keep_to_one_core():
    """Child processes inherit it."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
