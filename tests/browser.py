"""Real Chromium, as a phone. Import the `browser` fixture where it is needed."""

import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import cv2
import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
AXE = Path(sys.prefix, "node_modules/axe-core/axe.min.js")  # where scripts/test installs it
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
    "--no-first-run",
]


def write_camera_file(path, pictures, rate=25):
    """BGR pictures, in the raw format that Chromium's stand-in camera plays over and over."""
    height, width = pictures[0].shape[:2]
    with path.open("wb") as file:
        file.write(f"YUV4MPEG2 W{width} H{height} F{rate}:1 Ip A1:1 C420jpeg\n".encode())
        for picture in pictures:
            file.write(b"FRAME\n" + cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420).tobytes())
    return path


def stand_in_camera(path, *, allowed=True):
    """Chromium's arguments. Without `allowed`, a page has it only once it is given permission."""
    camera = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={path}"]
    return camera + ["--use-fake-ui-for-media-stream"] * allowed


@contextmanager
def chromium(*arguments):
    if CHROMIUM is None:
        pytest.skip("no chromium on PATH; install Debian's chromium package")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[*OFFLINE, *arguments])


def accessibility_faults(page):
    """What axe-core finds in the page as it is now, with all of its default rules."""
    if not AXE.exists():
        pytest.skip("no axe-core in this environment; scripts/test installs it with npm")
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text(encoding="utf-8"))
    found = page.evaluate("axe.run({ preload: false, resultTypes: ['violations'] })")["violations"]
    return [(rule["id"], node["html"]) for rule in found for node in rule["nodes"]]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser
