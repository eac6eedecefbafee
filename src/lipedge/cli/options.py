"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from lipedge.edge.engines import EngineName
from lipedge.reader import LipReader
from lipedge.trackers import TrackerName, parse_mouth


def _check_mouth(mouth: str) -> str:
    try:
        parse_mouth(mouth)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from error
    return mouth


Model = Annotated[
    str | None,
    typer.Option(metavar="NAME|DIR", help="A shipped model (grid), or a model folder."),
]
Grammar = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Read only these sentences, in place of the model's own."),
]
NoGrammar = Annotated[
    bool, typer.Option("--no-grammar", help="Allow the model's words in any order.")
]
Mouth = Annotated[
    str,
    typer.Option(
        metavar="track|full|X,Y,W,H",
        callback=_check_mouth,
        help="Track a face, take the whole picture, or take a fixed box.",
    ),
]
Tracker = Annotated[TrackerName, typer.Option(help="What follows the face.")]
Engine = Annotated[EngineName, typer.Option(help="What runs the networks.")]
Threads = Annotated[int, typer.Option(min=1, max=256, help="CPU threads for each network.")]
Fps = Annotated[float, typer.Option(min=1, max=1000, help="The frame rate of image folders.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines, and nothing else.")]


def open_reader(
    model: str | None,
    grammar: Path | None,
    no_grammar: bool,
    mouth: str,
    tracker: TrackerName,
    engine: EngineName,
    threads: int,
) -> LipReader:
    if model is None:
        raise typer.BadParameter("name a model, as in --model grid", param_hint="--model")
    if grammar and no_grammar:
        raise typer.BadParameter("it cannot go with --grammar", param_hint="--no-grammar")
    return LipReader(
        model=model,
        grammar=grammar or not no_grammar,
        mouth=mouth,
        tracker=tracker,
        engine=engine,
        threads=threads,
    )
