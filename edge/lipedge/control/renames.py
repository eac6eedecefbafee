"""Remembers the profiles that were renamed while running, since settings may name the old ones."""

import logging
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from lipedge.files.atomic import write_whole
from lipedge.profiles import Profile, Profiles, profile_path, profiles_folder
from lipedge.profiles.names import NameOrPath
from lipedge.profiles.profile import listed_profiles

log = logging.getLogger(__name__)

_FILE = ".renamed.json"  # in the profiles' folder
_NAMES = TypeAdapter(dict[str, str])  # each old name in lower case, and the profile's name now


def note_rename(old: Path, new: Path | None) -> None:
    """`new` is None if the profile was deleted."""
    before = _load(old.parent)
    names = {was: now for was, now in before.items() if now != old.stem}
    if new is not None:
        names |= dict.fromkeys([*(before.keys() - names), old.stem.casefold()], new.stem)
    try:
        if names != before:
            write_whole(old.with_name(_FILE), _NAMES.dump_json(names))
    except OSError as error:
        log.warning("a restart will not follow that profile's new name: %s", error)


def after_renames(profile: Path) -> Path:
    """The file itself, unless it is missing because it was renamed."""
    if not profile.exists() and (name := _load(profile.parent).get(profile.stem.casefold())):
        renamed = profile.with_name(name + profile.suffix)
        return renamed if renamed.exists() else profile
    return profile


def follow_renames(profiles: Profiles | None, *, forget: bool) -> list[NameOrPath | Profile]:
    """The profiles that settings name, with each one that was renamed replaced by its file."""
    if forget:
        (profiles_folder() / _FILE).unlink(missing_ok=True)
    named = listed_profiles(profiles)
    for place, given in enumerate(named):
        if not isinstance(given, Profile):
            path = profile_path(given)
            if (now := after_renames(path)) != path:
                log.info("%s was renamed %s, so that is read.", path.stem, now.stem)
                named[place] = now
    return named


def _load(folder: Path) -> dict[str, str]:
    try:
        return _NAMES.validate_json((folder / _FILE).read_bytes())
    except (OSError, ValidationError):
        return {}
