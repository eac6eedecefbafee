import fcntl
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest
from websockets.sync.client import connect

from lipedge.cli.serving import announce
from lipedge.outputs.web import server
from lipedge.outputs.web.address import Address
from lipedge.profiles import Profile, list_profiles
from tests.drawn import Played
from tests.footage import write_video
from tests.mosquitto import broker  # noqa: F401
from tests.waiting import PATIENCE

WALL = np.full((48, 64, 3), 128, np.uint8)


class NetworkCamera(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        jpeg = cv2.imencode(".jpg", WALL)[1].tobytes()
        head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
        with suppress(OSError):
            while True:
                self.wfile.write(head.encode() + jpeg + b"\r\n")
                time.sleep(0.04)
        self.server.released.set()


@pytest.fixture
def camera():
    with ThreadingHTTPServer(("127.0.0.1", 0), NetworkCamera) as camera:
        camera.released = threading.Event()
        threading.Thread(target=camera.serve_forever).start()
        yield camera
        camera.shutdown()


@contextmanager
def running(*arguments, out=subprocess.PIPE):
    with subprocess.Popen(
        [sys.executable, "-m", "lipedge", "run", *arguments],
        stdout=out,
        stderr=subprocess.PIPE,
        text=True,
        # A shell starts background jobs with SIGINT ignored, and children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_first_run_with_a_camera_serves_the_page_and_keeps_what_is_taught(camera, stop):
    url = f"http://me:hunter2@127.0.0.1:{camera.server_port}/"
    with running(url, "--mouth", "full", "--json") as process:
        told = next(line for line in process.stderr if "The page is at http://127.0.0.1:" in line)
        with connect(told.split()[-1].replace("http", "ws") + "page", proxy=None) as page:
            book = {"profile": "default", "texts": ["call home"], "group": None}
            page.send(json.dumps({"do": "add_phrases", **book}))
            while json.loads(page.recv(PATIENCE))["type"] != "reply":
                pass
            process.send_signal(stop)
            assert process.wait(PATIENCE) == 0
        printed, logged = process.stdout.read(), process.stderr.read()
    assert all("type" in json.loads(line) for line in printed.splitlines())
    assert "Teach some on the page" in logged
    assert not re.search("hunter2|Traceback", logged)
    assert camera.released.wait(PATIENCE)
    assert [phrase.text for phrase in Profile.open("default").phrases()] == ["call home"]


def test_a_file_needs_a_profile_that_knows_something(cli, tmp_path):
    video = write_video(tmp_path / "a.mp4", [WALL] * 5)
    done = cli("run", video)
    assert (done.returncode, list_profiles()) == (1, [])
    assert "no profile is named 'default'" in done.stderr
    Profile.open("default", create=True).add_phrase("call home")
    done = cli("run", video)
    assert done.returncode == 1
    assert "has no phrase with a take" in done.stderr


def test_qr_code_holds_the_address_and_the_token(monkeypatch, capsys):
    monkeypatch.setattr(server, "lan_addresses", lambda: ["192.0.2.7"])
    with server.Server([], Address(0, lan=True, token="the-token-in-the-qr-code")) as serving:
        announce(serving, Played([]))
    printed = capsys.readouterr().err.splitlines()
    halves = [[" ▀▄█".index(sign) for sign in line] for line in printed if set(line) <= set(" ▀▄█")]
    dark = np.stack([np.array(halves) & 1, np.array(halves) >> 1], 1).reshape(2 * len(halves), -1)
    picture = np.kron(1 - dark, np.full((8, 8), 255)).astype(np.uint8)
    scanned = cv2.QRCodeDetector().detectAndDecode(picture)[0]
    assert scanned == f"https://192.0.2.7:{serving.port}/?token=the-token-in-the-qr-code"
    assert f"The page is at {scanned}" in printed


def test_a_choice_over_mqtt_outlasts_a_restart_though_nothing_reads_stdout(camera, broker):  # noqa: F811
    status = broker.start().watch("lipedge/car/events/state")
    url = f"http://127.0.0.1:{camera.server_port}/"
    arguments = url, "--model", "grid", "--mouth", "full", "--json", "--no-serve"
    arguments += "--mqtt", broker.url, "--name", "car"
    reading, writing = os.pipe()
    fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 4096)
    os.write(writing, b"\n" * 4096)

    def until_state(state):
        while json.loads(status.next().payload).get("state") != state:
            pass

    with (
        os.fdopen(reading),
        os.fdopen(writing, "w") as full,
        running(*arguments, out=full) as first,
    ):
        until_state("no_face")
        next(line for line in first.stderr if "nothing is reading stdout" in line)
        status.send("lipedge/car/command", "pause")
        until_state("paused")
        first.terminate()
        assert first.wait(PATIENCE) == 0
    with running(*arguments) as second:
        assert json.loads(second.stdout.readline())["state"] == "paused"
        assert "As chosen earlier: paused" in next(e for e in second.stderr if "chosen" in e)
