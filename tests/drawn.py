"""Small pictures of the drawn speaker, played to a controller on the test's own thread."""

import functools

from lipedge import Source, State, Utterance
from lipedge.demo import DrawnSpeaker
from tests.waiting import until

PHRASES = ["call home", "lights on", "hey lipedge"]
SIZE = (160, 120)
BOX = DrawnSpeaker(size=SIZE).mouth_box


@functools.cache
def script(*lines, pause=1.0):
    """The frames, and when each line is mouthed."""
    played = DrawnSpeaker(1, size=SIZE).script(lines, pause=pause)
    return list(played), played.lines


class Played(Source):
    """`before_each` gets each frame before the reader does."""

    name = "a test's frames"

    def __init__(self, frames, before_each=lambda frame: None, *, live=False):
        self._frames, self._before_each, self.live = frames, before_each, live

    def __iter__(self):
        for frame in self._frames:
            self._before_each(frame)
            yield frame

    def close(self):
        pass


def hear(reader, *lines, pause=1.0):
    return utterances(reader.stream(Played(script(*lines, pause=pause)[0])))


def obey(reader, command, sender=None):
    """Carry out a command as between frames, and return its result."""
    outcome = reader.controller.send(command, sender)
    until(lambda: [reader.interrupt()] and outcome.done())
    return outcome.result()


def utterances(events):
    return [event for event in events if isinstance(event, Utterance)]


def texts(events):
    return [event.text for event in utterances(events)]


def states(events):
    return [event.state for event in events if isinstance(event, State)]
