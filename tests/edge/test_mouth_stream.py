import numpy as np
import pytest

from lipedge import Frame
from lipedge.edge.crop import CropSize
from lipedge.edge.errors import NoFaceError, SourceError
from lipedge.edge.mouth_stream import MouthStream
from lipedge.edge.tracking.fixed import Box, FixedTracker


class BlindInTheDark(FixedTracker):
    def track(self, frame):
        return super().track(frame) if frame.pixels.any() else None


def read(levels, tracker=None):
    frames = (Frame(np.full((8, 8, 3), v, np.uint8), i / 25) for i, v in enumerate(levels))
    return MouthStream(tracker or BlindInTheDark(), CropSize(8, 8), 25).read_clip(frames, "a.mp4")


def test_brief_loss_is_bridged():
    assert [len(run) for run in read([9] * 5 + [0] * 3 + [9] * 5)] == [13]


def test_long_loss_breaks_the_stream():
    runs = read([0] * 2 + [9] * 5 + [0] * 20 + [9] * 4)
    assert [(run[0].time, len(run)) for run in runs if run] == [(0.08, 5), (1.08, 4)]


def test_missing_face_at_either_end_leaves_an_empty_run():
    assert [len(run) for run in read([0, 9, 9, 0])] == [0, 2, 0]


def test_clip_without_a_face_suggests_mouth_full():
    with pytest.raises(NoFaceError, match=r"a\.mp4 \(75 frames\).*--mouth full"):
        read([0] * 75)


def test_box_outside_the_picture_is_an_error():
    with pytest.raises(SourceError, match="4,0,5,8 reaches outside the 8×8 picture"):
        read([9], tracker=FixedTracker(Box(4, 0, 5, 8)))


@pytest.mark.parametrize("pixels", [np.zeros((8, 8), np.uint8), np.zeros((8, 8, 3))])
def test_frame_of_another_layout_is_refused(pixels):
    with pytest.raises(ValueError, match="uint8 pixels"):
        Frame(pixels, 0)
