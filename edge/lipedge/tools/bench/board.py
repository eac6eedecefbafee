"""What the machine says about itself: its hardware, its sensors, and how busy it is.

`root` is where its /proc, /sys, /etc and /var are.
"""

import importlib.metadata
import os
import platform
import re
import statistics
import threading
import time
from pathlib import Path

import av
import cv2
import numpy as np
from pydantic import BaseModel

ROOT = Path("/")

# Orin Nano and NX measure the module's whole input. AGX Orin has no such rail, only its parts.
_TOTAL_RAILS = (("VDD_IN",), ("VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"))
_CHIP_ZONES = re.compile(r"cpu|gpu|soc|tj|x86_pkg", re.IGNORECASE)
_SENSOR_GAP = 0.1  # seconds
_BUSY = 0.5  # cores' worth of other work
_SHORTEST = 0.2  # seconds. Linux counts a core's time in hundredths of a second.


class Machine(BaseModel):
    board: str | None
    processor: str
    cores: int  # that this process may use
    memory_megabytes: float | None
    system: str
    power_mode: str | None
    versions: dict[str, str]

    @property
    def name(self) -> str:
        return ", ".join(filter(None, [self.board or self.processor, self.power_mode]))


def board_model(root: Path = ROOT) -> str | None:
    return _read(root / "proc/device-tree/model") or None


def is_jetson(root: Path = ROOT) -> bool:
    return (root / "etc/nv_tegra_release").exists() or "Jetson" in (board_model(root) or "")


def jetson_linux(root: Path = ROOT) -> str | None:
    release = re.match(r"# R(\d+).*?REVISION: ([\d.]+)", _read(root / "etc/nv_tegra_release"))
    return f"{release[1]}.{release[2]}" if release else None


def power_mode(root: Path = ROOT) -> str | None:
    """The name that `nvpmodel -q` gives, such as 15W or MAXN."""
    status = re.search(r"pmode:0*(\d+)", _read(root / "var/lib/nvpmodel/status"))
    if status is None:
        return None
    modes = _read(root / "etc/nvpmodel.conf")
    named = re.search(rf"(?m)^\s*<\s*POWER_MODEL\s+ID={status[1]}\s+NAME=([^\s>]+)", modes)
    return named[1] if named else f"mode {status[1]}"


def processor(root: Path = ROOT) -> str:
    named = re.search(r"(?m)^model name\s*: (.+)", _read(root / "proc/cpuinfo"))
    return named[1] if named else platform.processor() or platform.machine()


def memory_megabytes(root: Path = ROOT) -> float | None:
    return _megabytes(root / "proc/meminfo", "MemTotal")


def peak_megabytes() -> float | None:
    """Of this process. `getrusage` would give its parent's peak if that was higher."""
    return _megabytes(ROOT / "proc/self/status", "VmHWM")


def watts(root: Path = ROOT) -> float | None:
    """What a Jetson module draws now."""
    rails = {}
    for label in root.glob("sys/bus/i2c/drivers/ina3221/*/hwmon/hwmon*/in*_label"):
        channel = label.name.removeprefix("in").removesuffix("_label")
        millivolts, milliamps = (
            _number(label.with_name(f"{kind}{channel}_input")) for kind in ("in", "curr")
        )
        if millivolts is not None and milliamps is not None:
            rails[_read(label)] = millivolts * milliamps / 1e6
    totals = (names for names in _TOTAL_RAILS if set(names) <= rails.keys())
    return next((sum(rails[name] for name in names) for names in totals), None)


def celsius(root: Path = ROOT) -> float | None:
    """The hottest part of the chip."""
    zones = root.glob("sys/class/thermal/thermal_zone*")
    readings = (_number(z / "temp") for z in zones if _CHIP_ZONES.match(_read(z / "type")))
    return max((reading / 1000 for reading in readings if reading is not None), default=None)


def _megabytes(path: Path, key: str) -> float | None:
    found = re.search(rf"(?m)^{key}:\s*(\d+) kB", _read(path))
    return int(found[1]) * 1024 / 1e6 if found else None


def _number(path: Path) -> int | None:
    text = _read(path)
    return int(text) if re.fullmatch(r"-?\d+", text) else None


def _read(path: Path) -> str:
    """Empty if it is absent, or if the sensor behind it is asleep."""
    try:
        # A sleeping thermal zone answers EAGAIN, which Python's read gives as None.
        return (path.read_bytes() or b"").decode(errors="replace").strip("\0 \n")
    except OSError:
        return ""


def this_machine() -> Machine:
    versions = {
        "lipedge": importlib.metadata.version("lipedge"),
        "Python": platform.python_version(),
        "NumPy": np.__version__,
        "OpenCV": cv2.__version__,
        "PyAV": av.__version__,
    }
    if release := jetson_linux():
        versions["Jetson Linux"] = release
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    return Machine(
        board=board_model(),
        processor=processor(),
        cores=len(allowed) or os.cpu_count() or 1,
        memory_megabytes=memory_megabytes(),
        system=platform.platform(),
        power_mode=power_mode(),
        versions=versions,
    )


class Sensors:
    """Reads power and temperature on a thread, for as long as it is entered."""

    def __init__(self) -> None:
        self._watts: list[float] = []
        self._celsius: list[float] = []
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="lipedge-sensors", daemon=True)

    @property
    def watts(self) -> float | None:
        return round(statistics.fmean(self._watts), 3) if self._watts else None

    @property
    def celsius(self) -> float | None:
        return max(self._celsius, default=None)

    def __enter__(self) -> "Sensors":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        while True:
            for values, value in ((self._watts, watts()), (self._celsius, celsius())):
                if value is not None:
                    values.append(value)
            # Stop polling on a machine that has no sensors.
            if not (self._watts or self._celsius) or self._done.wait(_SENSOR_GAP):
                return


class OtherWork:
    """Measures the CPU time that is not this process's, from its creation on.

    It counts the cores that this process may use, and includes the time that a hypervisor gave to
    other machines. Only Linux tells this.
    """

    def __init__(self, root: Path = ROOT) -> None:
        self._root = root
        self._began = time.perf_counter(), time.process_time(), _busy_seconds(root)

    def cores(self) -> float | None:
        """How many cores it has kept busy on average. None if that cannot be told."""
        (began, own, before), now = self._began, _busy_seconds(self._root)
        seconds = time.perf_counter() - began
        if before is None or now is None or seconds < _SHORTEST:
            return None
        return round(max(now - before - (time.process_time() - own), 0.0) / seconds, 2)


class CoreWait:
    """Measures how long the thread that made it was ready to run while other work had the core."""

    def __init__(self, root: Path = ROOT) -> None:
        try:
            self._file: int | None = os.open(root / "proc/thread-self/schedstat", os.O_RDONLY)
        except OSError:
            self._file = None

    def seconds(self) -> float:
        """Since the thread began. Only Linux tells this, and elsewhere it is 0."""
        return 0.0 if self._file is None else int(os.pread(self._file, 99, 0).split()[1]) / 1e9

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)


def busy_note(cores: float | None) -> str | None:
    """A sentence for a report, if that much other work is enough to distort its times."""
    if cores is None or cores < _BUSY:
        return None
    return (
        f"The machine was busy: other work took {cores:.1f} cores, so these times are too long and "
        "too varied. Measure again when it is idle."
    )


def _busy_seconds(root: Path) -> float | None:
    try:
        lines = (root / "proc/stat").read_text().splitlines()
    except OSError:
        return None
    allowed = {f"cpu{core}" for core in os.sched_getaffinity(0)}
    ticks = 0
    for name, *fields in map(str.split, lines):
        if name in allowed:
            user, nice, system, _, _, interrupts, soft_interrupts, stolen = map(int, fields[:8])
            ticks += user + nice + system + interrupts + soft_interrupts + stolen
    return ticks / os.sysconf("SC_CLK_TCK") if ticks else None
