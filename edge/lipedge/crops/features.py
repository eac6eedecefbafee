"""Runs the fixed filters and the lip encoder over a stream of crops, or over a clip."""

from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Final, NamedTuple

import cv2
import numpy as np

from lipedge.core.errors import ModelError
from lipedge.core.frame import Floats, Pixels
from lipedge.core.geometry import WIDE_ZOOM, CropSize
from lipedge.crops.activity import RATE, STILL
from lipedge.crops.cuts import CutDetector
from lipedge.crops.light import FIXED_TOLERANCE, LightSteadier
from lipedge.crops.resample import Resampler, Sample
from lipedge.crops.window import WINDOW_FRAMES, Window
from lipedge.engines import Engine, EngineLoader
from lipedge.files.atomic import sha256
from lipedge.models.folder import ENCODER_FILE, EmbeddingManifest, Model

# Half as large again as the features need, so that a later release can use more detail.
CROP = CropSize(72, 48)
# The jaw and chin say much, and leave the lips room to move.
TRACKED_CROP = CropSize(CROP.width, CROP.height, WIDE_ZOOM)


def stacked(samples: Iterable[Sample]) -> Pixels:
    """Frames × height × width, in whole grey levels."""
    return np.rint([sample.crop for sample in samples]).astype(np.uint8)


def conformed(crops: Pixels, rate: float) -> Pixels:
    """A stored take at this release's size and rate."""
    if crops.shape[1:] == (CROP.height, CROP.width) and rate == RATE:
        return crops
    resampler, size = Resampler(RATE), (CROP.width, CROP.height)
    scaled = (
        np.asarray(cv2.resize(c, size, interpolation=cv2.INTER_AREA), np.uint8) for c in crops
    )
    return stacked(s for i, crop in enumerate(scaled) for s in resampler.push(crop, i / rate))


DELAY = 3  # frames between the newest crop and the one that the outputs describe
FLOW_GRID = (10, 14)  # cells down and across, each with a movement across and down
SHAPE_GRID = (4, 6)  # cells, each with a histogram of the directions of its edges
SHAPE_BINS = 12
# The graph adds the picture's halves together.
FLOW_SIZE = FLOW_GRID[0] * FLOW_GRID[1]
SHAPE_SIZE = SHAPE_BINS * SHAPE_GRID[0] * SHAPE_GRID[1] // 2
WORKING_SIZE = (32, 48)  # the height and width at which the fixed filters work
BLOCK_STEPS: Final = 8  # that one run describes, where it need not keep up with every crop

MOTION_GRAPH = Path(__file__).resolve().with_name("motion.onnx")
MOTION_BLOCK_GRAPH = MOTION_GRAPH.with_name("motion_block.onnx")
SHAPE_GRAPH = MOTION_GRAPH.with_name("shape.onnx")
FILTER_GRAPHS = (MOTION_GRAPH, MOTION_BLOCK_GRAPH, SHAPE_GRAPH)

_BEFORE = WINDOW_FRAMES - 1 - DELAY  # crops of a window before the described one
_MOVING = 3 * STILL  # activity at which a stream's steps are encoded before they are asked for
_LEAD = 3  # steps before such movement that are encoded with it


@dataclass(slots=True)
class FrameFeatures:
    """One crop, and what the window around it shows."""

    crop: Pixels
    steadied: Floats  # the crop with any moving light removed
    time: float
    unsteady_light: bool
    flow: Floats  # how each part of the mouth moves
    activity: float  # how much it moves, in 48ths of the crop's width a frame
    # Only speech needs these, so `FeatureExtractor.encoded` fills them in.
    shape: Floats | None = None  # which way the mouth's edges run
    learnt: Floats | None = None  # the encoder's features


def unit(rows: Floats) -> Floats:
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9), np.float32)


def activity_of(steps: Sequence[FrameFeatures]) -> Floats:
    return np.array([step.activity for step in steps], np.float32)


class FeatureExtractor:
    """Holds the graphs. Without an embedding it can find speech, but not compare it."""

    def __init__(
        self, load: EngineLoader, embedding: Model[EmbeddingManifest] | None = None
    ) -> None:
        graphs = [graph.read_bytes() for graph in FILTER_GRAPHS]
        self.encoder: Engine | None = None
        with ExitStack() as engines:
            self.motion, self._motion_block, self._shape = (
                engines.enter_context(closing(load(graph))) for graph in FILTER_GRAPHS
            )
            if embedding is not None:
                _check_crop(embedding)
                graphs.append(embedding.manifest.sha256[ENCODER_FILE].encode())
                self.encoder = engines.enter_context(closing(load(embedding.folder / ENCODER_FILE)))
                self._encoder_steps = embedding.manifest.windows
            self._engines = engines.pop_all()
        self.fingerprint = sha256(b"".join(graphs))  # equal only if the features are

    def clip(self, crops: Sequence[Pixels] | Pixels) -> list[FrameFeatures]:
        """Describe crops that stand alone. The encoder is left for `encoded` to run."""
        return self.run([Sample(np.asarray(c, np.float32), n / RATE) for n, c in enumerate(crops)])

    def run(self, samples: Sequence[Sample], rate: float = RATE) -> list[FrameFeatures]:
        """Like `clip`, for an unbroken run of samples of any size, at this rate."""
        preparer, motion = _Preparer(rate, steady=bool(self.encoder)), _Motion(self._motion_block)
        crops = [crop for sample in samples for crop in preparer.push(sample)]
        found: list[tuple[Floats, float]] = []
        for first in range(-DELAY, len(crops), BLOCK_STEPS) if crops else ():
            found += motion.run(_block(crops, first))
        return [FrameFeatures(*a, *b) for a, b in zip(crops, found[DELAY:], strict=False)]

    def encoded(self, steps: Sequence[FrameFeatures], span: slice) -> Sequence[FrameFeatures]:
        """The steps of the span, each with its shape and the encoder's features."""
        start, stop, _ = span.indices(len(steps))
        for first in range(start, stop):
            if steps[first].shape is None:
                self._encode_block(steps, first, stop)
        return steps[span]

    def _encode_block(self, steps: Sequence[FrameFeatures], first: int, stop: int) -> None:
        crops, block = _block(steps, first), steps[first : min(first + BLOCK_STEPS, stop)]
        for step, shape in zip(block, self._shape.run({"window": crops})["shape"], strict=False):
            step.shape = shape
        if self.encoder is None:
            return
        for start in range(0, len(block), self._encoder_steps):
            window = crops[:, start : start + self._encoder_steps + WINDOW_FRAMES - 1]
            features = self.encoder.run({"window": window})["features"]
            for step, learnt in zip(block[start:], features, strict=False):
                step.learnt = learnt

    def close(self) -> None:
        self._engines.close()


class _Crop(NamedTuple):
    """The first fields of `FrameFeatures`."""

    crop: Pixels
    steadied: Floats
    time: float
    unsteady_light: bool


def _block(steps: Sequence[_Crop | FrameFeatures], first: int) -> Floats:
    """The crops of a block's windows. The first and the last crop repeat beyond the ends."""
    places = range(first - _BEFORE, first + BLOCK_STEPS + DELAY)
    return np.array([[steps[min(max(n, 0), len(steps) - 1)].steadied for n in places]])


class _Preparer:
    """Brings one run of crops, grey or BGR, to the graphs' size and rate."""

    def __init__(self, rate: float, *, steady: bool) -> None:
        self._resampler = None if rate == RATE else Resampler(RATE)
        self._light, self._steady = LightSteadier(FIXED_TOLERANCE), steady

    def push(self, sample: Sample) -> list[_Crop]:
        crop = sample.crop
        if crop.shape != (CROP.height, CROP.width):
            crop = np.asarray(cv2.resize(crop, (CROP.width, CROP.height)), np.float32)
        if crop.ndim == 3:
            crop = np.asarray(cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY), np.float32)
        if self._resampler is None:
            return [self._prepared(crop, sample.time)]
        samples = self._resampler.push(np.rint(crop).astype(np.uint8), sample.time)
        return [self._prepared(each.crop, each.time) for each in samples]

    def _prepared(self, levels: Floats, time: float) -> _Crop:
        # Rounded as a stored take is, so that speech is described alike when read and when taught.
        rounded = np.rint(levels, dtype=np.float32)
        steadied = self._light.push(rounded) if self._steady else rounded
        return _Crop(rounded.astype(np.uint8), steadied, time, self._light.unsteady)


class _Motion:
    """Runs a motion graph along a run of crops. It must begin `DELAY` steps before the first."""

    def __init__(self, graph: Engine) -> None:
        self._graph = graph
        self._picture = np.zeros((1, *WORKING_SIZE), np.float32)
        self._field = np.zeros((1, 2 * FLOW_SIZE), np.float32)

    def run(self, window: Floats) -> list[tuple[Floats, float]]:
        """Each step's flow and activity."""
        found = self._graph.run({"window": window, "picture": self._picture, "field": self._field})
        self._picture, self._field = found["next_picture"], found["next_field"]
        flow, activity = found["flow"], found["activity"]
        return [(flow[step], activity.item(step)) for step in range(len(flow))]


class FeatureStream:
    """Describes one unbroken run of crops as they come. They may be of any size and rate.

    Unlike `FeatureExtractor.run`, it looks for cuts. It also runs the encoder while the lips move,
    so that the answer is ready when they stop.
    """

    def __init__(self, extractor: FeatureExtractor, rate: float = RATE) -> None:
        self._extractor = extractor
        self._preparer = _Preparer(rate, steady=bool(extractor.encoder))
        self._window, self._motion = Window(CROP.height, CROP.width), _Motion(extractor.motion)
        self._cuts = CutDetector()
        self._waiting: deque[_Crop] = deque()  # that are not described yet
        self._recent: list[FrameFeatures] = []  # since the last cut, and at most a block's windows

    def push(self, sample: Sample) -> list[FrameFeatures]:
        """Return the step `DELAY` crops ago, or at a cut all the steps before it."""
        steps = []
        for crop in self._preparer.push(sample):
            if self._cuts.push(crop.crop):
                steps += self.flush()  # No window may span a cut: the jump would count as movement.
            self._waiting.append(crop)
            (motion,) = self._motion.run(self._window.push(crop.steadied))
            if len(self._waiting) > DELAY:
                steps.append(FrameFeatures(*self._waiting.popleft(), *motion))
                if self._extractor.encoder:
                    self._encode_ahead(steps[-1])
        return steps

    def flush(self) -> list[FrameFeatures]:
        """Hold the last crop until the graphs have caught up with it, and start afresh."""
        if not self._waiting:
            return []
        crops, self._waiting, self._recent = self._waiting, deque(), []
        found = [self._motion.run(self._window.push(crops[-1].steadied))[0] for _ in range(DELAY)]
        self._window.reset()
        return [FrameFeatures(*a, *b) for a, b in zip(crops, found[-len(crops) :], strict=True)]

    def _encode_ahead(self, step: FrameFeatures) -> None:
        """Encode the newest block whose windows are complete, if the lips move at its start."""
        recent = self._recent = [*self._recent[-(BLOCK_STEPS + WINDOW_FRAMES - 2) :], step]
        first = len(recent) - DELAY - BLOCK_STEPS
        if first < 0 or recent[first].shape is not None:
            return
        if any(each.activity > _MOVING for each in recent[first : first + _LEAD + 1]):
            self._extractor.encoded(recent, slice(first, -DELAY))


def _check_crop(embedding: Model[EmbeddingManifest]) -> None:
    manifest = embedding.manifest
    found = manifest.crop_width, manifest.crop_height, manifest.rate
    if found != (CROP.width, CROP.height, RATE):
        raise ModelError(
            "{} reads {}×{} crops at {:g} a second".format(embedding.folder, *found)
            + f", and profiles hold {CROP.width}×{CROP.height} crops at {RATE:g}"
        )
