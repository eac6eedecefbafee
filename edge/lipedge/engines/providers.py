"""ONNX Runtime's execution providers other than the CPU, whether built in or plug-ins.

A provider needs a row in `PROVIDERS` only for a better name, for options, or for advice on
installing it. Any other is named as ONNX Runtime names it, in lower case and without the ending.
"""

import functools
import importlib
import json
import logging
import pkgutil
import platform
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from string import Template
from typing import Any

from lipedge.core.errors import EngineError
from lipedge.engines.cache import EngineCache
from lipedge.engines.engine import Inputs, NotInstalledError, OperatorTime
from lipedge.engines.onnx_runtime import (
    CPU,
    OnnxRuntimeEngine,
    import_onnxruntime,
    profile_operators,
    session_options,
    version,
)

log = logging.getLogger(__name__)

DEVICES = ("gpu", "cpu", "npu")  # in order of preference. Most NPUs cannot compute in FP32.

_ENDING = "ExecutionProvider"
_REMOTE = "AzureExecutionProvider"  # It calls a web service, and runs no graph itself.
_PLUG_IN_MODULES = ("onnxruntime_ep_", "onnxruntime_qnn")  # how their names begin


@dataclass(frozen=True, slots=True)
class Provider:
    full_name: str
    install: str = "Check its package and its driver"
    options: Mapping[str, str] = field(default_factory=dict)  # `$threads` is filled in
    # The options that choose each kind of device, in order of preference.
    devices: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    uses_cuda: bool = False


def _in_place(package: str) -> str:
    return f"Run `pip uninstall onnxruntime`, then install {package}"


_OPENVINO_CONFIG = {
    "CPU": {
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": "$threads",
        "ENABLE_CPU_PINNING": "NO",
    },
    "GPU": {"INFERENCE_PRECISION_HINT": "f32"},
}

# The options keep FP32 graphs in FP32 where the device can: the taught-phrase features are
# differences of near equals, which TF32 and FP16 lose.
PROVIDERS = {
    "cuda": Provider(
        "CUDAExecutionProvider",
        _in_place('"onnxruntime-gpu[cuda,cudnn]" (on JetPack 6, NVIDIA\'s build of it)'),
        {"use_tf32": "0"},
        uses_cuda=True,
    ),
    "ort-tensorrt": Provider(
        "TensorrtExecutionProvider", _in_place("onnxruntime-gpu and TensorRT"), uses_cuda=True
    ),
    "openvino": Provider(
        "OpenVINOExecutionProvider",
        "Run `pip install onnxruntime-ep-openvino`. On a processor that is not Intel's, install "
        "onnxruntime-openvino in place of onnxruntime",
        {"load_config": json.dumps(_OPENVINO_CONFIG)},
        {device: {"device_type": device.upper()} for device in DEVICES},
    ),
    "coreml": Provider(
        "CoreMLExecutionProvider",
        "It is a part of onnxruntime on macOS",
        {"ModelFormat": "MLProgram"},
        {
            "gpu": {"MLComputeUnits": "CPUAndGPU"},
            "cpu": {"MLComputeUnits": "CPUOnly"},
            "npu": {"MLComputeUnits": "CPUAndNeuralEngine"},
        },
    ),
    "directml": Provider("DmlExecutionProvider", _in_place("onnxruntime-directml, on Windows")),
    "qnn": Provider(
        "QNNExecutionProvider",
        "Run `pip install onnxruntime-qnn`",
        {"backend_type": "htp"},
        {"npu": {"backend_type": "htp"}, "gpu": {"backend_type": "gpu"}},
    ),
    "xnnpack": Provider(
        "XnnpackExecutionProvider",
        "Build ONNX Runtime with --use_xnnpack",
        {"intra_op_num_threads": "$threads"},
    ),
    "webgpu": Provider(
        "WebGpuExecutionProvider",
        "Run `pip install onnxruntime-ep-webgpu`. On Linux, it needs a Vulkan driver",
    ),
}


def short_name(name: str) -> str:
    """The name that `--engine` takes, from that or from ONNX Runtime's own, in any case."""
    name = name.lower()
    known = (short for short, each in PROVIDERS.items() if each.full_name.lower() == name)
    return next(known, name.removesuffix(_ENDING.lower()))


def available_providers() -> dict[str, str]:
    """The full names of those that are built in or already registered, by their short names."""
    names = [*import_onnxruntime().get_available_providers(), *(d.ep_name for d in _ep_devices())]
    return {short_name(name): name for name in names if name not in (CPU, _REMOTE)}


@functools.cache
def register_plug_ins() -> dict[str, str]:
    """Register each plug-in that pip has installed. Return why any cannot be used, by its name."""
    faults = {}
    for package in pkgutil.iter_modules():
        if not package.name.startswith(_PLUG_IN_MODULES):
            continue
        name = package.name.removeprefix("onnxruntime_").removeprefix("ep_")
        try:
            module = importlib.import_module(package.name)
            # Some plug-ins give their provider the name that they are registered under.
            full_name = module.get_ep_name()
            if (name := short_name(full_name)) not in available_providers():
                path = module.get_library_path()
                import_onnxruntime().register_execution_provider_library(full_name, path)
        except Exception as error:  # One broken plug-in must not hide the others.
            faults[name] = f"{version()} cannot load the plug-in {package.name}: {error}"
        else:
            if name not in available_providers():
                faults[name] = f"the plug-in {package.name} finds no device that it supports"
    return faults


def _ep_devices() -> list[Any]:
    """Each pair of a provider and a device. Before 1.22 there are none, and no plug-ins."""
    return list(getattr(import_onnxruntime(), "get_ep_devices", list)())


def _kind(ep_device: Any) -> str:
    return str(ep_device.device.type.name).lower()


class ProviderBackend:
    """`name` is a provider's short name, with `:gpu`, `:cpu` or `:npu` to choose its device."""

    def __init__(self, name: str, threads: int = 1) -> None:
        short, _, device = name.partition(":")
        if short not in available_providers():
            faults = register_plug_ins()
            if short not in available_providers():
                raise _missing(short, faults.get(short))
        self.name, self._threads = name, threads
        self._provider = provider = PROVIDERS.get(short) or Provider(available_providers()[short])
        self._device = _choose_device(provider, device)
        kind = _kind(self._device) if self._device else device
        self._options = {
            key: Template(value).substitute(threads=threads)
            for key, value in {**provider.options, **provider.devices.get(kind, {})}.items()
        }
        self._nodes_on_cpu: dict[Path, int] = {}

        self.detail = f"{version()} with {provider.full_name}"
        if self._device:
            own_version = self._device.ep_metadata.get("version")
            self.detail += f" {own_version}" if own_version else ""
        self.detail += f" on the {kind.upper()}" if kind else ""
        # ONNX Runtime does not name the device, so a check holds only for the same computer.
        self.cache = EngineCache(f"{self.detail}; {provider.options}; {platform.node()}")

        # It finds the CUDA and cuDNN that pip installed. It exists from 1.21 on.
        if provider.uses_cuda and (preload := getattr(import_onnxruntime(), "preload_dlls", None)):
            with redirect_stdout(sys.stderr):
                preload()

    def __call__(self, graph: Path) -> OnnxRuntimeEngine:
        engine = OnnxRuntimeEngine(graph, session_options(self._threads), self._open_session)
        # It exists from 1.24 on.
        assignment = getattr(engine.session, "get_provider_graph_assignment_info", None)
        if assignment and graph not in self._nodes_on_cpu:
            self._count_nodes(graph, assignment())
        return engine

    def profile(self, graph: Path, inputs: Sequence[Inputs]) -> list[list[OperatorTime]]:
        return profile_operators(graph, session_options(self._threads), self._open_session, inputs)

    def nodes_on_cpu(self, graph: Path) -> int | None:
        return self._nodes_on_cpu.get(graph)

    def discard(self, graph: Path) -> None:
        """A provider compiles the graph at each start, so nothing is kept."""

    def _open_session(self, graph: Path, options: Any) -> Any:
        full_name = self._provider.full_name
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        if self._device:
            options.add_provider_for_devices([self._device], self._options)
        providers = None if self._device else [(full_name, self._options)]
        session = import_onnxruntime().InferenceSession(
            str(graph), options, providers, enable_fallback=False
        )
        # A provider whose libraries do not load is left out, with no exception.
        if full_name not in session.get_providers():
            needs = "an NVIDIA GPU, and the CUDA and cuDNN" if self._provider.uses_cuda else None
            raise EngineError(
                f"the {self.name} engine cannot start: ONNX Runtime could not load {full_name}. "
                f"It needs {needs or 'the device and the libraries'} that it was built for. "
                "Or use --engine cpu."
            )
        return session

    def _count_nodes(self, graph: Path, subgraphs: Sequence[Any]) -> None:
        total = sum(len(subgraph.get_nodes()) for subgraph in subgraphs)
        left = Counter(
            node.op_type for part in subgraphs if part.ep_name == CPU for node in part.get_nodes()
        )
        self._nodes_on_cpu[graph] = left.total()
        if left:
            kinds = ", ".join(f"{count} {kind}" for kind, count in left.most_common())
            log.warning(
                "%s leaves %d of the %d nodes of %s on the CPU: %s",
                *(self.name, left.total(), total, graph.name, kinds),
            )


def _choose_device(provider: Provider, wanted: str) -> Any:
    """One of the devices that a provider lists, as every plug-in does. None if it lists none."""
    listed = [device for device in _ep_devices() if device.ep_name == provider.full_name]
    kinds = list(dict.fromkeys(map(_kind, listed))) or list(provider.devices)
    if wanted and wanted not in kinds:
        offer = f"It offers {', '.join(kinds)}." if kinds else f"Leave out `:{wanted}`."
        raise EngineError(f"{provider.full_name} has no {wanted.upper()} to choose. {offer}")
    order = [wanted] if wanted else [*provider.devices, *DEVICES]
    return next((device for kind in order for device in listed if _kind(device) == kind), None)


def _missing(name: str, plug_in_fault: str | None) -> NotInstalledError:
    provider = PROVIDERS.get(name, Provider(name))
    cause = plug_in_fault or f"this ONNX Runtime has no {provider.full_name}"
    return NotInstalledError(f"{cause}. {provider.install}. Or use --engine cpu.")
