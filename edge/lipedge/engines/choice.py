"""Starts the engine that the user named, or the best one that works."""

import functools
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from lipedge.core.errors import EngineError
from lipedge.engines.cpu import CpuBackend, int8_is_faster
from lipedge.engines.engine import Backend, Engine, NotInstalledError
from lipedge.engines.parity import Accelerator, EngineOnTrial, Verdict, drift_limit
from lipedge.engines.providers import (
    DEVICES,
    PROVIDERS,
    ProviderBackend,
    available_providers,
    register_plug_ins,
    short_name,
)

log = logging.getLogger(__name__)

AUTO_ORDER = ("tensorrt", "cuda", "cpu")
TENSORRT_NAMES = ("tensorrt", "tensorrt-graphs")
_OWN_NAMES = ("auto", "cpu", *TENSORRT_NAMES)

_Wrapper = Callable[["ChosenEngine", Path, Engine], Engine]
_wrappers: list[_Wrapper] = []


class ChosenEngine:
    """An `EngineLoader` that knows which backend really runs each graph.

    An accelerator's outputs are used only once they have matched the CPU's. A graph that fails
    that check goes to the next backend. With `auto`, so does one that cannot be loaded.
    """

    def __init__(self, accelerators: Sequence[Accelerator], cpu: Backend, *, auto: bool) -> None:
        self._accelerators, self._cpu, self._auto = accelerators, cpu, auto
        self.backends: dict[Path, Backend] = {}  # of the graphs loaded so far

    @property
    def name(self) -> str:
        """Never `auto`. It is "tensorrt+cpu" if the first could not take every graph."""
        return "+".join(backend.name for backend in self._in_use())

    @property
    def detail(self) -> str:
        return "; ".join(backend.detail for backend in self._in_use())

    @property
    def prefers_int8(self) -> bool:
        """Whether the choice is ours, and the graphs will run on a CPU that INT8 is faster on."""
        return self._auto and not self._accelerators and int8_is_faster()

    def __call__(self, graph: Path) -> Engine:
        backend, engine = self._load(graph)
        self.backends[graph] = backend
        if self._auto:
            _say_once(logging.INFO, f"Engine: {backend.name} ({backend.detail})")
        for wrap in _wrappers:
            engine = wrap(self, graph, engine)
        return engine

    def _load(self, graph: Path) -> tuple[Backend, Engine]:
        for accelerator in self._accelerators:
            verdict = Verdict(accelerator, graph)
            if fault := verdict.fault:
                _say_once(logging.WARNING, _rejection(accelerator, graph, fault))
                continue
            try:
                return accelerator, self._checked(accelerator, graph, verdict)
            except EngineError as error:
                if not self._auto:
                    raise
                log.warning("%s\nTrying the next engine for %s.", error, graph.name)
        return self._cpu, self._cpu(graph)

    def _checked(self, accelerator: Accelerator, graph: Path, verdict: Verdict) -> Engine:
        def report(fault: str | None) -> None:
            if fault:
                self.backends[graph] = self._cpu
                _say_once(logging.WARNING, _rejection(accelerator, graph, fault))
            with suppress(OSError, EngineError):  # It is then checked again at the next start.
                verdict.record(fault)

        engine = accelerator(graph)
        if verdict.passed:  # Read after loading, because a new build clears it.
            return engine
        with ExitStack() as on_error:
            on_error.enter_context(closing(engine))
            trial = EngineOnTrial(engine, self._cpu(graph), drift_limit(graph), report)
            on_error.pop_all()
        return trial

    def _in_use(self) -> list[Backend]:
        offered, used = [*self._accelerators, self._cpu], list(self.backends.values())
        return [backend for backend in offered if backend in used] or offered[:1]


def engine_loader(name: str = "auto", threads: int = 1) -> ChosenEngine:
    """Return what loads graphs on the named engine. One that cannot start is an error."""
    name = engine_name(name)
    if threads < 1:
        raise ValueError(f"an engine needs at least one thread, not {threads}")
    cpu = start_backend("cpu", threads)
    if name != "auto":
        named = [] if name == "cpu" else [start_accelerator(name, threads)]
        return ChosenEngine(named, cpu, auto=False)
    accelerators = []
    for candidate in AUTO_ORDER[:-1]:
        if candidate in PROVIDERS and candidate not in available_providers():
            continue  # Looking for plug-ins would slow every start.
        try:
            accelerators.append(start_accelerator(candidate, threads))
        except NotInstalledError:
            continue
        except EngineError as error:
            _say_once(logging.WARNING, str(error))
    return ChosenEngine(accelerators, cpu, auto=True)


def engine_name(text: str) -> str:
    """The usual spelling of an engine's name. Raises ValueError if there is no such engine."""
    named, colon, device = str(text).strip().partition(":")
    name, device = short_name(named), device.lower()
    if name not in (*_OWN_NAMES, *PROVIDERS) and name not in (present := present_providers()):
        names = dict.fromkeys([*_OWN_NAMES, *PROVIDERS, *present])
        raise ValueError(f"{text!r} is not one of the engines {', '.join(names)}")
    if colon and name in _OWN_NAMES:
        raise ValueError(f"the {name} engine has no choice of device, so leave out `:{device}`")
    if colon and device not in DEVICES:
        raise ValueError(f"the device in {text!r} must be one of {', '.join(DEVICES)}")
    return name + colon + device


def present_providers() -> list[str]:
    """The names of all that are installed, with any plug-in that does not work here."""
    return list(dict.fromkeys([*register_plug_ins(), *available_providers()]))


def start_backend(name: str, threads: int = 1) -> Backend:
    """One backend by itself, with no parity check. `name` is from `engine_name`, and not `auto`."""
    if name != "cpu":
        return start_accelerator(name, threads)
    with _starting(name):
        return CpuBackend(threads)


def start_accelerator(name: str, threads: int = 1) -> Accelerator:
    with _starting(name):
        if name in TENSORRT_NAMES:
            from lipedge.engines.tensorrt.backend import TensorRtBackend

            return TensorRtBackend(cuda_graphs=name == "tensorrt-graphs")
        return ProviderBackend(name, threads)


@contextmanager
def wrapping_engines(wrap: _Wrapper) -> Iterator[None]:
    """Pass every engine that any thread loads meanwhile through `wrap`. `bench` times them so."""
    _wrappers.append(wrap)
    try:
        yield
    finally:
        _wrappers.remove(wrap)


@contextmanager
def _starting(name: str) -> Iterator[None]:
    try:
        yield
    except EngineError as error:
        raise type(error)(f"the {name} engine cannot start: {error}") from error


def _rejection(accelerator: Accelerator, graph: Path, fault: str) -> str:
    return (
        f"{graph.name} failed its check on {accelerator.name}, so it does not run there: {fault}. "
        f"`lipedge build --engine {accelerator.name}` checks it again."
    )


@functools.cache
def _say_once(level: int, message: str) -> None:
    """One command may open several readers."""
    log.log(level, "%s", message)
