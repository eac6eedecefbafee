"""Runs the front end, the Conformer encoder and the CTC head over a clip.

The front end describes each crop from the five crops around it.

Graphs have static shapes, and one graph for the longest clip would make every clip as slow as
that. So the encoder is cut before each layer's attention, and each stage takes the clip in blocks.
A block attends to the whole clip's keys and values, so the result is that of the uncut network.
"""

from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from lipedge.core.frame import Floats
from lipedge.crops.window import WINDOW_FRAMES
from lipedge.engines import EngineLoader
from lipedge.models.folder import ENCODER_FILE, AutoAvsrManifest, Model

SEEN_FRAMES = 5
REACH = SEEN_FRAMES // 2
STRIDE = WINDOW_FRAMES - 2 * REACH  # frames that one window describes
MEAN = 0.421  # of the training crops, from 0 to 1

_Result = TypeVar("_Result")
# Work that pauses after each run of a graph, so that a stream's frames can be taken in between.
Work = Generator[None, None, _Result]


def finish(work: Work[_Result]) -> _Result:
    """Do all that is left of the work."""
    while True:
        try:
            next(work)
        except StopIteration as done:
            result: _Result = done.value
            return result


class FrontEndEngine:
    def __init__(self, model: Model[AutoAvsrManifest], load: EngineLoader) -> None:
        self._engine = load(model.folder / ENCODER_FILE)
        self._shape = (1, WINDOW_FRAMES, model.manifest.crop_height, model.manifest.crop_width)

    def window(self, crops: Iterable[Floats | None]) -> Floats:
        """The features of the middle `STRIDE` of 8 crops. None stands for one outside the clip."""
        # The network pads with zeros after it has normalised, which is this grey level before.
        window = np.full(self._shape, 255 * MEAN, np.float32)
        for index, crop in enumerate(crops):
            if crop is not None:
                window[0, index] = crop
        return self._engine.run({"window": window})["features"]

    def clip(self, crops: Iterable[Floats]) -> Floats:
        """frames × features"""
        padded = [*[None] * REACH, *crops]
        count = len(padded) - REACH
        windows = (padded[first : first + WINDOW_FRAMES] for first in range(0, count, STRIDE))
        return np.concatenate([self.window(window) for window in windows])[:count]

    def close(self) -> None:
        self._engine.close()


@dataclass(frozen=True, slots=True)
class Encoding:
    encoded: Floats  # frames × width
    log_probs: Floats  # frames × tokens, from the CTC head


def rows_of(array: Floats, start: int, count: int) -> Floats:
    """`count` rows from `start` on, with zeros for those that it lacks. Rows are axis -2."""
    taken = np.zeros((*array.shape[:-2], count, array.shape[-1]), np.float32)
    inside = array[..., max(start, 0) : start + count, :]
    offset = max(-start, 0)
    taken[..., offset : offset + inside.shape[-2], :] = inside
    return taken


def joined(blocks: Sequence[dict[str, Floats]], length: int) -> dict[str, Floats]:
    """Each output of consecutive blocks as one array of `length` rows."""
    return {
        name: np.concatenate([block[name] for block in blocks], axis=-2)[..., :length, :]
        for name in blocks[0]
    }


def number(value: int) -> Floats:
    """Every input of a graph is a float32 array."""
    return np.array([value], np.float32)


class Conformer:
    def __init__(self, model: Model[AutoAvsrManifest], load: EngineLoader) -> None:
        self._manifest = model.manifest
        with ExitStack() as engines:
            self._first, *self._stages = (
                engines.enter_context(closing(load(model.folder / name)))
                for name in model.manifest.stage_files
            )
            self._engines = engines.pop_all()

    def encode(self, features: Floats) -> Work[Encoding]:
        """`features` has from 1 to `max_frames` rows."""
        block, context = self._manifest.block_frames, self._manifest.context_frames
        length, span = len(features), block + 2 * context
        starts = range(0, length, block)
        blocks = []
        for start in starts:
            blocks.append(self._first.run({"features": rows_of(features, start, block)}))
            yield
        for stage in self._stages:
            last, blocks = joined(blocks, length), []
            whole_clip = {
                "keys": rows_of(last["next_keys"], 0, self._manifest.max_frames),
                "values": rows_of(last["next_values"], 0, self._manifest.max_frames),
                "length": number(length),
            }
            for start in starts:
                around_block = {
                    "residual": rows_of(last["next_residual"], start - context, span),
                    "queries": rows_of(last["next_queries"], start - context, span),
                    "start": number(start),
                }
                blocks.append(stage.run(around_block | whole_clip))
                yield
        return Encoding(**joined(blocks, length))

    def close(self) -> None:
        self._engines.close()
