"""Teaches real clips, reads others through the public API, and counts what comes of them."""

import dataclasses
import functools
from contextlib import ExitStack, contextmanager, suppress
from statistics import fmean

from lipedge import LipReader, open_source
from lipedge.core.errors import NoFaceError, TakeError
from lipedge.core.events import NO_SPEECH, Reading
from lipedge.crops.activity import RATE
from lipedge.files.clips import Clip, read_clips
from lipedge.tools.evaluation.few_takes import scratch_profile
from tests.footage import DATA

TRACKED = ("moods", "miracl-face", "talk")
NEVER_FITTED = ("p04", "F01")  # besides the speakers of each corpus's `test` split


@dataclasses.dataclass(frozen=True)
class Result:
    clip: Clip
    taught: bool
    reading: Reading

    @property
    def right(self):
        return self.taught and self.reading.best == self.clip.text


@functools.cache
def corpus(name):
    return read_clips(DATA / name / "clips.csv")


def speakers(name, *, fitted):
    """Those that the calibration was fitted on, or those that are in no fit."""
    return sorted(
        {
            clip.speaker
            for clip in corpus(name)
            if fitted == (clip.split == "train" and clip.speaker not in NEVER_FITTED)
        }
    )


def clips_of(name, speaker, takes):
    return [c for c in corpus(name) if c.speaker == speaker and int(c.take) in takes]


def halves(name):
    texts = sorted({clip.text for clip in corpus(name)})
    return texts[::2], texts[1::2]


def mouth_of(name):
    return "track" if name in TRACKED else "full"


@functools.cache
def crops_of(clip, mouth):
    """None if it cannot be taught."""
    with reader_of([], mouth) as reader, suppress(NoFaceError, TakeError):
        return reader.take_from(clip.path)


def teach(profile, clips, mouth):
    for clip in clips:
        if (crops := crops_of(clip, mouth)) is not None:
            tracked = mouth == "track"
            profile.add_take(clip.text, crops, rate=RATE, tracked=tracked, speaker=clip.speaker)
    return profile


@contextmanager
def reader_of(clips, mouth, shared=(), **options):
    """With a new profile that is taught these clips, on top of one that is taught the `shared`."""
    with ExitStack() as parts:
        own = teach(parts.enter_context(scratch_profile()), clips, mouth)
        pool = teach(parts.enter_context(scratch_profile()), shared, mouth) if shared else None
        yield parts.enter_context(LipReader(profile=own, shared=pool, mouth=mouth, **options))


def frames_of(clip):
    with open_source(clip.path) as source:
        return list(source)


def read(reader, clips, texts, change=lambda frames, seed: frames, *, addressed=False):
    """`texts` are those that were taught. `change` does something to each clip's frames."""
    results = []
    for seed, clip in enumerate(clips):
        try:
            reading = reader.read_frames(change(frames_of(clip), seed), addressed=addressed)
        except NoFaceError:
            reading = NO_SPEECH
        results.append(Result(clip, clip.text in texts, reading))
    return results


def only(clips, texts):
    return [clip for clip in clips if clip.text in texts]


def share(flags):
    return f"{fmean(flags):.1%} of {len(flags)}"


def report(name, results, forecasts=()):
    """Obeyed is of the taught phrases that were said, and wrong is of everything said."""
    taught = [each for each in results if each.taught]
    untaught = [each.reading for each in results if not each.taught]
    obeyed = [each.right and each.reading.text is not None for each in taught]
    figures = [f"obeyed {share(obeyed)}"] if taught else []
    if taught:
        wrong = [each.reading.text is not None and not each.right for each in results]
        asked = [each.right and bool(each.reading.text or each.reading.asks) for each in taught]
        confused = [each.reading.text is not None and not each.right for each in taught]
        figures += [
            f"wrong {share(wrong)}",
            f"at once or after a yes {fmean(asked):.1%}",
            f"best guess {fmean(each.right for each in taught):.1%}",
            f"taken for another {fmean(confused):.1%}",
        ]
    if untaught:
        figures.append(f"untaught obeyed {share([each.text is not None for each in untaught])}")
        figures.append(f"asked about {fmean(each.asks for each in untaught):.1%}")
    if forecasts:
        figures.append(f"forecast {fmean(forecasts):.0%}")
    print(f"{name}: {', '.join(figures)}", flush=True)
