"""Passing outcomes between threads."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any


def settle(outcome: Future[Any], work: Callable[[], object]) -> None:
    """Give `outcome` what `work` returns or raises. If that is a future, give it that one's."""
    try:
        result = work()
    except Exception as error:  # Raised again for whoever asked.
        outcome.set_exception(error)
        return
    if isinstance(result, Future):
        result.add_done_callback(lambda done: settle(outcome, done.result))
    else:
        outcome.set_result(result)
