"""Runs one deserialised TensorRT engine."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from lipedge.core.errors import EngineError
from lipedge.core.frame import Floats
from lipedge.engines.engine import Inputs, OperatorTime, checked
from lipedge.engines.tensorrt.cuda import Cuda
from lipedge.engines.tensorrt.library import Library

_ALIGNMENT = 256  # bytes; what TensorRT asks of each tensor's address

_Tensor = tuple[str, tuple[int, ...], np.dtype[Any]]


class _Block:
    """Tensors side by side, on the host and on the GPU, so that one copy moves them all."""

    def __init__(self, tensors: Sequence[_Tensor], cuda: Cuda, owner: ExitStack) -> None:
        offsets, self.size = [], 0
        for _, shape, dtype in tensors:
            offsets.append(self.size)
            self.size += math.ceil(math.prod(shape) * dtype.itemsize / _ALIGNMENT) * _ALIGNMENT
        pinned = cuda.pinned_memory(self.size, owner)
        self.host: int = pinned.ctypes.data
        self.device = cuda.device_memory(self.size, owner)
        self.arrays: dict[str, Floats] = {}
        self.addresses: dict[str, int] = {}
        for (name, shape, dtype), offset in zip(tensors, offsets, strict=True):
            self.arrays[name] = np.ndarray(shape, dtype, pinned.data, offset)
            self.addresses[name] = self.device + offset
        owner.callback(self.arrays.clear)  # They point into memory that is about to be freed.


class TensorRtEngine:
    """Allocates everything at the start. A run is one copy in, one launch and one copy out."""

    def __init__(
        self, library: Library, cuda: Cuda, runtime: Any, engine: Any, graph: Path, cuda_graph: bool
    ) -> None:
        self._library, self._cuda, self._graph = library, cuda, graph
        self._runtime, self._engine = runtime, engine
        del engine  # A traceback would otherwise keep it alive for longer than the runtime.
        self._context: Any = None
        self._profiler: Any = None
        with ExitStack() as owner:
            owner.callback(self._drop_tensorrt)  # for a failure before the same line below
            self._stream = cuda.stream(owner)
            self._inputs = _Block(self._tensors(library.trt.TensorIOMode.INPUT), cuda, owner)
            self._outputs = _Block(self._tensors(library.trt.TensorIOMode.OUTPUT), cuda, owner)
            owner.callback(self._drop_tensorrt)
            owner.callback(cuda.drain, self._stream)
            self._bind()
            # The first run loads kernels, which a CUDA graph cannot record and no frame should
            # wait for. It also finds an engine that cannot run, while another can still be chosen.
            for array in self._inputs.arrays.values():
                array.fill(0)
            self._enqueue()
            cuda.wait(self._stream)
            self._replay = cuda.capture(self._enqueue, self._stream, owner) if cuda_graph else None
            self._owner = owner.pop_all()

    def run(self, inputs: Inputs) -> dict[str, Floats]:
        if self._context is None:
            raise EngineError("the engine is closed")
        buffers = self._inputs.arrays
        given = {name: array.shape for name, array in inputs.items()}
        wanted = {name: array.shape for name, array in buffers.items()}
        if given != wanted:
            raise EngineError(f"{self._graph} takes {wanted}, not {given}")
        for name, buffer in buffers.items():
            np.copyto(buffer, inputs[name])
        try:
            (self._replay or self._enqueue)()
        finally:  # Even after a failure, no copy may still be under way when the next run writes.
            self._cuda.wait(self._stream)
        outputs = {name: array.copy() for name, array in self._outputs.arrays.items()}
        return checked(outputs, self._graph)

    def profile(self, inputs: Inputs) -> list[OperatorTime]:
        """Run once, and return each layer's time. Later runs are slower, and use no CUDA graph."""
        layers = []

        class Profiler(self._library.trt.IProfiler):  # type: ignore[misc, name-defined]
            def report_layer_time(self, layer_name: str, ms: float) -> None:
                layers.append(OperatorTime(layer_name, "", ms / 1e3))

        self._replay = None
        self._context.profiler = self._profiler = Profiler()
        self.run(inputs)
        return layers

    def close(self) -> None:
        self._owner.close()

    def _tensors(self, mode: Any) -> list[_Tensor]:
        engine, tensors = self._engine, []
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            if engine.get_tensor_mode(name) != mode:
                continue
            shape = tuple(engine.get_tensor_shape(name))
            if any(length < 1 for length in shape):
                raise EngineError(f"{self._graph} needs static shapes, and {name} is {shape}")
            dtype = np.dtype(self._library.trt.nptype(engine.get_tensor_dtype(name)))
            tensors.append((name, shape, dtype))
        return tensors

    def _bind(self) -> None:
        self._context = self._engine.create_execution_context()
        if self._context is None:
            raise self._library.failure(f"make a context for {self._graph}")
        for name, address in (self._inputs.addresses | self._outputs.addresses).items():
            if not self._context.set_tensor_address(name, address):
                raise self._library.failure(f"bind {name} of {self._graph}")

    def _enqueue(self) -> None:
        inputs, outputs = self._inputs, self._outputs
        self._cuda.upload(inputs.device, inputs.host, inputs.size, self._stream)
        if not self._context.execute_async_v3(int(self._stream)):
            raise self._library.failure(f"run {self._graph}")
        self._cuda.download(outputs.host, outputs.device, outputs.size, self._stream)

    def _drop_tensorrt(self) -> None:
        """Each is freed with its last reference, and must go before the one that made it."""
        self._context = None
        self._engine = None
        self._runtime = None
