"""Keeps the list of faces: follows those it knows, and searches for new ones."""

import itertools
import math
from collections.abc import Iterable

from lipedge.core.frame import Frame
from lipedge.core.geometry import Box, Region
from lipedge.tracking import TrackedFace
from lipedge.tracking.cover import CoverDetector, LipsNetwork
from lipedge.tracking.face import MAX_FACES, Face, FaceFinder, same_place
from lipedge.tracking.face_track import FaceTrack
from lipedge.tracking.fixed import Area
from lipedge.tracking.search import Search, is_likely

_FORGET_SECONDS = 1.5  # for which a lost face is sought in its last place
_OUTSIDE_SECONDS = 1.0  # between looks at a face outside the region
_TILES_A_FRAME = 2  # in a search for further faces, which must not hold up the one being read


class FaceTracker:
    """With `region`, only faces whose middle is in it have their mouths followed."""

    def __init__(self, finder: FaceFinder, region: Box | None = None) -> None:
        self._finder = finder
        self._cover = LipsNetwork("cover")
        self._ids = itertools.count(1)
        self.set_region(region)
        self.reset()

    @property
    def region(self) -> Box | None:
        return self._region.box

    def set_region(self, region: Box | None) -> None:
        self._region = Area(region, "the region")
        self._searches: tuple[Search, Search | None] | None = None  # in the region, and outside it

    def reset(self) -> None:
        self._tracks: list[FaceTrack] = []
        self._size: tuple[int, int] | None = None
        self._searches = None
        self._region.reset()

    def close(self) -> None:
        self._finder.close()
        self._cover.close()

    def track(self, frame: Frame) -> tuple[TrackedFace, ...]:
        size = frame.size
        if self._searches is None or size != self._size:
            self._searches = self._fit_picture(frame)
        search, search_outside = self._searches
        area = search.area

        for track in self._tracks:
            was_visible = track.visible
            self._follow(track, frame, area)
            if was_visible and not track.visible:
                search.face_lost()
        self._drop_stale(frame.time)

        inside = sum(track.visible and _is_in(area, track.square) for track in self._tracks)
        if inside < MAX_FACES and not search.rests(frame.time, hurry=not inside):
            self._add_faces(frame, search, area, hurry=not inside)
        if search_outside and len(self._tracks) - inside < MAX_FACES:
            self._add_faces(frame, search_outside, area, hurry=False)

        return tuple(
            track.describe(in_region=_is_in(area, track.square))
            for track in self._tracks
            if track.visible or track.obstacle
        )

    def _fit_picture(self, frame: Frame) -> tuple[Search, Search | None]:
        """Start new searches, because the region or the picture's size is new."""
        area = self._region.of(frame)
        width, height = frame.size
        if self._size and self._size != (width, height):
            for track in self._tracks:
                track.rescale(width / self._size[0], height / self._size[1])
        self._size = width, height
        picture = Region(width / 2, height / 2, width, height)
        return Search(area), None if self.region is None else Search(picture)

    def _follow(self, track: FaceTrack, frame: Frame, area: Region) -> None:
        if not _is_in(area, track.square):
            if track.visible and abs(frame.time - track.seen_at) < _OUTSIDE_SECONDS:
                return
        elif track.follow(frame):
            return
        face = self._finder.fit(frame.pixels, track.square)
        # After a jump, the mesh can be sure of the edge of a face. The detector is not misled.
        if face is None or not face.sure or not track.resembles(frame, face):
            face = self._detect_near(track, frame) or face
        if face is None:
            track.lose()
        else:
            track.update(frame, face)

    def _detect_near(self, track: FaceTrack, frame: Frame) -> Face | None:
        """The nearest sure face that no other track has."""
        last = track.square
        taken = [other.square for other in self._tracks if other is not track and other.visible]
        squares = sorted(
            self._finder.detect(frame.pixels, last.scaled(2, 2)),
            key=lambda square: math.hypot(square.x - last.x, square.y - last.y),
        )
        faces = (self._fit_new(frame, square, taken) for square in squares)
        return next((face for face in faces if face and face.sure), None)

    def _drop_stale(self, time: float) -> None:
        """Drop faces that are long lost, and a later track that has run onto an earlier one."""
        kept: list[FaceTrack] = []
        for track in self._tracks:
            if not track.visible and abs(time - track.seen_at) > _FORGET_SECONDS:
                continue
            if not any(other.visible and same_place(other.square, track.square) for other in kept):
                kept.append(track)
        self._tracks = kept

    def _add_faces(self, frame: Frame, search: Search, area: Region, *, hurry: bool) -> None:
        """In a hurry, search all likely tiles, and on until a face is found. Else only a few."""
        tiles: Iterable[Region] = search.tiles(frame, self._squares(), hurry=hurry)
        doubtful: Face | None = None
        found = False
        for tile in tiles if hurry else itertools.islice(tiles, _TILES_A_FRAME):
            if found and not is_likely(tile):
                return
            for square in self._finder.detect(frame.pixels, tile):
                face = self._fit_new(frame, square, self._squares())
                if face is not None and face.sure:
                    self._start(frame, face, area)
                    found |= _is_in(area, face.square)
                elif face and _is_in(area, face.square) and tile.width >= area.width:
                    doubtful = doubtful or face
        # A face with a hand on it is seldom sure, and the user should be told that it is covered.
        # Only the whole area may give one, because bits of scenery pass for such faces too.
        if hurry and not found and doubtful is not None:
            self._start(frame, doubtful, area)

    def _fit_new(self, frame: Frame, square: Region, taken: list[Region]) -> Face | None:
        if any(same_place(square, other) for other in taken):
            return None
        face = self._finder.fit(frame.pixels, square)
        if face is None or any(same_place(face.square, other) for other in taken):
            return None
        return face if face.is_whole(frame.pixels) else None

    def _start(self, frame: Frame, face: Face, area: Region) -> None:
        lost = (track for track in self._tracks if not track.visible)
        track = next((track for track in lost if same_place(track.square, face.square)), None)
        if track is None:
            side = _is_in(area, face.square)
            if sum(_is_in(area, square) == side for square in self._squares()) >= MAX_FACES:
                return
            track = FaceTrack(next(self._ids), face.square, CoverDetector(self._cover))
            self._tracks.append(track)
        track.update(frame, face)

    def _squares(self) -> list[Region]:
        return [track.square for track in self._tracks if track.visible]


def _is_in(area: Region, square: Region) -> bool:
    return abs(square.x - area.x) <= area.width / 2 and abs(square.y - area.y) <= area.height / 2
