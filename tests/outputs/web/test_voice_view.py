"""The page as a voice, for a patient or a carer."""

import re

from playwright.sync_api import expect

from lipedge.profiles import Profile
from tests.outputs.web.phone import WORDS_ARE_WHOLE, takes
from tests.rig import PHRASES, UNTAUGHT, Rig
from tests.waiting import until

JARGON = re.compile(r"obey|intent|payload|slot|pattern|context|region|command|\btakes?\b", re.I)


def test_a_first_run_leads_to_a_spoken_phrase_after_one_round(phone, tmp_path):
    page, profile = phone.page, Profile.open(tmp_path / "new.lipedge", create=True)
    texts = ["I need help", "some water please"]
    with Rig(profile=profile) as rig:
        phone.open(rig.url)
        phone.touch(page.get_by_role("button", name="My voice"))
        expect(page.locator("#add-and-record")).to_have_text("Record 10 phrases")
        phone.tap("Select none")
        for text in texts:
            phone.tap(text, "checkbox")
        phone.tap("Record 2 phrases")
        phone.tap("Start")
        for place in (1, 2):
            phone.follow_cue(rig.camera, f"Phrase {place} of 2 · Round 1 of 3")
        phone.tap("Finish now, and use them")
        expect(phone.state).to_have_text("Ready")
        assert takes(profile) == dict.fromkeys(texts, 1)
        rig.controller.learn()  # The test speaks faster than a live reader learns.
        until(lambda: rig.utter(texts[1]).text)  # After one take, it is not always sure.
        expect(phone.said).to_have_text(texts[1])
        assert page.evaluate("spoken") == [f"Local: {texts[1]}"]


def test_any_phrase_can_be_tapped_repeated_and_shown_full_screen(phone, taught):
    page, untaught = phone.page, "please turn my pillow over to the cool side"
    taught.add_phrases([untaught], "Bed")
    with Rig(profile=taught) as rig:
        phone.open(rig.url)
        phone.touch(page.get_by_role("button", name="My voice"))
        phone.tap("Bed 1")
        expect(page.locator("#board-phrases li")).to_have_text([untaught])
        phone.tap(untaught)
        phone.tap("Full screen")
        assert page.locator("#large").bounding_box() == {"x": 0, "y": 0} | page.viewport_size
        assert phone.said.evaluate(WORDS_ARE_WHOLE)
        phone.tap("Repeat")
        rig.camera.say(PHRASES[0])
        expect(page.locator("#large .said")).to_have_text(PHRASES[0])
        phone.tap("Close")
        phone.enter("Something else to say", "hello")
        phone.touch(page.locator("#history .line"))
        expect(phone.said).to_have_text(PHRASES[0])
        said = [untaught, untaught, PHRASES[0], "hello", PHRASES[0]]
        assert page.evaluate("spoken") == [f"Local: {text}" for text in said]
        phone.round_trip()
        assert len(rig.utterances()) == 1  # A tap only speaks.


def test_a_voice_has_everyday_words_until_commands_are_chosen(phone, taught):
    page = phone.page
    taught.set_intent(PHRASES[0], "phone.call", {"who": "home"})

    def jargon(part="body"):
        return JARGON.findall(page.locator(part).inner_text())

    with Rig(profile=taught) as rig:
        phone.open(rig.url)
        phone.choose("My voice")
        rig.camera.say(UNTAUGHT)
        phone.tap("Something else")
        assert jargon() == []
        phone.tap("Close")
        phone.tap("Teach", "link")
        expect(page.locator("#review")).to_be_visible()
        phone.tap("Edit", within=phone.card(PHRASES[0]))
        assert jargon() == []
        phone.enter("Group", "Family")
        expect(page.locator("#groups")).to_contain_text("Family")
        assert taught.phrase(PHRASES[0]).payload == {"who": "home"}

        phone.tap("Settings")
        assert jargon() == ["Command"]  # the way to change it
        phone.tap("Commands", "radio")
        page.reload()
        expect(page.get_by_role("link", name="Patterns")).to_be_visible()
        expect(phone.card(PHRASES[0])).to_contain_text("phone.call")
