"""What a benchmark found. `--baseline` and `bench compare` read its JSON back.

A field with a default may be absent from the reports of earlier releases.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError

from lipedge.core.errors import LipedgeError
from lipedge.files.text import read_text
from lipedge.tools.bench.board import Machine, busy_note

REPORT_FILE = "bench.json"
_MAX_BYTES = 200_000_000

Range = tuple[float, float]  # the lowest and the highest


class ReportError(LipedgeError):
    """A report cannot be read, or has nothing to compare with."""


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Spread(_Record):
    """In milliseconds."""

    count: int
    p5: float | None = None
    p50: float
    p95: float
    p99: float
    max: float

    @property
    def usual(self) -> Range:
        return self.p50 if self.p5 is None else self.p5, self.p95

    @staticmethod
    def of(seconds: Sequence[float]) -> "Spread | None":
        if not seconds:
            return None
        milliseconds = np.multiply(seconds, 1e3)
        p5, p50, p95, p99, most = np.percentile(milliseconds, [5, 50, 95, 99, 100]).round(4)
        return Spread(count=len(seconds), p5=p5, p50=p50, p95=p95, p99=p99, max=most)


class GraphTime(_Record):
    call: Spread  # by the wall clock
    calls_per_frame: float

    @property
    def ms_per_frame(self) -> float:
        return self.call.p50 * self.calls_per_frame


class Operator(_Record):
    name: str
    kind: str
    ms: float  # in one call, under the engine's profiler: the median


class Graph(_Record):
    engine: str
    nodes_on_cpu: int | None  # that an execution provider did not take
    alone_ms: list[float]  # the fastest call of each burst of calls back to back
    operators: list[Operator]  # the slowest first; only with `--layers`


class Pass(_Record):
    """One way through the source: flat out, or paced like a camera.

    Flat out is repeated, and its figures are those of the repeat with the median CPU time. Its
    ranges are over the repeats. A paced pass has its ranges over its fifths.
    """

    frames: PositiveInt  # read
    dropped: int
    seconds: PositiveFloat  # by the wall clock
    cpu_ms_per_frame: float  # on all threads together
    cpu_ms_per_frame_range: Range | None = None
    frames_per_second_range: Range | None = None
    other_cores: float | None = None  # that other work kept busy meanwhile
    mouth_seen: float  # the share of the frames
    # These two leave out the frames that end an utterance, on which the matching is done.
    stages: dict[str, Spread]
    end_to_end: Spread | None  # from a frame's arrival to its events
    ending_frames: Spread | None  # end to end
    speech_to_text: Spread | None  # from the end of the speech to its utterance; paced only
    graphs: dict[str, GraphTime] = {}
    # The ranges of the figures that a baseline is compared on, by their names in `figures`. The
    # lower end leaves out the time that a frame waited for a core.
    noise: dict[str, Range] = {}
    watts: float | None
    millijoules_per_frame: float | None
    celsius: float | None  # the highest reading
    # For each frame: its time in the source, ms end to end, and whether it ends an utterance.
    timeline: Annotated[list[tuple[float, float, bool]], Field(min_length=1)]

    @property
    def frames_per_second(self) -> float:
        return self.frames / self.seconds

    @property
    def core_share(self) -> float:
        return self.cpu_ms_per_frame / 1e3 * self.frames_per_second


class Accuracy(_Record):
    clips: int
    word_error_rate: float | None  # "not sure" counts as every word wrong
    accuracy: float | None  # the share of clips that gave exactly their text
    false_triggers: int


class Run(_Record):
    """One reader on one engine with one thread count, measured in a process of its own."""

    reader: str
    precision: str
    engine: str  # the one really used
    threads: int
    kind: str | None = None  # a model's recipe, or "phrases"
    fingerprint: str | None = None  # of a model's graphs, or of a profile's phrases
    engine_detail: str = ""
    graphs: dict[str, Graph] = {}
    flat_out: Pass | None = None  # A live source cannot be read flat out.
    paced: Pass | None = None
    cold_start_seconds: float | None = None  # the median
    cold_start_range: Range | None = None
    peak_megabytes: float | None = None
    accuracy: Accuracy | None = None
    error: str | None = None

    @property
    def label(self) -> str:
        return ", ".join(self.label_parts)

    @property
    def label_parts(self) -> tuple[str, str, str, str]:
        threads = "1 thread" if self.threads == 1 else f"{self.threads} threads"
        return self.reader, self.precision.upper(), self.engine, threads

    @property
    def passes(self) -> dict[str, Pass]:
        both = {"flat out": self.flat_out, "paced": self.paced}
        return {name: made for name, made in both.items() if made is not None}

    @property
    def other_cores(self) -> float | None:
        known = (made.other_cores for made in self.passes.values() if made.other_cores is not None)
        return max(known, default=None)

    @property
    def busy_note(self) -> str | None:
        return busy_note(self.other_cores)


class BenchReport(_Record):
    format: Literal[1] = 1
    time: str
    machine: Machine
    source: str
    runs: list[Run]

    @property
    def measured(self) -> dict[str, Run]:
        """The runs that have figures, by name. `auto` can give the same run as another engine."""
        named: dict[str, Run] = {}
        for run in self.runs:
            name = run.label
            while name in named:
                name += ", again"
            if run.paced:
                named[name] = run
        return named


def read_report(path: Path) -> BenchReport:
    """`path` is the JSON file, or the folder that `-o` named."""
    file = path / REPORT_FILE if path.is_dir() else path
    try:
        return BenchReport.model_validate_json(read_text(file, _MAX_BYTES, ReportError))
    except ValidationError as error:
        raise ReportError(
            f"{file} is not a report of this release's `lipedge bench`. "
            "Make one with `lipedge bench --json > FILE`."
        ) from error
