"""Commands with values, taught part by part and read through `LipReader` at default settings.

    python -m benchmarks.patterns [drawn] [grid] [stop] [pairs] [cost]

None of these utterances was used to choose a setting, but for takes 1 to 5 of "stop navigation".
The encoder has seen GRID's speaker. `pairs` joins singly said words, as nobody here says two.
"""

import sys
import time
from collections import Counter
from contextlib import contextmanager, suppress

import cv2
import numpy as np

from benchmarks import pattern_cases as cases
from benchmarks.material import grid_clips
from lipedge import LipReader
from lipedge.core.errors import NoFaceError, TakeError
from lipedge.crops.activity import RATE
from lipedge.crops.resample import Sample
from lipedge.tools.evaluation.few_takes import scratch_profile
from tests.footage import DATA


@contextmanager
def reader_of(case):
    with scratch_profile() as profile:
        cases.teach(case, profile)
        with LipReader(profile=profile, mouth="track" if case.tracked else "full") as reader:
            reader.controller.learn()
            yield reader


def read(reader, crops):
    samples = [Sample(crop.astype(np.float32), n / RATE) for n, crop in enumerate(crops)]
    return reader.controller.pipeline.recogniser.read([samples]).reading()


def tally(case, counts):
    """Add each utterance's outcome to `counts`, by how it was said and whether it is a command."""
    with reader_of(case) as reader:
        contents = reader.profile.contents()
        for how, parts, crops in case.said:
            text, reading = " ".join(parts), read(reader, crops)
            own = counts.setdefault((bool(contents.filled_pattern(text)), how), Counter())
            own[
                ("obeyed" if reading.text == text else "wrong") if reading.text else "not sure"
            ] += 1
    return counts


def show(title, counts):
    print(title)
    for (command, how), own in sorted(counts.items(), reverse=True):
        outcomes = f"obeyed {own['obeyed']}, wrong" if command else "fired"
        kind = "commands" if command else "no commands"
        print(f"  {own.total()} {kind} ({how}): {outcomes} {own['wrong']}")


def drawn():
    counts = {}
    for seed in (1, 2, 3):
        tally(cases.drawn(cases.DRAWN, seed, tracked=seed == 3), counts)
    show("Drawn speaker, three patterns of ten values, three seeds", counts)


def grid():
    clips, test = cases.grid_train(), grid_clips("test")
    right, fired = Counter(), Counter()
    with scratch_profile() as profile, LipReader(profile=profile) as reader:
        for word, spans in cases.grid_words(clips).items():
            for clip, start, end in spans:
                with suppress(NoFaceError, TakeError):  # Some words are too short or too still.
                    reader.teach(word, clip.path, start=start, end=end)
        for slot, words in cases.grid_slots(clips).items():
            profile.add_values(slot, [profile.add_phrase(word) for word in words])
        profile.add_pattern(cases.GRID_PATTERN)
        contents = profile.contents()
        for clip in test:
            reading = reader.read(clip.path)
            if found := contents.filled_pattern(reading.best or ""):
                said = zip(cases.GRID_SLOTS, clip.text.split(), strict=True)
                right.update(slot for slot, word in said if found[1][slot].text == word)
            fired[reading.text == clip.text] += reading.text is not None
    print(f"GRID, {len(test)} test sentences, from {len(contents.takes)} takes cut from `train`")
    print("  best guess:", ", ".join(f"{s} {right[s] / len(test):.0%}" for s in cases.GRID_SLOTS))
    print(f"  whole sentences: obeyed {fired[True]}, wrong {fired[False]}")


def stop():
    for takes in (range(1, 6), range(6, 11)):
        case, title = cases.stop_navigation(takes), f"miracl-face, takes {takes[0]} to {takes[-1]}"
        show(f'{title}, "stop {{what}}" with nine values', tally(case, {}))
        show(f"{title}, only the two words taught", tally(cases.stop_navigation_alone(case), {}))


def pairs():
    for taught in (10, 8):
        counts = {}
        for case in cases.miracl("test", taught=taught):
            tally(case, counts)
        show(f"miracl test speakers, two words in a row, {taught} of ten taught", counts)


def cost():
    case = next(cases.miracl("test", taught=10, count=6))
    print("CPU time to read one utterance of two words, its features included")
    for slots in (0, 1, 2, 4, 8):
        case.patterns = [" ".join(f"{{first:k{n}}}" for n in range(slots))] if slots else []
        with reader_of(case) as reader:
            began = time.process_time()
            for _, _, crops in case.said[:6]:
                read(reader, crops)
            print(f"  {slots} slots of ten values: {(time.process_time() - began) / 6e-3:.0f} ms")


def main():
    if not DATA.is_dir():
        return print(f"skipped: no real video at {DATA}")
    cv2.setNumThreads(1)
    tests = {test.__name__: test for test in (drawn, grid, stop, pairs, cost)}
    for name in sys.argv[1:] or tests:
        tests[name]()


if __name__ == "__main__":
    main()
