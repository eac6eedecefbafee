import dataclasses
import inspect
import re
from pathlib import Path
from typing import get_args

import pytest
import tomli

import lipedge
from lipedge.control import commands
from lipedge.core.events import Event, Reason, StateName
from lipedge.settings import OPTIONS

ROOT = Path(__file__).parents[1]
PAGES = [
    *ROOT.glob("*.md"),
    *ROOT.glob("docs/*.md"),
    *ROOT.glob("edge/lipedge/models/*/README.md"),
]


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def names_in(page):
    """Every word that the page sets as code."""
    return set(re.findall(r"[\w-]+", " ".join(re.findall(r"`[^`]+`", prose_of(ROOT / page)))))


def test_the_changelog_starts_with_the_packages_version():
    project = tomli.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    releases = re.findall(r"^## ([\d.]+)", prose_of(ROOT / "CHANGELOG.md"), re.MULTILINE)
    assert releases[0] == project["version"]


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_link_leads_to_a_file_and_a_heading(page):
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', prose_of(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", prose_of(ROOT / "README.md")))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}


def test_the_reference_has_every_option_event_key_and_python_name():
    events = get_args(Event)
    names = {name.replace("_", "-") for name in OPTIONS}
    names |= {field.name for event in events for field in dataclasses.fields(event)}
    names |= {*(event.type for event in events), *get_args(StateName), *lipedge.__all__}
    names |= inspect.signature(lipedge.LipReader).parameters.keys()
    assert not names - names_in("docs/reference.md")


def test_every_reason_and_mqtt_command_is_explained():
    assert not set(get_args(Reason)) - names_in("docs/phrases.md")
    lines = {getattr(each, "line", None) for each in vars(commands).values()} - {None}
    assert lines and not {line.split()[0] for line in lines} - names_in("docs/integration.md")
