import base64
import json
import re
import shutil

import pytest
from typer.testing import CliRunner

from lipedge.cli import app
from lipedge.models.folder import load_embedding, load_model
from lipedge.profiles import Profile
from lipedge.tools.bench import plan
from lipedge.tools.bench.page import to_html
from lipedge.tools.bench.results import BenchReport
from lipedge.tools.bench.worker import Outcome
from tests import bench_reports


@pytest.fixture(scope="module")
def plain(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    done = cli(
        "bench", "--seconds", 3, "--repeats", 2, "--layers", "--budget", "max=1000s", "-o", folder
    )
    assert done.returncode == 0, done.stderr
    return done, folder, BenchReport.model_validate_json((folder / "bench.json").read_text())


def test_with_no_source_it_times_the_drawn_speaker(plain):
    done, _, report = plain
    (run,) = report.runs
    assert run.engine != "auto"
    assert (run.flat_out.frames, run.flat_out.mouth_seen) == (89, 1)
    assert run.flat_out.ending_frames.count == 1
    assert run.paced.frames + run.paced.dropped in range(80, 90)
    assert run.paced.seconds > 2.5
    assert 0 < run.cold_start_range[0] <= run.cold_start_seconds <= run.cold_start_range[1]
    low, high = run.flat_out.cpu_ms_per_frame_range
    assert 0 < low <= run.flat_out.cpu_ms_per_frame <= high
    assert run.peak_megabytes > 50
    for shown in ("p99", "paced: track", "cold start", run.engine_detail, report.machine.processor):
        assert shown in done.stdout


def test_page_stands_alone_has_plots_and_keeps_names_as_text(plain):
    _, folder, report = plain
    sources = re.findall(r'(?:src|href)="([^"]*)"', (folder / "bench.html").read_text())
    assert len(sources) == 2
    for source in sources:
        assert b"<svg" in base64.b64decode(source.removeprefix("data:image/svg+xml;base64,"))
    odd = report.runs[0].model_copy(update={"reader": "<b>$\\nope$"})
    page = to_html(report.model_copy(update={"source": "<b>", "runs": [odd]}), ["<b>"])
    assert "<b>" not in page
    assert page.count("&lt;b&gt;") >= 3  # the source, the reader and the regression


def test_layers_are_in_the_terminal_the_json_and_the_page(plain):
    done, folder, report = plain
    (run,), page = report.runs, (folder / "bench.html").read_text(encoding="utf-8")
    # A graph that only learns the profile's takes is run on no frame.
    assert run.graphs.keys() >= run.flat_out.graphs.keys() >= {"encoder.onnx", "face_mesh.onnx"}
    for name in run.flat_out.graphs:
        graph = run.graphs[name]
        assert graph.operators[0].ms == max(each.ms for each in graph.operators) > 0
        for shown in (f"flat out: {name}", f"operators of {name}", graph.operators[0].name):
            assert shown in done.stdout and shown in page
    assert any("Conv" in each.kind for each in run.graphs["encoder.onnx"].operators)


def test_trace_holds_nested_frames_stages_graphs_and_operators(plain):
    events = json.loads((plain[1] / "trace.json").read_text())["traceEvents"]
    tracks = {e["args"]["name"]: e["tid"] for e in events if e["name"] == "thread_name"}
    spans = {
        name: [e for e in events if e["ph"] == "X" and e["tid"] == tracks[name]] for name in tracks
    }
    assert sum(e["name"].startswith("frame") for e in spans["flat out: frames"]) == 89
    assert "encoder.onnx" in {e["name"] for e in spans["paced: graphs"]}
    operators = {each.name for each in plain[2].runs[0].graphs["encoder.onnx"].operators}
    assert {e["name"] for e in spans["operators: encoder.onnx"]} == {"encoder.onnx", *operators}
    for track in spans.values():  # Perfetto drops a span that outlasts the one it begins in.
        ends = []
        for span in track:
            start, end = span["ts"], span["ts"] + span["dur"]
            ends = [each for each in ends if each > start]
            assert 0 <= start <= end <= min(ends, default=end)
            ends.append(end)


def test_renamed_model_is_compared_and_each_problem_is_reported(cli, clip, tmp_path):
    (tmp_path / "clips.csv").write_text(f"path,text\n{clip.path},{clip.text}\n")
    shutil.copytree(load_model("grid").folder, tmp_path / "mine")
    fast = bench_reports.run(times={"encoder.onnx": 1e-6}, kind=load_model("grid").manifest.recipe)
    (tmp_path / "fast.json").write_text(bench_reports.report(fast).model_dump_json())
    options = "--model mine --engine cpu --threads 1 --threads 2 --clips clips.csv --seconds 1"
    limits = "--repeats 1 --baseline fast.json --budget memory=1MB --json"
    done = cli("bench", clip.path, *options.split(), *limits.split(), cwd=tmp_path)
    printed = json.loads(done.stdout)
    runs = printed["runs"]
    assert [(run["threads"], run["accuracy"]["accuracy"]) for run in runs] == [(1, 1), (2, 1)]
    assert done.returncode == 1
    for problem in (
        "1 thread against grid, FP32, cpu, 1 thread: encoder.onnx, a frame's calls alone rose",
        "2 threads: peak memory is",
    ):
        assert problem in done.stderr and any(problem in each for each in printed["problems"])


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--engine", "cpu,abacus"], 2, "'abacus' is not one of"),
        (["--embedding", "mine", "--model", "grid"], 2, "is for taught phrases"),
        (["--baseline", __file__], 1, "is not a report"),
        (["--budget", "p96=5ms"], 2, "no figure is named"),
        (["--pair", "a=b"], 2, "needs --baseline"),
        (["--baseline", bench_reports.RELEASED, "--pair", "a=b"], 1, "must be OLD=NEW"),
        (["-"], 2, "standard input cannot be read"),
        (["gone.mp4"], 1, "cannot open gone.mp4"),
    ],
)
def test_mistake_is_named_before_anything_is_timed(cli, arguments, status, cause):
    done = cli("bench", *arguments)
    assert (done.returncode, cause in done.stderr, "Timing" in done.stderr) == (status, True, False)


def bench(*arguments):
    return CliRunner().invoke(app, ["bench", *map(str, arguments)])


@pytest.fixture
def reports(plain, tmp_path):
    """An idle desktop's, and a busy board's in two precisions, as an earlier release wrote it."""
    fields = plain[2].model_dump()
    for made in ("flat_out", "paced"):
        fields["runs"][0][made]["other_cores"] = 0.0
    (tmp_path / "bench.json").write_text(json.dumps(fields), encoding="utf-8-sig")
    fields["machine"] |= {"board": "Jetson <Orin>", "power_mode": "15W"}
    (run,) = fields["runs"]
    del run["cold_start_range"], run["flat_out"]["cpu_ms_per_frame_range"]
    run["flat_out"] |= {"cpu_ms_per_frame": 7.25, "other_cores": 1.5}
    failed = {"reader": "x", "precision": "fp16", "engine": "cuda", "threads": 1, "error": "no GPU"}
    fields["runs"] += [run | {"precision": "int8"}, failed]
    (tmp_path / "orin.json").write_text(json.dumps(fields))
    return tmp_path, tmp_path / "orin.json"


def test_compare_gives_one_table_and_one_page_that_name_each_run(plain, reports, tmp_path, caplog):
    done = bench("compare", *reports, "-o", tmp_path / "out")
    assert done.exit_code == 0, done.output
    desktop, fp32, int8 = (line for line in done.stdout.splitlines() if "demo phrases" in line)
    assert desktop.startswith(plain[2].machine.processor)
    assert (len(re.findall(r"\([\d.]+ to [\d.]+\)", desktop)) >= 4, "busy" in desktop) == (1, 0)
    assert re.match(r"Jetson <Orin>, 15W: demo phrases, \w+, .* \(busy\) +7.25 ", fp32)
    assert "INT8" in int8
    assert "other work took 1.5 cores" in caplog.text
    assert "failed: no GPU" in caplog.text

    page = (tmp_path / "out" / "compare.html").read_text(encoding="utf-8")
    plots = [base64.b64decode(data).decode() for data in re.findall(r'base64,([^"]*)', page)]
    assert len(plots) == 3
    assert "<Orin>" not in page
    assert all("Jetson &lt;Orin&gt;, 15W: demo phrases, INT8" in each for each in (page, *plots))


def test_reports_of_one_machine_are_named_after_their_files(reports, tmp_path):
    again = shutil.copy(reports[1], tmp_path / "later.json")
    compared = json.loads(bench("compare", reports[1], again, "--json").stdout)
    assert [report["name"][-11:] for report in compared["reports"]] == [
        f"{name})"[-11:] for name in (reports[1], again)
    ]


@pytest.mark.parametrize(
    ("limits", "status", "said"),
    [
        ("", 0, ""),
        ("--budget memory=300MB", 0, ""),
        ("--budget memory=100MB", 1, "over the budget memory=100MB"),
        ("--baseline old.json", 1, "crop, p50 rose from 0.05 to 0.15 ms"),
        ("--baseline old.json --tolerance 300", 0, ""),
        ("--tolerance 10", 2, "needs --baseline"),
    ],
)
def test_compare_fails_on_a_budget_or_a_baseline(tmp_path, monkeypatch, limits, status, said):
    monkeypatch.chdir(tmp_path)
    for name, times in {"old": {}, "new": {"crop": 0.15}}.items():
        written = bench_reports.report(bench_reports.run(times=times))
        (tmp_path / f"{name}.json").write_text(written.model_dump_json())
    done = bench("compare", "new.json", *limits.split())
    assert (done.exit_code, said in done.output) == (status, True)
    assert ("Against the baseline" in done.stdout) == limits.startswith("--baseline")


def test_compare_names_a_file_that_is_no_report(reports):
    assert "test_command.py is not a report" in str(bench("compare", *reports, __file__).exception)


def test_profiles_share_one_export_of_the_lip_encoder(clip, monkeypatch):
    jobs = []
    monkeypatch.setattr(
        plan, "measure_apart", lambda job: jobs.append(job) or Outcome(run=job.run(error="untimed"))
    )
    for name in "ab":
        Profile.open(name, create=True)
    bench(clip.path, "--profile=a", "--profile=b", "--precision=fp32,fp16")
    assert [(job.name, job.precision) for job in jobs] == [
        (name, precision) for name in "ab" for precision in ("fp32", "fp16")
    ]
    assert (
        jobs[0].embedding
        == str(load_embedding("lips").folder)
        != jobs[1].embedding
        == jobs[3].embedding
    )
