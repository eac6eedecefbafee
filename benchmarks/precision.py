"""FP16 and INT8 of the shipped networks against FP32: word error rate, size and CPU time.

    python -m benchmarks.precision            all three, and the FP16 tracker (a few minutes)
    python -m benchmarks.precision --speed    CPU time alone, from a few clips (about a minute)

For `grid`, ranges and layers come from GRID's `train` split, and accuracy is on `test`. For `lips`,
each MIRACL speaker teaches three takes of each word, and 200 later takes are read.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import get_args

from lipedge.engines import engine_loader
from lipedge.tools.bench.timing import time_in_turns
from lipedge_calibration.recordings import CalibrationSet, from_table
from lipedge_calibration.settings import RangeMethod
from lipedge_calibration.survey import survey
from lipedge_export.convert import ExportSettings, export
from lipedge_export.report import ExportReport
from lipedge_export.subjects import Subject
from lipedge_export.targets import open_subject
from tests.footage import DATA

MOST_POINTS = 0.5
MOST_ENCODER_SHARE = 0.35
LEAST_INT8_RATIO = 1.5  # on a CPU with VNNI
_UNGATED = 100.0  # so that a miss is reported, and not refused
_ROUNDS = 7


def accuracy(subject: Subject, clip_set: CalibrationSet, scratch: Path) -> bool:
    usual = [ExportSettings("fp16"), ExportSettings("int8")]
    others = [ExportSettings("int8", method) for method in get_args(RangeMethod)]
    met = True
    for index, settings in enumerate(dict.fromkeys(usual + others)):
        output = scratch / f"{subject.name}-{index}"
        report = export(subject, clip_set, replace(settings, budget=_UNGATED), output)
        _print(report)
        if settings in usual:
            encoder = report.graphs[0]
            small = encoder.export_bytes <= MOST_ENCODER_SHARE * encoder.source_bytes
            met &= (report.comparison.points_lost or 0) <= MOST_POINTS
            met &= small or settings.precision != "int8"
    return met


def _print(report: ExportReport) -> None:
    compared = report.comparison
    before, after = compared.source, compared.export
    assert before and after
    print(
        f"{report.source} {report.precision} {report.ranges or ''}, on {before.words} words: "
        f"best guesses {after.best_word_error_rate:.2%} wrong "
        f"(FP32 {before.best_word_error_rate:.2%}); not sure {after.misses} "
        f"(FP32 {before.misses}); sure words changed {compared.changed_words}"
    )
    for graph in report.graphs:
        print(
            f"  {graph.name}: {graph.export_bytes / 1e6:.2f} MB, "
            f"{graph.export_bytes / graph.source_bytes:.1%} of FP32; "
            f"drift {max(graph.drift.values()):.2%}; in FP32: {graph.kept_in_float}",
            flush=True,
        )


def speed(subject: Subject, clip_set: CalibrationSet, scratch: Path) -> bool:
    """A frame runs each of the model's graphs once, so they are timed in turn."""
    few = replace(clip_set, for_checks=clip_set.for_checks[:5])
    folders = {"fp32": subject.graphs[0].parent}
    for precision in ("fp16", "int8"):
        folders[precision] = scratch / f"{subject.name}-{precision}-speed"
        export(subject, few, ExportSettings(precision, budget=_UNGATED), folders[precision])
    inputs = survey(subject, clip_set.for_ranges, "").inputs
    frames = list(zip(*(inputs[graph] for graph in subject.graphs), strict=False))
    load = engine_loader("cpu")

    def all_frames(folder: Path) -> Callable[[int], object]:
        engines = [load(folder / graph.name) for graph in subject.graphs]
        calls = [each for frame in frames for each in zip(engines, frame, strict=True)]
        return lambda _: [engine.run(given) for engine, given in calls]

    works = {name: all_frames(folder) for name, folder in folders.items()}
    timings = time_in_turns(works, _ROUNDS, time.process_time)
    for name in works:
        milliseconds = timings.latency(name).median / len(frames) * 1e3
        speed_up = timings.speed_up(name, over="fp32")
        print(f"{subject.name} {name}: {milliseconds:.3f} ms of CPU a run, {speed_up}")
    return timings.speed_up("int8", over="fp32").median >= LEAST_INT8_RATIO


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speed", action="store_true", help="measure CPU time alone")
    only_speed = parser.parse_args().speed
    sentences, words = (from_table(DATA / name / "clips.csv") for name in ("grid", "miracl"))
    with (
        tempfile.TemporaryDirectory() as folder,
        open_subject("grid") as grid,
        open_subject("lips", "full") as lips,
    ):
        met, scratch = [], Path(folder)
        for subject, clip_set in ((grid, sentences), (lips, words)):
            met += [
                only_speed or accuracy(subject, clip_set, scratch),
                speed(subject, clip_set, scratch),
            ]
        if not only_speed:
            with open_subject("tracker", judge="grid") as tracker:
                settings = ExportSettings("fp16", budget=_UNGATED)
                _print(export(tracker, sentences, settings, scratch / "tracker"))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
