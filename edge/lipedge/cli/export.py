"""`lipedge export`"""

import math
from pathlib import Path
from typing import Annotated

import typer

from lipedge.cli import options
from lipedge.cli.output import stdout, steps
from lipedge.engines import engine_name
from lipedge.models.folder import Precision
from lipedge.sources import DEFAULT_FPS
from lipedge.tracking.choice import parse_mouth
from lipedge_calibration.settings import BUDGET, CHECK_CLIPS, RangeMethod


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
    from lipedge.cli.export_report import print_report
    from lipedge.cli.export_source import open_export_source
    from lipedge_calibration.recordings import open_footage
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
    footage = open_footage(calibration, fps, check_clips)
    with open_export_source(model, where, judge) as subject:
        report = export(
            subject, footage, ExportSettings(precision, ranges, budget, engine), output, steps
        )
    if json:
        print(report.to_json())
        return
    print_report(report)
    stdout.print(f"The {precision.upper()} export is in {output}")
