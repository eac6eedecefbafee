"""Fits the numbers that turn an encoder's match scores into evidence.

The trials are small profiles, taught and read as a user's would be. Few corpora film anyone on two
days, so in some trials other people teach, which makes the takes at least as different.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lipedge.core.errors import DatasetError
from lipedge.crops.features import FeatureExtractor
from lipedge.models.folder import Calibration
from lipedge.recognisers.phrases.background import background_speech
from lipedge.recognisers.phrases.comparison import Comparison, MatchScore
from lipedge.recognisers.phrases.confidence import MAX_GAP, terms
from lipedge.recognisers.phrases.matcher import Matcher
from lipedge.recognisers.phrases.utterance import UtteranceFeatures

_MOST_PHRASES = 10  # in a profile. No more are ever aligned in full.
_READINGS = 20  # of taught phrases for each profile, at most, and as many of others
_MOST_SPEAKERS = 30  # of one table
_FEWEST = 20  # right readings, and wrong ones
# Wrong readings weigh more, so that the fit is best near the threshold.
_WRONG_WEIGHT = 2.0
# The usual numbers count as this many readings, which steadies a fit to a small or narrow table.
_PRIOR_READINGS = 1.0
_NEWTON_STEPS = 30


class Kind(NamedTuple):
    own: bool  # whether the speaker taught the profile
    takes: int
    few_phrases: bool


# How much each kind of profile counts in the fit.
_KINDS = {
    Kind(own=True, takes=3, few_phrases=False): 1.0,
    Kind(own=True, takes=1, few_phrases=False): 0.5,
    Kind(own=True, takes=3, few_phrases=True): 0.5,
    Kind(own=True, takes=1, few_phrases=True): 0.25,
    Kind(own=False, takes=3, few_phrases=False): 1.5,
    Kind(own=False, takes=8, few_phrases=False): 1.0,
}


@dataclass(frozen=True, slots=True)
class Saying:
    speaker: str
    text: str
    features: UtteranceFeatures


@dataclass(frozen=True, slots=True)
class Trial:
    kind: Kind
    score: MatchScore  # of the best guess
    taught: bool  # whether the profile has what was said
    right: bool


def run_trials(extractor: FeatureExtractor, sayings: Sequence[Saying]) -> Iterator[Trial]:
    """The sayings are those of one table."""
    rng, background = np.random.default_rng(0), background_speech(extractor)
    for speaker in list(dict.fromkeys(each.speaker for each in sayings))[:_MOST_SPEAKERS]:
        own = _by_text(each for each in sayings if each.speaker == speaker)
        others = [each for each in sayings if each.speaker != speaker]
        others = [
            replace(each, features=replace(each.features, speaker=each.speaker))
            for each in (others[place] for place in rng.permutation(len(others)))
        ]
        for kind in _KINDS:
            source = own if kind.own else _by_text(others)
            texts = rng.permutation(list(own)).tolist()
            texts = [text for text in texts if len(source.get(text, ())) >= kind.takes + kind.own]
            for chosen in _profiles(texts, few=kind.few_phrases):
                takes = {text: tuple(source[text][: kind.takes]) for text in chosen}
                matcher = Matcher(dict(enumerate(takes.values(), start=1)), background)
                for taught in (True, False):
                    said = [
                        (text, each)
                        for text in own
                        for each in own[text]
                        if (text in takes) == taught and each not in takes.get(text, ())
                    ]
                    for place in rng.permutation(len(said))[:_READINGS]:
                        text, features = said[place]
                        score = Comparison(matcher, features).rank()[0]
                        yield Trial(kind, score, taught, chosen[score.phrase - 1] == text)


def fit_calibration(tables: Sequence[Sequence[Trial]], usual: Calibration) -> Calibration:
    """Logistic regression, in which each table counts alike."""
    rows, right, weights = weighted_trials(tables)
    if min(right.sum(), (~right).sum()) < _FEWEST:
        raise DatasetError(
            "there are too few repeated phrases to calibrate on. It needs several phrases that are "
            "each said a few times, by one person or by several."
        )
    prior = np.array(list(usual.model_dump().values()))
    fitted = logistic_regression(rows, right, weights, prior)
    return Calibration(**dict(zip(Calibration.model_fields, fitted.round(3).tolist(), strict=True)))


def weighted_trials(
    tables: Sequence[Sequence[Trial]],
) -> tuple[NDArray[np.float64], NDArray[np.bool_], NDArray[np.float64]]:
    """The terms, outcome and weight of each trial that passes the check for changed words."""
    rows, right, weights = [], [], []
    for trials in tables:
        counts = Counter((trial.kind, trial.taught) for trial in trials)
        total = sum(_KINDS[kind] for kind, _ in counts)
        for trial in trials:
            if trial.score.gap < MAX_GAP:
                rows.append(terms(trial.score))
                right.append(trial.right)
                weights.append(_KINDS[trial.kind] / total / counts[trial.kind, trial.taught])
    return np.array(rows), np.array(right, bool), np.array(weights)


def logistic_regression(
    rows: NDArray[np.float64],
    right: NDArray[np.bool_],
    weights: NDArray[np.float64],
    prior: NDArray[np.float64],
) -> NDArray[np.float64]:
    """The coefficients of a log likelihood ratio. The first column of `rows` is 1."""
    weights = weights * np.where(right, 1, _WRONG_WEIGHT)
    weights *= len(rows) / weights.sum()
    offset = -np.log(_WRONG_WEIGHT)
    stiffness = _PRIOR_READINGS * np.diag(rows.var(axis=0) + 0.01 * (rows**2).mean(axis=0))
    coefficients = np.zeros(len(prior))
    for _ in range(_NEWTON_STEPS):
        chances = 0.5 + 0.5 * np.tanh((rows @ coefficients + offset) / 2)
        gradient = rows.T @ (weights * (chances - right)) + stiffness @ (coefficients - prior)
        curvature = rows.T * (weights * chances * (1 - chances)) @ rows + stiffness
        coefficients -= np.linalg.solve(curvature, gradient)
    return coefficients


def _by_text(sayings: Iterable[Saying]) -> dict[str, list[UtteranceFeatures]]:
    found = defaultdict(list)
    for saying in sayings:
        found[saying.text].append(saying.features)
    return dict(found)


def _profiles(texts: Sequence[str], *, few: bool) -> list[Sequence[str]]:
    """Two of one text and one of two, or else two of about half of the texts each."""
    halves = texts[::2][:_MOST_PHRASES], texts[1::2][:_MOST_PHRASES]
    return [each for each in ((texts[:1], texts[1:2], texts[2:4]) if few else halves) if each]
