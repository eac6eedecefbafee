"""The sliding window of mouth crops."""

import numpy as np

from lipedge.core.frame import Floats, Pixels

WINDOW_FRAMES = 8


class Window:
    """A preallocated ring of the last 8 crops.

    Each crop is stored twice, 8 slots apart, so the window is always one contiguous slice in time
    order and sliding it copies nothing else.
    """

    def __init__(self, height: int, width: int) -> None:
        self._ring = np.zeros((2 * WINDOW_FRAMES, height, width), np.float32)
        self._oldest: int | None = None

    def reset(self) -> None:
        self._oldest = None

    def push(self, crop: Floats | Pixels) -> Floats:
        """Return 1 × 8 × height × width, oldest first, valid until the next push.

        The first crop fills the window, as if the mouth had been still until then.
        """
        if self._oldest is None:
            self._ring[:] = crop
            self._oldest = 0
        else:
            self._ring[self._oldest :: WINDOW_FRAMES] = crop
            self._oldest = (self._oldest + 1) % WINDOW_FRAMES
        return self._ring[None, self._oldest : self._oldest + WINDOW_FRAMES]
