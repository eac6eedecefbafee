"""Opens the source that the settings name."""

import typer

from lipedge.cli.options import usage_errors
from lipedge.cli.output import at_terminal, stderr
from lipedge.settings import Settings, Topic, parse_size
from lipedge.sources import NoCameraError, Source, open_source
from lipedge.sources.browser import BrowserSource


def open_camera(settings: Settings, source: str | None = None) -> Source:
    """`source` replaces the one in the settings."""
    keywords = settings.of(Topic.CAMERA)
    if settings.camera_size is not None:
        keywords["camera_size"] = parse_size(settings.camera_size)
    name = settings.source if source is None else source
    with usage_errors():
        return open_source(name, realtime=settings.realtime, fps=settings.fps, **keywords)


def open_camera_or_offer_browser(settings: Settings, command: str) -> Source:
    """With no camera, ask a user who is at the terminal. Tell any other to run `command`."""
    try:
        return open_camera(settings)
    except NoCameraError as error:
        if not at_terminal():
            raise NoCameraError(
                f"{error} Or use the camera of a phone or a browser, with `{command}`."
            ) from error
        stderr.print(f"{error}\n`{command}` uses the camera of a phone or a browser.")
        if not typer.confirm("Do that now?", default=True, err=True):
            raise typer.Exit(1) from error
    return BrowserSource(settings.rotate)
