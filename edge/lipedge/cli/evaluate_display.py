"""What `lipedge eval` prints: tables for people, and JSON Lines for programs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from rich.table import Table

from lipedge.cli.output import print_error, print_json, stdout
from lipedge.core.errors import LipedgeError
from lipedge.core.events import to_json
from lipedge.reader import LipReader
from lipedge.recognisers.auto_avsr.recogniser import CaptionRecogniser
from lipedge.tools.evaluation import Report, score
from lipedge.tools.evaluation.gate import Check
from lipedge.tools.evaluation.labels import SlotsOf
from lipedge.tools.evaluation.outcomes import (
    Outcomes,
    PoolScore,
    SlotScore,
    outcomes,
    score_pool,
    score_slots,
)
from lipedge.tools.evaluation.recordings import Gap
from lipedge.tools.evaluation.spelling import SpellingReport, score_spelling
from lipedge.tools.evaluation.trials import Trial
from lipedge.tools.evaluation.triggers import SENSITIVITIES, Point, confusion, labels_of, point

_MAX_LABELS = 31  # of a confusion matrix in a terminal


def print_trial(trial: Trial, *, json: bool) -> None:
    if trial.error:
        print_error(LipedgeError(trial.error))
    if json:
        clip = trial.clip
        fields: dict[str, object] = (
            {"error": trial.error} if trial.error else to_json(trial.reading)
        )
        if "reason" in fields:
            fields["reason"] = trial.reason
        if clip.start is not None or clip.end is not None:
            fields = {"start": clip.start, "end": clip.end} | fields
        kind = "gap" if isinstance(clip, Gap) else "clip"
        print_json({"type": kind, "path": str(clip.path), "said": clip.text, **fields})


@dataclass(slots=True)
class Findings:
    split: str
    sensitivity: float
    by_speaker: bool
    whole_curve: bool = True  # whether the trials tell what other sensitivities would give
    streamed: bool = False
    # By the number of other people who taught, in rising order. Without --strangers it is None.
    pools: dict[int | None, list[Trial]] = field(default_factory=dict)
    untaught: int = 0  # clips that could not be taught
    checks: Sequence[Check] = ()

    @property
    def trials(self) -> list[Trial]:
        """With the most people."""
        return next(reversed(self.pools.values()), [])

    @property
    def failed(self) -> int:
        return self.untaught + sum(trial.error is not None for trial in self.trials)

    def show(self, reader: LipReader, slots_of: SlotsOf, plot: Path | None, *, json: bool) -> None:
        chosen = point(self.trials, self.sensitivity)
        # A caption is no command, and is given at any sensitivity.
        captions = isinstance(reader.controller.pipeline.recogniser, CaptionRecogniser)
        whole_curve = self.whole_curve and not captions
        others = set(SENSITIVITIES) - {self.sensitivity} if whole_curve else set()
        curve = [chosen, *(point(self.trials, each, reader.threshold(each)) for each in others)]
        curve.sort(key=lambda each: each.sensitivity)
        found = outcomes(self.trials, [profile.name for profile in reader.profiles])
        if not self.streamed:  # Nothing listens for a wake phrase in a clip.
            found = replace(found, wakes_said=0)
        pools = [score_pool(people, trials) for people, trials in self.pools.items() if people]
        slots = score_slots(self.trials, slots_of)
        matrix, report = confusion(self.trials), _score(self.trials)
        names = sorted({trial.clip.speaker for trial in self.trials} if self.by_speaker else ())
        speakers = {n: _score([t for t in self.trials if t.clip.speaker == n]) for n in names}
        spelling = None
        if reader.model is not None and reader.model.manifest.recipe == "letters":
            pairs = [(trial.said, trial.reading.best) for trial in self.trials]
            spelling = score_spelling(pairs, reader.model.manifest.words)
        if json:
            for name, own in speakers.items():
                print_json({"type": "speaker", "speaker": name, **asdict(own)})
            limits = [asdict(each) | {"passed": each.passed} for each in self.checks]
            passed = not self.failed and all(each.passed for each in self.checks)
            print_json(
                {"type": "report", "split": self.split, **asdict(found), **asdict(report)}
                | {"false_triggers_per_hour": chosen.per_hour, "failed": self.failed}
                | {"slots": {name: asdict(score) for name, score in slots.items()}}
                | {"curve": [asdict(each) for each in curve], "confusion": matrix}
                | (asdict(spelling) if spelling else {})
                | ({"people": [asdict(each) for each in pools]} if pools else {})
                | ({"limits": limits, "passed": passed} if limits else {})
            )
        else:
            tables = [_headline(found, report, chosen)]
            tables += [_slots(slots)] if slots else []
            tables += [_pools(pools)] if pools else []
            tables += [_speakers(speakers)] if speakers else []
            tables += [_matrix(matrix)] if len(labels_of(matrix)) <= _MAX_LABELS else []
            tables += [_curve(curve, self.sensitivity)] if whole_curve else []
            for table in [] if captions else tables:
                stdout.print(table, "")
            stdout.print(_totals(report, self.split, self.failed, spelling))
            for check in self.checks:
                stdout.print(f"{'passed' if check.passed else 'FAILED'}: {check}")
        if plot:
            from lipedge.tools.evaluation.plot import write_plot

            write_plot(plot, curve, matrix)


def _score(trials: Sequence[Trial]) -> Report:
    report = score([(trial.said, trial.reading) for trial in trials])
    return replace(report, clips=sum(not isinstance(trial.clip, Gap) for trial in trials))


def _percent(rate: float | None) -> str:
    return "-" if rate is None else f"{rate:.1%}"


def _table(*headers: str, title: str) -> Table:
    table = Table(box=None, pad_edge=False, title=title, title_justify="left", min_width=len(title))
    for index, header in enumerate(headers):
        table.add_column(header, justify="right" if index else "left", overflow="fold")
    return table


def _headline(found: Outcomes, report: Report, chosen: Point) -> Table:
    def share(count: int) -> str:
        return f"{_percent(count / found.commands if found.commands else None)} ({count})"

    table = Table(show_header=False, box=None, pad_edge=False)
    table.add_row("commands", str(found.commands))
    table.add_row("obeyed", share(found.obeyed))
    if found.under_other_name:
        table.add_row("  under another person's name", str(found.under_other_name))
    table.add_row("wrong", share(report.wrong))
    table.add_row("missed", share(report.misses))
    for reason, count in found.missed_by_reason.items():
        table.add_row(f"  {reason}", str(count))
    if found.asked:
        table.add_row("asked about", share(found.asked))
        table.add_row("obeyed at once or after one yes", share(found.obeyed_with_yes))
    if found.doubled:
        table.add_row("further texts from one command", str(found.doubled))
    if found.wakes_said:
        table.add_row("wake phrases heard", f"{found.wakes_heard} of {found.wakes_said}")
    if found.wakes_said or found.woken:
        table.add_row("wakes", f"{found.woken}, of which {found.false_wakes} false")
    if found.false_questions:
        table.add_row("questions with no command", str(found.false_questions))
    if chosen.hours:
        rates = f"{chosen.per_hour:.1f} an hour (at most {chosen.at_most_per_hour:.1f})"
        minutes = f"{60 * chosen.hours:.1f} minutes"
        table.add_row("false triggers", f"{chosen.false_triggers} in {minutes}: {rates}")
    return table


def _pools(pools: Sequence[PoolScore]) -> Table:
    headers = ("people", "commands", "obeyed", "or after one yes", "wrong", "false triggers")
    table = _table(*headers, title="Speakers who taught nothing, by the number of people who did")
    for each in pools:
        counts = each.obeyed, each.obeyed_with_yes, each.wrong
        rates = (_percent(count / each.commands if each.commands else None) for count in counts)
        false = f"{each.false_triggers} of {each.negatives}"
        table.add_row(str(each.people), str(each.commands), *rates, false)
    return table


def _slots(scores: dict[str, SlotScore]) -> Table:
    table = _table("slot", "said", "obeyed", "wrong", "best guess right", title="Slots")
    for name, own in scores.items():
        rates = (_percent(count / own.said) for count in (own.obeyed, own.wrong, own.best_right))
        table.add_row(name, str(own.said), *rates)
    return table


def _totals(report: Report, split: str, failed: int, spelling: SpellingReport | None) -> Table:
    table = Table(show_header=False, box=None, pad_edge=False)
    table.add_row("clips", f"{report.clips} (split: {split})")
    table.add_row('word error rate, "not sure" as wrong', _percent(report.word_error_rate))
    table.add_row("word error rate of best guesses", _percent(report.best_word_error_rate))
    table.add_row("best guess exactly right", _percent(report.best_accuracy))
    table.add_row("wrong by more than two words", str(report.badly_wrong))
    table.add_row("other clips that gave text", f"{report.false_triggers} of {report.negatives}")
    if spelling:
        table.add_row("letter error rate of best guesses", _percent(spelling.letter_error_rate))
        kinds = f"{spelling.other_word} other words, {spelling.near_miss} near misses"
        table.add_row("wrong best guesses", f"{kinds}, {spelling.nonsense} nonsense")
    if failed:
        table.add_row('unreadable, counted as "not sure"', str(failed))
    return table


def _speakers(reports: dict[str, Report]) -> Table:
    headers = ("speaker", "clips", "obeyed", "wrong", "false triggers", "best guess right")
    table = _table(*headers, title="Speakers")
    for name, own in reports.items():
        obeyed, best = map(_percent, (own.accuracy, own.best_accuracy))
        false = f"{own.false_triggers} of {own.negatives}"
        table.add_row(name or "-", str(own.clips), obeyed, str(own.wrong), false, best)
    return table


def _matrix(matrix: dict[str, dict[str, int]]) -> Table:
    labels = labels_of(matrix)
    numbers = [str(number) for number in range(1, len(labels))]
    table = _table("", *numbers, "?", title='What was said, and what was read (? is "not sure")')
    table.padding = (0, 1, 0, 0)
    for said, row in matrix.items():
        name = f"{labels.index(said) + 1} {said[:24]}" if said else "no command"
        table.add_row(name, *(str(row.get(read, ".")) for read in labels))
    return table


def _curve(curve: Sequence[Point], chosen: float) -> Table:
    first = curve[0]
    title = f"{first.commands} commands, and {first.hours:.3g} hours of video with none"
    headers = ("sensitivity", "missed", "wrong or doubled", "false triggers", "an hour", "at most")
    table = _table(*headers, title=title)
    for each in curve:
        rates = ("-" if r is None else f"{r:.1f}" for r in (each.per_hour, each.at_most_per_hour))
        name = f"{each.sensitivity:g}{' *' if each.sensitivity == chosen else ''}"
        missed = _percent(each.misses / each.commands if each.commands else None)
        table.add_row(name, missed, str(each.wrong), str(each.false_triggers), *rates)
    return table
