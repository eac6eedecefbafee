import json
import signal
import subprocess
import time
from contextlib import ExitStack

import pytest

from lipedge import LipReader, Profile
from lipedge.core.events import Reading, State, UtteranceStamper, to_json
from lipedge.outputs.mqtt.bridge import Bridge
from lipedge.outputs.mqtt.broker import MqttError, parse_broker
from lipedge.profiles import apply_set
from lipedge.profiles.command_set import parse_set
from tests.mosquitto import free_port
from tests.waiting import until

UTTERANCES = "lipedge/+/events/utterance"


class Device:
    """A bridge with a real reader behind it, and events made to order."""

    def __init__(
        self, parts, url, name="car", required=False, reading=None, prefix=None, **certificates
    ):
        self.reader = parts.enter_context(
            LipReader(mouth="full", push_to_talk=True, **reading or {"model": "grid"})
        )
        self.controller, self.health = self.reader.controller, self.reader.controller.health
        broker = parse_broker(url, name=name, **certificates)
        self.bridge = Bridge(broker, self.controller, required=required, discovery_prefix=prefix)
        parts.enter_context(self.bridge)
        self._stamper = UtteranceStamper()

    def connected(self):
        until(lambda: self.health.mqtt_connected)
        return self

    def until(self, condition):
        """Carry out commands, as between frames, until the status meets the condition."""
        until(lambda: [self.reader.interrupt()] and condition(self.controller.status))

    def say(self, text):
        utterance = self._stamper.stamp(Reading(text, text, 1.0), 0.0, 1.0, 1.0, time.time())
        self.bridge.after_frame([utterance])
        return utterance


@pytest.fixture
def parts(broker):
    with ExitStack() as parts:
        yield parts


def text_of(message):
    return json.loads(message.payload)["text"]


def test_a_fleet_shares_a_broker_and_phrases_stay_out_of_topics(broker, parts):
    watcher = broker.start().watch(UTTERANCES)
    for name in ("car-1", "car-2"):
        said = Device(parts, broker.url, name).connected().say('a/#/+ "é"')
        message = watcher.next()
        assert message.topic == f"lipedge/{name}/events/utterance"
        assert json.loads(message.payload) == to_json(said)


def test_a_latecomer_gets_availability_and_state_but_no_command(broker, parts):
    early = broker.start().watch(UTTERANCES, "lipedge/car/statistics")
    device = Device(parts, broker.url).connected()
    assert json.loads(early.next().payload).keys() == device.health.report().keys()
    device.bridge.after_frame([State("ready", 0.0)])
    device.say("old")
    assert text_of(early.next()) == "old"

    late = broker.watch("lipedge/car/events/#", "lipedge/car/availability")
    assert json.loads(late.next().payload)["state"] == "ready"
    assert late.next().payload == b"online"
    device.say("last words")
    parts.close()
    assert text_of(late.next()) == "last words"
    assert late.next().payload == b"offline"
    assert broker.watch("lipedge/car/availability").next().payload == b"offline"


def test_it_reconnects_to_a_killed_broker_and_drops_what_went_stale(broker, parts, caplog):
    device = Device(parts, broker.start().url).connected()
    device.bridge.after_frame([State("ready", 0.0)])
    broker.kill()
    until(lambda: not device.health.mqtt_connected)
    device.say("stale")
    device.bridge.after_frame([State("no_face", 1.0)])
    until(lambda: device.health.mqtt_discarded)

    watcher = broker.start().watch(UTTERANCES)
    device.connected().say("fresh")
    assert text_of(watcher.next()) == "fresh"
    assert device.health.mqtt_discarded == 1
    assert json.loads(broker.watch("lipedge/car/events/state").next().payload)["state"] == "no_face"
    assert broker.watch("lipedge/car/availability").next().payload == b"online"
    assert "cannot use the MQTT broker" in caplog.text


def test_a_command_is_not_left_waiting_in_a_frozen_broker(broker, parts):
    watcher = broker.start().watch(UTTERANCES)
    device = Device(parts, broker.url).connected()
    broker.process.send_signal(signal.SIGSTOP)
    try:
        device.say("stale")
        until(lambda: not device.health.mqtt_connected)
    finally:
        broker.process.send_signal(signal.SIGCONT)
    device.connected().say("fresh")
    assert text_of(watcher.next()) == "fresh"
    assert broker.watch("lipedge/car/availability").next().payload == b"online"


def test_a_subscriber_that_was_away_gets_no_backlog(broker, parts):
    broker.start().watch(UTTERANCES, session="dashboard").close()
    present = broker.watch(UTTERANCES)
    device = Device(parts, broker.url).connected()
    device.say("stale")
    present.next()
    returned = broker.watch(UTTERANCES, session="dashboard")
    device.say("fresh")
    assert text_of(returned.next()) == "fresh"


def test_commands_steer_the_reader_but_a_retained_one_does_not(broker, parts, caplog):
    remote = broker.start().watch()
    remote.send("lipedge/car/command", "pause", retain=True)
    device = Device(parts, broker.url).connected()

    def obeyed(command, condition):
        remote.send("lipedge/car/command", command)
        device.until(condition)

    obeyed("press", lambda status: status.pressed_by)
    assert not device.reader.paused
    obeyed("release", lambda status: not status.pressed_by)
    obeyed("PAUSE\n", lambda status: status.paused)
    obeyed("\x1b[2Jjump", lambda _: "\\x1b[2Jjump' is none of pause" in caplog.text)
    obeyed("resume", lambda status: not status.paused)
    obeyed("press", lambda status: status.pressed_by)
    broker.kill()
    device.until(lambda status: not status.pressed_by)


def test_profiles_are_switched_by_name_and_announced(broker, parts, caplog, tmp_path):
    anna, _ = (Profile.open(name, create=True) for name in ("anna", "Smith, Jo"))
    anna.add_phrase("lights on")
    anna.set_intent("lights on", "lights.on")
    Profile.open("Zoë", create=True)
    elsewhere = Profile.open(tmp_path / "bob.lipedge", create=True).path
    status = broker.start().watch("lipedge/car/status")
    device = Device(parts, broker.url, reading={"profile": anna}, prefix="home").connected()
    assert json.loads(status.next().payload)["profiles"] == ["anna"]
    assert b"lights.on" in broker.watch("home/device/+/config").next().payload

    for text, names in (("Smith, Jo", ("Smith, Jo",)), ("zoë, anna", ("Zoë", "anna"))):
        status.send("lipedge/car/command", f"profile {text}")
        device.until(lambda now: now.profiles == names)  # noqa: B023
        assert json.loads(status.next().payload)["profiles"] == list(names)
    status.send("lipedge/car/command", f"profile {elsewhere}")
    device.until(lambda _: "cannot name a profile" in caplog.text)


def test_a_context_is_chosen_by_name_and_an_unknown_one_ends_the_last(broker, parts, caplog):
    apply_set("anna", parse_set('[[commands]]\nsay = "answer"\ncontexts = ["in call"]'))
    status = broker.start().watch("lipedge/car/status")
    device = Device(parts, broker.url, reading={"profile": "anna"}, prefix="home").connected()
    assert json.loads(status.next().payload)["context"] is None
    components = json.loads(broker.watch("home/device/+/config").next().payload)["components"]
    assert components["context"]["options"] == ["(none)", "in call"]

    chosen = ("In Call", "in call")
    for text, name in (chosen, ("none", None), chosen, ("", None), chosen, ("x", None)):
        status.send("lipedge/car/command", f"context {text}")
        device.until(lambda now: now.context == name)  # noqa: B023
        assert json.loads(status.next().payload)["context"] == name
    device.until(lambda _: "no command has the context 'x'" in caplog.text)


def test_password_is_used_and_never_logged(broker, parts, tmp_path, caplog):
    port, passwords = free_port(), tmp_path / "passwords"
    subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, "me", "hunter2@/"], check=True)
    broker.start(f"listener {port} 127.0.0.1", f"password_file {passwords}")
    Device(parts, f"mqtt://me:hunter2@/@127.0.0.1:{port}", required=True)
    with pytest.raises(MqttError, match="refused the login: not authorized") as refused:
        Device(parts, f"mqtt://me:hunter2@127.0.0.1:{port}", required=True)
    Device(parts, f"mqtt://me:hunter2@127.0.0.1:{port}")
    until(lambda: "refused the login" in caplog.text)
    assert "hunter2" not in caplog.text + str(refused.value)


def test_a_broker_that_forbids_the_topics_is_reported(broker, parts, tmp_path):
    (tmp_path / "acl").write_text("topic read #\n")
    broker.start(f"acl_file {tmp_path / 'acl'}")
    with pytest.raises(MqttError, match="refused writing under lipedge/car: not authorized"):
        Device(parts, broker.url, required=True)


def test_tls_checks_both_ends(broker, parts, tmp_path):
    port, cert, key = free_port(), tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*request.split(), *names, "-out", cert, "-keyout", key], check=True)
    tls = [f"cafile {cert}", f"certfile {cert}", f"keyfile {key}", "require_certificate true"]
    watcher = broker.start(f"listener {port} 127.0.0.1", "allow_anonymous true", *tls).watch(
        UTTERANCES
    )
    url = f"mqtts://127.0.0.1:{port}"
    with pytest.raises(MqttError, match="certificate verify failed"):
        Device(parts, url, required=True, cert=cert, key=key)
    with pytest.raises(MqttError, match="mismatch"):
        Device(parts, f"mqtts://localhost:{port}", required=True, ca=cert, cert=cert, key=key)
    with pytest.raises(MqttError):
        Device(parts, url, required=True, ca=cert)
    Device(parts, url, required=True, ca=cert, cert=cert, key=key).say("private")
    assert text_of(watcher.next()) == "private"


def test_two_devices_of_one_name_are_told_so(broker, parts, caplog):
    Device(parts, broker.start().url).connected()
    Device(parts, broker.url)
    until(lambda: "cannot use" in caplog.text)
    assert "--name" in caplog.text
