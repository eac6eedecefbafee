import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lipedge.profiles import CommandSet, CommandSetError, read_set
from lipedge.profiles.command_set import Wording, comparable, parse_set, set_toml

SLOTS = 'slots = { name = ["mum", "home"], place = ["home"] }\n'


def command(say, more=""):
    return f"[[commands]]\nsay = {say}\n{more}\n"


@pytest.mark.parametrize(
    ("say", "wordings"),
    [
        ('"(answer | pick up)"', ["answer", "pick up"]),
        (
            '["call {name}", "[please] ring {name}"]',
            ["call {name}", "ring {name}", "please ring {name}"],
        ),
        ('"go [to (bed|sleep)] now"', ["go now", "go to bed now", "go to sleep now"]),
        ('"light[s] on"', ["light on", "lights on"]),
        ('"stop [please]!"', ["stop!", "stop please!"]),
        ('"(打开 | 关闭)车窗"', ["打开车窗", "关闭车窗"]),
        ('"go ({name} | away)"', ["go {name}", "go away"]),
        ('["Stop", "stop.", "[stop] stop"]', ["Stop", "stop stop"]),
        (r"'radio \(FM\)'", ["radio (FM)"]),
    ],
)
def test_choices_and_optional_words_give_each_wording_once(say, wordings):
    assert [each.text for each in parse_set(SLOTS + command(say)).wordings] == wordings


@pytest.mark.parametrize(
    ("language", "slot", "values"),
    [
        ("en", '"20..22"', {"twenty": 20, "twenty-one": 21, "twenty-two": 22}),
        ("it-IT", '"-1 .. 1"', {"meno uno": -1, "zero": 0, "uno": 1}),
        (
            "de",
            '["0..25 step 21", 3, "aus"]',
            {"null": 0, "einundzwanzig": 21, "drei": 3, "aus": "aus"},
        ),
        ("pt-PT", "[16]", {"dezasseis": 16}),
        (
            "jv",
            '{ "(mum|mother)" = "+44", office = 101 }',
            {"mum": "+44", "mother": "+44", "office": 101},
        ),
        ("en", '["Mum", "mum"]', {"Mum": "Mum"}),
    ],
)
def test_a_slot_gives_the_words_of_each_value(language, slot, values):
    parsed = parse_set(f'language = "{language}"\ncommands = []\n[slots]\nx = {slot}')
    assert parsed.slots == {"x": values}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "commands: start each command"),
        ('[commands]\nsay = "stop"', "[[commands]]"),
        ("\n" + command("“stop”"), "line 3"),
        ('say = "stop"', "say belongs under"),
        (command('"stop"', 'wake = "hi"'), "command 1: wake belongs at the top"),
        ('[slots]\nwake = "hi"', "slots.wake: wake belongs at the top"),
        (command('"stop"', 'context = "a"'), "unknown key 'context'. Did you mean 'contexts'?"),
        (command('"a"') + '[[commands]]\nintent = "x"', "command 2: say: every command needs"),
        (command("5"), "say: it takes text"),
        (command('"""\nstop\ngo"""'), "several lines"),
        (command('"(stop"'), "`(` is not closed"),
        (command('"stop | go"'), "put brackets around"),
        (command('"(stop | )"'), "a choice is empty"),
        (command('"[stop] [now]"'), "no words at all"),
        (SLOTS + command('"call {nmae}"'), "no slot. Did you mean {name}?"),
        (SLOTS + command('"call {name"'), "a brace without"),
        (command('"stop"', 'intent = "a b"'), "intent: 'a b' cannot name an intent"),
        (command('"stop"', "payload = 2024-01-01"), "payload: the payload is not JSON"),
        (command('"stop"', 'contexts = ["None"]'), "contexts: 'None' cannot name"),
        (command('"stop"', 'intent = "a"') + command('"Stop"'), "'stop' of command 1"),
        (SLOTS + command('["go {name}", "go {place}"]'), "'go home' could be"),
        ('wake = "(hi|hey)"', "wake: the wake phrase has one wording"),
        ('language = "English!"', "language: 'English!' is not"),
        ('language = "jv"\nslots.n = "1..2"', "slots.n: the words for numbers are not known"),
        ('slots.n = "16-24"', "slots.n: a slot is a list"),
        ('slots.n = "24..16"', "is empty"),
        ("slots.n = [1.5]", "write its words too"),
        ("slots.n = []", "has no values"),
        ("slots.n = { a = 1, A = 2 }", "twice, with different values"),
        ('slots.n = "0..999999999"', "past the limit of 1000"),
        ('slots = { a = "1..600", b = "1..600" }', "slots.b: the slots have more than the limit"),
        (command(f'"{"(a|b) " * 60}"'), "limit of 1000 wordings"),
        (command(f'"{"(" * 5000}"'), "nested past the limit"),
        (command(f'"{"(a|b)" * 9}{"x" * 500_000}"'), "past the limit of 200 characters"),
    ],
    ids=lambda value: value[:30],
)
def test_an_error_names_the_place_and_the_cause(text, cause):
    with pytest.raises(CommandSetError, match=rf"^car\.toml.*{re.escape(cause)}"):
        parse_set(text, "car.toml")


def test_the_same_words_may_mean_something_else_in_another_context():
    text = command('"back"', 'intent = "a"') + command('"back"', 'intent = "b"\ncontexts = "menu"')
    assert [each.contexts for each in parse_set(text).wordings] == [(), ("menu",)]
    with pytest.raises(CommandSetError, match="command 3"):
        parse_set(text + command('"back"', 'contexts = ["map", "menu"]'))


def test_a_file_from_windows_is_read_and_a_huge_one_is_not(tmp_path):
    path = tmp_path / "set.toml"
    path.write_bytes(command('"piu\u0300"').replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_set(path).wordings == (Wording("più"),)
    path.write_text("#" * 1_000_001)
    with pytest.raises(CommandSetError, match="limit of 1 MB"):
        read_set(path)


TEXT = st.text(st.characters(codec="utf-8"), max_size=5) | st.just("$json")
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)


@settings(deadline=None, derandomize=True)
@given(JSON, st.text("([|])\\\"'#b", max_size=6))
def test_what_is_written_reads_back_the_same(value, signs):
    text = f"a{signs} z"
    written = CommandSet((Wording(text, "x", value, ("a",)),), {"s": {text: value}}, text, "en")
    read = parse_set(set_toml(written))
    assert read == written
    assert comparable(read.wordings[0].payload) == comparable(value)


def test_the_manuals_set_and_slots_are_accepted():
    page = (Path(__file__).parents[2] / "docs" / "command-sets.md").read_text(encoding="utf-8")
    (sample,) = re.findall(r"```toml\n(.*?)```", page, re.DOTALL)
    assert len(parse_set(sample).wordings) == 6
    table = page.partition("| a slot |")[2].partition("\n\n")[0].replace("\\|", "|")
    slots = [
        parse_set(f'slots.n = {slot}\ncommands = [{{ say = "go {{n}}" }}]').slots["n"]
        for slot in re.findall("`(.*?)`", table)
    ]
    assert list(map(len, slots)) == [2, 2, 9, 11, 5]
