"""The installer's decisions. `.ci/pythons` runs it with the real pip, from a real bundle."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tomli

from tests.deploy.board import JETPACK_6, JETPACK_7, make_board, script

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the installer is for Linux")

DEPLOY = Path(__file__).parents[2] / "deploy"
VENV = """[ "$1" = --version ] && exit
for venv; do :; done
[ "$3" = --clear ] || exit 0
rm -rf "$venv" && mkdir -p "$venv/bin" && cp "$DESTDIR"/venv-commands/* "$venv/bin"
"""


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "my checkout"
    shutil.copytree(DEPLOY, folder / "deploy")
    for package in ("edge", "export", "calibration", "training"):
        (folder / package).mkdir()
    for name in ("pyproject.toml", "README.md", "LICENSE", "NOTICE", "edge/code.py"):
        (folder / name).write_text("first")
    return folder


@pytest.fixture
def root(tmp_path, request):
    root = tmp_path / "root"
    make_board(root, getattr(request, "param", JETPACK_6))
    script(root / "usr/bin/python3", VENV)
    script(root / "venv-commands/python", '[ ! -e "$DESTDIR/offline" ]')
    script(root / "venv-commands/lipedge", "")
    return root


@pytest.fixture
def install(root, checkout):
    def run(*arguments, stdin=subprocess.DEVNULL):
        (root / "log").write_text("")
        path = f"{root / 'commands'}:{os.environ['PATH']}"
        done = subprocess.run(
            ["bash", checkout / "deploy/install.sh", *arguments],
            env=os.environ | {"DESTDIR": str(root), "PATH": path, "SUDO_USER": "driver"},
            stdin=stdin,
            capture_output=True,
            text=True,
        )
        done.log = (root / "log").read_text()
        return done

    return run


def files(root):
    paths = (path for path in root.rglob("*") if path.is_file() and path.name != "log")
    return {path: path.stat().st_mtime_ns for path in paths}


@pytest.mark.parametrize(
    ("root", "requirements"),
    [(JETPACK_6, "jetpack6.txt"), (JETPACK_7, "jetpack7.txt")],
    indirect=["root"],
)
def test_first_run_installs_and_the_second_changes_nothing(root, install, requirements):
    first = install("--config", "glasses")
    assert first.returncode == 0, first.stderr
    steps = ["apt-get install", "useradd", requirements, "--system-site-packages"]
    assert "usermod --append --groups lipedge driver" in first.log
    for for_speech in ("libportaudio2", "--groups audio lipedge", "/lipedge[speech] "):
        assert for_speech in first.log
    steps += ["lipedge fetch", "lipedge build", "daemon-reload", "systemctl restart"]
    assert sorted(steps, key=first.log.index) == steps
    assert ("nvidia-l4t-dla-compiler" in first.log) == (requirements == "jetpack6.txt")
    config = root / "etc/lipedge/lipedge.toml"
    assert config.read_text() == (DEPLOY / "glasses.toml").read_text()
    assert config.stat().st_mode & 0o777 == 0o640

    before, second = files(root), install("--config", "glasses")
    assert second.returncode == 0 and files(root) == before
    assert not any(step in second.log for step in ("apt-get", "useradd", "pip", "restart"))


def test_upgrade_restarts_and_keeps_settings_and_profiles(root, checkout, install):
    install()
    mine = [root / "etc/lipedge/lipedge.toml", root / "var/lib/lipedge/me.lipedge"]
    for path in mine:
        path.write_text("mine")
    (checkout / "edge/code.py").write_text("second")
    done = install("--config", "glasses")
    assert "pip install" in done.log and "systemctl restart" in done.log
    assert [path.read_text() for path in mine] == ["mine", "mine"] and "Keeping" in done.stdout


def test_upgrade_that_fails_leaves_the_old_install_and_can_be_tried_again(root, checkout, install):
    install()
    before = files(root / "opt/lipedge/venv")
    (checkout / "edge/code.py").write_text("second")
    (root / "offline").touch()
    failed = install()
    assert failed.returncode == 1 and "systemctl" not in failed.log
    assert files(root / "opt/lipedge/venv") == before
    (root / "offline").unlink()
    assert "systemctl restart" in install().log


@pytest.mark.parametrize(
    ("arguments", "typed", "region"),
    [
        (["--region", "320,0,320,480"], None, "320,0,320,480"),
        ([], b"the left\n0, 0, 320, 480\n", "0,0,320,480"),
        ([], b"\n", None),
        ([], None, None),
    ],
)
def test_car_gets_a_seat_or_a_reminder(root, install, arguments, typed, region):
    keyboard, terminal = os.openpty()
    os.write(keyboard, typed or b"")
    done = install(*arguments, stdin=terminal if typed else subprocess.DEVNULL)
    os.close(keyboard), os.close(terminal)
    settings = tomli.loads((root / "etc/lipedge/lipedge.toml").read_text())
    assert done.returncode == 0 and settings.get("region") == region
    assert ("No seat is set" in done.stdout) == (region is None)


def test_no_start_leaves_the_service_alone(install):
    done = install("--no-start")
    assert done.returncode == 0 and done.log.endswith("systemctl daemon-reload\n")


@pytest.mark.parametrize(
    "root", ["R35 (release), REVISION: 6.0", "R36 (release), REVISION: 3.0"], indirect=True
)
def test_old_jetpack_is_refused_before_any_change(root, install):
    before, done = files(root), install()
    assert done.returncode == 1 and "JetPack 6.1 or later" in done.stderr
    assert files(root) == before


def test_other_machine_is_refused(root, install):
    (root / "etc/nv_tegra_release").unlink()
    assert "not a Jetson" in install().stderr


@pytest.mark.parametrize(
    "arguments", [["--config"], ["--config", "boat"], ["--what"], ["--region", "1,2,3/;e"]]
)
def test_misuse_shows_the_usage(install, arguments):
    done = install(*arguments)
    assert done.returncode == 2 and "--no-start" in done.stderr and not done.log


@pytest.mark.parametrize(
    ("jetpack", "damage", "message"), [("6", "x", "damaged"), ("7", "", "--jetpack 6")]
)
def test_damaged_or_wrong_bundle_is_refused(root, checkout, install, jetpack, damage, message):
    (checkout / "jetpack").write_text(jetpack)
    sums = subprocess.check_output(["sha256sum", "jetpack", "LICENSE"], cwd=checkout)
    (checkout / "SHA256SUMS").write_bytes(sums)
    (checkout / "LICENSE").write_text("first" + damage)
    before, done = files(root), install()
    assert done.returncode == 1 and message in done.stderr and files(root) == before


def test_voice_in_a_bundle_goes_where_the_service_looks_for_it(root, checkout, install):
    tracker = ["tracker/face_detector.onnx", "tracker/face_mesh.onnx", "tracker/tracker.json"]
    for name in ("jetpack", "wheels/pip-1.whl", "voices/a.onnx", *tracker):
        (checkout / name).parent.mkdir(exist_ok=True)
        (checkout / name).write_text("6")
    (checkout / "SHA256SUMS").write_bytes(
        subprocess.check_output(["sha256sum", "jetpack"], cwd=checkout)
    )
    done = install()
    assert done.returncode == 0, done.stderr
    assert (root / "var/lib/lipedge/.cache/lipedge/voices/a.onnx").read_text() == "6"
