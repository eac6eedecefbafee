"""`lipedge eval`"""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.markup import escape
from rich.progress import track

from lipedge.cli import options
from lipedge.cli.evaluate_display import Findings, print_trial
from lipedge.cli.output import print_error, stderr
from lipedge.core.errors import DatasetError, LipedgeError
from lipedge.files.clips import Clip, in_split, of_speaker, read_clips
from lipedge.models.folder import SentenceManifest
from lipedge.pipeline.hands_free import LISTEN
from lipedge.reader import LipReader
from lipedge.recognisers.sentence.recogniser import choose_grammar
from lipedge.recognisers.utterance.base import SegmentRecogniser
from lipedge.sources import DEFAULT_FPS
from lipedge.tools.evaluation.few_takes import Plan, plan_few_takes, scratch_profile
from lipedge.tools.evaluation.labels import SlotsOf, grammar_slots, pattern_slots
from lipedge.tools.evaluation.recordings import with_gaps
from lipedge.tools.evaluation.trials import Trial, read_each, read_joined

_FEW_TAKES = "The few-take protocol"
_TEST_DRIVE = "A test drive (each of these implies --stream)"
_PLOT_FORMATS = (".png", ".svg", ".pdf")


@dataclass(frozen=True, slots=True)
class FewTakes:
    takes: Annotated[
        int | None,
        typer.Option(
            min=1,
            help="For each speaker, teach this many takes of each phrase, and read the rest.",
            rich_help_panel=_FEW_TAKES,
        ),
    ] = None
    read_from: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Read only from each phrase's Nth take on.",
            rich_help_panel=_FEW_TAKES,
        ),
    ] = None
    half: Annotated[
        bool,
        typer.Option(
            "--half",
            help="Teach every other phrase. The rest must not trigger.",
            rich_help_panel=_FEW_TAKES,
        ),
    ] = False

    def __post_init__(self) -> None:
        if self.takes is None and (self.half or self.read_from is not None):
            raise typer.BadParameter("--half and --read-from need --takes")
        if self.takes and self.read_from is not None and self.read_from <= self.takes:
            raise typer.BadParameter("that take is taught", param_hint="--read-from")


def _drive_option(*names: str, help: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=_TEST_DRIVE, **more)


@dataclass(frozen=True, slots=True)
class Drive:
    """The hands-free options of `run`, but with no cooldown unless one is given."""

    stream: Annotated[
        bool, _drive_option("--stream", help="Join the clips, and read them as `run` would.")
    ] = False
    rows_only: Annotated[
        bool, _drive_option("--rows-only", help="Skip the time between a recording's rows.")
    ] = False
    wake: Annotated[
        str | None, _drive_option(metavar="PHRASE", help="Read a command only after this phrase.")
    ] = None
    listen: Annotated[
        float, _drive_option(min=0.1, metavar="SECONDS", help="How long the wake phrase lasts.")
    ] = LISTEN
    cooldown: Annotated[
        float,
        _drive_option(min=0, metavar="SECONDS", help="Drop a command this soon after the last."),
    ] = 0.0
    push_to_talk: Annotated[
        bool, _drive_option("--push-to-talk", help="Hold the button for each row with a text.")
    ] = False

    def hands_free(self) -> options.HandsFreeOptions:
        return options.HandsFreeOptions(self.cooldown, self.wake, self.listen, self.push_to_talk)


@options.expand
def command(
    table: Annotated[Path, typer.Argument(metavar="CLIPS.CSV", help="The labelled clips.")],
    split: Annotated[
        str | None,
        typer.Option(
            help="A split's name, or `all`. By default `test` if there is one; with --takes, `all`."
        ),
    ] = None,
    speaker: Annotated[str | None, typer.Option(help="Only this speaker's clips.")] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw misses against false triggers: PNG, SVG or PDF."),
    ] = None,
    *,
    few: FewTakes,
    drive: Drive,
    reader_options: options.ReaderOptions,
    fps: options.Fps = DEFAULT_FPS,
    json: options.Json = False,
) -> None:
    """Measure how many commands are obeyed, wrong or missed, and the false triggers."""
    if few.takes and (reader_options.model or reader_options.profile):
        raise typer.BadParameter("it teaches profiles of its own", param_hint="--takes")
    if plot and (plot.suffix.lower() not in _PLOT_FORMATS or plot.is_dir()):
        raise typer.BadParameter(f"name a {', '.join(_PLOT_FORMATS)} file", param_hint="--plot")
    if few.takes and drive.wake:
        raise typer.BadParameter("it needs a profile that has the phrase", param_hint="--wake")
    clips = rows = read_clips(table)
    split = split or ("all" if few.takes else _default_split(clips, table))
    clips = clips if split == "all" else in_split(clips, split)
    clips = clips if speaker is None else of_speaker(clips, speaker)
    plans = [Plan("", [], clips)]
    if few.takes:
        plans = plan_few_takes(clips, few.takes, read_from=few.read_from, half=few.half)

    stream = drive != Drive()
    # What these rules let through depends on earlier answers, so other sensitivities are unknown.
    with_rules = bool(drive.wake or drive.cooldown)
    findings = Findings(split, reader_options.sensitivity, bool(few.takes), not with_rules)
    for plan in plans:
        with ExitStack() as parts:
            profile = parts.enter_context(scratch_profile()) if few.takes else None
            reader = parts.enter_context(reader_options.open(drive.hands_free(), profile))
            findings.failed += _teach(reader, plan.teach, fps)
            options.require_takes(reader)
            if isinstance(recogniser := reader.controller.pipeline.recogniser, SegmentRecogniser):
                recogniser.twitch_seconds = 0  # A higher sensitivity might take one for a command.
            played = with_gaps(plan.read, rows) if stream and not drive.rows_only else plan.read
            shown = _progress(played, f"Reading {plan.speaker}", quiet=json)
            trials: Iterable[Trial] = (read_joined if stream else read_each)(reader, shown, fps)
            for trial in trials:
                print_trial(findings.add(trial), json=json)
            slots_of = _slots_of(reader, reader_options)
    findings.show(reader, slots_of, plot, json=json)
    raise typer.Exit(int(findings.failed > 0))


def _slots_of(reader: LipReader, chosen: options.ReaderOptions) -> SlotsOf:
    if reader.model and isinstance(manifest := reader.model.manifest, SentenceManifest):
        grammar = choose_grammar(reader.model, not chosen.no_grammar and (chosen.grammar or True))
        return partial(grammar_slots, grammar=grammar, words=manifest.words)
    return partial(pattern_slots, profiles=[profile.contents() for profile in reader.profiles])


def _teach(reader: LipReader, clips: Sequence[Clip], fps: float) -> int:
    """Return how many clips could not be taught."""
    failed = 0
    for clip in clips:
        try:
            reader.teach(clip.text, clip.path, start=clip.start, end=clip.end, fps=fps)
        except LipedgeError as error:
            print_error(error)
            failed += 1
    return failed


def _progress(clips: Sequence[Clip], title: str, *, quiet: bool) -> Iterable[Clip]:
    hidden = quiet or not stderr.is_terminal
    return track(clips, escape(title), console=stderr, transient=True, disable=hidden)


def _default_split(clips: Sequence[Clip], table: Path) -> str:
    """Never the training clips unless asked, since they would flatter a model."""
    splits = {clip.split for clip in clips} - {""}
    if splits and "test" not in splits:
        known = ", ".join(sorted(splits))
        raise DatasetError(f"{table} has no `test` split. Choose with --split: {known}, or all.")
    return "test" if splits else "all"
