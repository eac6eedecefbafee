"""Reads a user's graph, and gives it the static float32 input and output that engines need."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, compose, external_data_helper, helper, numpy_helper

from lipedge.core.errors import EngineError
from lipedge.core.frame import Floats
from lipedge.engines import engine_loader
from lipedge.recognisers.imported.network import INPUT, OUTPUT
from lipedge.tracking.tflite_to_onnx import OPSET
from lipedge_export.errors import ImportModelError
from lipedge_export.onnx_model.layout import Shape, written
from lipedge_export.simplify import simplify

_MAX_BYTES = 2_000_000_000  # An ONNX file cannot hold more.
_LEAST_OPSET = 13  # for INT8 scales by channel
_INTEGERS = (TensorProto.INT32, TensorProto.INT64)
_BLACK_LEVELS: dict[int, int] = {
    TensorProto.INT8: -128,
    **dict.fromkeys([TensorProto.UINT8, TensorProto.UINT16, TensorProto.INT16, *_INTEGERS], 0),
}
_PREFIX = "source/"  # of the graph's own names, so that none can clash with those added here


class SourceGraph:
    def __init__(self, path: Path, output_name: str | None) -> None:
        self._path = path
        model = _load(path)
        constants = {tensor.name for tensor in model.graph.initializer}
        inputs = [value for value in model.graph.input if value.name not in constants]
        clips = [value for value in inputs if len(_shape(value)) >= 3]
        if len(clips) != 1:
            listed = ", ".join(f"{v.name} ({written(_shape(v)) or 'no shape'})" for v in inputs)
            raise ImportModelError(
                f"{path} must have one input that is a clip of mouth crops. It has: {listed}"
            )
        self._clip, self._lengths = clips[0], [value for value in inputs if value is not clips[0]]
        for value in self._lengths:
            if _type(value) not in _INTEGERS or any(n not in (1, None) for n in _shape(value)):
                raise ImportModelError(
                    f"{path} has the input {value.name!r}, which is neither the clip nor its "
                    "length. Export the model with that input fixed inside it."
                )
        names = [value.name for value in model.graph.output]
        if output_name not in names and (output_name is not None or len(names) != 1):
            raise ImportModelError(
                f"{path} has the outputs {', '.join(names)}. "
                "Say which holds the scores with --output-name."
            )
        self._output = output_name or names[0]
        self._model = compose.add_prefix(model, _PREFIX)
        self.shape = _shape(self._clip)
        # For an input of whole numbers: the number that stands for black. White is 255 more.
        self.black_level = _BLACK_LEVELS.get(_type(self._clip))
        self.quantised = any("Quantize" in node.op_type for node in model.graph.node)

    def try_on(self, shape: Sequence[int], frames: int, scratch: Path) -> Floats:
        """The output for a clip of noise."""
        onnx.save(self._static(shape, frames, []), scratch)
        noise = np.random.default_rng(0).random(shape, np.float32)
        if self.black_level is not None:
            noise = 255 * noise + self.black_level
        try:
            with closing(engine_loader("cpu")(scratch)) as engine:
                return engine.run({INPUT: noise})[OUTPUT]
        except EngineError as error:
            advice = " Check --frames, --size and --layout." if None in self.shape else ""
            raise ImportModelError(
                f"{self._path} does not run on a clip of {written(shape)}: "
                f"{error.__cause__ or 'its output is not a number'}{advice}"
            ) from error

    def write(
        self, shape: Sequence[int], frames: int, scores: Sequence[int], label_axis: int, path: Path
    ) -> None:
        """`scores` is the output's shape. The written graph gives steps × labels."""
        order = [*(axis for axis in range(len(scores)) if axis != label_axis), label_axis]
        rows = [int(np.prod(scores)) // scores[label_axis], scores[label_axis]]
        last_steps = [
            helper.make_node("Transpose", ["float_scores"], ["labels_last"], perm=order),
            helper.make_node("Reshape", ["labels_last", "rows"], [OUTPUT]),
        ]
        model = self._static(shape, frames, last_steps)
        model.graph.initializer.append(numpy_helper.from_array(np.array(rows, np.int64), "rows"))
        model.graph.output[0].CopyFrom(_floats(OUTPUT, rows))
        onnx.save(model, path)
        simplify(path, path)

    def _static(
        self, shape: Sequence[int], frames: int, last_steps: Sequence[onnx.NodeProto]
    ) -> onnx.ModelProto:
        source, clip = self._model.graph, _PREFIX + self._clip.name
        first_steps = [
            helper.make_node(
                "Identity" if self.black_level is None else "Round", [INPUT], ["pixels"]
            ),
            helper.make_node("Cast", ["pixels"], [clip], to=_type(self._clip)),
        ]
        scores = "float_scores" if last_steps else OUTPUT
        cast = helper.make_node("Cast", [_PREFIX + self._output], [scores], to=TensorProto.FLOAT)
        lengths = [
            helper.make_tensor(_PREFIX + v.name, _type(v), [1] * len(_shape(v)), [frames])
            for v in self._lengths
        ]
        graph = helper.make_graph(
            [*first_steps, *source.node, cast, *last_steps],
            "imported",
            [_floats(INPUT, shape)],
            [_floats(OUTPUT, None)],
            [*source.initializer, *lengths],
        )
        opsets = list(self._model.opset_import)
        # The oldest format that can hold it, since a Jetson's ONNX Runtime is an old one.
        version = max(helper.find_min_ir_version_for(opsets, ignore_unknown=True), 8)
        return helper.make_model(
            graph, opset_imports=opsets, ir_version=version, functions=self._model.functions
        )


def _load(path: Path) -> onnx.ModelProto:
    try:
        _check_size(path, path.stat().st_size)
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except OSError as error:
        raise ImportModelError(f"cannot read {path}: {error.strerror}") from error
    except ImportModelError:
        raise
    except Exception as error:  # protobuf's, whose class differs between its implementations
        raise _not_onnx(path) from error
    opset = next((each.version for each in model.opset_import if each.domain in ("", "ai.onnx")), 0)
    if not model.graph.node or not opset:
        raise _not_onnx(path)
    _load_external_data(model, path)
    if opset >= _LEAST_OPSET:
        return model
    try:
        return onnx.version_converter.convert_version(model, OPSET)
    except Exception as error:  # Its error classes share no narrower base.
        raise ImportModelError(
            f"{path} uses opset {opset}, and cannot be converted to a newer one ({error}). "
            f"Export it again with opset {OPSET}."
        ) from error


def _load_external_data(model: onnx.ModelProto, path: Path) -> None:
    locations = {
        entry.value
        for tensor in model.graph.initializer
        for entry in tensor.external_data
        if entry.key == "location"
    }
    files = [path.parent / location for location in sorted(locations)]
    if missing := [file for file in files if not file.is_file()]:
        raise ImportModelError(
            f"{path} keeps its weights in {missing[0]}, which is missing. Copy that file too."
        )
    _check_size(path, sum(file.stat().st_size for file in files))
    try:
        # It refuses a location outside the graph's folder.
        external_data_helper.load_external_data_for_model(model, str(path.parent))
    except (onnx.checker.ValidationError, ValueError, OSError) as error:
        raise ImportModelError(f"cannot read the weights beside {path}: {error}") from error


def _check_size(path: Path, size: int) -> None:
    if size > _MAX_BYTES:
        raise ImportModelError(f"{path} is past the limit of {_MAX_BYTES / 1e9:g} GB of weights")


def _not_onnx(path: Path) -> ImportModelError:
    return ImportModelError(
        f"{path} is not an ONNX graph, or is cut short. "
        "A PyTorch model must first be written with torch.onnx.export."
    )


def _shape(value: onnx.ValueInfoProto) -> Shape:
    return [max(axis.dim_value, 0) or None for axis in value.type.tensor_type.shape.dim]


def _type(value: onnx.ValueInfoProto) -> int:
    return value.type.tensor_type.elem_type


def _floats(name: str, shape: Sequence[int] | None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
