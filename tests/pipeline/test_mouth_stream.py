import numpy as np
import pytest

from lipedge import Frame, open_source
from lipedge.core.errors import NoFaceError, SourceError
from lipedge.core.geometry import Box, CropSize
from lipedge.pipeline.mouth_stream import MouthStream
from lipedge.sources.demuxers import MOUTH_ONLY
from lipedge.tracking import TrackedFace
from lipedge.tracking.fixed import FixedTracker
from tests.footage import write_video


class BlindInTheDark(FixedTracker):
    unseen = ()

    def track(self, frame):
        seen = tuple(face._replace(obstacle=None) for face in super().track(frame))
        return seen if frame.pixels.any() else self.unseen


def read(levels, tracker=None):
    frames = (Frame(np.full((8, 8, 3), v, np.uint8), i / 25) for i, v in enumerate(levels))
    return MouthStream(tracker or BlindInTheDark(), CropSize(8, 8), 25).read_clip(frames, "a.mp4")


def test_brief_loss_is_bridged():
    assert [len(run) for run in read([9] * 5 + [0] * 3 + [9] * 5)] == [13]


def test_long_loss_breaks_the_stream():
    runs = read([0] * 2 + [9] * 5 + [0] * 20 + [9] * 4)
    assert [(run[0].time, len(run)) for run in runs if run] == [(0.08, 5), (1.08, 4)]


def test_missing_face_at_either_end_leaves_an_empty_run():
    assert [len(run) for run in read([0] * 5 + [9, 9] + [0] * 5)] == [0, 2, 0]


def test_dropout_at_either_end_is_no_gap():
    assert [len(run) for run in read([0] * 4 + [9, 9] + [0] * 4)] == [2]


def test_clip_without_a_face_suggests_mouth_full():
    with pytest.raises(NoFaceError, match=r"a\.mp4 \(75 frames\).*--mouth full"):
        read([0] * 75)


def test_video_of_mouth_crops_needs_no_tracker(tmp_path):
    def tag(stream):
        stream.container.metadata["comment"] = MOUTH_ONLY

    video = write_video(tmp_path / "a.mp4", [np.zeros((8, 8, 3), np.uint8)] * 5, prepare=tag)
    with open_source(video) as source:
        (run,) = MouthStream(BlindInTheDark(), CropSize(8, 8), 25).read_clip(source, "a.mp4")
    assert len(run) == 5


def test_hand_breaks_the_stream_sooner_than_a_lost_face():
    class Covered(BlindInTheDark):
        unseen = (TrackedFace(0, None, None, "covered"),)

    for hidden, lengths in ((4, [14]), (5, [5, 5])):
        runs = read([9] * 5 + [0] * hidden + [9] * 5, Covered())
        assert [len(run) for run in runs if run] == lengths
    with pytest.raises(NoFaceError, match=r"a\.mp4\. Something covers the mouth"):
        read([0] * 9, Covered())


@pytest.mark.parametrize(("first", "warnings"), [(0, 1), (9, 0)])
def test_stream_that_never_shows_a_face_warns_once(caplog, first, warnings):
    mouths = MouthStream(BlindInTheDark(), CropSize(8, 8), 25)
    for index, level in enumerate([first] + [0] * 300):
        mouths.push(Frame(np.full((8, 8, 3), level, np.uint8), index / 25))
    assert caplog.text.count("--mouth full") == warnings


@pytest.mark.parametrize(
    ("level", "width", "hints"),
    [(99, 60, ()), (9, 60, ("too_dark",)), (99, 20, ("too_far",)), (0, 60, ("too_dark",))],
)
def test_status_says_what_would_help(level, width, hints):
    mouths = MouthStream(BlindInTheDark(), CropSize(8, 8), 25)
    assert mouths.status is None
    mouths.push(Frame(np.full((40, width, 3), level, np.uint8), 0))
    assert (mouths.status.hints, mouths.status.crop is None) == (hints, level == 0)


def test_box_keeps_its_place_when_the_stream_changes_size():
    tracker = FixedTracker(Box(4, 2, 4, 2))
    frames = [Frame(np.zeros((side, side, 3), np.uint8), 0) for side in (8, 4)]
    regions = [tracker.track(frame)[0].mouth for frame in frames]
    assert [(region.x, region.y, region.width) for region in regions] == [(6, 3, 4), (3, 1.5, 2)]


def test_box_outside_the_picture_is_an_error():
    with pytest.raises(SourceError, match="4,0,5,8 reaches outside the 8×8 picture"):
        read([9], tracker=FixedTracker(Box(4, 0, 5, 8)))


@pytest.mark.parametrize("pixels", [np.zeros((8, 8), np.uint8), np.zeros((8, 8, 3))])
def test_frame_of_another_layout_is_refused(pixels):
    with pytest.raises(ValueError, match="uint8 pixels"):
        Frame(pixels, 0)
