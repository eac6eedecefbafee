import os
import socket
import subprocess
import sys

import pytest
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from lipedge.outputs.web import guard
from lipedge.outputs.web.address import Address, token_file
from lipedge.outputs.web.server import Server

NOBODY = 65534
# It becomes the other account once it has loaded, since that may not read Python's own files.
GET = """
import encodings.idna, http.client, os, sys
os.setuid(int(sys.argv[1]))
for path in sys.argv[3:]:
    connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[2]))
    connection.request("GET", path)
    print(connection.getresponse().status)
"""


@pytest.fixture
def connection():
    server = socket.create_server(("127.0.0.1", 0))
    with server, socket.create_connection(server.getsockname()) as client:
        yield client, server.getsockname()


@pytest.fixture
def server():
    routes = [Route(path, lambda _: PlainTextResponse("hi")) for path in ("/events", "/health")]
    with Server(routes, Address(port=0)) as server:
        yield server


def statuses(server, uid, *paths):
    command = [sys.executable, "-c", GET, str(uid), str(server.port), *paths]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def test_own_connection_is_known_only_while_it_is_open(connection):
    client, server = connection
    address = client.getsockname()
    assert guard.is_own_account(address, server)
    assert not guard.is_own_account(("127.0.0.2", address[1]), server)
    client.close()
    assert not guard.is_own_account(address, server)


def test_other_systems_ask_the_users_own_processes(connection):
    pytest.importorskip("psutil")
    client, server = connection
    assert guard._among_own_processes(client.getsockname(), server)
    assert not guard._among_own_processes(("127.0.0.1", 1), server)


def test_another_owner_needs_the_token_for_all_but_monitoring(server, monkeypatch):
    assert statuses(server, os.getuid(), "/events?after=") == ["200"]
    monkeypatch.setattr(guard, "_linux_owner", lambda *_: NOBODY)
    paths = "/events?after=", "/health", f"/events?token={token_file().read_text()}"
    assert statuses(server, os.getuid(), *paths) == ["401", "200", "200"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can start a program as another account")
def test_a_real_other_account_is_refused(server):
    assert statuses(server, NOBODY, "/events?after=", "/health") == ["401", "200"]
