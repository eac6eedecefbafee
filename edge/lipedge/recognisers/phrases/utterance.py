"""The features of one utterance, which do not depend on the profile that it is compared with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lipedge.core.frame import Floats
from lipedge.crops.activity import Speech, smoothed
from lipedge.crops.features import (
    DELAY,
    FLOW_SIZE,
    SHAPE_SIZE,
    FeatureExtractor,
    FrameFeatures,
    unit,
)
from lipedge.crops.window import WINDOW_FRAMES
from lipedge.recognisers.phrases.alignment import FeatureSequence
from lipedge.recognisers.phrases.framing import appearance_of, find_offset

# A step has three views side by side: optical flow, the change of the edges' directions, and the
# encoder's features. The first two tell similar words apart, and the last holds up on another day.
LEARNT = slice(FLOW_SIZE + SHAPE_SIZE, None)
VIEWS = (slice(0, FLOW_SIZE), slice(FLOW_SIZE, LEARNT.start), LEARNT)

_SMOOTHING = 0.7  # steps. Two sayings are never sampled at the same moments.
_SLOW = (0.6, 0.95)  # of the usual speed: no weight under the first, and all over the second
_LEAST_WEIGHT = 0.05
_LEVELS = 190  # for a feature of 1. Few pass 0.6, since each view has a length of at most 1.
_POOLED = 3  # steps in one step of the coarse features


@dataclass(frozen=True, eq=False)
class UtteranceFeatures:
    """Two are equal only if they are the same object."""

    steps: Floats | NDArray[np.int8]  # Their scale does not matter, if all takes have the same.
    weights: Floats  # 0..1: how surely each step is speech
    appearance: Floats
    speaker: str | None = None  # only among the takes of several people

    def part(self, span: slice) -> "UtteranceFeatures":
        return UtteranceFeatures(self.steps[span], self.weights[span], self.appearance)

    def in_8_bits(self) -> "UtteranceFeatures":
        """For a take. Their steps are most of a large profile's memory."""
        return replace(self, steps=np.rint(_LEVELS * self.steps).clip(-127, 127).astype(np.int8))

    @cached_property
    def coarse(self) -> FeatureSequence:
        """A short sequence that is cheap to compare."""
        starts = np.arange(0, len(self.weights), _POOLED)
        pooled = np.add.reduceat(self.steps[:, LEARNT] * self.weights[:, None], starts)
        weights = np.add.reduceat(self.weights, starts)
        centred = pooled / weights[:, None] - pooled.sum(axis=0) / weights.sum()
        return FeatureSequence(unit(centred), np.asarray(weights / _POOLED, np.float32))


def describe(
    extractor: FeatureExtractor,
    steps: Sequence[FrameFeatures],
    speech: Speech,
    reference: Floats | None = None,
) -> UtteranceFeatures:
    """With a `reference` appearance, as it would look if the camera had not moved since then."""
    span = speech.span
    appearance = appearance_of([step.crop for step in steps[span]])
    if reference is not None and (offset := find_offset(appearance, reference)):
        first = max(span.start - WINDOW_FRAMES, 0)
        steps = extractor.clip(
            [offset.undo(step.crop) for step in steps[first : span.stop + DELAY]]
        )
        span, appearance = slice(span.start - first, span.stop - first), offset.undo(appearance)
    said = extractor.encoded(steps, span)
    flow = np.array([step.flow for step in said])
    shape = np.array([step.shape for step in (said[0], *said, said[-1])])
    learnt = unit(np.array([step.learnt for step in said], np.float32))
    views = np.hstack([unit(flow), unit(shape[2:] - shape[:-2]), learnt])
    weights = np.maximum(speech.weights * _articulation(learnt, speech.weights), _LEAST_WEIGHT)
    return UtteranceFeatures(smoothed(views, _SMOOTHING), weights, appearance)


def _articulation(learnt: Floats, weights: Floats) -> Floats:
    """0..1 for each step. A breath or a shake changes the encoder's features less than speech."""
    if len(learnt) < 3:
        return np.ones_like(weights)
    changes = np.linalg.norm(np.diff(smoothed(learnt, _SMOOTHING), axis=0), axis=1)
    changes[[0, -1]] = changes[[1, -2]]  # The smoothing has made the first and the last too small.
    speed = smoothed(np.append(changes, changes[-1]), 2)
    usual = np.sqrt((speed**3 @ weights) / (speed @ weights + 1e-9)) + 1e-9
    return np.asarray(np.interp(speed / usual, _SLOW, (0, 1)), np.float32)
