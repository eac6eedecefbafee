"""Kills, full disks, damage and strangers' files."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from lipedge.profiles import DamagedTakeError, Profile, ProfileError, database, rows
from tests.fixtures.make_profile import FORMAT_1

# Its takes outgrow SQLite's cache, so the file itself is changed well before the commit.
TEACHER = """
import os, resource, signal, sys
import urllib.parse  # Python 3.13 imports it late, when another user may not be able to read it.
import numpy as np
from lipedge.profiles import Profile, ProfileError, tables
crops = np.random.default_rng(0).integers(0, 256, (700, 64, 96), np.uint8)
{before}
try:
    Profile.open(sys.argv[1], create=True).add_take("new", crops, rate=25, tracked=True)
except ProfileError as error:
    sys.exit(str(error))
"""
DIE_BEFORE_COMMIT = """
add = tables.Tables.add_take
tables.Tables.add_take = lambda *given: (add(*given), os.kill(os.getpid(), signal.SIGKILL))
"""


def teach(profile, before):
    command = [sys.executable, "-c", TEACHER.format(before=before), str(profile)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def contents(profile):
    takes = profile.takes()
    return profile.phrases(), takes, [profile.crops(take.id).tobytes() for take in takes]


def files(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def change(path, script):
    with closing(sqlite3.connect(path)) as opened:
        opened.executescript(script)


def test_a_kill_in_the_middle_of_a_take_loses_no_earlier_one(car, noise, folder):
    before, size = contents(car), car.path.stat().st_size
    assert teach("car", DIE_BEFORE_COMMIT).returncode == -signal.SIGKILL
    assert car.path.stat().st_size > size
    assert contents(Profile.open("car")) == before
    assert list(folder.iterdir()) == [car.path]
    assert car.add_take("new", noise(9), rate=25, tracked=True) == 5


def test_a_killed_profiles_journal_does_not_damage_its_successor(car):
    teach("car", DIE_BEFORE_COMMIT)
    car.path.unlink()
    assert database.journal(car.path).exists()
    assert Profile.open("car", create=True).takes() == []


@pytest.mark.parametrize("room", [1000, 1_000_000])
def test_a_full_disk_loses_no_earlier_take(car, room):
    before = contents(car)
    done = teach("car", f"resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))")
    assert "the disk is full" in done.stderr
    assert contents(Profile.open("car")) == before


def test_a_full_disk_leaves_no_half_made_profile(folder):
    done = teach("car", "resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000))")
    assert "cannot create" in done.stderr
    assert list(folder.iterdir()) == []


def test_a_kill_in_the_middle_of_the_migration_leaves_format_1_whole(tmp_path):
    path = Path(shutil.copy(FORMAT_1, tmp_path))
    assert teach(path, DIE_BEFORE_COMMIT).returncode == -signal.SIGKILL
    assert len(Profile.open(path).takes()) == 7
    assert path.read_bytes() == FORMAT_1.read_bytes()


def test_a_read_only_format_1_profile_is_read_but_not_changed():
    with tempfile.TemporaryDirectory() as place:  # pytest's own folder is closed to other users
        path = Path(shutil.copy(FORMAT_1, place))
        path.chmod(0o444)
        Path(place).chmod(0o555)
        unprivileged = "os.getuid() or os.setuid(65534)\n"
        done = teach(path, unprivileged + "print(len(Profile.open(sys.argv[1]).takes()))")
        assert done.stdout == "7\n"
        assert "read-only" in done.stderr
        assert files(Path(place)) == {path.name: FORMAT_1.read_bytes()}


@pytest.mark.parametrize("mode", [0o444, 0o666])
def test_a_pending_journal_on_a_read_only_disk_is_named(car, mode):
    teach("car", DIE_BEFORE_COMMIT)
    with tempfile.TemporaryDirectory() as place:
        for file in car.path.parent.iterdir():
            Path(shutil.copy(file, place)).chmod(mode)
        Path(place).chmod(0o555)
        done = teach(Path(place, car.path.name), "os.getuid() or os.setuid(65534)")
        assert f"journal {place}/car.lipedge-journal" in done.stderr


def test_only_the_owner_can_read_a_profile(car, folder):
    assert (folder.stat().st_mode & 0o777, car.path.stat().st_mode & 0o777) == (0o700, 0o600)


def foreign(path):
    """With changes still in its log, which SQLite would write into it on closing."""
    source = path.with_name("source")
    with closing(sqlite3.connect(source, isolation_level=None)) as opened:
        opened.executescript("PRAGMA journal_mode = WAL; CREATE TABLE takes (id)")
        shutil.copy(source, path)
        shutil.copy(f"{source}-wal", f"{path}-wal")


def overwrite(path, at, data):
    with path.open("r+b") as file:
        file.seek(at if isinstance(at, int) else path.read_bytes().index(at))
        file.write(data)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: change(path, "PRAGMA user_version = 4"), "format 4, from a newer"),
        (lambda path: change(path, "PRAGMA user_version = 0"), "damaged"),
        (lambda path: change(path, "DROP TABLE crops"), "damaged"),
        (lambda path: change(path, "DELETE FROM phrases WHERE id = 2"), "lost a phrase"),
        (lambda path: change(path, "DELETE FROM takes WHERE id = 2"), "belong to no take"),
        (lambda path: overwrite(path, b'"level":80', b'"level":90'), "checksum"),
        (lambda path: overwrite(path, b"call home", b"\xff"), "damaged"),
        (lambda path: os.truncate(path, path.stat().st_size // 2), "damaged"),
        (lambda path: os.truncate(path, 0), "is empty"),
        (lambda path: path.write_text("path,text\n"), "not a lipedge profile"),
        (foreign, "not a lipedge profile"),
    ],
)
def test_a_damaged_newer_or_foreign_file_is_refused_and_untouched(car, folder, spoil, cause):
    spoil(car.path)
    before = files(folder)
    with pytest.raises(ProfileError, match=cause):
        Profile.open("car", create=True)
    car.revision()
    assert files(folder) == before


def test_a_profile_that_turns_newer_while_open_is_not_written(car, noise, folder):
    change(car.path, "PRAGMA user_version = 4")
    before = files(folder)
    with pytest.raises(ProfileError, match="newer"):
        car.add_take("new", noise(9), rate=25, tracked=True)
    assert files(folder) == before


def test_crops_damaged_after_opening_are_not_handed_out(car, noise):
    overwrite(car.path, rows.pack(noise(2))[9000:9016], b"rot")
    revision = car.revision()
    with pytest.raises(DamagedTakeError, match="take 2"):
        car.crops(2)
    assert [take.id for take in car.takes()] == [1, 3, 4]
    assert car.revision() != revision


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path, _: change(path, "DELETE FROM crops WHERE take = 2"),
        lambda path, _: change(path, "UPDATE takes SET phrase = 2 WHERE id = 2"),
        lambda path, crops: overwrite(path, rows.digest(crops).encode(), b"\xff"),
        lambda path, crops: overwrite(path, rows.pack(crops)[9000:9016], b"rot"),
    ],
)
def test_one_damaged_take_is_left_out_with_a_warning(car, noise, spoil, caplog):
    whole = car.path.read_bytes()
    spoil(car.path, noise(2))
    opened = Profile.open("car")
    assert [take.id for take in opened.takes()] == [1, 3, 4]
    assert (opened.phrase("call home").takes, opened.contents().damaged_takes) == (1, (2,))
    assert caplog.text.count("take 2 of the profile car is damaged") == 1
    opened.remove_take(2)
    assert opened.contents().damaged_takes == ()
    car.path.write_bytes(whole)
    assert len(opened.takes()) == 4


def test_no_changed_byte_changes_what_a_profile_says(car):
    whole, before = car.path.read_bytes(), contents(car)
    used = np.flatnonzero(np.frombuffer(whole[: 18 * 4096], np.uint8))  # the schema and the rows
    noticed = 0
    for at in np.random.default_rng(0).choice(used, 300):
        car.path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        try:
            opened = Profile.open("car")
            phrases, takes, crops = contents(opened)
        except ProfileError:
            noticed += 1
            continue
        damaged = opened.contents().damaged_takes
        noticed += bool(damaged)
        assert len(takes) + len(damaged) == 4
        assert set(zip(takes, crops, strict=True)) <= set(zip(*before[1:], strict=True))
        assert [replace(p, takes=0) for p in phrases] == [replace(p, takes=0) for p in before[0]]
    assert noticed > 100


def test_a_profile_held_by_another_program_is_waited_for_then_reported(car, monkeypatch):
    monkeypatch.setattr(database, "WAIT", 0.05)
    with closing(sqlite3.connect(car.path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(ProfileError, match="another program is holding it"):
            car.add_phrase("new")
