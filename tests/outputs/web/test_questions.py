"""Questions, what is learnt from their answers, and the wake phrase."""

import shutil

import pytest
from playwright.sync_api import expect

from lipedge.control.commands import Hold, Release
from lipedge.pipeline import dialogue
from lipedge.profiles import Profile, profile_path
from lipedge.recognisers.phrases import reading
from tests.browser import accessibility_faults
from tests.outputs.web.phone import takes
from tests.rig import PHRASES, Rig
from tests.waiting import until

NOTE_CHIMES = """
window.notes = [];
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (when) {
  notes.push(this.frequency.value);
  start.call(this, when);
};
"""


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """The test's camera runs faster than a person's."""
    monkeypatch.setattr(dialogue, "ANSWER_TIME", 600.0)


@pytest.fixture
def unsure(monkeypatch):
    """Every taught phrase is asked about."""
    monkeypatch.setattr(reading, "limit_of", lambda _: (0.3, "low_confidence"))


def confirmed(rig):
    return [said.text for said in rig.utterances() if said.confirmed]


def answers(profile):
    return [(take.phrase is not None, take.against) for take in profile.contents().learnt]


def test_a_yes_sends_the_command_and_what_is_learnt_can_be_undone(phone, taught, unsure):
    page, before, text = phone.page, takes(taught), PHRASES[0]
    page.set_viewport_size({"width": 320, "height": 568})
    with Rig(profile=taught) as rig:
        phone.open(rig.url)
        rig.camera.say(text)
        yes = page.get_by_role("button", name="Yes")
        expect(yes).to_be_in_viewport(ratio=0.99)
        assert min(yes.bounding_box()[side] for side in ("width", "height")) >= 64
        assert accessibility_faults(page) == []
        phone.tap("Yes")
        expect(phone.said).to_have_text(text)
        rig.camera.say(text)
        phone.tap("No")
        expect(phone.said).to_have_text("Not sure")
        until(lambda: answers(taught) == [(True, None), (False, taught.phrase(text).id)])
        assert (confirmed(rig), takes(taught)) == ([text], before)

        phone.tap("Teach", "link")
        expect(phone.card(text)).to_contain_text("3 recordings · 2 learnt")
        phone.tap("Edit", within=phone.card(text))
        phone.touch(page.get_by_role("button", name="Learnt from a no"))
        assert phone.shows_a_mouth("#replay-mouth")
        phone.tap("Delete this recording")
        until(lambda: answers(taught) == [(True, None)])
        phone.close("#edit")
        phone.tap("Settings")
        phone.tap("Forget them")
        expect(page.locator("#learnt-count")).to_have_text("Nothing is learnt yet.")
        phone.tap("Undo")
        expect(page.locator("#learnt-count")).to_contain_text("1 answer learnt")

        phone.tap("Learn from yes and no", "switch")
        until(lambda: not rig.controller.learns)
        rig.camera.say(PHRASES[1])
        phone.tap("Yes", within=page.locator("#settings"))  # No sheet hides a question.
        until(lambda: confirmed(rig) == [text, PHRASES[1]])
    assert answers(taught) == [(True, None)]


def test_tapping_the_guess_is_a_yes_and_any_other_tap_only_speaks(phone, taught, unsure):
    page, board = phone.page, phone.page.locator("#board")
    with Rig(profile=taught) as rig:
        phone.open(rig.url)
        phone.touch(page.get_by_role("button", name="My voice"))
        rig.camera.say(PHRASES[0])
        phone.tap(f"{PHRASES[0]}?")
        expect(phone.said).to_have_text(PHRASES[0])

        rig.camera.say(PHRASES[1])
        expect(page.locator(".guessed")).to_contain_text(PHRASES[1])
        phone.tap(PHRASES[2], within=board)
        expect(phone.said).to_have_text(PHRASES[2])

        rig.camera.say(PHRASES[1])
        expect(page.locator(".guessed")).to_contain_text(PHRASES[1])
        phone.tap(PHRASES[1], within=board)
        expect(phone.said).to_have_text(PHRASES[1])

        rig.camera.say(PHRASES[2])
        expect(page.locator(".guessed")).to_contain_text(PHRASES[2])
        page.keyboard.press("y")
        expect(phone.said).to_have_text(PHRASES[2])
        assert confirmed(rig) == PHRASES
        # Nothing was addressed, so no question was spoken.
        assert page.evaluate("spoken") == [f"Local: {PHRASES[at]}" for at in (0, 2, 1, 2)]


def test_two_phrases_that_are_too_close_are_both_offered(phone, taught):
    twin = "call hope"
    for take in taught.takes()[:3]:
        taught.add_take(twin, taught.crops(take.id), rate=take.rate, tracked=take.tracked)
    with Rig(profile=taught) as rig:
        phone.open(rig.url)
        said = rig.utter(PHRASES[0])
        assert (said.reason, {said.best, said.rival}) == ("too_close", {PHRASES[0], twin})
        buttons = phone.page.locator(".answers button")
        expect(buttons).to_have_text([said.best, said.rival, "Neither"])
        phone.tap(said.rival)
        expect(phone.said).to_have_text(said.rival)
        assert confirmed(rig) == [said.rival]


def test_only_an_addressed_question_is_spoken_and_shown_on_bare(open_phone, taught, unsure):
    phone, bare = open_phone(), open_phone()
    text = bare.page.locator("#text")
    with Rig(profile=taught) as rig:
        bare.open(rig.url + "bare?clear=0")
        phone.open(rig.url)
        phone.touch(phone.page.get_by_role("button", name="My voice"))
        assert rig.utter(PHRASES[0]).asks
        expect(text).to_have_text("Not sure")

        rig.controller.send(Hold())
        assert rig.utter(PHRASES[1]).asks
        rig.controller.send(Release())
        expect(text).to_have_text(f"Did you mean {PHRASES[1]}?")
        expect(text).to_have_css("border-style", "dashed")
        assert accessibility_faults(bare.page) == []
        expect(phone.state).to_have_text("Asking")
        phone.tap("No")
        expect(text).to_have_text("")
        assert phone.page.evaluate("spoken") == [f'Local: Did you mean "{PHRASES[1]}"?']


def test_the_wake_phrase_chimes_and_counts_down_until_the_command(phone, taught):
    page = phone.page
    page.add_init_script(NOTE_CHIMES)
    with Rig(profile=taught, wake=PHRASES[2], listen=60.0) as rig:
        phone.open(rig.url)
        phone.touch(phone.state)  # A browser keeps a page silent until then.
        phone.note_texts("#state")
        rig.camera.say(PHRASES[2])
        page.wait_for_function("() => [...shown].filter((t) => /^Listening: /.test(t)).length > 1")
        shown = [text for text in page.evaluate("[...shown]") if text.startswith("Listening")]
        first, second = (int(text.split()[1]) for text in shown[:2])
        assert 60 >= first > second > 0
        assert len(page.evaluate("notes")) == 2
        rig.camera.say(PHRASES[0])
        expect(phone.said).to_have_text(PHRASES[0])
        expect(phone.state).to_have_text("Waiting")
        expect(page.locator("#watch")).not_to_contain_class("awake")


def test_someone_without_the_wake_phrase_is_offered_to_teach_it_behind_the_gate(phone, taught):
    page, wake = phone.page, PHRASES[2]
    ben = Profile.open(shutil.copy(taught.path, profile_path("ben")))
    ben.remove_phrase(wake)
    with Rig(profile=taught, wake=wake) as rig:
        phone.open(rig.url)
        phone.tap("Profile: anna")
        phone.tap("ben")
        expect(page.locator("#wake-offer")).to_contain_text("ben has not taught the wake phrase")
        rig.controller.learn()
        rig.camera.say(PHRASES[0])
        expect(page.locator("#ignored")).to_contain_text("ignored 1 time")
        phone.tap("Teach it")
        phone.tap("Start")
        for number in (1, 2, 3):
            phone.follow_cue(rig.camera, f"Recording {number} of 3")
        expect(phone.state).to_have_text("Waiting")
        expect(page.locator("#wake-offer")).to_be_hidden()
        rig.controller.learn()
        rig.camera.say(wake)
        assert rig.utter(PHRASES[1]).profile == "ben"
        assert [said.text for said in rig.utterances()] == [PHRASES[1]]


def test_the_answers_are_never_under_the_talk_button(phone, taught, unsure):
    page = phone.page
    taught.add_phrase("hello car")  # so that the offer to teach it takes room too
    is_on_top = """(button) => {
      const { x, width, bottom } = button.getBoundingClientRect();
      return document.elementFromPoint(x + width / 2, bottom - 2) === button;
    }"""
    with Rig(profile=taught, wake="hello car") as rig:
        phone.open(rig.url)
        rig.controller.send(Hold())
        assert rig.utter(PHRASES[0]).asks
        for width, height in ((390, 844), (320, 480), (480, 320)):
            page.set_viewport_size({"width": width, "height": height})
            until(lambda: page.get_by_role("button", name="Yes").evaluate(is_on_top))
            assert page.evaluate("scrollY") == 0
