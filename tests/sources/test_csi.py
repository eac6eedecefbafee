"""`csi://`, with stand-ins for a Pi's `rpicam-vid` and for NVIDIA's two GStreamer elements."""

import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import psutil
import pytest

from lipedge import Utterance, open_source
from lipedge.core.errors import SourceError
from lipedge.sources import Outage, csi
from tests import rpicam, waiting
from tests.footage import pictures, write_video
from tests.servers import is_frame, until

LAUNCHER = shutil.which("gst-launch-1.0")
needs_gstreamer = pytest.mark.skipif(not LAUNCHER, reason="needs the package gstreamer1.0-tools")


@pytest.fixture
def jetson(tmp_path, monkeypatch):
    """Puts a launcher on the PATH that swaps the elements, chatters as Argus does, and hands on."""

    def fit(sensor):
        (tmp_path / "gst-launch-1.0").write_text(f"""#!/bin/sh
echo "$@" > {tmp_path}/pipeline
echo "GST_ARGUS: Creating output stream"
exec {LAUNCHER} $(echo "$@" | sed -e 's|nvarguscamerasrc sensor-id=[0-9]*|{sensor}|' \\
    -e 's/(memory:NVMM)//' \\
    -e 's/nvvidconv flip-method=\\(.\\)/videoflip method=\\1 ! videoconvert ! videoscale/')
""")
        (tmp_path / "gst-launch-1.0").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    return fit


def launchers(parent=None):
    return [child for child in psutil.Process(parent).children() if "gst-launch" in child.name()]


RED = "videotestsrc is-live=true pattern=red"


@needs_gstreamer
def test_frames_have_the_size_and_colour_asked_for_and_the_camera_is_released(jetson, tmp_path):
    jetson(RED)
    with open_source("csi://1?width=320&height=240&fps=15&flip=1") as camera:
        frame = next(iter(camera))
        assert len(launchers()) == 1
    assert not launchers()
    assert frame.pixels.shape == (320, 240, 3)
    assert frame.pixels.mean(axis=(0, 1)) == pytest.approx((0, 0, 255), abs=4)
    assert (
        "nvarguscamerasrc sensor-id=1 ! video/x-raw(memory:NVMM),width=320,height=240,"
        "framerate=15/1 ! nvvidconv flip-method=1 !"
    ) in (tmp_path / "pipeline").read_text()


@needs_gstreamer
def test_real_clip_is_read_through_the_pipe(reader, clip, tmp_path):
    video = write_video(tmp_path / "a.mkv", pictures(clip.path), codec="mjpeg")
    elements = [f"filesrc location={video}", "matroskademux", "jpegdec", "videoconvert"]
    reader.reset()
    with csi.GStreamerCamera("a clip", elements, (360, 288), 25, 0) as source:
        frames = iter(source)
        # Flat out and stamped anew, so that a busy machine cannot drop a word.
        stamped = (replace(next(frames), time=index / 25) for index in range(74))
        events = [event for frame in stamped for event in reader.push(frame)]
    heard = [event.text for event in events + reader.flush() if isinstance(event, Utterance)]
    assert heard == [clip.text]


@needs_gstreamer
@pytest.mark.parametrize("mishap", [signal.SIGKILL, signal.SIGSTOP], ids=["dies", "hangs"])
def test_pipeline_that_fails_is_started_again(jetson, monkeypatch, mishap):
    monkeypatch.setattr(csi, "FRAME_TIMEOUT", 1.0)
    jetson(RED)
    with open_source("csi://?width=64&height=48") as camera:
        items = camera.watch()
        until(items, is_frame)
        (first,) = launchers()
        first.send_signal(mishap)
        until(items, lambda item: isinstance(item, Outage) or first not in launchers())
        until(items, lambda item: is_frame(item) and launchers() not in ([], [first]))
        assert not first.is_running()
    assert not launchers()


@needs_gstreamer
def test_pipeline_does_not_outlive_a_reader_that_is_killed(jetson):
    jetson(RED)
    program = "import lipedge; c = lipedge.open_source('csi://'); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as parent:
        parent.stdout.readline()
        (child,) = launchers(parent.pid)
        parent.kill()
    waiting.until(lambda: not psutil.wait_procs([child], 0)[1] or child.status() == "zombie")


@needs_gstreamer
def test_machine_without_the_camera_elements_is_told_so():
    if subprocess.run(["gst-inspect-1.0", "--exists", "nvarguscamerasrc"]).returncode == 0:
        pytest.skip("this is a Jetson")
    with pytest.raises(SourceError, match=r"cannot open CSI camera 0.*only on a Jetson"):
        open_source("csi://0")


def test_missing_launcher_names_its_package(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SourceError, match=r"gstreamer1\.0-tools.*rpicam-apps"):
        open_source("csi://0")


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("left", "The form is"),
        ("0?size=9", "The form is"),
        ("0?fps=30 ! fakesink", "The form is"),
        ("0?flip=8", "flip from 0 to 7"),
        ("0?width=1001", "multiple of 8"),
        ("0?width=16000&height=9000", "past the limit"),
    ],
)
def test_bad_address_is_refused(address, cause):
    with pytest.raises(SourceError, match=cause):
        open_source(f"csi://{address}")


@pytest.fixture
def pi(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    return lambda **options: rpicam.install(tmp_path, **options)


def first_picture(address, **options):
    with open_source(address, **options) as camera:
        return next(iter(camera)).pixels


@pytest.mark.parametrize("board", [{"row": 64, "name": "libcamera-vid"}, {"row": 128}])
@pytest.mark.parametrize("size", [(640, 480), (320, 240), (250, 150)])
def test_pi_gives_the_size_asked_for_with_its_full_range_of_levels(pi, board, size):
    pi(**board)
    pixels = first_picture("csi://", camera_size=size)
    assert pixels.shape == (size[1], size[0], 3)
    corners = pixels[[5, 5, -5, -5], [5, -5, 5, -5]]
    assert np.abs(corners.astype(int) - rpicam.QUARTERS.reshape(4, 3)).max() <= 3
    assert not [child for child in psutil.Process().children() if "-vid" in str(child.cmdline())]


FLIPS = [
    lambda p: p,
    np.rot90,
    lambda p: np.rot90(p, 2),
    lambda p: np.rot90(p, -1),
    np.fliplr,
    lambda p: np.rot90(p, 2).swapaxes(0, 1),
    np.flipud,
    lambda p: p.swapaxes(0, 1),
]


@pytest.mark.parametrize("flip", range(8))
def test_flip_means_on_a_pi_what_it_does_on_a_jetson(pi, flip):
    pi()
    pixels = first_picture(f"csi://?width=128&height=96&flip={flip}", rotate=180)
    corners = pixels[[[5, 5], [-5, -5]], [[5, -5], [5, -5]]].astype(int)
    assert np.abs(corners - np.rot90(FLIPS[flip](rpicam.QUARTERS), 2)).max() <= 3


def test_pi_without_that_camera_says_what_its_program_said(pi):
    pi()
    with pytest.raises(SourceError, match=r"selected camera is not available.*--list-cameras"):
        open_source("csi://1")
