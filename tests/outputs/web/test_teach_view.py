"""Teaching and keeping phrases, patterns and profiles on the page."""

import shutil
import threading

from playwright.sync_api import expect

from lipedge.control.commands import SetContext
from lipedge.control.controller import Controller
from lipedge.profiles import Profile, apply_set, list_profiles, profile_path, rows
from lipedge.profiles.command_set import parse_set
from lipedge.recognisers.phrases import reading
from tests.outputs.web.phone import takes
from tests.rig import PHRASES, Rig
from tests.waiting import PATIENCE, until


def test_phrases_are_grouped_searched_and_never_added_twice(phone, taught):
    page, titles = phone.page, phone.page.locator("#phrases h3")
    with Rig(profile=taught) as rig:
        phone.open(rig.url + "#teach")
        phone.add_phrases("打开车窗。", "打开车窗")
        expect(phone.toast).to_have_text("You have “打开车窗。” already.")
        phone.tap("Just add")
        assert len(taught.phrases()) == 4

        phone.tap("Edit", within=phone.card("打开车窗。"))
        phone.fill("Group", "Café")
        phone.fill("Intent", "window.open")
        phone.enter("Payload, in JSON", "{side: left}")
        expect(phone.notice).to_contain_text("not JSON")
        assert taught.phrase("打开车窗").group is None
        phone.enter("Payload, in JSON", "{“side”: “left”}")
        expect(phone.card("打开车窗。")).to_contain_text("window.open")
        assert taught.phrase("打开车窗").payload == {"side": "left"}

        phone.add_phrases()
        phone.tap("Bedside", "radio")
        offered = page.locator("#starter-phrases bdi").all_inner_texts()
        phone.tap("Select all")
        phone.tap("Select none")
        expect(page.locator("#add-only")).to_be_disabled()
        phone.tap("Select all")
        phone.tap(offered[0], "checkbox")
        phone.tap("Just add")
        phone.tap(f"Bedside {len(offered) - 1}")
        expect(titles).to_have_text(offered[1:])
        phone.fill("Search phrases", "cafe")
        expect(titles).to_have_text(["打开车窗。"])
        phone.fill("Search phrases", "WINDOW the op")
        expect(titles).to_have_text([PHRASES[1]])

        phone.tap("Settings")
        page.get_by_label("Wake phrase").select_option(PHRASES[2])
        page.get_by_label("Sensitivity").fill("0.7")
        until(lambda: (rig.controller.wake, rig.controller.sensitivity) == (PHRASES[2], 0.7))
        expect(page.locator("#hint")).to_contain_text(f"Say “{PHRASES[2]}” first")


def test_profile_is_exported_imported_renamed_and_deleted(phone, taught, tmp_path):
    page, person = phone.page, phone.page.locator("#person")
    (folder := tmp_path / "downloads").mkdir()

    def import_file(path, name):
        page.locator("#import-file").set_input_files(path)
        phone.enter("Name to import as", name)

    with Rig(profile=taught) as rig:
        phone.open(rig.url)
        phone.tap("Profile: anna")
        phone.tap("Manage anna")
        with page.expect_download() as download:
            phone.tap("Export", "link")
        download.value.save_as(exported := folder / download.value.suggested_filename)
        assert exported.name == "anna.lipedge"
        phone.enter("Profile's name", "Zoë")
        expect(person).to_have_text("Zoë")
        assert rig.utter(PHRASES[0]).profile == "Zoë"

        (folder / "cut.lipedge").write_bytes(exported.read_bytes()[:5000])
        import_file(folder / "cut.lipedge", "cut")
        expect(phone.notice).to_contain_text("hat file")
        for file in ("Dr. Lee.lipedge", "Dr. Lee (2).lipedge", "Dr.Lee.lipedge.bin"):
            page.locator("#import-file").set_input_files(shutil.copy(exported, folder / file))
            expect(page.get_by_label("Name to import as")).to_have_value("Dr. Lee")
            phone.fill("Name to import as", "")
        import_file(exported, "zoë")
        expect(phone.notice).to_contain_text("already")
        phone.enter("Name to import as", "ben")
        phone.tap("Use it")
        expect(person).to_have_text("ben")
        assert takes(Profile.open("ben")) == dict.fromkeys(PHRASES, 3)

        phone.tap("Profile: ben")
        phone.tap("Manage Zoë")
        phone.tap("Delete the profile")
        phone.tap("Delete it")
        until(lambda: list_profiles() == ["ben"])


def test_an_imported_profiles_damaged_take_is_named_and_can_be_deleted(phone, taught, tmp_path):
    part = rows.pack(taught.crops(4))[2000:2016]
    (file := tmp_path / "old.bin").write_bytes(taught.path.read_bytes().replace(part, bytes(16)))
    with Rig(profile=taught) as rig:
        phone.open(rig.url + "#teach")
        phone.page.locator("#import-file").set_input_files(file)
        phone.enter("Name to import as", "ben")
        expect(phone.toast).to_contain_text(f"Damaged, and left out: a recording of “{PHRASES[1]}”")
        phone.tap("Use it")
        warning = phone.page.get_by_text(f"A recording of “{PHRASES[1]}” is damaged")
        expect(warning).to_be_visible()
        phone.tap("Delete it")
        expect(warning).to_have_count(0)
    assert (Profile.open("ben").damaged_takes(), len(Profile.open("ben").takes())) == ({}, 8)


def test_several_people_are_read_under_their_names(phone, taught):
    ben = Profile.open(shutil.copy(taught.path, profile_path("ben")))
    ben.remove_phrase(PHRASES[0])
    taught.remove_phrase(PHRASES[1])
    with Rig(profile=taught) as rig:
        phone.open(rig.url)
        phone.tap("Profile: anna")
        phone.tap("Read ben", "checkbox")
        expect(phone.page.locator("#person")).to_have_text("anna, ben")
        phone.tap("Close")
        until(lambda: not rig.controller.status.learning)
        for text, name in zip(PHRASES, ("anna", "ben"), strict=False):
            rig.camera.say(text)
            expect(phone.said).to_have_text(text)
            expect(phone.page.locator("#stage .tag")).to_have_text(name)


def test_new_phrases_opposite_is_offered_as_not_a_command(phone, taught):
    text = PHRASES[1]
    taught.remove_take([take.id for take in taught.takes() if take.text == text][-1])
    with Rig(profile=taught) as rig:
        phone.open(rig.url + "#teach")
        phone.tap("Record", within=phone.card(text))
        phone.tap("Hold a button", "radio")
        phone.hold("Hold to record", "Say it now", rig.camera, text)
        expect(phone.toast).to_contain_text("“close the window”")
        phone.tap("Record it")
        phone.hold("Hold to record", "Say it now", rig.camera, "close the window")
        until(lambda: [take for take in taught.takes() if take.text is None])
        expect(phone.state).to_have_text("Ready")
        until(lambda: not rig.controller.status.learning)
        assert rig.utter("close the window").text is None


def test_recorder_shows_the_newest_problem_and_waits_for_a_lost_camera(phone, taught):
    page, hint = phone.page, phone.page.locator("#recorder-hint")
    with Rig(profile=taught) as rig:
        phone.open(rig.url + "#teach")
        phone.tap("Record", within=phone.card(PHRASES[0]))
        phone.tap("Hold a button", "radio")
        phone.hold("Hold to record", "Say it now", rig.camera, "")
        expect(hint).to_contain_text("move")
        rig.camera.light = 0
        expect(hint).to_contain_text("too dark")
        rig.camera.light = 1
        phone.tap("Countdown", "radio")
        phone.tap("Start")
        expect(page.locator("#recorder")).to_have_attribute("data-phase", "counting")
        rig.camera.unplugged = True
        expect(hint).to_contain_text("Camera lost")
        expect(page.locator("#record-start")).to_be_disabled()
        expect(page.locator("#cue")).to_be_empty()
        assert takes(taught) == dict.fromkeys(PHRASES, 3)


def test_pattern_is_made_of_taught_parts_and_tried(phone, taught):
    page, pattern = phone.page, f"{PHRASES[1]} {{choice}}"
    with Rig(profile=taught) as rig:
        phone.open(rig.url + "#patterns")
        phone.enter("New pattern", pattern.replace("choice", "chioce"))
        phone.tap("No, only in patterns")
        phone.tap("Edit the slot")
        phone.enter("Slot's name, in every pattern", "choice")
        expect(page.locator(".pattern")).to_contain_text("Add values for {choice}")
        for text, value in ((PHRASES[0], ""), (PHRASES[2], "20")):
            phone.tap("Add a value")
            phone.fill("What you say", text)
            phone.enter("What programs get, if not the words", value)
            phone.tap("Yes, also when said alone")
            expect(page.locator(".slot")).to_contain_text(text)
        phone.tap("Edit the pattern")
        phone.enter("Pattern's intent", "window.open")
        expect(page.locator(".pattern")).to_contain_text("window.open · Ready")

        phone.tap("Try your patterns", "link")
        said = rig.utter(f"{PHRASES[1]} {PHRASES[2]}")
        assert (said.intent, said.slots) == ("window.open", {"choice": 20})
        expect(phone.said).to_have_text(said.text)
        expect(page.locator("#stage .tag")).to_have_text("choice: 20")
        rig.camera.say(PHRASES[1])
        expect(phone.said).to_have_text("Which choice?")

        before = taught.contents()
        phone.tap("Patterns", "link")
        phone.tap("Edit the pattern")
        phone.tap("Delete the pattern")
        expect(phone.toast).to_contain_text(f"“{PHRASES[1]}” is a command again")
        assert [phrase.command for phrase in taught.phrases()] == [True] * 3
        phone.tap("Undo")
        expect(page.locator(".pattern")).to_contain_text("window.open · Ready")
        assert taught.contents() == before


def test_a_phrase_said_differently_keeps_its_old_takes_until_the_new_are_saved(phone, taught):
    page, twin, wording = phone.page, "call hope", "ring my friend hope"
    for take in taught.takes()[:2]:
        taught.add_take(twin, taught.crops(take.id), rate=take.rate, tracked=take.tracked)
    taught.set_intent(twin, "phone.call")
    before = taught.contents()
    with Rig(profile=taught) as rig:
        phone.open(rig.url + "#teach")
        phone.touch(page.locator("#review-summary"))
        phone.tap(f"Say “{twin}” differently")
        phone.enter("What you will say", wording)
        phone.tap("Start")
        for number in (1, 2, 3):
            expect(page.locator("#recorder-count")).to_have_text(f"Recording {number} of 3")
            assert taught.contents() == before
            phone.follow_cue(rig.camera, f"Recording {number} of 3")
        expect(phone.card(wording)).to_contain_text("3 recordings · phone.call")
        expect(page.locator("#warnings")).not_to_contain_text("look alike")
        assert takes(taught) == dict.fromkeys([*PHRASES, wording], 3)
        phone.tap("Undo")
        expect(phone.card(twin)).to_be_visible()
        assert taught.contents() == before


def test_a_list_goes_on_after_a_failed_take_and_the_last_one_can_be_redone(open_phone, taught):
    phone, other = open_phone(), open_phone()
    page, texts = phone.page, ["good morning", "thank you"]
    taught.add_phrases(texts)
    with Rig(profile=taught) as rig:
        phone.open(rig.url + "#teach")
        other.open(rig.url)
        phone.tap("Record 2 phrases")
        phone.note_texts("#recorder-hint")
        phone.tap("Start")
        expect(other.page.locator("#hint")).to_contain_text("Another page is recording")
        page.wait_for_function("() => [...shown].join().includes('No speech was seen')")
        phone.follow_cue(rig.camera, "Phrase 1 of 2 · Round 1 of 3")
        phone.tap("Redo")
        expect(page.locator("#recorder-title")).to_have_text(texts[0])
        assert takes(taught)[texts[0]] == 0
        phone.tap("Skip")
        phone.follow_cue(rig.camera, "Phrase 2 of 2 · Round 1 of 3")
        until(lambda: [takes(taught)[text] for text in texts] == [0, 1])


def test_news_from_the_device_does_not_take_a_button_from_under_a_finger(phone, taught):
    page = phone.page
    page.clock.install()
    with Rig(profile=taught) as rig:
        phone.open(rig.url + "#teach")
        card = phone.card(PHRASES[0])
        expect(card).to_contain_text("Understood")
        card.get_by_role("button", name="Record").hover()
        page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 1)  # However slow this machine is.
        page.mouse.down()
        with page.expect_websocket() as opened:  # a second page, which tells when the news is out
            page.evaluate("new WebSocket(`ws://${location.host}/page`)")
        with opened.value.expect_event("framereceived", lambda text: "window.open" in text):
            taught.set_intent(PHRASES[0], "window.open")
        page.mouse.up()
        page.clock.resume()
        expect(phone.state).to_have_text("Teaching")


def test_rehearsal_is_not_obeyed_through_a_reconnect(phone, taught):
    sockets = []
    phone.page.route_web_socket(
        "**/page?*", lambda way: sockets.append((way, way.connect_to_server()))
    )
    with Rig(profile=taught) as rig:
        phone.open(rig.url + "#teach")
        phone.tap("Record", within=phone.card(PHRASES[0]))
        expect(phone.state).to_have_text("Teaching")
        for end in sockets[0]:
            end.close()
        until(rig.camera.say(PHRASES[0]))
        until(lambda: phone.page.title() and len(sockets) > 1)
        expect(phone.state).to_have_text("Teaching")
        until(rig.camera.say(PHRASES[0]))
        phone.tap("Close")
        expect(phone.state).to_have_text("Ready")
        assert rig.utterances() == []


def test_near_misses_bring_an_offer_to_top_up(phone, taught, monkeypatch):
    with Rig(profile=taught) as rig:
        # Every reading is a near miss.
        monkeypatch.setattr(reading, "limit_of", lambda _: (0.3, "low_confidence"))
        phone.open(rig.url)
        for _ in range(3):
            rig.utter(PHRASES[2])
        expect(phone.page.locator("#top-up")).to_contain_text(PHRASES[2])
        assert takes(taught) == dict.fromkeys(PHRASES, 3)
        phone.tap("Record")
        phone.tap("Hold a button", "radio")
        phone.hold("Hold to record", "Say it now", rig.camera, PHRASES[2])
        until(lambda: takes(taught)[PHRASES[2]] == 4)
        expect(phone.page.locator("#top-up")).to_be_hidden()


def test_a_command_sets_missing_parts_are_recorded_and_its_contexts_chosen(phone, taught):
    page, context = phone.page, phone.page.get_by_label("Context")
    taught.add_phrase("left the set")
    commands = f"""commands = [
        {{ say = "{PHRASES[0]}" }},
        {{ say = "{PHRASES[2]}", contexts = ["music"] }},
        {{ say = "(answer | pick up)", contexts = ["ringing"] }},
    ]"""
    with Rig(profile=taught) as rig:
        phone.open(rig.url)
        expect(context).to_be_hidden()
        apply_set("anna", parse_set(commands))
        expect(context.locator("option")).to_have_text(["None", "music", "ringing"])
        rig.camera.say(PHRASES[2])
        expect(page.locator(".why")).to_contain_text(f'"{PHRASES[2]}" is not active now')
        context.select_option("music")
        phone.round_trip()
        assert rig.utter(PHRASES[2]).text == PHRASES[2]
        rig.controller.send(SetContext(name="ringing"))
        expect(context).to_have_value("ringing")
        context.select_option("None")
        until(lambda: rig.controller.context is None)

        phone.tap("Teach", "link")
        expect(phone.card("left the set")).to_contain_text("not in use")
        phone.tap("Record 2 phrases")
        for phrase in taught.contents().missing():
            expect(page.locator("#recorder-title")).to_have_text(phrase.text)
            phone.tap("Skip")
        expect(page.locator("#recorder-count")).to_have_text("Phrase 1 of 2 · Round 2 of 3")


def test_a_shared_profile_is_ready_to_use_and_takes_go_to_ones_own(phone, taught):
    page, me = phone.page, Profile.open("me", create=True)
    taught.add_pattern("ring {name}")
    before = taught.contents()
    with Rig(profile=me, shared=taught) as rig:
        phone.open(rig.url)
        phone.touch(page.get_by_role("button", name="My voice"))
        expect(page.locator("#stage")).to_have_text("Mouth a phrase, or tap one below.")
        expect(page.locator("#board-phrases li")).to_contain_text(PHRASES)
        rig.camera.say(PHRASES[0])
        phone.tap("Wrong? Correct it")
        phone.tap(PHRASES[0], within=page.locator("#correct"))
        until(lambda: takes(me) == {PHRASES[0]: 1})

        phone.tap("Teach", "link")
        expect(page.locator("#record-missing")).to_have_text("Record 1 phrase")  # "ring"
        phone.tap("Record", within=phone.card(PHRASES[1]))
        phone.tap("Start")
        phone.follow_cue(rig.camera, "Recording 1 of 3")
        expect(page.locator("#recorder-count")).to_have_text("Recording 2 of 3")
        phone.close("#recorder")
        expect(phone.card(PHRASES[1])).to_contain_text("Taught by others, and 1 recording of yours")
        phone.tap("Edit", within=phone.card(PHRASES[1]))
        expect(page.locator("#edit-shared")).to_be_visible()
        expect(page.locator("#edit-form")).to_be_hidden()
        phone.close("#edit")
        phone.choose("Commands")
        phone.tap("Patterns", "link")
        expect(page.locator(".pattern")).to_contain_text("ring {name}")
        expect(page.get_by_role("button", name="Edit the pattern")).to_have_count(0)
    assert (takes(me), taught.contents()) == (dict.fromkeys(PHRASES[:2], 1), before)


def test_pause_does_not_wait_for_a_slow_forecast(phone, taught, monkeypatch):
    begun, allowed, review = threading.Event(), threading.Event(), Controller.review

    def slow(*arguments):
        begun.set()
        allowed.wait(2 * PATIENCE)
        return review(*arguments)

    monkeypatch.setattr(Controller, "review", slow)
    with Rig(profile=taught) as rig:
        phone.open(rig.url + "#teach")
        until(lambda: phone.page.title() and begun.is_set())
        phone.tap("Pause")
        expect(phone.state).to_have_text("Paused")
        taught.add_take("another", taught.crops(1)[::-1], rate=25, tracked=True)
        expect(phone.card("another")).to_be_visible()
        allowed.set()
        expect(phone.card("another")).to_contain_text("Understood")


def test_taps_on_a_disabled_button_hold_nothing_up(phone, taught):
    page = phone.page
    page.clock.install()
    with Rig(profile=taught) as rig:
        phone.open(rig.url + "#teach")
        phone.tap("Record", within=phone.card(PHRASES[0]))
        start, rig.camera.unplugged = page.locator("#record-start"), True
        expect(start).to_be_disabled()
        page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 1)
        start.tap(force=True)
        rig.camera.unplugged = False
        expect(start).to_be_enabled()
