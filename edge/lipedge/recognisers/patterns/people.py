"""Reads one utterance against all the active profiles."""

import dataclasses
from collections.abc import Sequence

from lipedge.core.events import Reading
from lipedge.crops.activity import Speech
from lipedge.crops.features import FeatureExtractor, FrameFeatures
from lipedge.profiles import phrase_key
from lipedge.recognisers.patterns.answer import Answer
from lipedge.recognisers.patterns.progress import Incomplete
from lipedge.recognisers.patterns.reader import CommandReader
from lipedge.recognisers.phrases.learnt import LearntProfile
from lipedge.recognisers.phrases.reading import Observation


def read_profiles(
    profiles: Sequence[LearntProfile],
    extractor: FeatureExtractor,
    steps: Sequence[FrameFeatures],
    speech: Speech,
    threshold: float,
    awaited: object = None,
) -> Answer:
    """It keeps no state, so an utterance may be read in several ways.

    `awaited` is the `incomplete` of the last answer, while that may still be completed.
    """
    times = steps[speech.span][0].time, steps[speech.span][-1].time
    answers = []
    for learnt in profiles:
        answer = Answer(Reading(None, None, 0.0, reason="no_phrases"))
        if learnt.index.matcher is not None:
            seen = Observation(learnt.index, extractor, steps, speech)
            reader = CommandReader(learnt, seen, threshold, times)
            answer = reader.read(awaited if isinstance(awaited, Incomplete) else None)
        reading = dataclasses.replace(answer.reading, profile=learnt.name)
        answers.append(dataclasses.replace(answer, reading=reading))
    best, *others = sorted(answers, key=_certainty, reverse=True)
    return _among(best, others, threshold)


def _certainty(answer: Answer) -> tuple[bool, float, bool, float, bool]:
    reading = answer.reading
    return (
        reading.text is not None,
        answer.incomplete.ways[0].confidence if answer.incomplete else 0.0,
        reading.reason == "value_alone",
        reading.confidence,
        reading.best is not None,
    )


def _among(best: Answer, others: Sequence[Answer], threshold: float) -> Answer:
    """Another person's other command is a rival. The same words in two profiles are not."""
    key = phrase_key(best.reading.best or "")
    rivals = [each.reading for each in others if phrase_key(each.reading.text or key) != key]
    if not rivals:
        return best
    # The chance that this one is right, given that both cannot be.
    own, other = best.reading.confidence, rivals[0].confidence
    confidence = own * (1 - other) / max(1 - own * other, 1e-9)
    return best.weakened(confidence, threshold, rivals[0].text)
