"""Keeps what was chosen on the page or over MQTT, so that a restart does not undo it."""

import json
import logging
import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lipedge.control.controller import Controller
from lipedge.control.renames import after_renames
from lipedge.core.errors import LipedgeError
from lipedge.core.events import Event, PixelBox
from lipedge.core.frame import Frame
from lipedge.files.atomic import sha256, write_whole
from lipedge.profiles import Profile, profiles_folder

log = logging.getLogger(__name__)

_FILE = "choices.json"
_GATES = ("paused", "push_to_talk", "wake", "region")  # the choices that keep commands out
_OPTIONS = {"profiles": "profile", "learns": "learn"}  # where an option has another name

_Pixels = Annotated[int, Field(gt=0)]


class Choices(BaseModel):
    """Only the fields that are set count."""

    model_config = ConfigDict(frozen=True)

    paused: bool = False
    push_to_talk: bool = False
    profiles: tuple[Path, ...] = ()
    wake: str | None = None
    sensitivity: float = 0.5
    region: PixelBox | None = None
    picture: tuple[_Pixels, _Pixels] | None = None  # the width and height that the region is for
    learns: bool = True


class _Saved(BaseModel):
    chosen: Choices = Choices()
    given: Choices = Choices()  # what the settings said when each was chosen

    def updated(self, chosen: dict[str, Any], given: dict[str, Any]) -> "_Saved":
        return _Saved(
            chosen=self.chosen.model_copy(update=chosen), given=self.given.model_copy(update=given)
        )


class ChoiceStore:
    """Restores the earlier choices, and then saves each change.

    An option that is `typed` on the command line wins over a choice. So does a value in the
    settings file that has changed since the choice was made.
    """

    def __init__(
        self,
        controller: Controller,
        model: str | os.PathLike[str] | None = None,
        typed: Collection[str] = (),
    ) -> None:
        self._controller, self._model, self._typed = controller, model, typed
        self._folder = profiles_folder() / ".choices"
        self._given = self._last = self._now()
        self._saved = _Saved()
        self._region: Choices | None = None  # waits for a frame, to learn the picture's size
        self._picture: tuple[int, int] | None = None

    def restore(self) -> None:
        try:
            self._saved = self._load()
        except (OSError, ValidationError):
            self._pause(f"cannot read the choices in {self._folder}")
        chosen, then, notes = self._saved.chosen, self._saved.given, []
        for name, given in self._given.items():
            typed = _OPTIONS.get(name, name) in self._typed
            # A gate stays when its option is left out. It yields only to another value for it.
            changed = getattr(then, name) != given and (name not in _GATES or bool(given))
            wanted = name in chosen.model_fields_set and getattr(chosen, name) != given
            if wanted and not typed and not changed and (note := self._apply(name, chosen)):
                notes.append(note)
        self._last = self._now()
        if notes:
            log.info("As chosen earlier: %s. --forget-choices undoes that.", "; ".join(notes))

    def forget(self) -> None:
        for path in self._folder.glob("*.json"):
            path.unlink(missing_ok=True)

    def after_frame(self, events: Sequence[Event]) -> None:
        frame = self._controller.latest
        if isinstance(frame, Frame):
            self._picture = frame.size
            if self._region is not None:
                self._restore_region(_scaled(self._region, frame.size))
        if (now := self._now()) == self._last:
            return
        changes = {name: value for name, value in now.items() if value != self._last[name]}
        given = {name: self._given[name] for name in changes}
        picture = {"picture": self._picture} if "region" in changes else {}
        self._last, self._saved = now, self._saved.updated(changes | picture, given)
        self._controller.disk.submit(self._save, self._saved)

    def _now(self) -> dict[str, Any]:
        controller, profiles = self._controller, self._controller.profiles
        return {
            "profiles": tuple(each.profile.path for each in profiles.members) if profiles else (),
            "paused": controller.paused,
            "push_to_talk": controller.dialogue.push_to_talk,
            "wake": profiles.wake if profiles else controller.wake,
            "sensitivity": controller.sensitivity,
            "region": controller.region,
            "learns": controller.learns,
        }

    def _apply(self, name: str, chosen: Choices) -> str | None:
        """Return a few words that describe the choice, if it could be restored."""
        controller = self._controller
        try:
            match name:
                case "profiles" if controller.profiles:
                    controller.use_profiles([Profile.open(path) for path in chosen.profiles])
                    return f"the profile {', '.join(path.stem for path in chosen.profiles)}"
                case "paused":
                    controller.paused = True
                    return "paused"
                case "push_to_talk":
                    controller.dialogue.push_to_talk = chosen.push_to_talk
                    return "push to talk" if chosen.push_to_talk else "hands-free"
                case "wake" if chosen.wake or controller.profiles:
                    controller.use_wake(chosen.wake or "")
                    return "a wake phrase" if chosen.wake else "no wake phrase"
                case "sensitivity":
                    controller.set_sensitivity(chosen.sensitivity)
                    return f"sensitivity {chosen.sensitivity:g}"
                case "region":
                    self._region = chosen
                    return "a region" if chosen.region else "no region"
                case "learns":
                    controller.learns = chosen.learns
                    return "learning" if chosen.learns else "no learning"
        except LipedgeError as error:
            if name == "wake":
                self._pause(f"cannot use the wake phrase that was chosen earlier ({error})")
            else:
                log.warning(
                    "cannot use the %s that was chosen earlier: %s", _OPTIONS.get(name, name), error
                )
        return None

    def _restore_region(self, region: PixelBox | None) -> None:
        self._region = None
        try:
            self._controller.set_region(region)
        except LipedgeError as error:
            self._pause(f"cannot use the region that was chosen earlier ({error})")
        self._last |= {"region": self._controller.region, "paused": self._controller.paused}

    def _pause(self, cause: str) -> None:
        """Without its gate, the reader would obey at any time."""
        self._controller.paused = True
        log.warning("%s, so lipedge is paused. Resume it, or use --forget-choices.", cause)

    def _load(self) -> _Saved:
        if (path := self._folder / _FILE).exists():
            saved = _Saved.model_validate_json(path.read_bytes())
            chosen, given = (
                {"profiles": tuple(map(after_renames, each.profiles))} if each.profiles else {}
                for each in (saved.chosen, saved.given)
            )
            return saved.updated(chosen, given)
        return self._migrated()

    def _migrated(self) -> _Saved:
        """Release 0.2.0 kept every value, in a file that was named after the settings."""
        given = Choices(**self._given).model_dump(mode="json", exclude={"learns"})
        settings = json.dumps([self._model and os.fspath(self._model), given])
        own = self._folder / f"{sha256(settings.encode())[:16]}.json"
        files = sorted(self._folder.glob("*.json"), key=lambda p: (p == own, p.stat().st_mtime))
        if not files:
            return _Saved()
        values = dict(Choices.model_validate_json(files[-1].read_bytes()))
        if files[-1] == own:
            chosen = {
                name: values[name] for name, was in self._given.items() if values[name] != was
            }
            chosen.pop("learns", None)
        else:
            chosen = {name: values[name] for name in _GATES if values[name]}
        given = {name: self._given[name] for name in chosen}
        return _Saved().updated(chosen | {"picture": values["picture"]}, given)

    def _save(self, saved: _Saved) -> None:
        try:
            write_whole(self._folder / _FILE, saved.model_dump_json(exclude_unset=True).encode())
        except OSError as error:
            log.warning("that choice will not outlast a restart: %s", error)


def _scaled(saved: Choices, size: tuple[int, int]) -> PixelBox | None:
    if saved.region is None or saved.picture is None:
        return saved.region
    (x, y, width, height), (was_wide, was_high) = saved.region, saved.picture
    wide, high = size
    return (
        x * wide // was_wide,
        y * high // was_high,
        width * wide // was_wide,
        height * high // was_high,
    )
