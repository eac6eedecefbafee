"""What every recogniser shares that waits for an utterance to end, and then reads all of it."""

import dataclasses
import itertools
import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from typing import Protocol

from lipedge.core.events import Reading
from lipedge.crops.features import FrameFeatures
from lipedge.crops.resample import Sample
from lipedge.crops.segmenter import WORD_BEFORE, Segment, Segmenter
from lipedge.pipeline.hands_free import HandsFree
from lipedge.recognisers.base import Spoken, distrusted

_LONGEST_WAIT = 2.0  # seconds after the speech that it may wait for the recogniser to be `ready`
_WAKE_SPLITS = 4  # pauses that are tried as the end of the wake phrase


class FeatureStream(Protocol):
    def push(self, sample: Sample) -> list[FrameFeatures]: ...

    def flush(self) -> list[FrameFeatures]: ...

    def reset(self) -> None: ...

    def close(self) -> None: ...


class SegmentRecogniser(ABC):
    def __init__(self, features: FeatureStream, segmenter: Segmenter[FrameFeatures]) -> None:
        self.hands_free = HandsFree()  # the stream's own, once the recogniser is in a reader
        self.twitch_seconds = 0.4  # Unreadable movement shorter than this is not reported at all.
        self._features = features
        self._segmenter = segmenter
        self._waiting: deque[Segment[FrameFeatures]] = deque()
        self._understood_until = -math.inf  # the end of the last command

    @abstractmethod
    def read(self, runs: Sequence[Sequence[Sample]]) -> Reading: ...

    @abstractmethod
    def read_segment(self, segment: Segment[FrameFeatures]) -> Spoken:
        """Read one utterance of the stream, whatever its `fault`."""

    @property
    def ready(self) -> bool:
        """While it is not, an utterance waits a little and the frames go on."""
        return True

    @property
    def speaking(self) -> bool:
        return self._segmenter.speaking or bool(self._waiting)

    def so_far(self) -> str | None:
        return None

    def push(self, sample: Sample) -> list[Spoken]:
        self._segment(self._features.push(sample))
        spoken = []
        while self._waiting and (self.ready or sample.time > self._waiting[0].end + _LONGEST_WAIT):
            spoken += self._answer(self._waiting.popleft())
        return spoken

    def flush(self, *, face_lost: bool = False) -> list[Spoken]:
        self._segment(self._features.flush())
        if last := self._segmenter.flush(unseen=face_lost):
            self._waiting.append(last)
        spoken = [said for segment in self._waiting for said in self._answer(segment)]
        self._waiting.clear()
        self._understood_until = -math.inf
        return spoken

    def reset(self) -> None:
        self._features.reset()
        self._segmenter.reset()
        self._understood_until = -math.inf
        self._waiting.clear()

    def close(self) -> None:
        self._features.close()

    def _segment(self, steps: Sequence[FrameFeatures]) -> None:
        self._waiting += filter(None, map(self._segmenter.push, steps))

    def _answer(self, segment: Segment[FrameFeatures]) -> list[Spoken]:
        spoken = [self.read_segment(segment)]
        if segment.fault and spoken[0].reading.best is not None:
            reading = distrusted(spoken[0].reading, segment.fault)
            spoken = [dataclasses.replace(spoken[0], reading=reading, incomplete=None)]
        elif not segment.fault and self.hands_free.wake is not None:
            spoken = self._after_wake_phrase(segment, spoken[0])
        if segment.follows_speech and segment.start > self._understood_until + WORD_BEFORE:
            spoken[0] = self._as_end_of_talk(spoken[0])
        if _understood(spoken[-1]):
            self._understood_until = spoken[-1].end
        return [said for said in spoken if self._worth_reporting(said)]

    def _as_end_of_talk(self, said: Spoken) -> Spoken:
        """A pause makes two utterances of "don't ... call home", and the second is no command."""
        if not _understood(said) or said.reading.words or self.hands_free.is_wake(said.reading):
            return said
        reading = distrusted(said.reading, "after_other_speech")
        return dataclasses.replace(said, reading=reading, incomplete=None)

    def _after_wake_phrase(self, segment: Segment[FrameFeatures], whole: Spoken) -> list[Spoken]:
        """A command may follow the wake phrase sooner than the silence that ends an utterance."""
        if whole.reading.text is None or self.hands_free.is_wake(whole.reading):
            for before, after in itertools.islice(segment.splits(), _WAKE_SPLITS):
                if self.hands_free.is_wake((first := self.read_segment(before)).reading):
                    rest = self.read_segment(after)
                    if whole.reading.text is None or rest.reading.text:
                        return [first, rest]
        return [whole]

    def _worth_reporting(self, said: Spoken) -> bool:
        if said.reading.reason in ("no_speech", "no_phrases"):
            return False
        return said.reading.text is not None or said.end - said.start >= self.twitch_seconds


def _understood(said: Spoken) -> bool:
    """Whether it is a command, or the start of one."""
    return said.reading.text is not None or said.incomplete is not None
