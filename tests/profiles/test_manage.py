import os
from pathlib import Path

import numpy as np
import pytest

from lipedge.profiles import (
    Profile,
    ProfileError,
    copy_profile,
    delete_profile,
    list_profiles,
    profile_name,
    profile_path,
    rename_profile,
    rescue_profile,
    rows,
)


def test_a_name_lives_in_the_folder_and_a_path_where_it_says(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("car", "Anna's car", "माँ", "7", "O\u2019Brien", "J. Smith", "ジョン・スミス"):
        assert profile_path(name) == folder / f"{name}.lipedge"
    for path in ("./car", "car.lipedge", "car.db", "a/b", Path("car")):
        assert profile_path(path) == tmp_path / path
    assert profile_path("~/car") == Path.home() / "car"


@pytest.mark.parametrize("text", ["", "..", "../car", "/car", "a\\b", "car.db", "-x", "a" * 51])
def test_a_name_can_never_be_a_path(text):
    with pytest.raises(ProfileError, match="cannot name a profile"):
        profile_name(text)


def test_a_name_is_found_in_any_case_and_composition():
    made = Profile.open("Zoë", create=True)
    assert Profile.open(" zoe\u0308", create=True).path == made.path
    assert Profile.open("O\u2019Brien", create=True).path == Profile.open("o'brien").path
    assert list_profiles() == ["O\u2019Brien", "Zoë"]


def test_a_missing_profile_is_not_made_by_reading(car, tmp_path):
    with pytest.raises(ProfileError, match=r"there are: car.*lipedge teach --profile 'cra'"):
        Profile.open("cra")
    with pytest.raises(ProfileError, match="not a file"):
        Profile.open(tmp_path, create=True)
    assert list_profiles() == ["car"]


def test_another_folder_has_names_of_its_own(car, tmp_path):
    Profile.open("van", create=True, folder=tmp_path)
    rename_profile("van", "car", folder=tmp_path)
    assert Profile.open("car", folder=tmp_path).takes() == []
    delete_profile("car", folder=tmp_path)
    assert (list_profiles(tmp_path), list_profiles()) == ([], ["car"])


@pytest.mark.parametrize("operation", [rename_profile, copy_profile, rescue_profile])
def test_no_profile_is_written_over(car, operation):
    before = Profile.open("van", create=True).path.read_bytes()
    with pytest.raises(ProfileError, match="exists already"):
        operation("car", "Van")
    assert profile_path("van").read_bytes() == before
    assert list_profiles() == ["car", "van"]


def test_copies_and_renames_keep_the_takes(car, tmp_path):
    takes = car.takes()
    copy = copy_profile("car", tmp_path / "stick" / "car.lipedge")
    rename_profile("car", "Car")
    assert rename_profile(copy, "van") == copy.with_name("van.lipedge")
    assert list_profiles() == ["Car"]
    assert Profile.open("Car").takes() == Profile.open("van", folder=copy.parent).takes() == takes
    assert [file.stat().st_mode & 0o777 for file in copy.parent.iterdir()] == [0o600]


def test_delete_takes_a_damaged_profile_but_no_other_file(car, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("keep")
    with pytest.raises(ProfileError, match="not a lipedge profile"):
        delete_profile(notes)
    car.path.write_text("damaged")
    delete_profile("car")
    assert notes.exists()
    assert list_profiles() == []


@pytest.mark.parametrize(("cut", "kept"), [(False, [1, 3, 4]), (True, [1, 2, 3])])
def test_rescue_saves_all_but_the_damaged_take(car, noise, cut, kept, caplog):
    if cut:
        os.truncate(car.path, car.path.stat().st_size - 9000)
    else:
        part = rows.pack(noise(2))[9000:9016]
        car.path.write_bytes(car.path.read_bytes().replace(part, bytes(16)))
    damaged = car.path.read_bytes()
    saved = rescue_profile("car", "saved")
    assert f"damaged, and left out: take {4 if cut else 2}" in caplog.text
    texts = {1: "call home", 2: "call home", 3: "lights on", 4: None}
    for take, seed in zip(saved.takes(), kept, strict=True):
        assert take.text == texts[seed]
        assert np.array_equal(saved.crops(take.id), noise(seed))
    assert saved.phrases()[1].payload == {"level": 80}
    assert car.path.read_bytes() == damaged
