"""For each person: is a mouth in plain view ever lost, and is a cover noticed?

The covers are drawn over real video, apart from the real hands in `faces`. To choose settings, pass
`--split train`.
"""

import argparse
from collections import Counter, defaultdict
from contextlib import closing

import cv2
import numpy as np

from lipedge import Frame, open_source
from lipedge.core.geometry import Box, CropSize
from lipedge.engines import engine_loader
from lipedge.files.clips import read_clips
from lipedge.pipeline.mouth_stream import MouthStream
from lipedge.tracking.choice import open_tracker
from lipedge.tracking.fixed import FixedTracker
from tests.footage import DATA, mouth_in, pictures
from tests.mishaps import HIDING, bands_of_shade, bearded, grinning, slipped

TRACKED = ["faces", "moods", "grid-many", "grid-others", "miracl-face", "talk"]
DRAWN_ON = 40  # clips of each corpus, at most
STEP = 3  # Covers are drawn on every third picture.
CLEAR = 3  # of those pictures, before a look or a cover arrives


def each(change):
    return lambda film, mouth, span: (
        change(picture, mouth) if index in span else picture for index, picture in enumerate(film)
    )


LOOKS = {
    "bands of shade": lambda *arguments: bands_of_shade(*arguments, rate=25 / STEP),
    "a beard": each(bearded),
    "a smirk": each(lambda picture, mouth: grinning(picture, mouth, 0, 0.13)),
}
COVERS = [mishap for name, mishap in HIDING.items() if "turned" not in name]


def people(corpus, split):
    by_person = defaultdict(list)
    for clip in read_clips(DATA / corpus / "clips.csv"):
        if corpus == "faces":
            by_person[f"{clip.path.stem} ({clip.split})"].append(clip)
        elif split in (None, clip.split):
            by_person[clip.speaker].append(clip)
    return by_person


def as_filmed(mouths, clips):
    """Frames by what hid the mouth, and the clips in which the stream of crops has a gap."""
    frames, broken = Counter(), 0
    for clip in clips:
        mouths.reset()
        with open_source(clip.path) as source:
            steps = [mouths.push(frame) for frame in source]
        # Black frames at the start are a camera's warm-up, and no part of the clip.
        steps = steps[max(i for i, step in enumerate(steps) if step.fresh or not i) :]
        frames.update(step.obstacle or ("read" if step.face else "no face") for step in steps)
        broken += any(step.broken for step in steps) or mouths.missing
    counts = ", ".join(f"{count} {state}" for state, count in frames.most_common())
    return f"{broken} of {len(clips)} clips have a gap; frames: {counts}"


def withheld(tracker, film):
    """For each picture, whether it gives no mouth."""
    tracker.reset()
    seen = (tracker.track(Frame(pixels, i * STEP / 25)) for i, pixels in enumerate(film))
    return [not any(face.mouth for face in faces) for faces in seen]


def drawn_on(tracker, clips):
    results = defaultdict(list)
    for clip in clips:
        film = [picture for picture in pictures(clip.path) if picture.any()][::STEP][: 2 * CLEAR]
        if len(film) <= CLEAR or (mouth := mouth_in(film[0])) is None:
            continue
        for cover in COVERS:
            hidden = list(cover(film, mouth, range(len(film))))
            results["covers that arrive"] += withheld(tracker, film[:CLEAR] + hidden[CLEAR:])[
                CLEAR:
            ]
            results["covers from the start"] += withheld(tracker, hidden[:CLEAR])
        for name, look in LOOKS.items():
            results[name] += withheld(tracker, look(film, mouth, range(len(film))))
    return "; ".join(f"{name} {sum(r)} of {len(r)}" for name, r in results.items())


def empty_frames(box, film):
    """For each picture, whether a fixed box says that it shows no mouth."""
    with closing(FixedTracker(box)) as tracker:
        frames = (Frame(pixels, i / 25) for i, pixels in enumerate(film))
        return [bool(tracker.track(frame)[0].obstacle) for frame in frames]


def in_a_box(clips):
    plain, at_first, to_the_end = 0, 0, 0
    for index, clip in enumerate(clips):
        film = pictures(clip.path)
        plain += any(empty_frames(None, film))
        empty = empty_frames(None, [slipped(picture, index) for picture in film])
        at_first, to_the_end = at_first + any(empty), to_the_end + empty[-1]
    return f"{plain} of {len(clips)}; slipped, {at_first} at some time and {to_the_end} at the end"


def beside_the_mouth(clips):
    """Boxes of a mouth's size, anywhere else in the picture."""
    rng, found = np.random.default_rng(0), []
    for clip in clips:
        film = pictures(clip.path)[-15:]
        mouth, (height, width) = mouth_in(film[0]), film[0].shape[:2]
        across, down = round(1.2 * mouth.width), round(0.8 * mouth.width)
        for left, top in rng.integers(0, (width - across, height - down), (8, 2)).tolist():
            if abs(left + across / 2 - mouth.x) > across or abs(top + down / 2 - mouth.y) > down:
                found.append(empty_frames(Box(left, top, across, down), film)[-1])
    return f"{sum(found)} of {len(found)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["train", "test"])
    arguments = parser.parse_args()
    if not DATA.is_dir():
        return print(f"skipped: no real video at {DATA}")
    cv2.setNumThreads(1)
    corpora = {corpus: people(corpus, arguments.split) for corpus in TRACKED}
    with closing(open_tracker("track", "onnx", engine_loader("cpu"))) as tracker:
        mouths = MouthStream(tracker, CropSize(8, 8), 25)
        print("As filmed")
        for corpus, by_person in corpora.items():
            for person, clips in by_person.items():
                print(f"  {corpus} {person}: {as_filmed(mouths, clips)}", flush=True)
        print("Pictures without a mouth to read, under drawn covers and under looks that are none")
        for corpus in TRACKED[1:]:
            for person, clips in corpora[corpus].items():
                few = clips[:: max(len(clips) * len(corpora[corpus]) // DRAWN_ON, 1)]
                print(f"  {corpus} {person}: {drawn_on(tracker, few)}", flush=True)
    print("Mouth-only clips in which a fixed box says that it shows no mouth")
    for corpus in ("miracl", "italian"):
        for person, clips in people(corpus, arguments.split).items():
            print(f"  {corpus} {person}: {in_a_box(clips)}", flush=True)
    print("Boxes beside the mouth that say so")
    for corpus in ("moods", "grid-many", "miracl-face", "talk"):
        clips = [clip for own in corpora[corpus].values() for clip in own]
        print(f"  {corpus}: {beside_the_mouth(clips[:: max(len(clips) // 20, 1)])}", flush=True)


if __name__ == "__main__":
    main()
