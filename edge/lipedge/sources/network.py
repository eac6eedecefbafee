"""Connects to a network camera, and decides which certificates it may show."""

import socket
import ssl
import sys
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import av

from lipedge.core.errors import SourceError
from lipedge.sources.base import Source
from lipedge.sources.demuxers import QUICK_START, ByteStream, Container, cause_of, open_container
from lipedge.sources.streams import VideoStream
from lipedge.sources.url import (
    ESCAPE_ADVICE,
    escaped,
    has_valid_host,
    is_ambiguous,
    without_secrets,
)
from lipedge.sources.video import VideoFile

READ_TIMEOUT = 5.0  # seconds without data
OPEN_TIMEOUT = 10.0  # seconds to connect and to learn the format

_TLS_PORTS = {"https": 443, "rtsps": 322}
_RTSP_OPTIONS = {
    "rtsp_transport": "tcp",  # UDP loses packets under load, and the picture smears.
    "allowed_media_types": "video",
}
_RAW_OPTIONS = {"probesize": "32", "raw_packet_size": "65536"}


def open_url(url: str, ca_file: Path | None, fps: float, rotate: int) -> Source:
    """A live stream, or a whole file. `fps` is for a bare stream that states no rate."""
    name = without_secrets(url)
    if not has_valid_host(url):
        raise SourceError(f"cannot open {name}: it has no valid host and port. {ESCAPE_ADVICE}")
    target, trust = escaped(url), _Trust(ca_file)
    secure = url.partition(":")[0] in _TLS_PORTS
    try:
        # Also for http://, which may redirect to https://.
        options = trust.options(target if secure else None, READ_TIMEOUT)
        if url.startswith("http") and (stream := _open_http_stream(name, target, options)):
            source = VideoStream(stream.demuxer(fps), rotate, timeout=READ_TIMEOUT)
            source.live = not source.duration
            return source
        options |= QUICK_START | _RTSP_OPTIONS | {"framerate": str(fps)}
        opened = open_container(target, options, (OPEN_TIMEOUT, READ_TIMEOUT))
    except av.FFmpegError as error:
        # For a certificate that it refuses, FFmpeg says only "Input/output error".
        may_be_tls = secure and not isinstance(error, av.ExitError | av.HTTPError)
        refusal = may_be_tls and trust.refusal(target, READ_TIMEOUT)
        cause = refusal or cause_of(error, OPEN_TIMEOUT)
        advice = f". {ESCAPE_ADVICE}" if is_ambiguous(url) else ""
        raise SourceError(f"cannot open {name}: {cause}{advice}") from None
    container = Container(name, opened, fps)
    # A URL with a known length, in time or in bytes, serves a whole file. RTSP sets the pace.
    if container.format != "rtsp" and (container.duration or (opened.size or 0) > 0):
        return VideoFile(container, rotate, timeout=READ_TIMEOUT)
    return VideoStream(container, rotate, timeout=READ_TIMEOUT)


def _open_http_stream(name: str, url: str, options: dict[str, str]) -> ByteStream | None:
    """The response's bytes. None for a file or a playlist, for which FFmpeg needs the URL."""
    response = open_container(url, options | _RAW_OPTIONS, (OPEN_TIMEOUT, READ_TIMEOUT), "data")
    has_length = (response.size or 0) > 0

    def chunks() -> Generator[bytes, None, None]:
        # FFmpeg reports the ordinary end of a response without a length as an I/O error.
        with response, suppress(*() if has_length else [OSError]):
            yield from (bytes(packet) for packet in response.demux() if packet.size)

    stream = ByteStream(name, chunks(), OPEN_TIMEOUT + READ_TIMEOUT)
    # Some cameras state a huge length for their endless response.
    if stream.kind == "multipart" or not (has_length or stream.kind in ("text", "mp4")):
        return stream
    stream.close()
    return None


class _Trust:
    """The system's authorities, or those in `ca_file`, which may be a camera's own certificate."""

    def __init__(self, ca_file: Path | None) -> None:
        self._ca_file = ca_file

    def options(self, url: str | None, timeout: float) -> dict[str, str]:
        """FFmpeg's options for `url`, which is None if it does not start with TLS."""
        options = {"tls_verify": "1"}
        if ca_file := self._ca_file or _system_authorities():
            options["ca_file"] = str(ca_file)
        if url and self._ca_file and (name := self._pinned_name(url, self._ca_file, timeout)):
            options["verifyhost"] = name
        return options

    def refusal(self, url: str, timeout: float) -> str | None:
        """Why the camera's certificate is refused, or None if the failure lies elsewhere."""
        try:
            _handshake(self._context(), url, timeout)
        except ssl.SSLCertVerificationError as error:
            cause = error.verify_message.partition(",")[0]  # The rest may repeat the host.
            return (
                f"its certificate is not trusted ({cause}). Save the camera's own certificate, or "
                "its authority's, as a PEM file, and name that with --camera-ca."
            )
        except ssl.SSLError as error:
            return f"it does not answer in TLS ({error.reason}). Check the scheme and the port."
        except (OSError, ValueError):
            pass
        return None

    def _pinned_name(self, url: str, ca_file: Path, timeout: float) -> str | None:
        """The name in the camera's certificate, if `ca_file` holds that very certificate.

        A camera makes its certificate before it has an address, so the name is seldom the URL's.
        """
        context = self._context()
        context.check_hostname = False
        with suppress(OSError, ValueError):  # FFmpeg will fail too, and `refusal` says why.
            fields, der = _handshake(context, url, timeout)
            base64 = "".join(ssl.DER_cert_to_PEM_cert(der).splitlines()[1:-1])
            if base64.encode() in b"".join(ca_file.read_bytes().split()):
                names = [name for kind, name in fields.get("subjectAltName", ()) if kind != "email"]
                subject = dict(pair for part in fields["subject"] for pair in part)
                return str(names[0]) if names else subject.get("commonName")
        return None

    def _context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self._ca_file)
        except OSError as error:
            cause = "it is not a PEM file" if isinstance(error, ssl.SSLError) else error.strerror
            raise SourceError(f"cannot use the certificate {self._ca_file}: {cause}") from None
        # From Python 3.13 the default refuses a home-made authority, which FFmpeg accepts.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        return context


def _handshake(context: ssl.SSLContext, url: str, timeout: float) -> tuple[Any, bytes]:
    """Return the server's certificate: its fields, and its bytes."""
    parts = urlsplit(url)
    address = parts.hostname, parts.port or _TLS_PORTS[parts.scheme]
    with (
        socket.create_connection(address, timeout) as connection,
        context.wrap_socket(connection, server_hostname=parts.hostname) as secured,
    ):
        return secured.getpeercert(), secured.getpeercert(binary_form=True) or b""


def _system_authorities() -> Path | None:
    """PyAV's Linux wheels look for them only where Red Hat keeps them."""
    if sys.platform != "linux":
        return None
    paths = ssl.get_default_verify_paths()
    bundle = Path(paths.cafile or Path(paths.capath or "/etc/ssl/certs", "ca-certificates.crt"))
    return bundle if bundle.is_file() else None
