"""Drives every recogniser that waits for an utterance to end, and then reads all of it."""

import itertools
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, wait
from dataclasses import dataclass, replace

from lipedge.crops.activity import Speech
from lipedge.crops.features import FeatureExtractor, FeatureStream, FrameFeatures
from lipedge.crops.resample import Sample
from lipedge.crops.segmenter import MAX_UTTERANCE, Segment, Segmenter, segment_clip
from lipedge.engines import EngineLoader
from lipedge.recognisers.base import NOTHING, Recognition, Spoken

PAUSE = 1.0  # seconds of stillness within one command, at most

_LONGEST_WAIT = 2.0  # seconds after the speech that it may wait for the recogniser to be `ready`
_FRAME_WAIT = 0.015  # seconds that a live frame waits for an answer, before the next frame does
_SPLITS = 4  # pauses at which an utterance may be read as two
_UNREAD = ("unlike_any_phrase", "partial_match")


@dataclass(frozen=True, slots=True)
class AnswerThread:
    """Reads a live stream's utterances, so that a slow answer does not hold up the frames."""

    executor: Executor
    prepare: Callable[[Spoken], None]  # asks for the further readings that will be needed


class SegmentRecogniser(ABC):
    """`rate` is that of the crops that it is given, which may be of any size."""

    def __init__(self, extractor: FeatureExtractor, rate: float) -> None:
        self.extractor, self.rate = extractor, rate
        self.thread: AnswerThread | None = None

    @abstractmethod
    def recognise(self, segment: Segment[FrameFeatures], samples: Sequence[Sample]) -> Spoken:
        """Read one utterance, whatever its `fault`. `samples` are all that were seen around it."""

    def tune(self, segmenter: Segmenter[FrameFeatures]) -> None:  # noqa: B027
        """Tell a segmenter what is known of the speech that it is to find."""

    @property
    def ready(self) -> bool:
        """While it is not, an utterance waits a little and the frames go on."""
        return True

    def listen(self, *, start_unseen: bool = False) -> "SegmentListener":
        return SegmentListener(self, start_unseen)

    def read(self, runs: Sequence[Sequence[Sample]]) -> Spoken:
        described = [self.extractor.run(run, self.rate) for run in runs]
        if (segment := segment_clip(described)) is None:
            return Spoken((NOTHING,))
        run = next(
            run for run, steps in zip(runs, described, strict=True) if steps is segment.steps
        )
        return self.spoken(segment, run)

    def spoken(self, segment: Segment[FrameFeatures], samples: Sequence[Sample]) -> Spoken:
        splits, _ = itertools.tee(self._splits(segment, samples))  # Each is read only once.
        spoken = replace(
            self.recognise(segment, samples),
            start=segment.start,
            end=segment.end,
            speech_before=segment.speech_before,
            splits=lambda: itertools.tee(splits)[1],
        )
        guessed = any(each.best for each in spoken.recognitions)
        return spoken.refused(segment.fault) if segment.fault and guessed else spoken

    def close(self) -> None:
        self.extractor.close()

    def _splits(
        self, segment: Segment[FrameFeatures], samples: Sequence[Sample]
    ) -> Iterator[tuple[Spoken, Spoken]]:
        for before, after in itertools.islice(segment.splits(), _SPLITS):
            yield self.spoken(before, samples), self.spoken(after, samples)


class CropRecogniser(SegmentRecogniser):
    """For a model that reads the crops themselves."""

    def __init__(self, load: EngineLoader, rate: float) -> None:
        super().__init__(FeatureExtractor(load), rate)

    @abstractmethod
    def read_crops(self, samples: Sequence[Sample], said: slice, speech: Speech) -> Recognition:
        """The utterance is `samples[said]`."""

    def recognise(self, segment: Segment[FrameFeatures], samples: Sequence[Sample]) -> Spoken:
        said = segment.span_of(samples[0].time, self.rate, len(samples))
        return Spoken((self.read_crops(samples, said, segment.speech),))


class SegmentListener:
    def __init__(self, recogniser: SegmentRecogniser, start_unseen: bool) -> None:
        self._recogniser = recogniser
        self._features = FeatureStream(recogniser.extractor, recogniser.rate)
        self._segmenter: Segmenter[FrameFeatures] = Segmenter(start_unseen=start_unseen)
        self._samples: deque[Sample] = deque(maxlen=round((MAX_UTTERANCE + 2) * recogniser.rate))
        self._waiting: deque[Segment[FrameFeatures]] = deque()  # for the recogniser to be ready
        # While this is set, the fields below belong to the recogniser's thread.
        self._answering: Future[list[Spoken]] | None = None
        # A command that is also the start of a longer one, while that may still follow.
        self._held: tuple[Segment[FrameFeatures], Spoken] | None = None
        self._unread: Segment[FrameFeatures] | None = None  # the last speech, if it was no command

    @property
    def speaking(self) -> bool:
        return self._segmenter.speaking or bool(self._waiting or self._answering or self._held)

    def so_far(self) -> None:
        return None

    def push(self, sample: Sample) -> list[Spoken]:
        self._samples.append(sample)
        segmenter, extractor = self._segmenter, self._recogniser.extractor
        self._recogniser.tune(segmenter)
        if steps := self._features.push(sample, 1 if self._held else segmenter.steps_to_change):
            self._waiting += filter(None, map(segmenter.push, steps))
            if extractor.encoder:  # So the answer is ready soon after the lips stop.
                extractor.encode_ahead(*segmenter.speech_so_far())
        spoken = self._next_answer(sample.time)
        pending = self._waiting or self._answering
        if not pending and self._held and segmenter.still_until > self._held[0].end + PAUSE:
            spoken += self._release()
        return spoken

    def finish(self, *, end_unseen: bool = False) -> list[Spoken]:
        self._waiting += filter(None, map(self._segmenter.push, self._features.flush()))
        self._waiting += filter(None, [self._segmenter.finish(unseen=end_unseen)])
        spoken = self._answering.result() if self._answering else []
        for segment in self._waiting:
            spoken += self._answer(segment, list(self._samples))
        return spoken + [said.refused() if end_unseen else said for said in self._release()]

    def _next_answer(self, now: float) -> list[Spoken]:
        recogniser, waiting = self._recogniser, self._waiting
        if self._answering is None:
            if not waiting or not (recogniser.ready or now > waiting[0].end + _LONGEST_WAIT):
                return []
            said = waiting.popleft(), list(self._samples)
            if recogniser.thread is None:
                return self._answer(*said)
            self._answering = recogniser.thread.executor.submit(self._answer, *said)
        if wait([self._answering], _FRAME_WAIT).not_done:
            return []
        answered, self._answering = self._answering, None
        return answered.result()

    def _answer(self, segment: Segment[FrameFeatures], samples: list[Sample]) -> list[Spoken]:
        if self._held is not None and segment.start <= self._held[0].end + PAUSE:
            if not segment.is_word(self._held[0].speech.level):
                return []
            segment, self._held = self._held[0].joined(segment), None
        earlier = self._release()
        segment, spoken = self._read(segment, samples)
        if thread := self._recogniser.thread:
            thread.prepare(spoken)
        if any(each.extensible for each in spoken.recognitions):
            self._held = segment, spoken
            return earlier
        return [*earlier, spoken]

    def _read(
        self, segment: Segment[FrameFeatures], samples: list[Sample]
    ) -> tuple[Segment[FrameFeatures], Spoken]:
        """Two stretches that are nothing by themselves may be one phrase with a pause in it."""
        before, spoken = self._unread, self._recogniser.spoken(segment, samples)
        self._unread = segment if _is_unlike_any_phrase(spoken) else None
        if before and self._unread and segment.start <= before.end + PAUSE:
            whole = self._recogniser.spoken(joined := before.joined(segment), samples)
            if any(each.reading().text for each in whole.recognitions):
                self._unread = None
                return joined, whole
        return segment, spoken

    def _release(self) -> list[Spoken]:
        held, self._held = self._held, None
        return [held[1]] if held else []


def _is_unlike_any_phrase(spoken: Spoken) -> bool:
    """A model's speech never is."""
    return all(
        each.profile and each.best and each.reading().reason in _UNREAD
        for each in spoken.recognitions
    )
