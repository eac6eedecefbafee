"""`lipedge bench`"""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NoReturn, get_args

import typer
from pydantic_core import to_json
from rich.table import Table
from typer.core import TyperGroup

from lipedge.cli import options
from lipedge.cli.export import parse_engine
from lipedge.cli.output import print_json, stderr, stdout
from lipedge.files.atomic import write_whole
from lipedge.files.clips import in_split, read_clips
from lipedge.models.folder import DEFAULT_EMBEDDING, Precision
from lipedge.sources import DEFAULT_FPS
from lipedge.tools.bench import tables, trace
from lipedge.tools.bench.baseline import TOLERANCE, Baseline, BaselineResult
from lipedge.tools.bench.budget import Budget, over_budget, parse_budgets
from lipedge.tools.bench.plan import Combinations, bench
from lipedge.tools.bench.results import REPORT_FILE, BenchReport, ReportError, read_report
from lipedge.tools.bench.worker import REPEATS, BenchJob
from lipedge.tracking.choice import parse_mouth

log = logging.getLogger(__name__)

_AGAIN = "Repeat it to compare."
_HELP = "Measure latency, throughput, memory and power. With no arguments, on the demo's speaker."


class _Bench(TyperGroup):
    """`bench compare ...` compares. With any other arguments, or none, it measures."""

    def make_context(self, info_name: str | None, args: list[str], *more: Any, **named: Any) -> Any:
        if args[:1] == ["compare"]:
            name = f"{info_name} compare"
            return self.commands["compare"].make_context(name, args[1:], *more, **named)
        return self.commands["measure"].make_context(info_name, args, *more, **named)


command = typer.Typer(cls=_Bench, help=_HELP)


def _some_of(choices: Any, text: str) -> Any:
    """An option that may be repeated, or given as a list with commas."""

    def check(values: list[str] | None) -> list[str]:
        named = [name.strip() for value in values or () for name in value.split(",")]
        if unknown := set(named) - set(get_args(choices)):
            raise typer.BadParameter(f"{min(unknown)!r} is not one of {allowed}")
        return named

    allowed = "|".join(get_args(choices))
    return typer.Option(metavar=allowed, callback=check, help=f"{text} {_AGAIN}")


def _engines(values: list[str] | None) -> list[str]:
    return [parse_engine(name) for value in values or () for name in value.split(",")]


_LIMITS = "Exit with 1 if"


@dataclass(frozen=True, slots=True)
class Limits:
    """What makes `bench` and `bench compare` fail."""

    budget: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE",
            help="A figure is outside this limit, such as p95=5ms, memory=300MB or fps=200. "
            "May be repeated.",
            rich_help_panel=_LIMITS,
        ),
    ] = None
    baseline: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Any stage, graph or total is worse than in this earlier bench.json.",
            rich_help_panel=_LIMITS,
        ),
    ] = None
    tolerance: Annotated[
        float,
        typer.Option(
            min=0,
            metavar="PERCENT",
            help="How much worse, beyond the measured noise, is still the same.",
            rich_help_panel=_LIMITS,
        ),
    ] = TOLERANCE
    pair: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OLD=NEW",
            help="Compare these runs, such as grid=my-grid or fp32=int8. May be repeated.",
            rich_help_panel=_LIMITS,
        ),
    ] = None

    def open(self) -> tuple[list[Budget], Baseline | None]:
        if not math.isfinite(self.tolerance):
            raise typer.BadParameter("it must be a number", param_hint="--tolerance")
        if self.pair and not self.baseline:
            raise typer.BadParameter("it needs --baseline", param_hint="--pair")
        try:
            budgets = [each for text in self.budget or () for each in parse_budgets(text)]
        except ValueError as error:
            raise typer.BadParameter(str(error), param_hint="--budget") from error
        if self.baseline is None:
            return budgets, None
        return budgets, Baseline(read_report(self.baseline), self.tolerance, self.pair or ())


@command.command(
    help=_HELP, epilog="`lipedge bench compare A.json B.json ...` sets reports side by side."
)
@options.expand
def measure(
    source: Annotated[
        str, typer.Argument(help="As for `run`. By default, the demo's drawn speaker.")
    ] = "",
    profile: Annotated[
        list[str] | None, typer.Option(metavar="NAME|PATH", help=f"Taught phrases. {_AGAIN}")
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME|DIR", help=f"A trained model. {_AGAIN}")
    ] = None,
    embedding: options.Embedding = DEFAULT_EMBEDDING,
    precision: Annotated[
        list[str] | None, _some_of(Precision, "Export each model, or the lip encoder, to it.")
    ] = None,
    engine: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", callback=_engines, help=f"What runs the networks. {_AGAIN}"),
    ] = None,
    threads: Annotated[
        list[int] | None, typer.Option(min=1, max=256, help=f"For each network. {_AGAIN}")
    ] = None,
    clips: Annotated[
        Path | None, typer.Option(metavar="CLIPS.CSV", help="Report accuracy on these too.")
    ] = None,
    split: Annotated[str | None, typer.Option(help="Only the clips of this split.")] = None,
    seconds: Annotated[
        float, typer.Option(min=1, max=3600, help="How much of the source is timed.")
    ] = 15.0,
    repeats: Annotated[
        int, typer.Option(min=1, max=100, help="Of the flat-out timings. They give the noise.")
    ] = REPEATS,
    layers: Annotated[
        bool,
        typer.Option("--layers", help="Show the time of each graph and its slowest operators."),
    ] = False,
    trace_file: Annotated[
        Path | None,
        typer.Option(
            "--trace", metavar="FILE", help="Write a trace for Perfetto. Implies --layers."
        ),
    ] = None,
    mouth: options.Mouth = "track",
    region: options.Region = None,
    tracker: options.Tracker = "onnx",
    fps: options.Fps = DEFAULT_FPS,
    rotate: options.Rotate = 0,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="DIR",
            help="Write bench.json and bench.html, and with --layers trace.json.",
        ),
    ] = None,
    json: options.Json = False,
    *,
    limits: Limits,
) -> None:
    misuses = {
        "--embedding is for taught phrases": embedding != DEFAULT_EMBEDDING
        and model
        and not profile,
        "--precision int8 needs --clips, for its ranges": "int8" in (precision or ()) and not clips,
        "--clips needs --model or --profile": clips and not (model or profile),
        "--split needs --clips": split and not clips,
        "--region needs --mouth track": region and mouth != "track",
        "nan is not a number": math.isnan(seconds + fps),
        "standard input cannot be read several times. Name a file": source == "-",
    }
    if misuse := next((message for message, made in misuses.items() if made), None):
        raise typer.BadParameter(misuse)
    budgets, baseline = limits.open()
    layers |= trace_file is not None
    labelled = read_clips(clips) if clips else []
    if output:
        output.mkdir(parents=True, exist_ok=True)
        trace_file = trace_file or (output / "trace.json" if layers else None)
    if trace_file:
        trace_file.parent.mkdir(parents=True, exist_ok=True)
        if trace_file.is_dir():
            raise typer.BadParameter("it is a folder. Name a file.", param_hint="--trace")
    common = BenchJob(
        source=source,
        seconds=seconds,
        repeats=repeats,
        layers=layers,
        fps=fps,
        rotate=rotate,
        clips=in_split(labelled, split) if split else labelled,
        mouth=mouth,
        region=region,
        tracker=tracker,
    )
    named: Any = precision or (), clips, engine or ["auto"], threads or [1]  # checked by `_some_of`
    wanted = Combinations(profile or (), model or (), embedding, *named)
    report, events = bench(common, wanted, _export)

    compared = baseline.compare(report) if baseline else BaselineResult()
    problems = [f"{run.label}: {run.error}" for run in report.runs if run.error]
    problems += [*compared.problems, *over_budget(report.measured, budgets)]
    changes, fields = list(tables.against_baseline(compared)), report.model_dump()
    fields["problems"] = problems
    if json:
        print_json(fields)
    else:
        _show(report, layers=layers)
        _show_tables(changes, tables.AGAINST_BASELINE)
    if output:
        from lipedge.tools.bench.page import to_html

        write_whole(output / REPORT_FILE, to_json(fields) + b"\n")
        page = to_html(report, problems, changes, layers=layers)
        write_whole(output / "bench.html", page.encode())
        log.info("The report is %s", output / "bench.html")
    if trace_file:
        write_whole(trace_file, trace.to_json(events))
        log.info("The trace is %s. Open it at ui.perfetto.dev.", trace_file)
    if any(run.paced and run.paced.mouth_seen < 0.5 for run in report.runs):
        log.warning("the source mostly showed no mouth, so reading will take longer than this")
    for note in tables.busy_notes(report):
        log.warning("%s", note)
    _exit(problems, limits)


@command.command("compare")
@options.expand
def compare_reports(
    reports: Annotated[
        list[Path], typer.Argument(metavar="REPORT", help="A bench.json, or its folder.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Write compare.html and compare.json."),
    ] = None,
    json: options.Json = False,
    *,
    limits: Limits,
) -> None:
    """Show the runs of several reports in one table: machines, models and precisions."""
    if limits.tolerance != TOLERANCE and not limits.baseline:
        raise typer.BadParameter("it needs --baseline", param_hint="--tolerance")
    budgets, baseline = limits.open()
    given = {path: read_report(path) for path in reports}
    earlier = {limits.baseline: baseline.report} if baseline and limits.baseline else {}
    comparison = tables.compare(earlier | given)
    for warning in comparison.warnings():
        log.warning("%s", warning)
    if not comparison.runs:
        raise ReportError("none of these reports holds a run that was measured")

    runs = {f"{p}: {name}": run for p, each in given.items() for name, run in each.measured.items()}
    problems = over_budget(runs, budgets)
    changes: list[tables.TextTable] = []
    for path, report in given.items():
        if budgets or baseline:  # A run that failed has met no limit.
            problems += [f"{path}: {run.label}: {run.error}" for run in report.runs if run.error]
        if baseline:
            compared = baseline.compare(report)
            problems += [f"{path}: {problem}" for problem in compared.problems]
            changes += tables.against_baseline(compared, f"{path}: ")
    fields = comparison.to_json() | {"problems": problems}
    if json:
        print_json(fields)
    else:
        table = comparison.table()
        narrower = stdout.is_terminal and len(table.rows) < len(table.header)
        _show_tables([table.transposed() if narrower else table], tables.SPREADS)
        _show_tables(changes, tables.AGAINST_BASELINE)
    if output:
        from lipedge.tools.bench.page import comparison_to_html

        write_whole(output / "compare.json", to_json(fields) + b"\n")
        page = comparison_to_html(comparison, problems, changes)
        write_whole(output / "compare.html", page.encode())
        log.info("The report is %s", output / "compare.html")
    _exit(problems, limits)


def _exit(problems: Sequence[str], limits: Limits) -> NoReturn:
    for problem in problems:
        stderr.print(f"error: {problem}", style="red")
    if limits.baseline and not problems:
        log.info("Nothing is worse than in %s", limits.baseline)
    if limits.budget and not problems:
        log.info("Every budget is met")
    raise typer.Exit(int(bool(problems)))


def _show(report: BenchReport, *, layers: bool) -> None:
    for name, value in tables.facts(report):
        stdout.print(f"{name}: {value}")
    for name, run in report.measured.items():
        _show_table(tables.stages(name, run))
        if layers:
            _show_tables(list(tables.layers(name, run)), tables.LAYERS)
    if report.measured:
        _show_tables([tables.summary(report.measured)], tables.SPREADS)


def _show_tables(shown: Sequence[tables.TextTable], note: str) -> None:
    for table in shown:
        _show_table(table)
    if shown:
        stdout.print(f"\n{note}")


def _show_table(table: tables.TextTable) -> None:
    """A terminal gets folded cells. A file or a pipe gets one line for each row."""
    stdout.print(f"\n{table.title}", style="bold")
    shown = Table(box=None, pad_edge=False)
    for index, name in enumerate(table.header):
        shown.add_column(name, justify="right" if index else "left", overflow="fold")
    for row in table.rows:
        shown.add_row(*row)
    if not stdout.is_terminal:
        shown.width = stdout.measure(shown, options=stdout.options.update_width(10_000)).maximum
    stdout.print(shown, crop=False)


def _export(name: str, job: BenchJob, calibration: Path | None, folder: Path) -> None:
    from lipedge_calibration import recordings
    from lipedge_export.convert import ExportSettings, export
    from lipedge_export.targets import open_subject

    log.info("Exporting %s in %s", name, job.precision.upper())
    clip_set = (
        recordings.from_table(calibration, job.fps, rotate=job.rotate)
        if calibration
        else recordings.drawn()
    )
    with open_subject(name, parse_mouth(job.mouth)) as subject:
        # No budget: what the precision costs in accuracy is for the report to show.
        export(subject, clip_set, ExportSettings(job.precision, budget=100.0), folder)
