import json
import signal
import subprocess
import sys
from datetime import datetime

import numpy as np
import pytest

from tests.footage import pictures, write_video


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_read_prints_a_line_a_file_and_goes_on_after_a_failure(cli, clip):
    done = cli("read", "--model", "grid", "--json", "./[b]gone.mp4", clip.path)
    missing, found = lines(done)
    assert done.returncode == 1
    assert missing.keys() == {"path", "error"}
    assert missing["path"] == "./[b]gone.mp4"
    assert "error: cannot open [b]gone.mp4" in done.stderr
    assert found.pop("confidence") > 0.5
    assert len(found.pop("face")) == 4
    assert found == {"path": str(clip.path), "text": clip.text, "best": clip.text}


def test_read_refuses_a_url_without_repeating_its_password(cli):
    done = cli("read", "--model", "grid", "--json", "http://me:hunter2@127.0.0.1/a.mp4?k=hunter2")
    assert "lipedge run" in lines(done)[0]["error"]
    assert "hunter2" not in done.stdout + done.stderr


def test_eval_does_not_fall_back_on_training_clips(cli, tmp_path):
    (tmp_path / "clips.csv").write_text("path,text,split\na.mp4,hi,train\nb.mp4,hi,tset\n")
    done = cli("eval", tmp_path / "clips.csv", "--model", "grid")
    assert done.returncode == 1
    assert "--split: train, tset, or all" in done.stderr


def test_not_sure_is_a_success_and_shows_no_guess(cli, clip, tmp_path):
    video = write_video(tmp_path / "a.mp4", pictures(clip.path)[::-1])
    done = cli("read", "--model", "grid", video)
    assert (done.returncode, done.stdout) == (0, "(not sure)\n")


def test_run_prints_text_or_events(cli, clip):
    assert cli("run", clip.path, "--model", "grid").stdout == f"{clip.text}\n"
    events = lines(cli("run", clip.path, "--model", "grid", "--json"))
    (utterance,) = (event for event in events if event["type"] == "utterance")
    assert utterance["text"] == clip.text
    assert 0 < utterance["start"] < utterance["end"] < utterance["at"] < 3
    assert datetime.strptime(utterance["time"], "%Y-%m-%dT%H:%M:%S.%fZ").year >= 2026
    assert {event["type"] for event in events} == {"state", "partial", "utterance", "stats"}


def test_run_on_a_video_with_no_face_says_so(cli, tmp_path):
    video = write_video(tmp_path / "wall.mp4", [np.zeros((48, 64, 3), np.uint8)] * 5)
    done = cli("run", video, "--model", "grid")
    assert done.returncode == 1
    assert "--mouth full" in done.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_signal_stops_a_live_run_cleanly(tmp_path, stop):
    video = write_video(tmp_path / "a.mp4", [np.zeros((48, 64, 3), np.uint8)] * 600, rate=5)
    command = [sys.executable, "-m", "lipedge", "run", video, "--model", "grid", "--mouth", "full"]
    with subprocess.Popen(
        [*command, "--realtime", "--json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A shell starts background jobs with SIGINT ignored, and children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert json.loads(process.stdout.readline())["state"] == "no_face"
        process.send_signal(stop)
        logged = process.communicate(timeout=60)[1].splitlines()
    assert [line.split()[0] for line in logged] == [b"Engine:"]  # and no page, for a file
    assert process.returncode == 0


def test_eval_scores_the_test_split_with_spans_negatives_and_failures(cli, grid_clips, tmp_path):
    first, second = grid_clips[:2]
    frames = pictures(first.path) + pictures(second.path) + pictures(first.path)[::-1]
    write_video(tmp_path / "all.mp4", frames)
    (tmp_path / "clips.csv").write_text(
        "path,text,split,start,end\n"
        f"all.mp4,{first.text},test,,3\nall.mp4,{second.text},test,3,6\nall.mp4,,test,6,\n"
        f"gone.mp4,{first.text},test,,\nunread.mp4,{first.text},train,,\n"
    )
    done = cli("eval", tmp_path / "clips.csv", "--model", "grid", "--json")
    *clips, report = lines(done)
    assert done.returncode == 1
    assert [clip.get("text") for clip in clips] == [first.text, second.text, None, None]
    assert report["word_error_rate"] == pytest.approx(1 / 3)
    assert [report[key] for key in ("failed", "negatives", "false_triggers")] == [1, 1, 0]
    assert "33.3%" in cli("eval", tmp_path / "clips.csv", "--model", "grid").stdout


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 1, "no profile is named 'default'"),
        (["--model", "grid", "--profile", "me"], 2, "--profile"),
        (["--model", "grid", "--mouth", "1,2,3"], 2, "X,Y,W,H"),
        (["--model", "grid", "--grammar", "g.txt", "--no-grammar"], 2, "--no-grammar"),
        (["--model", "grid", "--grammar", "gone.txt"], 1, "cannot read gone.txt"),
        (["--model", "grid", "--engine", "cuda"], 1, "cuda engine cannot start"),
        (["--model", "gone"], 1, "no model at gone"),
    ],
)
def test_misuse_exits_with_2_and_failure_with_1(cli, arguments, status, message):
    done = cli("read", "a.mp4", *arguments)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


def test_reading_imports_no_torch_and_turns_telemetry_off(clip):
    program = (
        "import os, sys, lipedge, lipedge.cli;"
        f"lipedge.LipReader(model='grid').read({str(clip.path)!r});"
        "print({'torch', 'mediapipe'} & set(sys.modules), os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "set() 1\n"
