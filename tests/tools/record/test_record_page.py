"""The command and its page, with a real browser as the camera."""

import subprocess
import sys

import pytest
from playwright.sync_api import expect

from lipedge.demo import DrawnSpeaker
from lipedge.files.clips import read_clips
from tests.browser import accessibility_faults, chromium, stand_in_camera, write_camera_file
from tests.outputs.web.phone import open_phone, phone  # noqa: F401
from tests.waiting import until

WORD = "<b>verità</b>"


@pytest.fixture
def browser(tmp_path):
    take = [frame.pixels for frame in DrawnSpeaker().script(["verità"], pause=0.9)]
    with chromium(*stand_in_camera(write_camera_file(tmp_path / "camera.y4m", take))) as browser:
        yield browser


def test_words_are_recorded_by_holding_the_space_bar(phone, tmp_path):  # noqa: F811
    (tmp_path / "words.txt").write_text(WORD, encoding="utf-8")
    options = ["--source", "browser", "--takes", "2", "--port", "0"]
    command = [sys.executable, "-m", "lipedge", "record", "words.txt", "-o", "corpus", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    page, problem = phone.page, phone.page.locator("#problem")
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as recorder:
        try:
            page.goto(next(line.split()[-1] for line in recorder.stderr if "http://" in line))
            expect(page.locator("#prompt")).to_have_text(WORD)
            expect(page.locator("#hold")).to_be_disabled()
            phone.tap("Use this camera")
            assert phone.shows_a_mouth("#mouth")
            until(lambda: hold_space(page))
            expect(page.locator("#count")).to_have_text("1 of 2")
            page.keyboard.press("r")
            expect(page.locator("#take")).to_have_text("Take 1, again")

            page.keyboard.press("Space")
            expect(problem).to_contain_text("Nothing was kept")
            for width, height in ((320, 568), (568, 320), (390, 664)):
                page.set_viewport_size({"width": width, "height": height})
                for part in ("#prompt", "#problem", "#hold", "#skip"):
                    expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
            assert accessibility_faults(page) == []
            phone.tap("Stop this camera")
            expect(problem).to_contain_text("No camera is on")
            expect(problem).to_contain_text("Nothing was kept")  # until the next take
            expect(page.locator("#hold")).to_be_disabled()
        finally:
            recorder.terminate()
        assert "1 of 2 takes" in recorder.stdout.read()
    (clip,) = read_clips(tmp_path / "corpus" / "clips.csv")
    assert (clip.text, clip.path.is_file()) == (WORD, True)


def hold_space(page):
    """Whether a take was kept. The camera plays in a loop, so one may begin in mid-word."""
    page.keyboard.down("Space")
    page.wait_for_function("() => document.getAnimations().length")
    pace = page.evaluate("document.getAnimations()[0].effect.getTiming().duration")
    assert round(pace) == 800  # eight letters
    page.wait_for_function("() => document.getAnimations().every(a => a.playState == 'finished')")
    page.keyboard.up("Space")
    page.wait_for_function("() => !document.getAnimations().length")
    return page.locator("#count").inner_text() != "0 of 2"
