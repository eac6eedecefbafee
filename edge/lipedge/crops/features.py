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
from lipedge.crops.activity import RATE
from lipedge.crops.cuts import CutDetector
from lipedge.crops.light import FIXED_TOLERANCE, LightSteadier
from lipedge.crops.resample import Resampler, Sample
from lipedge.crops.window import WINDOW_FRAMES
from lipedge.engines import Engine, EngineLoader
from lipedge.engines.engine import SharedEngine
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
# Steps that one run describes. Starting a run costs as much as two steps of motion.
MOTION_STEPS = 4
BLOCK_STEPS: Final = 8  # for the shape and the encoder

MOTION_GRAPH = Path(__file__).resolve().with_name("motion.onnx")
SHAPE_GRAPH = MOTION_GRAPH.with_name("shape.onnx")
FILTER_GRAPHS = (MOTION_GRAPH, SHAPE_GRAPH)

_BEFORE = WINDOW_FRAMES - 1 - DELAY  # crops of a window before the described one


@dataclass(slots=True)
class FrameFeatures:
    """One crop, and what the window around it shows."""

    crop: Pixels
    steadied: Floats  # the crop with any moving light removed
    time: float
    unsteady_light: bool
    flow: Floats  # how each part of the mouth moves
    activity: float  # how much it moves, in 48ths of the crop's width a frame
    shot: object  # the same for steps with no cut between them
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

            def opened(graph: Path) -> Engine:
                return engines.enter_context(closing(SharedEngine(load(graph))))

            self.motion, self._shape = map(opened, FILTER_GRAPHS)
            if embedding is not None:
                _check_crop(embedding)
                graphs.append(embedding.manifest.sha256[ENCODER_FILE].encode())
                self.encoder = opened(embedding.folder / ENCODER_FILE)
                self._encoder_steps = embedding.manifest.windows
            self._engines = engines.pop_all()
        self.fingerprint = sha256(b"".join(graphs))  # equal only if the features are

    def clip(self, crops: Sequence[Pixels] | Pixels) -> list[FrameFeatures]:
        """Describe crops that stand alone. The encoder is left for `encoded` to run."""
        return self.run([Sample(np.asarray(c, np.float32), n / RATE) for n, c in enumerate(crops)])

    def run(self, samples: Sequence[Sample], rate: float = RATE) -> list[FrameFeatures]:
        """Like `clip`, for an unbroken run of samples of any size, at this rate."""
        preparer = _Preparer(rate, steady=bool(self.encoder))
        return _Motion(self.motion).finish([crop for s in samples for crop in preparer.push(s)])

    def encoded(self, steps: Sequence[FrameFeatures], span: slice) -> Sequence[FrameFeatures]:
        """The steps of the span, each with its shape and the encoder's features."""
        start, stop, _ = span.indices(len(steps))
        for first in range(start, stop):
            if steps[first].shape is None:
                self._encode_block(steps, first, stop)
        return steps[span]

    def encode_ahead(self, steps: Sequence[FrameFeatures], span: slice) -> None:
        """While more steps will follow: encode each whole block that begins within the span."""
        for first in range(span.start, min(span.stop, len(steps) - DELAY - BLOCK_STEPS + 1)):
            if steps[first].shape is None:
                self._encode_block(steps, first, len(steps))

    def _encode_block(self, steps: Sequence[FrameFeatures], first: int, stop: int) -> None:
        shot = steps[first].shot
        block = [step for step in steps[first:stop][:BLOCK_STEPS] if step.shot is shot]
        crops = _block(steps, first)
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


def _block(steps: Sequence[FrameFeatures], first: int) -> Floats:
    """The crops of a block's windows. A shot's first crop repeats before it, as in a take."""
    after = [step.steadied for step in steps[first : first + BLOCK_STEPS + DELAY]]
    earlier = steps[max(first - _BEFORE, 0) : first]
    before = [step.steadied for step in earlier if step.shot is steps[first].shot]
    crops = (before or after)[:1] * (_BEFORE - len(before)) + before + after
    return np.array([crops + after[-1:] * (BLOCK_STEPS + DELAY - len(after))])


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
    """Runs the motion graph along one shot: crops with no cut between them."""

    def __init__(self, graph: Engine) -> None:
        self._graph, self._shot = graph, object()
        self._picture = np.zeros((1, *WORKING_SIZE), np.float32)
        self._field = np.zeros((1, 2 * FLOW_SIZE), np.float32)
        self._earlier: list[Floats] = []  # the last crops, with which the next window begins
        self._waiting: deque[_Crop] = deque()  # that are not described yet

    def push(self, crops: Sequence[_Crop]) -> list[FrameFeatures]:
        """For each crop, the step `DELAY` crops before it, if there is one."""
        steps = []
        for first in range(0, len(crops), MOTION_STEPS):
            block = crops[first : first + MOTION_STEPS]
            found = self._run([crop.steadied for crop in block])
            for crop, flow, activity in zip(block, found["flow"], found["activity"], strict=False):
                self._waiting.append(crop)
                if len(self._waiting) > DELAY:
                    described = self._waiting.popleft()
                    steps.append(FrameFeatures(*described, flow, activity.item(), self._shot))
        return steps

    def finish(self, crops: Sequence[_Crop]) -> list[FrameFeatures]:
        """Take the shot's last crops, and hold the very last until the graph has caught up."""
        return self.push([*crops, *[*self._waiting, *crops][-1:] * DELAY])

    def _run(self, crops: list[Floats]) -> dict[str, Floats]:
        """A short block is padded, and the graph's state is taken from its last real step."""
        count, kept = len(crops), WINDOW_FRAMES - MOTION_STEPS
        crops = (self._earlier or crops[:1] * kept) + crops
        window = np.array([crops + crops[-1:] * (MOTION_STEPS - count)])
        found = self._graph.run({"window": window, "picture": self._picture, "field": self._field})
        last = slice(count - 1, count)
        self._picture, self._field = found["pictures"][last], found["fields"][last]
        self._earlier = crops[-kept:]
        return found


class FeatureStream:
    """Describes one unbroken run of crops as they come. They may be of any size and rate.

    Unlike `FeatureExtractor.run`, it looks for cuts. The motion is measured on each side
    by itself, or the jump would count as movement.
    """

    def __init__(self, extractor: FeatureExtractor, rate: float = RATE) -> None:
        self._graph = extractor.motion
        self._preparer = _Preparer(rate, steady=bool(extractor.encoder))
        self._motion, self._cuts = _Motion(self._graph), CutDetector()
        self._held: list[_Crop] = []

    def push(self, sample: Sample, batch: int = 1) -> list[FrameFeatures]:
        """Return the steps until `DELAY` crops ago, and at a cut all those before it.

        Up to `batch` steps may be held back and returned together, which costs far less.
        """
        self._held += self._preparer.push(sample)
        if len(self._held) < (batch - batch % MOTION_STEPS or batch):
            return []
        steps, crops = self._split_held()
        return steps + self._motion.push(crops)

    def flush(self) -> list[FrameFeatures]:
        """Return all the steps that are left, and start afresh."""
        steps, crops = self._split_held()
        return steps + self._end_shot(crops)

    def _split_held(self) -> tuple[list[FrameFeatures], list[_Crop]]:
        """The steps before the last cut among the held crops, and the crops after it."""
        held, self._held = self._held, []
        steps, start = [], 0
        for place in self._cuts.push([each.crop for each in held]):
            steps += self._end_shot(held[start:place])
            start = place
        return steps, held[start:]

    def _end_shot(self, crops: Sequence[_Crop]) -> list[FrameFeatures]:
        motion, self._motion = self._motion, _Motion(self._graph)
        return motion.finish(crops)


def _check_crop(embedding: Model[EmbeddingManifest]) -> None:
    manifest = embedding.manifest
    found = manifest.crop_width, manifest.crop_height, manifest.rate
    if found != (CROP.width, CROP.height, RATE):
        raise ModelError(
            "{} reads {}×{} crops at {:g} a second".format(embedding.folder, *found)
            + f", and profiles hold {CROP.width}×{CROP.height} crops at {RATE:g}"
        )
