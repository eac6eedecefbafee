"""`lipedge build`"""

import time
from pathlib import Path
from typing import Annotated, Literal

import typer
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from lipedge.cli.output import stderr, stdout
from lipedge.core.errors import EngineError
from lipedge.crops.features import DEFAULT_EMBEDDING
from lipedge.engines.tensorrt.loader import TensorRtLoader


def command(
    models: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[MODEL]...",
            help="Models' names or folders. The shipped lip encoder is always built.",
        ),
    ] = None,
    tracker: Annotated[bool, typer.Option(help="Build the tracker's engines too.")] = True,
    engine: Annotated[
        Literal["tensorrt", "tensorrt-graphs"],
        typer.Option(help="How the check runs them. Both use the same engines."),
    ] = "tensorrt",
    force: Annotated[bool, typer.Option("--force", help="Build those in the cache again.")] = False,
) -> None:
    """Build TensorRT engines ahead of time, on the device, and check them against the CPU."""
    from lipedge.cli.export_source import open_export_source
    from lipedge_export.engine_parity import engine_parity
    from lipedge_export.targets import PHRASES, TRACKER

    try:
        loader = TensorRtLoader(cuda_graphs=engine == "tensorrt-graphs")
    except EngineError as error:
        raise EngineError(f"the {engine} engine cannot start: {error}") from error
    stdout.print(loader.detail)
    failed = []
    # Some recipes find where speech starts and ends with the fixed filters of taught phrases.
    for name in dict.fromkeys([*[TRACKER] * tracker, PHRASES, DEFAULT_EMBEDDING, *(models or [])]):
        with open_export_source(name) as subject:
            how = {graph: _build(graph, loader, force) for graph in subject.graphs}
            for parity in engine_parity(subject, loader):
                stdout.print(
                    f"{name}: {parity.graph.name} ({subject.precision.upper()}), "
                    f"{how[parity.graph]}; drift from the CPU {parity.drift:.3%}, "
                    f"{'within' if parity.holds else 'OVER'} the limit of {100 * parity.limit:g}%"
                )
                fault = f"its output {parity.output!r} drifts from the CPU's by {parity.drift:.2%}"
                loader.record_check(parity.graph, None if parity.holds else fault)
                if not parity.holds:
                    failed.append(f"{parity.output!r} of {parity.graph}")
    if failed:
        raise EngineError(
            f"TensorRT does not give the CPU's outputs for {', '.join(failed)}. "
            "Those engines were deleted, and `--engine auto` will not use TensorRT for their "
            "graphs. A model of a higher precision may pass."
        )
    stdout.print(f"The engines are in {loader.cache.folder}")


def _build(graph: Path, loader: TensorRtLoader, force: bool) -> str:
    if not force and loader.is_built(graph):
        return "cached"
    start, title = time.perf_counter(), f"Building {graph.name}"
    if not stderr.is_terminal:
        stderr.print(title)
    columns = TextColumn(title), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=stderr, transient=True, disable=not stderr.is_terminal) as bar:
        task = bar.add_task(title, total=1)
        loader.build(graph, lambda share: bar.update(task, completed=share))
    return f"built in {time.perf_counter() - start:.0f} s"
