"""Renews docs/images/page.png: the page in Chromium as three phones, with the drawn speaker."""

import base64
import os
import tempfile
from pathlib import Path

from playwright.sync_api import expect

from lipedge import LipReader
from lipedge.control.commands import SetMode
from lipedge.demo import DrawnSpeaker
from lipedge.demo.lesson import teach_drawn
from lipedge.profiles import Profile
from tests.browser import chromium
from tests.outputs.web.phone import Phone
from tests.rig import Rig
from tests.waiting import until

PICTURE = Path(__file__).parents[1] / "docs/images/page.png"
PHRASES = ["I need help", "I am in pain", "some water please", "thank you", "open the window"]
UNTAUGHT = ["I am too cold", "please call the nurse", "good morning"]

FRAME = """<!doctype html><style>
  body { display: flex; align-items: start; gap: 16px; width: max-content; margin: 0; }
  img { width: 390px; border: 8px solid #36413c; border-radius: 34px; }
</style>"""


def screenshots(browser, profile):
    with Rig(profile=profile) as rig:
        voice = Phone(browser, device_scale_factor=2)
        voice.open(rig.url)
        voice.touch(voice.page.get_by_role("button", name="My voice"))
        for text in (PHRASES[3], PHRASES[2]):
            rig.camera.say(text)
            expect(voice.said).to_have_text(text)
        expect(voice.state).to_have_text("Ready")
        speaking = voice.page.screenshot()

        commands = Phone(browser, device_scale_factor=2, color_scheme="dark")
        commands.open(rig.url)
        commands.touch(commands.page.get_by_role("button", name="Commands"))
        rig.controller.send(SetMode(mode="push"))
        commands.hold("Hold to talk", "Ready", rig.camera, "open a window now")
        until(lambda: rig.controller.question)
        expect(commands.state).to_have_text("Asking")
        asking = commands.page.screenshot()

        voice.tap("Teach", "link")
        voice.tap(f"Record {len(UNTAUGHT)} phrases")
        voice.tap("Start")
        voice.follow_cue(rig.camera, f"Phrase 1 of {len(UNTAUGHT)} · Round 1 of 3")
        voice.follow_cue(rig.camera, f"Phrase 2 of {len(UNTAUGHT)} · Round 1 of 3")
        return speaking, asking, voice.page.screenshot()


def main():
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        os.environ["LIPEDGE_PROFILES"] = folder
        profile = Profile.open("Anna", create=True)
        with LipReader(profile=profile) as reader:
            teach_drawn(reader, DrawnSpeaker(seed=0), PHRASES)
        profile.add_phrases(UNTAUGHT)
        encoded = (base64.b64encode(each).decode() for each in screenshots(browser, profile))
        page = browser.new_page(device_scale_factor=1.5)
        page.set_content(FRAME + "".join(f'<img src="data:image/png;base64,{e}">' for e in encoded))
        page.locator("body").screenshot(path=PICTURE, omit_background=True)


if __name__ == "__main__":
    main()
