import json
import os
import platform
import shutil
import sys

import numpy as np
import pytest

from lipedge.profiles import Profile, profile_path
from lipedge.tools.doctor.cameras import check_cameras, find_cameras
from lipedge.tools.doctor.engines import check_engines
from lipedge.tools.doctor.models import check_models
from lipedge.tools.doctor.system import check_power, check_versions
from tests import rpicam
from tests.footage import write_video
from tests.gpu import double

MODES = """< POWER_MODEL ID=0 NAME=15W >
< POWER_MODEL ID=1 NAME=7W >
< POWER_MODEL ID=2 NAME=MAXN_SUPER >
"""


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def by_name(findings):
    findings = {finding.name: finding for finding in findings}
    assert all(bool(f.fix) == (f.status != "ok") for f in findings.values())
    return findings


@pytest.fixture
def jetson(tmp_path):
    release = "# R36 (release), REVISION: 4.3, GCID: 1, BOARD: generic, EABI: aarch64"
    return write(tmp_path / "board", {"etc/nv_tegra_release": release, "etc/nvpmodel.conf": MODES})


@pytest.mark.parametrize(
    ("status", "verdict", "fix"),
    [("pmode:0002", "ok", ""), ("pmode:0001", "warning", "nvpmodel -m 2"), ("", "warning", "-q")],
)
def test_power_mode(jetson, status, verdict, fix):
    [finding] = check_power(write(jetson, {"var/lib/nvpmodel/status": status}))
    assert finding.status == verdict and fix in (finding.fix or "")


def test_old_jetpack_fails(jetson):
    assert by_name(check_versions(jetson))["Jetson Linux"].status == "ok"
    write(jetson, {"etc/nv_tegra_release": "# R35 (release), REVISION: 6.0"})
    assert by_name(check_versions(jetson))["Jetson Linux"].status == "failed"


def test_old_library_and_clashing_wheels_are_found(tmp_path, monkeypatch):
    for name, version in {
        "numpy": "1.21",
        "onnxruntime": "1.23",
        "onnxruntime-gpu": "1.23",
    }.items():
        record = f"{name.replace('-', '_')}-{version}.dist-info/METADATA"
        write(tmp_path, {record: f"Name: {name}\nVersion: {version}\n"})
    monkeypatch.syspath_prepend(tmp_path)
    found = by_name(check_versions())
    assert found["numpy"].status == "failed" and "numpy>=" in found["numpy"].fix
    assert found["ONNX Runtime"].fix.endswith("install only onnxruntime-gpu.")


@pytest.mark.parametrize(
    ("version", "online", "faulty"),
    [
        ("1.23.2", "0-7", True),
        ("1.23.2", "0-11", False),
        ("1.18.1", "0-7", False),
        ("1.27.0", "0-7", False),
    ],
)
def test_onnx_runtime_that_aborts_with_cores_off_is_named(
    jetson, monkeypatch, version, online, faulty
):
    files = {"sys/devices/system/cpu/present": "0-11\n", "sys/devices/system/cpu/online": online}
    files[f"onnxruntime-{version}.dist-info/METADATA"] = f"Name: onnxruntime\nVersion: {version}\n"
    monkeypatch.syspath_prepend(write(jetson, files))
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    finding = by_name(check_versions(jetson)).get("offline cores")
    assert (finding is not None and "pip install" in finding.fix) == faulty


def test_missing_tensorrt_is_a_fault_only_on_a_jetson(jetson, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    assert by_name(check_engines(tmp_path))["tensorrt"].status == "absent"
    found = by_name(check_engines(jetson))
    assert (
        found["tensorrt"].status == "failed" and "--system-site-packages" in found["tensorrt"].fix
    )
    assert found["cpu"].status == "ok"


@pytest.mark.parametrize(("skew", "status"), [(1, "ok"), (2, "failed")])
def test_engine_must_give_the_right_answer(tmp_path, monkeypatch, skew, status):
    device, modules = double()
    device.skew = skew
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setenv("LIPEDGE_ENGINE_CACHE", str(tmp_path))
    assert by_name(check_engines())["tensorrt"].status == status


def with_devices(root, names):
    """Each name is a V4L2 device. One that repeats is a further device of the same hardware."""
    for number, name in enumerate(names):
        files = {"name": f"{name}\n", "index": f"{names[:number].count(name)}\n"}
        write(root / f"sys/class/video4linux/video{number}", files)
    return root


@pytest.mark.parametrize(
    "board",
    [
        "vi-output,imx219",
        "unicam-image unicam-embedded bcm2835-codec-decode bcm2835-isp-capture0 rpivid",
        "rp1-cfe-csi2_ch0 rp1-cfe-csi2_ch2 rp1-cfe-fe_image0 pispbe-output0 rpi-hevc-dec",
    ],
)
def test_only_cameras_are_listed_and_a_ribbon_camera_is_csi(tmp_path, board):
    with_devices(tmp_path, ["Webcam", "Webcam", *board.split()])
    assert find_cameras(tmp_path) == ["csi://0", "/dev/video0"]


def test_device_is_asked_whether_it_captures(tmp_path, monkeypatch):
    kinds = {"decoder": 0x04204000, "metadata": 0x04A00000, "ipu6": 0x24200001, "cam": 0x04200001}
    with_devices(tmp_path, list(kinds))
    write(tmp_path / "dev", {f"video{number}": name for number, name in enumerate(kinds)})

    def ioctl(file, request, argument):
        assert request == 2 << 30 | len(argument) << 16 | ord("V") << 8
        return bytes(16 + 32 + 32 + 4 + 4) + kinds[file.read().decode()].to_bytes(16, "little")

    monkeypatch.setattr("fcntl.ioctl", ioctl)
    assert find_cameras(tmp_path) == ["/dev/video3"]


def test_camera_that_a_pis_program_lists_is_checked(tmp_path, monkeypatch):
    rpicam.install(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert "1280×720" in by_name(check_cameras([], tmp_path))["csi://0"].detail


@pytest.mark.parametrize(
    ("grey", "rate", "status", "detail"),
    [(120, 25, "ok", "64×48 at 25"), (2, 25, "warning", "black"), (120, 5, "warning", "too slow")],
)
def test_picture_and_rate_are_judged(tmp_path, grey, rate, status, detail):
    video = tmp_path / "video.mp4"
    write_video(video, [np.full((48, 64, 3), grey, np.uint8)] * 10, rate=rate)
    finding = by_name(check_cameras([str(video)]))[str(video)]
    assert finding.status == status and detail in finding.detail


def test_damaged_tracker_and_profile_fail_and_are_left_alone(tracker_models, tmp_path, monkeypatch):
    cache = shutil.copytree(tracker_models, tmp_path / "tracker")
    monkeypatch.setenv("LIPEDGE_TRACKER_MODELS", str(cache))
    Profile.open("sound", create=True)
    assert {finding.status for finding in by_name(check_models([])).values()} == {"ok"}
    (cache / "face_mesh.onnx").write_text("half")
    profile_path("torn").write_text("half")
    found = by_name(check_models(["nothing"]))
    failed = {name for name, finding in found.items() if finding.status == "failed"}
    assert failed == {"tracker", "nothing", "profile torn"}
    assert (cache / "face_mesh.onnx").read_text() == profile_path("torn").read_text() == "half"


def test_command_fails_with_a_fix_for_a_source_that_does_not_open(cli, tmp_path):
    done = cli("doctor", tmp_path / "gone.mp4", "--json")
    findings = [json.loads(line) for line in done.stdout.splitlines()]
    assert {f["area"] for f in findings} == {"versions", "engines", "cameras", "models", "power"}
    [camera] = [f for f in findings if f["area"] == "cameras"]
    assert done.returncode == 1 and camera["status"] == "failed" and camera["fix"]
