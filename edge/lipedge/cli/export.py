"""`lipedge export`"""

import importlib.util
import math
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from lipedge.cli import options
from lipedge.cli.output import stdout, steps
from lipedge.engines import engine_name
from lipedge.models.folder import Precision, import_command
from lipedge.sources import DEFAULT_FPS
from lipedge.tracking.choice import Mouth, parse_mouth
from lipedge_calibration.settings import BUDGET, CHECK_CLIPS, RangeMethod
from lipedge_export.errors import ExportError

if TYPE_CHECKING:  # They are slow to import, and `--help` imports this module.
    from lipedge.tools.evaluation import Report
    from lipedge_export.report import ExportReport
    from lipedge_export.subjects import Subject


def parse_engine(text: str) -> str:
    try:
        return engine_name(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from error


def command(
    model: Annotated[
        str,
        typer.Argument(
            metavar="MODEL",
            help="A model's name or folder, a checkpoint, `lips` (the encoder of taught phrases), "
            "`tracker` or `phrases`.",
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="A new folder for the result.")
    ],
    precision: Annotated[Precision, typer.Option(help="Of the heavy layers.")] = "fp32",
    calibration: Annotated[
        str | None,
        typer.Option(
            metavar="CLIPS.CSV|PROFILE",
            help="Clips for the ranges, and others to check on. INT8 needs them.",
        ),
    ] = None,
    ranges: Annotated[RangeMethod, typer.Option(help="How INT8's are set.")] = "percentile",
    budget: Annotated[
        float, typer.Option(min=0, max=100, help="Points of word error rate that may be lost.")
    ] = BUDGET,
    check_clips: Annotated[
        int, typer.Option(min=1, help="The most clips to check on.")
    ] = CHECK_CLIPS,
    mouth: Annotated[
        str | None,
        typer.Option(
            metavar="track|full|X,Y,W,H", help="Where the clips' mouth is. By default, as trained."
        ),
    ] = None,
    fps: options.Fps = DEFAULT_FPS,
    rotate: options.Rotate = 0,
    judge: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="For `tracker`: the model that the gate reads with."),
    ] = None,
    engine: Annotated[
        str,
        typer.Option(
            metavar="NAME", parser=parse_engine, help="What the result is timed and gated on."
        ),
    ] = "cpu",
    json: options.Json = False,
) -> None:
    """Convert a model to FP32, FP16 or INT8, and check that it still reads as well."""
    from lipedge_calibration.recordings import open_calibration_set
    from lipedge_export.convert import ExportSettings, export
    from lipedge_export.new_folder import require_free
    from lipedge_export.targets import TRACKER

    if math.isnan(budget):
        raise typer.BadParameter("it must be a number", param_hint="--budget")
    if judge and model != TRACKER:
        raise typer.BadParameter("it goes only with `tracker`", param_hint="--judge")
    try:
        where = parse_mouth(mouth) if mouth else None
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--mouth") from error
    require_free(output)
    clip_set = open_calibration_set(calibration, fps, check_clips, rotate)
    with open_export_source(model, where, judge) as subject:
        report = export(
            subject, clip_set, ExportSettings(precision, ranges, budget, engine), output, steps
        )
    if json:
        print(report.to_json())
        return
    _print_report(report)
    stdout.print(f"The {precision.upper()} export is in {output}")


@contextmanager
def open_export_source(
    name: str, mouth: Mouth | None = None, judge: str | None = None
) -> Iterator["Subject"]:
    """Like `open_subject`, but `name` may also be a checkpoint, which needs the training side."""
    from lipedge_export.targets import open_subject

    with ExitStack() as parts:
        folder = name
        # `open_subject` tells how to import another network's file.
        if Path(name).is_file() and not import_command(Path(name)):
            folder = str(Path(parts.enter_context(tempfile.TemporaryDirectory())) / "model")
            _from_checkpoint(Path(name), Path(folder))
        subject = parts.enter_context(open_subject(folder, mouth, judge))
        subject.name = name
        yield subject


def _from_checkpoint(checkpoint: Path, folder: Path) -> None:
    if checkpoint.suffix != ".safetensors":
        raise ExportError(
            f"{checkpoint} is not a checkpoint. Name a model's folder, or the .safetensors file "
            "that `lipedge train` wrote."
        )
    if not all(map(importlib.util.find_spec, ("torch", "safetensors"))):
        raise ExportError(
            'a checkpoint needs torch. In a clone of lipedge: pip install ".[train]". '
            "Or export from the model's folder, which needs none."
        )
    from lipedge_training.checkpoints import export_checkpoint

    export_checkpoint(checkpoint, folder)


def _print_report(report: "ExportReport") -> None:
    from lipedge.tools.bench.board import busy_note

    stdout.print(_side_by_side(report))
    stdout.print("A latency is the median, with the lower and upper quartile.")
    if note := busy_note(max(graph.latency.other_cores or 0.0 for graph in report.graphs)):
        stdout.print(note)
    for graph in report.graphs:
        if graph.kept_in_float:
            stdout.print(f"Kept in FP32 in {graph.name}: {', '.join(graph.kept_in_float)}")
    if report.precision != "fp32":
        name = report.precision.upper()
        stdout.print(f"{report.lowered_share:.1%} of the layers' weights are in {name}.")
    stdout.print(
        f"Clips: {report.range_clips} to calibrate and {report.comparison.clips} others to check, "
        f"from {report.footage}.\nEngine: {report.engine}.\n{report.verdict}"
    )


def _side_by_side(report: "ExportReport") -> Table:
    table = Table("", "source", report.precision.upper(), "", box=None, pad_edge=False)
    table.columns[0].no_wrap = True
    for graph in report.graphs:
        before, after = graph.source_bytes, graph.export_bytes
        sizes = f"{before / 1e6:.2f} MB", f"{after / 1e6:.2f} MB"
        table.add_row(f"{graph.name}: size", *sizes, f"{after / before:.0%}")
        times = str(graph.latency.before), str(graph.latency.after)
        table.add_row(f"{graph.name}: latency", *times, graph.latency.change)
        drift, limit = max(graph.drift.values()), report.drift_limit
        table.add_row(f"{graph.name}: drift", "", f"{drift:.3%}", f"limit {100 * limit:g}%")
    compared = report.comparison
    if compared.source and compared.export:
        source, result = _scores(compared.source), _scores(compared.export)
        for name in source:
            table.add_row(name, source[name], result[name])
    if compared.sure_words:
        table.add_row(
            "sure words changed", "", f"{compared.changed_words} of {compared.sure_words}"
        )
    return table


def _scores(report: "Report") -> dict[str, str]:
    return {
        "word error rate of best guesses": f"{report.best_word_error_rate:.2%}",
        'misses ("not sure")': str(report.misses),
        "wrong text": str(report.wrong),
        "false triggers": f"{report.false_triggers} of {report.negatives}",
    }
