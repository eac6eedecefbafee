"""Each line belongs to one person, on every screen."""

import shutil

import numpy as np
from playwright.sync_api import expect

from lipedge import LipReader
from lipedge.control.commands import UseProfiles
from lipedge.demo import DrawnSpeaker
from lipedge.demo.lesson import teach_drawn
from lipedge.profiles import Profile, delete_profile, list_profiles, profile_path
from tests.outputs.web.phone import takes
from tests.outputs.web.test_page_camera import running
from tests.rig import PHRASES, UNTAUGHT, Rig
from tests.waiting import until


def switch(rig, name):
    rig.controller.send(UseProfiles(names=name)).result()
    rig.controller.learn()


def test_a_renamed_profile_keeps_its_lines_and_a_deleted_ones_never_return(phone, taught):
    with Rig(profile=taught) as rig:
        phone.open(rig.url)
        rig.camera.say(PHRASES[0])
        expect(phone.said).to_have_text(PHRASES[0])  # Only the tab will remember this line.
    expect(phone.state).to_have_text("Reconnecting")
    with Rig(profile=taught, port=rig.port) as rig:
        expect(phone.state).to_have_text("Ready")
        expect(phone.earlier).to_have_text([PHRASES[0]])
        rig.camera.say(UNTAUGHT)
        phone.tap(f"Teach “{PHRASES[1]}”")
        phone.tap("Profile: anna")
        phone.tap("Manage anna")
        phone.enter("Profile's name", "Zoë")
        expect(phone.page.locator("#person")).to_have_text("Zoë")
        expect(phone.lines).to_have_text([PHRASES[1], PHRASES[0]])
        phone.tap("Change it")
        phone.tap("Undo the correction")
        until(lambda: takes(Profile.open("Zoë")) == dict.fromkeys(PHRASES, 3))
        assert list_profiles() == ["Zoë"]

        phone.tap("Profile: Zoë")
        phone.tap("Manage Zoë")
        phone.tap("Delete the profile")
        phone.tap("Delete it")
        phone.tap("Profile: default")
        phone.enter("New profile", "Zoë")
        expect(phone.page.locator("#open-add")).to_be_visible()  # It has gone to Teach.
        phone.page.reload()
        expect(phone.page.locator("#person")).to_have_text("Zoë")
        phone.round_trip()
        assert (phone.lines.count(), rig.controller.lines()) == (0, [])


def test_the_lines_of_a_profile_go_when_it_is_deleted_elsewhere(phone, taught):
    shutil.copy(taught.path, profile_path("ben"))
    with Rig(profile=taught) as rig:
        phone.open(rig.url)
        rig.utter(PHRASES[0])
        switch(rig, "ben")
        expect(phone.page.locator("#person")).to_have_text("ben")
        assert rig.controller.history.lines
        delete_profile("anna")
        until(lambda: not rig.controller.history.lines)


def test_clear_removes_this_profiles_lines_from_every_screen_and_no_others(open_phone, taught):
    phone, other, bare = open_phone(), open_phone(), open_phone()
    ben = Profile.open(shutil.copy(taught.path, profile_path("ben")))
    with Rig(profile=taught) as rig:
        for screen, path in ((phone, ""), (other, ""), (bare, "bare?clear=0")):
            screen.open(rig.url + path)
        rig.utter(PHRASES[0])
        switch(rig, "ben")
        rig.utter(PHRASES[1])
        expect(bare.page.locator("#text")).to_have_text(PHRASES[1])
        phone.tap("Wrong? Correct it")
        phone.tap(PHRASES[2], within=phone.page.locator("#correct"))
        expect(phone.toast).to_contain_text("Taught")
        other.tap("Clear")
        expect(bare.page.locator("#text")).to_have_text("")
        for screen in (phone, other):
            expect(screen.lines).to_have_count(0)
        phone.tap("Undo")
        expect(phone.toast).to_have_text("The correction is undone.")
        assert takes(ben) == takes(taught)

        switch(rig, "anna")
        expect(other.lines).to_have_text([PHRASES[0]])


def test_a_correction_offers_and_teaches_the_speakers_own_phrases(phone, taught):
    ben = Profile.open("ben", create=True)
    ben.add_phrase("only ben's")
    for take in taught.takes():  # Drawn faces look alike, so hers gets stripes of shade.
        crops = taught.crops(take.id)
        shaded = (crops * np.where(np.arange(crops.shape[2]) // 9 % 2, 1, 0.75)).astype(np.uint8)
        taught.add_take(take.text, shaded, rate=take.rate, tracked=take.tracked)
        taught.remove_take(take.id)
    with LipReader(profile=ben) as reader:
        teach_drawn(reader, DrawnSpeaker(seed=3), ["good morning", "thank you"])
    before, sheet = takes(taught), phone.page.locator("#correct")
    with Rig(profile=[taught, ben], seed=3) as rig:
        phone.open(rig.url)
        assert rig.utter(PHRASES[1]).profile == "anna"  # Only she has taught it.
        phone.touch(phone.page.locator(".tools .link"))
        phone.tap("only ben's", within=sheet)
        expect(phone.toast).to_have_text("Taught to ben as “only ben's”")
    assert (takes(ben)["only ben's"], takes(taught)) == (1, before)


def test_a_restart_follows_a_rename_and_does_not_create_the_old_name(phone, taught):
    def start(url, name):
        phone.open(url)
        phone.tap(f"Profile: {name}")

    with running() as (_, url):
        for old, new in (("default", "Mum"), ("Mum", "Zoë")):
            start(url, old)
            phone.tap(f"Manage {old}")
            phone.enter("Profile's name", new)
            expect(phone.page.locator("#person")).to_have_text(new)
        start(url, "Zoë")
        phone.tap("anna")
        choices = taught.path.parent / ".choices" / "choices.json"
        until(lambda: choices.exists() and "anna.lipedge" in choices.read_text(encoding="utf-8"))
    for options, name in [((), "anna"), (("--profile", "mum"), "Zoë")]:
        with running(*options) as (_, url):
            start(url, name)
        assert list_profiles() == ["anna", "Zoë"]
    with running("--forget-choices") as (_, url):
        start(url, "default")
