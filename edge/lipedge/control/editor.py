"""Changes to one profile that can be taken back: corrections, and deleted takes."""

import threading
from collections import OrderedDict
from contextlib import suppress

from lipedge.control.commands import CommandError
from lipedge.control.history import Correction
from lipedge.core.frame import Pixels
from lipedge.crops.activity import RATE
from lipedge.profiles import NotInProfileError, PhraseRef, Profile, ProfileError, Take

_DELETED_KEPT = 20


class ProfileEditor:
    """Every call touches the disk, so none is made while frames or clients wait."""

    def __init__(self, profile: Profile, *, tracked: bool) -> None:
        self.profile = profile
        self._tracked = tracked
        self._deleted: OrderedDict[int, tuple[Take, Pixels]] = OrderedDict()
        self._lock = threading.Lock()

    def add_take(self, phrase: PhraseRef | None, crops: Pixels) -> int:
        return self.profile.add_take(phrase, crops, rate=RATE, tracked=self._tracked)

    def take(self, number: int) -> Take:
        for take in self.profile.takes():
            if take.id == number:
                return take
        raise NotInProfileError("that take has been deleted")

    def correct(self, phrase: PhraseRef | None, crops: Pixels) -> Correction:
        known = self.profile.contents().phrases
        take = self.take(self.add_take(phrase, crops))
        new = take.phrase is not None and take.phrase not in known
        return Correction(self.profile.path, take.id, take.phrase, new)

    def take_back(self, correction: Correction) -> None:
        with suppress(NotInProfileError):  # Deleted by hand since.
            self.profile.remove_take(correction.take)
        if correction.new_phrase and correction.phrase is not None:
            with suppress(ProfileError):  # Likewise, or a pattern has come to need it.
                phrase = self.profile.phrase(correction.phrase)
                if not phrase.takes and phrase.intent is None and phrase.payload is None:
                    self.profile.remove_phrase(phrase.id)

    def remove_take(self, take: int) -> None:
        with self._lock:
            kept = self.take(take), self.profile.crops(take)
            self.profile.remove_take(take)
            self._deleted[take] = kept
            if len(self._deleted) > _DELETED_KEPT:
                self._deleted.popitem(last=False)

    def restore_take(self, take: int) -> int:
        """Undo `remove_take`, and return the take's new id."""
        with self._lock:
            if take not in self._deleted:
                raise CommandError("that take can no longer be brought back")
            was, crops = self._deleted[take]
            phrase = was.phrase if was.phrase in self.profile.contents().phrases else was.text
            restored = self.profile.add_take(phrase, crops, rate=was.rate, tracked=was.tracked)
            del self._deleted[take]
            return restored
