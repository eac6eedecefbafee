"""A person's taught phrases: one SQLite file of mouth crops."""

from lipedge.profiles.apply import apply_set, set_of
from lipedge.profiles.command_set import CommandSet, CommandSetError, read_set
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
    merge_profiles,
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
from lipedge.profiles.stack import SHARED_IDS, ProfileStack
from lipedge.profiles.undo import Change
from lipedge.profiles.values import Phrase, PhraseRef, Take, is_pattern, phrase_key, phrase_text

__all__ = [
    "DEFAULT_PROFILE",
    "SHARED_IDS",
    "Change",
    "CommandSet",
    "CommandSetError",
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
    "ProfileStack",
    "Profiles",
    "SlotPart",
    "SlotValue",
    "Take",
    "apply_set",
    "copy_profile",
    "delete_profile",
    "is_pattern",
    "list_profiles",
    "merge_profiles",
    "open_profiles",
    "phrase_key",
    "phrase_text",
    "profile_name",
    "profile_path",
    "profiles_folder",
    "read_set",
    "rename_profile",
    "rescue_profile",
    "set_of",
]
