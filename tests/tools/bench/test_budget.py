import pytest

from lipedge.tools.bench.budget import over_budget, parse_budgets
from lipedge.tools.bench.figures import figures
from tests.bench_reports import changed, report, run


def faults(text, *runs):
    return over_budget(report(*runs or [run()]).measured, parse_budgets(text))


@pytest.mark.parametrize(
    ("met", "missed", "complaint"),
    [
        ("paced.p95=1.6ms", "paced.p95=1.5", "paced: end to end, p95 is 1.56 ms, over the budget"),
        ("flat-out.track.p50=100us", "Flat_Out.Track.P50 = 99 µs", "track, p50 is 0.1 ms"),
        ("paced.encoder.onnx.max=1ms", "paced.encoder.onnx.max=.5MS", "encoder.onnx, max"),
        ("memory=0.2GB", "memory=190MiB", "peak memory is 200 MB"),
        ("cold_start=500ms", "cold start=0.4s", "cold start is 0.5 s"),
        ("fps=1200", "fps=1300", "frames a second is 1282, under the budget fps=1300"),
        ("wer=0%,false_triggers=0", "wer=0, accuracy=100.5%", "read exactly is 100 %, under"),
    ],
)
def test_budget_is_met_up_to_its_limit_in_any_unit(met, missed, complaint):
    assert faults(met) == []
    (fault,) = faults(missed)
    assert complaint in fault


def test_budget_without_a_pass_holds_for_both_and_for_every_run():
    slow = changed(run("slow"), "paced/end_to_end/p95", 9)
    assert len(faults("p95=1ms", run(), slow)) == 4
    assert [line[:4] for line in faults("p95=5ms", run(), slow)] == ["slow"]


def test_every_figure_of_a_report_takes_a_budget():
    operators = [{"name": "/body/Conv-1", "kind": "Conv", "ms": 0.1}]
    fields = run(
        graphs={
            "sequence-01.onnx": {
                "engine": "x",
                "nodes_on_cpu": 2,
                "alone_ms": [1],
                "operators": operators,
            }
        }
    )
    fields["paced"] |= {"watts": 5, "millijoules_per_frame": 9, "celsius": 50, "dropped": 1}
    listed = figures(report(fields).runs[0])
    assert len(listed) > 80
    for name, figure in listed.items():
        higher = figure.measure.higher_is_better
        if higher or figure.value:
            limit = figure.value * (2 if higher else 0.5)
            (fault,) = faults(f"{name}={limit:f}{figure.measure.unit}", fields)
            assert f"{figure.title} is" in fault


@pytest.mark.parametrize("text", ["watts=5W", "paced.fps=20", "decoder.onnx.p50=1ms"])
def test_budget_that_nothing_measured_is_not_taken_as_met(text):
    assert faults(text) == [f"the budget {text} was not checked: no run has that figure"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("p95", "not a name and a limit"),
        ("p95=", "not a name and a limit"),
        ("p95=-1", "not a name and a limit"),
        ("p95=nan", "not a name and a limit"),
        ("p95=5,5ms", "not a name and a limit"),
        ("p95=5MB", "is in ms or s"),
        ("fps=30ms", "is a plain number"),
        ("memroy=1GB", "Did you mean 'memory'"),
        ("track=1ms", "such as track.p95"),
    ],
)
def test_budget_that_cannot_be_read_names_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_budgets(text)
