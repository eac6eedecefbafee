"""Decides whose speech counts: which face in view, and which profile.

Appearance only chooses. It never refuses a face that is alone, because one person on two days can
look less alike than two people.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from lipedge.core.frame import Floats
from lipedge.core.sensitivity import ONLY_ASKED
from lipedge.pipeline.dialogue import Heard
from lipedge.pipeline.mouth_stream import Step
from lipedge.profiles import phrase_key
from lipedge.recognisers.base import Recognition, Spoken
from lipedge.recognisers.phrases.framing import SAME_FACE, appearance_of, find_offset
from lipedge.recognisers.phrases.index import LearntProfile

_MEMORY = 50  # crops that a face's mean is mostly made of
_CLEARLY = 0.03  # more resemblance than any other face has, or appearance cannot decide
_FORGOTTEN = 30.0  # seconds after a face has gone. No utterance is longer.


@dataclass(slots=True)
class _Face:
    seen_at: float
    mean: Floats | None = None  # of its recent crops
    crops: int = 0
    company: dict[int, float] = field(default_factory=dict)  # when each other was last beside it


class Speakers:
    def __init__(self) -> None:
        self.profiles: Sequence[LearntProfile] = ()  # none with a model
        self.reset()

    def reset(self) -> None:
        self._faces: dict[int, _Face] = {}

    def see(self, step: Step, now: float) -> None:
        in_view = [each for each in step.faces if each.face]
        for each in in_view:
            if each.id not in self._faces:
                recent = (
                    item for item in self._faces.items() if now - item[1].seen_at < _FORGOTTEN
                )
                self._faces = dict(recent) | {each.id: _Face(now)}
            face = self._faces[each.id]
            face.seen_at = now
            face.company.update((other.id, now) for other in in_view if other is not each)
            for sample in each.samples if self.profiles else ():
                face.crops += 1
                face.mean = np.zeros_like(sample.crop) if face.mean is None else face.mean
                cv2.accumulateWeighted(sample.crop, face.mean, 1 / min(face.crops, _MEMORY))

    def company(self, face: int, since: float = -math.inf) -> list[int]:
        """The faces that have been in view together with this one."""
        company = self._faces[face].company if face in self._faces else {}
        return [other for other, time in company.items() if time >= since]

    def attribute(self, face: int, spoken: Spoken, since: float) -> Heard | None:
        """None if every profile listens to another of the faces that were in view since then."""
        own, others = self._resemblances(face), self.company(face, since)
        leads = dict.fromkeys([*own, None], 0.0 if others else math.inf)
        if others and (rivals := [self._resemblances(other) for other in others]):
            # A face whose mouth was never seen may be the person who taught.
            known = all(rivals)
            for name, resemblance in own.items():
                lead = resemblance - max(each.get(name, -1.0) for each in rivals)
                leads[name] = lead if known else min(lead, 0.0)
        found = [each for each in spoken.recognitions if leads.get(each.profile, 0.0) > -_CLEARLY]
        if not found:
            return None
        best = _among_profiles(found, own)
        owner = max(own, key=own.__getitem__, default=None)
        may_command = leads.get(best.profile, leads[None]) >= _CLEARLY
        # A lone profile with no takes of its own, over a shared one, is the first speaker's.
        unclaimed = len(self.profiles) == 1 and self.profiles[0].index.appearances == []
        alike = unclaimed or own.get(owner or "", -1) >= SAME_FACE
        familiar = may_command and owner == best.profile and alike
        times = spoken.start, spoken.end
        heard = Heard(best, *times, face, spoken.speech_before, may_command=may_command)
        return replace(heard, crops=spoken.crops, owner=owner, familiar=familiar)

    def _resemblances(self, face: int) -> dict[str, float]:
        """To each profile's takes. Empty if its mouth was never seen."""
        if face not in self._faces or (mean := self._faces[face].mean) is None:
            return {}
        seen, found = appearance_of(mean[None]), {}
        for learnt in self.profiles:
            reference = learnt.index.reference
            offset = None if reference is None else find_offset(seen, reference)
            found[learnt.name] = learnt.index.resemblance(offset.undo(seen) if offset else seen)
        return found


def _among_profiles(found: Sequence[Recognition], resemblances: dict[str, float]) -> Recognition:
    """The surest. Another profile's other command is a rival, and the same words are not."""
    surest, *others = sorted(found, key=_sureness, reverse=True)
    if surest.best is None or surest.refusal:
        return surest
    key = phrase_key(surest.best.text)
    same = [
        each
        for each in found
        if each.best and not each.refusal and phrase_key(each.best.text) == key
    ]
    chosen = max(same, key=lambda each: resemblances.get(each.profile or "", -1.0))
    if chosen is not surest and chosen.best:  # The evidence is for the words, whoever taught them.
        best = replace(chosen.best, evidence=surest.best.evidence, limit=surest.best.limit)
        chosen = replace(
            surest, best=best, guesses=(best,), profile=chosen.profile, incomplete=None
        )
    for other in others:
        rival = other.reading()
        if rival.text is not None and phrase_key(rival.text) != key:
            return chosen.limited(min(1 - rival.confidence, ONLY_ASKED), "too_close", rival.text)
    return chosen


def _sureness(found: Recognition) -> tuple[bool, bool, float, float]:
    reading = found.reading()
    begun = reading.reason in ("missing_slot", "value_alone")
    evidence = found.best.evidence if found.best else -math.inf
    return reading.text is not None, begun, reading.confidence, evidence
