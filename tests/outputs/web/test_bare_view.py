"""The text-only view, and captions."""

from playwright.sync_api import expect

from lipedge.core.events import Reading, Word
from tests.outputs.web.phone import WORDS_ARE_WHOLE
from tests.rig import PHRASES, Rig

# The page's clock jumps ahead, as it has when a screen wakes. Timers have stood still.
SLEEP = "(ms) => { const now = Date.now; Date.now = () => now() + ms; }"


class Captioner:
    size, rate = (48, 32), 25

    def recognise(self, crops):
        words = Word("see", 0.9), Word("<b>you", 0.2, doubtful=True), Word("later", 0.8)
        return Reading("see <b>you later", "see <b>you later", 0.6, words=words)


def test_only_what_was_just_said_is_shown(phone, taught):
    page, text = phone.page, phone.page.locator("#text")
    with Rig(profile=taught) as rig:
        rig.utter(PHRASES[0])
        phone.open(rig.url + "bare?mirror=0&clear=1s")
        assert text.text_content() == ""
        expect(page.locator("main")).to_have_css("transform", "none")
        rig.camera.say(PHRASES[1])
        expect(text).to_have_text(PHRASES[1])
        expect(text).to_have_text("")

        page.set_viewport_size({"width": 480, "height": 320})
        phone.open(rig.url + "bare?mirror&clear=soon&size=5")
        expect(page.locator("main")).not_to_have_css("transform", "none")
        expect(page.locator("#mistake")).to_have_text("clear=soon is not a number of seconds.")
        rig.camera.say(PHRASES[1])
        expect(text).to_have_text(PHRASES[1])
        assert text.evaluate(WORDS_ARE_WHOLE)


def test_line_that_came_while_the_page_was_frozen_is_not_shown(phone, taught):
    page, held = phone.page, None

    def relay(socket):
        to_device = socket.connect_to_server()
        to_device.on_message(lambda m: socket.send(m) if held is None else held.append((socket, m)))

    page.route_web_socket("**/page?*", relay)
    with Rig(profile=taught) as rig:
        phone.open(rig.url + "bare")
        phone.note_texts("#text")
        held = []
        rig.camera.say(PHRASES[0])
        while not any('"type": "line"' in message for _, message in held):
            page.wait_for_timeout(50)
        page.evaluate(SLEEP, 15_000)
        late, held = held, None
        for socket, message in late:
            socket.send(message)
        expect(phone.state).to_have_text("Reconnecting")
        expect(phone.state).to_have_text("Ready")
        rig.camera.say(PHRASES[1])
        expect(page.locator("#text")).to_have_text(PHRASES[1])
        assert page.evaluate("[...shown]") == [PHRASES[1]]


def test_doubtful_words_of_a_caption_are_marked(open_phone):
    with Rig(recogniser=Captioner()) as rig:
        phones = {"#stage .said": (phone := open_phone()), "#text": open_phone(phone.page.context)}
        for phone, path in zip(phones.values(), ("", "bare"), strict=True):
            phone.open(rig.url + path)
        rig.camera.say("see you later")
        for place, phone in phones.items():
            expect(phone.page.locator(place)).to_have_text("see <b>you later")
            expect(phone.page.locator(f"{place} .doubtful")).to_have_text("<b>you")
        phones["#stage .said"].tap("Clear")  # A model's lines belong to no profile.
        expect(phones["#text"].page.locator("#text")).to_have_text("")
        expect(phones["#stage .said"].lines).to_have_count(0)
