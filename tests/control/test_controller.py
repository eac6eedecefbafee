import dataclasses
import shutil
import time
from types import SimpleNamespace

import pytest

from lipedge import LipedgeError, LipReader, Profile, Reading
from lipedge.control import commands, controller, teaching
from lipedge.control.controller import REHEARSAL_GRACE
from lipedge.control.top_up import NearMisses
from lipedge.core.errors import TakeError
from lipedge.core.events import UtteranceStamper
from lipedge.pipeline import clock
from lipedge.profiles import list_profiles, profile_path
from lipedge.recognisers.base import Hypothesis
from tests.drawn import BOX, PHRASES, Played, hear, obey, script, states, texts, utterances
from tests.waiting import PATIENCE, until


def test_a_stalled_streams_command_is_too_late_and_its_time_says_when(reader, monkeypatch):
    frames, (first, *_) = script("call home", 5.0, "lights on")
    wall = SimpleNamespace(now=1e9)
    monkeypatch.setattr(clock, "time", SimpleNamespace(time=lambda: wall.now))

    def arrive(frame):
        stalled = first.start < frame.time < first.start + 5
        wall.now = 1e9 + (first.start + 5 if stalled else frame.time)

    late, timely = utterances(reader.stream(Played(frames, arrive, live=True)))
    assert (late.text, late.best, late.reason) == (None, "call home", "too_late")
    assert timely.text == "lights on"
    for said in (late, timely):
        assert said.time.timestamp() == pytest.approx(1e9 + said.end, abs=0.01)


def repeated(frames, start, end):
    held = next(frame for frame in frames if frame.time >= start)
    return [dataclasses.replace(held, time=f.time) if start <= f.time < end else f for f in frames]


def test_a_frozen_second_hides_speech_as_dropped_frames_do(reader):
    frames, (_, later, _) = script("call home", "later", 1.5, "lights on", 0.6, pause=0.0)
    frozen = repeated(frames, later.start, later.start + 1)
    cut, whole = utterances(reader.stream(Played(frozen)))
    assert (cut.text, cut.best, cut.reason) == (None, "call home", "partly_unseen")
    assert whole.text == "lights on"


def test_one_picture_for_long_is_a_lost_camera_until_it_moves(reader):
    frames, _ = script(5.0, "call home")
    healthy = {}

    def note(frame):
        healthy[round(frame.time, 2)] = reader.controller.health.report()["healthy"]

    events = list(reader.stream(Played(repeated(frames, 0.5, 4.5), note, live=True)))
    assert states(events)[:3] == ["ready", "camera_lost", "ready"]
    assert [healthy[seconds] for seconds in (1.0, 4.0, 5.0)] == [True, False, True]
    assert texts(events) == ["call home"]


def test_an_edited_recording_may_hold_a_picture_for_its_pauses(reader):
    frames, (line,) = script("call home")
    edited = repeated(repeated(frames, 0.0, line.start - 0.1), line.end + 0.05, 99)
    assert texts(reader.stream(Played(edited))) == ["call home"]


@pytest.mark.parametrize("let_go", [commands.Release, commands.Disconnect])
def test_a_button_let_go_in_mid_speech_is_not_sure(reader, let_go):
    frames, (command, _) = script("lights on", "the left are off", 1.0, pause=0.0)
    reader.push_to_talk = True
    reader.controller.send(commands.Press(), "phone")

    def button(frame):
        if frame.time > command.end - 0.3:
            reader.controller.send(let_go(), "phone")

    (said,) = utterances(reader.stream(Played(frames, button)))
    assert (said.text, said.reason) == (None, "cut_short")


def test_a_button_pressed_in_mid_speech_is_not_sure(reader):
    frames, (_, command) = script("please do not put the", "lights on", 1.0, pause=0.0)
    reader.push_to_talk = True

    def button(frame):
        if frame.time > command.start + 0.3:
            reader.press()

    (said,) = utterances(reader.stream(Played(frames, button)))
    assert (said.text, said.reason) == (None, "cut_short")


@pytest.mark.parametrize("pause", [0.2, 0.4, 0.6])
def test_a_command_may_follow_the_wake_phrase_closely(anna, pause):
    with LipReader(profile=anna, mouth=BOX, wake="hey lipedge") as reader:
        assert texts(hear(reader, "hey lipedge", "call home", 1.0, pause=pause)) == ["call home"]


@pytest.mark.parametrize("words", ["don't", "no", "i really do not want to"])
@pytest.mark.parametrize("pause", [0.3, 0.45, 0.65])
def test_words_and_a_pause_before_a_command_spoil_it(reader, words, pause):
    *_, last = hear(reader, words, "call home", 1.0, pause=pause)
    assert last.text is None


def test_a_command_is_spoilt_only_by_unread_speech_that_is_close(anna):
    with LipReader(profile=anna, mouth=BOX, cooldown=0) as reader:
        heard = hear(reader, "don't", "call home", 0.6, "call home", "lights on", 1.0, pause=0.6)
    assert [said.text or said.reason for said in heard[-3:]] == [
        "after_other_speech",
        "call home",
        "lights on",
    ]


@pytest.mark.parametrize("pause", [0.1, 0.3])
def test_a_short_word_after_a_pause_stays_in_the_utterance(reader, pause):
    frames, (_, word) = script("call home", "not", 1.0, pause=pause)
    (said,) = utterances(reader.stream(Played(frames)))
    assert said.end > word.end - 0.15


def test_a_rehearsal_has_no_limit_and_outlasts_its_connection(reader, monkeypatch):
    now = SimpleNamespace(seconds=0.0)
    monkeypatch.setattr(
        controller,
        "time",
        SimpleNamespace(monotonic=lambda: now.seconds, perf_counter=time.perf_counter),
    )
    obey(reader, commands.Rehearse(on=True), "phone")
    obey(reader, commands.Press(), "phone")
    now.seconds += 3600
    assert hear(reader, "call home") == []
    assert not reader.controller.status.pressed_by
    obey(reader, commands.Disconnect(), "phone")
    now.seconds += REHEARSAL_GRACE - 1
    assert hear(reader, "call home") == []
    now.seconds += 2
    assert texts(hear(reader, "call home")) == ["call home"]


def test_a_take_that_never_comes_to_rest_is_not_saved(reader, anna):
    outcome = reader.controller.send(commands.RecordTake(phrase="call home", countdown=0))
    hear(reader, "call home " * 15)
    with pytest.raises(TakeError, match="more than 10 s"):
        outcome.result(PATIENCE)
    assert anna.phrase("call home").takes == 3


@pytest.mark.parametrize(("early", "kept"), [(0.0, True), (1.6, False)])
def test_a_held_take_is_kept_only_if_it_was_held_to_the_end(reader, anna, early, kept):
    frames, (line,) = script("lights on the left are off for now", 1.0)
    send = reader.controller.send
    outcome = send(commands.RecordTake(phrase="long one", countdown=None, until="told"))

    def button(frame):
        if frame.time > line.end - early:
            send(commands.EndTake())

    list(reader.stream(Played(frames, button)))
    assert (outcome.exception(PATIENCE) is None) == kept
    assert len(anna.takes()) == 9 + kept


def test_takes_follow_a_renamed_phrase(reader, anna):
    (said,) = hear(reader, "call home")
    phrase = anna.phrase("call home").id
    removed = obey(reader, commands.RemoveTake(profile="anna", take=1))
    recorded = reader.controller.send(commands.RecordTake(phrase=phrase, countdown=0))
    anna.rename_phrase(phrase, "ring home")

    hear(reader, "call home", 1.0)
    recorded.result(PATIENCE)
    obey(reader, commands.Undo(profile="anna", change=removed.change))
    corrected = obey(reader, commands.Correct(utterance=said.id, phrase=said.guesses[0].text))
    assert corrected.text == "ring home"
    assert [(each.text, each.takes) for each in anna.phrases()] == [
        ("ring home", 5),
        *((text, 3) for text in PHRASES[1:]),
    ]
    obey(reader, commands.Uncorrect(utterance=said.id, replaces=corrected.take))
    assert anna.phrase(phrase).takes == 4


def test_each_person_has_only_their_own_lines(reader, anna):
    shutil.copy(anna.path, profile_path("ben"))
    (annas,) = hear(reader, "call home")
    obey(reader, commands.UseProfiles(names=("ben",)))
    assert (reader.controller.lines(), reader.crops_of(annas.id)) == ([], None)
    with pytest.raises(LipedgeError, match="no longer"):
        obey(reader, commands.Correct(utterance=annas.id, phrase="call home"))
    (bens,) = hear(reader, "lights on")
    assert [line.utterance for line in reader.controller.lines()] == [bens]
    assert bens.profile == "ben"
    obey(reader, commands.UseProfiles(names=("anna",)))
    assert [line.utterance for line in reader.controller.lines()] == [annas]
    obey(reader, commands.DeleteProfile(name="anna"))
    assert [line.utterance for line in reader.controller.history.lines] == [bens]


def test_commands_about_profiles_take_effect_in_the_order_that_they_were_sent(reader, caplog):
    sent = [
        commands.CreateProfile(name="ben"),
        commands.parse_line("profile anna, ben"),
        commands.RenameProfile(name="anna", to="Smith, Jo"),
        commands.DeleteProfile(name="ben"),
        commands.CreateProfile(name="eve"),
    ]
    outcomes = [reader.controller.send(command) for command in sent]
    obey(reader, commands.parse_line("profile Smith, Jo"))
    assert [outcome.result() for outcome in outcomes] == [None] * len(sent)
    assert list_profiles() == ["eve", "Smith, Jo"]
    assert [(said.profile, said.text) for said in hear(reader, "call home")] == [
        ("Smith, Jo", "call home")
    ]
    assert "No phrase is read" not in caplog.text


def test_a_programs_take_that_failed_earlier_raises_when_it_is_ended(reader, monkeypatch):
    monkeypatch.setattr(teaching, "MAX_RECORDING", 0.5)
    reader.start_take()
    for frame in script("call home")[0]:
        reader.push(frame)
    assert reader.take_finished
    for cause in ("past the limit", "no take is being recorded"):
        with pytest.raises(TakeError, match=cause):
            reader.end_take()


def test_several_profiles_are_read_at_once_and_named(anna):
    ben = Profile.open(shutil.copy(anna.path, profile_path("ben")))
    anna.remove_phrase("lights on")
    ben.remove_phrase("call home")
    with LipReader(profile=["anna", "ben", anna.path], mouth=BOX) as reader:
        heard = hear(reader, "call home", "lights on")
    assert [(said.profile, said.text) for said in heard] == [
        ("anna", "call home"),
        ("ben", "lights on"),
    ]


def test_the_wake_phrase_cannot_be_deleted_or_be_one_with_no_takes(reader, anna):
    with pytest.raises(LipedgeError, match="record that phrase first"):
        obey(reader, commands.SetWake(text=anna.add_phrase("hello car")))
    obey(reader, commands.SetWake(text="hey lipedge"))
    assert texts(hear(reader, "call home", "hey lipedge", "lights on")) == ["lights on"]
    with pytest.raises(LipedgeError, match="wake phrase"):
        obey(reader, commands.RemovePhrase(profile="anna", phrase=anna.phrase("hey lipedge").id))


def test_near_misses_bring_an_offer_that_a_new_take_ends(reader, anna):
    profiles, misses = reader.controller.taught(), NearMisses()
    profiles.wait()

    def miss(text, confidence):
        said = UtteranceStamper().stamp(Reading(None, text, confidence, profile="anna"), 0, 1, 1, 0)
        misses.note(said, Hypothesis(text, phrases=(anna.phrase(text).id,)), profiles.learnt)

    def offered():
        return [phrase.text for phrase in misses.offer.phrases] if misses.offer else []

    for text, confidence in [("hey lipedge", 0.01)] * 3 + [("call home", 0.3), ("lights on", 0.3)]:
        miss(text, confidence)
    assert offered() == []
    miss("lights on", 0.2)
    assert (offered(), len(anna.takes())) == (["lights on", "call home"], 9)
    reader.add_take("lights on", anna.crops(4))
    profiles.poll()
    misses.update(profiles.learnt)
    assert offered() == ["call home"]


def test_a_patterns_near_misses_offer_its_parts(anna):
    anna.add_values("what", ["lights on"])
    anna.add_pattern("call home {what}")
    with LipReader(profile=anna, mouth=BOX) as reader:
        profiles, misses = reader.controller.taught(), NearMisses()
        profiles.wait()
        reading = Reading(None, "call home lights on", 0.3, profile="anna")
        best = Hypothesis(reading.best, phrases=tuple(anna.phrase(t).id for t in PHRASES[:2]))
        for _ in range(3):
            misses.note(UtteranceStamper().stamp(reading, 0, 1, 1, 0), best, profiles.learnt)
    assert [phrase.text for phrase in misses.offer.phrases] == PHRASES[:2]


def test_a_programs_own_recogniser_gets_each_utterance():
    class Timer:
        size, rate = (40, 20), 10

        def recognise(self, crops):
            text = f"{crops.shape[1:]} {crops.dtype}"
            assert 1 < len(crops) / self.rate < 2
            return Reading(text, text, 1.0)

    with LipReader(recogniser=Timer(), mouth=BOX) as reader:
        assert texts(hear(reader, "call home", "lights on")) == ["(20, 40) float32"] * 2
        assert reader.read_frames(script("call home")[0]).text == "(20, 40) float32"
    with pytest.raises(TypeError, match="lacks `size`"):
        LipReader(recogniser=time)


def test_a_profile_that_another_program_deletes_leaves_no_history(reader, anna):
    hear(reader, "call home", 1.0)
    assert len(reader.controller.history.lines) == 1
    reader.controller.use_profiles([Profile.open("ben", create=True)])
    anna.path.unlink()
    list(reader.stream(Played(script(0.2)[0], live=True)))
    until(lambda: not reader.controller.history.lines)


def test_a_closed_reader_says_so(reader, anna):
    frames, _ = script("call home")
    reader.close()
    for use, given in [
        (reader.read_frames, frames),
        (reader.push, frames[0]),
        (reader.controller.use_profiles, [anna]),
    ]:
        with pytest.raises(LipedgeError, match="the reader is closed"):
            use(given)
