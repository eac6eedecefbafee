"""The Read view, with several tabs and phones, and on small screens."""

import pytest
from playwright.sync_api import expect

from lipedge.control import controller
from lipedge.control.commands import SetRegion
from tests.outputs.web.phone import WORDS_ARE_WHOLE, takes
from tests.rig import PHRASES, UNTAUGHT, Rig
from tests.waiting import until


def test_second_tap_of_a_double_tap_teaches_nothing(phone, taught):
    page, before = phone.page, takes(taught)
    for number in range(12):  # so that an option lies under any tap
        taught.add_phrase(f"phrase {number}")
    with Rig(profile=taught) as rig:
        phone.open(rig.url)
        for text in PHRASES[:2]:
            rig.utter(text)
        sheet = page.locator("#correct")
        for control in (page.get_by_text("Wrong? Correct it"), page.locator("#history button")):
            phone.double_tap(control, expect(sheet).to_be_visible)
            phone.round_trip()
            expect(sheet).to_be_visible()
            phone.tap("Close")
        assert sum(takes(taught).values()) == sum(before.values())

        phone.tap("Teach", "link")
        phone.tap("Settings")
        page.go_back()  # closes the sheet, and no more
        expect(page.locator("#settings")).to_be_hidden()
        expect(page.locator("#open-add")).to_be_visible()
        page.go_back()
        expect(phone.said).to_be_visible()


def test_old_lines_are_never_news_and_a_correction_is_never_a_command(open_phone, taught):
    phone = open_phone()
    with Rig(profile=taught) as rig:
        phone.open(rig.url)
        rig.utter(PHRASES[0])
        rig.utter(UNTAUGHT)
        phone.tap(f"Teach “{PHRASES[1]}”")
        expect(phone.page.locator("#stage")).to_contain_text("No command was sent")
        tab = open_phone(phone.page.context)
        tab.open(rig.url)
        expect(tab.earlier).to_have_text(["Not sure", PHRASES[0]])
        expect(tab.said).to_have_count(0)
        tab.page.close()
    expect(phone.state).to_have_text("Reconnecting")

    with Rig(profile=taught, port=rig.port) as rig:
        expect(phone.state).to_have_text("Ready")
        expect(phone.earlier).to_have_text(["Not sure", PHRASES[0]])
        expect(phone.page.locator(".lesson")).to_have_text(f"Taught as “{PHRASES[1]}”")
        expect(phone.said).to_have_count(0)

        rig.utter(PHRASES[2])
        phone.tap("Clear")
        expect(phone.lines).to_have_count(0)
        assert PHRASES[2] not in phone.page.locator("#announcements").text_content()
        tab = open_phone(phone.page.context)
        tab.open(rig.url)
        rig.camera.say(PHRASES[0])
        expect(tab.lines).to_have_text([PHRASES[0]])


def test_two_pages_do_not_overwrite_each_other(open_phone, taught):
    one, before = open_phone(), takes(taught)
    other = open_phone(one.page.context)
    with Rig(profile=taught) as rig:
        for phone in (one, other):
            phone.open(rig.url)
        rig.utter(PHRASES[0])
        for phone in (one, other):
            phone.tap("Wrong? Correct it")
        one.tap(PHRASES[1], within=one.page.locator("#correct"))
        expect(one.toast).to_contain_text("Taught")
        other.tap(PHRASES[2], within=other.page.locator("#correct"))
        expect(other.notice).to_contain_text("changed on another page")
        assert takes(taught) == before | {PHRASES[1]: 4}
        other.tap("Close")

        for phone in (one, other):
            phone.tap("Settings")
        one.tap("Dark", "radio")
        other.page.get_by_label("Text size").fill("2")
        one.page.reload()
        for phone in (one, other):
            expect(phone.page.locator("html")).to_have_css("color-scheme", "dark")
            expect(phone.page.get_by_label("Text size")).to_have_value("2")


def test_text_is_whole_and_in_sight_on_any_screen(phone, taught):
    page = phone.page
    with Rig(profile=taught, push_to_talk=True) as rig:
        phone.open(rig.url)
        phone.tap("Settings")
        page.get_by_label("Text size").fill("2.4")
        phone.tap("Close")
        phone.hold("Hold to talk", "Ready", rig.camera, PHRASES[1])
        expect(phone.said).to_have_text(PHRASES[1])
        for width, height in ((480, 320), (844, 390), (320, 568), (390, 844), (1280, 720)):
            page.set_viewport_size({"width": width, "height": height})
            page.evaluate("scrollTo(0, 0)")
            until(lambda: phone.said.evaluate(WORDS_ARE_WHOLE))
            assert not phone.overflows()


def test_ignored_speech_is_counted_and_a_button_held_too_long_lets_go(phone, taught, monkeypatch):
    monkeypatch.setattr(controller, "MAX_PRESS", 1.0)
    with Rig(profile=taught, push_to_talk=True) as rig:
        phone.open(rig.url)
        rig.camera.say(PHRASES[0])
        expect(phone.page.locator("#ignored")).to_contain_text("ignored 1 time")
        assert PHRASES[0] not in phone.page.locator("body").inner_text()

        talk = phone.page.get_by_role("button", name="Hold to talk")
        talk.hover()
        phone.page.mouse.down()
        expect(phone.toast).to_contain_text("held for too long")
        expect(talk).to_have_attribute("aria-pressed", "false")


def test_tapped_face_or_drawn_seat_becomes_the_region(phone, taught):
    page = phone.page
    with Rig(profile=taught, crowded=True) as rig:
        phone.open(rig.url)
        phone.tap("2 faces: choose one")
        phone.tap("Face 2 from the left")
        left, _, width, _ = until(lambda: rig.controller.region)
        assert left < 480 < left + width and left > 160  # Each face has 320 pixels of the picture.

        box = page.locator("#scene").bounding_box()
        page.mouse.move(box["x"] + 6, box["y"] + 6)
        phone.avoid_double_tap()
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] + 20, steps=3)
        page.mouse.up()
        left, top, width, height = until(lambda: (r := rig.controller.region)[0] < 20 and r)
        assert (round((left + width) / 10), top + height) == (32, 240)
        expect(page.locator(".face.allowed")).to_have_accessible_name("Face 1 from the left")
        phone.tap("Read anyone")
        until(lambda: rig.controller.region is None)


def test_a_face_outside_the_seat_is_not_called_no_face(phone, taught):
    with Rig(profile=taught) as rig:
        rig.controller.send(SetRegion(box=(0, 0, 40, 40)))
        phone.open(rig.url)
        expect(phone.state).to_have_text("Not in the seat")
        phone.tap("Change the seat")
        phone.tap("Read anyone")
        expect(phone.state).to_have_text("Ready")


def test_a_new_command_is_seen_while_the_history_is_scrolled(phone, taught):
    page, latest = phone.page, phone.page.locator("#latest")
    page.set_viewport_size({"width": 320, "height": 400})
    with Rig(profile=taught) as rig:
        phone.open(rig.url)
        for text in PHRASES * 2:
            rig.utter(text)
        expect(phone.earlier).to_have_count(5)
        page.evaluate("scrollTo(0, 10000)")
        expect(phone.said).not_to_be_in_viewport()
        expect(latest).to_be_hidden()
        rig.camera.say(PHRASES[1])
        expect(latest).to_have_text(PHRASES[1])
        phone.touch(latest)
        expect(phone.said).to_be_in_viewport()
        expect(latest).to_be_hidden()


def test_a_long_start_shows_its_progress(phone, taught):
    with Rig(profile=taught) as rig:
        phone.open(rig.url)
        bar, learner = (
            phone.page.get_by_label("Getting your phrases ready"),
            rig.controller.taught().named().learner,
        )
        expect(bar).to_be_hidden()
        learner.percent = 43
        expect(bar).to_be_visible()
        expect(bar).to_have_js_property("value", 43)
        learner.percent = None
        expect(bar).to_be_hidden()


@pytest.mark.parametrize("typed", ["pian", "n"])  # no phrase, and several
def test_an_enter_key_that_is_held_in_a_correction_teaches_nothing(phone, taught, typed):
    with Rig(profile=taught) as rig:
        phone.open(rig.url)
        rig.utter(PHRASES[0])
        phone.tap("Wrong? Correct it")
        phone.fill("Search, or type a new phrase", typed)
        for _ in range(3):
            phone.page.keyboard.down("Enter")
        phone.page.keyboard.up("Enter")
        phone.round_trip()
    assert (takes(taught), len(taught.takes())) == (dict.fromkeys(PHRASES, 3), 9)
