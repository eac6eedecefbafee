"""Finds the speech in a clip, from how much the mouth moves at each step."""

from dataclasses import dataclass

import cv2
import numpy as np

from lipedge.core.frame import Floats

RATE = 25.0  # steps a second at which activity is measured
STILL = 0.012  # activity; a mouth that never moves more than this has said nothing
PAUSE_WEIGHT = 0.05  # A pause within a phrase still says something.

_WEIGHT_RAMP = (0.15, 0.55)  # of the clip's level: no weight under the first, all over the second
_SPEECH = 0.35  # of the level
_PAUSE_STEPS = 3  # Lips also stop for a step or two at each turn.
_APART = round(0.5 * RATE)  # steps of stillness that set a movement apart from the phrase
_STRAY = 0.3  # of the largest movement; a smaller one set apart is a breath or a swallow


@dataclass(frozen=True, slots=True)
class Speech:
    span: slice  # of the clip's steps
    weights: Floats  # 0..1 for each step of the span: how surely it is speech
    level: float  # the activity that is typical of it
    pause: float  # seconds; the longest stillness within it

    def first(self, steps: int) -> "Speech":
        span = slice(self.span.start, min(self.span.start + steps, self.span.stop))
        return Speech(span, self.weights[:steps], self.level, self.pause)


def find_speech(activity: Floats) -> Speech | None:
    """Any amount of stillness around the speech gives the same answer."""
    energy = smoothed(activity**2, 1.5)
    if energy.max() < STILL**2:
        return None
    # Weighted by itself, so that still steps count for nothing, however many there are.
    level = float(np.sqrt((energy**1.5).sum() / np.sqrt(energy).sum()))
    share = np.sqrt(energy) / level
    weights = np.interp(share, _WEIGHT_RAMP, (PAUSE_WEIGHT, 1)).astype(np.float32)
    moving = np.flatnonzero(share > _SPEECH)
    groups = np.split(moving, np.flatnonzero(np.diff(moving) > _APART) + 1)
    sizes = np.array([share[group].sum() for group in groups])
    kept = np.flatnonzero(sizes >= _STRAY * sizes.max())
    moving = np.concatenate(groups[kept[0] : kept[-1] + 1])
    span = slice(max(int(moving[0]) - 1, 0), min(int(moving[-1]) + 2, len(activity)))
    return Speech(span, weights[span], level, float(np.diff(moving).max(initial=1) - 1) / RATE)


def find_pauses(activity: Floats, speech: Speech) -> list[slice]:
    """The stretches of stillness within the speech."""
    still = np.flatnonzero(activity[speech.span] < _SPEECH * speech.level) + speech.span.start
    runs = np.split(still, np.flatnonzero(np.diff(still) > 1) + 1)
    spans = [slice(int(run[0]), int(run[-1]) + 1) for run in runs if len(run) >= _PAUSE_STEPS]
    return [s for s in spans if speech.span.start < s.start and s.stop < speech.span.stop]


def smoothed(steps: Floats, spread: float) -> Floats:
    """Blurred along the first axis, by `spread` steps."""
    rows = steps.reshape(len(steps), -1)
    blurred = cv2.GaussianBlur(rows, (1, 0), 0, sigmaY=spread, borderType=cv2.BORDER_REPLICATE)
    return np.asarray(blurred, np.float32).reshape(steps.shape)
