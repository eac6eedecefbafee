"""The files are laid out as NVIDIA's documentation gives them. No real board wrote them."""

import os
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

from lipedge.tools.bench import board
from lipedge.tools.bench.board import CoreWait, OtherWork, busy_note

HWMON = "sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1"
NANO = {"VDD_IN": (5000, 1200), "VDD_CPU_GPU_CV": (5000, 400), "VDD_SOC": (5000, 300)}
AGX = {"VDD_GPU_SOC": (20000, 200), "VDD_CPU_CV": (20000, 100), "VIN_SYS_5V0": (5000, 800)}


def lay_out(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@pytest.mark.parametrize(("rails", "watts"), [(NANO, 6), (AGX, 10), ({"VDD_SOC": (5, 5)}, None)])
def test_power_is_the_modules_total(tmp_path, rails, watts):
    lay_out(tmp_path, {f"{HWMON}/in7_label": "sum of shunt voltages\n"})
    for channel, (name, values) in enumerate(rails.items(), 1):
        files = (f"in{channel}_label", f"in{channel}_input", f"curr{channel}_input")
        texts = zip(files, (name, *values), strict=True)
        lay_out(tmp_path / HWMON, {file: f"{text}\n" for file, text in texts})
    assert board.watts(tmp_path) == watts


def test_jetson_names_itself_its_mode_and_its_hottest_part(tmp_path):
    zones = {"cpu-thermal": "48500", "gpu-thermal": "", "tj-thermal": "51250", "PMIC-Die": "100000"}
    for index, (name, temperature) in enumerate(zones.items()):
        zone = tmp_path / f"sys/class/thermal/thermal_zone{index}"
        lay_out(zone, {"type": name, "temp": temperature})
    files = {
        "proc/device-tree/model": "NVIDIA Jetson Orin Nano Developer Kit\0",
        "etc/nv_tegra_release": "# R36 (release), REVISION: 4.3, GCID: 1, BOARD: generic",
        "var/lib/nvpmodel/status": "pmode:0001 fmode:quiet",
        "etc/nvpmodel.conf": "# < POWER_MODEL ID=1 NAME=example >\n"
        "< POWER_MODEL ID=10 NAME=7W >\n< POWER_MODEL ID=1 NAME=25W >\n",
    }
    lay_out(tmp_path, files)
    assert board.is_jetson(tmp_path)
    assert board.board_model(tmp_path) == "NVIDIA Jetson Orin Nano Developer Kit"
    assert (board.jetson_linux(tmp_path), board.power_mode(tmp_path)) == ("36.4.3", "25W")
    assert board.celsius(tmp_path) == 51.25


def test_machine_without_sensors_gives_no_figure(tmp_path):
    probes = (board.watts, board.celsius, board.power_mode, board.board_model)
    assert [probe(tmp_path) for probe in probes] == [None] * 4
    assert not board.is_jetson(tmp_path)


linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has /proc/stat")


@linux
@pytest.mark.parametrize(("own_seconds", "cores"), [(0.0, 0.9), (1.0, 0.4), (1.9, 0.0)])
def test_other_work_leaves_out_own_work_and_other_cores(tmp_path, monkeypatch, own_seconds, cores):
    def at(seconds, own, ticks):
        clock = SimpleNamespace(perf_counter=lambda: seconds, process_time=lambda: own)
        monkeypatch.setattr(board, "time", clock)
        names = "cpu", f"cpu{min(os.sched_getaffinity(0))}", "cpu99999"
        lines = [f"{name} {ticks} 0 1 {9 * ticks} {ticks} 0 0 {ticks} 0 0\n" for name in names]
        (tmp_path / "proc/stat").write_text("".join(lines) + "btime 1\n")

    (tmp_path / "proc").mkdir()
    at(0.0, 0.0, 0)
    other_work = OtherWork(tmp_path)
    at(2.0, own_seconds, round(0.9 * os.sysconf("SC_CLK_TCK")))
    assert other_work.cores() == cores


def test_other_work_is_unknown_without_proc(tmp_path):
    assert OtherWork(tmp_path).cores() is None


@linux
def test_another_process_that_computes_is_noticed():
    other_work = OtherWork()
    spin = "import time\nwhile time.process_time() < 0.4: pass"
    subprocess.run([sys.executable, "-S", "-c", spin], check=True)
    assert "busy" in busy_note(other_work.cores())


def test_wait_for_a_core_is_read_anew_each_time(tmp_path):
    lay_out(tmp_path, {"proc/thread-self/schedstat": "900 2000000 7\n"})
    with closing(CoreWait(tmp_path)) as wait, closing(CoreWait(tmp_path / "macOS")) as unknown:
        assert (wait.seconds(), unknown.seconds()) == (0.002, 0)
        lay_out(tmp_path, {"proc/thread-self/schedstat": "990 5000000 8\n"})
        assert wait.seconds() == 0.005
