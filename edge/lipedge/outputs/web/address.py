"""Where the server listens, the addresses at which a phone may reach it, and its token."""

import errno
import ipaddress
import os
import re
import secrets
import socket
from dataclasses import dataclass, field
from pathlib import Path

import ifaddr
import platformdirs

from lipedge.core.errors import LipedgeError

DEFAULT_PORT = 8765
LOOPBACK = "127.0.0.1"

_STALLED_MS = 20_000
_TOKEN = re.compile(r"[A-Za-z0-9_-]{16,128}")
# Containers, virtual machines, tunnels and a Jetson's USB bridge: a phone is seldom behind them.
_VIRTUAL_NAME = re.compile(
    r"docker|br-|veth|virbr|l4tbr|tun|tap|utun|wg|zt|tailscale|vmnet|vboxnet|lx[cd]br|podman|cni"
)
# On Windows the name is a GUID, and the driver's description says what the adapter is.
_VIRTUAL_DESCRIPTION = re.compile(
    r"virtual|hyper-v|vmware|vpn|\btap\b|tunnel|wintun|wireguard|tailscale|zerotier|loopback"
    r"|bluetooth|anyconnect|fortinet|pangp",
    re.IGNORECASE,
)
# Windows serves its own hotspot, which a phone does join, from a virtual adapter at this address.
_WINDOWS_HOTSPOT = "192.168.137.1"


class ServeError(LipedgeError):
    """The page cannot be served."""


@dataclass(frozen=True, slots=True)
class Address:
    port: int | None = None  # None: the usual one, or any other if that is taken
    lan: bool = False
    token: str | None = field(default=None, repr=False)  # None: the device's own, on the LAN only
    hosts: tuple[str, ...] = ()  # further names by which the device may be asked for
    certificate: Path | None = None  # None: the device's own, on the LAN only
    key: Path | None = None  # None: it is in the certificate's file

    def listen(self) -> socket.socket:
        host = "" if self.lan else LOOPBACK
        port = DEFAULT_PORT if self.port is None else self.port
        try:
            listener = socket.create_server((host, port))
        except OSError as error:
            if self.port is not None or error.errno != errno.EADDRINUSE:
                cause = os.strerror(error.errno or 0).lower()
                raise ServeError(
                    f"cannot serve on port {port}: {cause}. Choose another with --port."
                ) from error
            listener = socket.create_server((host, 0))
        # Connections inherit these. Without the first, an event waits 40 ms behind the one before.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # The usual megabytes would hold a minute of old pictures for a slow phone.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 32 * 1024)
        if hasattr(socket, "TCP_USER_TIMEOUT"):  # Linux
            # A connection cannot be closed while it has unread data, so pings alone do not end it.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _STALLED_MS)
        return listener

    def required_token(self) -> str | None:
        if self.token is None:
            return _device_token(token_file()) if self.lan else None
        if not _TOKEN.fullmatch(self.token):
            raise ServeError("a token is 16 to 128 letters, digits, - or _. Choose another.")
        return self.token

    def accepted_token(self) -> str | None:
        """Other accounts need one on loopback too. With a read-only home, none of them gets in."""
        if (token := self.required_token()) is not None:
            return token
        try:
            return _device_token(token_file())
        except (OSError, ServeError):
            return None


def token_file() -> Path:
    return platformdirs.user_state_path("lipedge") / "token"


def _device_token(path: Path) -> str:
    """Kept between runs, so that a phone finds its way back after a restart."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
        token = file.read().strip().decode("latin-1")
        if not token:
            token = secrets.token_urlsafe(18)
            file.write(token.encode())
    if not _TOKEN.fullmatch(token):
        raise ServeError(f"{path} does not hold a token. Delete it to get a new one.")
    return token


def lan_addresses() -> list[str]:
    """The device's IPv4 addresses, with the one that a phone most likely shares first."""
    ranked = [
        (address.is_link_local, _is_virtual(adapter, address), str(address))
        for adapter in ifaddr.get_adapters()
        for address in (ipaddress.IPv4Address(ip.ip) for ip in adapter.ips if ip.is_IPv4)
        if not address.is_loopback
    ]
    # Where a virtual switch carries the real network, its address is the one that does not end
    # in 1: a private switch has this machine as its gateway.
    ranked.sort(key=lambda entry: (entry[0], entry[1], entry[1] and entry[2].endswith(".1")))
    return [address for *_, address in ranked]


def _is_virtual(adapter: ifaddr.Adapter, address: ipaddress.IPv4Address) -> bool:
    return str(address) != _WINDOWS_HOTSPOT and bool(
        _VIRTUAL_NAME.match(adapter.name) or _VIRTUAL_DESCRIPTION.search(adapter.nice_name)
    )
