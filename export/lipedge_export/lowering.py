"""Lowers one graph's precision as far as its outputs allow, and measures the result."""

import shutil
import tempfile
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import onnx

from lipedge.engines import EngineLoader, engine_loader
from lipedge.models.folder import Precision
from lipedge.tools.bench.timing import LatencyPair, time_in_turns
from lipedge_calibration.ranges import int8_ranges, peaks
from lipedge_calibration.sensitivity import Layer, Reference, choose_layers
from lipedge_calibration.settings import RangeMethod
from lipedge_calibration.survey import Inputs
from lipedge_export.fp16 import Fp16
from lipedge_export.int8 import RANGED_OPERATORS, Int8
from lipedge_export.rewrite import (
    with_2d_convolutions,
    with_fp16_tables,
    with_separate_biases,
    without_full_lengths,
)
from lipedge_export.simplify import (
    WEIGHTED_OPERATORS,
    products_by_layer,
    simplify,
    weights_by_layer,
)

_TRIAL_SHARE = 4  # Each layer is tried on one input in so many.


class Conversion(Protocol):
    layers: dict[str, int]  # those that can be lowered, and their numbers of weights
    excluded: dict[str, str]  # those that cannot, and why

    def convert(self, layers: Collection[str]) -> onnx.ModelProto: ...

    def as_run(self, layers: Collection[str]) -> onnx.ModelProto:
        """A graph that gives on the CPU what the converted one would on any engine."""
        ...


@dataclass(frozen=True, slots=True)
class Samples:
    """What one graph was fed."""

    for_ranges: Sequence[Inputs]
    for_checks: Sequence[Inputs]
    extreme: Sequence[Inputs]


@dataclass(frozen=True, slots=True)
class Lowered:
    layers: list[Layer]
    excluded: dict[str, str]
    weights: int  # of all the graph's layers
    drift: dict[str, float]  # of each output, on the inputs kept for the checks


def lower(
    source: Path,
    destination: Path,
    precision: Precision,
    samples: Samples,
    target: float,
    method: RangeMethod,
) -> Lowered:
    cpu = engine_loader("cpu")
    checks = Reference(cpu, source, samples.for_checks)
    shutil.copyfile(source, destination)  # The copy stays if no layer can be lowered.
    if precision == "fp32":
        return Lowered([], {}, 0, checks.drift(cpu, destination))

    with tempfile.TemporaryDirectory() as folder:
        trial = Path(folder) / source.name
        model = with_fp16_tables(without_full_lengths(simplify(source, trial)))
        weights = sum(weights_by_layer(model, WEIGHTED_OPERATORS).values())
        conversion = _conversion(model, trial, precision, samples, method)
        trials = Reference(cpu, source, samples.for_ranges[::_TRIAL_SHARE])

        def drift_with(layers: Collection[str]) -> float:
            onnx.save(conversion.as_run(layers), trial)
            return max(trials.drift(cpu, trial).values())

        layers = choose_layers(conversion.layers, products_by_layer(model), drift_with, target)
        drifts = []
        if chosen := [layer.name for layer in layers if layer.lowered]:
            converted = conversion.convert(chosen)
            onnx.checker.check_model(converted, full_check=True)
            onnx.save(converted, destination)
            onnx.save(conversion.as_run(chosen), trial)
            drifts.append(checks.drift(cpu, trial))
        drifts.append(checks.drift(cpu, destination))
    worst = {name: max(drift[name] for drift in drifts) for name in drifts[0]}
    return Lowered(layers, conversion.excluded, weights, worst)


def _conversion(
    model: onnx.ModelProto,
    scratch: Path,
    precision: Precision,
    samples: Samples,
    method: RangeMethod,
) -> Conversion:
    if precision == "fp16":
        return Fp16(model, peaks(model, [*samples.for_ranges, *samples.extreme], scratch))
    model = with_separate_biases(with_2d_convolutions(model))
    onnx.save(model, scratch)
    return Int8(model, int8_ranges(scratch, RANGED_OPERATORS, samples.for_ranges, method))


def latencies(
    load: EngineLoader, source: Path, export: Path, inputs: Sequence[Inputs]
) -> LatencyPair:
    with closing(load(source)) as before, closing(load(export)) as after:
        works = {
            "source": lambda turn: before.run(inputs[turn % len(inputs)]),
            "export": lambda turn: after.run(inputs[turn % len(inputs)]),
        }
        return time_in_turns(works).pair("source", "export")
