import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from lipedge.models.folder import load_model


def test_export_without_clips_says_that_parity_stands_alone(cli, tmp_path):
    done = cli("export", "grid", "-o", tmp_path)
    assert done.returncode == 0 and "parity check stands alone" in done.stdout
    assert "encoder.onnx: latency" in done.stdout
    assert load_model(tmp_path).manifest == load_model("grid").manifest


def test_json_is_all_that_is_printed(cli, tmp_path):
    report = json.loads(cli("export", "phrases", "-o", tmp_path / "out", "--json").stdout)
    assert report == json.loads((tmp_path / "out" / "export.json").read_text())


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["grid", "--precision", "int8", "-o", "new"], 1, "--calibration clips.csv"),
        (["grid", "-o", "."], 1, "not an empty folder"),
        (["mine.txt", "-o", "new"], 1, "not a checkpoint"),
        (["mine.onnx", "-o", "new"], 1, "lipedge import onnx mine.onnx"),
        (["grid", "--judge", "grid", "-o", "new"], 2, "only with `tracker`"),
    ],
)
def test_request_that_cannot_be_met_changes_nothing(cli, tmp_path, arguments, status, message):
    mine = [tmp_path / "mine.onnx", tmp_path / "mine.txt"]
    for file in mine:
        file.write_text("mine")
    done = cli("export", *arguments, cwd=tmp_path)
    assert done.returncode == status and message in done.stderr
    assert sorted(tmp_path.iterdir()) == mine


def build(cache, *arguments, skew=1):
    """`lipedge build` on the double of a GPU."""
    return subprocess.run(
        [sys.executable, "-m", "tests.gpu", "build", *arguments],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"LIPEDGE_ENGINE_CACHE": str(cache), "GPU_SKEW": str(skew)},
        capture_output=True,
        text=True,
    )


def test_build_prepares_the_whole_path_once_and_notices_wrong_outputs(tracker_models, tmp_path):
    first = build(tmp_path, "grid")
    assert first.returncode == 0, first.stderr
    assert first.stdout.count("built in") == len(list(tmp_path.glob("*.plan"))) == 7
    second = build(tmp_path, "--no-tracker", skew=1.01)
    assert second.returncode == 1 and "does not give the CPU's outputs" in second.stderr
    assert "motion.onnx (FP32), cached" in second.stdout
