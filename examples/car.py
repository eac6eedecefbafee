"""Act on silent commands in a car, from MQTT. See docs/car.md.

python car.py localhost --name car &
lipedge run --config car.toml
"""

import argparse
import json
from collections import deque
from datetime import datetime, timezone

from paho.mqtt.client import CallbackAPIVersion, Client

MAX_AGE = 3.0  # seconds. On two machines, the clocks must agree better than this.

# Put the calls to your car here. The keys are the intents of the command set.
# Each gets one dictionary: the command's payload, and the values of its slots.
ACTIONS = {
    "window.open": lambda values: f"opening the {values['which']} window",
    "phone.call": lambda values: f"calling {values['name']}",
    "phone.end": lambda values: "hanging up",
    "climate.set": lambda values: f"setting the temperature to {values['degrees']}",
}
# The context that follows an action. A real car sends it whenever its screen changes.
CONTEXTS = {"phone.call": "call", "phone.end": "none"}

done = deque(maxlen=100)


def act(client, device, event):
    """Only a sure reading has an intent, so "not sure" does nothing."""
    said = datetime.fromisoformat(event["time"].replace("Z", "+00:00"))
    late = abs((datetime.now(timezone.utc) - said).total_seconds()) > MAX_AGE
    if event.get("intent") in ACTIONS and not late and event["id"] not in done:
        done.append(event["id"])
        values = {**event.get("payload", {}), **event.get("slots", {})}
        print(ACTIONS[event["intent"]](values), flush=True)
        if context := CONTEXTS.get(event["intent"]):
            client.publish(f"{device}/command", f"context {context}")


def on_message(client, device, message):
    if message.topic == f"{device}/availability":
        print(f"the lip reader is {message.payload.decode()}", flush=True)
        return
    try:
        act(client, device, json.loads(message.payload))
    except (ValueError, KeyError, TypeError) as error:
        print(f"ignored a message: {error!r}", flush=True)


def on_connect(client, device, *_):
    client.subscribe([(f"{device}/events/utterance", 0), (f"{device}/availability", 0)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Act on silent commands in a car, from MQTT.")
    parser.add_argument("host")
    parser.add_argument("--port", type=int, default=1883)
    parser.add_argument("--name", default="car", help="the --name of `lipedge run`")
    arguments = parser.parse_args()

    client = Client(CallbackAPIVersion.VERSION2, userdata=f"lipedge/{arguments.name}")
    client.on_connect, client.on_message = on_connect, on_message
    client.connect_async(arguments.host, arguments.port)
    client.loop_forever(retry_first_connection=True)
