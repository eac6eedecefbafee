"""Each reason for "not sure" in words, with a next step. The terminal and the page share them."""

from typing import NamedTuple

from lipedge.core.events import Reading, Reason, Utterance


class Explanation(NamedTuple):
    cause: str
    next_step: str


# {best}, {rival} and {missing_slot} stand for the reading's fields of those names.
EXPLANATIONS: dict[Reason, Explanation] = {
    "no_speech": Explanation("The lips did not move.", "Say it again, facing the camera."),
    "no_phrases": Explanation("No phrase has been taught.", "Teach one first."),
    "unlike_any_phrase": Explanation(
        "That is unlike any taught phrase.", "If it was one, record another take of it now."
    ),
    "too_close": Explanation(
        '"{best}" is too close to "{rival}".', "Say it again, or record another take of both."
    ),
    "partial_match": Explanation(
        'Only a part of that matches "{best}".', "Say the whole phrase, with no other words."
    ),
    "after_other_speech": Explanation(
        "That came right after other speech, and may have been a part of it.",
        "Keep your lips still for two seconds, then say it again.",
    ),
    "several_faces": Explanation(
        "Several faces are in view, and any of them may have said that.",
        "Confirm it, or set a region for the one who gives commands.",
    ),
    "not_a_command": Explanation(
        'That looks like an example of "not a command".',
        "If it was a command, record another take of it.",
    ),
    "missing_slot": Explanation("The {missing_slot} was not clear.", "Say it now, on its own."),
    "value_alone": Explanation('"{best}" is only a part of a command.', "Say the whole command."),
    "inactive": Explanation(
        '"{best}" is not active now.', "Choose a context that has it, or make it a command again."
    ),
    "outside_set": Explanation(
        "That looks like none of the commands.", "Say one of them, with no other words."
    ),
    "unknown_word": Explanation(
        "That looks like a word that the model does not know.", "Use the model's own words."
    ),
    "low_confidence": Explanation("The match is weak.", "Say it again, a little more clearly."),
    "too_dark": Explanation("It is too dark.", "Add light."),
    "too_far": Explanation("The face is too far away.", "Move closer."),
    "unsteady_light": Explanation(
        "The light on the face kept changing.", "Say it again in steady light."
    ),
    "too_faint": Explanation("The lips hardly moved.", "Say it again with larger movements."),
    "camera_moved": Explanation(
        "The picture is unlike the taught one. The camera may have moved.",
        "Put it back, so that the mouth is where it was, or record new takes.",
    ),
    "partly_unseen": Explanation(
        "The mouth was covered or out of sight for a part of that.",
        "Face the camera with nothing over your mouth, and say it again.",
    ),
    "turned_away": Explanation("The head was turned too far.", "Face the camera and say it again."),
    "no_face": Explanation("No mouth was in view.", "Aim the camera at the lips."),
    "cut_short": Explanation(
        "Listening began or ended in the middle of the speech.",
        "Say it again. With the talk button, hold it from before you speak until you finish.",
    ),
    "too_long": Explanation("The speech was too long.", "Say one phrase, then keep still."),
    "too_late": Explanation("The pictures arrived too late to act on.", "Say it again."),
    "learning": Explanation("The profile is still being learnt.", "Say it again in a moment."),
}


def question_about(text: str) -> str:
    return f'Did you mean "{text}"?'


def explain(reading: Reading | Utterance) -> Explanation | None:
    """None if the reading has text."""
    if reading.reason is None:
        return None
    cause, next_step = EXPLANATIONS[reading.reason]
    cause = cause.format(
        best=reading.best or "that",
        rival=reading.rival or "another phrase",
        missing_slot=reading.missing_slot or "value",
    )
    return Explanation(cause, next_step)
