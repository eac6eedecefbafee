"""The certificate for HTTPS, without which a browser on another device gives no camera.

The device is its own certificate authority. The authority is made once, and a phone may install
it. The server's certificate is checked at each connection, and signed anew if the device has a new
address, or if its clock has been set. A board with no battery starts with the wrong date.
"""

import datetime
import ipaddress
import logging
import os
import socket
import ssl
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from lipedge.outputs.web.address import LOOPBACK, ServeError

log = logging.getLogger(__name__)

_UTC = datetime.timezone.utc
# The authority's dates are fixed, so that they do not depend on the clock.
_AUTHORITY_DATES = tuple(datetime.datetime(year, 1, 1, tzinfo=_UTC) for year in (2000, 2100))
_EARLIEST_TRUE_DATE = datetime.datetime(2025, 1, 1, tzinfo=_UTC)  # A clock before it is not set.
_CLOCK_SLACK = datetime.timedelta(days=1)  # between the device and a phone
_SERVER_DAYS = 800  # Apple's systems refuse more than 825.
_RENEW_DAYS = 60
# A phone that trusts the authority trusts it for these alone, and so for no site on the internet.
_LOCAL_NAMES = ("localhost", "local", "lan", "home.arpa", "internal")
_LOCAL_NETWORKS = tuple(
    ipaddress.IPv4Network(network)
    for network in (
        *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"),
        *("127.0.0.0/8", "169.254.0.0/16", "100.64.0.0/10"),
    )
)


@dataclass(frozen=True, slots=True)
class Tls:
    context: ssl.SSLContext
    authority: bytes | None  # the device's own, in DER; None with the user's certificate
    hosts: tuple[str, ...] = ()  # by which the user's certificate knows this device


@dataclass(frozen=True, slots=True)
class _Identity:
    key: ec.EllipticCurvePrivateKey
    certificate: x509.Certificate


def certificate_folder() -> Path:
    return platformdirs.user_state_path("lipedge") / "https"


def users_tls(certificate: Path, key: Path | None, addresses: Sequence[str]) -> Tls:
    """Without `key`, the certificate's file holds the key too. `addresses` are the device's."""
    for path in filter(None, (certificate, key)):
        if not os.access(path, os.R_OK):
            raise ServeError(f"cannot read {path}: it is missing, or you may not open it")
    try:
        context = _context(certificate, key)
        extensions = x509.load_pem_x509_certificate(certificate.read_bytes()).extensions
    except (OSError, ValueError) as error:
        raise ServeError(
            f"cannot serve HTTPS with {certificate}. Give a PEM certificate with --cert, and its "
            "own PEM key, which has no password, with --key."
        ) from error
    lists = (e.value for e in extensions if isinstance(e.value, x509.SubjectAlternativeName))
    subjects = [subject for each in lists for subject in each]
    numbers = {str(each.value) for each in subjects if isinstance(each, x509.IPAddress)}
    names = [each.value for each in subjects if isinstance(each, x509.DNSName)]
    hosts = (
        *(address for address in addresses if address in numbers),
        *(name for name in names if name != "localhost" and "*" not in name),
    )
    return Tls(context, None, hosts)


def device_tls(
    folder: Path, addresses: Callable[[], Iterable[str]], names: Sequence[str] = ()
) -> Tls:
    """With the device's own certificate. `addresses` gives the device's as they are just then."""
    kept = _DeviceCertificate(folder, lambda: _subjects(addresses(), names))
    listening = kept.context()
    listening.sni_callback = kept.before_handshake  # It is called for a bare address too.
    return Tls(listening, kept.authority.certificate.public_bytes(serialization.Encoding.DER))


class _DeviceCertificate:
    def __init__(self, folder: Path, subjects: Callable[[], list[x509.GeneralName]]) -> None:
        self._file, self._subjects = folder / "server.pem", subjects
        self._server = _load(self._file)
        self._context: ssl.SSLContext | None = None
        self._warned = False
        self.authority = self._kept_authority(folder / "authority.pem")

    def _kept_authority(self, path: Path) -> _Identity:
        """Its key and its name are never replaced, since phones know it by those."""
        authority = _load(path)
        if authority is None:
            name = _name(f"lipedge {socket.gethostname()[:12]} {os.urandom(3).hex()}")
            return _save(path, _signed_authority(ec.generate_private_key(ec.SECP256R1()), name))
        old = authority.certificate
        dates = old.not_valid_before_utc, old.not_valid_after_utc
        if dates == _AUTHORITY_DATES or _is_valid(old, self._now()):
            return authority
        log.warning(
            "the device's certificate authority was valid only from %s to %s, so its dates have "
            "been renewed. A phone that now warns of the page must install the certificate again.",
            *(date.date() for date in dates),
        )
        return _save(path, _signed_authority(authority.key, old.subject))

    def context(self) -> ssl.SSLContext:
        """With the kept certificate, or a new one if that has the wrong names or dates."""
        wanted, now = self._subjects(), self._now()
        if not (self._server and _serves(self._server.certificate, wanted, self.authority, now)):
            self._server = _save(self._file, _new_server(wanted, self.authority, now))
            self._context = None
        self._context = self._context or _context(self._file, None)
        return self._context

    def before_handshake(self, connection: ssl.SSLSocket | ssl.SSLObject, *_: object) -> None:
        try:
            connection.context = self.context()
        except OSError as error:
            if not self._warned:
                self._warned = True
                log.warning("cannot renew the certificate %s: %s", self._file, error.strerror)

    def _now(self) -> datetime.datetime:
        """If the clock is not set, the latest date that is known to have come."""
        now = datetime.datetime.now(_UTC)
        if now >= _EARLIEST_TRUE_DATE:
            return now
        installed = datetime.datetime.fromtimestamp(Path(__file__).stat().st_mtime, _UTC)
        signed = self._server.certificate.not_valid_before_utc if self._server else now
        return max(_EARLIEST_TRUE_DATE, installed, signed + _CLOCK_SLACK)


def _context(certificate: Path, key: Path | None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key, password="")  # With None, OpenSSL would prompt.
    return context


def _subjects(addresses: Iterable[str], names: Iterable[str]) -> list[x509.GeneralName]:
    """Those that the authority may sign for. One name outside them would spoil the others."""
    numbers = map(ipaddress.IPv4Address, dict.fromkeys([LOOPBACK, *addresses]))
    own = socket.gethostname().partition(".")[0]
    hosts = dict.fromkeys(name.lower() for name in ("localhost", f"{own}.local", *names))
    suffixes = tuple(f".{name}" for name in _LOCAL_NAMES)
    return [
        *(x509.DNSName(h) for h in hosts if h.isascii() and f".{h}".endswith(suffixes)),
        *(x509.IPAddress(n) for n in numbers if any(n in net for net in _LOCAL_NETWORKS)),
    ]


def _is_valid(certificate: x509.Certificate, now: datetime.datetime) -> bool:
    """Whether it has begun, and is not about to end."""
    last = certificate.not_valid_after_utc - datetime.timedelta(_RENEW_DAYS)
    return certificate.not_valid_before_utc <= now < last


def _serves(
    server: x509.Certificate,
    wanted: Sequence[x509.GeneralName],
    authority: _Identity,
    now: datetime.datetime,
) -> bool:
    covered = server.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    return (
        server.issuer == authority.certificate.subject
        and _is_valid(server, now)
        and all(subject in covered for subject in wanted)
    )


def _signed_authority(key: ec.EllipticCurvePrivateKey, name: x509.Name) -> _Identity:
    permitted = [*map(x509.DNSName, _LOCAL_NAMES), *map(x509.IPAddress, _LOCAL_NETWORKS)]
    certificate = (
        _draft(name, name, key, *_AUTHORITY_DATES)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(_usage(signs_certificates=True), critical=True)
        .add_extension(x509.NameConstraints(permitted, None), critical=True)
    )
    return _Identity(key, certificate.sign(key, hashes.SHA256()))


def _new_server(
    subjects: Sequence[x509.GeneralName], authority: _Identity, now: datetime.datetime
) -> _Identity:
    key, start = ec.generate_private_key(ec.SECP256R1()), now - _CLOCK_SLACK
    end = start + datetime.timedelta(_SERVER_DAYS)
    signer = x509.AuthorityKeyIdentifier.from_issuer_public_key(authority.key.public_key())
    certificate = (
        _draft(_name("lipedge page"), authority.certificate.subject, key, start, end)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(_usage(signs_certificates=False), critical=True)
        .add_extension(x509.SubjectAlternativeName(subjects), critical=False)
        .add_extension(signer, critical=False)
    )
    return _Identity(key, certificate.sign(authority.key, hashes.SHA256()))


def _draft(
    subject: x509.Name,
    issuer: x509.Name,
    key: ec.EllipticCurvePrivateKey,
    start: datetime.datetime,
    end: datetime.datetime,
) -> x509.CertificateBuilder:
    return (
        x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), start, end
        )
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _usage(*, signs_certificates: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=not signs_certificates,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=signs_certificates,
        crl_sign=signs_certificates,
        encipher_only=False,
        decipher_only=False,
    )


def _load(path: Path) -> _Identity | None:
    if not path.exists():
        return None
    data = path.read_bytes()
    try:
        key = serialization.load_pem_private_key(data, None)
        certificate = x509.load_pem_x509_certificate(data)
    except (ValueError, TypeError) as error:
        raise ServeError(f"{path} is damaged. Delete it to get a new one.") from error
    if not isinstance(key, ec.EllipticCurvePrivateKey):
        raise ServeError(f"lipedge did not make {path}. Move it, and name it with --cert.")
    return _Identity(key, certificate)


def _save(path: Path, identity: _Identity) -> _Identity:
    pem = serialization.Encoding.PEM
    key = identity.key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:  # mode 600
        draft.write(identity.certificate.public_bytes(pem) + key)
    Path(draft.name).replace(path)
    return identity
