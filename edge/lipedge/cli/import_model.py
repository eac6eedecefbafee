"""`lipedge import`"""

import importlib.util
import math
import re
import shlex
from pathlib import Path
from typing import Annotated

import typer

from lipedge.cli import options
from lipedge.cli.output import stdout, steps
from lipedge.models.folder import Colour, Framing, Kind, Standardise
from lipedge.sources import DEFAULT_FPS
from lipedge.tracking.choice import parse_mouth
from lipedge_export.errors import ImportModelError
from lipedge_export.onnx_model.options import Options, PresetName

command = typer.Typer(
    help="Make a model folder from a model trained elsewhere.", no_args_is_help=True
)

_Output = Annotated[
    Path, typer.Option("--output", "-o", metavar="DIR", help="A new folder for the model.")
]
_GRAPH, _PIXELS = "If the graph leaves it open", "How it was trained"


@command.command("auto-avsr")
def auto_avsr(
    checkpoint: Annotated[
        Path, typer.Argument(help="The visual model's .pth file, from 2023 or 2025.")
    ],
    tokens: Annotated[
        Path, typer.Option(metavar="FILE", help="The authors' unigram5000_units.txt.")
    ],
    output: _Output,
    beam: Annotated[
        int,
        typer.Option(min=1, max=100, help="Of the search. The authors use 40, which is slower."),
    ] = 5,
) -> None:
    """Import an Auto-AVSR checkpoint, which captions anyone's English speech."""
    if not importlib.util.find_spec("torch"):
        raise ImportModelError(
            'importing a checkpoint needs torch. In a clone of lipedge: pip install ".[train]". '
            "The folder that it makes can be copied to a device without torch."
        )
    from lipedge_export.auto_avsr.card import ACCURACY, TERMS
    from lipedge_export.auto_avsr.importer import import_auto_avsr

    import_auto_avsr(checkpoint, tokens, output, beam, steps)
    stdout.print(f"The model is in {output}\n\n{TERMS}\n\n{ACCURACY} Check it on your own clips:")
    stdout.print(f"  lipedge eval clips.csv --model {shlex.quote(str(output))}")


@command.command("onnx")
def onnx(
    graph: Annotated[
        Path, typer.Argument(metavar="FILE", help="A clip classifier or a CTC model.")
    ],
    labels: Annotated[
        Path, typer.Option(metavar="FILE", help="One label to a line, in the order of the scores.")
    ],
    output: _Output,
    preset: Annotated[
        PresetName | None,
        typer.Option(
            help="A common convention. Other options override it.", rich_help_panel=_PIXELS
        ),
    ] = None,
    mean: Annotated[
        str | None,
        typer.Option(
            metavar="M[,M,M]",
            help="Pixels go in as (value / 255 - M) / S. By default, 0.",
            rich_help_panel=_PIXELS,
        ),
    ] = None,
    std: Annotated[
        str | None, typer.Option(metavar="S[,S,S]", help="By default, 1.", rich_help_panel=_PIXELS)
    ] = None,
    standardise: Annotated[
        Standardise | None,
        typer.Option(
            "--standardise",
            "--standardize",
            help="`clip` uses each clip's own mean and deviation. `clip-uint8` also subtracts in "
            "bytes, which wrap around, as the Keras LipNet tutorial does.",
            rich_help_panel=_PIXELS,
        ),
    ] = None,
    colour: Annotated[
        Colour | None,
        typer.Option(
            "--colour",
            "--color",
            help="By default, grey for one channel and rgb for three.",
            rich_help_panel=_PIXELS,
        ),
    ] = None,
    rate: Annotated[
        float | None,
        typer.Option(
            min=1, max=240, help="Crops a second. By default, 25.", rich_help_panel=_PIXELS
        ),
    ] = None,
    framing: Annotated[
        Framing | None,
        typer.Option(
            help="`aligned` (the default) is centred on the mouth, as in LRW. `lipedge` is the "
            "crop of `lipedge train`.",
            rich_help_panel=_PIXELS,
        ),
    ] = None,
    zoom: Annotated[
        float | None,
        typer.Option(
            min=0.25, max=4, help="Above 1, the crop is tighter.", rich_help_panel=_PIXELS
        ),
    ] = None,
    border: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=128,
            help="Pixels on each side of the crop that the graph does not see.",
            rich_help_panel=_PIXELS,
        ),
    ] = None,
    blank: Annotated[
        str | None,
        typer.Option(metavar="first|last|INDEX", help="CTC's blank.", rich_help_panel=_GRAPH),
    ] = None,
    kind: Annotated[Kind | None, typer.Option(rich_help_panel=_GRAPH)] = None,
    layout: Annotated[
        str | None,
        typer.Option(metavar="AXES", help="The input's axes, as in NCTHW.", rich_help_panel=_GRAPH),
    ] = None,
    frames: Annotated[
        int | None,
        typer.Option(
            min=2,
            help="For a dynamic time axis. By default, 29 for a classifier and 75 for CTC.",
            rich_help_panel=_GRAPH,
        ),
    ] = None,
    size: Annotated[
        str | None,
        typer.Option(metavar="WxH", help="For a dynamic crop size.", rich_help_panel=_GRAPH),
    ] = None,
    output_name: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The output with the scores.", rich_help_panel=_GRAPH),
    ] = None,
    calibration: Annotated[
        Path | None,
        typer.Option(metavar="CLIPS.CSV", help="Labelled clips to fit the threshold on."),
    ] = None,
    mouth: options.Mouth = "track",
    fps: options.Fps = DEFAULT_FPS,
    rotate: options.Rotate = 0,
) -> None:
    """Import your own ONNX graph that reads mouth crops."""
    from lipedge_calibration.recordings import held_out_clips
    from lipedge_export.onnx_model.importer import import_onnx

    if (rate is not None and math.isnan(rate)) or (zoom is not None and math.isnan(zoom)):
        raise typer.BadParameter("it must be a number", param_hint="--rate or --zoom")
    given = Options(
        kind=kind,
        layout=layout,
        frames=frames,
        size=_size(size),
        output_name=output_name,
        blank=_blank(blank),
        framing=framing,
        zoom=zoom,
        border=border,
        rate=rate,
        colour=colour,
        mean=_numbers(mean, "--mean", above=-math.inf),
        std=_numbers(std, "--std", above=0),
        standardise=standardise,
    )
    clips = held_out_clips(calibration, fps, rotate) if calibration else []
    where = parse_mouth(mouth)
    imported = import_onnx(graph, labels, output, given.over(preset), clips, where, steps)
    stdout.print("\n".join([*imported.summary, f"The model is in {output}"]))


def _numbers(text: str | None, option: str, above: float) -> tuple[float, ...] | None:
    if text is None:
        return None
    try:
        numbers = tuple(map(float, text.split(",")))
    except ValueError:
        numbers = ()
    if len(numbers) not in (1, 3) or not all(above < number < math.inf for number in numbers):
        kind = "positive number" if above == 0 else "number"
        raise typer.BadParameter(f"give one {kind}, such as 0.5, or three", param_hint=option)
    return numbers


def _size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d{1,4})[xX×](\d{1,4})", text.strip())):
        raise typer.BadParameter("give the width and the height, as in 100x50", param_hint="--size")
    return int(match[1]), int(match[2])


def _blank(text: str | None) -> int | None:
    if text is None:
        return None
    if not re.fullmatch(r"first|last|-1|\d{1,9}", text):
        raise typer.BadParameter("it is `first`, `last` or an index from 0", param_hint="--blank")
    return int({"first": 0, "last": -1}.get(text, text))
