"""Cuts the pictures of real and drawn faces from which examples are made."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lipedge.core.frame import Frame, Pixels
from lipedge.core.geometry import Region
from lipedge.demo import DrawnSpeaker
from lipedge.engines import engine_loader
from lipedge.files.clips import in_split, read_clips
from lipedge.sources import open_source
from lipedge.tracking.crop import cut_grey
from lipedge.tracking.face import FaceFinder, mouth_region
from lipedge.tracking.models import fetch_graphs, models_folder
from lipedge.tracking.onnx_tracker import OnnxFinder

DETAIL = 50  # pixels to a mouth region's width
SIDE = 5 * DETAIL
_LIP_CORNERS, _INNER_LIPS = [61, 291], [13, 14]  # in Face Mesh's numbering
_CLIPS_A_SPEAKER = 10
_FRAME_STEP = 3
_DRAWN_TEXT = "a big yellow bus of people"


@dataclass(frozen=True, slots=True)
class Portrait:
    """Lengths are in mouth-region widths."""

    grey: Pixels  # SIDE × SIDE, centred between the lips
    half_width: float  # of the lips
    gap: float  # between the lips
    lips_below: float  # from the mouth region's centre to the picture's


Speaker = list[list[Portrait]]  # by clip


def speakers_in(tables: Sequence[Path], rng: np.random.Generator) -> list[Speaker]:
    """Those of each table's `train` split, and the drawn speaker."""
    paths = defaultdict(list)
    for table in tables:
        for clip in in_split(read_clips(table), "train"):
            paths[table, clip.speaker].append(clip.path)
    speakers: list[Speaker] = []
    with closing(OnnxFinder(fetch_graphs(models_folder()), engine_loader("cpu"))) as finder:
        for own in paths.values():
            speakers.append([])
            for index in rng.permutation(len(own))[:_CLIPS_A_SPEAKER]:
                with open_source(own[index]) as source:
                    speakers[-1].append(list(_portraits(source, finder)))
        drawn = DrawnSpeaker(0).script([_DRAWN_TEXT], pause=0.2)
        speakers.append([list(_portraits(drawn, finder))])
    return [found for clips in speakers if (found := [clip for clip in clips if clip])]


def _portraits(frames: Iterable[Frame], finder: FaceFinder) -> Iterator[Portrait]:
    square: Region | None = None
    for frame in itertools.islice(frames, _FRAME_STEP, None, _FRAME_STEP):
        width, height = frame.size
        whole = Region(width / 2, height / 2, max(width, height), max(width, height))
        square = square or next(iter(finder.detect(frame.pixels, whole)), None)
        face = finder.fit(frame.pixels, square) if square else None
        if face is None or not face.sure:
            square = None
            continue
        square, mouth = face.square, mouth_region(face.landmarks)
        corners, inner = face.landmarks[_LIP_CORNERS, :2], face.landmarks[_INNER_LIPS, :2]
        (x, y), side = inner.mean(axis=0).tolist(), SIDE / DETAIL * mouth.width
        yield Portrait(
            cut_grey(frame, Region(x, y, side, side, mouth.angle), SIDE, SIDE),
            float(np.linalg.norm(corners[1] - corners[0])) / mouth.width / 2,
            float(np.linalg.norm(inner[1] - inner[0])) / mouth.width,
            (y - mouth.y) / mouth.width,
        )
