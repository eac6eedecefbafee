"""Python, the libraries and the clashes between them that pip misses, and a Jetson's power mode."""

import math
import platform
import re
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from lipedge.core.errors import EngineError
from lipedge.engines.onnx_runtime import offline_core_fault
from lipedge.tools.bench import board
from lipedge.tools.doctor.finding import Finding, from_error

_SHOWN = ("numpy", "av", "onnx")
# The members of each family unpack to the same files. The first is the one that we ask for.
_FAMILIES = {
    "OpenCV": (
        "opencv-python-headless",
        "opencv-python",
        "opencv-contrib-python-headless",
        "opencv-contrib-python",
    ),
    "ONNX Runtime": (
        "onnxruntime",
        "onnxruntime-gpu",
        "onnxruntime-openvino",
        "onnxruntime-directml",
        "onnxruntime-webgpu",
        "onnxruntime-migraphx",
    ),
}
_OLDEST_JETSON_LINUX = (36, 4)  # JetPack 6.1
_POWER = "power mode"


def check_versions(root: Path = board.ROOT) -> Iterator[Finding]:
    machine = board.board_model(root) or f"{platform.system()} {platform.machine()}"
    python = f"Python {platform.python_version()} on {machine}"
    yield Finding("lipedge", "ok", f"{metadata.version('lipedge')}, with {python}")
    yield from _libraries()
    for family, members in _FAMILIES.items():
        yield _family(family, members)
    for package in _FAMILIES["ONNX Runtime"]:
        if fault := offline_core_fault(package, root):
            yield from_error("offline cores", "failed", EngineError(fault), "")
    if release := board.jetson_linux(root):
        if tuple(map(int, release.split(".")[:2])) < _OLDEST_JETSON_LINUX:
            detail = f"{release} is older than JetPack 6.1"
            yield Finding("Jetson Linux", "failed", detail, "Flash JetPack 6.1 or later.")
        else:
            yield Finding("Jetson Linux", "ok", release)


def _libraries() -> Iterator[Finding]:
    sound = True
    for needed in map(Requirement, metadata.requires("lipedge") or []):
        if needed.marker and not needed.marker.evaluate({"extra": ""}):
            continue
        if needed.name == "onnxruntime" and any(map(_version, _FAMILIES["ONNX Runtime"][1:])):
            needed = Requirement("onnxruntime>=1.18.1")  # Each of those has only a few releases.
        names = next((f for f in _FAMILIES.values() if needed.name in f), (needed.name,))
        version = next(filter(None, map(_version, names)), None)
        if version is None or not needed.specifier.contains(version, prereleases=True):
            sound = False
            detail = f"{version or 'none'} is installed, and lipedge needs {needed.specifier}"
            fix = f'{sys.executable} -m pip install "{needed.name}{needed.specifier}"'
            yield Finding(needed.name, "failed", detail, fix)
    if sound:
        yield Finding("libraries", "ok", ", ".join(f"{name} {_version(name)}" for name in _SHOWN))


def _family(family: str, members: tuple[str, ...]) -> Finding:
    present = {name: version for name in members if (version := _version(name))}
    listed = ", ".join(f"{name} {version}" for name, version in present.items())
    # A copy in the system's folder, as on a Jetson, is only hidden by ours.
    folders = [str(metadata.distribution(name).locate_file("")) for name in present]
    if len(set(folders)) == len(folders):
        return Finding(family, "ok", listed or "built from source")
    fix = f"pip uninstall {' '.join(present)}, then install only {list(present)[-1]}."
    return Finding(family, "warning", f"{listed} overwrite each other's files", fix)


def _version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def check_power(root: Path = board.ROOT) -> Iterator[Finding]:
    """The mode sets the clocks, and how many cores are on."""
    if not board.is_jetson(root):
        yield Finding(_POWER, "ok", "not a Jetson, so there is none to set")
        return
    mode, modes = board.power_mode(root), _modes(root)
    if mode is None or mode not in modes:
        fix = "Run `sudo nvpmodel -q`. In a container, run the doctor on the board itself."
        yield Finding(_POWER, "warning", "it cannot be read", fix)
        return
    fastest = max(modes, key=_rank)
    if _rank(mode) < _rank(fastest):
        fix = f"If frames are dropped and the supply allows: sudo nvpmodel -m {modes[fastest]}"
        yield Finding(_POWER, "warning", f"{mode}, and the fastest is {fastest}", fix)
    else:
        yield Finding(_POWER, "ok", mode)


def _modes(root: Path) -> dict[str, str]:
    """Each mode's name and number. The numbers differ from board to board."""
    try:
        text = (root / "etc/nvpmodel.conf").read_text(errors="replace")
    except OSError:
        return {}
    found = re.findall(r"(?m)^\s*<\s*POWER_MODEL\s+ID=(\d+)\s+NAME=([^\s>]+)", text)
    return {name: number for number, name in found}


def _rank(mode: str) -> tuple[float, bool]:
    watts = re.search(r"(\d+)W", mode)
    return math.inf if "MAXN" in mode else int(watts[1]) if watts else 0, "SUPER" in mode
