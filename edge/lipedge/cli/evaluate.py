"""`lipedge eval`"""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from rich.markup import escape
from rich.progress import track

from lipedge.cli import options
from lipedge.cli.evaluate_display import Findings, print_trial
from lipedge.cli.output import print_error, stderr
from lipedge.core.errors import DatasetError, LipedgeError
from lipedge.files.clips import Clip, in_split, of_speaker, read_clips
from lipedge.models.folder import SentenceManifest
from lipedge.reader import LipReader
from lipedge.recognisers.sentence.recogniser import choose_grammar
from lipedge.settings import Settings, Topic
from lipedge.tools.evaluation.few_takes import Plan, plan_few_takes, scratch_profile
from lipedge.tools.evaluation.labels import SlotsOf, grammar_slots, pattern_slots
from lipedge.tools.evaluation.recordings import with_gaps
from lipedge.tools.evaluation.trials import Trial, read_each, read_joined

_FEW_TAKES = "The few-take protocol"
_TEST_DRIVE = "A test drive"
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


@options.expand
@options.with_settings(
    Topic.READER, Topic.MOUTH, Topic.ENGINE, Topic.HANDS_FREE, "fps", "rotate", "json", cooldown=0.0
)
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
    stream: Annotated[
        bool,
        typer.Option(
            "--stream",
            help="Join the clips, and read them as `run` would. Each hands-free option implies it, "
            "and --push-to-talk holds the button for each row with a text.",
            rich_help_panel=_TEST_DRIVE,
        ),
    ] = False,
    rows_only: Annotated[
        bool,
        typer.Option(
            "--rows-only",
            help="Skip the time between a recording's rows. It implies --stream.",
            rich_help_panel=_TEST_DRIVE,
        ),
    ] = False,
    *,
    addressed: options.Addressed = False,
    few: FewTakes,
    settings: Settings,
) -> None:
    """Measure how many commands are obeyed, wrong or missed, and the false triggers."""
    if few.takes and (settings.model or settings.profile):
        raise typer.BadParameter("it teaches profiles of its own", param_hint="--takes")
    if plot and (plot.suffix.lower() not in _PLOT_FORMATS or plot.is_dir()):
        raise typer.BadParameter(f"name a {', '.join(_PLOT_FORMATS)} file", param_hint="--plot")
    if few.takes and settings.wake:
        raise typer.BadParameter("it needs a profile that has the phrase", param_hint="--wake")
    clips = rows = read_clips(table)
    split = split or ("all" if few.takes else _default_split(clips, table))
    clips = clips if split == "all" else in_split(clips, split)
    clips = clips if speaker is None else of_speaker(clips, speaker)
    plans = [Plan("", [], clips)]
    if few.takes:
        plans = plan_few_takes(clips, few.takes, read_from=few.read_from, half=few.half)

    # The cooldown is 0 here unless one is given, which is not the default of `Settings`.
    hands_free = settings.cooldown or settings.of(Topic.HANDS_FREE).keys() - {"cooldown", "learn"}
    stream = bool(stream or rows_only or hands_free)
    if addressed and stream:
        raise typer.BadParameter(
            "in a stream, use --push-to-talk or --wake", param_hint="--addressed"
        )
    fps, rotate, json = settings.fps, settings.rotate, settings.json
    # What these rules let through depends on earlier answers, so other sensitivities are unknown.
    with_rules = bool(settings.wake or settings.cooldown)
    findings = Findings(split, settings.sensitivity, bool(few.takes), not with_rules)
    for plan in plans:
        with ExitStack() as parts:
            profile = parts.enter_context(scratch_profile()) if few.takes else None
            reader = parts.enter_context(options.open_reader(settings, profile))
            findings.failed += _teach(reader, plan.teach, fps, rotate)
            options.require_takes(reader)
            played = with_gaps(plan.read, rows) if stream and not rows_only else plan.read
            shown = _progress(played, f"Reading {plan.speaker}", quiet=json)
            read = read_joined if stream else partial(read_each, addressed=addressed)
            trials: Iterable[Trial] = read(reader, shown, fps, rotate)
            for trial in trials:
                print_trial(findings.add(trial), json=json)
            slots_of = _slots_of(reader, settings)
    findings.show(reader, slots_of, plot, json=json)
    raise typer.Exit(int(findings.failed > 0))


def _slots_of(reader: LipReader, settings: Settings) -> SlotsOf:
    if reader.model and isinstance(manifest := reader.model.manifest, SentenceManifest):
        grammar = choose_grammar(reader.model, settings.reader_keywords()["grammar"])
        return partial(grammar_slots, grammar=grammar, words=manifest.words)
    return partial(pattern_slots, profiles=[profile.contents() for profile in reader.profiles])


def _teach(reader: LipReader, clips: Sequence[Clip], fps: float, rotate: int) -> int:
    """Return how many clips could not be taught."""
    failed = 0
    for clip in clips:
        try:
            reader.teach(
                clip.text, clip.path, start=clip.start, end=clip.end, fps=fps, rotate=rotate
            )
        except LipedgeError as error:
            print_error(error)
            failed += 1
    return failed


def _progress(clips: Sequence[Clip], title: str, *, quiet: bool) -> Iterable[Clip]:
    hidden = quiet or not stderr.is_terminal
    return track(clips, escape(title), console=stderr, transient=True, disable=hidden)


def _default_split(clips: Sequence[Clip], table: Path) -> str:
    """Never the training clips unless asked, since a model scores too well on them."""
    splits = {clip.split for clip in clips} - {""}
    if splits and "test" not in splits:
        known = ", ".join(sorted(splits))
        raise DatasetError(f"{table} has no `test` split. Choose with --split: {known}, or all.")
    return "test" if splits else "all"
