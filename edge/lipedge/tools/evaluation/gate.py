"""Holds a run to a user's limits, and writes it as JUnit XML for their CI."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree

from lipedge.tools.evaluation.recordings import Gap
from lipedge.tools.evaluation.trials import Trial

LimitName = Literal["min_obeyed", "max_wrong"]

_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True, slots=True)
class Check:
    name: LimitName
    limit: float  # per cent
    count: int
    total: int

    @property
    def passed(self) -> bool:
        """With nothing to measure, it fails."""
        excess = round(100 * self.count - self.limit * self.total, 6)
        return self.total > 0 and (excess >= 0 if self.name == "min_obeyed" else excess <= 0)

    def __str__(self) -> str:
        share = f" ({self.count / self.total:.1%})" if self.total else ""
        if self.name == "min_obeyed":
            found = f"{self.count} of {self.total} commands obeyed{share}"
            return f"{found}, and the least is {self.limit:g}%"
        found = f"{self.count} wrong or false in {self.total} rows{share}"
        return f"{found}, and the most is {self.limit:g}%"


def check_limits(
    trials: Sequence[Trial], min_obeyed: float | None, max_wrong: float | None
) -> list[Check]:
    checks = []
    if min_obeyed is not None:
        obeyed = [trial.obeyed for trial in trials if trial.is_command]
        checks.append(Check("min_obeyed", min_obeyed, sum(obeyed), len(obeyed)))
    if max_wrong is not None:
        wrong = sum(len(trial.unwanted) for trial in trials)
        rows = sum(not isinstance(trial.clip, Gap) for trial in trials)
        checks.append(Check("max_wrong", max_wrong, wrong, rows))
    return checks


def junit_xml(name: str, trials: Sequence[Trial], checks: Sequence[Check]) -> bytes:
    """A test for each limit and each row. A bad row that the limits allow is marked as skipped."""
    root = ElementTree.Element("testsuites")
    suite = _add(root, "testsuite", name=name)
    for check in checks:
        case = _add(suite, "testcase", classname=f"{name}.limits", name=check.name)
        if check.passed:
            _add(case, "system-out").text = str(check)
        else:
            _add(case, "failure", message=str(check))
    broken = {check.name for check in checks if not check.passed}
    for trial in trials:
        if isinstance(trial.clip, Gap) and not (trial.unwanted or trial.error):
            continue
        case = _add(suite, "testcase", classname=f"{name}.rows", name=_row_name(trial))
        if trial.error:
            _add(case, "error", message=trial.error)
        elif faults := _faults(trial):
            fails = not checks or not broken.isdisjoint(faults)
            _add(case, "failure" if fails else "skipped", message="; ".join(faults.values()))
    counted = {"failures": "failure", "errors": "error", "skipped": "skipped"}
    suite.set("tests", str(len(suite)))
    for key, tag in counted.items():
        suite.set(key, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.indent(root)
    xml: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    return xml


def _add(parent: ElementTree.Element, tag: str, **attributes: str) -> ElementTree.Element:
    clean = {key: _NOT_XML.sub("\ufffd", text) for key, text in attributes.items()}
    return ElementTree.SubElement(parent, tag, clean)


def _row_name(trial: Trial) -> str:
    clip = trial.clip
    start = "" if clip.start is None else f" at {clip.start:g} s"
    context = f" in {clip.context}" if clip.context else ""
    return f"{clip.path}{start}{context}: {clip.text or 'no command'}"


def _faults(trial: Trial) -> dict[LimitName, str]:
    """What went wrong, by the limit that it counts against."""
    faults: dict[LimitName, str] = {}
    if trial.is_command and not trial.obeyed:
        faults["min_obeyed"] = f"not obeyed: {trial.reason}" if trial.reason else "not obeyed"
    if trial.unwanted:
        faults["max_wrong"] = f"wrongly sent: {', '.join(trial.unwanted)}"
    return faults
