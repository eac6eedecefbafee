"""How long a newcomer takes from opening the page to a spoken phrase, with ten phrases taught.

Chromium stands in for the phone and the drawn speaker for the person, at a camera's pace. The
person is given 3 s before each tap, and starts each phrase 0.5 s after its cue. Needs Chromium and
an idle machine, and takes about two minutes.
"""

import sys
import tempfile
import time
from pathlib import Path

from lipedge.profiles import Profile
from tests.browser import chromium
from tests.outputs.web.phone import Phone
from tests.rig import Camera, Rig
from tests.waiting import until

TARGET_SECONDS = 90
THINKING_SECONDS = 3.0
PHRASES = 10


def at_a_cameras_pace(watch):
    def paced(camera):
        started = time.monotonic()
        for frame in watch(camera):
            time.sleep(max(started + frame.time - time.monotonic(), 0))
            yield frame

    return paced


def main():
    Camera.watch = at_a_cameras_pace(Camera.watch)
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        profile = Profile.open(Path(folder, "new.lipedge"), create=True)
        with Rig(profile=profile) as rig:
            phone = Phone(browser)

            def tap(name):
                time.sleep(THINKING_SECONDS)
                phone.touch(phone.page.get_by_role("button", name=name))

            started = time.monotonic()
            phone.open(rig.url)
            for name in ("My voice", f"Record {PHRASES} phrases"):
                tap(name)
            time.sleep(THINKING_SECONDS)
            phone.tap("Start")
            for place in range(1, PHRASES + 1):
                phone.follow_cue(rig.camera, f"Phrase {place} of {PHRASES} · Round 1 of 3")
            phone.page.get_by_text("Ready to use").wait_for()
            print(f"One round is recorded after {time.monotonic() - started:.0f} s.")
            tap("Finish now")
            until(lambda: rig.controller.health.state == "ready")
            spoken_after, understood = None, 0
            for phrase in profile.phrases():
                if rig.utter(phrase.text).text == phrase.text:
                    until(lambda: phone.page.evaluate("spoken.length"))
                    spoken_after = spoken_after or time.monotonic() - started
                    understood += 1
    print(f"{understood} of {PHRASES} phrases were then spoken at the first try.")
    if spoken_after is not None:
        print(f"The first was spoken after {spoken_after:.0f} s (target: {TARGET_SECONDS} s).")
    return 0 if spoken_after is not None and spoken_after <= TARGET_SECONDS else 1


if __name__ == "__main__":
    sys.exit(main())
