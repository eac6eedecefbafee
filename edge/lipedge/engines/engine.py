"""What every engine offers, and the check that each makes of its own outputs."""

import math
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from lipedge.core.errors import EngineError
from lipedge.core.frame import Floats

Inputs = Mapping[str, Floats]


class Engine(Protocol):
    """One loaded graph with static shapes."""

    def run(self, inputs: Inputs) -> dict[str, Floats]:
        """Return every output by name. The caller may keep the arrays."""
        ...

    def close(self) -> None: ...


EngineLoader = Callable[[Path], Engine]


class SharedEngine:
    """An engine may have one set of buffers, so threads take turns."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._lock = engine, threading.Lock()

    def run(self, inputs: Inputs) -> dict[str, Floats]:
        with self._lock:
            return self._engine.run(inputs)

    def close(self) -> None:
        with self._lock:
            self._engine.close()


@dataclass(frozen=True, slots=True)
class OperatorTime:
    """One operator in one run. A backend may have fused several of the graph's nodes into it."""

    name: str
    kind: str  # such as "Conv", or empty if the backend does not say
    seconds: float


class Backend(Protocol):
    """An `EngineLoader` for one library on one device. Making one fails if either is missing."""

    name: str  # as `--engine` takes it
    detail: str  # its version, and its device if that is known

    def __call__(self, graph: Path) -> Engine: ...

    def profile(self, graph: Path, inputs: Sequence[Inputs]) -> list[list[OperatorTime]]:
        """Run the graph on each of the inputs, and return each run's operators in order."""
        ...

    def nodes_on_cpu(self, graph: Path) -> int | None:
        """How many nodes of a loaded graph an execution provider did not take, if it says."""
        ...


class NotInstalledError(EngineError):
    """An engine's packages are absent, which is no fault on a machine that does without it."""


class OverflowedError(EngineError):
    """A network gave something that is not a number."""


def checked(outputs: dict[str, Floats], graph: Path) -> dict[str, Floats]:
    """NaN fails every comparison with a threshold, so it could pass for a sure answer."""
    for name, values in outputs.items():
        # NaN fails this too. Minus infinity is let through: it is the logarithm of 0.
        if not values.item(values.argmax()) < math.inf:  # It finds NaN, and is faster than `max`.
            raise OverflowedError(
                f"{graph} overflowed: its output {name!r} is not a number. "
                "If it is an FP16 or INT8 export, use the FP32 model."
            )
    return outputs
