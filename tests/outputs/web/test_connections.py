import socket
from contextlib import ExitStack, suppress

import pytest

from lipedge.outputs.web import connections
from tests.outputs.web.test_guard import TOKEN, get, listen, serving
from tests.waiting import PATIENCE

STALLS = {
    "nothing": b"",
    "half a request": b"GET / HTTP/1.1\r\nHost: loc",
    "half a second request": b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\nGET",
    "half a body": b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\nhalf",
    "half a TLS handshake": b"\x16\x03\x01",
}


def stall(server, data):
    client = socket.create_connection(("127.0.0.1", server.port), PATIENCE)
    client.sendall(data)
    return client


def wait_until_closed(client):
    with suppress(ConnectionResetError):
        while client.recv(4096):
            pass


@pytest.mark.parametrize("lan", [False, True])
def test_idle_connections_are_closed_and_a_quiet_websocket_is_not(lan, monkeypatch, caplog):
    monkeypatch.setattr(connections, "IDLE_SECONDS", 2.0)
    with serving(lan=lan, token=TOKEN) as server, ExitStack() as clients:
        page = clients.enter_context(listen(server, f"?token={TOKEN}"))
        for client in [clients.enter_context(stall(server, data)) for data in STALLS.values()]:
            wait_until_closed(client)
        assert page.ping().wait(PATIENCE)
    assert not caplog.text


@pytest.mark.parametrize("kind", ["nothing", "half a request", "half a second request"])
def test_the_page_is_served_at_once_beside_hundreds_of_idle_connections(kind, monkeypatch):
    monkeypatch.setattr(connections, "IDLE_SECONDS", 10 * PATIENCE)
    with serving() as server, ExitStack() as clients:
        page = clients.enter_context(listen(server))
        oldest, *_ = (clients.enter_context(stall(server, STALLS[kind])) for _ in range(300))
        assert get(server).status == 200
        wait_until_closed(oldest)
        assert page.ping().wait(PATIENCE)
