"""One connection to a broker. It is never reopened, so unsent messages are dropped with it."""

import queue
import socket
import struct
import time
from collections.abc import Callable
from typing import Any

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from lipedge.outputs.mqtt.broker import Broker, MqttError

MAX_AGE = 2  # seconds that an event may wait here, for an answer, or in the broker

_CONNECT_SECONDS = 5.0
_KEEPALIVE = 5  # seconds. The broker sends the will after one and a half of these.
_MAX_PACKET = 4096  # bytes. The broker does not send us larger ones.
_ID_CLASH_SECONDS = 10.0  # A connection that is closed this soon may share its id.
_WITH_WILL = 0x04


class Connection:
    """Each call waits for the broker, and raises MqttError if it refuses or is silent."""

    def __init__(self, broker: Broker, on_command: Callable[[bytes], None]) -> None:
        self._broker = broker
        self._opened: float | None = None
        self._availability = f"{broker.topic}/availability"
        self._answers: queue.SimpleQueue[ReasonCode | MqttError] = queue.SimpleQueue()
        # With the topic as its id, a new connection ends a dead one at once, will and all.
        self._client = client = paho.Client(
            CallbackAPIVersion.VERSION2,
            client_id=broker.topic.replace("/", ":"),
            protocol=paho.MQTTv5,
            reconnect_on_failure=False,
        )
        client.connect_timeout = _CONNECT_SECONDS
        client.username_pw_set(broker.username, broker.password)
        client.will_set(self._availability, "offline", qos=1, retain=True)
        if broker.tls:
            client.tls_set_context(broker.tls)
        client.on_socket_open = _never_linger
        client.on_connect = lambda _c, _u, _flags, reason, _p: self._answers.put(reason)
        client.on_subscribe = lambda _c, _u, _id, reasons, _p: self._answers.put(reasons[0])
        client.on_publish = self._on_publish
        client.on_unsubscribe = lambda *_: self._answers.put(ReasonCode(PacketTypes.UNSUBACK))
        client.on_disconnect = lambda *_: self._on_disconnect()
        client.on_message = lambda _c, _u, message: on_command(bytes(message.payload))

    def open(self) -> None:
        limits = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        limits.MaximumPacketSize = _MAX_PACKET
        broker = self._broker
        try:
            self._client.connect(
                broker.host, broker.port, _KEEPALIVE, clean_start=True, properties=limits
            )
        except OSError as error:
            raise MqttError(error.strerror or str(error)) from error
        self._client.loop_start()
        self._expect("the login", _CONNECT_SECONDS)
        # A retained command is an old one.
        fresh_only = SubscribeOptions(retainHandling=SubscribeOptions.RETAIN_DO_NOT_SEND)
        self._client.subscribe(f"{broker.topic}/command", options=fresh_only)
        self._expect(f"reading {broker.topic}/command")
        self._client.publish(self._availability, "online", qos=1, retain=True)
        self.check()
        self._opened = time.monotonic()

    def check(self) -> None:
        """Make sure that the broker is answering now, and has all that was sent before."""
        # Leaving a topic that we never joined is a round trip that no subscriber sees.
        self._client.unsubscribe(self._availability)
        self._expect("a check")

    def send(self, subtopic: str, payload: str, *, retain: bool = False) -> None:
        """At most once. At a higher QoS, a broker keeps it for a subscriber that is away."""
        expiry = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
        if not retain:
            expiry.MessageExpiryInterval = MAX_AGE
        topic = f"{self._broker.topic}/{subtopic}"
        self._client.publish(topic, payload, retain=retain, properties=expiry)

    def announce(self, topic: str, payload: str) -> None:
        """A retained message outside the device's own topics."""
        self._client.publish(topic, payload, retain=True)

    @property
    def broken(self) -> bool:
        return not self._answers.empty()

    def close(self) -> None:
        """The broker publishes the last will, "offline", whether or not it receives this."""
        self._client.disconnect(ReasonCode(PacketTypes.DISCONNECT, identifier=_WITH_WILL))
        self._client.loop_stop()

    def _expect(self, what: str, seconds: float = MAX_AGE) -> None:
        try:
            answer = self._answers.get(timeout=seconds)
        except queue.Empty:
            raise MqttError(f"no answer within {seconds:g} s") from None
        if isinstance(answer, MqttError):
            raise answer
        if answer.is_failure:
            raise MqttError(f"it refused {what}: {str(answer).lower()}")

    def _on_publish(self, _c: Any, _u: Any, _id: int, reason: ReasonCode, _p: Any) -> None:
        if reason.is_failure:
            cause = f"it refused writing under {self._broker.topic}: {str(reason).lower()}"
            self._answers.put(MqttError(cause))

    def _on_disconnect(self) -> None:
        cause = "it closed the connection"
        # Two devices with one id keep disconnecting each other, and Mosquitto does not say so.
        if self._opened is not None and time.monotonic() - self._opened < _ID_CLASH_SECONDS:
            cause += f". If another device is {self._broker.topic} too, give each its own --name"
        self._answers.put(MqttError(cause))


def _never_linger(_client: Any, _userdata: Any, sock: Any) -> None:
    # A closed socket would otherwise go on sending for minutes, until the network is back.
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
