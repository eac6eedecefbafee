import http.client
import socket
import stat
from contextlib import ExitStack

import pytest
from starlette.responses import PlainTextResponse
from starlette.routing import Route, WebSocketRoute
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from lipedge.outputs.web import address, guard
from lipedge.outputs.web.address import Address, ServeError, token_file
from lipedge.outputs.web.hub import MAX_MESSAGE_BYTES, Hub
from lipedge.outputs.web.server import Server

TOKEN = "a-token-of-some-length"


def serving(**options):
    hub = Hub(sticky=["state"])
    hub.publish({"type": "state"})
    routes = [Route("/", lambda _: PlainTextResponse("hi")), WebSocketRoute("/events", hub.serve)]
    return Server(routes, Address(**{"port": 0} | options))


@pytest.fixture(scope="module")
def local():
    with serving(hosts=("Car.example",)) as server:
        yield server


@pytest.fixture(scope="module")
def lan():
    with serving(lan=True, token=TOKEN) as server:
        yield server


def get(server, path="/", method="GET", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)
    connection.request(method, path, headers=headers)
    response = connection.getresponse()
    response.read()
    connection.close()
    return response


def listen(server, query="", **options):
    return connect(f"ws://127.0.0.1:{server.port}/events{query}", proxy=None, **options)


def refusal(server, query="", **options):
    with pytest.raises(InvalidStatus) as refused:
        listen(server, query, **options)
    return refused.value.response.status_code


def test_only_loopback_is_listened_on_by_default():
    with Address(port=0).listen() as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


@pytest.mark.parametrize(
    ("host", "on_loopback", "on_the_lan"),
    [
        ("localhost:9", 200, 200),
        ("127.0.0.1", 200, 200),
        ("[::1]:9", 200, 200),
        ("192.0.2.7:9", 403, 200),
        ("car.example", 401, 403),
        ("rebound.example:9", 403, 403),
        ("localhost.rebound.example", 403, 403),
        ("127.0.0.1@rebound.example", 403, 403),
        ("", 403, 403),
    ],
)
def test_host_must_be_this_device(local, lan, host, on_loopback, on_the_lan):
    assert get(local, Host=host).status == on_loopback
    assert get(lan, f"/?token={TOKEN}", Host=host).status == on_the_lan


@pytest.mark.parametrize("origin", ["http://other.example", "http://127.0.0.1:1", "null", ""])
def test_another_site_is_refused_even_with_the_token(local, lan, origin, caplog):
    assert get(local, Origin=origin).status == 403
    assert refusal(local, additional_headers={"Origin": origin}) == 403
    assert refusal(lan, f"?token={TOKEN}", additional_headers={"Origin": origin}) == 403
    assert not caplog.text


@pytest.mark.parametrize(
    "headers", [{"Host": "car.example"}, {"X-Forwarded-For": "192.0.2.7"}, {"Via": "1.1 proxy"}]
)
def test_a_client_of_a_proxy_needs_the_token_though_the_proxy_is_ours(headers):
    with serving(hosts=("car.example",)) as server:
        token = token_file().read_text()
        assert get(server).status == 200
        assert [get(server, path, **headers).status for path in ("/", "/health")] == [401, 401]
        assert get(server, f"/?token={token}", **headers).status == 200
        host = headers.pop("Host", "127.0.0.1")
        sock = socket.create_connection(("127.0.0.1", server.port))
        with pytest.raises(InvalidStatus, match="403"):
            connect(f"ws://{host}/events", sock=sock, additional_headers=headers)


@pytest.mark.parametrize("given", ["car.example:8443", "https://Car.example/"])
def test_an_allowed_name_may_be_given_as_in_an_address(given):
    with serving(hosts=(given,)) as server:
        address = f"/?token={token_file().read_text()}"
        assert get(server, address, Host="car.example:8443").status == 200


def test_our_own_page_is_let_in_and_cannot_be_framed(local):
    with listen(local, origin=f"http://127.0.0.1:{local.port}") as client:
        assert "state" in client.recv()
    assert "frame-ancestors 'none'" in get(local).getheader("content-security-policy")
    assert get(local, method="POST").status == 405


@pytest.mark.parametrize("query", ["", "?token=", f"?token={TOKEN}x", "?token=%C3%A9%FF"])
def test_on_the_lan_nothing_is_served_without_the_token(lan, query):
    for path in ("/", "/static/js/link.js", "/missing"):
        assert get(lan, path + query).status == 401
    assert get(lan, "/" + query, Accept="text/html").status == 401
    assert refusal(lan, query) == 403


def test_token_comes_in_the_address_a_cookie_or_a_header(lan):
    cookie = get(lan, f"/?token={TOKEN}").getheader("set-cookie")
    assert "HttpOnly" in cookie
    assert get(lan, Cookie=cookie.split(";")[0]).status == 200
    assert get(lan, Authorization=f"Bearer {TOKEN}").status == 200
    assert get(lan, Authorization="Bearer wrong").status == 401
    assert all(url.endswith(f"?token={TOKEN}") for url in lan.urls)


def test_device_token_is_private_and_outlives_a_restart(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    token = Address(lan=True).required_token()
    assert Address(lan=True).required_token() == token
    assert stat.S_IMODE(token_file().stat().st_mode) == 0o600
    token_file().unlink()
    assert Address(lan=True).required_token() != token


@pytest.mark.parametrize("token", ["", "short", "long enough; but not plain"])
def test_weak_token_is_refused(token):
    with pytest.raises(ServeError, match="16 to 128"):
        Address(lan=True, token=token).required_token()


def test_taken_port_is_an_error_only_if_it_was_asked_for(local, monkeypatch):
    with pytest.raises(ServeError, match=f"port {local.port}: address already in use"):
        Address(port=local.port).listen()
    monkeypatch.setattr(address, "DEFAULT_PORT", local.port)
    with Address().listen() as listener:
        assert listener.getsockname()[1] != local.port


def test_oversized_message_ends_the_connection(local):
    with listen(local) as client:
        client.recv()
        client.send("x" * (MAX_MESSAGE_BYTES + 1))
        with pytest.raises(ConnectionClosed, match="1009"):
            client.recv(timeout=30)


def test_clients_past_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr(guard, "MAX_SOCKETS", 3)
    with serving() as server, ExitStack() as clients:
        for _ in range(3):
            clients.enter_context(listen(server))
        assert refusal(server) == 403
        assert get(server).status == 200
