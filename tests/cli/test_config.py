import re
from pathlib import Path

import pytest
import typer

from lipedge.cli.config import Config
from lipedge.cli.options import with_settings
from lipedge.settings import Settings, Topic


@pytest.fixture
def parse(tmp_path):
    """The settings that `lipedge run` would get."""

    def parse(text, *arguments):
        (tmp_path / "a.toml").write_text(text, encoding="utf-8")
        app, received = typer.Typer(add_completion=False), {}

        @app.command()
        @with_settings(*Topic, argument="source")
        def run(*, config: Config = None, settings: Settings):
            received.update(vars(settings))

        command = typer.main.get_command(app)
        arguments = ["--config", str(tmp_path / "a.toml"), *arguments]
        command.invoke(command.make_context("run", arguments))
        return received

    return parse


def test_keys_are_the_options_and_the_command_line_wins(parse):
    text = '\ufeffsource = 2\r\nport = 9\nlan = true\npush-to-talk = true\nallow_host = "car"\n'
    text += "mouth = [1, 2, 30, 40]\nserve = false\nsensitivity = 0.25\n"
    values = parse(text)
    expected = {"source": "2", "port": 9, "lan": True, "push_to_talk": True, "serve": False}
    assert {name: values[name] for name in expected} == expected
    assert (values["mouth"], values["sensitivity"]) == ("1,2,30,40", 0.25)
    assert list(values["allow_host"]) == ["car"]
    values = parse(text, "5", "--port", "10", "--no-lan", "--no-push-to-talk")
    assert not values["push_to_talk"]
    assert (values["source"], values["port"], values["lan"]) == ("5", 10, False)


def test_a_typed_option_replaces_one_of_the_file_that_cannot_go_with_it(parse):
    assert not parse('model = "grid"\nno-grammar = true', "--grammar", "g.txt")["no_grammar"]
    assert not parse('profile = "car"', "--model", "grid")["profile"]
    assert parse('embedding = "mine"', "--model", "grid")["embedding"] == "lips"
    assert parse('model = "grid"', "--profile", "car")["model"] is None


@pytest.mark.parametrize(
    ("key", "value", "beside"),
    [
        ("source", "clips/a.mp4", True),
        ("source", "rtsp://camera/a", False),
        ("model", "mine", True),
        ("model", "grid", False),
        ("embedding", "mine", True),
        ("embedding", "lips", False),
        ("profile", "car.lipedge", True),
        ("profile", "car", False),
        ("mqtt_ca", "ca.pem", True),
        ("subtitles", "a.srt", True),
        ("voice", "anna.onnx", True),
        ("voice", "en_US-john-medium", False),
    ],
)
def test_paths_are_taken_from_the_file_and_names_are_left(parse, tmp_path, key, value, beside):
    parsed = parse(f'{key} = "{value}"')[key]
    assert str(parsed[0] if key == "profile" else parsed) == (
        str(tmp_path / value) if beside else value
    )


def test_a_grammar_is_found_beside_the_file_and_is_otherwise_the_models_own(parse, tmp_path):
    assert parse('model = "grid"\ngrammar = "g.txt"')["grammar"] == tmp_path / "g.txt"
    assert parse('model = "grid"')["grammar"] is True


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("prot = 1", "unknown key 'prot'. Did you mean 'port'?"),
        ('config = "b.toml"', "unknown key 'config'"),
        ("[page]\nport = 1", "unknown key 'page'. The file has no [sections]"),
        ("no-serve = true", "Write serve = false"),
        ('lan = "false"', "lan: it takes true or false"),
        ("port = 80.5", "port: "),
        ("port = 99999", "port: "),
        ("port = true", "port: it takes one number"),
        ('tracker = "quick"', "tracker: "),
        ('mouth = "1,2"', "X,Y,W,H"),
        ("mqtt-ca = 'a'\nmqtt_ca = 'b'", "set twice"),
        ('[mqtt]\nurl = "mqtt://me:hunter2@hub"', "mqtt: it takes one number, or text"),
        ("mqtt = mqtt://me:hunter2@hub", "line 1"),
    ],
)
def test_a_mistake_is_named(parse, text, message):
    with pytest.raises(Exception, match=re.escape(message)) as refused:
        parse(text)
    assert refused.value.exit_code == 2
    assert "a.toml" in str(refused.value)
    assert "hunter2" not in str(refused.value)


def test_the_manuals_files_are_accepted(parse):
    docs = Path(__file__).parents[2] / "docs"
    pages = [(docs / name).read_text() for name in ("integration.md", "car.md", "cameras.md")]
    samples = re.findall(r"```toml\n(.*?)```", "".join(pages), re.DOTALL)
    samples = [sample for sample in samples if "[[commands]]" not in sample]
    assert samples
    assert all(parse(sample)["profile"] for sample in samples)


def test_help_does_not_show_a_password_from_the_file(parse, capsys):
    text = 'mqtt = "mqtt://a:hunter2@b"\nsource = "rtsp://a:hunter2@b"\ntoken = "hunter2"'
    with pytest.raises(typer.Exit):
        parse(text, "--help")
    shown = capsys.readouterr().out
    assert "--mqtt" in shown
    assert "hunter2" not in shown
