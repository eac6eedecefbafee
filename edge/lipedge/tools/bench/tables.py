"""Reports as rows of text, which the terminal and the HTML page both show."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lipedge.tools.bench.baseline import BaselineResult
from lipedge.tools.bench.figures import PERCENTILES, TIMES, Figure, figures, spreads
from lipedge.tools.bench.results import BenchReport, Graph, Run, Spread

NONE = "-"
SPREADS = (
    "Brackets hold the spread. Flat out: the lowest and the highest repeat. Share of a core: the "
    "lowest and the highest fifth of the pass. A p50: p5 to p95. Cold start: the fastest and the "
    "slowest of three."
)
LAYERS = (
    "Graphs are timed during the passes, and then alone, called back to back. Operators are timed "
    "by the engine's own profiler, which adds a few microseconds to each. An engine may fuse "
    "several nodes, or a whole graph, into one operator."
)
AGAINST_BASELINE = (
    "Brackets hold each figure's measured noise. It is worse if its lowest is more than the "
    "tolerance above the baseline's highest. On a busy machine, a pass's times get 100 points more."
)

_SLOWEST = 5  # operators of each graph that are shown
_SUMMARY = (
    *(f"flat_out.{name}" for name in ("fps", "cpu", "watts", "energy", "temperature")),
    *(f"paced.{name}" for name in (*PERCENTILES, "speech_to_text.p50", "core_share", "frames")),
    *(f"paced.{name}" for name in ("dropped", "mouth_seen", "watts", "energy", "temperature")),
    *("cold_start", "memory", "other_work", "clips", "accuracy", "wer", "false_triggers"),
)
_COMPARISON = (
    *("flat_out.cpu", "flat_out.fps", "paced.p50", "paced.p99", "paced.speech_to_text.p50"),
    *("paced.dropped", "paced.watts", "cold_start", "memory", "wer"),
)


@dataclass(frozen=True, slots=True)
class TextTable:
    title: str
    header: list[str]
    rows: list[list[str]]

    def transposed(self) -> "TextTable":
        header, *rows = map(list, zip(self.header, *self.rows, strict=True))
        return TextTable(self.title, header, rows)


def facts(report: BenchReport) -> list[tuple[str, str]]:
    machine = report.machine
    memory = f", {machine.memory_megabytes / 1e3:.1f} GB" if machine.memory_megabytes else ""
    engines = dict.fromkeys(f"{r.engine} ({r.engine_detail})" for r in report.runs if r.paced)
    listed = {
        "Board": machine.board,
        "Processor": f"{machine.processor}, {machine.cores} cores to use{memory}",
        "Power mode": machine.power_mode,
        "System": machine.system,
        "Versions": ", ".join(f"{name} {version}" for name, version in machine.versions.items()),
        "Engines": ", ".join(engines),
        "Source": report.source,
        "Measured": report.time,
    }
    return [(name, value) for name, value in listed.items() if value]


def busy_notes(report: BenchReport) -> list[str]:
    return [f"{name}: {run.busy_note}" for name, run in report.measured.items() if run.busy_note]


def stages(name: str, run: Run) -> TextTable:
    rows = [
        [f"{way}: {TIMES[start]}", *_percentiles(spread, 2), str(spread.count)]
        for way, made in run.passes.items()
        for start, spread in spreads(made).items()
    ]
    return TextTable(name, ["ms", *PERCENTILES, "count"], rows)


def layers(name: str, run: Run) -> Iterator[TextTable]:
    """The time of each graph, the slowest first, and then the slowest operators of each."""
    rows = []
    for way, made in run.passes.items():
        for graph, timed in sorted(made.graphs.items(), key=lambda item: -item[1].ms_per_frame):
            per_frame = f"{timed.calls_per_frame:.2f}", f"{timed.ms_per_frame:.3f}"
            engine, bursts = _engine(run.graphs[graph]), run.graphs[graph].alone_ms
            alone = f"{statistics.median(bursts):.3f}" if bursts else NONE
            rows.append(
                [f"{way}: {graph}", engine, alone, *_percentiles(timed.call, 3), *per_frame]
            )
    header = ["ms a call", "engine", "alone", *PERCENTILES, "calls a frame", "ms a frame"]
    yield TextTable(f"Graphs: {name}", header, rows)

    costs = {
        graph: timed.ms_per_frame for m in run.passes.values() for graph, timed in m.graphs.items()
    }
    for graph in sorted(run.graphs, key=lambda graph: -costs.get(graph, 0.0)):
        operators = run.graphs[graph].operators
        listed = [(each.name, each.kind or NONE, each.ms) for each in operators[:_SLOWEST]]
        if rest := operators[_SLOWEST:]:
            listed.append((f"{len(rest)} more", NONE, sum(each.ms for each in rest)))
        if total := sum(each.ms for each in operators):
            rows = [[each, kind, f"{ms:.3f}", f"{ms / total:.0%}"] for each, kind, ms in listed]
            header = ["operator", "type", "ms a call", "share"]
            yield TextTable(f"Slowest operators of {graph}", header, rows)


def _engine(graph: Graph) -> str:
    left = f" ({graph.nodes_on_cpu} nodes on the CPU)" if graph.nodes_on_cpu else ""
    return graph.engine + left


def _percentiles(spread: Spread, digits: int) -> list[str]:
    return [f"{getattr(spread, percentile):.{digits}f}" for percentile in PERCENTILES]


def summary(runs: dict[str, Run]) -> TextTable:
    rows = [[title, name, *cells] for name, (title, cells) in _cells(runs, _SUMMARY).items()]
    return TextTable("Summary", ["", "for --budget", *runs], rows)


def _cells(runs: dict[str, Run], names: Sequence[str]) -> dict[str, tuple[str, list[str]]]:
    """For each of these figures that any run has: its title, and a cell for each run."""
    measured, cells = [figures(run) for run in runs.values()], {}
    for name in names:
        if first := next((own[name] for own in measured if name in own), None):
            cells[name] = _title(first), [str(own.get(name, NONE)) for own in measured]
    return cells


def _title(figure: Figure) -> str:
    return ", ".join(filter(None, [figure.title, figure.measure.unit]))


def against_baseline(result: BaselineResult, origin: str = "") -> Iterator[TextTable]:
    def cell(figure: Figure) -> str:
        low, high = figure.bounds
        return f"{figure.value:.4g}" + (f" ({low:.4g} to {high:.4g})" if low < high else "")

    for name, changes in result.changes.items():
        rows = []
        for each in changes:
            before, now = each.before, each.now
            change = f"{now.value / before.value - 1:+.0%}" if before.value else NONE
            rows.append([_title(now), cell(before), cell(now), change, each.verdict])
        header = ["", "before", "now", "change", ""]
        yield TextTable(f"Against the baseline: {origin}{name}", header, rows)


@dataclass(frozen=True, slots=True)
class MachineComparison:
    """The runs of several reports, side by side."""

    reports: dict[str, BenchReport]  # by a name that tells each from the others

    @property
    def runs(self) -> dict[str, Run]:
        """Those that have figures, by their machine's name and their own."""
        return {
            f"{machine}: {name}": run
            for machine, report in self.reports.items()
            for name, run in report.measured.items()
        }

    def table(self) -> TextTable:
        runs = self.runs
        columns = _cells(runs, _COMPARISON).values()
        names = [f"{name} (busy)" if run.busy_note else name for name, run in runs.items()]
        rows = [[name, *(cells[at] for _, cells in columns)] for at, name in enumerate(names)]
        return TextTable("Comparison", ["", *(title for title, _ in columns)], rows)

    def facts(self) -> dict[str, list[tuple[str, str]]]:
        return {name: facts(report) for name, report in self.reports.items()}

    def warnings(self) -> list[str]:
        """Whatever makes the figures less comparable than they look."""
        found = []
        if len(sources := {report.source for report in self.reports.values()}) > 1:
            found.append(f"The sources differ, so the work does too: {'; '.join(sorted(sources))}.")
        if len({run.accuracy.clips for run in self.runs.values() if run.accuracy}) > 1:
            found.append("The word error rates come from different numbers of clips.")
        for machine, report in self.reports.items():
            failed = [f"{run.label} failed: {run.error}" for run in report.runs if run.error]
            found += [f"{machine}: {note}" for note in (*busy_notes(report), *failed)]
        return found

    def to_json(self) -> dict[str, object]:
        reports = [{"name": name} | report.model_dump() for name, report in self.reports.items()]
        return {"reports": reports, "warnings": self.warnings()}


def compare(reports: dict[Path, BenchReport]) -> MachineComparison:
    """A report is named after its machine, and after its file too if another has that machine."""
    counts = Counter(report.machine.name for report in reports.values())
    named = {}
    for path, report in reports.items():
        name = report.machine.name
        named[name if counts[name] == 1 else f"{name} ({path})"] = report
    return MachineComparison(named)
