import av
import cv2
import numpy as np
import pytest

from lipedge import Frame
from lipedge.core.errors import SourceError
from lipedge.sources import Outage, browser
from lipedge.sources.browser import HEADER, MAX_FPS, MAX_FRAME_BYTES, BrowserSource, FrameDecoder


def jpeg(captured, width=64, height=48):
    picture = np.full((height, width, 3), 90, np.uint8)
    return HEADER.pack(captured, 0) + cv2.imencode(".jpg", picture)[1].tobytes()


def vp8(captured, width, height):
    encoder = av.CodecContext.create("libvpx", "w")
    encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
    encoder.options = {"deadline": "realtime"}
    picture = av.VideoFrame.from_ndarray(np.full((height, width, 3), 90, np.uint8), "bgr24")
    (packet,) = [*encoder.encode(picture.reformat(format="yuv420p")), *encoder.encode()]
    return HEADER.pack(captured, 1) + bytes(packet)


def times_of(arrivals):
    """The time that each frame gets, from pairs of when it was captured and when it arrived."""
    decoder = FrameDecoder(iter(arrived for _, arrived in arrivals).__next__)
    frames = [decoder.decode(jpeg(captured)) for captured, _ in arrivals]
    return [frame and round(frame.time, 2) for frame in frames]


def test_frames_that_come_in_a_burst_keep_their_capture_times():
    arrivals = [(70.0, 0.0), (70.04, 0.3), (70.08, 0.3), (70.12, 0.3), (70.3, 0.3)]
    assert times_of(arrivals) == [0.0, 0.04, 0.08, 0.12, 0.3]


def test_frames_that_were_held_up_for_long_are_dropped():
    assert times_of([(70.0, 0.0), (70.04, 5.0), (70.08, 5.0), (75.0, 5.0)]) == [0, None, None, 5]


def test_page_whose_clock_has_paused_is_read_again():
    assert times_of([(70, 0), (71, 60), (73, 62), (75, 64), (76, 65)]) == [0, None, None, 64, 65]


@pytest.mark.parametrize("encoded", [jpeg, vp8])
def test_phone_may_be_turned(encoded):
    decoder = FrameDecoder(BrowserSource().clock)
    for captured, (width, height) in enumerate([(1280, 720), (720, 1280)]):
        frame = decoder.decode(encoded(captured, width, height))
        assert frame.pixels.shape == (height, width, 3)
        assert abs(frame.pixels.mean() - 90) < 5


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([jpeg(1, 1280, 740)], "1280×720"),
        ([jpeg(1, 4000, 3000)], "1280×720"),
        ([vp8(1, 1920, 1080)], "1280×720"),
        ([jpeg(1) + bytes(MAX_FRAME_BYTES)], "256 KB"),
        ([b"abc"], "empty"),
        ([HEADER.pack(1, 0) + b"no picture"], "damaged"),
        ([HEADER.pack(1, 9) + b"no picture"], "unknown format"),
        ([jpeg(2), jpeg(2)], "later capture time"),
        ([jpeg(float("nan"))], "later capture time"),
        ([jpeg(number) for number in range(3 * MAX_FPS)], "60 frames a second"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_past_a_limit_is_refused_by_name(messages, cause):
    decoder = FrameDecoder(lambda: 0.0)
    with pytest.raises(SourceError, match=cause):
        list(map(decoder.decode, messages))


def test_source_says_why_it_has_no_frames():
    with BrowserSource(rotate=90) as source:
        items = source.watch()
        assert next(items) == Outage(browser.WAITING)
        source.put(Frame(np.zeros((4, 6, 3), np.uint8), 0))
        assert next(items).size == (4, 6)
        source.interrupt("The screen is locked.")
        assert next(items) == Outage("The screen is locked.")
    assert list(items) == []
