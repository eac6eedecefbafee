"""Waits until the profiles are learnt, which takes seconds for a large one with no cache."""

from rich.live import Live

from lipedge.cli.output import stderr
from lipedge.control.controller import Controller
from lipedge.outputs.terminal import learning_bar

_REFRESH = 0.2  # seconds


def learn_with_progress(controller: Controller) -> None:
    """A bar on a terminal, and nothing in a log."""
    if not stderr.is_terminal:
        return controller.learn()
    with Live(console=stderr, transient=True, auto_refresh=False) as line:
        controller.learn(_REFRESH)
        while (status := controller.status).learning:
            if status.learnt_percent is not None:
                line.update(learning_bar(status.learnt_percent), refresh=True)
            controller.learn(_REFRESH)
