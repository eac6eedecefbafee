"""Profiles with patterns, and utterances to put to them, as mouth crops."""

import itertools
from contextlib import closing
from dataclasses import dataclass, field, replace

import numpy as np

from lipedge.crops.activity import RATE
from lipedge.crops.features import CROP, TRACKED_CROP, stacked
from lipedge.demo import DrawnSpeaker
from lipedge.engines import engine_loader
from lipedge.files.clips import Clip, read_clips
from lipedge.pipeline.mouth_stream import MouthStream
from lipedge.sources import open_clip
from lipedge.tracking.choice import open_tracker, parse_mouth
from tests.footage import DATA

GRID_SLOTS = ("command", "colour", "preposition", "letter", "digit", "adverb")
GRID_PATTERN = " ".join(f"{{{slot}}}" for slot in GRID_SLOTS)
JOINS = ("cut", "pause", "breath")
_EXTRA_WORDS = ((0, "don't"), (1, "not"), (3, "not"), (0, "never"), (3, "later"), (3, "off"))

DRAWN = {
    "set temperature to {number}": "sixteen, seventeen, eighteen, nineteen, twenty, twenty one, "
    "twenty two, twenty three, twenty four, twenty five / fifteen, thirty, twenty six, twelve, ten",
    "call {name}": "mum, dad, anna, oliver, sophie, william, the office, grandma, peter, julia "
    "/ bob, laura, michael, the garage, steve",
    "navigate to {place}": "work, school, the airport, the station, the gym, london, paris, "
    "the beach, the hospital, rome / berlin, the shop, the museum, oxford, the park",
}


@dataclass
class Case:
    name: str
    tracked: bool
    takes: list = field(default_factory=list)  # (text, crops)
    slots: dict = field(default_factory=dict)  # name: texts
    patterns: list = field(default_factory=list)
    said: list = field(default_factory=list)  # (kind, the text of each part, crops)


def cropper(mouth):
    tracker = open_tracker(parse_mouth(mouth), "onnx", engine_loader("cpu", 1))
    stream = MouthStream(tracker, TRACKED_CROP if mouth == "track" else CROP, RATE)

    def crops(clip):
        with open_clip(clip.path) if isinstance(clip, Clip) else closing(clip) as source:
            return stacked(max(stream.read_clip(source, source.name), key=len))

    return crops


def joined(clips, how):
    """Singly said words in a row. "breath" imitates one breath: faster, with no rest between."""
    if how == "pause":
        clips = [np.concatenate([clip, clip[[-1] * 6]]) for clip in clips]
    whole = clips[0].astype(np.float32)
    for clip in clips[1:]:
        if how == "cut":
            whole = np.concatenate([whole, clip])
            continue
        overlap = 4 if how == "breath" else 2
        if how == "pause":
            clip = np.concatenate([clip[[0] * overlap], clip])
        share = np.linspace(0, 1, overlap + 2)[1:-1, None, None]
        blend = (1 - share) * whole[-overlap:] + share * clip[:overlap]
        whole = np.concatenate([whole[:-overlap], blend, clip[overlap:]])
    times = np.arange(0, len(whole) - 1.01, 1.15 if how == "breath" else 1)
    share = (times % 1)[:, None, None]
    frames = (1 - share) * whole[times.astype(int)] + share * whole[times.astype(int) + 1]
    return np.rint(frames).astype(np.uint8)


def drawn(patterns, seed, *, tracked=False):
    speaker = DrawnSpeaker(seed, size=(320, 240) if tracked else (240, 180))
    crops = cropper("track" if tracked else speaker.mouth_box)
    case = Case("drawn", tracked, patterns=list(patterns))
    for pattern, listed in patterns.items():
        before, slot, after = (p.strip() for p in pattern.replace("}", "{").split("{"))
        case.slots[slot], untaught = (side.split(", ") for side in listed.split(" / "))
        for text in filter(None, [before, after, *case.slots[slot]]):
            case.takes += [(text, crops(speaker.take(text))) for _ in range(3)]
        for value in case.slots[slot] + untaught:
            parts = [part for part in (before, value, after) if part]
            case.said.append(("breath", parts, crops(speaker.take(" ".join(parts)))))
            case.said.append(("pause", parts, crops(speaker.script([*parts, 0.3], pause=0.2))))
        for part in (before, *case.slots[slot][:3]):
            case.said.append(("alone", [part], crops(speaker.take(part))))
        for value, (place, word) in zip(case.slots[slot], _EXTRA_WORDS, strict=False):
            parts = [part for part in (before, value, after) if part]
            parts.insert(place, word)
            case.said.append(("extra", parts, crops(speaker.take(" ".join(parts)))))
    return case


def word_pairs(speaker, clips, seed, taught=8, count=60, takes=3):
    """Two slots with the same words. The first takes are taught, and later ones joined."""
    random, crops = np.random.default_rng(seed), cropper("full")
    by_word = {}
    for clip in sorted(clips, key=lambda clip: int(clip.take)):
        by_word.setdefault(clip.text, []).append(crops(clip))
    words = [str(word) for word in random.permutation(sorted(by_word))]
    case = Case(f"pairs {speaker}", tracked=False, patterns=["{first} {second}"])
    case.slots = dict.fromkeys(("first", "second"), words[:taught])
    case.takes = [(word, take) for word in words[:taught] for take in by_word[word][:takes]]
    pairs = list(itertools.permutations(words[: taught + 2], 2))
    sayings = [pairs[index] for index in random.permutation(len(pairs))[:count]]
    sayings += [words[:1], words[1:2], words[2:3], words[:3], words[3:6]]
    for parts, how in zip(sayings, itertools.cycle(JOINS)):
        later = [by_word[word][random.integers(5, len(by_word[word]))] for word in parts]
        case.said.append((how, list(parts), joined(later, how)))
    return case


def miracl(split, **options):
    clips = [clip for clip in read_clips(DATA / "miracl/clips.csv") if clip.split == split]
    for seed, speaker in enumerate(sorted({clip.speaker for clip in clips})):
        yield word_pairs(speaker, [c for c in clips if c.speaker == speaker], seed, **options)


def grid_words(clips, takes=5):
    """Each word's first takes, as spans of clips. Under three frames are too few to teach."""
    words = {}
    for clip in clips:
        lines = map(str.split, clip.path.with_suffix(".align").read_text().splitlines())
        for start, end, word in (line for line in lines if line[2] not in ("sil", "sp")):
            if len(words.setdefault(word, [])) < takes and int(end) - int(start) >= 3000:
                words[word].append((clip, int(start) / 25_000, int(end) / 25_000))
    return words


def grid_slots(clips):
    sentences = [clip.text.split() for clip in clips]
    return {slot: sorted({words[n] for words in sentences}) for n, slot in enumerate(GRID_SLOTS)}


def grid_train():
    clips = [clip for clip in read_clips(DATA / "grid/clips.csv") if clip.split == "train"]
    return [clips[index] for index in np.random.default_rng(0).permutation(len(clips))]


def stop_navigation_alone(case):
    """The same with nothing taught but the two words."""
    takes = [take for take in case.takes if take[0] in ("stop", "navigation")]
    return replace(case, takes=takes, slots={}, patterns=["stop navigation"])


def stop_navigation(takes, taught=(1, 2, 3)):
    """The ten words of `miracl-face` from the `taught` takes, and these takes of its phrases."""
    clips, crops = read_clips(DATA / "miracl-face/clips.csv"), cropper("track")
    words = sorted({clip.text for clip in clips if " " not in clip.text})
    case = Case("face", tracked=True, patterns=["stop {what}"])
    case.slots["what"] = [word for word in words if word != "stop"]
    for clip in clips:
        if clip.text in words and int(clip.take) in taught:
            case.takes.append((clip.text, crops(clip)))
        elif clip.text not in words and int(clip.take) in takes:
            case.said.append(("breath", clip.text.split(), crops(clip)))
    return case


def teach(case, profile):
    for text, crops in case.takes:
        profile.add_take(text, crops, rate=RATE, tracked=case.tracked)
    for slot, texts in case.slots.items():
        profile.add_values(slot, texts)
    for pattern in case.patterns:
        profile.add_pattern(pattern)
