"""How well taught phrases are read, for people who are in no fit.

    python -m benchmarks.phrases [--only PART...] [--develop]

The settings are the defaults, but for `--mouth full` on the corpora that show no face. Unless a
line says otherwise, every other phrase is taught, all are read, and then the halves are swapped.
`--develop` reads the people of the fit instead, and is for choosing settings.
"""

import argparse
import dataclasses
import itertools
from collections import Counter, defaultdict
from contextlib import ExitStack, suppress

import cv2
import numpy as np

from benchmarks.phrase_trials import (
    clips_of,
    corpus,
    crops_of,
    frames_of,
    halves,
    mouth_of,
    only,
    read,
    reader_of,
    report,
    share,
    speakers,
    teach,
)
from lipedge import LipReader, Profile
from lipedge.core.errors import NoFaceError
from lipedge.demo import DrawnSpeaker
from lipedge.demo.lesson import teach_drawn
from lipedge.pipeline.dialogue import Dialogue, WakePhrase
from lipedge.tools.evaluation.few_takes import scratch_profile
from lipedge.tools.evaluation.trials import read_joined
from tests.footage import DATA
from tests.mishaps import slipped
from tests.shade import Shade

FIRST, LATER = (1, 2, 3), range(6, 11)
OPPOSITES = {
    "turn the light on": "turn the light off",
    "unlock the doors": "lock the doors",
    "navigate to work": "don't navigate to work",
    "open the window": "open the window not",
    "call mum": "call bob",
    "turn the heating up": "turn the heating down",
    "connect the phone": "disconnect the phone",
    "i want water": "i don't want water",
    "lights off": "lights on",
    "play music": "never play music",
}


def shaded(mouth_width):
    def change(frames, _):
        rate = (len(frames) - 1) / (frames[-1].time - frames[0].time)
        pictures = Shade().over([frame.pixels for frame in frames], mouth_width, rate=rate)
        return [dataclasses.replace(f, pixels=p) for f, p in zip(frames, pictures, strict=True)]

    return change


def slip(*how):
    return lambda frames, seed: [
        dataclasses.replace(frame, pixels=slipped(frame.pixels, seed, *how)) for frame in frames
    ]


def dropping(frames, seed):
    rng = np.random.default_rng(seed)
    return [frame for frame in frames if rng.random() > 0.06]


def in_halves(title, name, people, taught, said, *, day="now", changes=None):
    results, forecasts = defaultdict(list), []
    for speaker in people:
        clips = clips_of(name, speaker, said)
        for texts in halves(name):
            with reader_of(only(clips_of(name, speaker, taught), texts), mouth_of(name)) as reader:
                forecasts.append(getattr(reader.review().forecast, day))
                results[title] += read(reader, clips, texts)
                results["  addressed"] += read(reader, clips, texts, addressed=True)
                for label, change in (changes or {}).items():
                    results[f"  {label}"] += read(reader, clips, texts, change)
    for label, found in results.items():
        report(label, found, forecasts if label == title else ())


def one_phrase(title, name, people, taught, said):
    results = []
    for speaker in people:
        for text in sorted({clip.text for clip in corpus(name)}):
            with reader_of(only(clips_of(name, speaker, taught), [text]), "full") as reader:
                results += read(reader, clips_of(name, speaker, said), [text])
    report(title, results)


def days(develop):
    who = "p03" if develop else "p04"
    in_halves(f"{who}, one day taught", "italian", [who], (4, 5, 6), FIRST, day="another_day")
    changes = {"6% of frames dropped": dropping}
    in_halves(f"{who}, mixed days", "italian", [who], FIRST, range(4, 8), changes=changes)
    with reader_of(only(clips_of("italian", who, FIRST), halves("italian")[0]), "full") as reader:
        obeyed, false = obeyed_in_stream(reader, clips_of("italian", who, range(4, 8)))
    print(f"  ten taught, as one stream: obeyed {sum(obeyed)} of {len(obeyed)}, {false} false")
    one_phrase(f"{who}, one sentence taught", "italian", [who], (4, 5, 6), (7, 3))
    with reader_of([], "full") as reader:
        for clip in clips_of("italian", who, FIRST):
            crops = crops_of(clip, "full")  # with 8 crops of stillness on either side
            reader.add_take(clip.text, crops[: 8 + round(0.7 * (len(crops) - 16))])
        said = clips_of("italian", who, range(4, 8))
        report(f"{who}, whole sentences against their first 70%", read(reader, said, []))


def moods(develop):
    people, changes = speakers("moods", fitted=develop), {"under moving shade": shaded(50)}
    in_halves("moods", "moods", people, FIRST, (4, 5, 6), changes=changes)
    obeyed, false = [], 0
    for speaker, texts in itertools.product(people, halves("moods")):
        with reader_of(only(clips_of("moods", speaker, FIRST), texts), "track") as reader:
            own, others = obeyed_in_stream(reader, clips_of("moods", speaker, (4, 5, 6)))
        obeyed, false = obeyed + own, false + others
    print(f"  as one stream: obeyed {sum(obeyed)} of {len(obeyed)}, {false} false")


def words(develop):
    people = speakers("miracl", fitted=develop)
    changes = {
        "under moving shade": shaded(90),
        "camera slipped by 15°": slip(15, 9, 1.12),
        "camera slipped by 20°": slip(20, 12, 1.15),
    }
    in_halves("words, three takes", "miracl", people, FIRST, LATER, changes=changes)
    in_halves("words, one take", "miracl", people, (2,), (8, 9, 10))
    one_phrase("one word taught", "miracl", people, FIRST, (8, 9, 10))


def small_face(develop):
    said, changes = (4, 5) if develop else LATER, {"under moving shade": shaded(40)}
    in_halves("miracl-face", "miracl-face", ["F01"], FIRST, said, changes=changes)


def talk(develop):
    """Against the twenty phrases of `miracl-face`."""
    clips = [clip for clip in corpus("talk") if clip.split == "train" or not develop]
    with reader_of(clips_of("miracl-face", "F01", FIRST), "track") as reader:
        report("talk", read(reader, clips, []))
        pipeline, woken = reader.controller.pipeline, Counter()
        for clip in clips:
            with suppress(NoFaceError):
                runs = pipeline.mouths.read_clip(frames_of(clip), clip.path.name)
                (found,) = pipeline.recogniser.read(runs).recognitions
                if best := found.best:
                    wake = WakePhrase(best.text, {found.profile: best.phrases[0]})
                    woken[best.text] += Dialogue(wake=wake).wakes(found)
    mean, most = woken.total() / 20 / len(clips), max(woken.values()) / len(clips)
    print(f"  each phrase as the wake phrase: talk wakes {mean:.1%}, and at most {most:.1%}")


def obeyed_in_stream(reader, clips):
    """For each row that is a command, whether it was obeyed. Then the number of other commands."""
    texts = [(t.said, [r.text for r in t.readings if r.text]) for t in read_joined(reader, clips)]
    obeyed = [said in found for said, found in texts if said]
    return obeyed, sum(len(found) for _, found in texts) - sum(obeyed)


def wake(develop):
    """Each of the three shortest sentences is the wake phrase for one sitting's commands."""
    who, texts = "p03" if develop else "p04", halves("italian")[0]
    for title, taught, sittings in (("one day", (4, 5, 6), FIRST), ("mixed", FIRST, (4, 5, 6))):
        counts, takes = Counter(), only(clips_of("italian", who, taught), texts)
        for text, sitting in zip(sorted(texts, key=len), sittings, strict=False):
            said = only(clips_of("italian", who, [sitting]), texts)
            (call,), commands = only(said, [text]), [clip for clip in said if clip.text != text]
            for gate, clips in (
                ({"push_to_talk": True}, commands),
                ({"wake": text}, [each for clip in commands for each in (call, clip)]),
            ):
                with reader_of(takes, "full", **gate) as reader:
                    counts[next(iter(gate))] += sum(obeyed_in_stream(reader, clips)[0])
            counts["said"] += len(commands)
        print(f"{who}, {title}, commands behind a gate: {dict(counts)}", flush=True)


def opposites(_):
    speaker, fired, obeyed = DrawnSpeaker(1), [], []
    for phrases in (*([phrase] for phrase in OPPOSITES), list(OPPOSITES)[:5], list(OPPOSITES)[5:]):
        with reader_of([], speaker.mouth_box) as reader:
            teach_drawn(reader, speaker, phrases)
            for phrase in phrases * 4:
                obeyed.append(reader.read_frames(speaker.take(phrase)).text == phrase)
                fired.append(reader.read_frames(speaker.take(OPPOSITES[phrase])).text is not None)
    print(f"the drawn speaker: obeyed {share(obeyed)}, untaught opposites obeyed {share(fired)}")


def answer(reader, clips):
    """Say each, and answer any question truly."""
    for clip in clips:
        reading = reader.read_frames(frames_of(clip), addressed=True)
        reader.answer(reading.best == clip.text)


def before_and_after(title, name, cases):
    """Each case is what is taught, shared, said with its questions answered, and then read."""
    before, after = [], []
    for taught, shared, answered, said in cases:
        for texts in halves(name):
            with reader_of(only(taught, texts), mouth_of(name), only(shared, texts)) as reader:
                before += read(reader, said, texts, addressed=True)
                answer(reader, only(answered, texts))
                after += read(reader, said, texts, addressed=True)
    report(f"{title}, addressed", before)
    report("  after each was said twice, and its questions answered", after)


def others(name, speaker, takes, count):
    """The takes of people of the fit."""
    people = [each for each in speakers(name, fitted=True) if each != speaker][:count]
    return [clip for each in people for clip in clips_of(name, each, takes)]


def learning(develop):
    who = "p03" if develop else "p04"
    later = [clips_of("italian", who, sittings) for sittings in ((4, 5), (6, 7))]
    cases = [(clips_of("italian", who, [day]), [], *later) for day in FIRST]
    before_and_after(f"{who}, one take from another day", "italian", cases)
    cases = []
    for who in speakers("miracl", fitted=develop):
        later = [clips_of("miracl", who, takes) for takes in ((5, 6), (8, 9, 10))]
        cases.append(([], others("miracl", who, (2,), 7), *later))
    before_and_after("words, from other people alone", "miracl", cases)


def shared(develop):
    for name, takes, own, said in (
        ("italian", (1,), None, (1,)),
        ("moods", (1, 4), 2, (3, 5, 6)),
        ("miracl", (2,), 2, (8, 9, 10)),
    ):
        results, forecasts = defaultdict(list), []
        for speaker in speakers(name, fitted=develop):
            clips, pool = clips_of(name, speaker, said), others(name, speaker, takes, 10)
            mine = clips_of(name, speaker, [own])
            for texts in halves(name):
                ways = {f"{name}, from other people alone": ([], pool)}
                if own:
                    ways["  with one own take of the first phrase"] = only(mine, texts[:1]), pool
                    ways["  with one own take of each"] = mine, pool
                    ways["  those own takes alone"] = mine, []
                for label, (taught, theirs) in ways.items():
                    with reader_of(only(taught, texts), mouth_of(name), only(theirs, texts)) as r:
                        results[label] += read(r, clips, texts)
                        forecasts += [] if taught else [r.review().forecast.now]
        for label, found in results.items():
            report(label, found, () if label.startswith(" ") else forecasts)


def two_profiles(develop):
    people, tally = speakers("miracl", fitted=develop), Counter()
    for pair in zip(people[::2], people[1::2], strict=False):
        with ExitStack() as parts:
            folder = parts.enter_context(scratch_profile()).path.parent
            profiles = [Profile.open(name, create=True, folder=folder) for name in pair]
            for profile in profiles:
                teach(profile, clips_of("miracl", profile.name, FIRST), "full")
            reader = parts.enter_context(LipReader(profile=profiles, mouth="full"))
            for clip in (clip for name in pair for clip in clips_of("miracl", name, LATER)):
                reading = reader.read(clip.path)
                right = "obeyed" if reading.profile == clip.speaker else "wrong name"
                tally[{None: "not sure", clip.text: right}.get(reading.text, "wrong command")] += 1
    print(f"two people's ten words, both active: {dict(tally)}")


PARTS = {
    part.__name__: part
    for part in (
        days,
        moods,
        words,
        small_face,
        talk,
        wake,
        opposites,
        learning,
        shared,
        two_profiles,
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    parser.add_argument("--develop", action="store_true")
    arguments = parser.parse_args()
    if not DATA.is_dir():
        return print(f"skipped: no real video at {DATA}")
    cv2.setNumThreads(1)
    for name in arguments.only:
        PARTS[name](arguments.develop)


if __name__ == "__main__":
    main()
