"""A person's own profile on top of a shared one, read as if they were one."""

from dataclasses import dataclass, replace

from lipedge.profiles.contents import Contents
from lipedge.profiles.errors import NotInProfileError, ProfileError
from lipedge.profiles.patterns import FixedPart, Pattern
from lipedge.profiles.profile import Profile
from lipedge.profiles.values import Phrase, phrase_key

SHARED_IDS = 1 << 32  # added to the id of a phrase or pattern that only the shared profile has


@dataclass(frozen=True, slots=True)
class ProfileStack:
    """Without a shared profile, it is just the person's own. The shared one is never changed."""

    own: Profile
    shared: Profile | None = None

    def __post_init__(self) -> None:
        if self.shared and self.shared.path.resolve() == self.own.path.resolve():
            raise ProfileError(f"{self.own.name} cannot be both the shared profile and a person's")

    def revision(self) -> int:
        return hash((self.own.revision(), self.shared and self.shared.revision()))

    def contents(self) -> Contents:
        own = self.own.contents()
        return _stacked(own, self.shared.contents()) if self.shared else own

    def knows_a_phrase(self) -> bool:
        return any(each.knows_a_phrase() for each in (self.own, self.shared) if each)

    def phrase_once_called(self, text: str) -> Phrase:
        """The phrase with this text, or else the one that had it before it was renamed."""
        if self.shared is None:
            return self.own.phrase_once_called(text)
        try:
            key = phrase_key(self.own.phrase_once_called(text).text)
        except NotInProfileError:
            key = phrase_key(self.shared.phrase_once_called(text).text)
        for phrase in self.contents().phrases.values():
            if phrase_key(phrase.text) == key:
                return phrase
        raise NotInProfileError(f"the phrase {text!r} has just been changed")

    def own_id(self, phrase: int) -> int:
        """A phrase that only the shared profile has is added to the person's own."""
        if self.shared is None or phrase < SHARED_IDS:
            return phrase
        text = self.own.add_phrase(self.shared.phrase(phrase - SHARED_IDS).text)
        return self.own.phrase(text).id


def _stacked(own: Contents, shared: Contents) -> Contents:
    """What the shared profile says of a phrase or a slot holds over what the person's own says."""
    known = {phrase_key(each.text): each for each in own.phrases.values()}
    phrases, ids = dict(own.phrases), {}
    for each in shared.phrases.values():
        mine = known.get(phrase_key(each.text))
        ids[each.id] = number = mine.id if mine else SHARED_IDS + each.id
        phrases[number] = replace(each, id=number, takes=each.takes + (mine.takes if mine else 0))

    def renumbered(pattern: Pattern) -> Pattern:
        parts = (
            replace(part, phrase=ids[part.phrase]) if isinstance(part, FixedPart) else part
            for part in pattern.parts
        )
        return replace(pattern, id=SHARED_IDS + pattern.id, parts=tuple(parts))

    slots = dict(own.slots)
    for name, values in shared.slots.items():
        theirs = {ids[each.phrase]: replace(each, phrase=ids[each.phrase]) for each in values}
        slots[name] = (
            *theirs.values(),
            *(v for v in slots.get(name, ()) if v.phrase not in theirs),
        )
    texts = {each.text for each in shared.patterns}
    return replace(
        own,
        phrases=phrases,
        slots=slots,
        patterns=(
            *map(renumbered, shared.patterns),
            *(each for each in own.patterns if each.text not in texts),
        ),
        wake=own.wake or ids.get(shared.wake or 0),
        language=own.language or shared.language,
        shared=tuple(replace(take, phrase=ids.get(take.phrase or 0)) for take in shared.takes),
    )
