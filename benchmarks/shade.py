"""What moving shade and rolling bands do to `grid` in an unbroken stream.

Each kind of shade falls on every other sentence: on half of those for 0.2 to 1 s, and on the rest
throughout. Such a sentence may be read or "not sure", but should not gain a wrong word.
Rolling bands are also tried on the whole stream, as under a lamp that stays on.
"""

import argparse
from collections import Counter

import cv2
import numpy as np

from lipedge import LipReader, Utterance
from lipedge.files.clips import in_split, read_clips
from lipedge.tools.evaluation import word_errors
from lipedge_training.split import split_clips
from tests.footage import DATA, events_of, mouth_in, pictures
from tests.shade import ROLLING, SHADES


def utterances_by_clip(reader, clips, shade, *, always=False):
    rng, ends = np.random.default_rng(0), [0.0]

    def stream():
        for index, clip in enumerate(clips):
            frames = pictures(clip.path)
            ends.append(ends[-1] + len(frames) / 25)
            if always:
                frames = shade.over(frames)
            elif shade and index % 2 == 0:
                start = rng.integers(12, 46)
                span = range(start, start + rng.integers(5, 26)) if index % 4 else None
                frames = shade.over(frames, mouth_in(frames[start]).width, span)
            yield from frames

    heard = [[] for _ in clips]
    for event in events_of(reader, stream()):
        if isinstance(event, Utterance):
            heard[np.searchsorted(ends, (event.start + event.end) / 2) - 1].append(event)
    return heard


def text_of(utterances):
    return " ".join(each.text for each in utterances if each.text)


def outcome(clip, in_shade, in_plain_light):
    if not (text := text_of(in_shade)):
        return f"not sure ({in_shade[0].reason})" if in_shade else "no utterance"
    before = word_errors(clip.text, text_of(in_plain_light) or clip.text)
    return "MORE WORDS WRONG" if word_errors(clip.text, text) > before else "read as well as before"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--validation", action="store_true", help="the clips to choose settings on")
    arguments = parser.parse_args()
    if not DATA.is_dir():
        return print(f"skipped: no real video at {DATA}")
    cv2.setNumThreads(1)
    clips = read_clips(DATA / "grid" / "clips.csv")
    held_out = split_clips(clips, "take", seed=0)[1]
    clips = held_out if arguments.validation else in_split(clips, "test")[::2]
    with LipReader(model="grid") as reader:
        plain = utterances_by_clip(reader, clips, None)
        errors = sum(word_errors(c.text, text_of(p)) for c, p in zip(clips, plain, strict=True))
        print(f"plain light: WER {errors / sum(len(c.text.split()) for c in clips):.1%}")
        for name, shade in (SHADES | ROLLING).items():
            shaded = utterances_by_clip(reader, clips, shade)
            outcomes = list(map(outcome, clips, shaded, plain))
            print(f"{name}: {dict(Counter(outcomes[::2]))}")
            print(f"  the sentences after: {dict(Counter(outcomes[1::2]))}", flush=True)
        for name, bands in ROLLING.items():
            banded = utterances_by_clip(reader, clips, bands, always=True)
            print(
                f"{name}, always: {dict(Counter(map(outcome, clips, banded, plain)))}", flush=True
            )


if __name__ == "__main__":
    main()
