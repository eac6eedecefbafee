import pytest

from lipedge.control import commands
from lipedge.control.commands import Command, CommandError, parse_json, parse_line


@pytest.mark.parametrize(
    ("line", "fields"),
    [
        (" PAUSE\n", {"do": "pause"}),
        ("resume", {"do": "resume"}),
        ("press", {"do": "press"}),
        ("release", {"do": "release"}),
        ("profile  anna, ben", {"do": "use_profiles", "names": "anna, ben"}),
    ],
)
def test_a_line_and_a_json_object_give_the_same_command(line, fields):
    assert parse_line(line) == parse_json(fields, Command)


@pytest.mark.parametrize("line", ["", "pause now", "profile", "hold", "delete_profile anna"])
def test_a_line_can_send_only_the_documented_commands(line):
    with pytest.raises(
        CommandError, match=r"none of pause, resume, press, release, yes, no, .*profile NAME"
    ):
        parse_line(line)


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"do": ["pause"]},
        {"do": "edit", "profile": "anna"},
        {"do": "hold"},
        {"do": "disconnect"},
        {"do": "import_profile", "file": "mine.lipedge", "name": "anna"},
        {"do": "press", "sender": "another page"},
        {"do": "rehearse", "on": "yes"},
        {"do": "set_region", "box": [0, 0, -1, 5]},
        {"do": "record_take", "phrase": 1, "countdown": float("nan")},
    ],
)
def test_json_that_is_no_command_of_a_client_is_refused(fields):
    with pytest.raises(CommandError, match="did not understand"):
        parse_json(fields, Command)


def test_a_command_is_a_frozen_value():
    command = parse_json({"do": "set_region", "box": [1, 2, 3, 4]}, Command)
    assert {command} == {commands.SetRegion(box=(1, 2, 3, 4))}
