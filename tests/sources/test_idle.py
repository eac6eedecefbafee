"""With nobody there, a live source gives a few frames a second."""

import cv2
import numpy as np
import pytest

from lipedge import LipReader, Stats, Utterance, open_source
from lipedge.pipeline.face_stream import MAX_GAP
from tests.footage import pictures, write_video
from tests.servers import JpegCamera, until

SCENE = cv2.resize(np.random.default_rng(0).integers(40, 200, (6, 8, 3), np.uint8), (360, 288))
PANNING = [np.roll(SCENE, index, axis=1) for index in range(100)]


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "libx264"), ("a.webm", "libvpx"), ("a.avi", "mjpeg"), ("a.mkv", "mjpeg")],
)
def test_idle_decoder_skips_pictures_and_spoils_none(tmp_path, name, codec):
    path = write_video(tmp_path / name, PANNING, codec=codec)
    whole, kept = pictures(path), []
    with open_source(path) as source:
        for frame in source:
            source.idle = frame.time < 3
            kept.append(round(frame.time * 25))
            assert (frame.pixels == whole[kept[-1]]).all()
    assert len(kept) < 50
    assert np.diff(kept).max() < MAX_GAP * 25
    assert kept[-15:] == list(range(85, 100))


def test_bare_stream_is_decoded_whole_since_its_frames_are_its_clock(tmp_path):
    with open_source(write_video(tmp_path / "a.h264", PANNING)) as source:
        source.idle = True
        assert len(list(source)) == len(PANNING)


def test_idle_stream_is_thinned_and_wakes():
    with JpegCamera([SCENE], rate=50).serving() as url, open_source(url) as camera:
        frames = iter(camera)
        camera.idle = True
        times = [next(frames).time for _ in range(8)]
        assert np.diff(times[-4:]).min() > 0.1
        camera.idle = False
        until(frames, lambda frame: times.append(frame.time) or frame.time - times[-2] < 0.1)


def test_person_who_comes_to_an_idle_camera_is_read(tracker_models, grid_clips, tmp_path):
    speech = pictures(grid_clips[0].path)
    video = write_video(tmp_path / "a.mkv", [SCENE] * 125 + speech[:1] * 25 + speech, codec="mjpeg")
    with LipReader(model="grid") as reader:
        with open_source(video) as recording:
            *expected, whole = reader.stream(recording)
        with open_source(video, realtime=True) as camera:
            *events, stats = reader.stream(camera)
    assert whole == Stats(225, 0, pytest.approx(224 / 25))
    assert stats.frames + stats.dropped < 200
    said, read = ([e.best for e in each if isinstance(e, Utterance)] for each in (expected, events))
    assert len(read) == len(said) == 1
