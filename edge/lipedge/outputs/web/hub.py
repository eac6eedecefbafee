"""Hands messages from the reading thread to WebSocket clients, and never waits for one."""

import asyncio
import dataclasses
import json
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect

from lipedge.core.errors import LipedgeError
from lipedge.outputs.web.guard import without_folders

BACKLOG = 1024  # messages that a client may fall behind before it is cut off
_GOING_AWAY = 1001  # the close code that a browser sends when it leaves a page
_TOO_BIG = 1009
MAX_MESSAGE_BYTES = 4096  # from a client that has nothing to ask
MAX_REQUEST_BYTES = 32768

Fields = dict[str, Any]
# A request whose result is a task is answered when that ends. Later ones do not wait for it.
Answer = Callable[[Fields], Awaitable[object]]


class _Client:
    def __init__(self) -> None:
        self.outbox: deque[str] = deque()
        self.wake = asyncio.Event()
        self.overrun = asyncio.Event()
        self.pending: set[asyncio.Task[None]] = set()  # requests that are answered later

    def post(self, text: str) -> None:
        if len(self.outbox) >= BACKLOG:
            self.overrun.set()
        else:
            self.outbox.append(text)
            self.wake.set()


class Hub:
    """A new client first gets the latest message of each `sticky` type.

    One that connects with `?after=ID` also gets the utterances of `history(ID)`, marked `replayed`.
    Nobody gets old utterances unasked, because a program would act on them.
    """

    def __init__(
        self,
        sticky: Collection[str] = (),
        history: Callable[[str], Sequence[Mapping[str, object]]] = lambda after: (),
    ) -> None:
        self._sticky = sticky
        self._latest: dict[object, str] = {}
        self._history = history
        # Replaced, never changed, so that a new client does not get a sticky message twice.
        self._clients: tuple[_Client, ...] = ()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()  # never held across a wait

    @property
    def clients(self) -> int:
        return len(self._clients)

    def publish(self, message: Mapping[str, object]) -> None:
        """From any thread. It costs the same whatever the number and the health of the clients."""
        text = json.dumps(message)
        with self._lock:
            if message["type"] in self._sticky:
                self._latest[message["type"]] = text
            if self._clients and self._loop:
                with suppress(RuntimeError):  # The server has just stopped.
                    self._loop.call_soon_threadsafe(_post_to_all, self._clients, text)

    async def serve(
        self,
        websocket: WebSocket,
        answer: Answer | None = None,
        greeting: Callable[[], Fields] | None = None,
    ) -> bool:
        """Serve a client until it goes. `answer` gets its requests, one at a time and in order.

        Return whether its page was closed, as against its connection lost.
        """
        client = self._join(websocket.query_params.get("after"))
        tasks: list[asyncio.Task[Any]] = []
        try:
            if greeting is not None:  # Made after joining, so that no change is missed.
                client.post(json.dumps(greeting()))
            await websocket.accept()
            jobs = _write(websocket, client), _read(websocket, client, answer)
            tasks += map(asyncio.create_task, (*jobs, client.overrun.wait()))
            ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            return _GOING_AWAY in [task.result() for task in ended]
        finally:
            with self._lock:
                self._clients = tuple(other for other in self._clients if other is not client)
            for task in tasks:
                task.cancel()

    def _join(self, after: str | None) -> _Client:
        client = _Client()
        with self._lock:
            self._loop = asyncio.get_running_loop()
            self._clients += (client,)
            latest = list(self._latest.values())
        if after is not None:
            for utterance in self._history(after):
                client.post(json.dumps({**utterance, "replayed": True}))
        for text in latest:
            client.post(text)
        return client


def _post_to_all(clients: tuple[_Client, ...], text: str) -> None:
    for client in clients:
        client.post(text)


async def _write(websocket: WebSocket, client: _Client) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):  # the latter for a socket already closed
        while await client.wake.wait():
            client.wake.clear()
            while client.outbox:
                await websocket.send_text(client.outbox.popleft())


async def _read(websocket: WebSocket, client: _Client, answer: Answer | None) -> int | None:
    """Return the close code."""
    limit = MAX_MESSAGE_BYTES if answer is None else MAX_REQUEST_BYTES
    while (message := await websocket.receive())["type"] == "websocket.receive":
        text = message.get("text") or ""
        if len(message.get("bytes") or text.encode()) > limit:
            await websocket.close(_TOO_BIG)
            return _TOO_BIG
        if answer is not None:
            await _answer(text, client, answer)
    return message.get("code")


async def _answer(text: str, client: _Client, answer: Answer) -> None:
    try:
        request = json.loads(text)
    except (ValueError, RecursionError):
        request = None
    if isinstance(request, dict):
        await _reply(client, request.pop("id", None), answer(request))
    else:
        _post_reply(client, None, {"error": "a request is a JSON object"})


async def _reply(client: _Client, request_id: object, work: Awaitable[object]) -> None:
    try:
        result = await work
    except (LipedgeError, OSError) as error:
        _post_reply(client, request_id, {"error": without_folders(error)})
        return
    if isinstance(result, asyncio.Task):
        client.pending.add(later := asyncio.create_task(_reply(client, request_id, result)))
        later.add_done_callback(client.pending.discard)
    else:
        _post_reply(client, request_id, {"result": result})


def _post_reply(client: _Client, request_id: object, outcome: Fields) -> None:
    """It goes behind the messages that the request itself has published."""
    text = json.dumps({"type": "reply", "id": request_id, **outcome}, default=dataclasses.asdict)
    asyncio.get_running_loop().call_soon(client.post, text)
