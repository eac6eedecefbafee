"""What a profile holds, the limits on it, and which spellings are the same phrase."""

import functools
import itertools
import json
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np

from lipedge.core.frame import Pixels
from lipedge.profiles.errors import ProfileError

MAX_PHRASES = 200
MAX_TAKES = 2000  # taught ones
# Learnt takes, for each phrase and for each of yes and no. A few days are kept, since a mouth looks
# more alike within a day than from one day to the next.
MAX_LEARNT = 6
MAX_LEARNT_IN_A_DAY = 2
MAX_PATTERNS = 500
MAX_VALUES = 1000  # in all slots together
MAX_GROUP = 50  # characters
MAX_SPEAKER = 100  # characters
MAX_TEXT = 200  # characters
MAX_INTENT = 64
MAX_PAYLOAD = 2048  # bytes of JSON
MAX_PAYLOAD_DEPTH = 16
MAX_TAKE_SECONDS = 30.0
MAX_TAKE_BYTES = 16_000_000

NO_CONTEXT = "none"  # as a user types or chooses it

# Unicode counts these as punctuation, but people say them: "room #1", "50%", "R&B".
_SPOKEN = "#%&*/@§‰"
_APOSTROPHES = re.compile("[\u2018\u2019\u02bc]")
_VARIATION_SELECTORS = re.compile("[\ufe00-\ufe0f]")

PhraseRef = int | str  # a phrase's id, or any spelling of its text


@dataclass(frozen=True, slots=True)
class Phrase:
    text: str
    intent: str | None
    payload: Any  # any JSON value; None if there is none
    takes: int  # how many
    id: int = field(default=0, compare=False)  # survives renaming, and is never reused
    group: str | None = None
    command: bool = True  # False if it is only a part of patterns, and no command when said alone
    suspended: bool = False  # whether it was a command until the user made it only such a part
    contexts: tuple[str, ...] = ()  # in which it is active. With none, it always is.

    @property
    def is_plain(self) -> bool:
        """Whether it has no meaning of its own, and so takes that of a pattern which it fills."""
        return self.intent is None and self.payload is None and not self.contexts


@dataclass(frozen=True, slots=True)
class Take:
    id: int  # never reused within a profile
    text: str | None  # None for an example of "not a command"
    frames: int
    rate: float  # frames a second
    tracked: bool  # cut from a tracked face, not from a fixed box
    taught: datetime
    digest: str  # of the crops: unlike the id, it tells takes apart when the file is replaced
    phrase: int | None = None  # the id of the phrase that has `text`
    speaker: str | None = None
    against: int | None = None  # for a take learnt from a "no": the id of the phrase that it is not


@functools.lru_cache(4096)
def phrase_key(text: str) -> str:
    """Equal for spellings that differ only in case, spacing, punctuation or invisible marks."""
    visible = "".join(sign for sign in text if unicodedata.category(sign) != "Cf")
    plain = unicodedata.normalize("NFC", _VARIATION_SELECTORS.sub("", visible)).lower()
    padded = _APOSTROPHES.sub("'", f" {plain} ")
    signs = zip(padded, padded[1:], padded[2:], strict=False)
    words = "".join(
        sign if _is_significant(before, sign, after) else " " for before, sign, after in signs
    )
    # Chinese and Japanese put no space where a comma is left out.
    return re.sub(r"(?<=(.)) (?=(.))", _space_between, " ".join(words.split()))


def _is_significant(before: str, sign: str, after: str) -> bool:
    if not unicodedata.category(sign).startswith("P") or sign in _SPOKEN:
        return True
    if sign == "-" and before.isalpha() and after.isalpha():  # "twenty-one" is "twenty one"
        return False
    if sign in "'-" and before.isalnum() and after.isalnum():  # "we'll" is not "well"
        return True
    in_number = sign in "-." or (sign in ",:" and before.isdigit())  # -5, .5, 1,5 and 7:30
    return in_number and after.isdigit() and not before.isalpha()


def _space_between(space: re.Match[str]) -> str:
    return "" if all(unicodedata.east_asian_width(sign) == "W" for sign in space.groups()) else " "


def plain_text(text: str, noun: str, limit: int) -> str:
    """Return a user's text as it is stored and shown: composed accents and single spaces."""
    plain = " ".join(unicodedata.normalize("NFC", text).replace("\ufeff", "").split())
    if len(plain) > limit:
        raise ProfileError(f"{plain[:30]!r}... is past a {noun}'s limit of {limit} characters")
    # It is printed on terminals and in logs, where these would act and not be shown.
    if re.search("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", plain):
        raise ProfileError(f"the {noun} {plain!r} holds a control character")
    if re.search("[\ud800-\udfff]", plain):
        raise ProfileError(f"the {noun} {plain!r} is not UTF-8 text")
    return plain


def phrase_text(text: str) -> str:
    """Return the text of a new phrase as it is stored, or say why it cannot be one."""
    plain = plain_text(text, "phrase", MAX_TEXT)
    if not phrase_key(plain):
        raise ProfileError(f"a phrase needs at least one word, and {plain!r} has none")
    if is_pattern(plain):
        raise ProfileError(
            f"{plain!r} has braces, so it is a pattern and not a phrase. Add it as a pattern "
            "(`lipedge profile pattern`), and teach its words and each value separately."
        )
    return plain


def is_pattern(text: str) -> bool:
    """Whether a text is written as a pattern, as in "call {name}". It may still be malformed."""
    return re.search("[{}\uff5b\uff5d]", text) is not None


def group_name(text: str | None) -> str | None:
    return plain_text(text or "", "group", MAX_GROUP) or None


def speaker_name(text: str | None) -> str | None:
    return plain_text(text or "", "speaker", MAX_SPEAKER) or None


def check_intent(intent: str | None) -> None:
    # Programs put an intent in topics and paths, so it has none of their special characters.
    if intent is not None and not re.fullmatch(rf"\w[\w.:-]{{0,{MAX_INTENT - 1}}}", intent):
        raise ProfileError(
            f"{intent[: 2 * MAX_INTENT]!r} cannot name an intent. Use up to {MAX_INTENT} letters, "
            "digits and the signs _ . : - as in lights.on"
        )


def context_name(text: str) -> str:
    name = plain_text(text, "context", MAX_INTENT)
    if not re.fullmatch(r"\w[\w .:-]*", name) or name.lower() == NO_CONTEXT:
        raise ProfileError(
            f"{name!r} cannot name a context. Use letters, digits, spaces and the signs _ . : - "
            f"but not the word {NO_CONTEXT!r}, which stands for no context"
        )
    return name


def find_context(text: str | None, known: Collection[str]) -> str | None:
    """The known context that a user means, in whatever case. None for no context."""
    name = " ".join(unicodedata.normalize("NFC", text or "").split())
    if name.lower() in ("", NO_CONTEXT):
        return None
    for each in sorted(known, key=lambda each: each != name):
        if each.casefold() == name.casefold():
            return each
    choices = f"Choose {', '.join(known)} or {NO_CONTEXT}." if known else "The commands name none."
    raise ValueError(f"no command has the context {name[:MAX_INTENT]!r}. {choices}")


def payload_json(payload: object) -> str | None:
    return None if payload is None else stored_json(payload, "payload")


def stored_json(value: object, noun: str) -> str:
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        size = len(text.encode())
    except (TypeError, ValueError, RecursionError) as error:
        raise ProfileError(f"the {noun} is not JSON: {error}") from error
    if size > MAX_PAYLOAD:
        raise ProfileError(f"the {noun} has {size} bytes, past the limit of {MAX_PAYLOAD}")
    brackets = re.findall(r"[][{}]", re.sub(r'"(\\.|[^"\\])*"', "", text))
    depths = itertools.accumulate(1 if bracket in "[{" else -1 for bracket in brackets)
    if max(depths, default=0) > MAX_PAYLOAD_DEPTH:
        raise ProfileError(f"the {noun} is nested past the limit of {MAX_PAYLOAD_DEPTH} levels")
    return text


def check_take(crops: Pixels, rate: float) -> None:
    if crops.dtype != np.uint8 or crops.ndim != 3 or not crops.size:
        raise ValueError(
            f"a take holds frames × height × width uint8 crops, not {crops.dtype} "
            f"of shape {crops.shape}"
        )
    if not 1 <= rate <= 1000:
        raise ValueError(f"a take's rate is from 1 to 1000 frames a second, not {rate}")
    if (seconds := len(crops) / rate) > MAX_TAKE_SECONDS:
        raise ProfileError(
            f"the take lasts {seconds:.1f} s, past the limit of {MAX_TAKE_SECONDS:.0f} s"
        )
    if crops.size > MAX_TAKE_BYTES:
        raise ProfileError(f"the take's crops are past the limit of {MAX_TAKE_BYTES / 1e6:g} MB")
