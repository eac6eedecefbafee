from collections import Counter

import numpy as np
import pytest

from lipedge.core.errors import DatasetError
from lipedge.core.frame import Frame
from lipedge.core.geometry import CropSize, Region
from lipedge.crops.features import CROP, TRACKED_CROP
from lipedge.profiles import Profile, ProfileError
from lipedge.tracking.crop import crop_mouth
from lipedge_calibration.cropper import Cropper
from lipedge_calibration.recordings import (
    CalibrationClip,
    CalibrationSet,
    open_calibration_set,
    split_for_teaching,
    spread,
)


def footage_of(tmp_path, rows, **options):
    (tmp_path / "clips.csv").write_text("path,text,split\n" + "\n".join(rows))
    clip_set = open_calibration_set(str(tmp_path / "clips.csv"), **options)
    return [{r.text for r in part} for part in (clip_set.for_ranges, clip_set.for_checks)]


def test_held_out_split_sets_no_range(tmp_path):
    rows = ["a,a,train", "b,b,train", "c,c,test", "d,d,"]
    assert footage_of(tmp_path, rows) == [{"a", "b", "d"}, {"c"}]


def test_test_split_is_left_alone_when_there_is_a_validation_split(tmp_path):
    assert footage_of(tmp_path, ["a,a,train", "b,b,Val", "c,c,test"]) == [{"a"}, {"b"}]


@pytest.mark.parametrize("split", ["", "train", "test"])
def test_one_split_is_divided_and_a_repeated_row_lands_on_one_side(tmp_path, split):
    rows = [f"{folder}{n},{n},{split}" for n in range(9) for folder in ("", "x/../")]
    ranges, checks = footage_of(tmp_path, rows)
    assert (len(ranges), len(checks)) == (4, 5) and not ranges & checks


def test_one_clip_is_too_few(tmp_path):
    with pytest.raises(DatasetError, match="at least two clips"):
        footage_of(tmp_path, ["a,a,"])


def test_speaker_with_few_clips_is_not_crowded_out():
    speakers = ["many"] * 100 + ["some"] * 10 + ["few"] * 2
    chosen = spread([CalibrationClip("", list, speaker=speaker) for speaker in speakers], 12)
    assert Counter(r.speaker for r in chosen) == {"many": 5, "some": 5, "few": 2}


@pytest.mark.parametrize(("tracked", "stored"), [(True, TRACKED_CROP), (False, CROP)])
def test_stored_takes_are_cut_to_the_size_zoom_and_rate_of_a_model(tracked, stored):
    row, column = np.indices((200, 300))
    picture = np.uint8(128 + 100 * np.sin(column / 17) * np.cos(row / 13))[..., None].repeat(3, 2)
    mouth, size = Region(150, 100, 144, 96), CropSize(48, 32, zoom=1.2)
    with Profile.open("me", create=True) as profile:
        for text in ("yes", None):
            crops = np.stack([crop_mouth(Frame(picture, 0), mouth, stored)] * (26 + bool(text)))
            profile.add_take(text, crops, rate=25.0, tracked=tracked)
    clip_set = open_calibration_set("me")
    assert {r.text for r in (*clip_set.for_ranges, *clip_set.for_checks)} == {"yes", ""}
    [run] = Cropper(None, size, rate=10.0).runs(clip_set.for_ranges[0])
    assert len(run) == 11
    assert np.abs(run[0].crop - crop_mouth(Frame(picture, 0), mouth, size)).mean() < 1.5


def test_missing_table_and_missing_profile_are_told_apart():
    with pytest.raises(DatasetError):
        open_calibration_set("nowhere.csv")
    with pytest.raises(ProfileError):
        open_calibration_set("nobody")


def clip_set(*rows):
    clips = [CalibrationClip(str(n), list, text, speaker) for n, (speaker, text) in enumerate(rows)]
    return CalibrationSet(clips[:1], clips[1:], "clips.csv", clips=clips)


def test_each_speaker_teaches_the_first_takes_and_the_later_ones_are_read():
    rows = [("ann", "go")] * 5 + [("bob", "Go"), ("bob", "go!"), ("bob", ""), ("cy", "go")]
    divided = split_for_teaching(clip_set(*rows))
    lessons = {clip.name: [take.name for take in clip.taught_takes] for clip in divided.for_checks}
    assert lessons == {"3": ["0", "1", "2"], "4": ["0", "1", "2"], "6": ["5"], "7": ["5"]}
    assert {clip.name for clip in divided.for_ranges} == {"0", "1", "2", "5", "8"}


def test_clips_that_repeat_no_phrase_lose_their_labels_and_say_why():
    divided = split_for_teaching(clip_set(("ann", "go"), ("ann", "stop"), ("bob", "go")))
    assert [(clip.text, clip.taught_takes) for clip in divided.for_checks] == [("", ())] * 2
    assert "no speaker says a phrase twice" in divided.description
