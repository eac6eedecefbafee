import http.client
import itertools
import json
import shutil
from contextlib import contextmanager
from dataclasses import fields
from functools import partial
from urllib.parse import urlencode

import jsonschema
import pytest
from prometheus_client.parser import text_string_to_metric_families
from websockets.sync.client import connect

from lipedge.core.events import Reason, StateName, Utterance, to_json
from lipedge.outputs.web import connections
from lipedge.outputs.web.guard import without_folders
from lipedge.outputs.web.page import SCHEMA, Demo
from lipedge.profiles import Profile, list_profiles, profile_path
from lipedge.profiles.opposites import opposite_of
from tests.rig import PHRASES, UNTAUGHT, Rig
from tests.waiting import PATIENCE, until


@pytest.fixture
def rig(taught):
    with Rig(profile=taught) as rig:
        yield rig


def get(rig, path):
    connection = http.client.HTTPConnection("127.0.0.1", rig.port, timeout=PATIENCE)
    connection.request("GET", path)
    response = connection.getresponse()
    return response.status, response.read().decode()


@contextmanager
def page_socket(rig):
    """Gives a function that sends a request, and returns its result or its error."""
    with connect(f"ws://127.0.0.1:{rig.port}/page", proxy=None) as page:
        ids = itertools.count()

        def send(do, *, wait=True, **fields):
            page.send(json.dumps({"do": do, "id": (number := next(ids)), **fields}))
            while wait:
                message = json.loads(page.recv(PATIENCE))
                send.latest[message["type"]] = message
                if message["type"] == "reply" and message["id"] == number:
                    return message.get("error") or message["result"]

        send.latest = {}
        yield send


def test_events_fit_the_schema_and_the_metrics_count_them(rig, taught):
    taught.set_intent(PHRASES[0], "phone.call", {"who": "home"})
    rig.controller.learn()  # The test speaks faster than a live reader looks for changes.
    with connect(f"ws://127.0.0.1:{rig.port}/events", proxy=None) as client:
        said = [rig.utter(UNTAUGHT), rig.utter(PHRASES[0])]
        events = []
        while to_json(said[-1]) not in events:
            events.append(json.loads(client.recv(PATIENCE)))
        metrics = get(rig, "/metrics")[1]
    assert events[0]["state"] == "ready"
    assert events[-1]["payload"] == {"who": "home"}

    schema = json.loads(get(rig, "/events.schema.json")[1])
    rig.close()
    for event in [*events, to_json(rig.events[-1])]:
        jsonschema.validate(event, schema)
        assert event.keys() <= schema["$defs"][event["type"]]["properties"].keys()
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(events[-1] | {"text": 1}, schema)

    values = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(metrics)
        for sample in family.samples
    }
    assert [values["lipedge_utterances_total", result] for result in ("sure", "not_sure")] == [1, 1]
    assert values["lipedge_frame_seconds_bucket", "+Inf"] > 50
    assert values[("lipedge_clients",)] == 1
    assert PHRASES[0] not in metrics


def test_a_client_that_reconnects_gets_only_what_it_missed_of_the_active_profiles(rig, taught):
    def replayed(after):
        with connect(f"ws://127.0.0.1:{rig.port}/events?after={after}", proxy=None) as client:
            events = map(json.loads, iter(partial(client.recv, PATIENCE), None))
            return [event["id"] for event in itertools.takewhile(lambda e: "id" in e, events)]

    shutil.copy(taught.path, profile_path("ben"))
    with page_socket(rig) as send:
        annas = rig.utter(PHRASES[0]).id
        send("use_profiles", names=["ben"])
        assert replayed("") == []
        bens = rig.utter(PHRASES[1]).id
        assert replayed("") == replayed(annas) == replayed("unknown") == [bens]
        send("use_profiles", names=["anna"])
        assert (replayed(""), replayed(bens)) == ([annas], [])


def test_schema_names_every_state():
    states = json.loads(SCHEMA.read_text())["$defs"]["state"]["properties"]["state"]["enum"]
    assert set(states) == set(StateName.__args__)


def test_health_follows_the_camera(rig):
    for unplugged, status in ((False, 200), (True, 503), (False, 200)):
        rig.camera.unplugged = unplugged
        until(lambda: get(rig, "/health")[0] == status)  # noqa: B023
    assert json.loads(get(rig, "/health")[1])["outages"] == 1


def test_health_says_when_the_profile_cannot_be_read(rig, taught):
    def problem_becomes(problem):
        until(lambda: json.loads(get(rig, "/health")[1])["problem"] == problem)
        assert get(rig, "/health")[0] == (503 if problem else 200)
        assert f"lipedge_healthy {float(problem is None)}" in get(rig, "/metrics")[1]

    sound = taught.path.read_bytes()
    taught.path.unlink()
    problem_becomes("the file of the profile anna is missing")
    taught.path.write_bytes(sound[:5000])
    problem_becomes("the file of the profile anna cannot be read")
    taught.path.write_bytes(sound)
    problem_becomes(None)


def test_schema_names_every_key_of_an_utterance():
    keys = json.loads(SCHEMA.read_text())["$defs"]["utterance"]["properties"]
    assert set(keys) == {"type", "replayed", *(field.name for field in fields(Utterance))}
    assert set(keys["reason"]["examples"]) <= set(Reason.__args__)


def test_a_page_cannot_name_a_file_or_send_nonsense(rig, tmp_path):
    (tmp_path / "away").mkdir()
    elsewhere = Profile.open(tmp_path / "away" / "bob.lipedge", create=True).path
    with page_socket(rig) as send:
        for name in (str(elsewhere), "../up", "away/bob", "bob.lipedge", ""):
            assert "cannot name a profile" in send("use_profiles", names=[name])
            assert "cannot name a profile" in send("create_profile", name=name)
            assert "cannot name a profile" in send("delete_profile", name=name)
            assert "cannot name a profile" in send("rename_profile", name="anna", to=name)
            assert get(rig, f"/profile?{urlencode({'name': name})}")[0] == 400
        assert "already" in send("create_profile", name="ANNA")
        assert "no longer" in send("correct", utterance="made up", phrase=None, replaces=None)
        assert "not in use" in send("remove_take", profile="bob", take=1)
        edit = partial(send, profile="anna")
        assert "control character" in edit("add_phrases", texts=["\x1b[2J"], group=None)
        assert "no longer" in edit("undo", change="made up")
        assert "take" in edit("get_take", take=999)
        assert "did not understand" in send("jump")
        assert "did not understand" in edit("add_phrases", texts=[1], group=None)
        assert "did not understand" in edit("remove_take", take=2**64)
    assert (rig.reader.profile.name, list_profiles()) == ("anna", ["anna"])
    assert elsewhere.exists()


def test_a_line_is_taught_once_and_only_to_its_own_speaker(rig, taught):
    said = rig.utter(PHRASES[0])
    with page_socket(rig) as send:
        correct = partial(send, "correct", utterance=said.id)
        first = correct(phrase="tpyo", replaces=None)
        second = correct(phrase="Next Song!", replaces=first["take"])
        assert (first["text"], second["text"]) == ("tpyo", "next song")
        assert [phrase.takes for phrase in taught.phrases()] == [3, 3, 4]
        send("create_profile", name="ben")
        assert "no longer" in correct(phrase=PHRASES[0], replaces=second["take"])
    assert Profile.open("ben").takes() == []


def test_a_page_that_goes_leaves_nothing_held(rig):
    def state_becomes(state):
        until(lambda: rig.controller.health.state == state)

    take = {"profile": "anna", "phrase": None, "countdown": None, "until": "told"}
    with page_socket(rig) as staying:
        with page_socket(rig) as leaving:
            leaving("rehearse", on=True)
            state_becomes("paused")
            leaving("record_take", wait=False, **take)
            until(lambda: rig.controller.status.take)
            assert "being recorded" in staying("record_take", **take)
            assert "being recorded" in staying("create_profile", name="ben")
        until(lambda: rig.controller.status.take is None)
        assert rig.controller.status.rehearsing  # The page was not closed, so it may be back.

        staying("set_mode", mode="push")
        state_becomes("asleep")
        with page_socket(rig) as leaving:
            leaving("press")
            until(lambda: rig.controller.health.state != "asleep")
        state_becomes("asleep")


def test_a_damaged_profile_is_reported_on_the_page(rig, taught):
    taught.path.write_bytes(b"not a profile" * 100)
    with page_socket(rig) as send:
        error = send("add_phrases", profile="anna", texts=["hello"], group=None)
        for message in (error, send.latest["books"]["books"][0]["problem"]):
            assert message.startswith("anna.lipedge is not")  # without the device's folders


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        ("/home/jo/My Files/ben.lipedge exists already", "ben.lipedge exists already"),
        (
            "the profile /a/b.lipedge is damaged (I/O error)",
            "the profile b.lipedge is damaged (I/O error)",
        ),
        (r"No such file: 'C:\Users\Jo Lee\b.lipedge'", "No such file: 'b.lipedge'"),
        ("you have “on/off” and 24/7 already", "you have “on/off” and 24/7 already"),
    ],
)
def test_an_error_names_no_folder_of_the_device(error, shown):
    assert without_folders(error) == shown


def test_an_upload_that_stalls_is_given_up(rig, monkeypatch):
    monkeypatch.setattr(connections, "IDLE_SECONDS", 2.0)
    connection = http.client.HTTPConnection("127.0.0.1", rig.port, timeout=PATIENCE)
    connection.request("POST", "/profile?name=ben", b"half", {"Content-Length": "100"})
    assert b"stalled" in connection.getresponse().read()
    assert list_profiles() == ["anna"]


def test_a_trained_model_is_shown_but_not_taught():
    with Rig(model="grid") as rig, page_socket(rig) as send:
        assert "cannot be taught" in send("add_phrases", profile="", texts=["hello"], group=None)
        assert send.latest["books"]["books"] == []


def test_the_demo_keeps_its_profiles_apart(taught, tmp_path):
    (folder := tmp_path / "demo").mkdir()
    profile, asked = Profile.open("demo", create=True, folder=folder), []
    with Rig(profile=profile, demo=Demo(asked.append, folder)) as rig, page_socket(rig) as send:
        send("say", text="hello")
        send("create_profile", name="ben")
        assert send.latest["books"]["profiles"] == ["ben", "demo"]
    assert (asked, list_profiles()) == (["hello"], [taught.name])


@pytest.mark.parametrize(
    ("text", "opposite"),
    [
        ("Turn the light on!", "turn the light off"),
        ("open the left window", "close the left window"),
        ("navigate to work", "don't navigate to work"),
        ("thank you", None),
        ("打开车窗", None),
    ],
)
def test_opposite_is_suggested_only_where_there_is_a_plain_one(text, opposite):
    assert opposite_of(text) == opposite
