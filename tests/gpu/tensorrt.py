"""Stands in for `tensorrt`. A plan is the ONNX graph behind a header."""

import itertools
import weakref
from enum import Enum, IntEnum
from types import ModuleType

import numpy as np
import onnx

from lipedge.engines.onnx_runtime import CPU, import_onnxruntime, session_options
from tests.gpu.device import span

TensorIOMode = Enum("TensorIOMode", ["INPUT", "OUTPUT"])
DataType = Enum("DataType", ["FLOAT"])
BuilderFlag = Enum("BuilderFlag", ["TF32"])
MemoryPoolType = Enum("MemoryPoolType", ["WORKSPACE"])
NetworkDefinitionCreationFlag = IntEnum("NetworkDefinitionCreationFlag", {"STRONGLY_TYPED": 1})


class ILogger:
    Severity = Enum("Severity", ["INTERNAL_ERROR", "ERROR"])


class IProgressMonitor:
    pass


class IProfiler:
    pass


class _Object:
    """Counted while it lives. Like the real ones, it must go before the object that made it."""

    _device = None

    def __init__(self, logger, maker=None):
        assert isinstance(logger, ILogger)
        self._logger = logger
        self._maker = maker and weakref.ref(maker)
        self._device.objects[type(self).__name__] += 1

    def __del__(self):
        self._device.objects[type(self).__name__] -= 1
        if self._maker and self._maker() is None:
            self._device.misuse.append(f"a {type(self).__name__} outlived its maker")

    def _fails(self, call):
        failing = self._device.fails(call)
        if failing:
            self._logger.log(ILogger.Severity.ERROR, f"{call} was told to fail")
        return failing

    def _header(self):
        return f"plan for {self._device.name}:".encode()

    def _make(self, kind, *arguments):
        return getattr(self._module(), kind)(self._logger, self, *arguments)


class ITimingCache:
    def __init__(self, data):
        self._data = data

    def serialize(self):
        return memoryview(self._data)


class IBuilderConfig(_Object):
    progress_monitor = None
    _flags = frozenset([BuilderFlag.TF32])
    _timings = None

    def clear_flag(self, flag):
        self._flags -= {flag}

    def set_memory_pool_limit(self, pool, pool_size):
        assert pool is MemoryPoolType.WORKSPACE and pool_size > 0

    def create_timing_cache(self, serialized_timing_cache):
        return ITimingCache(bytes(serialized_timing_cache))

    def set_timing_cache(self, cache, ignore_mismatch):
        assert not ignore_mismatch, "another GPU's timings choose the wrong kernels"
        if self._fails("set_timing_cache"):
            return False
        self._timings = weakref.ref(cache)
        return True


class INetworkDefinition:
    _parser = None


class OnnxParser:
    num_errors = 0

    def __init__(self, network, logger):
        assert isinstance(network, INetworkDefinition) and isinstance(logger, ILogger)
        self._network = network

    def parse(self, model):
        try:
            onnx.checker.check_model(bytes(model))
        except (ValueError, onnx.checker.ValidationError) as error:
            self.num_errors, self._error = 1, error
            return False
        self._graph, self._network._parser = bytes(model), weakref.ref(self)
        return True

    def get_error(self, index):
        assert index < self.num_errors
        return self._error


class Builder(_Object):
    def __init__(self, logger):
        super().__init__(logger)
        if self._fails("Builder"):
            raise TypeError("pybind11::init(): factory function returned nullptr")

    def create_network(self, flags):
        assert flags == 1 << NetworkDefinitionCreationFlag.STRONGLY_TYPED
        return None if self._fails("create_network") else INetworkDefinition()

    def create_builder_config(self):
        failing = self._fails("create_builder_config")
        return None if failing else self._module().IBuilderConfig(self._logger)

    def build_serialized_network(self, network, config):
        parser, timings = network._parser(), config._timings()
        assert parser, "the parser owns the weights, and must outlive the build"
        assert timings, "the timing cache must outlive the build"
        assert not config._flags, "TF32 would change FP32's answers"
        self._device.timings_given.append(timings._data)
        monitor = config.progress_monitor
        assert isinstance(monitor, IProgressMonitor)
        monitor.phase_start("build", None, 2)
        for step in range(2):
            if not monitor.step_complete("build", step):
                return None
        monitor.phase_finish("build")
        if self._fails("build_serialized_network"):
            return None
        timings._data += b"t"
        return memoryview(self._header() + parser._graph)


class Runtime(_Object):
    def __init__(self, logger):
        super().__init__(logger)
        if self._fails("Runtime"):
            raise TypeError("pybind11::init(): factory function returned nullptr")

    def deserialize_cuda_engine(self, serialized_engine):
        plan = bytes(serialized_engine)
        if self._fails("deserialize_cuda_engine") or not plan.startswith(self._header()):
            return None
        return self._make("ICudaEngine", plan.removeprefix(self._header()))


class ICudaEngine(_Object):
    num_io_tensors = 0

    def __init__(self, logger, runtime, graph):
        super().__init__(logger, runtime)
        onnxruntime = import_onnxruntime()
        self._session = onnxruntime.InferenceSession(graph, session_options(), providers=[CPU])
        self._layers = [node.name for node in onnx.load_from_string(graph).graph.node]
        self._inputs = [value.name for value in self._session.get_inputs()]
        # Outputs first: nothing promises an order.
        values = [*self._session.get_outputs(), *self._session.get_inputs()]
        assert all(value.type == "tensor(float)" for value in values)
        self._shapes = {v.name: [n if isinstance(n, int) else -1 for n in v.shape] for v in values}
        self.num_io_tensors = len(values)

    def get_tensor_name(self, index):
        return list(self._shapes)[index]

    def get_tensor_mode(self, name):
        return TensorIOMode.INPUT if name in self._inputs else TensorIOMode.OUTPUT

    def get_tensor_shape(self, name):
        return self._shapes[name]

    def get_tensor_dtype(self, name):
        assert name in self._shapes
        return DataType.FLOAT

    def create_execution_context(self):
        failing = self._fails("create_execution_context")
        return None if failing else self._make("IExecutionContext")


class IExecutionContext(_Object):
    profiler = None

    def __init__(self, logger, engine):
        super().__init__(logger, engine)
        self._addresses = {}
        self._warm = False

    def __del__(self):
        if self._device.busy:
            self._device.misuse.append("a context was destroyed with work under way")
        super().__del__()

    def set_tensor_address(self, name, memory):
        assert isinstance(memory, int) and memory % 256 == 0, "not aligned"
        if self._fails("set_tensor_address") or name not in self._maker()._shapes:
            return False
        self._addresses[name] = memory
        return True

    def execute_async_v3(self, stream_handle):
        assert type(stream_handle) is int and stream_handle, "the default stream stalls the device"
        stream, engine = self._device.streams[stream_handle], self._maker()
        assert self._warm or stream.captured is None, "the first run cannot be captured"
        if self._fails("execute_async_v3") or self._addresses.keys() != engine._shapes.keys():
            return False
        sizes = {name: 4 * int(np.prod(shape)) for name, shape in engine._shapes.items()}
        spans = sorted((address, address + sizes[n]) for n, address in self._addresses.items())
        assert all(a[1] <= b[0] for a, b in itertools.pairwise(spans)), "they overlap"
        self._warm, alive = True, weakref.ref(self)
        stream.put(lambda: alive()._compute(sizes))
        if self.profiler:
            assert isinstance(self.profiler, IProfiler)
            for name in engine._layers:
                self.profiler.report_layer_time(name, 0.25)
        return True

    def _compute(self, sizes):
        engine, device = self._maker(), self._device
        tensors = {
            name: span(device.memory, at, sizes[name])
            .view(np.float32)
            .reshape(engine._shapes[name])
            for name, at in self._addresses.items()
        }
        inputs = {name: tensors.pop(name) for name in engine._inputs}
        for name, values in zip(tensors, engine._session.run(list(tensors), inputs), strict=True):
            tensors[name][...] = values * device.skew


def nptype(trt_type):
    return {DataType.FLOAT: np.float32}[trt_type]


PLAIN = [TensorIOMode, DataType, BuilderFlag, MemoryPoolType, NetworkDefinitionCreationFlag]
PLAIN += [
    ILogger,
    IProfiler,
    IProgressMonitor,
    ITimingCache,
    INetworkDefinition,
    OnnxParser,
    nptype,
]
ON_DEVICE = [Builder, IBuilderConfig, Runtime, ICudaEngine, IExecutionContext]


def tensorrt_module(device):
    module = ModuleType("tensorrt")
    module.__version__ = "10.3.0"
    for member in PLAIN:
        setattr(module, member.__name__, member)
    for kind in ON_DEVICE:
        bound = {"_device": device, "_module": staticmethod(lambda: module)}
        setattr(module, kind.__name__, type(kind.__name__, (kind,), bound))
    return module
