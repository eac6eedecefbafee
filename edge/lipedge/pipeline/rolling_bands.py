"""Removes the bands that a flickering lamp draws across a camera's pictures.

Most cameras expose one row after another, so LED or mains light gives each row its own brightness,
and the pattern rolls from frame to frame. It throws off both the tracker and the recogniser, so it
is removed from the whole picture first. A band changes every part of its row alike, which lips and
heads do not. A camera on its side gives upright bands, so columns are measured too.
"""

import math

import cv2
import numpy as np

from lipedge.core.frame import Floats, Frame
from lipedge.core.geometry import Region
from lipedge.tracking.crop import cut_grey
from lipedge.tracking.patch import log_levels

_LINES, _PARTS = 128, 8  # rows that are measured, and parts of each
_LEAST_DEPTH = 0.003  # of the light: the mean change that all parts of a row share
_DOUBT = 0.15  # of the differences between a row's parts, which is taken off that change
_FOLLOW_SECONDS = 0.5  # for which every frame is looked at, once bands were seen
_SIGHTINGS = 3  # before anything is removed. One or two may be a jolt, or a cut in the video.
_OTHER_SCENE = 0.7  # a change of the mean log level, as at a black frame
_AVERAGED = 20  # frames whose mean stands for the scene without bands


class BandFilter:
    """For one stream. It returns frames without bands as they are, and looks at few of them."""

    def __init__(self) -> None:
        self._scene: Floats | None = None
        self._frames = 0  # in that mean
        self._sightings = 0
        self._upright = False
        self._began = self._looked_at = self._sighted_at = -math.inf
        self._wait = 0.0

    @property
    def active(self) -> bool:
        return self._sightings >= _SIGHTINGS

    def push(self, frame: Frame) -> Frame:
        time = frame.time
        if abs(time - self._sighted_at) > _FOLLOW_SECONDS:
            self._sightings = 0
            if abs(time - self._looked_at) < self._wait:
                return frame
        levels, following = _line_levels(frame), self._sightings > 0
        if self._scene is None:
            self._scene, self._began = levels, time
        # It looks about once a second, and sooner at first, for short clips. The waits are uneven,
        # so that they cannot keep step with the bands.
        self._looked_at, self._wait = time, min(abs(time - self._began), 0.7 + time % 0.6)
        change = levels - self._scene
        if abs(change.mean()) > _OTHER_SCENE:
            self._scene, self._frames, self._sightings = levels, 1, 0
            return frame
        change = np.sort(change - change.mean(axis=1, keepdims=True), axis=2)
        rows, columns = _band_depths(change).tolist()
        if max(rows, columns) > _LEAST_DEPTH:
            self._sightings, self._sighted_at = self._sightings + 1, time
            self._upright = columns > rows
        self._frames = min(self._frames + 1, _AVERAGED) if following else 1
        self._scene = self._scene + (levels - self._scene) / self._frames
        if not self.active:
            return frame
        bands = np.median(change[int(self._upright)], axis=1) * (1 - 1 / self._frames)
        return _divided(frame, bands, upright=self._upright)


def _line_levels(frame: Frame) -> Floats:
    """2 × _LINES × _PARTS log levels: of the rows, and of the columns."""
    width, height = frame.size
    grey = cut_grey(frame, Region(width / 2, height / 2, width, height), _LINES, _LINES, samples=1)
    rows = cv2.resize(grey, (_PARTS, _LINES), interpolation=cv2.INTER_AREA)
    columns = cv2.resize(grey, (_LINES, _PARTS), interpolation=cv2.INTER_AREA)
    return log_levels(np.asarray(np.vstack([rows, columns.T]), np.uint8)).reshape(2, _LINES, _PARTS)


def _band_depths(change: Floats) -> Floats:
    """From each line's sorted changes. The highest and lowest may be a lamp or a black border."""
    low, high = change[..., 1], change[..., -2]
    brighter, darker = np.maximum(low, 0).mean(axis=1), np.maximum(-high, 0).mean(axis=1)
    spread = np.sort(high - low)[:, _LINES // 2]
    depths: Floats = 2 * np.minimum(brighter, darker) - _DOUBT * spread  # Bands do both.
    return depths


def _divided(frame: Frame, bands: Floats, *, upright: bool) -> Frame:
    width, height = frame.size
    size = (1, width if upright else height)
    gains = cv2.resize(np.exp(-bands)[:, None], size, interpolation=cv2.INTER_CUBIC)
    steadied = cv2.convertScaleAbs(frame.pixels * (gains if upright else gains[..., None]))
    return Frame(np.asarray(steadied, np.uint8), frame.time, frame.mouth_only)
