import json
import re

import pytest

from lipedge.outputs.mqtt.discovery import discovery_payload, discovery_topic, intents_of
from lipedge.profiles import Profile
from tests.fixtures.make_profile import FORMAT_1


def components(*arguments):
    return json.loads(discovery_payload("lipedge/car", *arguments))["components"]


def test_the_event_types_are_the_intents_of_phrases_and_patterns():
    paths = (FORMAT_1, FORMAT_1.with_name("format-2.lipedge"), FORMAT_1)
    intents = intents_of(Profile.open(path).contents() for path in paths)
    event = components(intents, [])["command"]
    assert event["event_types"] == ["command", "lights.set", "music.stop", "phone.call"]


def test_the_select_offers_each_profile_and_the_ones_in_use_together():
    assert components([], ["a", "b"], ["a", "b"])["profile"]["options"] == ["a", "b", "a, b"]
    assert components([], [])["profile"] == {"platform": "select"}


def test_names_in_any_script_give_valid_and_distinct_topics():
    topics = {
        discovery_topic(f"lipedge/{name}", "homeassistant") for name in ("车", "家", "a.b", "a-b")
    }
    assert len(topics) == 4
    assert all(re.fullmatch(r"homeassistant/device/[a-zA-Z0-9_-]+/config", t) for t in topics)


@pytest.mark.parametrize(
    ("said", "event_type"),
    [
        ({"text": "call mum", "intent": "phone.call", "slots": {"name": "mum"}}, "phone.call"),
        ({"text": '{{ 1 }} "', "intent": "new"}, "command"),
        ({"text": None, "best": "call mum"}, None),
        ({"text": "a caption", "words": [{"text": "a"}, {"text": "caption"}]}, None),
    ],
)
def test_only_a_sure_utterance_becomes_an_event(said, event_type):
    jinja = pytest.importorskip("jinja2").Environment()
    jinja.filters["to_json"] = json.dumps
    template = jinja.from_string(components(["phone.call"], [])["command"]["value_template"])
    rendered = template.render(value_json=said | {"confidence": 0.9, "id": "a-1", "time": "now"})
    event = json.loads(rendered or "{}")
    assert (event.get("event_type"), event.get("text")) == (event_type, event_type and said["text"])
    assert event.get("slots", {}) == said.get("slots", {})
