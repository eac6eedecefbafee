"""A report as one HTML file that needs nothing else: no script, no font and no network."""

import base64
import functools
import io
import warnings
from collections.abc import Callable, Sequence
from html import escape
from typing import Any, ParamSpec

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from lipedge.tools.bench import tables
from lipedge.tools.bench.results import BenchReport, Range, Run
from lipedge.tools.bench.tables import MachineComparison, TextTable

_STYLE = """
body { font: 16px/1.45 system-ui, sans-serif; color: #1c2026; background: #fff;
       max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h2 { font-size: 1.15rem; margin-top: 2.2rem }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .2rem 1.2rem }
dt { color: #59616c } dd { margin: 0; overflow-wrap: anywhere }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .8rem; text-align: right; border-bottom: 1px solid #e1e4e8 }
tr > :first-child { text-align: left; padding-left: 0 } tbody th { font-weight: normal }
section { overflow-x: auto } td { white-space: nowrap } tbody th { min-width: 13rem }
img { max-width: 100%; margin-top: 1rem } .bad { color: #b3261e }
"""
_METHOD = (
    "End to end runs from a frame's arrival to its events. Paced is as a camera sends frames, with "
    "the chip idle between them. The stages and end to end leave out the frames that end an "
    "utterance, which have a row of their own."
)
_Arguments = ParamSpec("_Arguments")
# Names are the user's. They stay text, which the browser draws, and `$` in one is not a formula.
_SETTINGS: dict[Any, Any] = {"svg.fonttype": "none", "text.parse_math": False}
_LINE_INCHES = 0.22


def to_html(
    report: BenchReport,
    problems: Sequence[str] = (),
    changes: Sequence[TextTable] = (),
    *,
    layers: bool = False,
) -> str:
    parts = [_facts(tables.facts(report)), *map(_problem, [*problems, *tables.busy_notes(report)])]
    if runs := report.measured:
        parts += [_table(tables.summary(runs)), f"<p>{_METHOD} {tables.SPREADS}</p>"]
        parts += _explained(changes, tables.AGAINST_BASELINE)
        parts.append(_image(_plot_percentiles(runs), "The share of frames done within each time"))
        for name, run in runs.items():
            parts.append(_table(tables.stages(name, run)))
            parts.append(_image(_plot_frames(name, run), f"Times of stages and frames: {name}"))
            if layers:
                parts += _explained(list(tables.layers(name, run)), tables.LAYERS)
    return _page("lipedge bench", parts)


def comparison_to_html(
    comparison: MachineComparison, problems: Sequence[str] = (), changes: Sequence[TextTable] = ()
) -> str:
    runs = comparison.runs
    parts = [*map(_problem, [*problems, *comparison.warnings()]), _table(comparison.table())]
    parts += [f"<p>{_METHOD} {tables.SPREADS}</p>", *_explained(changes, tables.AGAINST_BASELINE)]
    figures: dict[str, dict[str, tuple[float, Range | None]]] = {
        "CPU time a frame, flat out, ms": {
            name: (run.flat_out.cpu_ms_per_frame, run.flat_out.cpu_ms_per_frame_range)
            for name, run in runs.items()
            if run.flat_out
        },
        "End to end, paced, ms": {
            name: (run.paced.end_to_end.p50, run.paced.end_to_end.usual)
            for name, run in runs.items()
            if run.paced and run.paced.end_to_end
        },
    }
    parts += [_image(_plot_bars(title, each), title) for title, each in figures.items() if each]
    parts.append(_image(_plot_percentiles(runs), "The share of frames done within each time"))
    for name, listed in comparison.facts().items():
        parts += [f"<h2>{escape(name)}</h2>", _facts(listed)]
    return _page("lipedge bench compare", parts)


def _page(title: str, parts: Sequence[str]) -> str:
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        f'<meta name="viewport" content="width=device-width"><title>{title}</title>'
        f"<style>{_STYLE}</style>\n<h1>{title}</h1>\n" + "\n".join(parts) + "\n</html>\n"
    )


def _facts(listed: Sequence[tuple[str, str]]) -> str:
    items = (f"<dt>{escape(name)}</dt><dd>{escape(value)}</dd>" for name, value in listed)
    return f"<dl>{''.join(items)}</dl>"


def _problem(text: str) -> str:
    return f'<p class="bad">{escape(text)}</p>'


def _explained(shown: Sequence[TextTable], note: str) -> list[str]:
    return [*map(_table, shown), f"<p>{escape(note)}</p>"] if shown else []


def _table(table: TextTable) -> str:
    head = "".join(f"<th>{escape(cell)}</th>" for cell in table.header)
    body = "".join(
        f"<tr><th>{escape(name)}</th>{''.join(f'<td>{escape(cell)}</td>' for cell in cells)}</tr>"
        for name, *cells in table.rows
    )
    return (
        f"<h2>{escape(table.title)}</h2>"
        f"<section><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></section>"
    )


def _image(svg: bytes, description: str) -> str:
    data = base64.b64encode(svg).decode()
    return f'<img alt="{escape(description)}" src="data:image/svg+xml;base64,{data}">'


def _svg(draw: Callable[_Arguments, Figure]) -> Callable[_Arguments, bytes]:
    @functools.wraps(draw)
    def drawn(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> bytes:
        svg = io.BytesIO()
        with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            draw(*arguments, **keywords).savefig(svg, format="svg", bbox_inches="tight")
        return svg.getvalue()

    return drawn


@_svg
def _plot_percentiles(runs: dict[str, Run]) -> Figure:
    figure = Figure((9, 3.2))
    axes = figure.subplots()
    lines, labels = [], []
    for index, (name, run) in enumerate(runs.items()):
        for way, made in run.passes.items():
            times = np.sort([ms for _, ms, ending in made.timeline if not ending])
            shares = 100 * np.arange(1, len(times) + 1) / max(len(times), 1)
            lines += axes.plot(times, shares, "-" if way == "paced" else "--", color=f"C{index}")
            labels.append(f"{name}, {way}")
    axes.set(xlabel="end to end, ms", ylabel="frames done within it, %", xlim=(0, None))
    axes.set_title("The share of frames done within each time")
    axes.grid(alpha=0.3)
    axes.legend(lines, labels, loc="upper left", bbox_to_anchor=(0, -0.2), frameon=False)
    return figure


@_svg
def _plot_bars(title: str, values: dict[str, tuple[float, Range | None]]) -> Figure:
    """One bar for each name, with its spread."""
    figure = Figure((6, 0.7 + 1.5 * _LINE_INCHES * len(values)))
    axes = figure.subplots()
    axes.barh(range(len(values)), [value for value, _ in values.values()], tick_label=list(values))
    for place, (_, spread) in enumerate(values.values()):
        if spread:
            axes.plot(spread, [place, place], "|-", color="black")
    axes.set_title(title)
    axes.invert_yaxis()
    return figure


@_svg
def _plot_frames(name: str, run: Run) -> Figure:
    figure = Figure((9, 3.2), layout="constrained")
    stages, course = figure.subplots(1, 2, width_ratios=(2, 3))
    *_, (way, made) = run.passes.items()
    figure.suptitle(f"{name}, {way}")
    for percentile, opacity in (("p99", 0.25), ("p95", 0.5), ("p50", 1.0)):
        lengths = [getattr(spread, percentile) for spread in made.stages.values()]
        stages.barh(list(made.stages), lengths, color="C0", alpha=opacity, label=percentile)
    stages.set(xlabel="each stage, ms")
    stages.invert_yaxis()
    stages.legend(reverse=True)
    at, ms, ending = np.array(made.timeline).T
    course.plot(at[ending == 0], ms[ending == 0], ".", markersize=3, label="a frame")
    course.plot(at[ending == 1], ms[ending == 1], "D", markersize=5, label="ends an utterance")
    course.set(xlabel="time in the source, s", ylabel="end to end, ms", ylim=(0, None))
    course.legend()
    return figure
