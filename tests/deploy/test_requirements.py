"""What pip is asked for on machines other than this one."""

import importlib.metadata
import platform
from pathlib import Path
from types import SimpleNamespace

import pytest
import tomli
from packaging.requirements import Requirement

from lipedge.core.errors import ModelError
from lipedge.tracking import landmarker

PROJECT = tomli.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]
MACHINES = ["linux x86_64", "linux aarch64", "darwin arm64", "darwin x86_64", "win32 AMD64"]


def asked_for(requirements, name, machine, python):
    system, processor = machine.split()
    where = {"sys_platform": system, "platform_machine": processor, "python_version": python}
    found = (each for each in map(Requirement, requirements) if each.name == name)
    return [each.specifier for each in found if not each.marker or each.marker.evaluate(where)]


@pytest.mark.parametrize("machine", MACHINES)
def test_onnx_runtime_that_fails_with_numpy_2_is_never_chosen(machine):
    (allowed,) = asked_for(PROJECT["dependencies"], "onnxruntime", machine, "3.10")
    assert list(allowed.filter(["1.18.0", "1.18.1"])) == ["1.18.1"]


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize("minor", [12, 13])
def test_tracker_says_why_exactly_where_the_mediapipe_extra_is_empty(machine, minor, monkeypatch):
    extra = PROJECT["optional-dependencies"]["mediapipe"]
    releases = asked_for(extra, "mediapipe", machine, f"3.{minor}")
    system, processor = machine.split()
    monkeypatch.setattr(
        landmarker, "sys", SimpleNamespace(platform=system, version_info=(3, minor))
    )
    monkeypatch.setattr(platform, "machine", lambda: processor)
    monkeypatch.setattr(importlib.metadata, "version", lambda _: "1.5.0")
    assert len(releases) <= 1
    with pytest.raises(ModelError, match="pip install" if releases else r"Use Python 3\.12"):
        landmarker.check_mediapipe()
