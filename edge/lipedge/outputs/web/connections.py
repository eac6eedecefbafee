"""Accepts connections, HTTP and HTTPS on one port, and closes those that stay idle.

uvicorn waits for a request without limit, so silent clients could otherwise take every place.
"""

import asyncio
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from starlette.types import ASGIApp, Receive, Scope, Send

IDLE_SECONDS = 10.0  # for a whole request to arrive, after connecting or after the last response
MAX_IDLE = 128  # connections; one more closes the oldest

_TLS_HANDSHAKE = b"\x16"  # the first byte of TLS, with which no HTTP method starts

_Peer = tuple[str, int]


@dataclass(slots=True)
class _Connection:
    socket: socket.socket
    requests: int = 0  # under way; an open WebSocket is one


class Connections:
    """An ASGI wrapper, by which it learns which connections are in use."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._open: dict[_Peer, _Connection] = {}
        self._idle: dict[_Peer, asyncio.TimerHandle] = {}  # oldest first

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (connection := self._open.get(peer := scope["client"])) is None:  # closed meanwhile
            return await self._app(scope, receive, send)
        self._stop_timer(peer)
        connection.requests += 1
        try:
            await self._app(scope, receive, send)
        finally:
            connection.requests -= 1
            if not connection.requests and self._open.get(peer) is connection:
                self._start_timer(peer)

    async def accept_forever(
        self,
        listener: socket.socket,
        tls: ssl.SSLContext | None,
        protocol: Callable[[], asyncio.Protocol],
    ) -> None:
        """Needs a selector event loop: Windows's default one cannot wait without reading."""
        loop = asyncio.get_running_loop()
        starting: set[asyncio.Task[None]] = set()  # The loop keeps no task alive.
        listener.setblocking(False)
        while True:
            try:
                accepted, peer = await loop.sock_accept(listener)
            except OSError:  # The client has hung up already, or there are too many open files.
                await asyncio.sleep(0.1)
                continue
            self._open[peer] = _Connection(accepted)
            self._start_timer(peer)
            starting.add(task := asyncio.create_task(_hand_over(accepted, tls, protocol)))
            task.add_done_callback(starting.discard)
            await asyncio.sleep(0)  # In a burst, the earlier connections are served meanwhile.

    def close_all(self) -> None:
        """A browser would otherwise send its next request down one that nothing reads."""
        for peer in list(self._open):
            self._close(peer)

    def _start_timer(self, peer: _Peer) -> None:
        self._stop_timer(peer)
        self._idle[peer] = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._close, peer)
        if len(self._idle) > MAX_IDLE:
            self._close(next(iter(self._idle)))

    def _stop_timer(self, peer: _Peer) -> None:
        if timer := self._idle.pop(peer, None):
            timer.cancel()

    def _close(self, peer: _Peer) -> None:
        """Whatever reads the socket, before, during or after TLS, sees it end and closes it."""
        self._stop_timer(peer)
        with suppress(OSError):  # It is closed already.
            self._open.pop(peer).socket.shutdown(socket.SHUT_RDWR)


async def _hand_over(
    accepted: socket.socket, tls: ssl.SSLContext | None, protocol: Callable[[], asyncio.Protocol]
) -> None:
    loop = asyncio.get_running_loop()
    with suppress(
        OSError
    ):  # A browser breaks off the handshake each time that it shows its warning.
        try:
            secure = tls is not None and await _first_byte(accepted) == _TLS_HANDSHAKE
        except BaseException:
            accepted.close()
            raise
        await loop.connect_accepted_socket(protocol, accepted, ssl=tls if secure else None)


async def _first_byte(accepted: socket.socket) -> bytes:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(accepted, readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(accepted)
    return accepted.recv(1, socket.MSG_PEEK)
