"""How well a profile will do, and what to record next, while that is still easy."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median

from lipedge.core.sensitivity import USUAL_THRESHOLD
from lipedge.models.folder import Calibration
from lipedge.recognisers.phrases.comparison import Comparison
from lipedge.recognisers.phrases.index import LearntProfile
from lipedge.recognisers.phrases.matcher import NOT_A_COMMAND
from lipedge.recognisers.phrases.rehearsal import Forecast, Rehearsal, forecast, rehearse

NO_PHRASE = "not a command"  # in place of a text, for such an example

_MOST_REHEARSALS = 240  # in all, though each phrase has at least one
_MOST_WARNINGS = 5
_STRAY = 0.5  # of the usual fit of a take to its phrase's other takes
_MISLABELLED = 0.75  # likewise, for a take that would be obeyed as another phrase
_WEAK = 0.6  # the share obeyed now
_NAMED = 4  # phrases in one warning


@dataclass(frozen=True, slots=True)
class BadTake:
    id: int
    text: str
    reason: str


@dataclass(frozen=True, slots=True)
class PhraseReview:
    text: str
    takes: int
    forecast: Forecast
    confused_with: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Advice:
    message: str
    phrases: tuple[str, ...]  # that it asks to be recorded again
    take: int | None = None  # that it asks to be removed


@dataclass(frozen=True, slots=True)
class Review:
    forecast: Forecast | None = None  # the mean over the phrases
    phrases: list[PhraseReview] = field(default_factory=list)
    warnings: list[Advice] = field(default_factory=list)  # a few, the most useful first
    alike: list[tuple[str, str]] = field(default_factory=list)  # the most often confused first
    bad_takes: list[BadTake] = field(default_factory=list)

    def messages(self) -> list[str]:
        return [warning.message for warning in self.warnings]


def review_profile(
    learnt: LearntProfile, calibration: Calibration, threshold: float = USUAL_THRESHOLD
) -> Review:
    """`learnt` must be current. Only taught takes are reviewed, the newest of each phrase."""
    index, phrases = learnt.index, learnt.contents.phrases
    texts = {number: phrase.text for number, phrase in phrases.items()}
    still = [take for take, features in index.takes.items() if features is None and take.phrase]
    bad = [BadTake(take.id, texts[take.phrase or 0], "shows no movement") for take in still]
    if (matcher := index.matcher) is None:
        return Review(warnings=_warnings([], [], bad), bad_takes=bad)
    rehearsals = rehearse(matcher, max(_MOST_REHEARSALS // len(matcher.takes), 1), calibration)
    ids = {(take.phrase, features): take.id for take, features in index.takes.items()}
    for each, reason in _strays(rehearsals, texts):
        if number := ids.get((each.phrase, each.take)):  # A shared take is not this person's.
            bad.append(BadTake(number, texts[each.phrase], reason))
    for negative in (each for each in matcher.negatives if (None, each) in ids):
        # An opposite is meant to look like its phrase, so it is bad only if it mostly stops it.
        phrase = Comparison(matcher, negative).rank()[0].phrase
        if 2 * sum(r.stopped_by == NOT_A_COMMAND for r in rehearsals[phrase]) > len(
            rehearsals[phrase]
        ):
            reason = f'looks like "{texts[phrase]}", and will often stop it being read'
            bad.append(BadTake(ids[None, negative], NO_PHRASE, reason))
    alike = [(texts[one], texts[other]) for one, other in _confusions(rehearsals)]
    reviews = []
    for phrase, own in rehearsals.items():
        text = texts[phrase]
        twins = tuple(a if b == text else b for a, b in alike if text in (a, b))
        expected = forecast(own, threshold, has_twin=bool(twins))
        reviews.append(PhraseReview(text, phrases[phrase].takes, expected, twins))
    forecasts = [each.forecast for each in reviews]
    whole = Forecast(fmean(f.now for f in forecasts), fmean(f.another_day for f in forecasts))
    return Review(whole, reviews, _warnings(reviews, alike, bad), alike, bad)


def _strays(
    rehearsals: Mapping[int, Sequence[Rehearsal]], texts: Mapping[int, str]
) -> Iterator[tuple[Rehearsal, str]]:
    fits = [each.fit for own in rehearsals.values() for each in own if each.own]
    for own in rehearsals.values():
        for each in own:
            if each.own is None:
                continue
            share = each.fit / max(median(fits), *(other.fit for other in own), 1e-6)
            if each.read_as is not None and share < _MISLABELLED:
                yield each, f'looks more like "{texts[each.read_as]}"'
            elif share < _STRAY:
                yield each, "does not look like the phrase's other takes"


def _confusions(rehearsals: Mapping[int, Sequence[Rehearsal]]) -> list[tuple[int, int]]:
    """Pairs for which about half of one phrase's takes, or more, came too close to the other."""
    shares: defaultdict[tuple[int, int], float] = defaultdict(float)
    for phrase, own in rehearsals.items():
        for each in own:
            if other := each.read_as or each.stopped_by:
                shares[min(phrase, other), max(phrase, other)] += 1 / len(own)
    return sorted((pair for pair in shares if shares[pair] >= 0.5), key=lambda pair: -shares[pair])


def _warnings(
    phrases: Sequence[PhraseReview], alike: Sequence[tuple[str, str]], bad: Sequence[BadTake]
) -> list[Advice]:
    """A bad take comes first, since it may be the cause of the rest."""
    spoilt = {take.text for take in bad}
    alike = [pair for pair in alike if spoilt.isdisjoint(pair)]
    explained = spoilt.union(*alike)
    weak = [p for p in phrases if p.forecast.now < _WEAK and p.text not in explained]
    last = list(_weak_advice(sorted(weak, key=lambda phrase: phrase.forecast.now)))
    first = [*map(_bad_take_advice, bad), *map(_alike_advice, alike)]
    return first[: _MOST_WARNINGS - len(last)] + last


def _bad_take_advice(take: BadTake) -> Advice:
    message = f'take {take.id} of "{take.text}" {take.reason}. Remove it, and teach another.'
    return Advice(message, () if take.text == NO_PHRASE else (take.text,), take.id)


def _alike_advice(pair: tuple[str, str]) -> Advice:
    message = (
        '"{}" and "{}" look alike on the lips. Record each again, showing where they differ. '
        "If that does not help, add a word to one."
    )
    return Advice(message.format(*pair), pair)


def _weak_advice(weak: Sequence[PhraseReview]) -> Iterator[Advice]:
    if texts := tuple(phrase.text for phrase in weak):
        named = ", ".join(f'"{text}"' for text in texts[:_NAMED])
        more = f" and {len(texts) - _NAMED} more" if len(texts) > _NAMED else ""
        them = "it" if len(texts) == 1 else "each"
        yield Advice(
            f'{named}{more} will often be "not sure". Record another take of {them}.', texts
        )
