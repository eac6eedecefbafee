"""`lipedge train`"""

import dataclasses
import importlib.util
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from lipedge.cli import options
from lipedge.cli.output import stdout
from lipedge.core.errors import DatasetError, GrammarError, LipedgeError, ModelError
from lipedge.files.clips import Clip, of_speaker, read_clips
from lipedge.files.text import read_text, words_of
from lipedge.models.folder import Preset
from lipedge.sources import DEFAULT_FPS
from lipedge_training.settings import (
    EMBEDDING,
    Cell,
    Framing,
    Front,
    LettersShape,
    MaxoutShape,
    SentenceShape,
    Shape,
    defaults,
)
from lipedge_training.split import ValidateBy, calibration_speakers, split_clips

log = logging.getLogger(__name__)

command = typer.Typer(no_args_is_help=True, help="Train a model on a clips.csv.")

_EXTRA = ("torch", "safetensors", "accelerate", "matplotlib")
_MAX_GRAMMAR_BYTES = 10_000_000

_Output = Annotated[
    Path,
    typer.Option(
        "--output", "-o", metavar="DIR", help="A new folder, or a stopped run's to resume it."
    ),
]
_Seed = Annotated[int, typer.Option(min=0, max=2**32, help="Of every random choice.")]
_Credit = Annotated[str, typer.Option(help="Who made the data, for the model card.")]
_Cache = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Keep mouth crops here for the next run.")
]


def _sizing(help: str, least: int, most: int) -> Any:
    return typer.Option(min=least, max=most, help=help, rich_help_panel="The network")


@dataclass(frozen=True, slots=True)
class RunOptions:
    data: Annotated[Path, typer.Option(metavar="CLIPS.CSV", help="The labelled clips.")]
    output: _Output
    start: Annotated[
        str | None, typer.Option("--from", metavar="NAME|DIR", help="A model to fine-tune.")
    ] = None
    validate_by: Annotated[
        ValidateBy, typer.Option(help="What to hold out, if the table has no `val` split.")
    ] = "take"
    epochs: Annotated[int | None, typer.Option(min=1, help="Passes over the clips.")] = None
    seed: _Seed = 0
    mouth: options.Mouth = "track"
    tracker: options.Tracker = "onnx"
    zoom: Annotated[
        float | None, typer.Option(min=0.5, max=2, help="Above 1, crop the mouth more tightly.")
    ] = None
    fps: options.Fps = DEFAULT_FPS
    rotate: options.Rotate = 0
    credit: _Credit = ""
    cache: _Cache = None


@command.command()
@options.expand
def sentence(
    *,
    run: RunOptions,
    grammar: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The model's own grammar.")
    ] = None,
) -> None:
    """Train a reader of word sequences."""
    text = read_text(grammar, _MAX_GRAMMAR_BYTES, GrammarError) if grammar else None
    _train(run, SentenceShape(text), {}, grammar)


@command.command()
@options.expand
def maxout(
    *,
    run: RunOptions,
    front: Annotated[
        Front | None,
        typer.Option(help="What reads the stacks. Default: maxout.", rich_help_panel="The network"),
    ] = None,
    cell: Annotated[
        Cell | None,
        typer.Option(help="The LSTM's cell input. Default: maxout.", rich_help_panel="The network"),
    ] = None,
    k: Annotated[int | None, _sizing("Pieces in a maxout unit. Default: 4.", 2, 16)] = None,
    channels: Annotated[int | None, _sizing("Of the first convolution.", 1, 256)] = None,
    units: Annotated[int | None, _sizing("In each direction of the BLSTM.", 4, 2048)] = None,
) -> None:
    """Train a reader of a fixed set of phrases, after Fung and Mak."""
    chosen = {"front": front, "cell": cell, "k": k, "channels": channels, "units": units}
    _train(run, MaxoutShape(), chosen)


@command.command()
@options.expand
def letters(
    *,
    run: RunOptions,
    preset: Annotated[
        Preset | None,
        typer.Option(
            help="`paper` reads with VGG16. Default: edge.", rich_help_panel="The network"
        ),
    ] = None,
    units: Annotated[int | None, _sizing("Of each LSTM. Default: 128.", 4, 2048)] = None,
) -> None:
    """Train a speller, after Ita-Lip."""
    if units and units % 2:
        raise typer.BadParameter("it must be even", param_hint="--units")
    _train(run, LettersShape(), {"preset": preset, "units": units})


def _tables(help: str) -> Any:
    return typer.Option(metavar="CLIPS.CSV", help=f"{help} Repeat it for more.")


@command.command()
def embedding(
    output: _Output,
    data: Annotated[list[Path] | None, _tables("The labelled clips to train on.")] = None,
    calibrate_on: Annotated[
        list[Path] | None, _tables("Other people's repeated phrases, to fit the confidence on.")
    ] = None,
    calibrate_on_mouths: Annotated[
        list[Path] | None, _tables("Likewise, for video that shows only the mouth.")
    ] = None,
    leave_out: Annotated[
        list[str] | None, typer.Option(metavar="SPEAKER", help="Use no clip of this speaker.")
    ] = None,
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the clips.")] = EMBEDDING.epochs,
    seed: _Seed = 0,
    mouth: options.Mouth = "track",
    tracker: options.Tracker = "onnx",
    fps: options.Fps = DEFAULT_FPS,
    rotate: options.Rotate = 0,
    credit: _Credit = "",
    cache: _Cache = None,
) -> None:
    """Train the lip encoder that taught phrases are compared by, and fit its confidence.

    With no table to calibrate on, some speakers of --data are held out for that. With no --data,
    the encoder that is in the output folder is calibrated again.
    """
    given = [(path, mouth) for path in calibrate_on or ()]
    given += [(path, "full") for path in calibrate_on_mouths or ()]
    if not data and not given:
        raise typer.BadParameter("give clips to train on, or --calibrate-on", param_hint="--data")
    tables = {path: read_clips(path) for path in (*(data or ()), *dict(given))}
    for speaker in leave_out or ():
        of_speaker([clip for clips in tables.values() for clip in clips], speaker)

    def usable(path: Path) -> list[Clip]:
        kept = (clip for clip in tables[path] if clip.speaker not in (leave_out or ()))
        return [clip for clip in kept if clip.split != "test"]

    # Single clips are held out, because a whole take may be all that there is of one face.
    clips = [dataclasses.replace(clip, take="") for path in data or () for clip in usable(path)]
    held = set() if given else calibration_speakers(clips)
    split = data and split_clips([clip for clip in clips if clip.speaker not in held], "take", seed)
    _require_torch()
    from lipedge_training.embedding.calibrate import Cropping, Table, calibrate
    from lipedge_training.embedding.run import EmbeddingJob, train_embedding

    if split:
        settings = dataclasses.replace(EMBEDDING, epochs=epochs, seed=seed)
        job = EmbeddingJob(*split, output, settings, mouth, tracker, fps, cache, credit, rotate)
        if train_embedding(job) is None:
            return
    others = [(usable(path), shown) for path, shown in given]
    others = others or [([clip for clip in clips if clip.speaker in held], mouth)]
    try:
        spoken = [Table([clip for clip in each if clip.text], shown) for each, shown in others]
        calibrate(output, spoken, Cropping(tracker, fps, rotate, cache))
    except DatasetError as error:
        if given:
            raise
        log.warning("the encoder has no calibration of its own: %s", error)
    stdout.print(f"The encoder is in {output}. Use it with --embedding {output}.")


def _require_torch() -> None:
    if not all(map(importlib.util.find_spec, _EXTRA)):
        raise LipedgeError('training needs torch. In a clone of lipedge: pip install ".[train]"')


def _train(
    run: RunOptions, shape: Shape, choices: dict[str, Any], grammar: Path | None = None
) -> None:
    """`choices` are the options that size the network, with None for those not given."""
    chosen = {name: value for name, value in choices.items() if value is not None}
    training, validation = split_clips(read_clips(run.data), run.validate_by, run.seed)
    _require_torch()
    from lipedge_training.fine_tuning import open_start
    from lipedge_training.run import Job, train
    from lipedge_training.sentence.recipe import check_grammar

    if grammar:
        check_grammar(grammar, [words_of(clip.text) for clip in (*training, *validation)])
    start = open_start(run.start) if run.start else None
    if start and start.blueprint.shape.recipe != shape.recipe:
        raise ModelError(f"{run.start} is a `{start.blueprint.shape.recipe}` model")
    if start and shape.recipe != "sentence":
        shape = start.blueprint.shape
        if other := [name for name, value in chosen.items() if getattr(shape, name) != value]:
            raise typer.BadParameter("--from has set it already", param_hint=f"--{other[0]}")
    shape = dataclasses.replace(shape, **chosen)

    framing, settings = defaults(shape)
    if run.epochs is None and shape.recipe != "sentence":
        settings = settings.enough_for(len(training))
    zoom = run.zoom or (start.blueprint.manifest.crop_zoom if start else framing.size.zoom)
    settings = dataclasses.replace(
        settings,
        epochs=run.epochs or settings.epochs,
        seed=run.seed,
        fine_tuning=start is not None,
    )
    job = Job(
        training,
        validation,
        run.output,
        shape,
        Framing(dataclasses.replace(framing.size, zoom=zoom), framing.rate),
        settings,
        start,
        run.mouth,
        run.tracker,
        run.fps,
        run.cache,
        run.credit,
        run.rotate,
    )
    if report := train(job):
        stdout.print(
            f"The model is in {run.output}. Validation clips: {report.clips}; word error rate: "
            f'{report.word_error_rate:.1%}, with {report.misses} "not sure" counted as wrong.'
        )
