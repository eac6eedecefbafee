import datetime
import http.client
import ipaddress
import socket
import ssl
import stat
from types import SimpleNamespace

import pytest
from cryptography import x509
from starlette.responses import PlainTextResponse
from starlette.routing import Route, WebSocketRoute
from websockets.sync.client import connect

from lipedge.outputs.web import certificate, server
from lipedge.outputs.web.address import Address, ServeError
from lipedge.outputs.web.certificate import certificate_folder, device_tls
from lipedge.outputs.web.hub import Hub
from lipedge.outputs.web.server import Server

TOKEN = "a-token-of-some-length"


@pytest.fixture(autouse=True)
def at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr(server, "lan_addresses", lambda: ["192.168.1.23"])


def serving(**options):
    hub = Hub(sticky=["state"])
    hub.publish({"type": "state"})

    async def serve(websocket):
        await hub.serve(websocket)

    routes = [Route("/", lambda _: PlainTextResponse("hi")), WebSocketRoute("/events", serve)]
    return Server(routes, Address(port=0, lan=True, token=TOKEN, **options))


def trusting(authority):
    context = ssl.create_default_context(cadata=authority)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    return context


def get(served, path, context=None, **headers):
    connection = (
        http.client.HTTPSConnection("127.0.0.1", served.port, timeout=60, context=context)
        if context
        else http.client.HTTPConnection("127.0.0.1", served.port, timeout=60)
    )
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


def server_certificate(folder):
    return x509.load_pem_x509_certificate((folder / "server.pem").read_bytes())


def test_one_port_serves_https_for_phones_and_http_for_programs(caplog):
    with serving() as served, socket.create_connection(("127.0.0.1", served.port)):  # says nothing
        assert served.urls == [
            f"https://192.168.1.23:{served.port}/?token={TOKEN}",
            f"http://127.0.0.1:{served.port}/?token={TOKEN}",
        ]
        context = trusting(get(served, f"/lipedge.crt?token={TOKEN}").body)
        assert get(served, f"/?token={TOKEN}", context).body == b"hi"
        assert get(served, "/", context).status == 401
        with pytest.raises(ssl.SSLCertVerificationError):
            get(served, "/", ssl.create_default_context())
        for scheme, tls in (("ws", None), ("wss", context)):
            url = f"{scheme}://127.0.0.1:{served.port}/events?token={TOKEN}"
            with connect(url, ssl=tls, proxy=None) as client:
                assert "state" in client.recv()
    assert not caplog.text


def test_secure_pages_cookie_never_crosses_the_network_in_clear():
    with serving() as served:
        context = trusting(served.tls.authority)
        cookie = get(served, f"/?token={TOKEN}", context).getheader("set-cookie")
        assert "; Secure" in cookie
        assert "; Secure" not in get(served, f"/?token={TOKEN}").getheader("set-cookie")
        sent = {"Cookie": cookie.split(";")[0]}
        plain = get(served, "/other-scheme", context, **sent).getheader("location")
        assert plain == f"http://127.0.0.1:{served.port}/?token={TOKEN}"
        from_elsewhere = sent | {"Sec-Fetch-Site": "cross-site"}
        assert get(served, "/other-scheme", context, **from_elsewhere).status == 403


def test_certificate_is_kept_and_its_authority_outlives_a_new_address(tmp_path):
    authority = device_tls(tmp_path, lambda: ["192.168.1.23", "10.0.0.5"]).authority
    first = server_certificate(tmp_path)
    device_tls(tmp_path, lambda: ["192.168.1.23"])
    assert server_certificate(tmp_path) == first
    assert device_tls(tmp_path, lambda: ["192.168.1.99"]).authority == authority
    assert server_certificate(tmp_path) != first
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.glob("*.pem")} == {0o600}


def test_certificate_meets_apples_rules_and_is_renewed_before_it_ends(tmp_path, monkeypatch):
    device_tls(tmp_path, lambda: ["192.168.1.23", "192.0.2.7"], ["car.lan", "car.example"])
    made = server_certificate(tmp_path)
    assert made.not_valid_after_utc - made.not_valid_before_utc <= datetime.timedelta(825)
    usage = made.extensions.get_extension_for_class(x509.ExtendedKeyUsage).value
    assert list(usage) == [x509.ExtendedKeyUsageOID.SERVER_AUTH]
    subjects = made.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    names = {str(subject.value) for subject in subjects}
    assert {"192.168.1.23", "car.lan"} <= names
    assert not {"192.0.2.7", "car.example"} & names
    monkeypatch.setattr(certificate, "_RENEW_DAYS", 825)
    device_tls(tmp_path, lambda: ["192.168.1.23"])
    assert server_certificate(tmp_path) != made


@pytest.fixture
def set_year(monkeypatch):
    """Sets the device's clock, or with None puts it right. The client's stays right."""

    def set_year(year):
        class Clock(datetime.datetime):
            @classmethod
            def now(cls, tz):
                return (
                    datetime.datetime(year, 1, 9, tzinfo=tz) if year else datetime.datetime.now(tz)
                )

        fake = SimpleNamespace(datetime=Clock, timedelta=datetime.timedelta)
        monkeypatch.setattr(certificate, "datetime", fake)

    return set_year


def shake_hands(served, authority, name="127.0.0.1"):
    """As a phone does that trusts `authority`, and asks for `name`."""
    with socket.create_connection(("127.0.0.1", served.port), 60) as connection:
        trusting(authority).wrap_socket(connection, server_hostname=name).close()


def test_address_that_comes_after_the_start_is_served(monkeypatch):
    addresses = []
    monkeypatch.setattr(server, "lan_addresses", lambda: addresses)
    with serving() as served:
        with pytest.raises(ssl.SSLError, match="mismatch"):
            shake_hands(served, served.tls.authority, "192.168.1.23")
        for address in ("192.168.1.23", "10.0.0.5"):
            addresses[:] = [address]
            shake_hands(served, served.tls.authority, address)


@pytest.mark.parametrize("year", [1970, 2070])
def test_device_that_started_with_a_wrong_clock_keeps_its_authority(set_year, year, caplog):
    set_year(year)
    with serving() as served:
        authority = served.tls.authority
        set_year(None)
        shake_hands(served, authority)
    with serving() as served:
        assert served.tls.authority == authority
    assert not caplog.text


def test_clock_that_falls_back_to_1970_spoils_no_certificate(set_year, monkeypatch):
    with serving() as served:
        authority = served.tls.authority
    set_year(1970)
    monkeypatch.setattr(server, "lan_addresses", lambda: ["10.0.0.5"])
    with serving() as served:
        shake_hands(served, authority, "10.0.0.5")


def test_authority_from_1970_keeps_its_key_and_name_and_the_user_is_told(caplog):
    with pytest.MonkeyPatch.context() as released:  # It took the dates from the clock.
        dates = (
            datetime.datetime(year, 1, 1, tzinfo=datetime.timezone.utc) for year in (1970, 1990)
        )
        released.setattr(certificate, "_AUTHORITY_DATES", tuple(dates))
        old = x509.load_der_x509_certificate(device_tls(certificate_folder(), list).authority)
    with serving() as served:
        shake_hands(served, served.tls.authority)
    server_certificate(certificate_folder()).verify_directly_issued_by(old)
    assert "must install the certificate again" in caplog.text


def test_authority_cannot_vouch_for_a_site_on_the_internet(monkeypatch):
    names = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName("bank.example")]
    monkeypatch.setattr(certificate, "_subjects", lambda *_: names)
    with serving() as served, pytest.raises(ssl.SSLError, match="permitted subtree violation"):
        get(served, "/", trusting(served.tls.authority))


def test_users_certificate_is_served_under_its_own_name(tmp_path):
    authority = device_tls(tmp_path, lambda: [], ["car.lan"]).authority
    with serving(certificate=tmp_path / "server.pem") as served:
        assert f"https://car.lan:{served.port}/?token={TOKEN}" in served.urls
        assert get(served, f"/?token={TOKEN}", trusting(authority), Host="car.lan").status == 200
    assert not certificate_folder().exists()
    with pytest.raises(ServeError, match="own PEM key"):
        serving(certificate=tmp_path / "server.pem", key=tmp_path / "authority.pem")
    with pytest.raises(ServeError, match="missing"):
        serving(certificate=tmp_path / "absent.pem")
