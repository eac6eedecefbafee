"""An export from start to end: calibrate, convert, check, and only then write."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lipedge.engines import engine_loader
from lipedge.engines.choice import start_backend
from lipedge.models.folder import Precision
from lipedge_calibration.gate import compare
from lipedge_calibration.recordings import CalibrationSet
from lipedge_calibration.settings import BUDGET, RangeMethod
from lipedge_calibration.survey import Inputs, Steps, Survey, extreme_inputs, no_progress, survey
from lipedge_export.errors import ExportError
from lipedge_export.lowering import Samples, latencies, lower
from lipedge_export.new_folder import new_folder
from lipedge_export.report import REPORT_FILE, ExportReport, GraphReport, lowered_share
from lipedge_export.subjects import LIMIT_OVER_TARGET, Subject

_LEAST_LOWERED = 0.5  # of the weights. With fewer, the export would not be what its name says.
_REMEDIES = {
    "fp32": "",
    "fp16": " Try more clips like those it will read, or keep to FP32.",
    "int8": " Try other --ranges, more clips like those it will read, or --precision fp16.",
}


@dataclass(frozen=True, slots=True)
class ExportSettings:
    precision: Precision
    ranges: RangeMethod = "percentile"
    budget: float = BUDGET
    engine: str = "cpu"


def export(
    subject: Subject,
    clip_set: CalibrationSet,
    settings: ExportSettings,
    output: Path,
    steps: Steps = no_progress,
) -> ExportReport:
    """Write the subject to `output` in another precision, or raise and write nothing."""
    _check_request(subject, clip_set, settings.precision)
    with new_folder(output) as draft:
        report = _export(subject, subject.choose(clip_set), settings, draft, steps)
        (draft / REPORT_FILE).write_text(report.to_json() + "\n")
        subject.complete(draft, settings.precision)
    return report


def _check_request(subject: Subject, clip_set: CalibrationSet, precision: Precision) -> None:
    if subject.precision != "fp32":
        raise ExportError(
            f"{subject.name} is already an {subject.precision.upper()} export. "
            "Export from the FP32 model that it came from."
        )
    if precision not in subject.drift_targets:
        raise ExportError(
            f"`{subject.name}` is not offered in {precision.upper()}, which changes its outputs "
            f"too much. Use {' or '.join(subject.drift_targets)}."
        )
    if precision == "int8" and not clip_set.real:
        raise ExportError(
            "INT8 takes its ranges from real mouths. Add --calibration clips.csv, with a few dozen "
            "clips like those it will read, or --calibration PROFILE. FP16 needs no clips."
        )


def _export(
    subject: Subject, clip_set: CalibrationSet, settings: ExportSettings, draft: Path, steps: Steps
) -> ExportReport:
    precision, engine = settings.precision, settings.engine
    # With no parity check, during which the CPU would answer and be timed too.
    load = engine_loader(engine) if engine == "auto" else start_backend(engine)
    target = subject.drift_targets[precision]
    learnt = survey(subject, clip_set.for_ranges, "Clips for the ranges", steps)
    checked = survey(subject, clip_set.for_checks, "Clips for the checks", steps)
    extreme = extreme_inputs(subject) if precision == "fp16" else {}

    graphs = []
    for graph in steps(subject.graphs, "Measuring each layer"):
        samples = Samples(_fed(learnt, graph), _fed(checked, graph), extreme.get(graph, []))
        written = draft / graph.name
        lowered = lower(graph, written, precision, samples, target, settings.ranges)
        output, worst = max(lowered.drift.items(), key=lambda item: item[1])
        if worst > LIMIT_OVER_TARGET * target:
            fault = (
                f"the output {output!r} of {graph.name} drifts by {worst:.2%} on clips that set "
                f"no range, and the limit is {LIMIT_OVER_TARGET * target:.2%}"
            )
            raise _refusal(precision, [fault])
        latency = latencies(load, graph, written, samples.for_checks)
        graphs.append(
            GraphReport(
                graph.name,
                graph.stat().st_size,
                written.stat().st_size,
                latency.before.median,
                latency.after.median,
                latency,
                len(samples.for_ranges),
                lowered.drift,
                lowered.layers,
                lowered.excluded,
                lowered.weights,
            )
        )
    if precision != "fp32" and (share := lowered_share(graphs)) < _LEAST_LOWERED:
        raise _refusal(precision, [f"{1 - share:.0%} of the weights would have to stay in FP32"])

    clips = list(checked.readings)
    # A recogniser may also load a graph that is not the model's own.
    converted = {graph: draft / graph.name for graph in subject.graphs}
    with subject.reading(lambda graph: load(converted.get(graph, graph))) as read:
        readings = [read(clip) for clip in steps(clips, "Reading with the export")]
    labels = [clip.text for clip in clips]
    comparison = compare(labels, list(checked.readings.values()), readings)
    if faults := comparison.faults(settings.budget):
        raise _refusal(precision, faults)
    return ExportReport(
        source=subject.name,
        precision=precision,
        ranges=settings.ranges if precision == "int8" else None,
        footage=clip_set.description,
        range_clips=len(learnt.readings),
        engine=f"{load.name} ({load.detail})",
        graphs=graphs,
        drift_limit=LIMIT_OVER_TARGET * target,
        budget=settings.budget,
        comparison=comparison,
    )


def _fed(surveyed: Survey, graph: Path) -> Sequence[Inputs]:
    if not surveyed.inputs.get(graph):
        raise ExportError(f"nothing in the clips reached {graph.name}. Give clips with speech.")
    return surveyed.inputs[graph]


def _refusal(precision: Precision, faults: Sequence[str]) -> ExportError:
    return ExportError(
        f"the {precision.upper()} export is refused, and nothing was written: "
        f"{'; '.join(faults)}.{_REMEDIES[precision]}"
    )
