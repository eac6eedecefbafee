"""Builds training streams: varied clips back to back, as an unbroken camera feed would be."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from lipedge.core.frame import Floats
from lipedge.core.geometry import CropSize
from lipedge.crops.window import WINDOW_FRAMES
from lipedge.recognisers.sentence.labels import BLANK, UNKNOWN
from lipedge_training.augment import augment
from lipedge_training.example import Example
from lipedge_training.sentence.network import DELAY

UNTIMED = -1  # a crop inside speech whose word is not known

_CLIPS_PER_STREAM = 2
_BACKWARDS_SHARE = 0.08
_INFRARED_SHARE = 0.2

Labels = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class Sentence:
    start: int  # its first crop in the stream
    end: int  # one past its last
    labels: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Stream:
    crops: Floats  # time × height × width
    labels: Labels  # for each crop: its word, BLANK outside speech, or UNTIMED
    sentences: tuple[Sentence, ...]


class StreamBuilder:
    def __init__(
        self, labels: Mapping[str, int], size: CropSize, rate: float, rng: Generator
    ) -> None:
        self._labels, self._size, self._rate, self._rng = labels, size, rate, rng

    def batch(self, examples: Sequence[Example]) -> list[Stream]:
        clips = [self._clip(example) for example in examples]
        return [
            _join(clips[first : first + _CLIPS_PER_STREAM])
            for first in range(0, len(clips), _CLIPS_PER_STREAM)
        ]

    def _clip(self, example: Example) -> Stream:
        rng = self._rng
        if example.infrared and rng.random() < _INFRARED_SHARE:
            example = example.infrared
        start, end = example.speech
        # Most of the stillness around speech is cut: it takes as long to train on, and helps less.
        lead, tail = (rng.integers(1, 40 if rng.random() < 0.3 else 10) for _ in range(2))
        first, last = max(int(start) - lead, 0), int(end) + tail
        # A held picture stands for a still face, and for the end of a clip that is cut tight.
        rows = np.arange(len(example.crops))[first:last]
        held = rng.integers(1, 16, 2) * (rng.random(2) < 0.15)
        held[1] = max(held[1], DELAY + 2 - (rows[-1] - int(end)))
        places = np.arange(rows[0] - held[0], rows[-1] + held[1] + 1)
        crops = example.crops[np.clip(places, rows[0], rows[-1])]
        take = augment(crops, self._size, self._rate, rng)

        middles = take.origins + places[0] + 0.5
        speaking = (middles >= start) & (middles < end)
        speaking[np.abs(middles - (start + end) / 2).argmin()] = True
        labels = np.where(speaking, UNTIMED, BLANK)
        for timed in example.timings:
            labels[(middles >= timed.start) & (middles < timed.end)] = self._labels[timed.word]
        crops, words = take.crops, tuple(self._labels[word] for word in example.words)

        if rng.random() < _BACKWARDS_SHARE:
            # Speech that no vocabulary holds, from the same face under the same light.
            crops = np.pad(crops[::-1], [(0, DELAY), (0, 0), (0, 0)], mode="edge")
            labels = np.pad(np.where(speaking, UNKNOWN, BLANK)[::-1], (0, DELAY))
            words = (UNKNOWN,) * len(words)
        spoken = np.flatnonzero(labels != BLANK)
        return Stream(crops, labels, (Sentence(int(spoken[0]), int(spoken[-1]) + 1, words),))


def _join(clips: Sequence[Stream]) -> Stream:
    offsets = itertools.accumulate((len(clip.crops) for clip in clips), initial=0)
    sentences = tuple(
        Sentence(sentence.start + offset, sentence.end + offset, sentence.labels)
        for clip, offset in zip(clips, offsets, strict=False)
        for sentence in clip.sentences
    )
    crops = np.concatenate([clip.crops for clip in clips])
    return Stream(crops, np.concatenate([clip.labels for clip in clips]), sentences)


def window_starts(streams: Sequence[Stream]) -> tuple[Floats, Labels]:
    """Lay the streams end to end, each led in as the runtime's window is.

    Returns the crops, and where the window that ends on each of the streams' own crops begins.
    """
    lead = WINDOW_FRAMES - 1
    led = [np.pad(stream.crops, [(lead, 0), (0, 0), (0, 0)], mode="edge") for stream in streams]
    offsets = itertools.accumulate((len(crops) for crops in led), initial=0)
    starts = [offset + np.arange(len(c) - lead) for c, offset in zip(led, offsets, strict=False)]
    return np.concatenate(led), np.concatenate(starts)
