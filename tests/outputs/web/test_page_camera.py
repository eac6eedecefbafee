"""`lipedge run browser`, with Chromium's stand-in camera playing a real clip."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect
from starlette.responses import FileResponse
from starlette.routing import Route

from lipedge.outputs.web.address import Address
from lipedge.outputs.web.server import STATIC, Server
from tests.browser import chromium, stand_in_camera, write_camera_file
from tests.footage import pictures
from tests.waiting import until

# Offers 30 frames a second for a minute, on a link that carries `most` bits a second.
SIMULATE_LINK = """async (most) => {
  const flow = new (await import("/static/js/camera/flow.js")).Flow();
  const arrivals = [];
  let [free, longest, sent] = [0, 0, 0];
  for (let now = 0; now < 60000; now += 1000 / 30) {
    while (arrivals[0] <= now) flow.acknowledged(arrivals.shift());
    if (!flow.allows(now)) continue;
    flow.sent(now);
    free = Math.max(free, now) + (1000 * flow.bitrate) / 30 / most;
    arrivals.push(free + 20);
    if (now > 30000) [longest, sent] = [Math.max(longest, free - now), sent + 1];
  }
  return { longest, rate: sent / 30, slow: flow.slow };
}"""


@pytest.fixture(scope="module")
def browser(clip, tmp_path_factory):
    frames = pictures(clip.path)
    camera = tmp_path_factory.mktemp("camera") / "camera.y4m"
    write_camera_file(camera, frames + frames[-1:] * 10)
    with chromium(*stand_in_camera(camera, allowed=False)) as browser:
        yield browser


@contextmanager
def running(*options):
    command = [sys.executable, "-m", "lipedge", "run", "browser", "--port", "0", "--json", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, **pipes) as device:
        try:
            found = (re.search(r"http://127\S+", line) for line in device.stderr)
            yield device, next(filter(None, found))[0]
        finally:
            device.terminate()


def test_phone_is_the_camera_over_https_and_each_trouble_gets_plain_words(open_phone, clip):
    with running("--model", "grid", "--lan") as (device, plain):
        url = plain.replace("http:", "https:")
        first, second = (open_phone(ignore_https_errors=True) for _ in range(2))
        first.open(url)
        expect(first.state).to_have_text("No camera")
        first.tap("Use this camera")
        expect(first.page.locator("#camera")).to_contain_text("not allowed to use the camera")

        for phone in (first, second):
            phone.page.context.grant_permissions(["camera"])
        second.page.add_init_script("delete window.VideoEncoder")  # It falls back on JPEG.
        second.open(url.replace("/?", "/bare?"))
        first.note_texts("#stage"), second.note_texts("#text")
        first.tap("Use this camera")
        expect(second.page.locator("#text")).to_have_text(clip.text)
        assert any(json.loads(line).get("text") == clip.text for line in device.stdout)
        first.page.wait_for_function("(text) => [...shown].join().includes(text)", arg=clip.text)
        assert "…" in first.page.evaluate("[...shown].join()")  # the words so far
        guesses = [text for text in second.page.evaluate("[...shown]") if text != "Not sure"]
        assert all(len(text.split()) in (0, 6) for text in guesses)  # /bare shows none

        second.open(url)
        second.tap("Use this camera instead")
        expect(first.page.locator("#camera")).to_contain_text("Another phone or tab is the camera")
        assert first.shows_a_mouth("#mouth")

        second.set_hidden(True)
        expect(first.page.locator("#hint")).to_contain_text("hidden, closed or on a locked screen")
        assert second.page.locator("#camera .self").evaluate("(video) => video.srcObject") is None
        second.set_hidden(False)
        expect(first.state).to_have_text(re.compile("Ready|Speaking"))
        second.tap("Stop this camera")
        expect(first.page.locator("#hint")).to_contain_text("No camera is on")
        expect(first.page.locator("#camera")).not_to_contain_text("Another phone")


# The browser gives the camera only when the test says so.
SLOW_CAMERA = """
const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (wish) => {
  const stream = (window.stream = await open(wish));
  await new Promise((resolve) => (window.giveCamera = resolve));
  return stream;
};
"""


def test_camera_is_released_if_the_tab_is_hidden_while_it_starts(phone):
    phone.page.context.grant_permissions(["camera"])
    phone.page.add_init_script(SLOW_CAMERA)
    with running("--model", "grid") as (_, url):
        phone.open(url)
        phone.tap("Use this camera")
        until(lambda: phone.page.evaluate("'giveCamera' in window"))
        phone.set_hidden(True)
        phone.page.evaluate("giveCamera()")
        assert phone.page.evaluate("stream.getTracks()[0].readyState") == "ended"


BROKEN_ENCODERS = [
    "VideoEncoder.isConfigSupported = () => { throw new TypeError(); }",
    "VideoEncoder.isConfigSupported = () => Promise.reject(new TypeError())",
    "VideoEncoder.prototype.configure = () => { throw new TypeError(); }",
]
# Chromium's stand-in camera cannot be interrupted, so this does to its track what iOS would.
SET_MUTED = """(muted) => {
  const video = document.querySelector("video.capture");
  const [track] = video.srcObject.getVideoTracks();
  Object.defineProperty(track, "muted", { value: muted, configurable: true });
  if (muted) video.pause();
  track.dispatchEvent(new Event(muted ? "mute" : "unmute"));
}"""


def test_camera_survives_a_broken_encoder_and_an_interruption(open_phone):
    reading = re.compile("Ready|Speaking")
    with running("--model", "grid") as (_, url):
        for fault in BROKEN_ENCODERS:
            phone = open_phone()
            phone.page.context.grant_permissions(["camera"])
            phone.page.add_init_script(fault)
            phone.open(url)
            expect(phone.state).to_have_text("No camera")
            phone.tap("Use this camera")
            expect(phone.state).to_have_text(reading)
            phone.page.evaluate(SET_MUTED, True)
            expect(phone.page.locator("#camera")).to_contain_text("It goes on by itself")
            expect(phone.page.locator("#hint")).to_contain_text("paused the camera of the phone")
            phone.page.evaluate(SET_MUTED, False)
            expect(phone.state).to_have_text(reading)
            phone.tap("Stop this camera")


def test_slow_link_gets_fewer_bits_and_then_fewer_frames_but_no_queue(phone):
    with Server([], Address(port=0)) as server:
        phone.page.goto(f"{server.urls[0]}static/trust.html")
        modest, poor = (phone.page.evaluate(SIMULATE_LINK, most) for most in (400e3, 60e3))
    assert (modest["rate"] > 29, modest["slow"]) == (True, False)
    assert poor["rate"] < 16
    assert max(modest["longest"], poor["longest"]) < 1500  # ms


def test_browser_that_refuses_sockets_is_shown_how_to_trust_the_device(open_phone):
    phone = open_phone(ignore_https_errors=True)
    phone.page.route_web_socket("**/page?*", lambda socket: socket.close())  # as an iPhone does
    index = Route("/", lambda _: FileResponse(STATIC / "index.html"))
    with Server([index], Address(port=0, lan=True)) as server:
        phone.page.goto(server.urls[-1].replace("http:", "https:"))
        phone.tap("Show me what to do", "link")
        expect(phone.page.get_by_text("Certificate Trust Settings")).to_be_visible()
        assert phone.page.request.get(urljoin(phone.page.url, "/lipedge.crt")).body() == (
            server.tls.authority
        )


def test_run_without_a_camera_offers_the_browser(cli):
    done = cli("run", "97", "--model", "grid", stdin=subprocess.DEVNULL)
    assert (done.returncode, "`lipedge run browser`" in done.stderr) == (1, True)
