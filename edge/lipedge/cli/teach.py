"""`lipedge teach`"""

import dataclasses
import itertools
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from lipedge.cli import options
from lipedge.cli.camera import open_camera
from lipedge.cli.output import stderr
from lipedge.cli.profile_display import count, parse_payload
from lipedge.cli.teach_display import TeachReport, TerminalPrompter, teach_command
from lipedge.control.teaching import COUNTDOWN
from lipedge.core.errors import LipedgeError
from lipedge.files.clips import Clip, in_split, of_speaker, read_clips
from lipedge.profiles import (
    DEFAULT_PROFILE,
    Profile,
    ProfileError,
    delete_profile,
    is_pattern,
    phrase_key,
    phrase_text,
    profile_path,
)
from lipedge.profiles.opposites import opposite_of
from lipedge.profiles.patterns import parse_pattern, slot_name
from lipedge.profiles.values import check_intent, speaker_name
from lipedge.reader import LipReader
from lipedge.settings import Settings, Topic
from lipedge.tools.teach.lesson import Lesson
from lipedge.tools.teach.phrase_list import check_room, distinct, parse_phrases, read_phrases
from lipedge.tools.teach.table import TableTeacher, check_meanings

log = logging.getLogger(__name__)

_CAMERA, _TABLE = "From a camera", "From a table"


@dataclass(frozen=True, slots=True)
class LessonOptions:
    phrase_file: Annotated[
        Path | None,
        typer.Option(
            "--phrases", metavar="FILE", help="One phrase a line.", rich_help_panel=_CAMERA
        ),
    ] = None
    takes: Annotated[
        int,
        typer.Option(min=1, max=50, help="Takes to add to each phrase.", rich_help_panel=_CAMERA),
    ] = 3
    not_a_command: Annotated[
        bool,
        typer.Option(
            "--not-a-command", help="The phrases are things to ignore.", rich_help_panel=_CAMERA
        ),
    ] = False
    talk: Annotated[
        int,
        typer.Option(
            min=0,
            max=300,
            metavar="SECONDS",
            help="Record this much ordinary talk, to be ignored from now on.",
            rich_help_panel=_CAMERA,
        ),
    ] = 0
    intent: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="A name for the phrase's events to carry.", rich_help_panel=_CAMERA
        ),
    ] = None
    payload: Annotated[
        str | None,
        typer.Option(
            metavar="JSON", help="A small value for them to carry.", rich_help_panel=_CAMERA
        ),
    ] = None
    slot: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help='The phrases are values of this slot, for a pattern such as "call {name}".',
            rich_help_panel=_CAMERA,
        ),
    ] = None
    countdown: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=30,
            metavar="SECONDS",
            help="Before a phrase. By default 2 for a camera, and none for a recording.",
            rich_help_panel=_CAMERA,
        ),
    ] = None


@dataclass(frozen=True, slots=True)
class RowOptions:
    table: Annotated[
        Path | None,
        typer.Option(
            "--from",
            metavar="CSV",
            help='Add every row as a take. An empty text is "not a command".',
            rich_help_panel=_TABLE,
        ),
    ] = None
    split: Annotated[
        str | None, typer.Option(help="Only this split's rows.", rich_help_panel=_TABLE)
    ] = None


@options.expand
@options.with_settings(
    Topic.MOUTH, Topic.ENGINE, Topic.CAMERA, "embedding", "source", "fps", "json"
)
def command(
    phrases: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PHRASE",
            help='Quote each one, or a pattern such as "call {name}". With none, you are asked.',
        ),
    ] = None,
    profile: Annotated[
        str, typer.Option(metavar="NAME|PATH", help="The profile to add to. A new one is made.")
    ] = DEFAULT_PROFILE,
    missing: Annotated[
        bool,
        typer.Option("--missing", help="Only what the profile's commands still lack takes of."),
    ] = False,
    speaker: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Whose takes these are. Of a table, only their rows."),
    ] = None,
    *,
    wanted: LessonOptions,
    rows: RowOptions,
    settings: Settings,
) -> None:
    """Teach your own phrases, from the camera or from a table of clips."""
    report = TeachReport(json=settings.json)
    names_a_camera = settings.of(Topic.CAMERA).keys() - {"rotate"} or "source" in settings.given()
    speaker = speaker_name(speaker)
    lacking = _lacking(profile, phrases, wanted, speaker) if missing else None
    if rows.table is None and rows.split is not None:
        raise typer.BadParameter("--split needs --from")
    if lacking == [] and not wanted.talk:
        report.nothing_missing()
    elif rows.table is None:
        _from_camera(phrases or [], lacking or [], profile, wanted, speaker, settings, report)
    elif phrases or wanted != LessonOptions() or names_a_camera:
        raise typer.BadParameter(
            "the table says what to teach, so it cannot go with phrases or a camera's options",
            param_hint="--from",
        )
    else:
        clips = _chosen(read_clips(rows.table, report.problem), rows.split, speaker)
        if lacking:
            keys = set(map(phrase_key, lacking))
            clips = [clip for clip in clips if phrase_key(clip.text) in keys]
        check_meanings(clips)
        check_room((clip.text for clip in clips), len(clips))
        with _open_profile(profile, settings, report) as (reader, _):
            report.rows(clips, TableTeacher(reader, settings.fps, settings.rotate).teach)
    raise typer.Exit(int(report.failed))


@contextmanager
def _open_profile(
    name: str, settings: Settings, report: TeachReport
) -> Iterator[tuple[LipReader, Profile]]:
    """However teaching ends, say what the profile now holds."""
    new = not profile_path(name).exists()
    profile = Profile.open(name, create=True)
    try:
        with options.open_reader(settings, profile) as reader:
            try:
                yield reader, profile
            except KeyboardInterrupt:
                report.problem(LipedgeError("stopped early. The finished takes are kept."))
            except LipedgeError as error:
                report.problem(error)
            if profile.takes():
                report.conclude(profile, reader.review())
    finally:
        # With an empty profile left behind, `run` would not say that teaching comes first.
        with suppress(ProfileError):
            if new and not profile.phrases() and not profile.takes():
                delete_profile(name)


def _lacking(
    name: str, phrases: list[str] | None, wanted: LessonOptions, speaker: str | None
) -> list[str]:
    if phrases or wanted != LessonOptions(
        takes=wanted.takes, talk=wanted.talk, countdown=wanted.countdown
    ):
        raise typer.BadParameter(
            "the profile says what to teach, so it cannot go with phrases or their options",
            param_hint="--missing",
        )
    return [phrase.text for phrase in Profile.open(name).contents().missing(speaker)]


def _chosen(clips: list[Clip], split: str | None, speaker: str | None) -> list[Clip]:
    if speaker and not any(clip.speaker for clip in clips):
        clips = [dataclasses.replace(clip, speaker=speaker) for clip in clips]
    if split is not None:
        clips = in_split(clips, split)
    return clips if speaker is None else of_speaker(clips, speaker)


def _from_camera(
    given: list[str],
    lacking: list[str],
    name: str,
    wanted: LessonOptions,
    speaker: str | None,
    settings: Settings,
    report: TeachReport,
) -> None:
    check_intent(wanted.intent)
    payload = parse_payload(wanted.payload)
    slot = None if wanted.slot is None else slot_name(wanted.slot)
    if settings.source == "browser":
        raise typer.BadParameter(
            "teach on the page of `lipedge run browser`", param_hint="--source"
        )
    if profile_path(name).exists():
        Profile.open(name)  # Say that it is damaged before any phrases are typed.
    patterns = [parse_pattern(text)[0] for text in given if is_pattern(text)]
    phrases = lacking or _phrases(
        [text for text in given if not is_pattern(text)], wanted, ask=not patterns
    )
    has_intent = wanted.intent is not None or wanted.payload is not None
    if has_intent and (len(phrases) + len(patterns) != 1 or wanted.not_a_command):
        raise typer.BadParameter("--intent and --payload go with one command at a time")
    if wanted.not_a_command and (slot or patterns):
        raise typer.BadParameter("a pattern or a slot's value cannot be --not-a-command")

    with (
        open_camera(settings) as source,
        _open_profile(name, settings, report) as (reader, profile),
    ):
        earlier = {phrase.id for phrase in profile.phrases() if phrase.takes}
        added = [profile.add_pattern(text, wanted.intent, payload) for text in patterns]
        parts = [part.text for each in added for part in profile.contents().untaught(each)]
        texts = distinct([*parts, *phrases])
        countdown = COUNTDOWN * source.live if wanted.countdown is None else wanted.countdown
        lesson = Lesson(reader.controller, source, TerminalPrompter(), countdown, speaker)
        if texts:
            stderr.print(
                f"{count(len(texts), 'phrase')}, {count(wanted.takes, 'take')} of each. "
                "Speak when asked, as you would in use, then keep your lips still."
            )
        for text in texts:
            takes = lesson.teach(text, wanted.takes, command=not wanted.not_a_command)
            for number, _ in enumerate(report.takes(text, wanted.takes, takes)):
                if number or phrase_key(text) not in map(phrase_key, phrases):
                    continue
                if has_intent:  # with the first take, which makes the phrase usable
                    profile.update_intent(text, wanted.intent, payload)
                if slot:
                    profile.add_values(slot, [text])
        if wanted.talk:
            report.talk(lesson.hear_talk(wanted.talk))
        camera = settings if source.live else dataclasses.replace(settings, source="0")
        report.empty_slots(profile, added, camera)
        if opposites := _opposites(profile, earlier):
            who = ("--speaker", speaker) if speaker else ()
            later = teach_command(camera, profile, *who, "--not-a-command", "--", *opposites)
            if report.offer_opposites(opposites, later, ask=source.live):
                for text in opposites:
                    outcomes = lesson.teach(text, wanted.takes, command=False)
                    list(report.takes(text, wanted.takes, outcomes))


def _opposites(profile: Profile, earlier: set[int]) -> list[str]:
    """Of the commands that have just had their first takes, unless they are taught too."""
    phrases = profile.phrases()
    known = {phrase_key(phrase.text) for phrase in phrases}
    new = [each for each in phrases if each.takes and each.command and each.id not in earlier]
    opposites = (opposite_of(phrase.text) for phrase in new)
    return distinct(text for text in opposites if text and phrase_key(text) not in known)


def _phrases(given: list[str], wanted: LessonOptions, *, ask: bool) -> list[str]:
    for text in given:
        if text.lower().endswith((".csv", ".tsv", ".txt")):
            raise typer.BadParameter(f"{text!r} looks like a file. Use --from or --phrases.")
    listed = read_phrases(wanted.phrase_file) if wanted.phrase_file else []
    phrases = distinct([*given, *listed] or (_ask() if ask and not wanted.talk else []))
    if ask and not phrases and not wanted.talk:
        raise typer.BadParameter('name what to teach, as in: lipedge teach "call home" "stop"')
    check_room(phrases, len(phrases) * wanted.takes)
    return phrases


def _ask() -> list[str]:
    lines = typer.get_text_stream("stdin", errors="surrogateescape")
    if not lines.isatty():
        return parse_phrases(lines, "the input")
    stderr.print("Type the phrases to teach, one a line. An empty line starts the camera.")
    phrases = []
    for line in itertools.takewhile(str.strip, lines):
        try:
            phrases.append(phrase_text(line))
        except ProfileError as error:  # The lines typed before it are kept.
            log.warning("%s", error)
    return phrases
