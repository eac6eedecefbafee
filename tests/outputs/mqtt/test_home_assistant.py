"""The bridge against Home Assistant itself, which needs a Python of its own:

uv venv --python 3.13 ha && uv pip install --python ha homeassistant paho-mqtt
LIPEDGE_HOME_ASSISTANT=ha/bin/python pytest tests/outputs/mqtt/test_home_assistant.py
"""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from lipedge import LipReader, Profile
from lipedge.core.events import Reading, State, UtteranceStamper, Word
from lipedge.outputs.mqtt.bridge import Bridge
from lipedge.outputs.mqtt.broker import parse_broker
from lipedge.profiles import apply_set
from lipedge.profiles.command_set import parse_set
from tests.waiting import until

PYTHON = os.environ.get("LIPEDGE_HOME_ASSISTANT")
EXAMPLE = Path(__file__).parents[3] / "examples/home_assistant.yaml"
EVENT, STATE = "event.lipedge_car_command", "sensor.lipedge_car_state"
PAUSED, PROFILE = "switch.lipedge_car_paused", "select.lipedge_car_profile"
CONTEXT = "select.lipedge_car_context"
SET = """
slots.name = ["mum"]
commands = [{ say = "call {name}", intent = "phone.call", contexts = ["parked"] }]
"""

pytestmark = pytest.mark.skipif(not PYTHON, reason="set LIPEDGE_HOME_ASSISTANT to its Python")


@pytest.fixture
def home(broker, tmp_path):
    """Calls a service if given one, and returns what Home Assistant holds."""
    shutil.copy(EXAMPLE, tmp_path / "automations.yaml")
    script = Path(__file__).with_name("home_assistant.py")
    command = [PYTHON, "-I", script, tmp_path, str(broker.start().port)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:

        def ask(*service):
            print(json.dumps(service), file=run.stdin, flush=True)
            return json.loads(run.stdout.readline())

        ask()
        yield ask


def test_home_assistant_finds_the_device_obeys_it_and_controls_it(broker, home):
    anna, _ = (Profile.open(name, create=True) for name in ("anna", "Smith, Jo"))
    apply_set(anna.path, parse_set(SET))
    stamper, address = UtteranceStamper(), parse_broker(broker.url, name="car")

    presses = broker.watch("lipedge/car/command")

    def shows(entity, state):
        until(lambda: [reader.interrupt()] and home().get(entity, {}).get("state") == state)

    def say(text, **more):
        reading = Reading(text, "call mum", 0.9, profile="anna", **more)
        bridge.after_frame([stamper.stamp(reading, 0.0, 1.0, 1.0, time.time())])

    with LipReader(profile=anna, mouth="full") as reader:
        reader.controller.learn()
        with Bridge(address, reader.controller, discovery_prefix="homeassistant") as bridge:
            bridge.after_frame([State("ready", 0.0)])
            shows(STATE, "ready")
            shows(EVENT, "unknown")
            shows(PAUSED, "off")
            shows(PROFILE, "anna")
            say(None)
            say("a caption", words=(Word("a", 0.9), Word("caption", 0.9)))
            bridge.after_frame([State("speaking", 0.0)])
            shows(STATE, "speaking")
            assert home()[EVENT]["state"] == "unknown"
            say("call mum", intent="phone.call", slots={"name": "mum"})
            until(lambda: home()["dialled"])
            say(None, asks=True)
            until(lambda: home()["event.lipedge_car_question"].get("best") == "call mum")
            for answer in ("yes", "no"):
                home("button", "press", {"entity_id": f"button.lipedge_car_{answer}"})
                assert presses.next().payload.decode() == answer
            home("switch", "turn_on", {"entity_id": PAUSED})
            shows(PAUSED, "on")
            assert reader.paused
            for option, context in (("parked", "parked"), ("(none)", None)):
                home("select", "select_option", {"entity_id": CONTEXT, "option": option})
                shows(CONTEXT, option)
                assert reader.context == context
        shows(EVENT, "unavailable")
        with Bridge(address, reader.controller, discovery_prefix="homeassistant"):
            shows(PROFILE, "anna")
            home("select", "select_option", {"entity_id": PROFILE, "option": "Smith, Jo"})
            shows(PROFILE, "Smith, Jo")
    assert home()["dialled"] == [{"name": "mum", "driver": "anna"}]
