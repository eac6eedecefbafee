"""Patterns, taught part by part and read from the drawn speaker's video."""

import shutil
from contextlib import suppress

import pytest

from lipedge import LipedgeError, LipReader, Utterance
from lipedge.demo import DrawnSpeaker
from lipedge.profiles import Profile
from lipedge.recognisers.phrases import search
from lipedge_training.timings import read_align

SIZE = (240, 180)
BOX = DrawnSpeaker(size=SIZE).mouth_box
NAMES = ["mum", "oliver", "sophie", "the office"]
NUMBERS = {"twenty": 20, "twenty four": 24, "sixteen": 16}
WORDS = ["call", "set temperature to", "play", "please", "jazz", "opera", "lights off"]


def speaker(seed=5):
    return DrawnSpeaker(seed, size=SIZE)


def teach(reader, text, said=None, takes=3, seed=1):
    teacher = speaker(seed)
    for _ in range(takes):
        reader.start_take()
        for frame in teacher.take(said or text):
            reader.push(frame)
        reader.add_take(text, reader.end_take())


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    profile = Profile.open(tmp_path_factory.mktemp("patterns") / "anna.lipedge", create=True)
    with LipReader(profile=profile, mouth=BOX) as reader:
        for seed, text in enumerate([*WORDS, *NAMES, *NUMBERS], start=10):
            teach(reader, text, seed=seed)
    profile.add_values("name", NAMES)
    profile.add_values("number", NUMBERS)
    profile.add_values("music", ["jazz", "opera"])
    profile.add_pattern("call {name}", "phone.call", {"line": 1})
    profile.add_pattern("set temperature to {number}", "climate.set")
    profile.add_pattern("play {music} please")
    return profile.path


@pytest.fixture(scope="module")
def reader(taught):
    with LipReader(profile=taught, mouth=BOX, cooldown=0) as opened:
        yield opened


@pytest.fixture
def own_reader(taught, tmp_path):
    """With a profile that the test may change."""
    with LipReader(profile=shutil.copy(taught, tmp_path), mouth=BOX, cooldown=0) as opened:
        yield opened


def read(reader, text):
    return reader.read_frames(speaker().take(text))


def hear(reader, *lines, pause=1.0):
    reader.controller.learn()
    reader.reset()
    events = reader.stream(speaker().script([*lines, 0.8], pause=pause))
    return [event for event in events if isinstance(event, Utterance)]


def commands(utterances):
    return [each.text for each in utterances if each.text]


def test_a_search_among_many_moves_keeps_those_that_were_said(reader, monkeypatch):
    said = ["call sophie", "set temperature to twenty four", "play opera please"]
    usual = [read(reader, text) for text in said]
    monkeypatch.setattr(search, "_MANY_MOVES", 4)
    pruned = [read(reader, text) for text in said]
    assert [each.text for each in pruned] == said
    assert [each.confidence for each in pruned] == pytest.approx(
        [each.confidence for each in usual], abs=0.02
    )


def test_a_pattern_gives_its_text_slots_intent_and_payload(reader):
    found = read(reader, "call oliver")
    assert (found.text, found.slots, found.profile) == ("call oliver", {"name": "oliver"}, "anna")
    assert (found.intent, found.payload) == ("phone.call", {"line": 1})


@pytest.mark.parametrize(("word", "number"), NUMBERS.items())
def test_a_value_stands_for_its_json_after_a_long_common_start(reader, word, number):
    assert read(reader, f"set temperature to {word}").slots == {"number": number}


@pytest.mark.parametrize("pause", [0.0, 0.25, 0.7])
def test_parts_may_be_said_with_pauses(reader, pause):
    assert commands(hear(reader, "play", "opera", "please", pause=pause)) == ["play opera please"]


def test_a_whole_phrase_is_still_read_beside_patterns(reader):
    found = read(reader, "lights off")
    assert (found.text, found.slots) == ("lights off", None)


@pytest.mark.parametrize(
    "said",
    [
        "set temperature to thirty",
        "set temperature to twenty five",
        "set temperature to sophie",
        "call william",
        "don't call oliver",
        "call not oliver",
        "call oliver tomorrow",
        "play opera",
        "what a lovely morning",
    ],
)
def test_an_untaught_value_or_an_extra_or_missing_word_is_no_command(reader, said):
    found = read(reader, said)
    assert (found.text, found.slots, found.intent) == (None, None, None)
    assert found.confidence < 0.5


def test_a_value_alone_is_a_command_only_if_the_user_wants_that(own_reader):
    found = read(own_reader, "oliver")
    assert (found.text, found.reason, found.confidence) == (None, "value_alone", 0)
    own_reader.profile.set_command("oliver", True)
    assert read(own_reader, "oliver").text == "oliver"
    assert read(own_reader, "call oliver").text == "call oliver"


@pytest.mark.parametrize("first", [f"set temperature to {end}" for end in ("", "umpf", "bob")])
def test_an_unclear_value_is_asked_for_and_may_follow_alone(reader, first):
    asked, done = hear(reader, first, 2.0, "sixteen")
    assert (asked.text, asked.reason, asked.missing_slot) == (None, "missing_slot", "number")
    assert (done.text, done.slots) == ("set temperature to sixteen", {"number": 16})


@pytest.mark.parametrize(
    ("lines", "obeyed"),
    [
        (("call", 6.0, "oliver"), []),
        (("call", "sixteen"), []),
        (("call", "lights off", "oliver"), ["lights off"]),
        (("call", "oliver", "sophie"), ["call oliver"]),
        (("play", "opera", 2.0, "please"), []),
    ],
)
def test_only_a_timely_value_of_the_slot_completes_a_command(reader, lines, obeyed):
    assert commands(hear(reader, *lines)) == obeyed


def test_a_pattern_may_be_slots_alone_and_use_one_twice(own_reader):
    own_reader.profile.add_pattern("{name:from} {name:to}")
    assert read(own_reader, "sophie oliver").slots == {"from": "sophie", "to": "oliver"}
    assert read(own_reader, "sophie").reason == "value_alone"
    assert commands(hear(own_reader, "sophie", "oliver", pause=0.7)) == ["sophie oliver"]
    assert commands(hear(own_reader, "sophie", "oliver", pause=2.0)) == []


def test_a_renamed_value_and_a_removed_pattern_take_effect_at_once(own_reader):
    own_reader.profile.rename_phrase("oliver", "Olly")
    assert read(own_reader, "call oliver").slots == {"name": "Olly"}
    own_reader.profile.remove_pattern("call {name}")
    assert read(own_reader, "call oliver").text is None


def test_a_filled_pattern_that_is_taught_whole_keeps_its_slots(own_reader):
    teach(own_reader, "call sophie")
    found = read(own_reader, "call sophie")
    assert (found.text, found.intent) == ("call sophie", "phone.call")
    assert found.slots == {"name": "sophie"}


def test_an_example_of_not_a_command_stops_a_pattern(own_reader):
    teach(own_reader, None, "call sophie")
    assert read(own_reader, "call sophie").text is None
    assert read(own_reader, "call oliver").text == "call oliver"


def test_the_search_grows_with_the_parts_and_not_with_their_combinations(own_reader, monkeypatch):
    aligned, alignment = [], search.Alignment

    def counted(products, *others):
        aligned[-1] += len(products)
        return alignment(products, *others)

    monkeypatch.setattr(search, "Alignment", counted)
    for count in (3, 6):  # 64 and 4096 combinations
        own_reader.profile.add_pattern(text := " ".join(f"{{name:n{n}}}" for n in range(count)))
        aligned.append(0)
        read(own_reader, "mum sophie oliver")
        own_reader.profile.remove_pattern(text)
    assert aligned[0] < aligned[1] < 2 * aligned[0]


def test_the_same_phrase_in_two_profiles_is_no_rival_but_other_words_are(taught, tmp_path):
    twin = Profile.open(shutil.copy(taught, tmp_path / "ben.lipedge"))
    with LipReader(profile=[taught, twin], mouth=BOX) as both:
        assert read(both, "lights off").text == "lights off"
        assert read(both, "call oliver").text == "call oliver"
        twin.rename_phrase("lights off", "open the boot")
        found = read(both, "lights off")
        assert (found.text, found.reason) == (None, "too_close")


def test_a_command_names_the_profile_that_has_it(taught, tmp_path):
    other = Profile.open(tmp_path / "ben.lipedge", create=True)
    with LipReader(profile=[other, taught], mouth=BOX) as both:
        teach(both, "open the boot")
        heard = hear(both, "open the boot", "call", "sophie")
    assert [(each.text, each.profile) for each in heard] == [
        ("open the boot", "ben"),
        (None, "anna"),
        ("call sophie", "anna"),
    ]


def test_values_that_look_the_same_are_too_close_and_warned_of(own_reader):
    for seed, name in enumerate(("polly", "molly"), start=40):
        teach(own_reader, name, seed=seed)
    own_reader.profile.add_values("name", ["polly", "molly"])
    assert [set(pair) for pair in own_reader.review().alike] == [{"polly", "molly"}]
    for seed in range(4):
        found = own_reader.read_frames(speaker(seed).take("call polly"))
        assert (found.text, found.reason) == (None, "too_close")
        assert {found.best, found.rival} == {"call polly", "call molly"}


@pytest.mark.parametrize(
    "talk",
    [
        "i said i would call oliver in the morning",
        "we could play jazz please if you like",
        "they call it a lovely part of the world",
        "what shall we have for dinner tonight",
    ],
)
def test_talk_neither_fires_a_pattern_nor_asks_for_a_value(reader, talk):
    (found,) = hear(reader, talk)
    assert (found.text, found.missing_slot) == (None, None)


def test_a_command_waits_while_a_longer_one_can_follow(own_reader):
    teach(own_reader, "at home", seed=42)
    own_reader.profile.add_pattern("set temperature to {number} at home")
    shorter = "set temperature to sixteen"
    for pause in (0.3, 0.7):
        assert commands(hear(own_reader, shorter, "at home", pause=pause)) == [f"{shorter} at home"]
    assert commands(hear(own_reader, shorter, 2.0)) == [shorter]


def test_a_real_sentence_is_divided_into_words_of_a_few_frames(grid_clips, tmp_path):
    """The words are cut from the same clips, so only the division is tested."""
    with LipReader(profile=Profile.open(tmp_path / "s1.lipedge", create=True)) as reader:
        for clip in grid_clips:
            words = read_align(clip.path.with_suffix(".align"), origin=0, rate=1)
            for place, said in enumerate(words):
                with suppress(LipedgeError):  # Some words are too short or too still.
                    reader.teach(said.word, clip.path, start=said.start, end=said.end)
                    reader.profile.add_values(f"w{place}", [said.word])
        reader.profile.add_pattern(" ".join(f"{{w{place}}}" for place in range(6)))
        lengths = [len(reader.read(clip.path).best.split()) for clip in grid_clips]
    assert lengths == [6] * len(grid_clips)
