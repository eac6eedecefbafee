"""`lipedge bench`"""

import logging
import math
from pathlib import Path
from typing import Annotated, Any, get_args

import typer
from pydantic_core import to_json
from rich.table import Table
from typer.core import TyperGroup

from lipedge.cli import options
from lipedge.cli.export import parse_engine
from lipedge.cli.output import print_json, stderr, stdout
from lipedge.crops.features import DEFAULT_EMBEDDING
from lipedge.files.atomic import write_whole
from lipedge.files.clips import in_split, read_clips
from lipedge.models.folder import Precision
from lipedge.sources import DEFAULT_FPS
from lipedge.tools.bench import tables
from lipedge.tools.bench.baseline import TOLERANCE, regressions
from lipedge.tools.bench.compare import compare
from lipedge.tools.bench.plan import Combinations, bench
from lipedge.tools.bench.results import REPORT_FILE, BenchReport, ReportError, read_report
from lipedge.tools.bench.worker import BenchJob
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


@command.command(
    help=_HELP, epilog="`lipedge bench compare A.json B.json ...` sets reports side by side."
)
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
    mouth: options.Mouth = "track",
    region: options.Region = None,
    tracker: options.Tracker = "onnx",
    fps: options.Fps = DEFAULT_FPS,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Write bench.json and bench.html."),
    ] = None,
    baseline: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An earlier bench.json. Exit with 1 if this is worse."),
    ] = None,
    tolerance: Annotated[
        float, typer.Option(min=0, metavar="PERCENT", help="How much worse is still the same.")
    ] = TOLERANCE,
    json: options.Json = False,
) -> None:
    misuses = {
        "--embedding is for taught phrases": embedding != DEFAULT_EMBEDDING
        and model
        and not profile,
        "--precision int8 needs --clips, for its ranges": "int8" in (precision or ()) and not clips,
        "--clips needs --model or --profile": clips and not (model or profile),
        "--split needs --clips": split and not clips,
        "--region needs --mouth track": region and mouth != "track",
        "nan is not a number": math.isnan(seconds + tolerance + fps),
    }
    if misuse := next((message for message, made in misuses.items() if made), None):
        raise typer.BadParameter(misuse)
    earlier = read_report(baseline) if baseline else None
    labelled = read_clips(clips) if clips else []
    if output:
        output.mkdir(parents=True, exist_ok=True)
    common = BenchJob(
        source=source,
        seconds=seconds,
        fps=fps,
        clips=in_split(labelled, split) if split else labelled,
        mouth=mouth,
        region=region,
        tracker=tracker,
    )
    named: Any = precision or (), clips, engine or ["auto"], threads or [1]  # checked by `_some_of`
    report = bench(common, Combinations(profile or (), model or (), embedding, *named), _export)

    problems = [f"{run.label}: {run.error}" for run in report.runs if run.error]
    if earlier:
        problems += regressions(report, earlier, tolerance)
    if json:
        print_json(report.model_dump())
    else:
        _show(report)
    if output:
        from lipedge.tools.bench.page import to_html

        write_whole(output / REPORT_FILE, report.model_dump_json().encode() + b"\n")
        write_whole(output / "bench.html", to_html(report, problems).encode())
        log.info("The report is %s", output / "bench.html")
    if any(run.paced and run.paced.mouth_seen < 0.5 for run in report.runs):
        log.warning("the source mostly showed no mouth, so reading will take longer than this")
    for note in tables.busy_notes(report):
        log.warning("%s", note)
    for problem in problems:
        stderr.print(f"error: {problem}", style="red")
    if earlier and not problems:
        log.info("Nothing is worse than in %s", baseline)
    raise typer.Exit(int(bool(problems)))


@command.command("compare")
def compare_reports(
    reports: Annotated[
        list[Path], typer.Argument(metavar="REPORT", help="A bench.json, or its folder.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Write compare.html and compare.json."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Show the runs of several reports in one table: machines, models and precisions."""
    comparison = compare(reports)
    for warning in comparison.warnings():
        log.warning("%s", warning)
    if not comparison.runs:
        raise ReportError("none of these reports holds a run that was measured")
    if json:
        print_json(comparison.to_json())
    else:
        table = comparison.table()
        narrower = stdout.is_terminal and len(table.rows) < len(table.header)
        _show_table(table.transposed() if narrower else table)
        stdout.print(f"\n{tables.SPREADS}")
    if output:
        from lipedge.tools.bench.page import comparison_to_html

        write_whole(output / "compare.json", to_json(comparison.to_json()) + b"\n")
        write_whole(output / "compare.html", comparison_to_html(comparison).encode())
        log.info("The report is %s", output / "compare.html")


def _show(report: BenchReport) -> None:
    for name, value in tables.facts(report):
        stdout.print(f"{name}: {value}")
    for name, run in report.measured.items():
        _show_table(tables.stages(name, run))
    if report.measured:
        _show_table(tables.summary(report.measured))
        stdout.print(f"\n{tables.SPREADS}")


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
    clip_set = recordings.from_table(calibration, job.fps) if calibration else recordings.drawn()
    with open_subject(name, parse_mouth(job.mouth)) as subject:
        # No budget: what the precision costs in accuracy is for the report to show.
        export(subject, clip_set, ExportSettings(job.precision, budget=100.0), folder)
