"""Building an index: what is worked out again, and what the cache may and may not change."""

import shutil

import numpy as np
import pytest

from lipedge import LipReader, Profile
from lipedge.crops.features import FeatureExtractor
from lipedge.demo import DrawnSpeaker
from lipedge.demo.lesson import teach_drawn
from lipedge.engines import engine_loader
from lipedge.models.folder import load_embedding
from lipedge.profiles import ProfileStack, delete_profile
from lipedge.profiles.cache import caches_folder
from lipedge.recognisers.phrases import matcher
from lipedge.recognisers.phrases.index import IndexBuilder

SIZE = (160, 120)
PHRASES = ["call home", "open the window", "volume up", "next song"]
IDS = [1, 2, 3, 4]


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    profile = Profile.open(tmp_path_factory.mktemp("taught") / "me.lipedge", create=True)
    speaker = DrawnSpeaker(0, size=SIZE)
    with LipReader(profile=profile, mouth=speaker.mouth_box) as reader:
        teach_drawn(reader, speaker, PHRASES, 2)
    return profile.path


@pytest.fixture
def profile(taught, tmp_path):
    return Profile.open(shutil.copy(taught, tmp_path))


@pytest.fixture(scope="module")
def extractor():
    return FeatureExtractor(engine_loader("cpu"), load_embedding("lips"))


def build(extractor, profile):
    return IndexBuilder(extractor, ProfileStack(profile)).build(profile.contents())


def points(index):
    return np.concatenate(
        [each.levels for phrase in IDS for each in index.matcher.templates(phrase)]
    )


def entries():
    return sorted(path for path in caches_folder().glob("*/*") if path.name != "profile")


def test_cached_takes_give_the_same_index_without_their_crops(extractor, profile, monkeypatch):
    first = build(extractor, profile)
    monkeypatch.setattr(Profile, "crops", lambda *_: pytest.fail("a take was worked out again"))
    assert np.array_equal(points(build(extractor, profile)), points(first))


@pytest.mark.parametrize(
    "spoil", [lambda b: b"", lambda b: b[:900], lambda b: b[:900] + bytes([b[900] ^ 64]) + b[901:]]
)
def test_damaged_cache_changes_nothing(extractor, profile, spoil):
    first = build(extractor, profile)
    for path in entries():
        path.write_bytes(spoil(path.read_bytes()))
    assert np.array_equal(points(build(extractor, profile)), points(first))


def test_cache_that_cannot_be_written_changes_nothing(extractor, profile):
    caches_folder().write_text("a file, where the folder should be")
    assert list(build(extractor, profile).matcher.takes) == IDS


def test_other_embedding_does_not_use_the_cache_of_the_first(extractor, profile, monkeypatch):
    build(extractor, profile)
    before = entries()
    monkeypatch.setattr(extractor, "fingerprint", "another")
    build(extractor, profile)
    assert len(entries()) == 2 * len(before)


def test_cache_loses_what_the_profile_loses(extractor, profile):
    build(extractor, profile)
    profile.remove_phrase("call home")
    assert {path.stem for path in entries()} == {take.digest for take in profile.takes()}
    delete_profile(profile.path)
    assert list(caches_folder().iterdir()) == []


def test_in_a_large_profile_one_more_take_changes_only_its_phrase(extractor, profile, monkeypatch):
    monkeypatch.setattr(matcher, "_SPACE_TAKES", 2 * len(PHRASES))
    builder, takes = IndexBuilder(extractor, ProfileStack(profile)), profile.takes()
    models = [builder.build(profile.contents()).matcher.templates(phrase) for phrase in IDS]
    own = next(take for take in takes if take.text == PHRASES[0])
    profile.add_take(
        PHRASES[0], profile.crops(own.id)[::2].repeat(3, axis=0), rate=25, tracked=False
    )
    monkeypatch.setattr("lipedge.recognisers.phrases.index._FACES", len(takes))
    after = builder.build(profile.contents()).matcher
    same = [after.templates(phrase) is model for phrase, model in zip(IDS, models, strict=True)]
    assert same == [False, True, True, True]


def test_shortlist_keeps_the_right_phrase(extractor, profile, monkeypatch):
    monkeypatch.setattr(matcher, "SHORTLIST", 2)
    monkeypatch.setattr(matcher, "_COARSE_TAKES", 1)
    found = build(extractor, profile).matcher
    lists = [found.shortlist(found.takes[phrase][0]) for phrase in IDS]
    assert [each[0] for each in lists] == IDS
