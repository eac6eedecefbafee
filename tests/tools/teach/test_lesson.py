import numpy as np
import pytest

from lipedge import Frame, LipReader, Profile, Source, Utterance
from lipedge.core.errors import TakeError
from lipedge.demo import DrawnSpeaker
from lipedge.sources import Outage
from lipedge.tools.teach import Added, Failed
from lipedge.tools.teach.lesson import TRIES, Lesson, SourceEndedError


@pytest.fixture
def speaker():
    return DrawnSpeaker(5)


@pytest.fixture
def profile(tmp_path):
    return Profile.open(tmp_path / "own.lipedge", create=True)


@pytest.fixture
def pupil(profile):
    with LipReader(profile=profile) as reader:
        yield reader


class Pupil(Source):
    """A camera with someone in front of it, who does the next of `acts` at each "Say"."""

    name = "the camera"
    live = True

    def __init__(self, speaker, acts, *, away=0.0, delay=0.3):
        self.speaker, self.acts, self.away = speaker, list(acts), away
        self.delay = delay
        self.script = speaker.script([600.0])
        self.time, self.cues, self.spoil = 0.0, [], None

    def watch(self):
        for frame in self.script:
            self.time = frame.time
            if self.spoil and self.spoil[1] < frame.time < self.spoil[1] + 1:
                yield self.spoil[0](frame)
            else:
                yield hidden(frame) if frame.time < self.away else frame

    def go(self, text):
        self.cues.append(("go", text, self.time))
        words, spoil = self.acts.pop(0)
        if words:
            self.script.add(self.speaker.saying(words), self.time + self.delay)
        self.spoil = spoil and (spoil, self.time + 0.7)

    def count_down(self, text, seconds):
        if not self.cues or self.cues[-1][:2] != ("count", seconds):
            self.cues.append(("count", seconds, self.time))

    def wait(self, reason):
        self.cues.append(("wait", reason, self.time))

    def __iter__(self):
        raise AssertionError("a lesson must watch for outages")

    def close(self):
        pass


def hidden(frame):
    return Frame(np.zeros_like(frame.pixels), frame.time)


def unplugged(frame):
    return Outage("The camera is lost.")


@pytest.fixture
def lesson(pupil):
    return lambda camera: Lesson(pupil.controller, camera, camera, countdown=2)


def test_prompted_takes_end_by_themselves_and_are_read_at_once(lesson, speaker, pupil, profile):
    camera = Pupil(speaker, [("call home", None)] * 2 + [("stop music", None)] * 2)
    teacher = lesson(camera)
    outcomes = [*teacher.teach("call home", 2), *teacher.teach("stop music", 2)]
    assert [(type(o), o.take) for o in outcomes] == [(Added, number) for number in (1, 2, 3, 4)]
    assert [cue[1] for cue in camera.cues[:5]] == [2, 1, "call home", 1, "call home"]
    assert camera.cues[2][2] == pytest.approx(2, abs=0.1)
    assert camera.time < 18
    pupil.paused = False
    events = pupil.stream(speaker.script(["stop music", "call home"]))
    assert [e.text for e in events if isinstance(e, Utterance)] == ["stop music", "call home"]


def test_the_countdown_waits_for_a_face_and_says_why(lesson, speaker):
    camera = Pupil(speaker, [("call home", None)], away=1.0)
    assert [type(outcome) for outcome in lesson(camera).teach("call home", 1)] == [Added]
    assert "too dark" in camera.cues[0][1]
    assert camera.cues[-1][2] == pytest.approx(3, abs=0.3)


@pytest.mark.parametrize("spoil", [hidden, unplugged])
def test_a_take_that_loses_the_face_is_asked_for_again(lesson, speaker, profile, spoil):
    camera = Pupil(speaker, [("open the window", spoil), ("open the window", None)])
    outcomes = list(lesson(camera).teach("open the window", 1))
    assert [type(outcome) for outcome in outcomes] == [Failed, Added]
    assert len(profile.takes()) == 1


def test_a_phrase_that_is_never_said_is_given_up(lesson, speaker, profile):
    outcomes = list(lesson(Pupil(speaker, [(None, None)] * TRIES)).teach("call home", 2))
    assert [type(outcome) for outcome in outcomes] == [Failed] * TRIES
    assert profile.phrases() == []


def test_a_late_start_is_not_cut_off(lesson, speaker):
    camera = Pupil(speaker, [("open the window", None)], delay=9.3)
    [added] = lesson(camera).teach("open the window", 1)
    [line] = camera.script.lines
    assert added.seconds > line.end - line.start


def test_a_recording_stops_at_a_bad_take_so_that_no_phrase_gets_another_text(
    lesson, speaker, profile
):
    recording = Pupil(speaker, [("open the window", hidden), ("call home", None)])
    recording.live = False
    with pytest.raises(TakeError, match="no good take of 'open the window'"):
        list(lesson(recording).teach("open the window", 1))
    assert profile.takes() == []


def test_talk_and_near_misses_are_kept_as_not_a_command(lesson, speaker, profile):
    chat = "so we went down to the market and bought some apples and pears for the weekend"
    teacher = lesson(Pupil(speaker, [("call rome", None), (chat, None)]))
    list(teacher.teach("call rome", 1, command=False))
    talk = list(teacher.hear_talk(6))
    assert sum(piece.seconds for piece in talk) == pytest.approx(6, abs=1)
    assert [take.text for take in profile.takes()] == [None] * 3
    assert profile.phrases() == []


def test_a_recording_that_runs_out_keeps_its_last_take(speaker, pupil, profile):
    recording, screen = speaker.script(["call home"], pause=0.1), Pupil(speaker, [(None, None)] * 2)
    with pytest.raises(SourceEndedError, match="has ended"):
        list(Lesson(pupil.controller, recording, screen, countdown=0).teach("home", 2))
    assert [take.text for take in profile.takes()] == ["home"]
