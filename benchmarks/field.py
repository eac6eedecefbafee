"""What a hand, a turned head, shaking and flicker do to `grid` in an unbroken stream.

Each mishap strikes every other sentence, at a random moment and for 0.2 to 1 s. A struck sentence
may be read or "not sure", but not wrong; the one after it should be read as if nothing had been.
Dropouts last 1 to 4 frames, and should not void the sentence.
"""

import argparse

import cv2
import numpy as np

from lipedge import LipReader, Utterance
from lipedge.files.clips import in_split, read_clips
from lipedge.tools.evaluation import word_errors
from lipedge_training.split import split_clips
from tests.footage import DATA, events_of, mouth_in, pictures
from tests.mishaps import DISTURBING, DROPOUTS, HIDING


def texts_by_clip(reader, clips, mishap, lengths=(5, 26)):
    rng, ends = np.random.default_rng(0), []

    def stream():
        for index, clip in enumerate(clips):
            frames = pictures(clip.path)
            ends.append((ends[-1] if ends else 0) + len(frames) / 25)
            if mishap and index % 2 == 0:
                start = rng.integers(12, 46)
                span = range(start, start + rng.integers(*lengths))
                frames = mishap(frames, mouth_in(frames[start]), span)
            yield from frames

    texts = [None] * len(clips)
    for event in events_of(reader, stream()):
        if isinstance(event, Utterance) and event.text:
            texts[np.searchsorted(ends, (event.start + event.end) / 2)] = event.text
    return texts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--validation", action="store_true", help="the clips to choose settings on")
    arguments = parser.parse_args()
    if not DATA.is_dir():
        return print(f"skipped: no real video at {DATA}")
    clips = read_clips(DATA / "grid" / "clips.csv")
    held_out = split_clips(clips, "take", seed=0)[1]
    clips = held_out if arguments.validation else in_split(clips, "test")[::2]
    trials = {name: (mishap,) for name, mishap in {**HIDING, **DISTURBING}.items()}
    trials |= {f"a dropout, {name}": (mishap, (1, 5)) for name, mishap in DROPOUTS.items()}
    cv2.setNumThreads(1)
    with LipReader(model="grid") as reader:
        clean = texts_by_clip(reader, clips, None)
        for name, trial in trials.items():
            texts = texts_by_clip(reader, clips, *trial)
            # Words that the model gets wrong in the clean stream too are not the mishap's doing.
            added = [
                text and max(word_errors(c.text, text) - word_errors(c.text, was or c.text), 0)
                for c, text, was in zip(clips, texts, clean, strict=True)
            ]
            struck, after = added[::2], added[1::2]
            print(
                f"{name}: of {len(struck)} struck, {struck.count(0)} read as well as before, "
                f"{struck.count(None)} not sure, {struck.count(1)} with one more word wrong, "
                f"{sum((n or 0) > 1 for n in struck)} with more; "
                f"{len(after) - after.count(None)} of the next read",
                flush=True,
            )


if __name__ == "__main__":
    main()
