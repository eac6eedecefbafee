"""`lipedge build`"""

import time
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from lipedge.cli.export import open_export_source, parse_engine
from lipedge.cli.output import stderr, stdout
from lipedge.core.errors import EngineError
from lipedge.engines import engine_loader
from lipedge.engines.choice import start_accelerator
from lipedge.engines.parity import Accelerator, Verdict, drift_fault
from lipedge.engines.tensorrt.backend import TensorRtBackend
from lipedge.models.folder import DEFAULT_EMBEDDING


def command(
    models: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[MODEL]...",
            help="Models' names or folders. The shipped lip encoder is always included.",
        ),
    ] = None,
    tracker: Annotated[bool, typer.Option(help="Include the tracker's graphs.")] = True,
    engine: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            parser=parse_engine,
            help="`tensorrt`, `tensorrt-graphs`, or a provider such as `openvino`.",
        ),
    ] = "tensorrt",
    force: Annotated[bool, typer.Option("--force", help="Build those in the cache again.")] = False,
) -> None:
    """Check an engine against the CPU ahead of time, on the device. Build TensorRT's engines."""
    from lipedge_export.targets import PHRASES, TRACKER

    if engine in ("auto", "cpu"):
        raise typer.BadParameter("name the accelerator to check", param_hint="--engine")
    backend = start_accelerator(engine)
    stdout.print(backend.detail)
    failed = []
    # Some recipes find where speech starts and ends with the fixed filters of taught phrases.
    for name in dict.fromkeys([*[TRACKER] * tracker, PHRASES, DEFAULT_EMBEDDING, *(models or [])]):
        failed += _check(name, backend, force)
    if failed:
        raise EngineError(
            f"{engine} does not give the CPU's outputs for {', '.join(failed)}. "
            "Those graphs will not run on it until they pass."
        )
    stdout.print(f"The results are kept in {backend.cache.folder}")


def _check(name: str, backend: Accelerator, force: bool) -> list[str]:
    """Compare each graph with the CPU on what the runtime feeds it. Return the failed outputs."""
    from lipedge_calibration.recordings import drawn
    from lipedge_calibration.sensitivity import Reference
    from lipedge_calibration.survey import survey
    from lipedge_export.subjects import LIMIT_OVER_TARGET

    failed = []
    with open_export_source(name) as subject:
        inputs = survey(subject, drawn().for_checks, "The drawn speaker").inputs
        limit = LIMIT_OVER_TARGET * subject.drift_targets[subject.precision]
        for graph in subject.graphs:
            built = _build(graph, backend, force)
            drifts = Reference(engine_loader("cpu"), graph, inputs[graph]).drift(backend, graph)
            output, drift = max(drifts.items(), key=lambda item: item[1])
            fault = None if drift <= limit else drift_fault(output, drift)
            Verdict(backend, graph).record(fault)
            left = backend.nodes_on_cpu(graph)
            nodes = "" if left is None else f", {left} nodes on the CPU"
            stdout.print(
                f"{name}: {graph.name} ({subject.precision.upper()}){built}{nodes}; drift from the "
                f"CPU {drift:.3%}, {'OVER' if fault else 'within'} the limit of {100 * limit:g}%"
            )
            if fault:
                failed.append(f"{output!r} of {graph}")
    return failed


def _build(graph: Path, backend: Accelerator, force: bool) -> str:
    """Return what was done, for the graph's line of the report."""
    if not isinstance(backend, TensorRtBackend):
        return ""
    if not force and backend.is_built(graph):
        return ", cached"
    start, title = time.perf_counter(), f"Building {graph.name}"
    if not stderr.is_terminal:
        stderr.print(title)
    columns = TextColumn(title), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=stderr, transient=True, disable=not stderr.is_terminal) as bar:
        task = bar.add_task(title, total=1)
        backend.build(graph, lambda share: bar.update(task, completed=share))
    return f", built in {time.perf_counter() - start:.0f} s"
