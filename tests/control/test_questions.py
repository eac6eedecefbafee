"""Questions and what is learnt from their answers, through the public API."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from lipedge import LipReader, Profile, Wake
from lipedge.control import commands
from lipedge.outputs.mqtt.bridge import Bridge
from lipedge.outputs.mqtt.broker import parse_broker
from lipedge.outputs.speech.output import SpeechOutput
from lipedge.profiles.values import MAX_LEARNT_IN_A_DAY
from tests.drawn import BOX, Played, hear, obey, script, texts, utterances
from tests.mosquitto import broker  # noqa: F401
from tests.waiting import until

DOUBTFUL = ("don't do that", 1.2, "call home", 2.0)  # at most a question, since it follows talk


def ask(reader):
    """Leave a question about "call home" open, and return the utterance that asked."""
    frames = iter(script(*DOUBTFUL, pause=0.0)[0])
    while not (found := [each for each in utterances(reader.push(next(frames))) if each.asks]):
        pass
    return found[0], frames


def test_a_yes_gives_a_new_confirmed_utterance_and_a_learnt_take(reader, anna):
    anna.set_intent("call home", "phone.call")
    heard = []
    for event in reader.stream(Played(script(*DOUBTFUL, pause=0.0)[0])):
        heard += utterances([event])
        reader.answer(True)
    *_, asked, sent = heard
    assert (asked.text, asked.best, asked.asks, asked.confirmed) == (None, "call home", True, False)
    assert (sent.text, sent.intent, sent.confirmed) == ("call home", "phone.call", True)
    assert (sent.id != asked.id, sent.time > asked.time) == (True, True)
    (take,) = until(lambda: anna.contents().learnt)
    assert (take.text, anna.phrase("call home").takes) == ("call home", 3)


@pytest.mark.parametrize(("answer", "learn"), [(None, True), (True, False)])
def test_nothing_is_learnt_without_an_answer_or_with_learning_off(anna, answer, learn):
    with LipReader(profile=anna, mouth=BOX, learn=learn) as reader:
        _, frames = ask(reader)
        if answer:
            reader.answer(answer)
        sent = texts(event for frame in frames for event in reader.push(frame))
    assert (sent, anna.contents().learnt) == (["call home"] if answer else [], ())


def test_the_wake_phrase_gives_an_event_and_follows_its_text_into_another_file(anna):
    other = Profile.open("other", create=True)
    for take in reversed(anna.takes()):
        other.add_take(take.text, anna.crops(take.id), rate=take.rate, tracked=False)
    with LipReader(profile=anna, mouth=BOX, wake="hey lipedge") as reader:
        other.path.replace(anna.path)
        assert hear(reader, "call home", "lights on") == []
        events = list(reader.stream(Played(script("hey lipedge", "lights on")[0])))
    (wake,) = (each for each in events if isinstance(each, Wake))
    assert (wake.profile, wake.until > wake.at, texts(events)) == ("anna", True, ["lights on"])


@pytest.mark.parametrize(("line", "sent"), [("yes", ["call home"]), ("no", [])])
def test_mqtt_answers_the_question(reader, anna, broker, line, sent):  # noqa: F811
    watcher = broker.start().watch("lipedge/car/events/utterance")
    with Bridge(parse_broker(broker.url, name="car"), reader.controller) as bridge:
        until(lambda: reader.controller.health.mqtt_connected)
        asked, _ = ask(reader)
        bridge.after_frame([asked])
        assert json.loads(watcher.next().payload)["asks"] is True
        watcher.send("lipedge/car/command", line)
        events = []
        until(lambda: events.extend(reader.flush()) or not reader.controller.question)
    assert texts(events) == sent
    reader.close()  # It first stores what it has learnt.
    assert [take.text for take in anna.contents().learnt] == sent


@pytest.mark.parametrize(("held", "spoken"), [(True, True), (False, False)])
def test_only_an_addressed_question_is_spoken(reader, held, spoken):
    said = []
    output = SpeechOutput(reader.controller, SimpleNamespace(prepare=list), aloud=False)
    output.loudspeaker = SimpleNamespace(say=said.append)
    if held:
        reader.press()
    output.after_frame([ask(reader)[0]])
    assert any("Did you mean" in text and "call home" in text for text in said) == spoken


def test_an_answer_to_an_older_question_is_refused(reader):
    ask(reader)
    with pytest.raises(commands.CommandError, match="no longer open"):
        obey(reader, commands.Answer(yes=True, question="another"))


_KEYBOARD = """
import sys
from types import SimpleNamespace
from queue import Queue
from lipedge.outputs.keys import answering_by_key
sent = Queue()
with answering_by_key(SimpleNamespace(question=SimpleNamespace(id="7"), send=sent.put)):
    print("ready", flush=True)
    print([(each.yes, each.question) for each in (sent.get(), sent.get())])
"""


def test_the_keys_y_and_n_answer_without_enter():
    keyboard, terminal = os.openpty()
    command = [sys.executable, "-c", _KEYBOARD]
    with subprocess.Popen(command, stdin=terminal, stdout=subprocess.PIPE, text=True) as run:
        run.stdout.readline()
        os.write(keyboard, b"xYn")
        assert run.stdout.read() == "[(True, '7'), (False, '7')]\n"
    os.close(keyboard)
    os.close(terminal)


@pytest.fixture
def words(data):
    """A reader that knows one take of five words, from someone who is in no fit."""
    folder = data / "miracl" / "F05"
    with LipReader(profile=Profile.open("words", create=True), mouth="full") as reader:
        for word in ("begin", "connection", "navigation", "previous", "stop"):
            reader.teach(word, folder / word / "01.mp4")
        yield reader, folder


def test_learning_from_real_words_is_bounded_and_can_be_undone(words):
    reader, folder = words
    taught = [phrase.text for phrase in reader.profile.phrases()]

    def confidence():
        clips = [(word, folder / word / f"{take:02}.mp4") for word in taught for take in (8, 9, 10)]
        return sum(r.confidence for word, clip in clips if (r := reader.read(clip)).best == word)

    before = confidence()
    for word in taught:
        for take in range(2, 8):
            reader.answer(reader.read(folder / word / f"0{take}.mp4").best == word)
    assert confidence() > before
    learnt = [take.text for take in reader.profile.contents().learnt if take.text]
    assert max(map(learnt.count, learnt)) <= MAX_LEARNT_IN_A_DAY
    reader.profile.forget_learnt()
    assert confidence() == before


def test_speech_that_got_a_no_is_asked_about_and_not_obeyed(reader, anna):
    frames = script("call home")[0]
    assert reader.read_frames(frames).text == "call home"
    crops = reader.controller.take_from(frames, "a clip")
    anna.learn("call home", crops, yes=False, rate=25, tracked=False)
    again = reader.read_frames(frames)
    assert (again.text, again.best, again.asks) == (None, "call home", True)
    reader.answer(True)  # The no was a slip.
    assert reader.read_frames(frames).text == "call home"
