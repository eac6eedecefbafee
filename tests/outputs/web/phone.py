"""The page in Chromium, used as a person would: by what its controls are called."""

import re
import time

import pytest
from playwright.sync_api import expect

from tests.browser import PHONE
from tests.waiting import PATIENCE, until

expect.set_options(timeout=1000 * PATIENCE)

# Headless Chromium has no voices. These note what they are asked to say.
VOICES = """
window.spoken = [];
window.voices = [
  { name: "Cloud", voiceURI: "cloud", lang: "en-US", localService: false, default: true },
  { name: "Local", voiceURI: "local", lang: "en-US", localService: true },
];
window.SpeechSynthesisUtterance = class { constructor(text) { this.text = text; } };
speechSynthesis.getVoices = () => voices;
speechSynthesis.speak = ({ text, voice }) => text && spoken.push(`${voice.name}: ${text}`);
"""

# The middle of each word of an element must be in sight, and each word on one line.
WORDS_ARE_WHOLE = """(element) => {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    for (const { index, 0: word } of node.data.matchAll(/\\S+/g)) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + word.length);
      const [box, ...more] = range.getClientRects();
      const middle = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
      if (more.length || box.left < 0 || box.right > innerWidth || !element.contains(middle)) {
        return false;
      }
    }
  }
  return true;
}"""


class Phone:
    """`options` are those of a browser context. With `context`, it is another tab of that phone."""

    def __init__(self, browser, context=None, **options):
        context = context or browser.new_context(**PHONE | options, reduced_motion="reduce")
        self.page = page = context.new_page()
        page.set_default_timeout(1000 * PATIENCE)
        page.add_init_script(VOICES)
        self.errors, self.requested = [], []
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", self._note_blocked)
        page.on("request", lambda request: self.requested.append(request.url))
        self.state = page.locator("#state")
        self.said = page.locator(".said")
        self.earlier = page.locator("#history .words")  # newest first
        self.lines = page.locator(".said, #history .words")
        self.toast = page.locator("#toast-text")
        self.notice = page.locator("dialog[open] > .notice:visible")
        self._last_tap = 0.0

    def _note_blocked(self, message):
        if "Content Security Policy" in message.text:
            self.errors.append(message.text)

    def open(self, url):
        self.page.goto(url)
        expect(self.state).not_to_have_text("Connecting")

    def tap(self, name, role="button", within=None):
        self.touch((within or self.page).get_by_role(role, name=name, exact=True))

    def touch(self, control):
        self.avoid_double_tap()
        control.tap()
        self._last_tap = time.monotonic()

    def avoid_double_tap(self):
        """The page ignores a tap within half a second of the last, at the same place."""
        until(lambda: time.monotonic() > self._last_tap + 0.55)

    def double_tap(self, control, between):
        """The taps are 150 ms apart by the page's clock, however long `between` takes."""
        (x, y), when = self._middle(control), time.time()
        session = self.page.context.new_cdp_session(self.page)
        for delay, pause in ((0, between), (0.15, lambda: None)):
            for kind in ("mousePressed", "mouseReleased"):
                event = {"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1}
                session.send("Input.dispatchMouseEvent", event | {"timestamp": when + delay})
            pause()
        self._last_tap = time.monotonic()

    def _middle(self, control):
        expect(control).to_be_visible()
        # In one call, because a new forecast may replace the element at any time.
        box = control.evaluate(
            "e => (e.scrollIntoViewIfNeeded(), e.getBoundingClientRect().toJSON())"
        )
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def note_texts(self, selector):
        """From now on, the page's set `shown` gets each text of the element, however brief."""
        self.page.locator(selector).evaluate(
            """(element) => {
              window.shown = new Set();
              const note = () => shown.add(element.textContent);
              new MutationObserver(note).observe(element, { childList: true });
            }"""
        )

    def round_trip(self):
        """Return once the device has dealt with all that the page has sent so far."""
        self.page.evaluate("import('/static/js/device.js').then((m) => m.link.request('release'))")

    def fill(self, label, text):
        self.page.get_by_label(label, exact=True).fill(text)

    def enter(self, label, text):
        self.fill(label, text)
        self.page.get_by_label(label, exact=True).press("Enter")

    def add_phrases(self, *texts):
        """It leaves the sheet open."""
        self.tap("Add phrases")
        for text in texts:
            self.enter("New phrase", text)
            expect(self.page.get_by_label("New phrase", exact=True)).to_have_value("")

    def choose(self, option):
        """One of the radio buttons in the settings."""
        self.tap("Settings")
        self.tap(option, "radio")
        self.tap("Close")

    def close(self, sheet):
        self.tap("Close", within=self.page.locator(sheet))

    def follow_cue(self, camera, count, text=None):
        """Say what the recorder asks for, once it shows `count`."""
        expect(self.page.locator("#recorder-count")).to_have_text(count)
        self.page.locator("#cue", has_text="Say it now").wait_for()
        camera.say(text or self.page.locator("#recorder-title").inner_text())

    def card(self, text):
        title = self.page.locator("h3").get_by_text(text, exact=True)
        return self.page.locator(".phrase").filter(has=title)

    def hold(self, name, cue, camera, text):
        self.page.get_by_role("button", name=name).hover()
        self.page.mouse.down()
        self.page.get_by_text(cue, exact=True).wait_for()
        until(camera.say(text))
        self.page.mouse.up()

    def set_hidden(self, hidden):
        """Headless Chromium's tabs are never hidden."""
        self.page.evaluate(
            """(value) => {
              Object.defineProperty(document, "hidden", { value, configurable: true });
              document.dispatchEvent(new Event("visibilitychange"));
            }""",
            hidden,
        )

    def shows_a_mouth(self, canvas):
        self.page.locator(f"{canvas}:not(.empty)").wait_for()
        levels = "c => new Set(c.getContext('2d').getImageData(0, 0, c.width, c.height).data).size"
        return self.page.locator(canvas).evaluate(levels) > 30

    def overflows(self):
        width = self.page.viewport_size["width"]
        return self.page.evaluate("document.documentElement.scrollWidth") > width


@pytest.fixture
def open_phone(browser):
    """Makes phones. None of them may meet a script error, or ask another host for anything."""
    phones = []

    def make(context=None, **options):
        phones.append(Phone(browser, context, **options))
        return phones[-1]

    yield make
    for phone in phones:
        phone.page.context.close()
        assert phone.errors == []
        assert all(re.match(r"data:|(blob:)?https?://127.0.0.1:", url) for url in phone.requested)


@pytest.fixture
def phone(open_phone):
    return open_phone()


def takes(profile):
    return {phrase.text: phrase.takes for phrase in profile.phrases()}
