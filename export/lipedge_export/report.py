"""What an export measured. It is printed, and kept beside the graphs."""

import dataclasses
import json
from collections.abc import Sequence
from dataclasses import dataclass

from lipedge.models.folder import Precision
from lipedge.tools.bench.timing import LatencyPair
from lipedge_calibration.gate import Comparison
from lipedge_calibration.sensitivity import Layer
from lipedge_calibration.settings import RangeMethod

REPORT_FILE = "export.json"


@dataclass(frozen=True, slots=True)
class GraphReport:
    name: str
    source_bytes: int
    export_bytes: int
    source_seconds: float  # a run's median
    export_seconds: float
    latency: LatencyPair  # their spreads, and how busy the machine was
    windows: int  # that the ranges and the choice of layers come from
    drift: dict[str, float]  # of each output, on other clips' windows
    layers: list[Layer]
    excluded: dict[str, str]  # layers that could not be lowered, and why
    weights: int  # of all its layers

    @property
    def kept_in_float(self) -> list[str]:
        return [layer.name for layer in self.layers if not layer.lowered] + list(self.excluded)


def lowered_share(graphs: Sequence[GraphReport]) -> float:
    """The share of the layers' weights that are in the lower precision."""
    lowered = sum(layer.weights for graph in graphs for layer in graph.layers if layer.lowered)
    return lowered / max(sum(graph.weights for graph in graphs), 1)


@dataclass(frozen=True, slots=True)
class ExportReport:
    source: str
    precision: Precision
    ranges: RangeMethod | None  # only INT8 has them
    footage: str
    range_clips: int
    engine: str  # that was timed, and that read the clips
    graphs: list[GraphReport]
    drift_limit: float
    budget: float
    comparison: Comparison

    @property
    def lowered_share(self) -> float:
        return lowered_share(self.graphs)

    @property
    def verdict(self) -> str:
        """Which checks the export has passed."""
        compared = self.comparison
        if compared.source is None:
            return "No labelled clips, so accuracy was not measured: the parity check stands alone."
        if not compared.labels_are_useful:
            return (
                "The source misreads most of these clips, so the accuracy gate says little: the "
                "parity check stands alone. Calibrate with clips that it can read."
            )
        return (
            f"The accuracy gate is passed: {compared.points_lost:+.2f} points of word error rate "
            f"on {compared.source.words} words, with a budget of {self.budget:g}."
        )

    def to_json(self) -> str:
        fields = dataclasses.asdict(self) | {
            "lowered_share": self.lowered_share,
            "verdict": self.verdict,
        }
        # A layer that overflowed has an infinite drift, for which JSON has no number.
        return json.dumps(json.loads(json.dumps(fields), parse_constant=lambda _: None))
