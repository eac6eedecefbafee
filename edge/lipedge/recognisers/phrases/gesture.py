"""The features of one utterance, and their normalisation for light and vigour."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lipedge.core.frame import Floats
from lipedge.crops.activity import Speech, smoothed
from lipedge.crops.features import DELAY, FeatureExtractor, FrameFeatures
from lipedge.crops.window import WINDOW_FRAMES
from lipedge.recognisers.phrases.align import Trace, unit
from lipedge.recognisers.phrases.framing import CropOffset, mean_crop

_SHAPE_WEIGHT = 0.9  # against 1 for flow, which holds up best in other light
_CHANGE_WEIGHT = 0.7
_MEAN_STEPS = 10  # the spread of the running mean that is taken for the face and its light
_SLOW = (0.6, 0.95)  # of the usual speed: no weight under the first, and all over the second
_LEAST_WEIGHT = 0.05
_OUTLINE_STEPS = 3  # that are pooled into one


@dataclass(frozen=True, slots=True)
class Gesture:
    """The features have a row for each step. Half precision halves a large profile's memory."""

    flow: NDArray[np.float16]
    shape: NDArray[np.float16]
    learnt: NDArray[np.float16]
    weights: Floats  # 0..1: how surely each step is speech
    picture: Floats  # the mean crop

    def part(self, span: slice) -> "Gesture":
        arrays = self.flow[span], self.shape[span], self.learnt[span], self.weights[span]
        return Gesture(*arrays, self.picture)

    def pieces(self, length: int) -> list["Gesture"]:
        """Stretches of this many steps, each overlapping the last by half."""
        starts = range(0, len(self.weights) - length + 1, max(length // 2, 4))
        return [self.part(slice(start, start + length)) for start in starts]

    def fixed_steps(self) -> Floats:
        shape = self.shape.astype(np.float32)
        change = np.gradient(smoothed(shape, 0.5), axis=0) if len(shape) > 1 else 0 * shape
        flow, shape = _evened(self.flow.astype(np.float32)), _evened(self._centred(shape))
        return np.hstack([flow, _SHAPE_WEIGHT * shape, _CHANGE_WEIGHT * _evened(change)])

    def learnt_steps(self) -> Floats:
        return _evened(self._centred(smoothed(self.learnt.astype(np.float32), 0.8)))

    def outline(self) -> Trace:
        """A short trace that is cheap to compare, and the same in every profile."""
        starts = np.arange(0, len(self.weights), _OUTLINE_STEPS)
        pooled = np.add.reduceat(self.learnt * self.weights[:, None], starts)
        weights = np.add.reduceat(self.weights, starts)
        centred = pooled / weights[:, None] - pooled.sum(axis=0) / weights.sum()
        return Trace(unit(centred), np.asarray(weights / _OUTLINE_STEPS, np.float32))

    def _centred(self, steps: Floats) -> Floats:
        """The mean is local, so that a word's features hardly depend on the words around it."""
        places = np.arange(len(steps), dtype=np.float32) / _MEAN_STEPS
        nearby = np.exp(-0.5 * np.minimum((places[:, None] - places) ** 2, 40)) * self.weights
        return np.asarray(steps - nearby @ steps / nearby.sum(axis=1, keepdims=True), np.float32)


def speech_gesture(
    extractor: FeatureExtractor, steps: Sequence[FrameFeatures], speech: Speech
) -> Gesture:
    return _gesture(extractor.encoded(steps, speech.span), speech.weights)


def moved_gesture(
    extractor: FeatureExtractor, steps: Sequence[FrameFeatures], speech: Speech, offset: CropOffset
) -> Gesture:
    """The gesture in crops that have been moved back by the offset."""
    first = max(speech.span.start - WINDOW_FRAMES, 0)
    moved = [offset.undo(step.crop) for step in steps[first : speech.span.stop + DELAY]]
    span = slice(speech.span.start - first, speech.span.stop - first)
    return _gesture(extractor.encoded(extractor.clip(moved), span), speech.weights)


def _gesture(steps: Sequence[FrameFeatures], weights: Floats) -> Gesture:
    flow = np.array([step.flow for step in steps], np.float16)
    shape = np.array([step.shape for step in steps], np.float16)
    learnt = unit(np.array([step.learnt for step in steps], np.float32))
    weights = np.maximum(weights * _articulation(learnt, weights), _LEAST_WEIGHT)
    return Gesture(
        flow, shape, learnt.astype(np.float16), weights, mean_crop([s.crop for s in steps])
    )


def _articulation(learnt: Floats, weights: Floats) -> Floats:
    """0..1 for each step. A breath or a shake changes the encoder's features less than speech."""
    if len(learnt) < 3:
        return np.ones_like(weights)
    changes = np.linalg.norm(np.diff(smoothed(learnt, 0.7), axis=0), axis=1)
    changes[[0, -1]] = changes[[1, -2]]  # The smoothing has made the first and the last too small.
    speed = smoothed(np.append(changes, changes[-1]), 2)
    usual = np.sqrt((speed**3 @ weights) / (speed @ weights + 1e-9)) + 1e-9
    return np.asarray(np.interp(speed / usual, _SLOW, (0, 1)), np.float32)


def _evened(steps: Floats) -> Floats:
    """Bring steps towards one length, but not so far that a faint one's noise is blown up."""
    squares = (steps**2).sum(axis=1, keepdims=True)
    return np.asarray(steps / np.sqrt(squares + 0.5 * squares.mean() + 1e-12), np.float32)
