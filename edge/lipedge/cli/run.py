"""`lipedge run`"""

import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from functools import partial

import typer

from lipedge.cli import options
from lipedge.cli.camera import open_camera_or_offer_browser
from lipedge.cli.config import Config
from lipedge.cli.learning import learn_with_progress
from lipedge.cli.output import stderr, stdout
from lipedge.cli.serving import open_page, open_speech
from lipedge.cli.teach_display import teach_command
from lipedge.control.choices import ChoiceStore
from lipedge.control.controller import Output
from lipedge.control.renames import follow_renames
from lipedge.core.events import Event, State, Stats
from lipedge.outputs.keys import answering_by_key, has_keyboard
from lipedge.outputs.mqtt.broker import Broker, MqttError, parse_broker
from lipedge.outputs.subtitles import SubtitleWriter
from lipedge.outputs.terminal import Style, Terminal
from lipedge.outputs.watchdog import Watchdog
from lipedge.pipeline.mouth_stream import MouthStream
from lipedge.profiles import Profile, ProfileError, open_profiles
from lipedge.settings import Settings, Topic
from lipedge.sources import Source
from lipedge.sources.browser import BrowserSource


@options.with_settings(*Topic, argument="source")
def command(*, config: Config = None, settings: Settings) -> None:
    """Read a stream, and print each utterance as it ends. With a camera, serve the page too."""
    broker = _broker(settings)
    subtitle_writer = SubtitleWriter(settings.subtitles) if settings.subtitles else None
    with suppress(KeyboardInterrupt), ExitStack() as parts:  # the ordinary way to stop a camera
        frames = parts.enter_context(open_camera_or_offer_browser(settings, "lipedge run browser"))
        is_file = os.path.isfile(settings.source) or os.path.isdir(settings.source)  # noqa: PTH112, PTH113
        serving = _serves_page(settings, frames, camera=frames.live and not is_file)
        profiles = _profiles(settings, teachable=serving and frames.live)
        controller = parts.enter_context(options.open_reader(settings, profiles)).controller

        # Each output is a context manager, with an `after_frame` that never waits.
        outputs: list[Output] = []
        if frames.live:
            choices = ChoiceStore(controller, settings.model, settings.typed)
            (choices.forget if settings.forget_choices else choices.restore)()
            outputs.append(choices)
        if is_file:
            learn_with_progress(controller)  # Unlike a camera, a paced file can wait for that.
        if broker:
            from lipedge.outputs.mqtt.bridge import Bridge

            # With a camera, the broker may start later. With a file, it must be there now.
            prefix = settings.home_assistant_prefix if settings.home_assistant else None
            bridge = Bridge(broker, controller, required=not frames.live, discovery_prefix=prefix)
            outputs.append(parts.enter_context(bridge))
        if speech := parts.enter_context(open_speech(settings, controller, serving=serving)):
            outputs.append(speech)
        if serving:
            page = open_page(settings, controller, frames, speech=speech)
            outputs.append(parts.enter_context(page))
        for member in controller.profiles.members if controller.profiles else ():
            if not member.learner.stack.knows_a_phrase():
                name = member.profile.name
                stderr.print(f"The profile {name} has no phrases yet. Teach some on the page.")
        from_page = isinstance(frames, BrowserSource)
        if systemd := os.environ.get("NOTIFY_SOCKET"):
            outputs.append(Watchdog(systemd, controller.health, needs_frames=not from_page))
        if subtitle_writer:
            outputs.append(parts.enter_context(subtitle_writer))
        style = _style(json=settings.json, quiet=settings.quiet)
        teach = None if from_page or is_file else partial(teach_command, settings)
        if keys := frames.live and style != "quiet" and has_keyboard():
            parts.enter_context(answering_by_key(controller))
        terminal = Terminal(
            controller,
            stdout,
            stderr,
            style=style,
            live=frames.live,
            teach_command=teach,
            keys=keys,
        )
        outputs.append(parts.enter_context(terminal))

        _require_a_face(controller.run(frames, outputs), frames.name, controller.pipeline.mouths)


def _broker(settings: Settings) -> Broker | None:
    if settings.mqtt is None:
        return None
    certificates = {"ca": settings.mqtt_ca, "cert": settings.mqtt_cert, "key": settings.mqtt_key}
    try:
        return parse_broker(settings.mqtt, name=settings.name, **certificates)
    except MqttError as error:
        raise typer.BadParameter(str(error)) from error


def _serves_page(settings: Settings, source: Source, *, camera: bool) -> bool:
    if settings.serve is None:
        return camera or settings.lan or settings.port is not None
    if not settings.serve and isinstance(source, BrowserSource):
        raise typer.BadParameter("the browser's camera needs the page", param_hint="--no-serve")
    return settings.serve


def _profiles(settings: Settings, *, teachable: bool) -> list[Profile]:
    """With a page to teach it on, a profile may be new. Without, it would read nothing."""
    if settings.model is not None:
        return []
    named = follow_renames(settings.profile, forget=settings.forget_choices)
    if settings.shared is not None:
        return open_profiles(named, create=True)
    profiles = open_profiles(named, create=teachable)
    for profile in profiles:
        if teachable and settings.wake and not profile.phrases():
            profile.add_phrase(settings.wake)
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
    """Read to the end. A video that never shows a face is an error."""
    seen = False
    for event in (event for events in steps for event in events):
        seen |= isinstance(event, State) and event.state not in ("no_face", "camera_lost")
        if isinstance(event, Stats) and not seen:
            raise mouths.no_mouth_error(name, event.frames)
