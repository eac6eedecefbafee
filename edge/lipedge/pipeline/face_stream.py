"""One face's mouth crops at a steady rate. A short gap is bridged, and a longer one is reported."""

import math
from collections import deque

from lipedge.core.frame import Pixels
from lipedge.crops.resample import Resampler, Sample

# Seconds without a mouth that are blended over. Across a longer gap, whole words would be made up.
MAX_GAP = 0.35
# Seconds that a hand or a turn may hide the mouth for. It is shorter because the frames on either
# side are bad too. The same is allowed at either end of a stream, where nothing can be blended.
_DROPOUT = 0.17
_HARMLESS = 0.1  # seconds between crops that lose too little to matter
_KEPT = 4.0  # seconds of samples that wait to be taken


class FaceStream:
    """`began` is the time of the source's first frame, which may be before the face came."""

    def __init__(self, rate: float, began: float) -> None:
        self._resampler = Resampler(rate)
        self._samples: deque[Sample] = deque(maxlen=math.ceil(_KEPT * rate))
        self._seen_at = began
        self.newest: list[Sample] = []  # those that the last frame gave
        self.running = False  # whether the next crop may join the last one
        self.missing = True  # whether the mouth is unseen, and it is no mere dropout
        self.bridged = False  # whether the last crop ended a hidden stretch that was blended over
        self._hidden = False  # in the last frame
        self.crop: Pixels | None = None  # of the last frame

    def push(self, crop: Pixels | None, time: float, *, hidden: bool = False) -> bool:
        """Take a frame's crop, or None. With `hidden`, the face is there but its mouth is not.

        Return whether there is a gap before the next samples. That is so when the mouth has been
        away for too long, and again when it comes back.
        """
        unseen = abs(time - self._seen_at)
        if not self.running:
            broken = crop is not None and unseen > _DROPOUT
        elif broken := unseen > (_DROPOUT if hidden else MAX_GAP):
            self.end()
        self.bridged = self.running and self._hidden and crop is not None and unseen > _HARMLESS
        self.crop, self._hidden = crop, hidden
        self.missing = crop is None and (not self.running or unseen > _DROPOUT)
        self.newest = [] if crop is None else self._resampler.push(crop, time)
        self._samples += self.newest
        if crop is not None:
            self.running, self._seen_at = True, time
        return broken

    def end(self) -> bool:
        """End the run of crops, and drop those not taken. Return whether there was a run."""
        was_running, self.running, self._seen_at = self.running, False, -math.inf
        self._resampler.reset()
        self._samples.clear()
        self.newest = []
        return was_running

    def take(self) -> list[Sample]:
        """The samples since the last call, or the last few seconds of them. They hold no gap."""
        samples = list(self._samples)
        self._samples.clear()
        return samples
