"""Notices when near misses gather, as on a new day, and names the phrases that need a new take."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass

from lipedge.core.events import Utterance
from lipedge.profiles import Phrase
from lipedge.recognisers.base import Hypothesis
from lipedge.recognisers.phrases.index import LearntProfile

_GATHERED = (3, 8)  # this many near misses among so many utterances
_NEAR = 0.1  # confidence; less is most likely other talk
_MOST_PHRASES = 5
_REASONS = ("low_confidence", "unlike_any_phrase", "too_close", "partial_match", "missing_slot")

_Key = tuple[str, int]  # a profile's name, and a phrase's id


@dataclass(frozen=True, slots=True)
class TopUp:
    """An offer to record one more take of each. Nothing is learnt from the misses themselves."""

    profile: str
    phrases: tuple[Phrase, ...]  # the most often missed first


class NearMisses:
    def __init__(self) -> None:
        self.offer: TopUp | None = None
        self.dismiss()

    def dismiss(self) -> None:
        self.offer = None
        self._recent: deque[list[_Key]] = deque(maxlen=_GATHERED[1])
        self._offered: Counter[_Key] = Counter()
        self._newest_take: dict[_Key, int] = {}  # when the phrase was last missed

    def note(
        self, said: Utterance, best: Hypothesis | None, profiles: Sequence[LearntProfile]
    ) -> None:
        missed = _nearly_read(said, best)
        self._newest_take |= {key: _newest_take(key, profiles) for key in missed}
        self._recent.append(missed)
        if sum(map(bool, self._recent)) >= (1 if self._offered else _GATHERED[0]):
            self._offered.update(key for keys in self._recent for key in keys)
            self._recent.clear()
        self.update(profiles)

    def update(self, profiles: Sequence[LearntProfile]) -> None:
        """A phrase that has had a new take, or has gone, leaves the offer."""
        known = {(each.name, number) for each in profiles for number in each.contents.phrases}
        for key in list(self._offered):
            if key not in known or _newest_take(key, profiles) != self._newest_take[key]:
                del self._offered[key]
        ranked = [key for key, _ in self._offered.most_common()]
        if not ranked:
            self.offer = None
            return
        learnt = next(each for each in profiles if each.name == ranked[0][0])
        phrases = [
            learnt.contents.phrases[number] for name, number in ranked if name == learnt.name
        ]
        self.offer = TopUp(learnt.name, tuple(phrases[:_MOST_PHRASES]))


def _nearly_read(said: Utterance, best: Hypothesis | None) -> list[_Key]:
    """The phrase of a near miss, or the parts of its pattern."""
    near = said.confidence >= _NEAR or said.reason == "too_close"
    if best is None or not near or said.reason not in _REASONS:
        return []
    return [(said.profile or "", phrase) for phrase in best.phrases]


def _newest_take(key: _Key, profiles: Sequence[LearntProfile]) -> int:
    takes = (take for each in profiles if each.name == key[0] for take in each.contents.takes)
    return max((take.id for take in takes if take.phrase == key[1]), default=0)
