"""Decides where to look for new faces, so that a scene without any costs next to nothing."""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from lipedge.core.frame import Floats, Frame
from lipedge.core.geometry import Region
from lipedge.tracking.crop import cut_grey

# Tile sides in pixels. BlazeFace finds a face whose square spans a fifth of the tile.
_SMALLEST_TILE = 160
_DISTANT_TILE = 240  # The faces that only tiles this small show are too far away to read well.
_MAX_LEVELS = 3

# Seconds between searches of a tile that never stops changing.
_WHOLE_PERIOD, _TILE_PERIOD, _UNLIKELY_PERIOD = 1.0, 2.0, 15.0
# Searches of the whole area that are saved up while it is still, to find a face as it arrives.
_SAVED = 12

_SLOWDOWN = 4.0  # of a search for further faces, while one is being read
_CHECK_SECONDS = 0.13  # between checks for change
_THUMBNAIL = 48  # cells each way
_CHANGE = 0.15  # of the mean grey level
_NOISE = 3.0  # grey levels


def search_tiles(area: Region) -> list[Region]:
    """Squares to look in, likeliest first.

    After the whole area come overlapping tiles, each level half the size of the last. BlazeFace
    sees only faces within about 45° of upright, so last comes the whole area as a camera gives it
    that is mounted on its side or upside down.
    """
    longest = max(area.width, area.height)
    tiles = [Region(area.x, area.y, longest, longest)]
    for level in range(1, _MAX_LEVELS + 1):
        side = longest / 2**level
        if side < _SMALLEST_TILE:
            break
        squares = [
            Region(area.x + across, area.y + down, side, side)
            for down in _tile_offsets(area.height, side)
            for across in _tile_offsets(area.width, side)
        ]
        # People aim cameras at faces, so the middle comes first.
        tiles += sorted(squares, key=lambda tile: math.hypot(tile.x - area.x, tile.y - area.y))
    return tiles + [Region(area.x, area.y, longest, longest, n * math.pi / 2) for n in (1, -1, 2)]


def _tile_offsets(length: float, side: float) -> list[float]:
    if length <= side:
        return [0.0]
    # A quarter overlaps, so a face too small for the level above lies whole in some tile.
    count = math.ceil((length - side) / (side * 3 / 4)) + 1
    return [float(offset) for offset in np.linspace(side - length, length - side, count) / 2]


def is_likely(tile: Region) -> bool:
    """Whether the faces that need this tile are upright, and near enough to read."""
    return not tile.angle and tile.width > _DISTANT_TILE


def _suits(tile: Region, known: Sequence[Region]) -> bool:
    """People in one picture are the same way up, and of roughly the same size."""
    if tile.angle:
        return any(math.cos(tile.angle - square.angle) > math.sqrt(0.5) for square in known)
    return is_likely(tile) or any(tile.width >= 2 * square.width for square in known)


class Search:
    """Searches a tile again only once its picture has changed, and at a limited rate.

    A face that comes into a quiet scene is found at once. Among moving things it is found within
    the tile's period, and trees that rush past a car's window cannot use up the processor.
    """

    def __init__(self, area: Region) -> None:
        self.area = area
        self._tiles = search_tiles(area)
        self._cells = np.zeros((len(self._tiles), _THUMBNAIL, _THUMBNAIL), bool)
        for cells, tile in zip(self._cells, self._tiles, strict=True):
            cells[self._cells_of(tile)] = True
        # The smallest face that a tile shows covers about a sixtieth of it.
        self._least_change = np.maximum(self._cells.sum(axis=(1, 2)) / 150, 2)
        self._periods = np.where(list(map(is_likely, self._tiles)), _TILE_PERIOD, _UNLIKELY_PERIOD)
        self._periods[0] = _WHOLE_PERIOD
        self._most = np.array([_SAVED] + [1] * (len(self._tiles) - 1), float)
        self._credit = self._most.copy()  # searches that each tile may have now
        self._changed = np.ones(len(self._tiles), bool)
        self._searched_at = np.full(len(self._tiles), -math.inf)
        self._scene: Floats | None = None
        self._checked_at = -math.inf
        self._due: list[int] = []

    def face_lost(self) -> None:
        """Search the next frame without waiting, since the face may be elsewhere in it."""
        self._changed[:] = True
        self._due = np.flatnonzero(self._credit >= 1).tolist()

    def rests(self, time: float, *, hurry: bool) -> bool:
        """Whether a frame at this time has no tiles to search."""
        interval = _CHECK_SECONDS * (1 if hurry else _SLOWDOWN)
        return not self._due and abs(time - self._checked_at) < interval

    def tiles(self, frame: Frame, known: Sequence[Region], *, hurry: bool) -> Iterator[Region]:
        """The tiles to search now. Those that the caller does not take come again next time.

        The movements of the `known` faces are no change. Without `hurry`, the picture is checked
        less often, and unlikely tiles are left out unless they suit a known face.
        """
        if not self._due and not self.rests(frame.time, hurry=hurry):
            elapsed, self._checked_at = abs(frame.time - self._checked_at), frame.time
            most = self._most if hurry else 1
            self._credit = np.minimum(self._credit + elapsed / self._periods, most)
            if self._mark_changes(frame, known):
                waited = np.minimum(np.abs(frame.time - self._searched_at), 1e6)
                # Now and then one tile is searched although nothing changed in it.
                if waited.min() >= (_TILE_PERIOD if hurry else _UNLIKELY_PERIOD):
                    self._changed[np.argmax(waited / self._periods**2)] = True
                self._due = np.flatnonzero(self._changed & (self._credit >= 1)).tolist()
        while self._due:
            index = self._due.pop(0)
            self._changed[index], self._searched_at[index] = False, frame.time
            if hurry or index == 0 or _suits(self._tiles[index], known):
                self._credit[index] -= 1
                yield self._tiles[index]

    def _mark_changes(self, frame: Frame, known: Sequence[Region]) -> bool:
        """Return whether the picture shows anything."""
        scene = cut_grey(frame, self.area, _THUMBNAIL, _THUMBNAIL, samples=2)
        darkest, brightest, _, _ = cv2.minMaxLoc(scene)
        if brightest - darkest < _NOISE:
            return False
        level = cv2.mean(scene)[0]
        # As shares of the mean, so that flicker and a camera's exposure change nothing.
        shares = scene * np.float32(1 / level)
        if self._scene is None:
            self._scene = shares.copy()
        moved = np.abs(shares - self._scene) > _CHANGE + _NOISE / level
        self._scene[moved] = shares[moved]
        for square in known:
            moved[self._cells_of(square.scaled(1, 1.5))] = False  # with the hair and the collar
            # A face may hide another, so its place counts as changed once it has moved away.
            self._scene[self._cells_of(square.scaled(0.5, 0.5))] = -1
        if np.count_nonzero(moved) >= 2:
            self._changed |= self._cells[:, moved].sum(axis=1) >= self._least_change
        return True

    def _cells_of(self, part: Region) -> tuple[slice, slice]:
        """The thumbnail's rows and columns."""

        def cells(offset: float, length: float, whole: float) -> slice:
            ends = (_THUMBNAIL * (0.5 + (offset + end * length / 2) / whole) for end in (-1, 1))
            return slice(*(max(round(end), 0) for end in ends))

        area = self.area
        rows = cells(part.y - area.y, part.height, area.height)
        return rows, cells(part.x - area.x, part.width, area.width)
