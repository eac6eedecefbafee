"""`lipedge teach`"""

import dataclasses
import itertools
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from lipedge.cli import options
from lipedge.cli.camera import CameraOptions
from lipedge.cli.output import stderr
from lipedge.cli.profile_words import count, parse_payload
from lipedge.cli.teach_display import TeachReport, TerminalPrompter
from lipedge.cli.teach_hint import TeachHint
from lipedge.cli.teach_options import LessonOptions, RowOptions
from lipedge.core.errors import LipedgeError
from lipedge.crops.features import DEFAULT_EMBEDDING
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
from lipedge.profiles.values import check_intent
from lipedge.reader import LipReader
from lipedge.sources import DEFAULT_FPS
from lipedge.tools.teach.lesson import Lesson
from lipedge.tools.teach.phrase_list import check_room, distinct, parse_phrases, read_phrases
from lipedge.tools.teach.table import TableTeacher

log = logging.getLogger(__name__)

_COUNTDOWN = 2.0  # seconds


@dataclass(frozen=True, slots=True)
class ProfileOptions:
    """Where the takes go, and how the mouth is found for them."""

    profile: Annotated[
        str, typer.Option(metavar="NAME|PATH", help="The profile to add to. A new one is made.")
    ] = DEFAULT_PROFILE
    embedding: options.Embedding = DEFAULT_EMBEDDING
    mouth: options.Mouth = "track"
    region: options.Region = None
    tracker: options.Tracker = "onnx"
    engine: options.Engine = "auto"
    threads: options.Threads = 1

    @contextmanager
    def open(self, report: TeachReport) -> Iterator[tuple[LipReader, Profile]]:
        """However teaching ends, say what the profile now holds."""
        new = not profile_path(self.profile).exists()
        profile = Profile.open(self.profile, create=True)
        settings: dict[str, Any] = dataclasses.asdict(self) | {"profile": profile}
        try:
            with LipReader(**settings) as reader:
                try:
                    yield reader, profile
                except KeyboardInterrupt:
                    report.problem(LipedgeError("stopped early. The finished takes are kept."))
                except LipedgeError as error:
                    report.problem(error)
                if profile.takes():
                    report.conclude(profile, reader.review())
        finally:
            # An empty profile would turn `run`'s "teach first" into silence.
            with suppress(ProfileError):
                if new and not profile.phrases() and not profile.takes():
                    delete_profile(self.profile)


@options.expand
def command(
    phrases: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PHRASE",
            help='Quote each one, or a pattern such as "call {name}". With none, you are asked.',
        ),
    ] = None,
    *,
    target: ProfileOptions,
    wanted: LessonOptions,
    camera: CameraOptions,
    rows: RowOptions,
    fps: options.Fps = DEFAULT_FPS,
    json: options.Json = False,
) -> None:
    """Teach your own phrases, from the camera or from a table of clips."""
    report = TeachReport(json=json)
    if rows.table is None:
        if rows != RowOptions():
            raise typer.BadParameter("--speaker and --split need --from")
        _from_camera(phrases or [], wanted, camera, fps, target, report)
    elif phrases or wanted != LessonOptions() or camera != CameraOptions():
        raise typer.BadParameter(
            "the table says what to teach, so it cannot go with phrases or a camera's options",
            param_hint="--from",
        )
    else:
        clips = _chosen(read_clips(rows.table, report.problem), rows)
        check_room((clip.text for clip in clips), len(clips))
        with target.open(report) as (reader, profile):
            teacher = TableTeacher(reader, profile, fps)
            report.rows(clips, teacher.teach)
    raise typer.Exit(int(report.failed))


def _chosen(clips: list[Clip], rows: RowOptions) -> list[Clip]:
    if rows.split is not None:
        clips = in_split(clips, rows.split)
    if rows.speaker is not None:
        return of_speaker(clips, rows.speaker)
    if len(speakers := {clip.speaker for clip in clips} - {""}) > 1:
        log.warning("the table has %d speakers, and a profile is for one", len(speakers))
    return clips


def _from_camera(
    given: list[str],
    wanted: LessonOptions,
    camera: CameraOptions,
    fps: float,
    target: ProfileOptions,
    report: TeachReport,
) -> None:
    check_intent(wanted.intent)
    payload = parse_payload(wanted.payload)
    slot = None if wanted.slot is None else slot_name(wanted.slot)
    if wanted.source == "browser":
        raise typer.BadParameter(
            "teach on the page of `lipedge run browser`", param_hint="--source"
        )
    if profile_path(target.profile).exists():
        Profile.open(target.profile)  # Say that it is damaged before any phrases are typed.
    patterns = [parse_pattern(text)[0] for text in given if is_pattern(text)]
    phrases = _phrases([text for text in given if not is_pattern(text)], wanted, ask=not patterns)
    has_intent = wanted.intent is not None or wanted.payload is not None
    if has_intent and (len(phrases) + len(patterns) != 1 or wanted.not_a_command):
        raise typer.BadParameter("--intent and --payload go with one command at a time")
    if wanted.not_a_command and (slot or patterns):
        raise typer.BadParameter("a pattern or a slot's value cannot be --not-a-command")

    with camera.open(wanted.source, fps=fps) as source, target.open(report) as (reader, profile):
        earlier = {phrase.id for phrase in profile.phrases() if phrase.takes}
        added = [profile.add_pattern(text, wanted.intent, payload) for text in patterns]
        parts = [part.text for each in added for part in profile.contents().untaught(each)]
        texts = distinct([*parts, *phrases])
        countdown = _COUNTDOWN * source.live if wanted.countdown is None else wanted.countdown
        lesson = Lesson(reader.controller, source, TerminalPrompter(), countdown)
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
        hint = TeachHint(wanted.source if source.live else "0", target.mouth, target.region, camera)
        report.empty_slots(profile, added, hint)
        if opposites := _opposites(profile, earlier):
            later = hint.command(profile, "--not-a-command", "--", *opposites)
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
        except ProfileError as error:  # One slip must not cost the lines before it.
            log.warning("%s", error)
    return phrases
