"""Finds what has become worse since an earlier report."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from lipedge.tools.bench.figures import Figure, figures
from lipedge.tools.bench.results import BenchReport, ReportError, Run

log = logging.getLogger(__name__)

TOLERANCE = 25.0  # per cent
# Added for the times of a pass on a busy machine. Other work evicts the caches between frames,
# which can make every repeat twice as slow, and so does not show in the measured noise.
_BUSY_TOLERANCE = 100.0

_Runs = Mapping[str, Run]


@dataclass(frozen=True, slots=True)
class Change:
    before: Figure
    now: Figure
    verdict: Literal["worse", "better", "same", "not compared"]


@dataclass(frozen=True, slots=True)
class BaselineResult:
    changes: dict[str, list[Change]] = field(default_factory=dict)  # for each pair of runs
    problems: list[str] = field(default_factory=list)  # one sentence for each


class Baseline:
    """Making one checks all that can be checked before anything is timed.

    Each of `pairs` is `OLD=NEW`, where each side names runs by some parts of their labels.
    """

    def __init__(
        self, report: BenchReport, tolerance: float = TOLERANCE, pairs: Sequence[str] = ()
    ) -> None:
        self.report, self._tolerance = report, tolerance
        self._runs = _sound(report)
        if not self._runs:
            raise ReportError("every run of the baseline failed, so it has nothing to compare with")
        self._pairs = [self._split(pair) for pair in pairs]

    def compare(self, report: BenchReport) -> BaselineResult:
        """A run of the baseline that was not repeated is a problem too."""
        self._warn_of_differences(report)
        runs, result = _sound(report), BaselineResult()
        partners = self._partners(runs)
        for old, before in self._runs.items():
            if (new := partners.get(old)) is None:
                advice = f" --pair OLD=NEW compares it with one of: {'; '.join(runs)}" * bool(runs)
                result.problems.append(f"{old}: in the baseline, but not measured now.{advice}")
                continue
            name = new if before.label == runs[new].label else f"{new} against {old}"
            changes = result.changes[name] = self._changes(before, runs[new])
            result.problems.extend(_rise(name, c) for c in changes if c.verdict == "worse")
            if skipped := [c.now.title for c in changes if c.verdict == "not compared"]:
                log.warning(
                    "%s: the machine was busy in one of the two runs, so these were not compared: "
                    "%s",
                    *(name, "; ".join(skipped)),
                )
        return result

    def _changes(self, before: Run, now: Run) -> list[Change]:
        busy, earlier, changes = before.busy_note or now.busy_note, figures(before), []
        for name, new in figures(now).items():
            old = earlier.get(name)
            if old is None or "never" in (old.measure.compared, new.measure.compared):
                continue
            if busy and new.measure.compared == "idle":
                changes.append(Change(old, new, "not compared"))
            elif self._is_above(new, old, busy=bool(now.busy_note)):
                changes.append(Change(old, new, "worse"))
            elif self._is_above(old, new, busy=bool(before.busy_note)):
                changes.append(Change(old, new, "better"))
            else:
                changes.append(Change(old, new, "same"))
        return changes

    def _is_above(self, one: Figure, other: Figure, *, busy: bool) -> bool:
        """Whether the lowest that it was is more than the tolerance above the other's highest."""
        percent = self._tolerance if one.measure.tolerant else 0.0
        if busy and one.way:
            percent += _BUSY_TOLERANCE
        return one.bounds[0] > other.bounds[1] * (1 + percent / 100) + one.measure.slack

    def _partners(self, runs: _Runs) -> dict[str, str | None]:
        """The new run for each of the baseline's: as the user pairs them, or by what was run."""
        partners: dict[str, str | None] = {}
        for old_side, new_side in self._pairs:
            olds, news = _named(self._runs, old_side), _named(runs, new_side)
            for old, before in olds.items():
                partners[old] = _most_alike(before, news)

        identities: list[Callable[[Run], tuple[str | None, ...]]] = [
            lambda run: (run.fingerprint, run.reader),
            lambda run: (run.fingerprint,),  # renamed
            lambda run: (run.reader,),  # changed
        ]
        for identity in identities:
            for old, before in self._runs.items():
                if old not in partners and (same := _same(before, runs, identity)):
                    partners[old] = same[0]

        # Renamed and changed: it is the only one of its kind that is left on either side.
        olds = {old: run for old, run in self._runs.items() if old not in partners}
        news = {new: run for new, run in runs.items() if new not in partners.values()}
        for old, before in olds.items():
            rivals, same = (_same(before, side, lambda run: (run.kind,)) for side in (olds, news))
            if len(rivals) == len(same) == 1:
                partners[old] = same[0]
        return partners

    def _split(self, pair: str) -> tuple[str, str]:
        """A folder's name may hold `=` too."""
        sides = ((pair[:at], pair[at + 1 :]) for at, mark in enumerate(pair) if mark == "=")
        for old, new in sides:
            if _named(self._runs, old) and new.strip():
                return old, new
        raise ReportError(
            f"--pair {pair} must be OLD=NEW, where OLD is one or more parts of the name of a run "
            f"in the baseline: {'; '.join(self._runs)}"
        )

    def _warn_of_differences(self, report: BenchReport) -> None:
        if self.report.source != report.source:
            log.warning("the baseline was measured on another source: %s", self.report.source)
        hardware = {"board", "processor", "cores", "power_mode"}
        if self.report.machine.model_dump(include=hardware) != report.machine.model_dump(
            include=hardware
        ):
            log.warning("the baseline was measured on other hardware, or in another power mode")
        if any(run.busy_note for run in self._runs.values()):
            log.warning("the baseline was measured on a busy machine, so it can hide a regression")


def _sound(report: BenchReport) -> dict[str, Run]:
    return {label: run for label, run in report.measured.items() if not run.error}


def _same(run: Run, runs: _Runs, identity: Callable[[Run], tuple[str | None, ...]]) -> list[str]:
    """Those with the same identity, precision, engine and threads."""
    if None in identity(run):  # as in a report of an earlier release
        return []
    wanted = identity(run), run.label_parts[1:]
    return [name for name, each in runs.items() if (identity(each), each.label_parts[1:]) == wanted]


def _named(runs: _Runs, text: str) -> dict[str, Run]:
    """Those whose label has each of the parts that `text` lists with commas."""

    def parts(label: str) -> set[str]:
        return {part.strip().rstrip("/").casefold() for part in label.split(",")}

    return {label: run for label, run in runs.items() if parts(text) <= parts(label)}


def _most_alike(run: Run, runs: _Runs) -> str | None:
    """The one that shares the most parts of its label. None if there is a tie."""
    shared = {name: len(set(run.label_parts) & set(r.label_parts)) for name, r in runs.items()}
    best = [name for name, count in shared.items() if count == max(shared.values())]
    return best[0] if len(best) == 1 else None


def _rise(name: str, change: Change) -> str:
    before, now = change.before, change.now
    values = f"from {before.value:.4g} to {now.value:.4g} {now.measure.unit}".strip()
    return f"{name}: {now.title} rose {values}"
