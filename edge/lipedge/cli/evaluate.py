"""`lipedge eval`"""

import logging
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.markup import escape
from rich.progress import track

from lipedge.cli import options
from lipedge.cli.config import Config
from lipedge.cli.evaluate_display import Findings, print_trial
from lipedge.cli.learning import learn_with_progress
from lipedge.cli.output import print_error, stderr
from lipedge.core.errors import DatasetError, LipedgeError
from lipedge.core.frame import Pixels
from lipedge.files.atomic import write_whole
from lipedge.files.clips import Clip, in_split, of_speaker, read_clips
from lipedge.models.folder import SentenceManifest
from lipedge.profiles.values import find_context
from lipedge.reader import LipReader
from lipedge.recognisers.sentence.recogniser import choose_grammar
from lipedge.settings import Settings, Topic
from lipedge.tools.evaluation.few_takes import Plan, plan_few_takes, plan_strangers, scratch_profile
from lipedge.tools.evaluation.gate import check_limits, junit_xml
from lipedge.tools.evaluation.labels import Labels, SlotsOf, grammar_slots, pattern_slots
from lipedge.tools.evaluation.recordings import with_gaps
from lipedge.tools.evaluation.trials import Trial, read_each, read_joined

log = logging.getLogger(__name__)

_FEW_TAKES = "Teaching from the table"
_GATE = "A gate for CI"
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

    strangers: Annotated[
        bool,
        typer.Option(
            "--strangers",
            help="Leave each speaker out in turn, and teach the takes of more and more of the "
            "others: by default one take each.",
            rich_help_panel=_FEW_TAKES,
        ),
    ] = False

    def __post_init__(self) -> None:
        if self.strangers and self.read_from is not None:
            raise typer.BadParameter("all of a stranger's takes are read", param_hint="--read-from")
        if not self.teaches and (self.half or self.read_from is not None):
            raise typer.BadParameter("--half and --read-from need --takes")
        if self.takes and self.read_from is not None and self.read_from <= self.takes:
            raise typer.BadParameter("that take is taught", param_hint="--read-from")

    @property
    def teaches(self) -> bool:
        return self.strangers or self.takes is not None

    def plans(self, clips: list[Clip], speaker: str | None) -> list[Plan]:
        if self.strangers:
            return plan_strangers(clips, self.takes or 1, only=speaker, half=self.half)
        clips = clips if speaker is None else of_speaker(clips, speaker)
        if self.takes:
            return plan_few_takes(clips, self.takes, read_from=self.read_from, half=self.half)
        return [Plan("", [], clips)]


def _percent(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (number := float(text.strip().removesuffix("%"))) <= 100:
            return number
    raise typer.BadParameter(f"it is a percentage from 0 to 100, such as 2.5, not {text!r}")


@dataclass(frozen=True, slots=True)
class Gate:
    min_obeyed: Annotated[
        float | None,
        typer.Option(
            metavar="PERCENT",
            parser=_percent,
            help="Exit with 1 if fewer of the commands are obeyed at once.",
            rich_help_panel=_GATE,
        ),
    ] = None
    max_wrong: Annotated[
        float | None,
        typer.Option(
            metavar="PERCENT",
            parser=_percent,
            help="Exit with 1 if wrong commands and false triggers are more than this share of "
            "all rows.",
            rich_help_panel=_GATE,
        ),
    ] = None
    junit: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            dir_okay=False,
            help="Write each limit and each row as a test, in JUnit XML.",
            rich_help_panel=_GATE,
        ),
    ] = None

    def __post_init__(self) -> None:
        if self.min_obeyed and self.min_obeyed < 1:
            log.warning("--min-obeyed is in per cent, so %g is under 1 in 100", self.min_obeyed)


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
            help="Play the clips in turn, and read them as `run` would. Each hands-free option "
            "implies it, and --push-to-talk holds the button for each row with a text.",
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
    config: Config = None,
    few: FewTakes,
    gate: Gate,
    settings: Settings,
) -> None:
    """Measure how many commands are obeyed, wrong or missed, and the false triggers."""
    if plot and (plot.suffix.lower() not in _PLOT_FORMATS or plot.is_dir()):
        raise typer.BadParameter(f"name a {', '.join(_PLOT_FORMATS)} file", param_hint="--plot")
    inputs = (each.resolve() for each in (table, config) if each)
    if gate.junit and gate.junit.resolve() in inputs:
        raise typer.BadParameter("that file would be overwritten", param_hint="--junit")
    settings = _for_own_profiles(settings) if few.teaches else settings
    rows = read_clips(table)
    split = split or ("all" if few.teaches else _default_split(rows, table))
    plans = few.plans(rows if split == "all" else in_split(rows, split), speaker)

    # The cooldown is 0 here unless one is given, which is not the default of `Settings`.
    hands_free = settings.cooldown or settings.of(Topic.HANDS_FREE).keys() - {"cooldown", "learn"}
    stream = bool(stream or rows_only or hands_free)
    if addressed and stream:
        raise typer.BadParameter(
            "in a stream, use --push-to-talk or --wake", param_hint="--addressed"
        )
    fps, rotate, json = settings.fps, settings.rotate, settings.json
    findings, teacher = Findings(split, settings.sensitivity, few.teaches), _Teacher(fps, rotate)
    for plan in plans:
        with ExitStack() as parts:
            profile = parts.enter_context(scratch_profile()) if few.teaches else None
            reader = parts.enter_context(options.open_reader(settings, profile))
            teacher.teach(reader, plan)
            options.require_takes(reader)
            learn_with_progress(reader.controller)
            _check_contexts(reader, plan.read, table)
            labels = Labels(reader)
            # Only a stream can tell a profile's own wake phrase from the command after it.
            after_wake = (
                labels.has_wake(c.text) and labels.without_wake(c.text) for c in plan.read
            )
            stream = stream or (not addressed and any(after_wake))
            played = with_gaps(plan.read, rows) if stream and not rows_only else plan.read
            shown = _progress(played, f"Reading {plan.speaker}", quiet=json)
            read = read_joined if stream else partial(read_each, addressed=addressed)
            trials: Iterable[Trial] = read(reader, shown, fps, rotate)
            for trial in trials:
                findings.pools.setdefault(plan.people, []).append(trial)
                if plan.people == plans[-1].people:
                    print_trial(trial, json=json)
    findings.untaught = teacher.failed
    findings.checks = check_limits(findings.trials, gate.min_obeyed, gate.max_wrong)
    # What these rules let through depends on earlier answers, so other sensitivities are unknown.
    findings.whole_curve = not (stream and (reader.controller.wake or settings.cooldown))
    findings.streamed = stream
    if findings.checks and not few.teaches:
        _warn_of_unknown_texts(findings.trials, labels, reader.controller.contexts)
    findings.show(reader, _slots_of(reader, labels, settings), plot, json=json)
    if gate.junit:
        write_whole(gate.junit, junit_xml(table.stem, findings.trials, findings.checks))
    raise typer.Exit(int(findings.failed > 0 or not all(each.passed for each in findings.checks)))


def _for_own_profiles(settings: Settings) -> Settings:
    """Without what a settings file says of other profiles."""
    given = settings.given()
    dropped: dict[str, Any] = dict.fromkeys({"profile", "shared", "wake", "context"} & given.keys())
    if typed := sorted({"model"} & given.keys() | dropped.keys() & settings.typed):
        raise typer.BadParameter(
            "--takes and --strangers teach profiles of their own", param_hint=options.flag(typed[0])
        )
    return replace(settings, **dropped)


def _check_contexts(reader: LipReader, clips: Sequence[Clip], table: Path) -> None:
    """Where no command has a context, all are always active, and the column is not used."""
    known = reader.controller.contexts
    for clip in clips if known else ():
        try:
            find_context(clip.context, known)
        except ValueError as error:
            raise DatasetError(f"{table}, the row of {clip.path.name}: {error}") from error


def _warn_of_unknown_texts(
    trials: Sequence[Trial], labels: Labels, contexts: Sequence[str]
) -> None:
    """A mistyped command would otherwise pass a gate unseen."""
    texts = dict.fromkeys(t.clip.text for t in trials if labels.without_wake(t.clip.text))
    unknown = [t for t in texts if not any(labels.command(t, c) for c in (None, *contexts))]
    if unknown:
        shown = ", ".join(map(repr, unknown[:5])) + ", ..." * (len(unknown) > 5)
        log.warning("these texts are no commands, so their rows must give nothing: %s", shown)


def _slots_of(reader: LipReader, labels: Labels, settings: Settings) -> SlotsOf:
    manifest = reader.model and reader.model.manifest
    if reader.model and isinstance(manifest, SentenceManifest) and not settings.commands:
        grammar = choose_grammar(reader.model, settings.reader_keywords()["grammar"])
        return partial(grammar_slots, grammar=grammar, words=manifest.words)
    return partial(pattern_slots, profiles=labels.profiles)


class _Teacher:
    """Finds each clip's mouth crops once, however many profiles they go into."""

    def __init__(self, fps: float, rotate: int) -> None:
        self._fps, self._rotate = fps, rotate
        self._crops: dict[Clip, Pixels] = {}
        self._failed: set[Clip] = set()

    @property
    def failed(self) -> int:
        return len(self._failed)

    def teach(self, reader: LipReader, plan: Plan) -> None:
        for clip in (each for each in plan.teach if each not in self._failed):
            try:
                if clip not in self._crops:
                    self._crops[clip] = reader.take_from(
                        clip.path,
                        start=clip.start,
                        end=clip.end,
                        fps=self._fps,
                        rotate=self._rotate,
                    )
                editor = reader.controller.taught().named().editor
                editor.add_take(clip.text, self._crops[clip], clip.speaker)
            except LipedgeError as error:
                print_error(error)
                self._failed.add(clip)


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
