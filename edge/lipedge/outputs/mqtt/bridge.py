"""Publishes events to a broker from a thread of its own. One that cannot go at once is dropped."""

import json
import logging
import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import closing

from lipedge.control import commands
from lipedge.control.controller import Controller
from lipedge.core.events import Event, State, Utterance, to_json
from lipedge.outputs.mqtt.broker import Broker, MqttError
from lipedge.outputs.mqtt.connection import MAX_AGE, Connection
from lipedge.outputs.mqtt.discovery import discovery_payload, discovery_topic, intents_of

log = logging.getLogger(__name__)

STATISTICS_INTERVAL = 10.0  # seconds

_FIRST_WAIT, _LONGEST_WAIT = 0.25, 5.0  # seconds between attempts to connect
_POLL = 0.25  # seconds before a closed connection is noticed
_DISCOVERY_INTERVAL = 1.0  # seconds between looks for new intents and profiles


class Bridge:
    """With `required`, entering waits for the broker and raises if it cannot be used.

    With `discovery_prefix`, it describes the device to Home Assistant.
    """

    def __init__(
        self,
        broker: Broker,
        controller: Controller,
        *,
        required: bool = False,
        discovery_prefix: str | None = None,
    ) -> None:
        self._required = required
        self._broker = broker
        self._controller = controller
        self._discovery_prefix = discovery_prefix
        self._discovery_due = 0.0
        self._health = controller.health
        self._health.mqtt_connected = False
        # By the wall clock, since the monotonic one stops while a device is suspended.
        self._outbox: deque[tuple[float, Event]] = deque(maxlen=1024)
        self._state: State | None = None
        self._last_error: str | None = None
        self._first_attempt: Future[None] = Future()
        self._wake = threading.Event()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._stay_connected, name="mqtt", daemon=True)

    def __enter__(self) -> "Bridge":
        self._thread.start()
        if self._required:
            self._first_attempt.result()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._wake.set()
        self._thread.join(MAX_AGE)

    def after_frame(self, events: Sequence[Event]) -> None:
        for event in events:
            self._outbox.append((time.time(), event))
            self._wake.set()

    def _stay_connected(self) -> None:
        wait = _FIRST_WAIT
        while not self._closing.is_set():
            began = time.monotonic()
            try:
                with closing(Connection(self._broker, self._on_command)) as connection:
                    connection.open()
                    self._on_connected()
                    self._publish_until_closed(connection)
            except MqttError as error:
                self._on_error(error)
            self._health.mqtt_connected = False
            self._controller.send(commands.Disconnect(), self)
            steady = time.monotonic() - began > STATISTICS_INTERVAL
            wait = _FIRST_WAIT if steady else min(2 * wait, _LONGEST_WAIT)
            self._closing.wait(wait)
            while self._outbox and _is_stale(self._outbox[0][0]):
                self._discard(self._outbox.popleft()[1])

    def _publish_until_closed(self, connection: Connection) -> None:
        if self._state:  # A restarted broker has forgotten it.
            self._send(connection, self._state)
        statistics_due = self._discovery_due = 0.0
        retained: dict[str, str] = {}
        while True:
            last_round = self._closing.is_set()
            self._wake.clear()
            if self._outbox or connection.broken:
                # Bytes written to a stalled connection would arrive whenever it recovers.
                connection.check()
                self._empty_outbox(connection)
                connection.check()
            self._send_changes(connection, retained)
            if last_round or time.monotonic() >= statistics_due:
                statistics_due = time.monotonic() + STATISTICS_INTERVAL
                connection.send("statistics", json.dumps(self._health.report()))
                connection.check()
            if last_round:
                return
            self._wake.wait(_POLL)

    def _empty_outbox(self, connection: Connection) -> None:
        for _ in range(len(self._outbox)):
            made, event = self._outbox.popleft()
            if _is_stale(made) and not isinstance(event, State):
                self._discard(event)
            else:
                self._send(connection, event)

    def _send(self, connection: Connection, event: Event) -> None:
        if isinstance(event, State):
            self._state = event
        # What was said goes in the JSON alone. No part of it is ever put in a topic.
        payload = json.dumps(to_json(event))
        connection.send(f"events/{event.type}", payload, retain=isinstance(event, State))

    def _discard(self, event: Event) -> None:
        if isinstance(event, State):
            self._state = event
        self._health.mqtt_discarded += isinstance(event, Utterance)

    def _send_changes(self, connection: Connection, sent: dict[str, str]) -> None:
        """The retained messages that differ from those `sent` on this connection."""
        status, active = self._controller.status, self._controller.profiles
        if self._discovery_prefix is not None and time.monotonic() >= self._discovery_due:
            self._discovery_due = time.monotonic() + _DISCOVERY_INTERVAL
            intents = intents_of(self._controller.command_sets)
            names = active.folder.names() if active else []
            payload = discovery_payload(
                self._broker.topic, intents, names, status.profiles, status.contexts
            )
            if payload != sent.get("discovery"):
                sent["discovery"] = payload
                topic = discovery_topic(self._broker.topic, self._discovery_prefix)
                connection.announce(topic, payload)
        mode = {"paused": status.paused, "push_to_talk": status.push_to_talk}
        chosen = {"profiles": status.profiles, "context": status.context}
        if (payload := json.dumps(mode | chosen)) != sent.get("status"):
            sent["status"] = payload
            connection.send("status", payload, retain=True)

    def _on_command(self, payload: bytes) -> None:
        if not payload:  # It only clears a retained message.
            return
        try:
            command = commands.parse_line(payload.decode(errors="replace").strip().strip('"'))
        except commands.CommandError as error:
            log.warning("the MQTT command %s", error)
        else:
            self._controller.send(command, self).add_done_callback(_warn_of_failure)

    def _on_connected(self) -> None:
        self._health.mqtt_connected = True
        self._last_error = None
        log.info("MQTT: connected to %s as %s", self._broker, self._broker.topic)
        if not self._first_attempt.done():
            self._first_attempt.set_result(None)

    def _on_error(self, error: MqttError) -> None:
        message = f"cannot use the MQTT broker {self._broker}: {error}"
        if self._required and not self._first_attempt.done():
            self._closing.set()
            self._first_attempt.set_exception(MqttError(message))
        elif message != self._last_error:
            self._last_error = message
            log.warning("%s. Events are discarded until it answers.", message)


def _is_stale(made: float) -> bool:
    return abs(time.time() - made) > MAX_AGE


def _warn_of_failure(outcome: Future[object]) -> None:
    if (error := outcome.exception()) is not None:
        log.warning("an MQTT command failed: %s", error)
