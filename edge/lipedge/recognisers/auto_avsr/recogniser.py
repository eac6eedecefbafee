"""Captions a clip or a stream. The front end runs during speech, and the rest at each pause."""

import dataclasses
import statistics
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lipedge.core.events import Word
from lipedge.core.frame import Floats
from lipedge.crops.activity import Speech, find_speech
from lipedge.crops.features import FeatureExtractor, FeatureStream, FrameFeatures, activity_of
from lipedge.crops.resample import Sample
from lipedge.crops.segmenter import EDGE_STEPS, Segmenter
from lipedge.crops.window import WINDOW_FRAMES
from lipedge.engines import EngineLoader
from lipedge.recognisers.auto_avsr.encoder import REACH, STRIDE, Work, finish
from lipedge.recognisers.auto_avsr.transcriber import Transcriber
from lipedge.recognisers.base import NOTHING, Hypothesis, Recognition, Spoken
from lipedge.recognisers.imported.pieces import pieces, quietest

# People's speech has an activity from about 0.05 to 0.2, and a very noisy camera about 0.02.
USUAL_ACTIVITY, LEAST_ACTIVITY = 0.09, 0.03
_END_SILENCE = 0.5  # seconds

# In frames, at 25 a second.
_LEAD = 14  # read from before speech is noticed
_LEAST_SPEECH = 5  # Shorter movement is a twitch.
_CAPTION = (50, 150)  # Long talk is cut into captions of between these lengths.

# A camera's frames are dropped while the reader is busy, so each frame does a part of the work.
_WORK_SECONDS = 0.02
_MOST_WAITING = 2  # pieces. A machine that falls further behind has to drop frames.


@dataclass(slots=True)
class _Frame:
    sample: Sample
    activity: float = 0.0
    features: Floats | None = None


class CaptionRecogniser:
    def __init__(self, transcriber: Transcriber, load: EngineLoader) -> None:
        self._transcriber = transcriber
        self._extractor = FeatureExtractor(load)

    def listen(self, *, start_unseen: bool = False) -> "_CaptionListener":
        return _CaptionListener(self._transcriber, self._extractor, start_unseen)

    def read(self, runs: Sequence[Sequence[Sample]]) -> Spoken:
        """The network gets every frame of the clip, in one piece if it fits."""
        words: list[Word] = []
        for index, run in enumerate(runs):
            mouths, rate = [_mouth_and_chin(each) for each in run], self._transcriber.manifest.rate
            activity = activity_of(self._extractor.run(mouths, rate))
            if not run or (speech := _speech(activity)) is None:
                continue
            features = self._transcriber.front_end.clip(sample.crop for sample in run)
            said: list[Word] = []
            for piece in pieces(activity, self._transcriber.manifest.max_frames):
                if _speech(activity[piece]):
                    said += finish(self._transcriber.words(features[piece], run[piece][0].time))
            words += _doubt_edges(
                said,
                first=index > 0 and speech.span.start < EDGE_STEPS,
                last=index < len(runs) - 1 and len(run) - speech.span.stop < EDGE_STEPS,
            )
        return Spoken((_caption(words) if words else NOTHING,))

    def close(self) -> None:
        self._transcriber.close()
        self._extractor.close()


class _CaptionListener:
    def __init__(
        self, transcriber: Transcriber, extractor: FeatureExtractor, start_unseen: bool
    ) -> None:
        self._transcriber = transcriber
        self._rate = transcriber.manifest.rate
        self._motion = FeatureStream(extractor, self._rate)
        self._segmenter = Segmenter[FrameFeatures](_END_SILENCE, USUAL_ACTIVITY)
        self._waiting: deque[Work[Spoken | None]] = deque()
        self._frames: list[_Frame] = []  # that no caption has taken yet
        self._before: deque[Floats | None] = deque([None] * REACH, REACH)  # the crops before them
        self._measured = 0  # how many of the frames have their activity, which comes late
        self._described = 0  # how many have their features
        self._continued = False  # whether they follow a cut in long talk
        self._start_unseen = start_unseen  # whether the mouth was out of sight just before them

    @property
    def speaking(self) -> bool:
        return self._segmenter.speaking or bool(self._waiting)

    def so_far(self) -> None:
        """The encoder is not causal, so it has no words before a piece ends."""

    def push(self, sample: Sample) -> list[Spoken]:
        self._frames.append(_Frame(sample))
        for step in self._motion.push(_mouth_and_chin(sample)):
            self._step(step)
        if self._segmenter.speaking:
            self._describe(len(self._frames) - WINDOW_FRAMES + REACH + 1)
        return self._work()

    def finish(self, *, end_unseen: bool = False) -> list[Spoken]:
        for step in self._motion.flush():
            self._step(step)
        if self._segmenter.speaking:
            self._cut(len(self._frames), end_unseen=end_unseen)
        return [said for work in self._waiting if (said := finish(work))]

    def _step(self, step: FrameFeatures) -> None:
        self._frames[self._measured].activity = step.activity
        self._measured += 1
        was_speaking = self._segmenter.speaking
        self._segmenter.push(step)
        if self._segmenter.speaking:
            if self._measured >= _CAPTION[1]:
                activity = _activity(self._frames[: self._measured])
                self._cut(quietest(activity, _CAPTION[0], self._measured - 1), goes_on=True)
        elif was_speaking:
            self._cut(self._measured)
        elif self._measured > _LEAD:
            self._take(self._measured - _LEAD)

    def _describe(self, count: int) -> None:
        """Run the front end until at least the first `count` frames have their features."""
        while (first := self._described) < count:
            crops = [*self._before, *(frame.sample.crop for frame in self._frames)]
            features = self._transcriber.front_end.window(crops[first : first + WINDOW_FRAMES])
            # Near the newest frame the window has padding, so those features are only kept if the
            # caller needs them now.
            end = min(first + STRIDE, max(count, len(self._frames) - REACH))
            for frame, row in zip(self._frames[first:end], features, strict=False):
                frame.features = row
            self._described = end

    def _take(self, count: int) -> list[_Frame]:
        taken, self._frames = self._frames[:count], self._frames[count:]
        self._before.extend(frame.sample.crop for frame in taken)
        self._measured -= count
        self._described = max(self._described - count, 0)
        self._continued = self._start_unseen = False
        return taken

    def _cut(self, count: int, *, goes_on: bool = False, end_unseen: bool = False) -> None:
        """Queue the first `count` frames as one caption."""
        self._describe(count)
        continued, start_unseen = self._continued, self._start_unseen
        frames = self._take(count)
        self._continued = goes_on
        speech = _speech(_activity(frames)) if frames else None
        if speech is None or (len(speech.weights) < _LEAST_SPEECH and not continued):
            return
        span = slice(0 if continued else speech.span.start, count if goes_on else speech.span.stop)
        first, last = frames[span][0].sample, frames[span][-1].sample

        def caption() -> Work[Spoken | None]:
            features = np.array([frame.features for frame in frames])
            words = yield from self._transcriber.words(features, frames[0].sample.time)
            words = _doubt_edges(
                words,
                first=start_unseen and speech.span.start < EDGE_STEPS,
                last=end_unseen and count - speech.span.stop < EDGE_STEPS,
            )
            end = last.time + 1 / self._rate
            return Spoken((_caption(words),), first.time, end) if words else None

        self._waiting.append(caption())

    def _work(self) -> list[Spoken]:
        spoken, deadline = [], time.perf_counter() + _WORK_SECONDS
        while self._waiting:
            try:
                next(self._waiting[0])
            except StopIteration as done:
                self._waiting.popleft()
                spoken += [done.value] if done.value else []
            if time.perf_counter() > deadline and len(self._waiting) <= _MOST_WAITING:
                break
        return spoken


def _mouth_and_chin(sample: Sample) -> Sample:
    """The middle of a square crop, which is what the motion detector is made for."""
    margin = len(sample.crop) // 6
    return Sample(sample.crop[margin:-margin], sample.time)


def _activity(frames: Sequence[_Frame]) -> Floats:
    return np.array([frame.activity for frame in frames], np.float32)


def _speech(activity: Floats) -> Speech | None:
    """None for a still mouth, of which the network would make up a sentence."""
    speech = find_speech(activity)
    return speech if speech is not None and speech.level >= LEAST_ACTIVITY else None


def _doubt_edges(words: Sequence[Word], *, first: bool, last: bool) -> list[Word]:
    """A word next to a stretch in which the mouth was not seen may be only a part of one."""
    return [
        dataclasses.replace(word, doubtful=True)
        if (first and index == 0) or (last and index == len(words) - 1)
        else word
        for index, word in enumerate(words)
    ]


def _caption(words: Sequence[Word]) -> Recognition:
    """A caption is shown however doubtful it is."""
    text, confidence = (
        " ".join(w.text for w in words),
        statistics.fmean(w.confidence for w in words),
    )
    return Recognition(Hypothesis(text, limit=confidence), threshold=0.0, words=tuple(words))
