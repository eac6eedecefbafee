"""FP16 and INT8 of the shipped networks against FP32: word error rate, size and CPU time.

    python -m benchmarks.precision            all three, and the FP16 tracker (a few minutes)
    python -m benchmarks.precision --speed    CPU time alone, from a few clips (about a minute)

For `grid`, ranges and layers come from GRID's `train` split, and accuracy is on `test`. For `lips`,
each MIRACL speaker teaches three takes of each word, and 200 later takes are read.
"""

import argparse
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import get_args

from lipedge.engines import engine_loader
from lipedge_calibration.recordings import CalibrationSet, from_table
from lipedge_calibration.settings import RangeMethod
from lipedge_calibration.survey import Inputs, survey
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
    graphs = {name: [folders[name] / graph.name for graph in subject.graphs] for name in folders}
    rounds = [{name: _cpu_time(graphs[name], frames) for name in graphs} for _ in range(_ROUNDS)]
    ratios = {name: [times["fp32"] / times[name] for times in rounds] for name in graphs}
    for name, own in ratios.items():
        seconds = statistics.median(times[name] for times in rounds)
        print(
            f"{subject.name} {name}: {seconds * 1e3:.3f} ms of CPU a frame, "
            f"{statistics.median(own):.2f} times as fast ({min(own):.2f} to {max(own):.2f})"
        )
    return statistics.median(ratios["int8"]) >= LEAST_INT8_RATIO


def _cpu_time(graphs: list[Path], frames: list[tuple[Inputs, ...]]) -> float:
    with ExitStack() as parts:
        engines = [parts.enter_context(closing(engine_loader("cpu")(graph))) for graph in graphs]
        ends = []
        for frame in frames:
            for engine, given in zip(engines, frame, strict=True):
                engine.run(given)
            ends.append(time.process_time())
        return (ends[-1] - ends[0]) / (len(frames) - 1)  # The first run is slower.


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
