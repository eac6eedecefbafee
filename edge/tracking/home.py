"""Where the person last kept still. A face that passes over theirs can carry the tracker off."""

from lipedge.edge.tracking.mesh import Face
from lipedge.edge.tracking.sighting import ALIKE, Look, Sighting, same_place
from lipedge.edge.tracking.steady import LANDMARK_GAP

_MEMORY = 10.0  # seconds
_STILL = 0.15  # of a face square, between two sets of landmarks


class Home:
    def __init__(self, look: Look) -> None:
        self._look = look
        self._sighting: Sighting | None = None
        self.leapt = False  # whether a face has since turned up elsewhere, and may be another's

    def note(self, now: Sighting, last: Sighting | None) -> None:
        """Move here, if the face has kept still since the `last` landmarks and is still theirs."""
        home = self._recent(now.time)
        # Landmarks come sooner than this only when the face has changed, as under another.
        calm = last and abs(now.time - last.time) >= LANDMARK_GAP
        still = last and calm and same_place(now.square, last.square, _STILL)
        if home is None or (
            still
            and (same_place(now.square, home.square) or not self.leapt)
            and now.likeness(home) >= ALIKE
        ):
            self._sighting, self.leapt = now, False

    def person_there(self, now: Sighting, *, followed: bool) -> Face | None:
        """The face at home, if it is like the person, and more so than one `followed` elsewhere."""
        home = self._left(now)
        face = home and self._look(now.picture, home.square)
        if not home or not face or same_place(face.square, now.square):
            return None
        least = max(ALIKE, now.likeness(home)) if followed else ALIKE
        return face if Sighting(now.picture, face.square, now.time).likeness(home) > least else None

    def shows_another(self, now: Sighting) -> Sighting | None:
        """The home, if this face is more like someone who was beside the person then."""
        home = self._left(now)
        other = home and self._look(home.picture, now.square)
        if not home or not other or same_place(other.square, home.square):
            return None
        beside = Sighting(home.picture, other.square, home.time)
        return home if now.likeness(beside) > now.likeness(home) else None

    def _left(self, now: Sighting) -> Sighting | None:
        home = self._recent(now.time)
        return None if home is None or same_place(now.square, home.square) else home

    def _recent(self, time: float) -> Sighting | None:
        home = self._sighting
        return home if home and abs(time - home.time) < _MEMORY else None
