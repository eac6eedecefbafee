"""Many profiles, and utterances to read with them: what the confidence is fitted and checked on.

A profile has 1 to 19 phrases of 1 to 5 takes. Its utterances are its own phrases, on the same day
and on simulated others; untaught phrases; its phrases with a word added, dropped or changed; and
its phrases on another person's lips.
"""

import functools
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.other_days import Day
from lipedge.core.errors import NoFaceError
from lipedge.crops.activity import RATE, find_speech, smoothed
from lipedge.crops.features import (
    CROP,
    DEFAULT_EMBEDDING,
    TRACKED_CROP,
    FeatureExtractor,
    activity_of,
    stacked,
)
from lipedge.demo import DrawnSpeaker
from lipedge.engines import engine_loader
from lipedge.files.clips import read_clips
from lipedge.models.folder import load_embedding
from lipedge.pipeline.mouth_stream import MouthStream
from lipedge.recognisers.phrases.align import Bank
from lipedge.recognisers.phrases.framing import face_of, mean_crop, most_typical
from lipedge.recognisers.phrases.gesture import Gesture, speech_gesture
from lipedge.recognisers.phrases.matcher import Matcher
from lipedge.recognisers.phrases.reading import lined_up
from lipedge.recognisers.phrases.templates import TaughtGesture
from lipedge.sources import open_clip
from lipedge.tracking.choice import open_tracker, parse_mouth
from tests.footage import DATA

DAY_STRENGTHS = (0.4, 0.75, 1.1)
TAKES = (1, 2, 3, 3, 3, 3, 5)

# Each line has a phrase, and then others that differ from it by a word or a syllable.
DRAWN = """
switch the fan on | switch the fan off | never switch the fan on | switch the fan on later
mute the radio | unmute the radio | mute the | don't mute the radio
volume up | volume down | volume up not | no volume up
zoom in | zoom out | do not zoom in | zoom
text anna | text dad | text anna now | text oliver
start the wipers | stop the wipers | restart the wipers | start the wipers no
open the left door | open the rear door | open the door | close the left door
enable alarm | disable alarm | enable alarm not | enable a lamp
ring tom | ring tim | ring sue | don't ring tom
i am warm | i am not warm | i am cold | am warm
fold mirrors | unfold mirrors | fold mirrors out | hold me
dial pam | dial pim | dial pat | dial sam
show map | show mop | show pup | show me
find luke | find luca | find lock | find rita
more heat | more hot | more light | less heat
yes please | no please | yes | yes police car
"""


@dataclass(frozen=True)
class Case:
    corpus: str
    kind: str  # "same day", "other day", a "near twin" on either, or "other person"
    matcher: Matcher
    gesture: Gesture
    text: str | None  # the taught phrase that was said, if any


@functools.cache
def extractor():
    return FeatureExtractor(engine_loader("cpu"), load_embedding(DEFAULT_EMBEDDING))


def crops_of(sources, mouth):
    """The crops of each source's speech, with a little stillness around it, or None."""
    with closing(open_tracker(parse_mouth(mouth), "onnx", engine_loader("cpu"))) as tracker:
        stream = MouthStream(tracker, TRACKED_CROP if mouth == "track" else CROP, RATE)
        for source in sources:
            try:
                with source:
                    crops = stacked(max(stream.read_clip(source, source.name), key=len))
            except NoFaceError:
                yield None
                continue
            speech = find_speech(activity_of(extractor().clip(crops)))
            yield speech and crops[max(speech.span.start - 8, 0) : speech.span.stop + 8]


def corpus(name, split):
    """The takes of each phrase of each speaker, as crops."""
    clips = [c for c in read_clips(DATA / name / "clips.csv") if split in (None, c.split)]
    clips = clips[::4] if name == "grid" else clips
    mouth = "full" if name in ("miracl", "italian") else "track"
    speakers = defaultdict(lambda: defaultdict(list))
    for clip, crops in zip(clips, crops_of((open_clip(c.path) for c in clips), mouth), strict=True):
        if crops is not None:
            speakers[clip.speaker][clip.text].append(crops)
    return {speaker: dict(phrases) for speaker, phrases in speakers.items()}


def gesture(crops):
    steps = extractor().clip(crops)
    return speech_gesture(extractor(), steps, find_speech(activity_of(steps)))


def joined(gestures):
    names = "flow", "shape", "learnt", "weights"
    arrays = (np.concatenate([getattr(each, name) for each in gestures]) for name in names)
    return Gesture(*arrays, np.mean([each.picture for each in gestures], axis=0))


def matcher_of(takes):
    return Matcher({text: tuple(map(TaughtGesture.of, each)) for text, each in takes.items()})


class Person:
    """One speaker's takes, as filmed and on other days. Each phrase's first half are taught."""

    def __init__(self, phrases, rng, *, tracked=False, days=DAY_STRENGTHS, lined=False):
        self.texts = list(phrases)
        self.half = min(map(len, phrases.values())) // 2
        faces = [
            face_of(mean_crop(crops)) for each in phrases.values() for crops in each[: self.half]
        ]
        self._face = None if tracked else faces[most_typical(faces)]
        self.plain = {text: list(map(gesture, each)) for text, each in phrases.items()}
        self.matcher = matcher_of({text: each[: self.half] for text, each in self.plain.items()})
        if lined:  # The takes are from different days, so each must be lined up.
            self.plain = {text: list(map(self.seen, each)) for text, each in phrases.items()}
        self.days = []
        for strength in days:
            sittings = [Day(int(seed), strength) for seed in rng.integers(2**31, size=10)]
            self.days.append(
                {
                    text: [
                        self.seen(day.film(crops, rng))
                        for crops, day in zip(each, sittings, strict=False)
                    ]
                    for text, each in phrases.items()
                }
            )

    def seen(self, crops):
        steps = extractor().clip(crops)
        speech = find_speech(activity_of(steps))
        return speech and lined_up(self.matcher, self._face, extractor(), steps, speech)

    def teach(self, words, count, rng, *, mixed):
        """Takes of a phrase of these words. With `mixed`, each is from a day of its own."""
        takes = []
        for take in rng.permutation(self.half)[:count]:
            day = [self.plain, *self.days[:2]][rng.integers(3)] if mixed else self.plain
            takes.append(joined([day[word][take] or self.plain[word][take] for word in words]))
        return takes

    def say(self, words, day, rng):
        take = rng.integers(self.half, min(len(day[word]) for word in words))
        parts = [day[word][take] for word in words]
        if not all(parts):
            return None
        said = joined(parts)
        if day is self.plain:
            return said
        others = [each for text in rng.permutation(self.texts) if (each := day[text][take])]
        return in_another_manner(said, joined(others), rng)


def in_another_manner(said, talk, rng):
    """On another day a person also moves differently, which no change of the picture can give.

    So a changing share of other talk is blended in, and a breath may come before or after.
    """
    steps = len(said.weights)
    first = rng.integers(max(len(talk.weights) - steps, 1))
    places = (first + np.arange(steps)) % len(talk.weights)
    wander = smoothed(rng.normal(size=(steps + 20)).astype(np.float32), 3)[10:-10, None]
    share = (rng.uniform(0.1, 0.4 + min(steps, 40) / 400) + 0.35 * wander).clip(0, 0.65)
    arrays = [
        ((1 - share) * getattr(said, name) + share * getattr(talk, name)[places]).astype(np.float16)
        for name in ("flow", "shape", "learnt")
    ]
    said = Gesture(*arrays, said.weights, said.picture)
    if rng.random() < 0.35:
        breath = talk.part(slice(first, first + min(rng.integers(2, 9), steps // 4 + 1)))
        breath = replace(breath, weights=breath.weights * np.float32(rng.uniform(0.15, 0.6)))
        said = joined([breath, said][:: rng.choice([1, 1, -1])])
    return said


def cases_of(name, person, strangers, rng, *, profiles, sizes, words=(1,)):
    """`strangers` has other people's gestures for each text. A phrase has one of `words` texts."""

    def phrases(count):
        lengths = rng.choice(words, count)
        if max(words) == 1:
            return [(str(text),) for text in rng.permutation(person.texts)[:count]]
        return [tuple(map(str, rng.choice(person.texts, n, replace=False))) for n in lengths]

    for _ in range(profiles):
        size = rng.choice(sizes)
        pool = list(dict.fromkeys(phrases(size + 8)))
        taught, count, mixed = pool[:size], rng.choice(TAKES), rng.random() < 0.2
        matcher = matcher_of(
            {"/".join(p): person.teach(p, count, rng, mixed=mixed) for p in taught}
        )
        case = functools.partial(Case, name, matcher=matcher)
        for index, day in enumerate([person.plain, person.plain, *person.days]):
            kind = "same day" if index < 2 else "other day"
            for _ in range(8):
                own, other = (each[rng.integers(len(each))] for each in (taught, pool[size:]))
                if said := person.say(own, day, rng):
                    yield case(kind, gesture=said, text="/".join(own))
                if said := person.say(other, day, rng):
                    yield case(kind, gesture=said, text=None)
            for _ in range(4):
                own = taught[rng.integers(len(taught))]
                if twin := near_twin(person, own, taught, day, rng):
                    yield case(f"near twin, {kind}", gesture=twin, text=None)
        for _ in range(20 if strangers else 0):
            stranger = strangers[rng.integers(len(strangers))]
            for phrase in (each[rng.integers(len(each))] for each in (taught, pool[size:])):
                if all(stranger.get(word) for word in phrase):
                    text = "/".join(phrase) if phrase in taught else None
                    yield case(
                        "other person", gesture=joined([stranger[w] for w in phrase]), text=text
                    )


def near_twin(person, words, taught, day, rng):
    """The phrase with a stretch of about a word added, dropped or changed, at an end or within."""
    others = [text for text in person.texts if text not in words]
    said, extra = person.say(words, day, rng), person.say([rng.choice(others)], day, rng)
    if not (said and extra):
        return None
    size, whole = rng.uniform(6, 12), said.weights.sum()
    extra = stretch(
        extra, first := rng.uniform(0, max(extra.weights.sum() - size, 0)), first + size
    )
    if whole < 2 * size + 4:
        return joined([extra, said][:: rng.choice([1, -1])])
    size = max(size, whole * rng.uniform(0.15, 0.35))
    start = rng.choice([0, whole - size, rng.uniform(0, whole - size)])
    before, after = stretch(said, 0, start), stretch(said, start + size, whole)
    added = (
        [said, extra] if not len(after.weights) else [before, extra, stretch(said, start, whole)]
    )
    return joined([[before, after], [before, extra, after], added][rng.integers(3)])


def stretch(said, start, end):
    """A part of the speech, measured in weight, so that it is never only a pause."""
    middles = np.cumsum(said.weights) - said.weights / 2
    return said.part(slice(*np.searchsorted(middles, [start, end])))


def real_cases(name, speakers, rng, *, only=None, tracked=False, profiles=10):
    for speaker in only or speakers:
        person = Person(speakers[speaker], rng, tracked=tracked)
        others = [phrases for other, phrases in speakers.items() if other != speaker]
        strangers = [{text: person.seen(each[0]) for text, each in p.items()} for p in others[:9]]
        many = len(person.texts) - 4
        sizes = (1, 2, 3, 5, 5, many, many)
        yield from cases_of(name, person, strangers, rng, profiles=profiles, sizes=sizes)
        if name == "miracl":  # Its words are joined, to stand for longer phrases.
            yield from cases_of(
                name + " joined",
                person,
                strangers,
                rng,
                profiles=profiles // 2,
                sizes=(1, 3, 5, 10),
                words=(2, 2, 3, 4),
            )


def drawn_cases(rng, profiles=50):
    speaker = DrawnSpeaker(int(rng.integers(2**31)), size=(160, 120))
    box = ",".join(map(str, speaker.mouth_box))
    lines = [[text.strip() for text in line.split("|")] for line in DRAWN.strip().splitlines()]
    said = {
        text: [gesture(c) for c in crops_of((speaker.take(text) for _ in range(5)), box)]
        for line in lines
        for text in line
    }
    for _ in range(profiles):
        chosen = [lines[n] for n in rng.permutation(len(lines))[: rng.choice([1, 2, 4, 8])]]
        taught = [
            text
            for line in chosen
            for text in rng.permutation(line)[: rng.choice([1, 1, 2])].tolist()
        ]
        count = rng.choice([1, 2, 3, 3, 3])
        matcher = matcher_of({text: said[text][:count] for text in taught})
        case = functools.partial(Case, "drawn", matcher=matcher)
        for text in (text for line in chosen for text in line):
            for each in said[text][3 : 5 if text in taught else 4]:
                kind = "same day" if text in taught else "near twin, same day"
                yield case(kind, gesture=each, text=text if text in taught else None)


def grid_cases(rng, profiles=8):
    """Other sentences of one grammar, against single takes."""
    sentences = [gesture(each[0]) for each in corpus("grid", "train")["s1"].values()]
    for _ in range(profiles):
        order = rng.permutation(len(sentences))
        matcher = matcher_of({str(n): [sentences[n]] for n in order[:10]})
        for n in order[10:110]:
            yield Case("grid", "near twin, same day", matcher, sentences[n], None)


def protocol_cases(name, speakers, teach, read):
    """Every other phrase is taught from the takes `teach`, and then the others are."""
    for phrases in speakers.values():
        gestures = {text: list(map(gesture, each)) for text, each in phrases.items()}
        for taught in (sorted(gestures)[::2], sorted(gestures)[1::2]):
            matcher = matcher_of({text: gestures[text][teach] for text in taught})
            for text, each in gestures.items():
                for said in each[read]:
                    yield Case(name, "same day", matcher, said, text if text in taught else None)


def real_day_cases(speakers, rng, speaker="p04"):
    """The one speaker who was filmed on several days: his sentences, and words cut from them."""
    others = [phrases for other, phrases in speakers.items() if other != speaker]
    for days, order in (("one day", (3, 4, 5, 0, 1, 2)), ("mixed days", range(7))):
        phrases = {text: [each[n] for n in order] for text, each in speakers[speaker].items()}
        person = Person(phrases, rng, days=(), lined=True)
        strangers = [(text, person.seen(each[0])) for p in others for text, each in p.items()]
        yield from half_cases(f"{speaker} words, {days}", cut_words(person), rng)
        yield from half_cases(name := f"{speaker}, {days}", person.plain, rng, strangers)
        for _ in range(8):
            # Here the taught phrase is the one with the change, and the whole sentence is said.
            start, end = [(0, 0.7), (0.3, 1), (0, 0.8)][rng.integers(3)]
            texts = rng.permutation(person.texts)[:10].tolist()
            cut = {
                text: [stretch(g, *(g.weights.sum() * np.array([start, end]))) for g in takes[:3]]
                for text in texts
                if (takes := person.plain[text])[0].weights.sum() > 30
            }
            matcher = matcher_of(cut)
            for said in (each for text in cut for each in person.plain[text][3:]):
                yield Case(name, "near twin, other day", matcher, said, None)


def half_cases(name, takes, rng, strangers=()):
    """Ten phrases are taught from their first three takes, and all later takes are read."""
    for _ in range(3):
        texts = rng.permutation(list(takes)).tolist()
        for taught in (texts[:10], texts[-10:]):
            matcher = matcher_of({text: takes[text][:3] for text in taught})
            for text in dict.fromkeys(texts[:10] + texts[-10:]):
                for said in takes[text][3:]:
                    yield Case(name, "other day", matcher, said, text if text in taught else None)
            for text, said in strangers:
                if said and text in taught:
                    yield Case(name, "other person", matcher, said, text)


def cut_words(person, steps=17):
    """Stretches as long as a name, cut from each take of a sentence where they line up."""
    words = {}
    for text, takes in person.plain.items():
        traces = [person.matcher.trace(each) for each in takes]
        paths = [path for _, path in Bank(traces).alignments(traces[1])]
        first, last = max(path[0, 0] for path in paths), min(path[0, -1] for path in paths)
        for start in range(first, last - steps, steps)[:2]:
            spans = (np.interp([start, start + steps], *path).astype(int) for path in paths)
            cut = [
                take.part(slice(a, max(b, a + 8)))
                for take, (a, b) in zip(takes, spans, strict=True)
            ]
            words[f"{text} {start}"] = cut
    return words
