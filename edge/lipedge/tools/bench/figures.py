"""Every figure of a run, by the name that `--budget` takes. Tables and baselines read them too."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from lipedge.tools.bench.results import Pass, Range, Run, Spread

PASSES = {"flat out": "flat_out", "paced": "paced"}
PERCENTILES = ("p50", "p95", "p99", "max")

# When a figure is compared with a baseline. "idle" is for those that other work on the machine
# changes by more than their measured noise.
Compared = Literal["always", "idle", "never"]


@dataclass(frozen=True, slots=True)
class Measure:
    """A kind of figure."""

    title: str
    unit: str = ""
    digits: int = 2  # after the point
    higher_is_better: bool = False
    compared: Compared = "never"
    slack: float = 0.0  # by which it may rise too, for one whose noise is not measured
    tolerant: bool = True  # whether `--tolerance` applies


@dataclass(frozen=True, slots=True)
class Figure:
    measure: Measure
    value: float
    way: str = ""  # its pass, if it belongs to one
    spread: Range | None = None  # that is shown beside it
    noise: Range | None = None  # between which another run of the same build should lie

    @property
    def title(self) -> str:
        return f"{self.way}: {self.measure.title}" if self.way else self.measure.title

    @property
    def bounds(self) -> Range:
        low, high = self.noise or self.spread or (self.value, self.value)
        return min(low, self.value), max(high, self.value)

    def __str__(self) -> str:
        shown, form = self.spread, f".{self.measure.digits}f"
        brackets = f" ({shown[0]:{form}} to {shown[1]:{form}})" if shown else ""
        return f"{self.value:{form}}{brackets}"


# The times of which each percentile is a figure, by the start of their names.
TIMES = {
    "decode.": "decode",
    "track.": "track",
    "crop.": "crop",
    "recognise.": "recognise",
    "": "end to end",
    "ending.": "frames that end an utterance",
    "speech_to_text.": "end of speech to text",
}

MEASURES = {
    "fps": Measure("frames a second", digits=0, higher_is_better=True),
    "cpu": Measure("CPU time a frame", "ms", compared="always"),
    "core_share": Measure("share of a core", "%", 1, compared="idle"),
    "frames": Measure("frames read", digits=0, higher_is_better=True),
    "dropped": Measure("frames dropped", "%", 1, compared="idle", slack=3),
    "mouth_seen": Measure("mouth seen", "%", 0, higher_is_better=True),
    "watts": Measure("power", "W"),
    "energy": Measure("energy a frame", "mJ", 1, compared="idle"),
    "temperature": Measure("hottest", "°C", 1),
    "cold_start": Measure("cold start", "s", compared="idle"),
    "memory": Measure("peak memory", "MB", 0, compared="always"),
    "other_work": Measure("other work", "cores", 1),
    "clips": Measure("labelled clips", digits=0, higher_is_better=True),
    "accuracy": Measure("read exactly", "%", 1, higher_is_better=True),
    "wer": Measure("word error rate", "%", 1, compared="always", slack=0.5, tolerant=False),
    "false_triggers": Measure("false triggers", digits=0, compared="always", tolerant=False),
    **{
        f"{start}{percentile}": Measure(f"{title}, {percentile}", "ms")
        for start, title in TIMES.items()
        for percentile in PERCENTILES
    },
}


def figures(run: Run) -> dict[str, Figure]:
    """A figure of a pass is named after that too, as in `paced.track.p95`."""
    found: dict[str, Figure] = {}
    for way, made in run.passes.items():
        # Stages are compared flat out, which is steadier, unless the source is live.
        parts: Compared = "always" if made is run.flat_out else "never" if run.flat_out else "idle"
        own = [*_totals(way, made), *_times(way, made, parts), *_graphs(way, made)]
        found |= {f"{PASSES[way]}.{name}": figure for name, figure in own}
    values = {"memory": run.peak_megabytes, "other_work": run.other_cores}
    if scores := run.accuracy:
        values |= {
            "clips": scores.clips,
            "accuracy": _percent(scores.accuracy),
            "wer": _percent(scores.word_error_rate),
            "false_triggers": scores.false_triggers,
        }
    if run.cold_start_seconds is not None:
        start = Figure(MEASURES["cold_start"], run.cold_start_seconds, spread=run.cold_start_range)
        found["cold_start"] = start
    found |= {name: Figure(MEASURES[name], v) for name, v in values.items() if v is not None}
    for name, graph in run.graphs.items():
        if graph.alone_ms:
            found.update(_alone(name, graph.alone_ms, run.flat_out))
        if graph.nodes_on_cpu is not None:
            nodes = Measure(f"{name}, nodes on the CPU", digits=0)
            found[f"{name}.nodes_on_cpu"] = Figure(nodes, graph.nodes_on_cpu)
        for each in graph.operators:
            found[f"{name}.{each.name}"] = Figure(Measure(f"{name}, {each.name}", "ms"), each.ms)
    return found


def spreads(made: Pass) -> dict[str, Spread]:
    """By their keys in `TIMES`."""
    stages: dict[str, Spread | None] = {f"{name}.": each for name, each in made.stages.items()}
    totals = {"": made.end_to_end, "ending.": made.ending_frames}
    totals["speech_to_text."] = made.speech_to_text
    return {start: each for start, each in (stages | totals).items() if each and start in TIMES}


_Named = Iterator[tuple[str, Figure]]


def _totals(way: str, made: Pass) -> _Named:
    values: dict[str, tuple[float | None, Range | None]]
    if way == "flat out":
        values = {
            "fps": (made.frames_per_second, made.frames_per_second_range),
            "cpu": (made.cpu_ms_per_frame, made.cpu_ms_per_frame_range),
        }
    else:
        low, high = made.cpu_ms_per_frame_range or (made.cpu_ms_per_frame,) * 2
        share = made.frames_per_second / 10  # per cent of a core for each ms a frame
        values = {
            "core_share": (made.cpu_ms_per_frame * share, (low * share, high * share)),
            "frames": (made.frames, None),
            "dropped": (100 * made.dropped / (made.frames + made.dropped), None),
            "mouth_seen": (100 * made.mouth_seen, None),
        }
    values |= {
        "watts": (made.watts, None),
        "energy": (made.millijoules_per_frame, None),
        "temperature": (made.celsius, None),
    }
    for name, (value, spread) in values.items():
        if value is not None:
            yield name, Figure(MEASURES[name], value, way, spread)


def _times(way: str, made: Pass, medians: Compared) -> _Named:
    """p99 and the maximum are never compared: in a short run they depend on a few frames."""
    for start, spread in spreads(made).items():
        for percentile in PERCENTILES:
            name = f"{start}{percentile}"
            compared = medians if percentile == "p50" else "never"
            if compared == "never" and name in ("p50", "p95", "speech_to_text.p50"):
                compared = "idle"
            measure = replace(MEASURES[name], compared=compared)
            value = getattr(spread, percentile)
            shown = spread.usual if percentile == "p50" else None
            yield name, Figure(measure, value, way, shown, made.noise.get(name, (value, value)))


def _graphs(way: str, made: Pass) -> _Named:
    for graph, timed in made.graphs.items():
        values = {name: (name, getattr(timed.call, name)) for name in PERCENTILES}
        values["per_frame"] = "time a frame", timed.ms_per_frame
        for name, (title, value) in values.items():
            yield f"{graph}.{name}", Figure(Measure(f"{graph}, {title}", "ms"), value, way)
        calls = Measure(f"{graph}, calls a frame")
        yield f"{graph}.calls", Figure(calls, timed.calls_per_frame, way)


def _alone(name: str, bursts: list[float], flat_out: Pass | None) -> _Named:
    """A graph is compared by its time a frame, so that fewer but longer calls are no fault.

    With a live source the number of calls is not repeatable, so one call is compared.
    """

    def figure(title: str, calls: float, compared: Compared) -> Figure:
        measure = Measure(f"{name}, {title}", "ms", 3, compared=compared)
        spread = min(bursts) * calls, max(bursts) * calls
        return Figure(measure, statistics.median(bursts) * calls, spread=spread)

    yield f"{name}.alone", figure("a call alone", 1, "never" if flat_out else "always")
    if flat_out and name in flat_out.graphs:
        calls = flat_out.graphs[name].calls_per_frame
        yield f"{name}.alone_per_frame", figure("a frame's calls alone", calls, "always")


def _percent(share: float | None) -> float | None:
    return None if share is None else 100 * share
