"""A profile's phrases, patterns and review as the page shows them. All of it touches the disk."""

import base64
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict

from lipedge.control.active_profiles import ActiveProfile
from lipedge.files.word_list import SHIPPED_LISTS, read_word_list
from lipedge.outputs.web.guard import without_folders
from lipedge.outputs.web.hub import Fields
from lipedge.outputs.web.preview import pack
from lipedge.profiles import (
    SHARED_IDS,
    Contents,
    FixedPart,
    Pattern,
    ProfileError,
    ProfileStack,
    phrase_key,
)
from lipedge.profiles.opposites import opposite_of
from lipedge.profiles.values import payload_json, stored_json
from lipedge.recognisers.phrases.review import Review

STARTER_LISTS = ("bedside", "car", "home")

_MOST_WARNINGS = 3  # A phone's screen has room for no more above the phrases.


def starter_lists() -> Fields:
    return {name.title(): read_word_list(SHIPPED_LISTS / f"{name}.txt") for name in STARTER_LISTS}


def describe_book(stack: ProfileStack) -> Fields:
    """What is marked `shared` is set by the shared profile, and cannot be edited."""
    try:
        contents, damaged, problem = stack.contents(), stack.own.damaged_takes(), None
        shared = stack.shared.contents() if stack.shared else Contents()
    except ProfileError as error:
        contents, shared, damaged, problem = Contents(), Contents(), {}, without_folders(error)
    shared_keys = {phrase_key(phrase.text) for phrase in shared.phrases.values()}
    taught_by_others = {take.phrase for take in contents.shared}
    takes: dict[int | None, list[int]] = defaultdict(list)
    for take in contents.takes:
        takes[take.phrase].append(take.id)
    learnt: dict[int | None, list[Fields]] = defaultdict(list)
    for take in contents.learnt:
        answer = {"id": take.id, "yes": take.against is None, "time": take.taught.isoformat()}
        learnt[take.against or take.phrase].append(answer)
    needed = {phrase.id for phrase in contents.needed()}
    phrases = [
        {
            "id": phrase.id,
            "text": phrase.text,
            "group": phrase.group,
            "intent": phrase.intent,
            "payload": payload_json(phrase.payload),
            "command": phrase.command,
            "opposite": opposite_of(phrase.text),
            "contexts": phrase.contexts,
            "needed": phrase.id in needed,
            "shared": phrase_key(phrase.text) in shared_keys,
            "only_shared": phrase.id >= SHARED_IDS,
            "taught_by_others": phrase.id in taught_by_others,
            "takes": takes[phrase.id],
            "learnt": learnt[phrase.id],
        }
        for phrase in contents.phrases.values()
    ]
    return {
        "phrases": phrases,
        "negatives": takes[None],
        "own_wake": contents.wake,
        "slots": _slots(contents, shared),
        "patterns": [_pattern(pattern, contents) for pattern in contents.patterns],
        "damaged": describe_damage(damaged),
        "problem": problem,
    }


def describe_damage(takes: Mapping[int, str | None]) -> list[Fields]:
    """`takes` are a profile's `damaged_takes`."""
    return [
        {"id": take, "name": f"a recording of “{text}”" if text else "a recording"}
        for take, text in takes.items()
    ]


def _slots(contents: Contents, shared: Contents) -> list[Fields]:
    """Also those that a pattern names, and that have no value yet."""
    theirs = {(name, each.text) for name, values in shared.slots.items() for each in values}
    named = (part.slot for pattern in contents.patterns for part in pattern.slots)
    return [
        {
            "name": name,
            "values": [
                {
                    "phrase": each.phrase,
                    "shared": (name, each.text) in theirs,
                    "value": None if each.value == each.text else stored_json(each.value, "value"),
                }
                for each in contents.slots.get(name, ())
            ],
        }
        for name in dict.fromkeys([*named, *contents.slots])
    ]


def _pattern(pattern: Pattern, contents: Contents) -> Fields:
    example = None
    if contents.is_readable(pattern):
        firsts = {part.key: contents.taught_values(part.slot)[0].text for part in pattern.slots}
        example = pattern.filled(firsts)
    return {
        "id": pattern.id,
        "text": pattern.text,
        "intent": pattern.intent,
        "payload": payload_json(pattern.payload),
        "contexts": pattern.contexts,
        "shared": pattern.id >= SHARED_IDS,
        "example": example,
        "parts": [
            {"phrase": part.phrase} if isinstance(part, FixedPart) else {"slot": part.slot}
            for part in pattern.parts
        ],
    }


def describe_review(member: ActiveProfile, review: Review) -> Fields:
    """The page knows each phrase by its id."""
    ids = {phrase.text: phrase.id for phrase in member.learner.stack.contents().phrases.values()}
    return {
        "forecast": review.forecast and asdict(review.forecast),
        "phrases": {
            ids[each.text]: {**asdict(each.forecast), "confused_with": each.confused_with}
            for each in review.phrases
            if each.text in ids
        },
        "warnings": [
            {
                "phrases": [ids[text] for text in each.phrases if text in ids],
                "take": each.take,
                "alike": each.phrases in review.alike,
            }
            for each in review.warnings[:_MOST_WARNINGS]
        ],
        "bad_takes": {take.id: take.reason for take in review.bad_takes},
    }


def describe_take(member: ActiveProfile, take: int) -> Fields:
    """What the page needs to play it."""
    crops = base64.b64encode(pack(member.profile.crops(take))).decode()
    return {"crops": crops, "rate": member.editor.take(take).rate}
