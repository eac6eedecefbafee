import copy
import dataclasses

import av
import cv2
import numpy as np
import pytest
from av.video.reformatter import ColorRange

from lipedge import Frame, LipReader, open_source
from lipedge.core.geometry import Region
from lipedge.sources.decoding import Converter
from lipedge.sources.frames import later
from lipedge.tracking.crop import cut_grey

# Blotches from black to white, at a width that the decoder has to pad.
SCENE = cv2.resize(np.random.default_rng(0).integers(0, 256, (5, 7), np.uint8), (70, 50))
PLACE = Region(35, 25, 60, 40, 0.1)


def decoded(pixel_format="yuv420p", *, full_range=False, aspect=1.0):
    picture = av.VideoFrame.from_ndarray(np.dstack([SCENE] * 3), "bgr24")
    wanted = {"dst_color_range": ColorRange.JPEG} if full_range else {}
    picture = picture.reformat(format=pixel_format, **wanted)
    return Converter("a camera", mouth_only=False).frame(picture, aspect, 0.0)


def patch(frame):
    return cut_grey(frame, PLACE, 30, 20).astype(float)


@pytest.mark.parametrize(
    ("pixel_format", "full_range"),
    [
        *((name, False) for name in ("yuv420p", "yuv422p", "yuv444p", "nv12", "yuvj420p", "gray")),
        ("yuv420p", True),
    ],
)
def test_brightness_plane_gives_the_grey_that_colour_would(pixel_format, full_range):
    frame = decoded(pixel_format, full_range=full_range)
    assert frame.plane.ndim == 2
    assert np.abs(patch(frame) - patch(Frame(frame.pixels, 0))).max() <= 3


@pytest.mark.parametrize(
    "odd", [{"pixel_format": "yuv420p10le"}, {"pixel_format": "yuyv422"}, {"aspect": 1.2}]
)
def test_other_pictures_go_through_colour(odd):
    frame = decoded(**odd)
    assert (patch(frame) == patch(Frame(frame.pixels, 0))).all()


def test_what_a_program_paints_on_a_frame_is_what_is_read():
    frame = decoded()
    frame.pixels[:] = 7
    assert (patch(frame) == 7).all()


def test_copies_and_later_frames_show_the_same():
    frame = decoded()
    for other in (later(frame, 1), copy.copy(frame), dataclasses.replace(frame, time=1)):
        assert np.abs(patch(later(other, 1)) - patch(decoded())).max() <= 3


def test_few_frames_of_a_tracked_face_are_converted(tracker_models, grid_clips, monkeypatch):
    converted, convert = [], Converter._to_bgr
    monkeypatch.setattr(Converter, "_to_bgr", lambda *a: converted.append(1) or convert(*a))
    with LipReader(model="grid") as reader, open_source(grid_clips[0].path) as source:
        assert reader.read_frames(source).text == grid_clips[0].text
    assert 0 < len(converted) < 15  # of 75
