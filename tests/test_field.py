"""What goes wrong in the field, through the whole path, on video made from real clips."""

import json
import shutil
import signal
import subprocess
import sys
import threading
import tracemalloc
from contextlib import contextmanager

import cv2
import numpy as np
import pytest

from lipedge import Frame, LipReader, State, Utterance, open_source
from lipedge.profiles import Profile
from lipedge.sources import live
from tests import waiting
from tests.footage import events_of, mouth_in, pasted, pictures, speech_times, write_video
from tests.mishaps import DISTURBING, DROPOUTS, HIDING
from tests.servers import JpegCamera, until


@pytest.fixture(scope="module")
def films(grid_clips):
    return [pictures(clip.path) for clip in grid_clips[:3]]


@pytest.fixture(scope="module")
def taught(grid_clips, tmp_path_factory):
    path = tmp_path_factory.mktemp("field") / "driver.lipedge"
    with LipReader(profile=Profile.open(path, create=True)) as reader:
        for clip in grid_clips[:5]:
            reader.teach(clip.text, clip.path)
        yield reader


@pytest.fixture(params=["reader", "taught"])
def either(request):
    return request.getfixturevalue(request.param)


def texts(events):
    return [event.text for event in events if isinstance(event, Utterance) and event.text]


def sideways(stream):
    if not hasattr(stream, "set_display_rotation"):
        pytest.skip("this PyAV reads rotation tags but cannot write one")
    stream.set_display_rotation(90)


def in_layout(name):
    def prepare(stream):
        stream.pix_fmt, stream.bit_rate = name, 2_000_000

    return prepare


SAVED_AS = {
    "phone.mov": {"prepare": sideways},
    "webcam.avi": {"codec": "mjpeg", "prepare": in_layout("yuvj422p")},
    "dashcam.ts": {},
    "browser.webm": {"codec": "libvpx", "prepare": in_layout("yuv420p")},
    "ten bits.mkv": {"prepare": in_layout("yuv420p10le")},
    "infrared.mkv": {"codec": "ffv1", "prepare": in_layout("gray")},
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_video_as_cameras_save_it_gives_the_same_text(reader, clip, films, tmp_path, name):
    frames = [np.rot90(p, -1) for p in films[0]] if name == "phone.mov" else films[0]
    assert reader.read(write_video(tmp_path / name, frames, **SAVED_AS[name])).text == clip.text


@pytest.fixture(scope="module", params=[*HIDING, *DISTURBING])
def struck(request, films):
    """The first clip, with the mishap in the middle of its speech."""
    mishap = {**HIDING, **DISTURBING}[request.param]
    return request.param, list(mishap(films[0], mouth_in(films[0][30]), range(32, 42)))


def test_mishap_gives_no_false_command_and_reading_resumes(either, struck, films, grid_clips):
    name, frames = struck
    pause = films[1][:8][::-1] + films[1][:8] + films[1][:8][::-1]
    heard = texts(events_of(either, frames + pause + films[1]))
    first, second = (clip.text for clip in grid_clips[:2])
    assert heard == [second] or (name in DISTURBING and heard == [first, second])


def readings_of(reader, frames):
    """The reading of the pictures as a clip, and those of a stream."""
    clip = reader.read_frames(Frame(pixels, i / 25) for i, pixels in enumerate(frames))
    return [clip] + [e.reading for e in events_of(reader, frames) if isinstance(e, Utterance)]


@pytest.mark.parametrize("span", [range(3), range(36, 39), range(72, 75)], ids=str)
@pytest.mark.parametrize("dropout", DROPOUTS)
def test_dropout_of_a_few_frames_voids_no_utterance(reader, clip, films, dropout, span):
    frames = list(DROPOUTS[dropout](films[0], mouth_in(films[0][span.start]), span))
    assert [reading.text for reading in readings_of(reader, frames)] == [clip.text] * 2


def test_reason_says_that_the_head_turned(either, films):
    frames = list(HIDING["the head turned away"](films[0], mouth_in(films[0][30]), range(38, 75)))
    readings = readings_of(either, frames)
    assert [reading.reason for reading in readings] == ["turned_away"] * 2


def test_a_model_only_asks_among_several_faces_until_a_region_names_the_seat(
    reader, films, grid_clips
):
    def cabin(drivers, passengers):
        scene = np.full((400, 860, 3), 100, np.uint8)
        return [
            pasted(pasted(scene, cv2.resize(passenger, (500, 400)), 360, 0), driver, 0, 60)
            for driver, passenger in zip(drivers, passengers, strict=False)
        ]

    driver, passenger = films[0], films[2]
    in_turn = cabin(driver + driver[-1:] * 75, passenger[:1] * 75 + passenger)
    heard = [event for event in events_of(reader, in_turn) if isinstance(event, Utterance)]
    assert [(each.text, each.best, each.asks, each.reason) for each in heard] == [
        (None, grid_clips[place].text, True, "several_faces") for place in (0, 2)
    ]
    with LipReader(model="grid", region=(0, 0, 360, 400)) as seated:
        assert texts(events_of(seated, cabin(driver, passenger))) == [grid_clips[0].text]


def test_clip_says_where_its_speaker_was(reader, clip, films):
    (left, top, width, height), mouth = reader.read(clip.path).face, mouth_in(films[0][-1])
    assert left < mouth.x < left + width < 360
    assert top < mouth.y < top + height < 288


@pytest.mark.parametrize(
    ("cover", "options", "cause"),
    [(75, [], "Something covers the mouth"), (0, ["--region", "0,0,90,90"], "region 0,0,90,90")],
)
def test_video_without_a_mouth_to_read_names_the_cause(cli, films, tmp_path, cover, options, cause):
    frames = HIDING["fingers"](films[0][:10], mouth_in(films[0][0]), range(cover))
    done = cli("run", write_video(tmp_path / "a.mp4", frames), "--model", "grid", *options)
    assert done.returncode == 1
    assert cause in done.stderr


def test_talk_without_end_takes_bounded_memory_and_is_cut_into_pieces(either, films, grid_clips):
    start, end = (round(25 * seconds) for seconds in speech_times(grid_clips[0]))
    talk = films[0][start:end][::-1] + films[0][start + 3 : end - 9]
    mouths = [picture[185:235, 120:190] for picture in talk]
    either.reset()
    events, sizes = [], []
    tracemalloc.start()
    try:
        for index in range(3 * 525):
            events += either.push(Frame(mouths[index % len(mouths)], index / 25, mouth_only=True))
            sizes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    pieces = [event for event in events if isinstance(event, Utterance)]
    assert len(pieces) >= 3
    assert max(piece.at - piece.start for piece in pieces) < 21
    assert not texts(events)
    # What does grow is the store of recent utterances, which stops at twenty.
    kept = sum(getattr(either.crops_of(piece.id), "nbytes", 0) for piece in pieces)
    assert max(sizes[-525:]) - max(sizes[:525]) < kept + 300_000


def test_lost_stream_is_a_state_and_the_box_follows_its_new_size(films, monkeypatch):
    monkeypatch.setattr(live, "FIRST_RETRY", 0.05)
    camera = JpegCamera(films[0][:1])
    with (
        LipReader(model="grid", region=(20, 20, 320, 260)) as reader,
        camera.serving() as url,
        open_source(url) as source,
    ):
        states = (event.state for event in reader.stream(source) if isinstance(event, State))
        until(states, lambda state: state == "ready")
        camera.mode = "down"
        until(states, lambda state: state == "camera_lost")
        camera.pictures, camera.mode = [cv2.resize(films[0][0], (240, 192))], "up"
        until(states, lambda state: state == "ready")


def test_bad_files_are_named_and_the_others_are_still_read(cli, clip, films, tmp_path):
    whole = write_video(tmp_path / "whole.mkv", films[0]).read_bytes()
    (tmp_path / "cut.mkv").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "empty.mp4").touch()
    write_video(tmp_path / "mouth.mp4", [picture[185:235, 120:190] for picture in films[0]])
    causes = {
        "cut.mkv": "cut short",
        "empty.mp4": "empty",
        "gone.mp4": "No such file",
        "mouth.mp4": "--mouth full",
    }
    done = cli("read", "--model", "grid", "--json", *causes, "whole.mkv", cwd=tmp_path)
    *bad, good = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, good["text"]) == (1, clip.text)
    for (name, cause), line in zip(causes.items(), bad, strict=True):
        assert name in line["error"]
        assert cause in line["error"]


@contextmanager
def running(url):
    command = [sys.executable, "-m", "lipedge", "run", url, "--model", "grid", "--no-serve"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        patience = threading.Timer(90, process.kill)  # or a missing message would hang the test
        patience.start()
        try:
            yield process
        finally:
            patience.cancel()
            process.kill()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_live_picture_of_a_mouth_is_told_of_and_a_signal_frees_the_camera(films, stop):
    camera = JpegCamera([picture[185:235, 120:190] for picture in films[0]])
    with camera.serving() as url, running(url) as process:
        until(process.stderr, lambda line: "--mouth full" in line)
        if stop == signal.SIGTERM:
            camera.mode = "stalled"  # It must not wait for a frame that never comes.
        process.send_signal(stop)
        assert process.wait(30) == 0
        assert "Traceback" not in process.stderr.read()
        camera.mode = "up"
        waiting.until(lambda: not camera.viewers)


# OpenCV crashes if a signal arrives while it passes over an overload, as in `cv2.norm(a, b)`.
INTERRUPTED = """
import signal, sys
from lipedge import LipReader, open_source

class Interrupt(BaseException):
    pass

def interrupt(_, frame):
    if "lipedge" in frame.f_code.co_filename:
        raise Interrupt

signal.signal(signal.SIGALRM, interrupt)
with LipReader(model="grid") as reader, open_source(sys.argv[1]) as source:
    frames, pipeline, count = list(source), reader.controller.pipeline, 0
    for number in range(1000):
        pipeline.push(frames[number % len(frames)])
        try:
            signal.setitimer(signal.ITIMER_REAL, (number % 200 + 1) / 1e6)
            pipeline.push(frames[(number + 1) % len(frames)])
            signal.setitimer(signal.ITIMER_REAL, 0)
        except Interrupt:
            count += 1
            pipeline.reset()
print(count)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
def test_ctrl_c_at_any_moment_of_a_frame_does_not_crash(clip, tracker_models):
    done = subprocess.run([sys.executable, "-c", INTERRUPTED, clip.path], capture_output=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 100


STALLED = """
import atexit, sys, threading
atexit.register(lambda: print([thread.name for thread in threading.enumerate()]))
from lipedge import open_source
from lipedge.sources import live, network
live._CLOSE_WAIT, network.READ_TIMEOUT = 0, 2
with open_source(sys.argv[1]) as camera:
    for item in camera.watch():
        print(type(item).__name__, flush=True)
        if isinstance(item, live.Outage):
            break
"""


def test_no_read_of_a_stalled_camera_outlasts_the_interpreter(films):
    camera = JpegCamera(films[0])
    with camera.serving() as url:
        command = [sys.executable, "-c", STALLED, url]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            process.stdout.readline()
            camera.mode = "stalled"
            assert process.stdout.readlines()[-1] == "['MainThread']\n"
        camera.mode = "up"


def connections(log, *arguments):
    """What the command, its libraries and its children asked the kernel to send to a network."""
    trace = ["strace", "-f", "-qq", "--seccomp-bpf", "-o", log, "-e", "connect,sendto,sendmsg"]
    done = subprocess.run(
        [*trace, sys.executable, "-m", "lipedge", *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=300,
    )
    return done, [line for line in log.read_text().splitlines() if "AF_INET" in line]


@pytest.mark.skipif(not shutil.which("strace"), reason="needs the package strace")
def test_run_opens_no_outgoing_connection(clip, taught, tracker_models, tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)  # The command must see to it.
    log, profile = tmp_path / "calls", taught.profile.path
    # With the page, as a camera has it.
    for reads in (["--profile", profile, "--serve", "--port", 0], ["--model", "grid"]):
        done, calls = connections(log, "run", clip.path, *reads)
        assert (done.returncode, done.stdout.strip(), calls) == (0, clip.text, []), done.stderr

    # The trace does show a connection when there is one.
    camera = JpegCamera([])
    camera.mode = "down"
    with camera.serving() as url:
        assert connections(log, "run", url, "--model", "grid")[1]
