"""Keeps what was chosen on the page or over MQTT, so that a restart does not undo it."""

import json
import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lipedge.control.controller import Controller
from lipedge.core.errors import LipedgeError
from lipedge.core.events import Event, PixelBox
from lipedge.core.frame import Frame
from lipedge.files.atomic import sha256, write_whole
from lipedge.profiles import Profile, profiles_folder

log = logging.getLogger(__name__)

_Pixels = Annotated[int, Field(gt=0)]


class SavedChoices(BaseModel):
    model_config = ConfigDict(frozen=True)

    paused: bool
    push_to_talk: bool
    profiles: tuple[Path, ...]
    wake: str | None
    sensitivity: float
    region: PixelBox | None
    picture: tuple[_Pixels, _Pixels] | None = None  # the width and height that the region is for


class ChoiceStore:
    """Restores the choices made under these settings, and then saves each change.

    A start with other settings has a file of its own, so what is typed always wins.
    """

    def __init__(self, controller: Controller, model: str | os.PathLike[str] | None) -> None:
        self._controller = controller
        self._given = self._saved = self._now()
        settings = json.dumps([model and os.fspath(model), self._given.model_dump(mode="json")])
        self._path = profiles_folder() / ".choices" / f"{sha256(settings.encode())[:16]}.json"
        self._region: SavedChoices | None = None  # waits for a frame, to learn the picture's size
        self._picture: tuple[int, int] | None = None

    def restore(self) -> None:
        try:
            saved = SavedChoices.model_validate_json(self._path.read_bytes())
        except FileNotFoundError:
            return
        except (OSError, ValidationError):
            log.warning("cannot read %s, so the choices made on the page are forgotten", self._path)
            return
        controller, given, notes = self._controller, self._given, []
        if saved.profiles != given.profiles and self._use_profiles(saved.profiles):
            notes.append(f"the profile {', '.join(path.stem for path in saved.profiles)}")
        if saved.paused:
            controller.paused = True
            notes.append("paused")
        if saved.push_to_talk != given.push_to_talk:
            controller.pipeline.hands_free.push_to_talk = saved.push_to_talk
            notes.append("push to talk" if saved.push_to_talk else "hands-free")
        if saved.wake != given.wake:
            try:
                controller.use_wake(saved.wake)
                notes.append("a wake phrase" if saved.wake else "no wake phrase")
            except LipedgeError as error:
                controller.paused = True  # Without its wake phrase, it would obey at any time.
                log.warning("cannot use the wake phrase chosen earlier, so paused: %s", error)
        if saved.sensitivity != given.sensitivity:
            _try_to_restore(controller.set_sensitivity, saved.sensitivity)
            notes.append(f"sensitivity {saved.sensitivity:g}")
        if saved.region != given.region:
            self._region = saved
            notes.append("a region" if saved.region else "no region")
        self._saved = self._now()
        if notes:
            log.info("As chosen earlier: %s. --forget-choices undoes that.", "; ".join(notes))

    def forget(self) -> None:
        self._path.unlink(missing_ok=True)

    def after_frame(self, events: Sequence[Event]) -> None:
        frame = self._controller.latest
        if isinstance(frame, Frame):
            self._picture = frame.size
            if self._region is not None:
                _try_to_restore(self._controller.set_region, _scaled(self._region, frame.size))
                self._region = None
        if (now := self._now()) == self._saved:
            return
        self._saved = now
        waiting = self._region
        region, picture = (
            (waiting.region, waiting.picture) if waiting else (now.region, self._picture)
        )
        kept = {"region": region, "picture": picture}
        self._controller.disk.submit(self._save, now.model_copy(update=kept))

    def _now(self) -> SavedChoices:
        controller, hands_free = self._controller, self._controller.pipeline.hands_free
        members = controller.profiles.members if controller.profiles else ()
        return SavedChoices.model_construct(
            paused=controller.paused,
            push_to_talk=hands_free.push_to_talk,
            profiles=tuple(member.profile.path for member in members),
            wake=hands_free.wake,
            sensitivity=controller.sensitivity,
            region=controller.region,
        )

    def _use_profiles(self, paths: Sequence[Path]) -> bool:
        try:
            self._controller.use_profiles([Profile.open(path) for path in paths])
        except LipedgeError as error:
            log.warning("cannot use the profile that was chosen earlier: %s", error)
            return False
        return True

    def _save(self, choices: SavedChoices) -> None:
        try:
            write_whole(self._path, choices.model_dump_json().encode())
        except OSError as error:
            log.warning("that choice will not outlast a restart: %s", error)


def _scaled(saved: SavedChoices, size: tuple[int, int]) -> PixelBox | None:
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


def _try_to_restore(setter: Callable[[Any], None], value: object) -> None:
    try:
        setter(value)
    except LipedgeError as error:
        log.warning("cannot restore a choice made earlier: %s", error)
