import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis.extra.numpy import array_shapes, arrays

from lipedge.profiles import (
    NotInProfileError,
    Phrase,
    Profile,
    ProfileError,
    database,
    rows,
    tables,
)
from lipedge.profiles import profile as profile_module


def add(profile, text, crops):
    return profile.add_take(text, crops, rate=25, tracked=True)


def test_a_copied_file_holds_everything(car, noise, folder, tmp_path):
    assert list(folder.iterdir()) == [car.path]
    with Profile.open(shutil.copy(car.path, tmp_path / "odd ?#% name.db")) as copy:
        assert copy.phrases() == [
            Phrase("call home", None, None, 2),
            Phrase("lights on", "lights.set", {"level": 80}, 1),
        ]
        assert [(t.id, t.text, t.frames, t.rate, t.tracked) for t in copy.takes()] == [
            (1, "call home", 6, 25.0, True),
            (2, "call home", 6, 25.0, True),
            (3, "lights on", 6, 25.0, True),
            (4, None, 6, 25.0, True),
        ]
        assert np.array_equal(copy.crops(3), noise(3))


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(arrays(np.uint8, array_shapes(min_dims=3, max_dims=3, max_side=9)))
def test_crops_of_any_shape_come_back_exactly(car, crops):
    mirrored = crops[:, :, ::-1]
    assert np.array_equal(car.crops(add(car, "any", mirrored)), mirrored)


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("Caffè lungo", " CAFFE\u0300\u00a0 lungo\n", True),
        ("Позвони домой", "позвони домой!", True),
        ("전화", "\u110c\u1165\u11ab\u1112\u116a", True),
        ("don't", "\ufeffdon\u2019t\u200b", True),
        ("打开车窗。", "打开车窗", True),
        ("「打开\uff0c车窗」", "打开车窗", True),
        ("घर फ़ोन करो।", "घर फ़ोन करो", True),
        ("اتصل بالمنزل؟", "اتصل بالمنزل", True),
        ("(yes) \u2014 'please'", "yes,please", True),
        ("we'll", "well", False),
        ("-5", "5", False),
        ("1.5", "1 5", False),
        ("room #1", "room 1", False),
        ("👍", "👎", False),
        ("papa", "papà", False),
        ("Maße", "Masse", False),
        ("'); DROP TABLE takes; --", "<b>[red]", False),
    ],
)
def test_spellings_of_one_phrase_share_its_takes(first, second, same, noise):
    profile = Profile.open("any", create=True)
    add(profile, first, noise(1))
    add(profile, second, noise(2))
    assert [take.text for take in profile.takes()] == [first, first if same else second]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "one word"),
        (" ?! ", "one word"),
        ("\u200b", "one word"),
        ("a" * 201, "limit of 200"),
        ("\x1b[2Jhello", "control character"),
        ("caf\udce8", "not UTF-8"),
    ],
)
def test_a_bad_phrase_is_refused(car, noise, text, cause):
    with pytest.raises(ProfileError, match=cause):
        add(car, text, noise(9))


@pytest.mark.parametrize(
    ("intent", "payload", "cause"),
    [
        ("lights/#", None, "cannot name an intent"),
        ("lights\n", None, "cannot name an intent"),
        ("", None, "cannot name an intent"),
        ("a", float("nan"), "not JSON"),
        ("a", {1, 2}, "not JSON"),
        ("a", "é" * 1100, "limit of 2048"),
        ("a", [[[[[[[[[[[[[[[[[0]]]]]]]]]]]]]]]]], "nested"),
    ],
)
def test_a_bad_intent_leaves_the_old_one(car, intent, payload, cause):
    with pytest.raises(ProfileError, match=cause):
        car.set_intent("lights on", intent, payload)
    assert car.phrases()[1].payload == {"level": 80}


@pytest.mark.parametrize("payload", [0, False, "", [], "[" * 40, {"città": [1.5, None]}])
def test_any_json_value_is_a_payload(car, payload):
    car.set_intent("Call Home", None, payload)
    assert repr(car.phrases()[0].payload) == repr(payload)


def test_limits_refuse_the_whole_change(car, noise, monkeypatch):
    with pytest.raises(ProfileError, match="limit of 30 s"):
        add(car, "long", np.zeros((751, 2, 2), np.uint8))
    with pytest.raises(ValueError, match="uint8"):
        add(car, "float", noise(1).astype(np.float32))
    monkeypatch.setattr(tables, "MAX_TAKES", 4)
    with pytest.raises(ProfileError, match="4 takes, which is the limit"):
        add(car, "one more", noise(9))
    monkeypatch.setattr(tables, "MAX_PHRASES", 2)
    with pytest.raises(ProfileError, match="2 phrases, which is the limit"):
        car.add_phrase("one more")
    assert car.add_phrase("CALL HOME") == "call home"
    assert len(car.phrases()) == 2


def test_a_renamed_phrase_keeps_its_takes_and_intent(car):
    car.rename_phrase("lights on", "Lights On")
    assert car.phrases()[1] == Phrase("Lights On", "lights.set", {"level": 80}, 1)
    with pytest.raises(ProfileError, match="already"):
        car.rename_phrase("lights on", "Call home")
    with pytest.raises(NotInProfileError, match="no phrase 'lights off'"):
        car.rename_phrase("lights off", "dark")


def test_a_phrase_keeps_its_id_and_is_found_by_a_former_text(car, noise):
    number = car.phrase("lights on").id
    car.rename_phrase(number, "lamp")
    car.rename_phrase(number, "bright")
    add(car, number, noise(9))
    assert (car.takes()[-1].phrase, car.takes()[-1].text) == (number, "bright")
    assert car.phrase_once_called("Lights on!").text == "bright"
    car.remove_phrase(number)
    car.add_phrase("lights on")
    with pytest.raises(NotInProfileError, match=f"no phrase {number}"):
        add(car, number, noise(9))


def test_a_list_is_added_to_a_group_whole_or_not_at_all(car):
    with pytest.raises(ProfileError, match="one word"):
        car.add_phrases(["water", "?"], "Bedside")
    new = car.add_phrases(["water", "Call home!", "Water"], " Bedside ")
    assert [phrase.text for phrase in new] == ["water"]
    car.set_group("lights on", "Car")
    assert [phrase.group for phrase in car.phrases()] == [None, "Car", "Bedside"]
    car.set_group("water", "")
    assert car.phrase("water").group is None


def test_ids_are_never_reused(car, noise):
    car.remove_take(4)
    assert add(car, None, noise(9)) == 5
    for gone in (4, -1, 10**30):
        with pytest.raises(NotInProfileError, match=f"no take {gone}"):
            car.remove_take(gone)


def test_what_is_removed_is_gone_from_the_file(car, noise):
    def traces(seed):
        packed, data = rows.pack(noise(seed)), car.path.read_bytes()
        return sum(packed[at : at + 32] in data for at in range(0, len(packed) - 32, 256))

    size = car.path.stat().st_size
    assert min(traces(1), traces(2), traces(4)) > 50
    car.remove_phrase("call home")
    car.remove_take(4)
    assert (traces(1), traces(2), traces(4)) == (0, 0, 0)
    assert b"call home" not in car.path.read_bytes()
    assert car.path.stat().st_size < size
    assert [take.id for take in Profile.open("car").takes()] == [3]


def test_revision_opens_the_file_only_soon_after_a_change(car, monkeypatch):
    opened, reading = [], database.reading
    monkeypatch.setattr(database, "reading", lambda *a, **k: opened.append(a) or reading(*a, **k))
    monkeypatch.setattr(profile_module, "_CLOCK_STEP", 1e6)
    before = car.revision()
    assert car.revision() == before and len(opened) == 2
    monkeypatch.setattr(profile_module, "_CLOCK_STEP", -1e6)
    assert car.revision() == car.revision() == before and len(opened) == 3
    Profile.open("car").add_phrase("new")
    os.utime(car.path, (0, 0))
    assert car.revision() != before


def test_revision_follows_every_change_and_nothing_else(car, noise):
    other = Profile.open("car")
    seen = [car.revision()]
    for change in (
        lambda: add(other, "new", noise(9)),
        lambda: car.set_intent("new", "a"),
        lambda: other.set_intent("new", "b"),
        lambda: other.rename_phrase("new", "old"),
        lambda: other.remove_take(5),
    ):
        change()
        seen.append(car.revision())
        other.takes()
        assert car.revision() == seen[-1]
    assert len(set(seen)) == len(seen)


def test_revision_does_not_wait_for_a_writer(car):
    before = car.revision()
    with closing(sqlite3.connect(car.path, isolation_level=None)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        assert car.revision() == before


def test_revision_shows_a_change_even_while_the_file_is_busy(car):
    before = car.revision()
    car.add_phrase("new")
    with closing(sqlite3.connect(car.path, isolation_level=None)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        assert car.revision() != before


@pytest.mark.parametrize("replace", [shutil.copyfile, shutil.move])
def test_a_file_replaced_under_an_open_profile_is_followed(car, noise, replace):
    other = Profile.open("other", create=True)
    add(other, "stop", noise(9))
    revision, first = car.revision(), car.takes()[0]
    replace(other.path, car.path)
    assert car.revision() != revision
    [take] = car.takes()
    assert (take.id, take.text) == (first.id, "stop")
    assert take.digest != first.digest
    assert np.array_equal(car.crops(1), noise(9))


def test_a_deleted_file_is_not_taught_in_vain(car, noise):
    revision = car.revision()
    car.path.unlink()
    assert car.revision() != revision
    with pytest.raises(ProfileError, match="No such file"):
        add(car, "stop", noise(9))
    assert not car.path.exists()


def test_threads_that_create_and_teach_at_once_lose_nothing(noise):
    def teach(seed):
        return add(Profile.open("shared", create=True), "stop", noise(seed))

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(teach, range(12))) == list(range(1, 13))
    assert Profile.open("shared").phrases() == [Phrase("stop", None, None, 12)]
