import os
import signal
import subprocess
import sys

import pytest
from hypothesis import settings

from lipedge import LipReader
from lipedge.files.clips import in_split, read_clips
from lipedge.recognisers import segments
from lipedge.tracking.models import fetch_graphs, models_folder
from tests.footage import DATA, SHARED
from tests.waiting import PATIENCE

# A background job ignores Ctrl-C, and the commands that tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """With LIPEDGE_REQUIRE_DATA set, as in CI, a test that skips for missing shared data fails."""
    report = yield
    required = os.environ.get("LIPEDGE_REQUIRE_DATA")
    if report.skipped and required and str(SHARED) in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"missing data: {report.longrepr[-1]}"
    return report


@pytest.fixture(autouse=True)
def own_profiles(tmp_path, monkeypatch):
    """No test may see, or harm, the profiles of whoever runs it."""
    monkeypatch.setenv("LIPEDGE_PROFILES", str(tmp_path / "profiles"))
    monkeypatch.setenv("LIPEDGE_TAKE_CACHE", str(tmp_path / "take-cache"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture(autouse=True)
def prompt_answers(monkeypatch):
    """A live stream's answer comes with the same frame, however busy the machine is."""
    monkeypatch.setattr(segments, "_FRAME_WAIT", PATIENCE)


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip(f"no real video at {DATA}; set LIPEDGE_SHARED to the folder that holds data/")
    return DATA


@pytest.fixture(scope="session")
def grid_clips(data):
    """Clips of the `train` split: they test the path. Accuracy is the benchmarks' job."""
    return in_split(read_clips(data / "grid" / "clips.csv"), "train")[::97]


@pytest.fixture(scope="session")
def clip(grid_clips):
    return grid_clips[0]


@pytest.fixture(scope="session")
def tracker_models():
    return fetch_graphs(models_folder())


@pytest.fixture(scope="session")
def reader():
    with LipReader(model="grid") as reader:
        yield reader


@pytest.fixture(scope="session")
def cli():
    def run(*arguments, **options):
        command = [sys.executable, "-m", "lipedge", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run
