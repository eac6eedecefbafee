"""Misses against false triggers, and which phrases are taken for which."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from lipedge.files.text import words_of
from lipedge.tools.evaluation.trials import Trial, decide

SENSITIVITIES = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


@dataclass(frozen=True, slots=True)
class Point:
    """What one sensitivity gives."""

    sensitivity: float
    commands: int  # clips that hold one
    misses: int  # those of them that did not give its text
    wrong: int  # other texts that they gave, and the right one given again
    false_triggers: int  # texts from clips that hold no command
    hours: float  # of those clips
    per_hour: float | None  # None if there are no such clips
    at_most_per_hour: float | None  # with 95% confidence, given how little video there was


def point(trials: Sequence[Trial], sensitivity: float, threshold: float | None = None) -> Point:
    """With no threshold, the trials count as they were read."""
    judged = trials if threshold is None else [decide(trial, threshold) for trial in trials]
    commands = [trial for trial in judged if trial.is_command]
    others = [trial for trial in judged if not trial.is_command]
    misses = sum(not trial.obeyed for trial in commands)
    wrong, false = (sum(len(trial.unwanted) for trial in each) for each in (commands, others))
    hours = sum(trial.seconds for trial in others) / 3600
    rates = (false / hours, _at_most(false) / hours) if hours else (None, None)
    return Point(sensitivity, len(commands), misses, wrong, false, hours, *rates)


def _at_most(count: int) -> float:
    """The upper limit of a Poisson mean, by Byar's approximation."""
    more = count + 1
    return float(more * (1 - 1 / (9 * more) + 1.645 / (3 * more**0.5)) ** 3)


def confusion(trials: Sequence[Trial]) -> dict[str, dict[str, int]]:
    """For each text said, how often each text was read. The empty text is none, or "not sure"."""
    rows: dict[str, Counter[str]] = {}
    for trial in trials:
        said, read = (" ".join(words_of(text or "")) for text in (trial.said, trial.reading.text))
        rows.setdefault(said, Counter())[read] += 1
    return {said: dict(rows[said]) for said in sorted(rows, key=lambda said: (not said, said))}


def labels_of(matrix: dict[str, dict[str, int]]) -> list[str]:
    """Every text in a confusion matrix, and last the empty one."""
    return [*sorted({*matrix, *(read for row in matrix.values() for read in row)} - {""}), ""]
