import numpy as np
import pytest

from lipedge.core.errors import DatasetError
from lipedge.core.geometry import CropSize
from lipedge.files.clips import Clip
from lipedge.pipeline.mouth_stream import MouthStream
from lipedge.tracking.fixed import FixedTracker
from lipedge_training.dataset import ExampleLoader
from lipedge_training.example import TimedWord
from tests.footage import write_video


def loader(cache=None, **options):
    mouths = MouthStream(FixedTracker(), CropSize(16, 16), 25)
    return ExampleLoader(mouths, 25, 25, cache, "", **options)


def moving_between(path, first, last):
    shifts = np.clip(np.arange(75), first, last)
    stripes = (127 + 100 * np.sin((np.arange(16) + shift) / 2) for shift in shifts)
    frames = (np.tile(s[None, :, None], (16, 1, 3)).astype("u1") for s in stripes)
    return write_video(path, frames, quality=0)  # Lossy frames would go on changing at rest.


def test_speech_is_found_by_motion_when_there_are_no_timings(tmp_path):
    example = loader().load(Clip(moving_between(tmp_path / "a.mp4", 20, 45), "Hello there"))
    assert example.words == ("hello", "there")
    assert example.speech == pytest.approx((20, 46), abs=3)


def test_align_file_times_the_words_within_the_rows_span(tmp_path):
    video = moving_between(tmp_path / "a.mp4", 0, 75)
    align = "0 10000 sil\r\n10000 20000 one\r\n20000 30000 sp\r\n30000 42500 two\r\n\r\n"
    (tmp_path / "a.align").write_text(align)
    example = loader().load(Clip(video, "two", start=1.0))
    assert example.timings == (TimedWord("two", pytest.approx(5), pytest.approx(17.5)),)
    with pytest.raises(DatasetError, match="not the table's"):
        loader().load(Clip(video, "one three"))


def test_cache_gives_the_same_crops_survives_damage_and_notices_a_changed_clip(tmp_path):
    clip = Clip(moving_between(tmp_path / "a.mp4", 20, 45), "hi")
    cached = loader(tmp_path / "cache")
    crops = cached.load(clip).crops
    assert np.array_equal(cached.load(clip).crops, crops)
    (entry,) = (tmp_path / "cache").iterdir()
    entry.write_bytes(entry.read_bytes()[:100])
    assert np.array_equal(cached.load(clip).crops, crops)
    moving_between(clip.path, 0, 75)
    assert not np.array_equal(cached.load(clip).crops, crops)


def test_cache_notices_a_change_to_the_trackers_code(tmp_path, monkeypatch):
    code = tmp_path / "package" / "tracking" / "mouth.py"
    code.parent.mkdir(parents=True)
    monkeypatch.setattr("lipedge.__file__", str(tmp_path / "package" / "__init__.py"))
    clip = Clip(moving_between(tmp_path / "a.mp4", 20, 45), "hi")
    for text in ("WIDTH = 1", "WIDTH = 1", "WIDTH = 2"):
        code.write_text(text)
        loader(tmp_path / "cache").load(clip)
    assert len(list((tmp_path / "cache").iterdir())) == 2


def test_infrared_twin_is_the_red_channel_and_is_cached_apart(tmp_path):
    video = write_video(tmp_path / "a.mp4", [np.full((16, 16, 3), (40, 40, 200), np.uint8)] * 20)
    for _ in range(2):
        example = loader(tmp_path / "cache", infrared=True).load(Clip(video, "hi"))
        assert example.crops.mean() == pytest.approx(88, abs=4)
        assert example.infrared.crops.mean() == pytest.approx(200, abs=4)
