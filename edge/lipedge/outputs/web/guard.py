"""Decides who gets in, and what an error may tell them. Every request passes here first."""

import ipaddress
import os
import re
import secrets
import socket
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_SOCKETS = 64  # A page uses two, for text and for the preview, and a third as the camera.

_NO_SPEECH = ("/health", "/metrics")  # open to a monitor that has an account of its own
# The same in every installation. The page that asks for the token needs them, and a phone fetches
# a home screen's icon without its cookies.
_PUBLIC = re.compile(r"/static/(style/(base|plain)\.css|logo\.svg|icon-\d+\.png)")
_REFUSAL_PAGE = Path(__file__).with_name("refused.html")
# The folders of an absolute path. A name may hold spaces, but it does not go on after a file's.
_FOLDERS = re.compile(r"""(?<![^\s'"(])(?:[A-Za-z]:)?[/\\](?:(?:(?!\.\w+\s)[^/\\:\n])+[/\\])+""")
_ADD_TOKEN = (
    "Add ?token=TOKEN to the address, with the token from the file ~/.local/state/lipedge/token "
    "of the account that runs lipedge."
)
_YEAR = 365 * 24 * 3600
_HOST = re.compile(r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9._-]+))(?::\d{1,5})?")
_HEADERS = {
    # The page can load nothing from elsewhere, run no script in a phrase, and sit in no frame.
    "content-security-policy": (
        "default-src 'self'; img-src 'self' data:; media-src 'self' blob:; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
}
# A proxy connects from this machine, often as root, on behalf of anyone.
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip", "via")

_Address = tuple[str, int]


class Guard:
    """With `own_account_free`, the user's own programs on this machine need no token."""

    def __init__(
        self,
        app: ASGIApp,
        *,
        token: str | None,
        own_account_free: bool,
        lan: bool,
        hosts: Iterable[str],
    ) -> None:
        self._own_account_free = own_account_free
        self._app = app
        self._token = token
        self._lan = lan
        own = socket.gethostname()
        # A name may be given as it stands in an address, with a scheme or a port.
        given = (host.rpartition("//")[2].partition("/")[0].partition(":")[0] for host in hosts)
        names = ["localhost", *given, *([own, f"{own}.local"] if lan else [])]
        self._names = {name.lower() for name in names}
        self._sockets = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        refusal = self._refusal(request)
        if scope["type"] == "http":
            app = _explain(request, *refusal) if refusal else self._app
            await app(scope, receive, self._adding_headers(request, send))
        elif refusal or self._sockets >= MAX_SOCKETS:
            # A bare 403. The uvicorn releases for Python 3.10 mishandle one with a reason.
            await send({"type": "websocket.close"})
        else:
            self._sockets += 1
            try:
                await self._app(scope, receive, send)
            finally:
                self._sockets -= 1

    def _refusal(self, request: HTTPConnection) -> tuple[int, str] | None:
        host = request.headers.get("host", "").lower()
        parts = _HOST.fullmatch(host)
        if parts is None or not self._is_ours(name := parts["v6"] or parts["name"]):
            return 403, "Not a name of this device. Use its address, or add --allow-host NAME."
        origin = request.headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return 403, "Other sites may not use lipedge."
        if not self._has_token(request) and not _PUBLIC.fullmatch(request.scope["path"]):
            if not self._own_account_free:
                return 401, "Scan the QR code that lipedge printed, or open the address beside it."
            if not _is_loopback(name) or any(each in request.headers for each in _PROXY_HEADERS):
                return 401, f"Under this name, or through a proxy, a token is needed. {_ADD_TOKEN}"
            client, server = request.scope["client"], request.scope["server"]
            if request.scope["path"] not in _NO_SPEECH and not is_own_account(client, server):
                return 401, f"lipedge runs under another account. {_ADD_TOKEN}"
        return None

    def _is_ours(self, name: str) -> bool:
        """A stranger can point a name of theirs at this device, but not a numeric address."""
        try:
            return ipaddress.ip_address(name).is_loopback or self._lan
        except ValueError:
            return name in self._names

    def _has_token(self, request: HTTPConnection) -> bool:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        return (
            self._is_token(request.query_params.get("token"))
            or self._is_token(request.cookies.get(_cookie_name(request)))
            or (scheme.lower() == "bearer" and self._is_token(bearer))
        )

    def _is_token(self, offered: str | None) -> bool:
        if self._token is None or offered is None:
            return False
        return secrets.compare_digest(offered.encode(), self._token.encode())

    def _adding_headers(self, request: HTTPConnection, send: Send) -> Send:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                # After an upgrade, old scripts must not meet the new server.
                headers.setdefault("cache-control", "no-cache")
                if self._is_token(request.query_params.get("token")):
                    # Lax, because the first visit comes from another app: the QR scanner.
                    headers["set-cookie"] = (
                        f"{_cookie_name(request)}={self._token}; "
                        f"Path=/; Max-Age={_YEAR}; HttpOnly; SameSite=Lax"
                        + "; Secure"
                        * _is_secure(request)
                    )
            await send(message)

        return with_headers


def _is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


def without_folders(error: object) -> str:
    """An error's message for a page. The device's folders would only puzzle, and name its user."""
    return _FOLDERS.sub("", str(error))


def _explain(request: HTTPConnection, status: int, reason: str) -> Response:
    if "text/html" not in request.headers.get("accept", ""):
        return PlainTextResponse(reason + "\n", status)
    if status == 401:
        return HTMLResponse(_REFUSAL_PAGE.read_text(encoding="utf-8"), status)
    # Under a name that is not ours, the browser would be refused the styles too.
    head = '<!doctype html><meta name="viewport" content="width=device-width">'
    return HTMLResponse(f"{head}<title>lipedge</title><h2>{reason}</h2>", status)


def _cookie_name(request: HTTPConnection) -> str:
    """Cookies ignore ports, and one device may run two readers.

    A browser lets no plain page replace a secure cookie, so each scheme has its own.
    """
    return f"lipedge-{request.scope['server'][1]}" + "-secure" * _is_secure(request)


def _is_secure(request: HTTPConnection) -> bool:
    return request.scope["scheme"] in ("https", "wss")


def is_own_account(client: _Address | None, server: _Address) -> bool:
    """Whether this user's program is at the other end of a loopback connection.

    Root counts too, since it can read the token anyway.
    """
    if client is None:
        return False
    if sys.platform == "linux":
        owner = _linux_owner(client, server)
        return owner is not None and (owner in (os.geteuid(), 0) or _shares_the_service(owner))
    return _among_own_processes(client, server)


def _shares_the_service(uid: int) -> bool:
    """The installed service runs in the group `lipedge`, whose members may use it."""
    import grp
    import pwd

    with suppress(KeyError):
        group = grp.getgrgid(os.getegid())
        return group.gr_name == "lipedge" and pwd.getpwuid(uid).pw_name in group.gr_mem
    return False


def _linux_owner(client: _Address, server: _Address) -> int | None:
    """See proc_net(5). A socket that has been closed is listed as root's, with no inode."""
    ends = _as_listed(client), _as_listed(server)
    for table, prefix in (("tcp", ""), ("tcp6", "0" * 16 + _hexadecimal(b"\0\0\xff\xff"))):
        with suppress(OSError), Path("/proc/net", table).open(encoding="ascii") as rows:
            for cells in map(str.split, rows):
                if cells[1:3] == [prefix + end for end in ends] and cells[9] != "0":
                    return int(cells[7])
    return None


def _as_listed(address: _Address) -> str:
    return f"{_hexadecimal(socket.inet_aton(address[0]))}:{address[1]:04X}"


def _hexadecimal(word: bytes) -> str:
    return f"{int.from_bytes(word, sys.byteorder):08X}"


def _among_own_processes(client: _Address, server: _Address) -> bool:
    import psutil

    user = psutil.Process().username()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.username() == user and any(
                (each.laddr, each.raddr) == (tuple(client), tuple(server))
                for each in process.net_connections("tcp4")
            ):
                return True
    return False
