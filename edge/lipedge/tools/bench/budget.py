"""Absolute limits on a report's figures, such as `p95=5ms`."""

import difflib
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lipedge.tools.bench.figures import MEASURES, PASSES, Figure, figures
from lipedge.tools.bench.results import Run

log = logging.getLogger(__name__)

# The units that may be typed for each of the report's, and their sizes in it.
_UNITS: dict[str, dict[str, float]] = {
    "ms": {"ms": 1, "s": 1e3, "us": 1e-3, "μs": 1e-3},
    "s": {"s": 1, "ms": 1e-3},
    "MB": {"MB": 1, "GB": 1e3, "MiB": 2**20 / 1e6, "GiB": 2**30 / 1e6},
    "%": {"%": 1},
    "W": {"W": 1, "mW": 1e-3},
    "mJ": {"mJ": 1, "J": 1e3},
    "°C": {"°C": 1, "C": 1},
    "cores": {"cores": 1},
    "": {},
}
_BUDGET = re.compile(
    r"\s*(?P<name>.+?)\s*=\s*(?P<number>\d+\.?\d*|\.\d+)\s*(?P<unit>[^\d=.,]*?)\s*"
)
_PASS = re.compile(rf"^({'|'.join(PASSES.values())})\.")


@dataclass(frozen=True, slots=True)
class Budget:
    """The most that a figure may be, or the least for one such as `fps`."""

    text: str  # as typed
    name: str
    limit: float  # in the report's unit

    def applies_to(self, name: str) -> bool:
        """A name without a pass applies to both."""
        name = _plain(name)
        return self.name in (name, _PASS.sub("", name))


def parse_budgets(text: str) -> list[Budget]:
    """One `NAME=VALUE`, or several with commas. Raises ValueError with the cause."""
    return [_parse(part) for part in re.split(r",(?=\s*[a-zA-Z])", text)]


def _parse(text: str) -> Budget:
    if not (typed := _BUDGET.fullmatch(text)):
        raise ValueError(f"{text!r} is not a name and a limit, such as p95=5ms or memory=0.3GB")
    name = _plain(typed["name"])
    unit = _unit_of(_PASS.sub("", name))
    sizes = {each.casefold(): size for each, size in _UNITS[unit].items()} | {"": 1}
    if (size := sizes.get(typed["unit"].casefold())) is None:
        wanted = f"is in {' or '.join(_UNITS[unit])}" if unit else "is a plain number"
        raise ValueError(f"{typed['name']} {wanted}, not {typed['unit']!r}")
    return Budget(text.strip(), name, float(typed["number"]) * size)


def _plain(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.lower())


def _unit_of(name: str) -> str:
    if name in MEASURES:
        return MEASURES[name].unit
    if ".onnx." in name:  # Which graphs there are is known only after the run.
        return "" if name.endswith((".calls", ".nodes_on_cpu")) else "ms"
    close = difflib.get_close_matches(name, MEASURES, n=1)
    common = ", ".join(each for each in MEASURES if "." not in each)
    raise ValueError(
        f"no figure is named {name!r}. "
        + (f"Did you mean {close[0]!r}? " if close else "")
        + f"The names are {common}, and such as track.p95 or encoder.onnx.p50."
    )


def over_budget(runs: Mapping[str, Run], budgets: Sequence[Budget]) -> list[str]:
    """One sentence for each figure outside its limit, and for each limit that no run measured."""
    measured, found = {label: figures(run) for label, run in runs.items()}, []
    for budget in budgets:
        limited = {
            label: [figure for name, figure in own.items() if budget.applies_to(name)]
            for label, own in measured.items()
        }
        if not any(limited.values()):
            found.append(f"the budget {budget.text} was not checked: no run has that figure")
            continue
        for label, own in limited.items():
            if not own:
                log.warning("%s has no figure for the budget %s", label, budget.text)
            found += [f"{label}: {fault}" for each in own if (fault := _fault(each, budget))]
    return found


def _fault(figure: Figure, budget: Budget) -> str | None:
    at_least = figure.measure.higher_is_better
    if figure.value >= budget.limit if at_least else figure.value <= budget.limit:
        return None
    value = f"{figure.value:.4g} {figure.measure.unit}".strip()
    return f"{figure.title} is {value}, {'under' if at_least else 'over'} the budget {budget.text}"
