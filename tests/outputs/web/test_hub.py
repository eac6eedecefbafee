import asyncio
import json
import socket
from contextlib import ExitStack

import pytest
from starlette.routing import Route, WebSocketRoute
from websockets.sync.client import connect

from lipedge.core.errors import LipedgeError
from lipedge.outputs.web import hub as hub_module
from lipedge.outputs.web.address import Address
from lipedge.outputs.web.hub import Hub
from lipedge.outputs.web.server import Server
from tests.waiting import PATIENCE, until


@pytest.fixture
def hub():
    return Hub(
        ["state"], lambda after: [{"type": "utterance", "id": c} for c in "abc" if c > after]
    )


@pytest.fixture
def listen(hub):
    async def answer(request):
        if request["do"] == "fail":
            raise LipedgeError("it cannot be done")
        return {"did": request["do"]}

    async def serve(websocket):
        await hub.serve(websocket, answer)

    with Server([WebSocketRoute("/", serve)], Address(port=0)) as server:

        def listen(query="", **options):
            sock = socket.create_connection(("127.0.0.1", server.port))
            return connect(f"ws://127.0.0.1:{server.port}/{query}", sock=sock, **options)

        yield listen


def receive(client):
    return json.loads(client.recv(timeout=PATIENCE))


@pytest.mark.parametrize(
    ("query", "replayed"),
    [("", ""), ("?after=", "abc"), ("?after=a", "bc"), ("?after=c", "")],
)
def test_old_utterances_come_only_when_asked_for_and_are_marked(hub, listen, query, replayed):
    for name in "abc":
        hub.publish({"type": "utterance", "id": name})
        hub.publish({"type": "state", "state": name})
    with listen(query) as client:
        for name in replayed:
            assert receive(client) == {"type": "utterance", "id": name, "replayed": True}
        assert receive(client) == {"type": "state", "state": "c"}
        hub.publish({"type": "utterance", "id": "d"})
        assert receive(client) == {"type": "utterance", "id": "d"}


def test_stalled_client_is_cut_off_and_the_others_miss_nothing(hub, listen, monkeypatch):
    monkeypatch.setattr(hub_module, "BACKLOG", 8)
    with listen() as healthy, listen(max_queue=1, close_timeout=0):
        until(lambda: hub.clients == 2)
        for number in range(2000):
            hub.publish({"type": "partial", "number": number, "best": "x" * 100_000})
            assert receive(healthy)["number"] == number
            if hub.clients == 1:
                break
        assert hub.clients == 1


def test_requests_are_answered_in_order_and_bad_ones_get_an_error(listen):
    with listen() as client:
        for text in ('{"do": "a", "id": 1}', '{"do": "fail", "id": 2}', "[", b"\0", "[" * 4000):
            client.send(text)
        assert receive(client) == {"type": "reply", "id": 1, "result": {"did": "a"}}
        assert receive(client) == {"type": "reply", "id": 2, "error": "it cannot be done"}
        assert all("JSON object" in receive(client)["error"] for _ in range(3))


def test_stopping_with_requests_under_way_logs_nothing(caplog):
    waiting = []

    async def wait_forever(connection):
        waiting.append(connection)
        await asyncio.Event().wait()

    routes = [Route("/", wait_forever), WebSocketRoute("/", wait_forever)]
    upgrade = (
        b"Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
        b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
    )
    with ExitStack() as clients, Server(routes, Address(port=0)) as server:
        for headers in (b"", upgrade):
            client = clients.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            client.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n" + headers + b"\r\n")
        until(lambda: len(waiting) == 2)
    assert caplog.text == ""
