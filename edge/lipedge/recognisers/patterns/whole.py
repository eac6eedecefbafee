"""Reads an utterance as one taught phrase, with the text and intent that the phrase has now."""

import copy
import dataclasses

from lipedge.core.events import Guess, Reading
from lipedge.recognisers.base import distrusted
from lipedge.recognisers.patterns.answer import Answer, carrying
from lipedge.recognisers.phrases.learnt import LearntProfile
from lipedge.recognisers.phrases.reading import Observation


def read_whole(learnt: LearntProfile, seen: Observation, threshold: float) -> Answer:
    reading = seen.read(threshold)
    known = [(phrase, guess) for guess in reading.guesses if (phrase := learnt.phrase(guess.text))]
    guesses = tuple(Guess(phrase.text, guess.confidence) for phrase, guess in known)
    ids = {phrase.text: phrase.id for phrase, _ in known}
    if (best := learnt.phrase(reading.best or "")) is None:  # Removed since the index was built.
        text = guesses[0].text if guesses else None
        return Answer(Reading(None, text, 0.0, guesses, reason="learning"), ids)
    rival = learnt.phrase(reading.rival or "")
    reading = dataclasses.replace(
        reading,
        text=reading.text and best.text,
        best=best.text,
        guesses=guesses,
        intent=best.intent,
        payload=copy.deepcopy(best.payload),  # A handler may change it.
        rival=rival.text if rival else None,
    )
    if not best.command:  # With no confidence, so that no sensitivity makes it a command.
        refused = distrusted(reading, reading.reason or "value_alone")
        return Answer(dataclasses.replace(refused, rival=reading.rival), ids)
    # A correction may teach a filled pattern as a whole phrase, which must still fill the slots.
    if reading.text and (found := learnt.contents.filled_pattern(best.text)):
        carried = carrying(reading, *found)
        has_own = best.intent is not None or best.payload is not None
        reading = dataclasses.replace(reading, slots=carried.slots) if has_own else carried
    return Answer(reading, ids)
