"""Lip reading on the device: a camera in, text out, with no microphone and no cloud."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lipedge.core.errors import LipedgeError
    from lipedge.core.events import (
        Event,
        Guess,
        Partial,
        Reading,
        State,
        Stats,
        Utterance,
        Wake,
        Word,
        to_json,
    )
    from lipedge.core.frame import Frame
    from lipedge.profiles import Profile
    from lipedge.reader import LipReader
    from lipedge.recognisers.utterance.custom import CustomRecogniser
    from lipedge.sources import Outage, Source, open_source

__all__ = [
    "CustomRecogniser",
    "Event",
    "Frame",
    "Guess",
    "LipReader",
    "LipedgeError",
    "Outage",
    "Partial",
    "Profile",
    "Reading",
    "Source",
    "State",
    "Stats",
    "Utterance",
    "Wake",
    "Word",
    "open_source",
    "to_json",
]

_HOMES = ("core.errors", "core.frame", "core.events", "profiles", "sources", "settings", "reader")


def __getattr__(name: str) -> object:
    """Import on first use, so that the command line is in charge before NumPy and the rest load."""
    if name not in __all__:
        raise AttributeError(f"module 'lipedge' has no attribute {name!r}")
    modules = (importlib.import_module(f"lipedge.{home}") for home in _HOMES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def __dir__() -> list[str]:
    return __all__
