"""Several faces in one picture, and a small face in HD among moving things."""

import time
from contextlib import closing

import cv2
import numpy as np

from benchmarks.material import grid_clips, keep_to_one_core
from lipedge import Frame, LipReader, Utterance
from lipedge.engines import engine_loader
from lipedge.tracking.choice import open_tracker
from tests.footage import DATA, pasted, pictures

SENTENCES = 20
SEATS = [(360, 0), (860, 0), (860, 290)]  # of the silent faces; the first is the largest


def silent_faces():
    """Other speakers' real stillness after their sentence, played forth and back."""
    paths = sorted((DATA / "grid-others").glob("*.mpg"))[: len(SEATS)]
    ends = [pictures(path)[-10:] for path in paths]
    ends[0] = [cv2.resize(picture, (500, 400)) for picture in ends[0]]
    return [end + end[::-1] for end in ends]


def read_beside(reader, films, silent):
    """Return the texts, and the CPU seconds a frame. Among faces, a model's text is a question."""
    cabin, events, spent = np.full((580, 1220, 3), 100, np.uint8), [], 0.0
    reader.reset()
    for index, picture in enumerate(picture for film in films for picture in film):
        scene = pasted(cabin, picture, 0, 60)
        for (left, top), film in zip(SEATS, silent, strict=False):
            other = film[index % len(film)]
            scene[top : top + other.shape[0], left : left + other.shape[1]] = other
        began = time.process_time()
        events += reader.push(Frame(scene, index / 25))
        spent += time.process_time() - began
    events += reader.flush()
    said = [e for e in events if isinstance(e, Utterance)]
    return [e.best for e in said if e.text or e.reason == "several_faces"], spent / (index + 1)


def seconds_to_find(tracker, film, rng):
    """The scene rushes by for 6 s at least, and then the face appears somewhere."""
    road = cv2.resize(rng.integers(40, 200, (27, 192, 3), np.uint8), (7680, 1080))
    scale, arrival = rng.uniform(0.5, 1), rng.integers(36, 48)
    film = [cv2.resize(p, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for p in film]
    left, top = rng.integers(0, (1560, 790))
    tracker.reset()
    for index in range(120):  # at the 6 frames a second that an idle source gives
        scene = road[:, 48 * index :][:, :1920].copy()
        if index >= arrival:
            scene = pasted(scene, film[4 * (index - arrival) % len(film)], left, top)
        mouths = [face.mouth for face in tracker.track(Frame(scene, index / 6)) if face.mouth]
        if index >= arrival and any(0 < m.x - left < 360 and 0 < m.y - top < 288 for m in mouths):
            return (index - arrival) / 6
    return np.inf


def main():
    if not DATA.is_dir():
        return print(f"skipped: no real video at {DATA}")
    keep_to_one_core()
    cv2.setNumThreads(1)
    clips, silent = grid_clips("test")[:SENTENCES], silent_faces()
    films, said = [pictures(clip.path) for clip in clips], {clip.text for clip in clips}
    with LipReader(model="grid") as reader:
        for count in (0, 1, 3):
            texts, seconds = read_beside(reader, films, silent[:count])
            print(
                f"beside {count} silent faces: {len(texts)} of {len(clips)} sentences read, "
                f"{len(said.intersection(texts))} with no error; {1000 * seconds:.2f} ms a frame",
                flush=True,
            )
    rng = np.random.default_rng(0)
    with closing(open_tracker("track", "onnx", engine_loader("cpu"))) as tracker:
        waits = [seconds_to_find(tracker, film, rng) for film in films[:10]]
    print(f"a small face in HD: found in {np.median(waits):.1f} s, and at most {max(waits):.1f} s")


if __name__ == "__main__":
    main()
