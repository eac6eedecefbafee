"""Reports of `lipedge bench` with chosen figures, so that no test depends on a real timing."""

from pathlib import Path

from lipedge.tools.bench.results import BenchReport, read_report

RELEASED = (
    Path(__file__).parent / "fixtures" / "bench-format-1.json"
)  # as the last release wrote it

_STAGES = {"decode": 0.33, "track": 0.1, "crop": 0.05, "recognise": 0.3}
_GRAPHS = {"encoder.onnx": 0.15, "sequence.onnx": 0.04}


def _spread(ms):
    return {"count": 99, "p50": ms, "p95": 2 * ms, "p99": 3 * ms, "max": 4 * ms}


def _pass(times, noise, other_cores):
    stages, graphs = (
        {name: times.get(name, ms) for name, ms in t.items()} for t in (_STAGES, _GRAPHS)
    )
    total = sum(stages.values())
    medians = {f"{name}.p50": ms for name, ms in stages.items()} | {"p50": total, "p95": 2 * total}
    return {
        "frames": 100,
        "dropped": 0,
        "seconds": total / 10,
        "cpu_ms_per_frame": total,
        "cpu_ms_per_frame_range": (total / noise, total * noise),
        "other_cores": other_cores,
        "mouth_seen": 1,
        "stages": {name: _spread(ms) for name, ms in stages.items()},
        "end_to_end": _spread(total),
        "ending_frames": None,
        "speech_to_text": _spread(300),
        "graphs": {
            name: {"call": _spread(ms), "calls_per_frame": 1} for name, ms in graphs.items()
        },
        "noise": {name: (ms / noise, ms * noise) for name, ms in medians.items()},
        "watts": None,
        "millijoules_per_frame": None,
        "celsius": None,
        "timeline": [(0, total, False)],
    }


def _graph(ms, noise):
    bursts = [ms / noise, ms, ms * noise]
    return {"engine": "cpu", "nodes_on_cpu": None, "alone_ms": bursts, "operators": []}


def run(reader="grid", times=(), noise=1.05, other_cores=0.0, **fields):
    """`times` replaces the ms of stages and graphs. Each lay within the factor `noise` of that."""
    return {
        "reader": reader,
        "kind": "sentence",
        "fingerprint": f"weights of {reader}",
        "precision": "fp32",
        "engine": "cpu",
        "threads": 1,
        "graphs": {name: _graph(dict(times).get(name, ms), noise) for name, ms in _GRAPHS.items()},
        "flat_out": _pass(dict(times), noise, other_cores),
        "paced": _pass(dict(times), noise, other_cores),
        "cold_start_seconds": 0.5,
        "peak_megabytes": 200,
        "accuracy": {"clips": 9, "word_error_rate": 0, "accuracy": 1, "false_triggers": 0},
    } | fields


def report(*runs):
    return BenchReport.model_validate(read_report(RELEASED).model_dump() | {"runs": runs})


def changed(fields, path, value):
    *parents, last = path.split("/")
    place = fields
    for key in parents:
        place = place[key]
    place[last] = value
    return fields
