import pytest

from lipedge.tools.bench.baseline import Baseline
from lipedge.tools.bench.results import ReportError, read_report
from tests.bench_reports import RELEASED, changed, report, run


def problems(before, now, **options):
    before, now = (each if isinstance(each, list) else [each] for each in (before, now))
    return Baseline(report(*before), **options).compare(report(*now)).problems


@pytest.mark.parametrize("other_cores", [0, 2])
@pytest.mark.parametrize(
    ("times", "blamed"),
    [
        ({"sequence.onnx": 1.5 * 0.04}, ["sequence.onnx, a frame's calls alone"]),
        ({"crop": 3.3 * 0.05}, ["flat out: crop, p50"]),
        ({"crop": 1.3 * 0.05, "encoder.onnx": 0.01}, []),
    ],
)
def test_small_part_is_not_hidden_by_the_others(times, blamed, other_cores):
    found = problems(run(), run(times=times, other_cores=other_cores))
    assert len(found) == len(blamed)
    assert all(name in line for name, line in zip(blamed, found, strict=True))


@pytest.mark.parametrize(
    ("noise_before", "noise_now", "tolerance", "worse"),
    [(1, 1, 25, True), (1.3, 1, 25, False), (1, 1.3, 25, False), (1, 1, 60, False)],
)
def test_rise_counts_only_beyond_the_noise_of_both_runs(noise_before, noise_now, tolerance, worse):
    now = run(times={"crop": 1.5 * 0.05}, noise=noise_now)
    assert bool(problems(run(noise=noise_before), now, tolerance=tolerance)) == worse


def test_busy_run_may_be_somewhat_slower_than_an_idle_one():
    idle, busy = (run(times={"crop": 2 * 0.05}, noise=1, other_cores=n) for n in (0, 1))
    assert [bool(problems(run(noise=1), now)) for now in (idle, busy)] == [True, False]


def test_graph_is_judged_by_its_time_a_frame_and_not_a_call():
    batched = run(times={"encoder.onnx": 4 * 0.15})
    assert not problems(
        run(), changed(batched, "flat_out/graphs/encoder.onnx/calls_per_frame", 0.25)
    )


@pytest.mark.parametrize(
    ("path", "value", "complaint", "even_if_busy"),
    [
        ("paced/end_to_end/max", 99, None, False),
        ("paced/dropped", 2, None, False),
        ("paced/dropped", 20, "frames dropped rose from 0 to 16.67 %", False),
        ("paced/speech_to_text/p50", 600, "end of speech to text", False),
        ("cold_start_seconds", 1.5, "cold start", False),
        ("peak_megabytes", 300, "peak memory", True),
        ("accuracy/word_error_rate", 0.004, None, False),
        ("accuracy/word_error_rate", 0.02, "word error rate rose from 0 to 2", True),
        ("accuracy/false_triggers", 1, "false triggers", True),
        ("engine", "cuda", "not measured now", True),
        ("error", "it broke", "not measured now", True),
    ],
)
def test_totals_are_compared_unless_other_work_decides_them(
    path, value, complaint, even_if_busy, caplog
):
    idle, busy = (problems(run(), changed(run(other_cores=n), path, value)) for n in (0, 1))
    assert [complaint in line for line in idle] == [True] * bool(complaint)
    assert busy == (idle if even_if_busy else [])
    assert "were not compared" in caplog.text or "not measured" in complaint


def test_live_source_has_its_paced_stages_and_single_calls_compared():
    slow = run(times={"crop": 0.2}, flat_out=None)
    assert "paced: crop, p50 rose" in problems(run(flat_out=None), slow)[0]
    slow = run(times={"encoder.onnx": 0.3}, flat_out=None, other_cores=1)
    assert "encoder.onnx, a call alone rose" in problems(run(flat_out=None), slow)[0]


SLOW = {"times": {"crop": 0.15}}


def named(found):
    return [line.partition(": flat out")[0] for line in found]


def test_renamed_models_are_matched_by_their_graphs():
    before = [run("a"), run("b", **SLOW)]
    swapped = [run("a", fingerprint="weights of b", **SLOW), run("b", fingerprint="weights of a")]
    assert not problems(before, swapped)


def test_changed_model_is_matched_by_name_or_as_the_only_one_of_its_kind():
    phrases = run("me", kind="phrases")
    now = [run("a", fingerprint="new"), run("c", **SLOW), phrases]
    found = problems([run("a"), run("b"), phrases], now)
    assert named(found) == ["c, FP32, cpu, 1 thread against b, FP32, cpu, 1 thread"]
    assert "not measured now" in problems(run(), phrases)[0]


def test_runs_that_cannot_be_told_apart_are_paired_by_the_user():
    before, now = [run("lr=1"), run("b")], [run("c"), run("d/", **SLOW)]
    assert all("--pair OLD=NEW" in line for line in problems(before, now))
    found = problems(before, now, pairs=["lr=1=D"])
    assert named(found) == ["d/, FP32, cpu, 1 thread against lr=1, FP32, cpu, 1 thread"]


def test_one_pair_can_stand_for_several_runs():
    before = [run("a"), run("b")]
    now = [run("b", precision="int8", **SLOW), run("a", precision="int8")]
    found = problems(before, now, pairs=["fp32=int8"])
    assert named(found) == ["b, INT8, cpu, 1 thread against b, FP32, cpu, 1 thread"]
    assert all("not measured now" in line for line in problems(before, now, pairs=["fp32=fp16"]))


@pytest.mark.parametrize("pair", ["grid", "grid=", "other=grid", "=grid"])
def test_pair_that_names_no_run_of_the_baseline_is_refused_at_once(pair):
    with pytest.raises(ReportError, match=r"must be OLD=NEW.*grid, FP32, cpu, 1 thread"):
        Baseline(report(run()), pairs=[pair])


def test_baseline_with_only_failed_runs_is_refused_at_once():
    with pytest.raises(ReportError, match="every run of the baseline failed"):
        Baseline(report(run(error="no GPU")))


def test_report_of_the_last_release_is_still_a_baseline():
    released = read_report(RELEASED)
    assert not Baseline(released).compare(released).problems
    now = run("demo phrases", {"crop": 0.3}, peak_megabytes=100)
    (found,) = Baseline(released).compare(report(now)).problems
    assert "crop, p50 rose from 0.079 to 0.3 ms" in found
