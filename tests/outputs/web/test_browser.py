import itertools
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect

from lipedge.core.reasons import explain
from lipedge.profiles import Profile, list_profiles
from tests.outputs.web.phone import takes
from tests.rig import PHRASES, UNTAUGHT, Rig
from tests.waiting import until

SEARCH = "Search, or type a new phrase"
MARKUP = "<img src=x onerror=boom()>"


def test_a_newcomer_teaches_commands_in_rounds_with_no_tap_between_takes(phone, tmp_path):
    page, profile = phone.page, Profile.open(tmp_path / "new.lipedge", create=True)
    texts = PHRASES[:2]
    with Rig(profile=profile) as rig:
        phone.open(rig.url)
        assert phone.shows_a_mouth("#mouth")
        phone.touch(page.get_by_role("button", name="Commands"))
        phone.enter("New phrase", texts[0])
        expect(page.locator("#own-phrases")).to_have_text(texts[0])
        phone.fill("New phrase", texts[1])  # It counts without Enter too.
        phone.tap("Record 2 phrases")
        expect(phone.state).to_have_text("Teaching")  # so that a rehearsal is not obeyed
        phone.tap("Start")
        for round_, place in itertools.product((1, 2, 3), (1, 2)):
            phone.follow_cue(rig.camera, f"Phrase {place} of 2 · Round {round_} of 3")
            if (round_, place) == (1, 2):
                expect(page.locator("#recorder-title")).to_have_text("Ready to use")
                assert takes(profile) == dict.fromkeys(texts, 1)
        expect(page.locator("#recorder")).to_be_hidden()
        assert takes(profile) == dict.fromkeys(texts, 3)
        assert rig.utterances() == []  # Teaching a command must not give it.

        expect(phone.state).to_have_text("Ready")
        rig.controller.learn()  # The test speaks faster than a live reader learns.
        for text in texts:
            rig.camera.say(text)
            expect(phone.said).to_have_text(text)
        expect(phone.lines).to_have_text(texts[::-1])
        expect(page.get_by_role("log")).to_contain_text(texts[-1])
        assert page.evaluate("spoken") == []


def test_correcting_teaches_the_take_and_can_be_undone(phone, taught):
    page, before = phone.page, takes(taught)
    with Rig(profile=taught) as rig:
        phone.open(rig.url)
        rig.camera.say(UNTAUGHT)
        expect(phone.state).to_have_text("Not sure")
        expect(page.locator(".guess")).to_have_count(3)
        explanation = explain(rig.utterances()[-1])
        expect(page.locator(".why")).to_have_text(" ".join(explanation))

        phone.tap(f"Teach “{PHRASES[1]}”")
        expect(phone.said).to_have_text(PHRASES[1])
        assert takes(taught) == before | {PHRASES[1]: 4}
        phone.tap("Undo")
        expect(phone.said).to_have_text("Not sure")
        assert takes(taught) == before

        phone.tap("Something else")
        phone.enter(SEARCH, "song")
        expect(phone.said).to_have_text(PHRASES[2])
        assert takes(taught) == before | {PHRASES[2]: 4}

        phone.tap("Change it")
        phone.enter(SEARCH, "e")  # several phrases
        expect(page.locator("#correct-options button").first).to_be_focused()
        phone.enter(SEARCH, MARKUP)  # none
        expect(page.get_by_label(SEARCH)).to_be_focused()
        assert takes(taught) == before | {PHRASES[2]: 4}
        phone.tap(f"Add “{MARKUP}” as a new phrase")
        expect(phone.said).to_have_text(MARKUP)
        assert takes(taught) == before | {MARKUP: 1}
        rig.controller.learn()  # The test speaks faster than a live reader learns.
        assert rig.utter(UNTAUGHT).best == MARKUP

        phone.touch(page.locator("#history").get_by_role("button"))
        phone.tap("Undo the correction")
        expect(phone.toast).to_have_text("The correction is undone.")
        expect(page.locator("#history .texts")).to_have_text("Not sure")
        assert takes(taught) == before
        assert page.locator("img[src=x]").count() == 0


def test_no_line_is_lost_or_repeated_across_a_restart(phone, taught):
    page, token = phone.page, "the-token-in-the-qr-code"
    reachable = [True]
    page.route_web_socket(
        re.compile(r"/page\?"), lambda way: way.connect_to_server() if reachable else way.close()
    )
    with Rig(profile=taught, token=token) as rig:
        phone.open(rig.url)
        assert token not in page.url
        phone.tap("Settings")
        phone.tap("Speak aloud", "switch")
        phone.tap("Close")
        rig.camera.say(PHRASES[0])
        expect(phone.said).to_have_text(PHRASES[0])
    expect(phone.state).to_have_text("Reconnecting")

    reachable.clear()
    with Rig(profile=taught, token=token, port=rig.port, seed=1) as rig:
        rig.utter(PHRASES[1])
        expect(phone.state).to_have_text("Reconnecting")
        reachable.append(True)
        expect(phone.earlier).to_have_text([PHRASES[1], PHRASES[0]])
        expect(phone.said).to_have_count(0)  # Neither is news.
        rig.camera.say(PHRASES[0])
        lines = [PHRASES[0], PHRASES[1], PHRASES[0]]
        expect(phone.lines).to_have_text(lines)
        assert page.evaluate("spoken") == ["Local: lipedge", *[f"Local: {PHRASES[0]}"] * 2]

        page.reload()
        expect(phone.state).to_have_text("Ready")
        expect(phone.lines).to_have_text(lines)
        assert page.evaluate("spoken") == []


def test_takes_are_replayed_and_deleted_and_twins_are_shown(phone, taught):
    page, twin = phone.page, "call hope"
    for take in taught.takes()[:2]:
        taught.add_take(twin, taught.crops(take.id), rate=take.rate, tracked=take.tracked)
    with Rig(profile=taught) as rig:
        phone.open(rig.url + "#teach")
        expect(phone.card(twin)).to_contain_text(f"May be taken for “{PHRASES[0]}”")
        expect(phone.card(PHRASES[2])).to_contain_text(re.compile(r"Understood \d+% now, \d+% an"))
        expect(phone.card(PHRASES[2])).not_to_contain_text("May be taken")
        forecast = rig.reader.review().forecast
        now, later = (5 * int(20 * share + 0.5) for share in (forecast.now, forecast.another_day))
        expect(page.locator("#review-summary")).to_contain_text(f"{now}% now, {later}% another")

        phone.tap("Edit", within=phone.card(PHRASES[2]))
        phone.fill("Intent", "media.next")
        phone.tap("Play recording 2")
        assert phone.shows_a_mouth("#replay-mouth")
        phone.tap("Delete this recording")
        expect(page.locator("#edit .take")).to_have_count(2)
        phone.tap("Undo")
        expect(page.locator("#edit .take")).to_have_count(3)
        phone.tap("Save")
        expect(phone.card(PHRASES[2])).to_contain_text("media.next")

        before = taught.contents()
        phone.tap("Edit", within=phone.card(PHRASES[2]))
        phone.tap("Delete the phrase")
        expect(phone.card(PHRASES[2])).to_have_count(0)
        phone.tap("Undo")
        expect(phone.card(PHRASES[2])).to_contain_text("media.next")
        assert taught.contents() == before

        phone.tap("Edit", within=phone.card(twin))
        phone.enter("Spelling", PHRASES[1])
        phone.tap("No, only change the text")
        expect(phone.notice).to_contain_text("already")
        phone.enter("Spelling", "w" * 200)
        phone.tap("No, only change the text")
        expect(phone.card("w" * 200)).to_be_visible()
        assert not phone.overflows()


def test_push_to_talk_pause_and_a_second_person(phone, taught):
    with Rig(profile=taught) as rig:
        phone.open(rig.url)
        phone.choose("Push to talk")
        expect(phone.state).to_have_text("Waiting")
        until(rig.camera.say(PHRASES[0]))
        phone.hold("Hold to talk", "Ready", rig.camera, PHRASES[1])
        expect(phone.lines).to_have_text([PHRASES[1]])
        phone.tap("Pause")
        expect(phone.state).to_have_text("Paused")
        phone.tap("Resume")
        expect(phone.state).to_have_text("Waiting")
        phone.choose("Hands-free")
        expect(phone.state).to_have_text("Ready")

        phone.tap("Profile: anna")
        phone.fill("New profile", name := "O\u2019Brien")
        created = partial(expect(phone.page.locator("#person")).to_have_text, name)
        phone.double_tap(phone.page.get_by_role("button", name="Create"), created)
        expect(phone.page.locator("#open-add")).to_be_visible()
        assert (rig.reader.profile.name, list_profiles()) == (name, ["anna", name])
        assert not phone.toast.is_visible()
        phone.tap("Read", "link")
        expect(phone.lines).to_have_count(0)  # They are anna's.

        phone.tap(f"Profile: {name}")
        phone.tap("anna")
        expect(phone.lines).to_have_text([PHRASES[1]])


def test_trouble_is_shown_and_settings_are_kept(phone, taught):
    page = phone.page
    with Rig(profile=taught) as rig:
        phone.open(rig.url)
        rig.utter(PHRASES[1])
        rig.camera.light = 0
        expect(phone.state).to_have_text("No face")
        expect(page.locator("#hint")).to_contain_text("too dark")
        rig.camera.unplugged = True
        expect(phone.state).to_have_text("Camera lost")
        expect(page.get_by_role("log")).to_contain_text("Camera lost")

        phone.tap("Settings")
        page.get_by_label("Text size").fill("2")
        phone.tap("Dark", "radio")
        page.reload()
        expect(phone.state).to_have_text("Camera lost")
        rig.camera.light, rig.camera.unplugged = 1, False
        expect(phone.state).to_have_text("Ready")
        rig.camera.say(PHRASES[2])
        expect(phone.said).to_have_css("font-size", "88px")
        expect(page.locator("html")).to_have_css("color-scheme", "dark")
        assert not phone.overflows()


def test_another_site_in_the_same_browser_gets_nothing(phone, taught, tmp_path):
    (tmp_path / "index.html").write_text("<title>another site</title>")
    other_site = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    opens = """url => new Promise((resolve) => Object.assign(new WebSocket(url), {
        onopen: () => resolve(true), onerror: () => resolve(false)}))"""
    with Rig(profile=taught, token="the-token-in-the-qr-code") as rig:
        sockets = [f"ws://127.0.0.1:{rig.port}/{path}" for path in ("events", "page", "preview")]
        phone.open(rig.url)  # The browser has the cookie from here on.
        assert all(phone.page.evaluate(opens, url) for url in sockets)
        other = ThreadingHTTPServer(("127.0.0.1", 0), other_site)
        threading.Thread(target=other.serve_forever).start()
        try:
            phone.page.goto(f"http://127.0.0.1:{other.server_port}/")
            assert not any(phone.page.evaluate(opens, url) for url in sockets)
        finally:
            other.shutdown()
