"""Takes that are learnt from answers, the speakers of takes, and the profile's wake phrase."""

import time
from dataclasses import replace

import numpy as np
import pytest

from lipedge.profiles import (
    NotInProfileError,
    Profile,
    ProfileError,
    copy_profile,
    rescue_profile,
    rows,
    tables,
)
from lipedge.profiles.cache import TakeCache


@pytest.fixture
def learn(car, noise, monkeypatch):
    new_take = rows.new_take

    def answer(seed, phrase=1, yes=True, at="2025-03-01T12:00:00+00:00"):
        with monkeypatch.context() as patch:
            patch.setattr(rows, "new_take", lambda *a, **k: replace(new_take(*a, **k), taught=at))
            return car.learn(phrase, noise(seed), yes=yes, rate=25, tracked=True)

    return answer


def learnt(profile):
    return [take.id for take in profile.contents().learnt]


def test_learnt_takes_are_kept_apart_from_taught_ones(car, learn, noise):
    taught = car.takes(), car.phrases()
    assert (learn(10), learn(11, yes=False)) == (5, 6)
    yes, no = Profile.open("car").contents().learnt
    assert (yes.text, yes.phrase, yes.against) == ("call home", 1, None)
    assert (no.text, no.phrase, no.against) == (None, None, 1)
    assert (car.takes(), car.phrases()) == taught
    assert np.array_equal(car.crops(6), noise(11))
    car.remove_take(6)
    assert car.add_take("new", noise(12), rate=25, tracked=True) == 7
    with pytest.raises(NotInProfileError):
        learn(13, phrase=99)


def test_one_day_keeps_its_newest_two_and_the_oldest_of_six_goes(car, learn):
    others = [learn(8, phrase=2), learn(9, yes=False)]
    days = [
        [learn(10 * day + n, at=f"2025-03-0{day}T12:00:00+00:00") for n in range(3)]
        for day in (1, 2, 3)
    ]
    kept = [number for day in days for number in day[1:]]
    assert learnt(car) == others + kept
    newest = learn(40, at="2025-03-04T12:00:00+00:00")
    assert learnt(car) == [*others, *kept[1:], newest]


def test_a_day_is_the_local_one(car, learn, monkeypatch):
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "NZST-12")
            time.tzset()
            for seed, hour in enumerate([10, 11, 13], 10):
                learn(seed, at=f"2025-03-01T{hour}:00:00+00:00")
    finally:
        time.tzset()
    assert len(learnt(car)) == 3


def test_the_same_crops_are_stored_once(car, learn, noise):
    assert learn(1) == 1
    assert learn(10) == learn(10) == 5
    assert learnt(car) == [5]
    assert learn(10, yes=False) == 6
    assert learnt(car) == [6]
    car.add_take("lights on", noise(10), rate=25, tracked=True)
    assert learnt(car) == []


def test_learnt_takes_do_not_count_against_the_limit(car, learn, noise, monkeypatch):
    monkeypatch.setattr(tables, "MAX_TAKES", 5)
    learn(10)
    car.add_take("new", noise(11), rate=25, tracked=True)
    learn(12)
    with pytest.raises(ProfileError, match="5 takes, which is the limit"):
        car.add_take("new", noise(13), rate=25, tracked=True)


def test_learnt_takes_are_forgotten_and_go_with_their_phrase(car, learn):
    def fill():
        return [learn(10), learn(11, yes=False), learn(12, phrase=2, yes=False)]

    last = fill()[-1]
    assert (car.forget_learnt("Call home"), learnt(car)) == (2, [last])
    fill()
    assert (car.forget_learnt(), learnt(car), len(car.takes())) == (3, [], 4)
    last = fill()[-1]
    car.remove_phrase(1)
    assert learnt(car) == [last]


def test_a_learnt_takes_features_stay_cached_as_long_as_it_does(car, learn, noise):
    number, cache, digest = learn(10), TakeCache(car.path), rows.digest(noise(10))
    cache.put(digest, "key", b"features")
    car.remove_take(1)
    assert cache.get(digest, "key") == b"features"
    car.remove_take(number)
    assert cache.get(digest, "key") is None


def test_a_damaged_learnt_take_is_left_out(car, learn, noise):
    learn(10), learn(11)
    part = rows.pack(noise(10))[9000:9016]
    car.path.write_bytes(car.path.read_bytes().replace(part, bytes(16)))
    opened = Profile.open("car")
    assert (learnt(opened), opened.contents().damaged_takes) == ([6], (5,))
    assert learnt(rescue_profile("car", "saved")) == [6]


@pytest.mark.parametrize("operation", [copy_profile, rescue_profile])
def test_a_copy_or_a_rescue_keeps_everything(car, learn, noise, operation):
    learn(10), learn(11, yes=False)
    car.add_take("lights on", noise(12), rate=25, tracked=True, speaker=" Zoe\u0308 ")
    car.set_wake("lights on")
    operation("car", "van")
    contents = Profile.open("van").contents()
    assert contents == car.contents()
    assert ([take.speaker for take in contents.takes], contents.wake) == ([None] * 4 + ["Zoë"], 2)


def test_the_wake_phrase_cannot_be_removed_while_it_is_one(car):
    car.set_wake(1)
    with pytest.raises(ProfileError, match="is the profile's wake phrase"):
        car.remove_phrase(1)
    car.set_wake(None)
    car.remove_phrase(1)
    assert car.contents().wake is None
