"""A person's taught phrases: one SQLite file of mouth crops."""

from lipedge.profiles.contents import Contents
from lipedge.profiles.errors import (
    DamagedProfileError,
    DamagedTakeError,
    NotInProfileError,
    ProfileError,
)
from lipedge.profiles.manage import (
    copy_profile,
    delete_profile,
    rename_profile,
    rescue_profile,
)
from lipedge.profiles.names import (
    DEFAULT_PROFILE,
    list_profiles,
    profile_name,
    profile_path,
    profiles_folder,
)
from lipedge.profiles.patterns import FixedPart, Pattern, SlotPart, SlotValue
from lipedge.profiles.profile import Profile, Profiles, open_profiles
from lipedge.profiles.undo import Change
from lipedge.profiles.values import Phrase, PhraseRef, Take, is_pattern, phrase_key, phrase_text

__all__ = [
    "DEFAULT_PROFILE",
    "Change",
    "Contents",
    "DamagedProfileError",
    "DamagedTakeError",
    "FixedPart",
    "NotInProfileError",
    "Pattern",
    "Phrase",
    "PhraseRef",
    "Profile",
    "ProfileError",
    "Profiles",
    "SlotPart",
    "SlotValue",
    "Take",
    "copy_profile",
    "delete_profile",
    "is_pattern",
    "list_profiles",
    "open_profiles",
    "phrase_key",
    "phrase_text",
    "profile_name",
    "profile_path",
    "profiles_folder",
    "rename_profile",
    "rescue_profile",
]
