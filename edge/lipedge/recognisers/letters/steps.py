"""Which crops a `letters` encoder is shown. Training and reading both go through here."""

import numpy as np
from numpy.typing import NDArray

from lipedge.crops.window import WINDOW_FRAMES

HOP = 2  # A window's features describe its last two movements, so every other window is enough.


def window_ends(crops: int, most: int) -> NDArray[np.int64]:
    """The crop that each window ends on. Past the last crop, the last one is held."""
    return _thinned(np.arange(1, crops + 1, HOP), most)


def window_rows(crops: int, most: int) -> NDArray[np.int64]:
    """steps × 8: the crops in each of the edge preset's windows"""
    rows: NDArray[np.int64] = window_ends(crops, most)[:, None] + np.arange(1 - WINDOW_FRAMES, 1)
    return np.clip(rows, 0, crops - 1)


def frame_rows(crops: int, most: int) -> NDArray[np.int64]:
    """steps × 1: the paper's preset sees single frames"""
    return _thinned(np.arange(crops), most)[:, None]


def _thinned(places: NDArray[np.int64], most: int) -> NDArray[np.int64]:
    kept = np.linspace(0, len(places) - 1, min(len(places), most)).round().astype(int)
    return np.asarray(places[kept], np.int64)
