import inspect
import math
import re
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from lipedge import LipReader
from lipedge.cli import app
from lipedge.settings import OPTIONS, Settings

REFERENCE = (Path(__file__).parents[1] / "docs" / "reference.md").read_text(encoding="utf-8")


def test_the_reader_shows_its_keywords_with_their_types_and_defaults():
    keywords = inspect.signature(LipReader).parameters
    documented = re.search(r"`LipReader` takes the keywords(.*?)\. ", REFERENCE, re.DOTALL)[1]
    assert set(re.findall(r"`(\w+)`", documented)) <= keywords.keys()
    assert (keywords["sensitivity"].annotation, keywords["sensitivity"].default) == (float, 0.5)
    with pytest.raises(TypeError, match="lan"):
        LipReader(lan=True)


def test_run_offers_every_key_that_the_manual_lists():
    table = REFERENCE.partition("| topic | keys |")[2].partition("\n\n")[0]
    keys = {key.replace("-", "_") for key in re.findall(r"`([\w-]+)`", table)}
    offered = {each.name for each in typer.main.get_command(app).get_command(None, "run").params}
    assert keys and keys <= offered & OPTIONS.keys()


@pytest.mark.parametrize(
    ("keywords", "typed", "problem"),
    [
        ({"sensitivity": 2}, "--sensitivity 2", "1"),
        ({"cooldown": math.inf}, "--cooldown inf", "it is 0 or more, not inf"),
        ({"mouth": (1, 2, 3)}, "--mouth 1,2,3", "X,Y,W,H"),
        ({"words": "a.txt"}, "--words a.txt", "it needs (`|--)model"),
        ({"embedding": "a", "model": "grid"}, "--embedding a --model grid", "go with (`|--)model"),
        ({"region": "1,1,9,9", "mouth": "full"}, "--region 1,1,9,9 --mouth full", "mouth`? track"),
    ],
)
def test_python_and_the_command_line_refuse_the_same_values(keywords, typed, problem):
    with pytest.raises(ValueError, match=f"^{next(iter(keywords))}: .*{problem}"):
        LipReader(**keywords)
    done = CliRunner().invoke(app, ["run", "a.mp4", *typed.split()], env={"COLUMNS": "200"})
    assert done.exit_code == 2
    assert re.search(f"{typed.split()[0]}.*{problem}", done.output)


def test_a_password_is_not_printed_with_the_settings():
    assert "hunter2" not in repr(Settings(mqtt="mqtt://me:hunter2@hub", token="hunter2"))
