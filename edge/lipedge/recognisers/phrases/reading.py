"""Reads one utterance as a command of one profile. Every part is judged in the same way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lipedge.core.grammar import START, State
from lipedge.core.sensitivity import USUAL_THRESHOLD
from lipedge.models.folder import Calibration
from lipedge.profiles import phrase_key
from lipedge.recognisers.base import Hypothesis, Incomplete, Recognition
from lipedge.recognisers.phrases.comparison import Comparison, MatchScore
from lipedge.recognisers.phrases.confidence import evidence_of, lead_limit, limit_of
from lipedge.recognisers.phrases.index import LearntProfile
from lipedge.recognisers.phrases.search import Part, find_parts

_UNCLEAR = 0  # stands among a command's phrases for a value that was not understood
_LONGEST_VALUE = 2.0  # times the longest taught one. Longer speech is talk, and no unclear value.


@dataclass(frozen=True, slots=True)
class _Candidate:
    """One way to divide the utterance into parts, with the likeliest phrases for each."""

    parts: list[Part]
    ranked: list[list[MatchScore]]
    before: Hypothesis | None  # what earlier utterances said of the same command

    @property
    def scores(self) -> list[MatchScore]:
        return [each[0] for each in self.ranked]

    @property
    def length(self) -> float:
        return sum(each.length for each in self.scores)

    @property
    def fit(self) -> float:
        return sum(each.fit * each.length for each in self.scores) / self.length

    def phrases(self, place: int | None = None, other: int | None = None) -> tuple[int, ...]:
        """Those of the whole command, with the `other` phrase for the part at `place`."""
        own = [score.phrase for score in self.scores]
        if place is not None and other is not None:
            own[place] = other
        return _completed(self.before.phrases if self.before else (), own)


class CommandReader:
    """For one utterance. `first_crop` is the place of its first step among its stored crops."""

    def __init__(
        self,
        learnt: LearntProfile,
        comparison: Comparison,
        calibration: Calibration,
        first_crop: int = 0,
    ) -> None:
        self._learnt, self._grammar = learnt, learnt.grammar
        self._comparison, self._calibration, self._first_crop = comparison, calibration, first_crop
        self._whole = slice(0, len(comparison.said.weights))

    def read(self) -> Recognition:
        # Every phrase competes here, also one that is no command by itself.
        everything = tuple(self._comparison.matcher.takes)
        (alone,) = self._candidates([[Part(self._whole, everything, everything)]], None)
        if alone.scores[0].phrase not in self._learnt.taught:
            return Recognition(refusal="learning")  # A phrase has gone since the index was built.
        return self._choose([alone, *self._candidates(self._divisions(START), None)])

    def read_after(self, begun: Incomplete) -> Recognition | None:
        """As the rest of a command. None if the profile no longer has that command."""
        said, grammar = begun.said.phrases, self._grammar
        state = grammar.after(said[: said.index(_UNCLEAR)] if _UNCLEAR in said else said)
        following = tuple(grammar.moves(state))
        if _UNCLEAR in said:
            values = tuple(n for n in following if grammar.allows(_completed(said, [n])))
            divisions = [[Part(self._whole, values, following)]]
        else:
            divisions = [[Part(self._whole, following, following)], *self._divisions(state)]
        candidates = self._candidates(divisions, begun.said) if following else []
        return self._choose(candidates) if candidates else None

    def _divisions(self, start: State) -> list[list[Part]]:
        return list(find_parts(self._grammar, start, self._comparison))

    def _candidates(
        self, divisions: Sequence[list[Part]], before: Hypothesis | None
    ) -> list[_Candidate]:
        """A division is left out if none of the likeliest phrases of some part leads along it."""
        found = []
        for parts in divisions:
            ranked = [
                [
                    replace(s, fixed=len(part.choices) == 1)
                    for s in self._comparison.rank(part.span, part.rivals)
                    if s.phrase in part.choices
                ]
                for part in parts
            ]
            found += [_Candidate(parts, ranked, before)] if all(ranked) else []
        return found

    def _choose(self, candidates: Sequence[_Candidate]) -> Recognition:
        judged = [(self._judge(each, each.scores), each) for each in candidates]
        likely = [each for said, each in judged if _is_likely(said)]
        if commands := [each for each in likely if self._grammar.allows(each.phrases())]:
            return self._among(sorted(commands, key=lambda each: -each.fit))
        shown = [
            (said, each)
            for said, each in judged
            if len(each.phrases()) == 1 or self._grammar.allows(each.phrases())
        ]
        begun = filter(None, map(self._incomplete, candidates))
        incomplete = max(begun, key=lambda each: each.said.confidence(), default=None)
        if not shown:
            return Recognition(refusal="low_confidence", incomplete=incomplete)
        _, best = max(shown, key=lambda pair: (_is_likely(pair[0]), pair[0].evidence))
        found = self._recognition(best)
        if not self._grammar.allows(best.phrases()):
            found = found.refused(found.reading().reason or "value_alone")
        return replace(found, incomplete=incomplete)

    def _among(self, commands: Sequence[_Candidate]) -> Recognition:
        """Of commands that are each likely, best fit first. Those of other words are rivals."""
        texts = [self._grammar.command(each.phrases()).text for each in commands]
        same = [phrase_key(text) == phrase_key(texts[0]) for text in texts]
        # A filled pattern that was also taught whole may have an intent of its own.
        own = (each for each, is_same in zip(commands, same, strict=True) if is_same)
        best = min(own, key=lambda each: len(each.parts))
        found = self._recognition(best)
        if False in same:
            rival = same.index(False)
            limit = lead_limit(commands[0].fit - commands[rival].fit, best.length)
            found = found.limited(limit, "too_close", texts[rival])
        if len(best.parts) > 1 and self._comparison.matcher.negatives:
            lead = best.fit - self._comparison.best_score(self._comparison.matcher.windows)
            found = found.limited(lead_limit(lead, best.length), "not_a_command")
        assert found.best is not None
        return replace(found, extensible=self._grammar.is_extensible(found.best))

    def _recognition(self, candidate: _Candidate) -> Recognition:
        """The other guesses differ from the best in its most doubtful value."""
        scores, grammar = candidate.scores, self._grammar
        varied = self._weakest(candidate)
        guesses = []
        for score in candidate.ranked[varied]:
            judged = self._judge(candidate, [*scores[:varied], score, *scores[varied + 1 :]])
            phrases = candidate.phrases(varied, score.phrase)
            if score.phrase in self._learnt.taught and (
                len(phrases) == 1 or grammar.allows(phrases)
            ):
                command = grammar.command(phrases)
                evidence, limit, parts = judged.evidence, judged.limit, judged.parts
                guesses.append(replace(command, evidence=evidence, limit=limit, parts=parts))
        limits = [limit_of(score) for score in scores]
        place = limits.index(min(limits))
        doubt, rival = limits[place][1], scores[place].rival
        text = None
        if doubt == "too_close" and rival in self._learnt.taught:
            phrases = candidate.phrases(place, rival)
            text = grammar.command(phrases if grammar.allows(phrases) else [rival]).text
        return Recognition(guesses[0], tuple(guesses), doubt, rival=text)

    def _incomplete(self, candidate: _Candidate) -> Incomplete | None:
        """The start of a command, or a whole one but for its most doubtful value."""
        grammar, scores, phrases = self._grammar, candidate.scores, candidate.phrases()
        if not grammar.allows(phrases):
            if not grammar.moves(grammar.after(phrases)):
                return None
            text, slot = grammar.unfinished(phrases)
            said = replace(self._judge(candidate, scores), text=text, phrases=phrases)
            said = replace(said, meanings=grammar.meanings_after(phrases))
            return Incomplete(self._learnt.name, said, slot)
        place = self._weakest(candidate)
        holed = candidate.phrases(place, _UNCLEAR)
        slot = grammar.slot_at(phrases, holed.index(_UNCLEAR))
        if len(scores) == 1 or slot is None or not self._is_unclear(candidate, place):
            return None
        said = self._judge(candidate, [*scores[:place], *scores[place + 1 :]])
        said = replace(said, phrases=holed, meanings=grammar.meanings_after(phrases))
        return Incomplete(self._learnt.name, said, slot)

    def _is_unclear(self, candidate: _Candidate, place: int) -> bool:
        """Whether saying a value again could help: it is neither talk, nor the twin of another."""
        score, matcher = candidate.scores[place], self._comparison.matcher
        takes = (matcher.takes[each][-1] for each in candidate.parts[place].choices)
        longest = max(float(take.weights.sum()) for take in takes)
        limit, doubt = limit_of(score)
        alone = Hypothesis("", evidence_of([score], self._calibration))
        twin = doubt == "too_close" and limit < USUAL_THRESHOLD and _is_likely(alone)
        return score.length <= _LONGEST_VALUE * longest and not twin

    def _weakest(self, candidate: _Candidate) -> int:
        """The place of the most doubtful part among those with a choice."""

        def sureness(place: int) -> tuple[bool, float]:
            score = candidate.scores[place]
            alone = Hypothesis("", evidence_of([score], self._calibration), limit_of(score)[0])
            return len(candidate.parts[place].choices) == 1, alone.confidence()

        return min(range(len(candidate.parts)), key=sureness)

    def _judge(self, candidate: _Candidate, scores: Sequence[MatchScore]) -> Hypothesis:
        """The evidence for these parts together, and for what was said before them."""
        before = candidate.before or Hypothesis("")
        evidence = min(evidence_of(scores, self._calibration), before.evidence)
        limit = min(before.limit, *(limit_of(score)[0] for score in scores))
        first = self._first_crop
        spans = (slice(first + p.span.start, first + p.span.stop) for p in candidate.parts)
        parts = tuple(zip((score.phrase for score in scores), spans, strict=False))
        return Hypothesis("", evidence, limit, parts=parts)


def _is_likely(hypothesis: Hypothesis) -> bool:
    """At even odds, which is more lenient than any prior."""
    return hypothesis.confidence(prior=0.0) >= USUAL_THRESHOLD


def _completed(said: Sequence[int], more: Sequence[int]) -> tuple[int, ...]:
    if _UNCLEAR in said:
        return tuple(more[0] if phrase == _UNCLEAR else phrase for phrase in said)
    return (*said, *more)
