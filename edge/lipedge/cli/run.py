"""`lipedge run`"""

import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from lipedge.cli import options
from lipedge.cli.camera import CameraOptions
from lipedge.cli.config import Config
from lipedge.cli.mqtt import MqttOptions
from lipedge.cli.output import stderr, stdout
from lipedge.cli.serving import PageOptions, open_or_offer_browser
from lipedge.cli.speech import SpeechOptions
from lipedge.cli.teach_hint import TeachHint
from lipedge.control.choices import ChoiceStore
from lipedge.control.controller import Output
from lipedge.control.watchdog import Watchdog
from lipedge.core.events import Event, State, Stats
from lipedge.outputs.subtitles import SubtitleWriter
from lipedge.outputs.terminal import Style, Terminal
from lipedge.pipeline.mouth_stream import MouthStream
from lipedge.profiles import DEFAULT_PROFILE, Profile, ProfileError
from lipedge.sources import DEFAULT_FPS
from lipedge.sources.browser import BrowserSource


@options.expand
def command(
    source: Annotated[
        str,
        typer.Argument(
            help="A camera number (0 by default), `browser` for the page's own camera, a v4l2://, "
            "csi://, rtsp:// or http:// URL, a video or an image folder.",
            show_default=False,  # One from --config may hold a password.
        ),
    ] = "0",
    *,
    config: Config = None,
    reader_options: options.ReaderOptions,
    hands_free: options.HandsFreeOptions,
    camera_options: CameraOptions,
    page_options: PageOptions,
    speech_options: SpeechOptions,
    mqtt_options: MqttOptions,
    fps: options.Fps = DEFAULT_FPS,
    realtime: Annotated[
        bool, typer.Option("--realtime", help="Pace a file like a camera.")
    ] = False,
    subtitles: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write what is read to a .srt or .vtt file, as it goes."),
    ] = None,
    forget_choices: Annotated[
        bool,
        typer.Option(
            "--forget-choices", help="Undo what was chosen earlier on the page or over MQTT."
        ),
    ] = False,
    quiet: Annotated[
        bool | None,
        typer.Option(
            "--quiet/--no-quiet",
            envvar="LIPEDGE_QUIET",
            help="Do not print what is said, unless with --json. On where stdout is the journal.",
            show_default=False,
        ),
    ] = None,
    json: options.Json = False,
) -> None:
    """Read a stream, and print each utterance as it ends. With a camera, serve the page too."""
    broker = mqtt_options.broker()
    subtitle_writer = SubtitleWriter(subtitles) if subtitles else None
    with suppress(KeyboardInterrupt), ExitStack() as parts:  # the ordinary way to stop a camera
        opening = partial(camera_options.open, source, realtime=realtime, fps=fps)
        frames = parts.enter_context(open_or_offer_browser(opening, "lipedge run browser"))
        is_file = os.path.isfile(source) or os.path.isdir(source)  # noqa: PTH112, PTH113
        serving = page_options.wanted(frames, camera=frames.live and not is_file)
        profiles = _profiles(reader_options, hands_free.wake, teachable=serving and frames.live)
        controller = parts.enter_context(reader_options.open(hands_free, profiles)).controller

        # Each output is a context manager, with an `after_frame` that never waits.
        outputs: list[Output] = []
        if frames.live and (serving or broker):
            choices = ChoiceStore(controller, reader_options.model)
            (choices.forget if forget_choices else choices.restore)()
            outputs.append(choices)
        if is_file:
            controller.learn()  # Unlike a camera, a paced file can wait for that.
        if broker:
            from lipedge.outputs.mqtt.bridge import Bridge

            # A car's broker may well start after we do. A file would be over by then.
            prefix = mqtt_options.discovery_prefix
            bridge = Bridge(broker, controller, required=not frames.live, discovery_prefix=prefix)
            outputs.append(parts.enter_context(bridge))
        if speech := parts.enter_context(speech_options.open(controller, serving=serving)):
            outputs.append(speech)
        if serving:
            page = page_options.open(controller, frames, speech=speech)
            outputs.append(parts.enter_context(page))
        for member in controller.profiles.members if controller.profiles else ():
            if not member.profile.knows_a_phrase():
                name = member.profile.name
                stderr.print(f"The profile {name} has no phrases yet. Teach some on the page.")
        from_page = isinstance(frames, BrowserSource)
        if systemd := os.environ.get("NOTIFY_SOCKET"):
            outputs.append(Watchdog(systemd, controller.vitals, needs_frames=not from_page))
        if subtitle_writer:
            outputs.append(parts.enter_context(subtitle_writer))
        style = _style(json=json, quiet=quiet)
        hint = TeachHint(source, reader_options.mouth, reader_options.region, camera_options)
        teach = None if from_page or is_file else hint.command
        terminal = Terminal(
            controller, stdout, stderr, style=style, live=frames.live, teach_command=teach
        )
        outputs.append(parts.enter_context(terminal))

        _require_a_face(controller.run(frames, outputs), frames.name, controller.pipeline.mouths)


def _profiles(chosen: options.ReaderOptions, wake: str | None, *, teachable: bool) -> list[Profile]:
    """With a page to teach it on, a profile may be new. Without, it would read nothing."""
    if chosen.model is not None:
        return []
    profiles = [
        Profile.open(name, create=teachable) for name in chosen.profile or [DEFAULT_PROFILE]
    ]
    for profile in profiles:
        if teachable and wake and not profile.phrases():
            profile.add_phrase(wake)
        if not teachable and not profile.knows_a_phrase():
            raise ProfileError(
                f"the profile {profile.name} has no phrase with a take. Teach some with "
                "`lipedge teach`, or on the page that `lipedge run` serves for a camera."
            )
    return profiles


def _style(*, json: bool, quiet: bool | None) -> Style:
    if json:
        return "json"
    if quiet is None:
        # Where stdout is thrown away, stderr must not tell what was said either.
        with suppress(OSError):
            status = os.fstat(1)
            journal = os.environ.get("JOURNAL_STREAM") == f"{status.st_dev}:{status.st_ino}"
            discarded = os.name == "posix" and os.path.samestat(status, os.stat(os.devnull))  # noqa: PTH116
            quiet = journal or discarded
    return "quiet" if quiet else "text"


def _require_a_face(steps: Iterable[Sequence[Event]], name: str, mouths: MouthStream) -> None:
    """Read to the end. A video that never shows a face is a mistake to report, not a silence."""
    seen = False
    for event in (event for events in steps for event in events):
        seen |= isinstance(event, State) and event.state not in ("no_face", "camera_lost")
        if isinstance(event, Stats) and not seen:
            raise mouths.no_mouth_error(name, event.frames)
