"""An HTTP and HTTPS server on a thread of its own, so that no client can hold up a frame."""

import asyncio
import logging
import mimetypes
import threading
from collections.abc import Sequence
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from lipedge.outputs.web.address import LOOPBACK, Address, lan_addresses
from lipedge.outputs.web.certificate import Tls, certificate_folder, device_tls, users_tls
from lipedge.outputs.web.connections import MAX_IDLE, Connections
from lipedge.outputs.web.guard import MAX_SOCKETS, Guard
from lipedge.sources.browser import MAX_FRAME_BYTES

log = logging.getLogger(__name__)

STATIC = Path(__file__).parent / "static"

_PING_SECONDS = 10.0  # A client that stops answering gives up its place after two of these.
_CLOSE_SECONDS = 2.0

# Browsers refuse a module of another type, and some systems' tables say text/plain.
mimetypes.add_type("text/javascript", ".js")


def _is_not_a_cancellation(record: logging.LogRecord) -> bool:
    """Ctrl-C cancels the requests under way, and uvicorn would print a traceback for each."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))


logging.getLogger("uvicorn.error").addFilter(_is_not_a_cancellation)


class Server:
    """Serves `routes` and the page's files, behind the guard, while it is entered."""

    def __init__(self, routes: Sequence[BaseRoute], address: Address) -> None:
        self.lan = address.lan
        self._token = address.required_token()
        self.tls = _tls_for(address)
        own_routes = [
            Route("/lipedge.crt", self._send_authority),
            Route("/other-scheme", self._switch_scheme),
            Route("/manifest.json", self._send_manifest),
            Mount("/static", StaticFiles(directory=STATIC)),
        ]
        guard = Guard(
            Starlette(routes=[*routes, *own_routes]),
            token=address.accepted_token(),
            own_account_free=self._token is None,
            lan=address.lan,
            hosts=[*address.hosts, *(self.tls.hosts if self.tls else ())],
        )
        self._connections = Connections(guard)
        config = uvicorn.Config(
            self._connections,
            ws="websockets-sansio",
            ws_max_size=MAX_FRAME_BYTES,
            ws_per_message_deflate=False,  # It would compress each event once for each client.
            ws_ping_interval=_PING_SECONDS,
            ws_ping_timeout=_PING_SECONDS,
            limit_concurrency=MAX_IDLE + 2 * MAX_SOCKETS,
            lifespan="off",
            proxy_headers=False,
            server_header=False,
            log_config=None,
            log_level="error",  # Lower levels print addresses, which may hold the token.
            access_log=False,
        )
        self._uvicorn = uvicorn.Server(config)
        self._listener = address.listen()
        self.port: int = self._listener.getsockname()[1]
        self._thread = threading.Thread(target=self._run, name="lipedge-page", daemon=True)

    @property
    def urls(self) -> list[str]:
        """Where to open the page, token included. The first is the likeliest to suit a phone.

        The last is on this machine, where browsers take plain HTTP for secure.
        """
        named = self.tls.hosts if self.tls and self.lan else ()
        hosts = dict.fromkeys([*named, *(lan_addresses() if self.lan else ())])
        origins = [*(f"http{'s' if self.tls else ''}://{h}" for h in hosts), f"http://{LOOPBACK}"]
        return [f"{origin}:{self.port}/{self._query}" for origin in origins]

    @property
    def _query(self) -> str:
        return f"?token={self._token}" if self._token else ""

    def __enter__(self) -> "Server":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._uvicorn.force_exit = True  # Close each connection, but wait for no client.
        self._uvicorn.should_exit = True
        self._thread.join(_CLOSE_SECONDS)
        self._listener.close()

    def _run(self) -> None:
        loop, tls = asyncio.SelectorEventLoop(), self.tls.context if self.tls else None
        self._uvicorn.config.load()
        accepting = loop.create_task(
            self._connections.accept_forever(self._listener, tls, self._http)
        )
        loop.run_until_complete(self._uvicorn.serve(sockets=[]))
        left = {accepting, *asyncio.all_tasks(loop)}
        for task in left:
            task.cancel()
        loop.run_until_complete(asyncio.wait(left))
        self._connections.close_all()
        loop.close()

    def _http(self) -> asyncio.Protocol:
        """What uvicorn makes for a connection that it has accepted itself."""
        config, state = self._uvicorn.config, self._uvicorn.server_state
        return config.http_protocol_class(config=config, server_state=state, app_state={})  # type: ignore[call-arg]

    def _send_authority(self, _: Request) -> Response:
        if self.tls is None or self.tls.authority is None:
            return PlainTextResponse("This device has no certificate of its own in use.\n", 404)
        return Response(self.tls.authority, media_type="application/x-x509-ca-cert")

    def _send_manifest(self, _: Request) -> Response:
        """For the home screen. It has the token, since an app may not get the cookies."""
        icons = [
            {
                "src": f"/static/icon-{side}.png",
                "sizes": f"{side}x{side}",
                "purpose": "any maskable",
            }
            for side in (192, 512)
        ]
        manifest = {
            "id": "/",
            "name": "lipedge",
            "start_url": f"/{self._query}",
            "display": "standalone",
            "background_color": "#f4f5f2",
            "icons": icons,
        }
        return JSONResponse(manifest, headers={"cache-control": "no-store"})

    def _switch_scheme(self, request: Request) -> Response:
        """Each scheme has its own cookie, so the token is handed over in the address."""
        if request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            return PlainTextResponse("Other sites may not use lipedge.\n", 403)
        if self.tls is None:
            return PlainTextResponse("For HTTPS, run lipedge with --lan, or with --cert.\n", 404)
        scheme = "http" if request.url.is_secure else "https"
        return RedirectResponse(f"{scheme}://{request.url.netloc}/{self._query}")


def _tls_for(address: Address) -> Tls | None:
    if address.certificate is not None:
        return users_tls(address.certificate, address.key, lan_addresses())
    if not address.lan:
        return None
    try:
        return device_tls(certificate_folder(), lan_addresses, address.hosts)
    except OSError as error:
        log.warning(
            "there is no HTTPS, since no certificate can be kept in %s: %s. Give one with --cert.",
            certificate_folder(),
            error.strerror,
        )
        return None
