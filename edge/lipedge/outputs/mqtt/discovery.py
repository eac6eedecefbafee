"""Describes the reader to Home Assistant, as one MQTT discovery message for the whole device.

Its entities read the topics that the reader publishes anyway. Device discovery needs Home Assistant
2024.11 or later.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from typing import get_args

from lipedge.core.events import StateName
from lipedge.profiles import Contents

NO_INTENT = "command"  # the event type of a command that has no intent
# Home Assistant reads the state "none" as unknown. With its brackets, this can name no context.
_NO_CONTEXT = "(none)"

# An empty result is no event, so "not sure" and captions never start an automation. An intent that
# Home Assistant has not been told of yet would be dropped, so it is sent as a plain command.
_EVENT_TEMPLATE = """\
{%- if value_json.text and not value_json.get("words") -%}
{%- set intent = value_json.get("intent") -%}
{{ {
  "event_type": intent if intent in INTENTS else NO_INTENT,
  "text": value_json.text,
  "slots": value_json.get("slots", {}),
  "payload": value_json.get("payload"),
  "profile": value_json.get("profile"),
  "confidence": value_json.confidence,
  "utterance": value_json.id,
  "time": value_json.time
} | to_json }}
{%- endif -%}"""

_QUESTION_TEMPLATE = """\
{%- if value_json.get("asks") -%}
{{ {"event_type": "question", "best": value_json.best, "utterance": value_json.id} | to_json }}
{%- endif -%}"""


def intents_of(profiles: Iterable[Contents]) -> list[str]:
    """Every intent that these profiles' commands can carry."""
    intents = set()
    for contents in profiles:
        intents |= {phrase.intent for phrase in contents.phrases.values() if phrase.command}
        intents |= {pattern.intent for pattern in contents.patterns}
    return sorted(intent for intent in intents if intent)


def discovery_topic(device_topic: str, prefix: str) -> str:
    """An empty retained message to this topic removes the device from Home Assistant."""
    return f"{prefix}/device/{_device_id(device_topic)}/config"


def discovery_payload(
    device_topic: str,
    intents: Sequence[str],
    profiles: Sequence[str],
    active: Sequence[str] = (),
    contexts: Sequence[str] = (),
) -> str:
    """To publish retained. `profiles` are the names to choose from, and `active` those in use."""
    device, status = _device_id(device_topic), f"{device_topic}/status"
    command = f"{device_topic}/command"
    template = _EVENT_TEMPLATE.replace("NO_INTENT", json.dumps(NO_INTENT))
    components: dict[str, dict[str, object]] = {
        "command": {
            "platform": "event",
            "name": "Command",
            "state_topic": f"{device_topic}/events/utterance",
            "event_types": list(dict.fromkeys([NO_INTENT, *intents])),
            "value_template": template.replace("INTENTS", json.dumps(list(intents))),
        },
        "question": {
            "platform": "event",
            "name": "Question",
            "state_topic": f"{device_topic}/events/utterance",
            "event_types": ["question"],
            "value_template": _QUESTION_TEMPLATE,
        },
        **{
            answer: {
                "platform": "button",
                "name": answer.capitalize(),
                "command_topic": command,
                "payload_press": answer,
            }
            for answer in ("yes", "no")
        },
        "state": {
            "platform": "sensor",
            "name": "State",
            "device_class": "enum",
            "options": get_args(StateName),
            "state_topic": f"{device_topic}/events/state",
            "value_template": "{{ value_json.state }}",
        },
        "paused": {
            "platform": "switch",
            "name": "Paused",
            "command_topic": command,
            "payload_on": "pause",
            "payload_off": "resume",
            "state_topic": status,
            "value_template": "{{ 'pause' if value_json.paused else 'resume' }}",
        },
        # With nothing but its platform, an entity that an earlier message made is removed.
        "profile": {"platform": "select"},
        "context": {"platform": "select"},
    }
    if options := list(dict.fromkeys(filter(None, [*profiles, ", ".join(active)]))):
        components["profile"] |= {
            "name": "Profile",
            "options": options,
            "command_topic": command,
            "command_template": "profile {{ value }}",
            "state_topic": status,
            "value_template": "{{ value_json.profiles | join(', ') }}",
        }
    if contexts:
        components["context"] |= {
            "name": "Context",
            "options": [_NO_CONTEXT, *contexts],
            "command_topic": command,
            "command_template": f"context {{{{ 'none' if value == {_NO_CONTEXT!r} else value }}}}",
            "state_topic": status,
            "value_template": f"{{{{ value_json.context or {_NO_CONTEXT!r} }}}}",
        }
    for key, component in components.items():
        if "name" in component:
            component["unique_id"] = f"{device}_{key}"
    release = version("lipedge")
    return json.dumps(
        {
            "device": {
                "identifiers": [device],
                "name": f"lipedge {device_topic.rpartition('/')[2]}",
                "model": "Lip reader",
                "sw_version": release,
            },
            "origin": {"name": "lipedge", "sw_version": release},
            "availability_topic": f"{device_topic}/availability",
            "components": components,
        }
    )


def _device_id(device_topic: str) -> str:
    """Home Assistant allows only some ASCII here. The hash keeps other names apart."""
    plain = re.sub("[^A-Za-z0-9]+", "_", device_topic).strip("_")
    return f"{plain}_{hashlib.sha256(device_topic.encode()).hexdigest()[:8]}"
