"""Starts the page and the voice that the settings ask for, and says where the page is."""

import hashlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from lipedge.cli.output import stderr
from lipedge.control.controller import Controller
from lipedge.outputs.speech import piper
from lipedge.outputs.speech.output import SpeechOutput
from lipedge.outputs.speech.piper import DEFAULT_VOICE
from lipedge.outputs.speech.voice import open_voice
from lipedge.outputs.web.address import Address
from lipedge.settings import Settings
from lipedge.sources import Source, browser

if TYPE_CHECKING:
    from lipedge.outputs.web.page import Demo, Page
    from lipedge.outputs.web.server import Server

_CERTIFICATE_WARNING = """\
A phone will warn that the page is not private, because this device made its own certificate.
  Android: tap Advanced, then Proceed.
  iPhone: tap Show Details, then "visit this website". The page guides you from there.
  The certificate's SHA-256 is {fingerprint}
Programs may use plain HTTP and WebSockets on the same port."""


def address_of(settings: Settings) -> Address:
    hosts = tuple(settings.allow_host or ())
    return Address(settings.port, settings.lan, settings.token, hosts, settings.cert, settings.key)


@contextmanager
def open_page(
    settings: Settings,
    controller: Controller,
    source: Source,
    *,
    speech: SpeechOutput | None = None,
    demo: "Demo | None" = None,
) -> Iterator["Page"]:
    from lipedge.outputs.web.page import Page
    from lipedge.outputs.web.server import Server

    page = Page(controller, source, speech=speech, demo=demo)
    with Server(page.routes, address_of(settings)) as server:
        announce(server, source)
        yield page


@contextmanager
def open_speech(
    settings: Settings, controller: Controller, *, serving: bool
) -> Iterator[SpeechOutput | None]:
    """None if nothing could use a voice."""
    if not (settings.speak or settings.voice or (serving and piper.is_installed())):
        yield None
        return
    with (
        closing(open_voice(settings.voice or DEFAULT_VOICE)) as voice,
        closing(SpeechOutput(controller, voice, aloud=settings.speak)) as speech,
    ):
        yield speech


def announce(server: "Server", source: Source) -> None:
    first, *others = server.urls
    if server.lan and others:
        stderr.print(_qr_code(first), style="#000000 on #ffffff")
    stderr.print(f"The page is at {first}")
    for url in others:
        stderr.print(f"        and at {url}")
    if server.lan and not others:
        stderr.print("warning: this device is on no network yet, so there is no QR code")
    elif server.lan and server.tls and server.tls.authority:
        fingerprint = hashlib.sha256(server.tls.authority).digest().hex(" ").upper()
        stderr.print(_CERTIFICATE_WARNING.format(fingerprint=fingerprint))
    if isinstance(source, browser.BrowserSource):
        phone = "" if server.lan else " For a phone's camera, add --lan."
        stderr.print(f"Open it, and choose “Use this camera”.{phone}")


def _qr_code(url: str) -> str:
    """Two rows of the code to a line. The caller sets the colours, so any theme scans."""
    import segno

    rows = [list(row) for row in segno.make_qr(url).matrix_iter(border=4)]
    rows.append([0] * len(rows))  # The side is always odd.
    return "\n".join(
        "".join(" ▀▄█"[top + 2 * bottom] for top, bottom in zip(*rows[i : i + 2], strict=True))
        for i in range(0, len(rows), 2)
    )
