"""What became of the commands: obeyed, wrong, or missed and why. Also the same for each slot."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from lipedge.tools.evaluation.labels import Slots, SlotsOf
from lipedge.tools.evaluation.recordings import Gap
from lipedge.tools.evaluation.scores import score
from lipedge.tools.evaluation.trials import Trial


@dataclass(frozen=True, slots=True)
class Outcomes:
    commands: int
    obeyed: int
    missed_by_reason: dict[str, int]  # most frequent first
    doubled: int  # further texts from clips that had given one
    under_other_name: int  # obeyed, but with a profile other than the one that the speaker has
    asked: int  # commands that were not obeyed, and gave a question
    obeyed_with_yes: int  # at once, or after one yes
    false_questions: int  # from rows that hold no command
    woken: int  # times that the wake phrase was read
    wakes_said: int  # rows that start with it
    wakes_heard: int  # those of them in which it was read
    false_wakes: int


@dataclass(frozen=True, slots=True)
class PoolScore:
    """What the takes of this many people gave for speakers who are not among them."""

    people: int
    commands: int
    obeyed: int
    obeyed_with_yes: int
    wrong: int
    negatives: int
    false_triggers: int


@dataclass(slots=True)
class SlotScore:
    said: int = 0  # commands that have the slot
    obeyed: int = 0  # those that gave text, with the right value in it
    wrong: int = 0  # those that gave text without it
    best_right: int = 0  # those whose best guess had the right value, sure or not


def outcomes(trials: Sequence[Trial], profiles: Collection[str] = ()) -> Outcomes:
    commands = [trial for trial in trials if trial.is_command]
    obeyed = [t for t in commands if t.is_right(t.reading.text)]
    asked = [trial for trial in commands if trial.questions and trial.reading.text is None]
    reasons = Counter(str(trial.reason) for trial in commands if trial.reading.text is None)
    texts = (sum(each.text is not None for each in trial.readings) for trial in commands)
    named = [trial for trial in obeyed if trial.clip.speaker in profiles]
    return Outcomes(
        commands=len(commands),
        obeyed=len(obeyed),
        missed_by_reason=dict(reasons.most_common()),
        doubled=sum(max(count - 1, 0) for count in texts),
        under_other_name=sum(trial.reading.profile != trial.clip.speaker for trial in named),
        asked=len(asked),
        obeyed_with_yes=len(obeyed) + sum(trial.is_right(trial.questions[0]) for trial in asked),
        false_questions=sum(len(trial.questions) for trial in trials if not trial.is_command),
        woken=sum(trial.unreported.count("wake") for trial in trials),
        wakes_said=sum(trial.has_wake for trial in trials),
        wakes_heard=sum(trial.has_wake and "wake" in trial.unreported for trial in trials),
        false_wakes=sum(map(_false_wakes, trials, [*trials[1:], None])),
    )


def _false_wakes(trial: Trial, following: Trial | None) -> int:
    """A row may time only the command, and leave its wake phrase in the gap before it."""
    expected = trial.has_wake
    if isinstance(trial.clip, Gap) and following and not following.has_wake:
        expected = following.is_command and bool(following.readings)
    return max(trial.unreported.count("wake") - expected, 0)


def score_pool(people: int, trials: Sequence[Trial]) -> PoolScore:
    found, report = outcomes(trials), score([(trial.said, trial.reading) for trial in trials])
    right = found.commands, found.obeyed, found.obeyed_with_yes
    return PoolScore(people, *right, report.wrong, report.negatives, report.false_triggers)


def score_slots(trials: Sequence[Trial], slots_of: SlotsOf) -> dict[str, SlotScore]:
    scores: dict[str, SlotScore] = {}
    for trial in trials:
        reading = trial.reading
        best = slots_of(reading.best or "")
        for name, value in (slots_of(trial.said) or {}).items():
            score = scores.setdefault(name, SlotScore())
            right = _holds(reading.slots, name, value)
            score.said += 1
            score.obeyed += right
            score.wrong += reading.text is not None and not right
            score.best_right += _holds(best, name, value)
    return scores


def _holds(slots: Slots | None, name: str, value: object) -> bool:
    # As JSON, in which true is not 1.
    return slots is not None and name in slots and json.dumps(slots[name]) == json.dumps(value)
