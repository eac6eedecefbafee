"""Waits until the profiles are learnt, which takes seconds for a large one with no cache."""

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from lipedge.cli.output import stderr
from lipedge.control.controller import Controller

_QUIET, _REFRESH = 1.0, 0.2  # seconds before the bar appears, and between its updates
_TITLE = "Learning the takes"


def learn_with_progress(controller: Controller) -> None:
    """A bar on a terminal, and nothing in a log."""
    controller.learn(_QUIET if stderr.is_terminal else None)
    if not controller.status.learning:
        return
    learners = [member.learner for member in controller.taught().members]
    columns = TextColumn(_TITLE), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(*columns, console=stderr, transient=True) as bar:
        task = bar.add_task(_TITLE, total=1)
        while controller.status.learning:
            bar.update(task, completed=min(each.progress for each in learners))
            controller.learn(_REFRESH)
