"""The values that a graph's tensors take on representative inputs."""

import io
import math
from collections.abc import Sequence
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from lipedge.engines import engine_loader
from lipedge_calibration.settings import RangeMethod
from lipedge_calibration.survey import Inputs, size_of

_METHODS: dict[RangeMethod, tuple[str, dict[str, float]]] = {
    "minmax": ("MinMax", {}),
    "percentile": ("Percentile", {"percentile": 99.999}),
    # With its default of 128 bins, the search has one candidate, and gives min-max.
    "entropy": ("Entropy", {"num_bins": 2048, "num_quantized_bins": 128}),
}
# The calibrator holds every tensor of a batch of inputs in memory at once.
_BATCH, _BATCH_BYTES = 16, 4_000_000


def int8_ranges(
    graph: Path, operators: Sequence[str], inputs: Sequence[Inputs], method: RangeMethod
) -> Any:
    """Return ONNX Runtime's table of symmetric ranges. It writes a scratch file beside `graph`."""
    # Imported after our engines, which switch its telemetry off.
    from onnxruntime.quantization import CalibrationMethod, create_calibrator

    name, options = _METHODS[method]
    with redirect_stdout(io.StringIO()):  # It prints its progress.
        calibrator = create_calibrator(
            graph,
            operators,
            augmented_model_path=str(graph.with_suffix(".tapped.onnx")),
            calibrate_method=CalibrationMethod[name],
            extra_options={"symmetric": True, **options},
        )
        # Interleaved, so that the first batch, which sets the width of the bins, is typical.
        batch = min(max(_BATCH_BYTES // size_of(inputs[0]), 1), _BATCH)
        # Min-max keeps only extremes, and ONNX Runtime 1.18 cannot merge two batches of them.
        batches = 1 if method == "minmax" else math.ceil(len(inputs) / batch)
        for first in range(batches):
            calibrator.collect_data(_Reader(inputs[first::batches]))
        if method == "entropy":
            for histogram, *_ in calibrator.collector.get_histogram_dict().values():
                _flatten_zeros(histogram)
        return calibrator.compute_data()


def _flatten_zeros(histogram: np.ndarray) -> None:
    """Remove ReLU's many zeros, which would make the search choose a tiny range."""
    middle = len(histogram) // 2
    histogram[middle - 1 : middle + 1] = histogram[middle + 1]


class _Reader:
    def __init__(self, inputs: Sequence[Inputs]) -> None:
        self._inputs = iter(inputs)

    def get_next(self) -> Inputs | None:
        return next(self._inputs, None)


def peaks(model: onnx.ModelProto, inputs: Sequence[Inputs], scratch: Path) -> dict[str, float]:
    """The largest magnitude of each float tensor: inputs, weights and everything computed."""
    found = {
        tensor.name: _peak(numpy_helper.to_array(tensor))
        for tensor in model.graph.initializer
        if tensor.data_type == onnx.TensorProto.FLOAT
    }
    tapped = onnx.ModelProto()
    tapped.CopyFrom(model)
    known = {*found, *(value.name for value in (*model.graph.input, *model.graph.output))}
    tapped.graph.output.extend(v for v in model.graph.value_info if v.name not in known)
    onnx.save(tapped, scratch)
    with closing(engine_loader("cpu")(scratch)) as engine:
        for given in inputs:
            for name, values in (given | engine.run(given)).items():
                if values.dtype == np.float32:
                    found[name] = max(found.get(name, 0.0), _peak(values))
    return found


def _peak(values: np.ndarray) -> float:
    return float(np.abs(values).max(initial=0))
