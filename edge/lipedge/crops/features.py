"""Runs the fixed filters and the lip encoder over a stream of crops, or over a clip."""

from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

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


def features_graph() -> Path:
    return Path(__file__).resolve().with_name("features.onnx")


_MOVING = 3 * STILL  # activity at which the encoder runs as the crops arrive
_REST_AFTER = 3  # steps with less


@dataclass(frozen=True, slots=True)
class FrameFeatures:
    """One crop, and what the window around it shows."""

    crop: Pixels
    time: float
    flow: Floats  # how each part of the mouth moves
    shape: Floats  # which way its edges run
    activity: float  # how much it moves, in 48ths of the crop's width a frame
    learnt: Floats | None = None  # the encoder's features, unless it was resting
    unsteady_light: bool = False


def unit(rows: Floats) -> Floats:
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9), np.float32)


def activity_of(steps: Sequence[FrameFeatures]) -> Floats:
    return np.array([step.activity for step in steps], np.float32)


class FeatureExtractor:
    """Holds the two graphs. Without an embedding it can find speech, but not compare it."""

    def __init__(
        self, load: EngineLoader, embedding: Model[EmbeddingManifest] | None = None
    ) -> None:
        graphs = [features_graph().read_bytes()]
        self.encoder: Engine | None = None
        with ExitStack() as engines:
            self.filters = engines.enter_context(closing(load(features_graph())))
            if embedding is not None:
                _check_crop(embedding)
                graphs.append(embedding.manifest.sha256[ENCODER_FILE].encode())
                self.encoder = engines.enter_context(closing(load(embedding.folder / ENCODER_FILE)))
            self._engines = engines.pop_all()
        self.fingerprint = sha256(b"".join(graphs))  # equal only if the features are

    def clip(self, crops: Sequence[Pixels] | Pixels) -> list[FrameFeatures]:
        """Describe crops that stand alone. The encoder is left for `encoded` to run."""
        return self.run([Sample(np.asarray(c, np.float32), n / RATE) for n, c in enumerate(crops)])

    def run(self, samples: Sequence[Sample], rate: float = RATE) -> list[FrameFeatures]:
        """Like `clip`, for an unbroken run of samples of any size, at this rate."""
        stream = FeatureStream(self, rate, live=False)
        return [step for sample in samples for step in stream.push(sample)] + stream.flush()

    def encoded(self, steps: Sequence[FrameFeatures], span: slice) -> list[FrameFeatures]:
        """The steps of the span, each with the encoder's features."""
        found = []
        for place in range(len(steps))[span]:
            step = steps[place]
            if step.learnt is None:
                around = range(place + DELAY + 1 - WINDOW_FRAMES, place + DELAY + 1)
                crops = [steps[min(max(each, 0), len(steps) - 1)].crop for each in around]
                step = replace(step, learnt=self.encode(np.array([crops], np.float32)))
            found.append(step)
        return found

    def encode(self, window: Floats) -> Floats | None:
        return self.encoder.run({"window": window})["features"][0] if self.encoder else None

    def close(self) -> None:
        self._engines.close()


class FeatureStream:
    """Describes one unbroken run of crops. They may be of any size and rate, grey or BGR.

    A `live` one also looks for cuts, and runs the encoder while the lips move, so that the answer
    is ready when they stop.
    """

    def __init__(
        self, extractor: FeatureExtractor, rate: float = RATE, *, live: bool = True
    ) -> None:
        self._extractor, self._live = extractor, live
        self._resampler = None if rate == RATE else Resampler(RATE)
        self._window = Window(CROP.height, CROP.width)
        self._light = LightSteadier(FIXED_TOLERANCE)
        self._cuts = CutDetector()
        self._waiting: deque[tuple[Pixels, float]] = deque()  # crops that are not described yet
        self._newest: Floats | None = None
        self._still_steps = _REST_AFTER

    def push(self, sample: Sample) -> list[FrameFeatures]:
        """Return the step `DELAY` crops ago, or at a cut all the steps before it."""
        crop = sample.crop
        if crop.shape != (CROP.height, CROP.width):
            crop = np.asarray(cv2.resize(crop, (CROP.width, CROP.height)), np.float32)
        if crop.ndim == 3:
            crop = np.asarray(cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY), np.float32)
        if self._resampler is None:
            return self._push(crop, sample.time)
        samples = self._resampler.push(np.rint(crop).astype(np.uint8), sample.time)
        return [step for each in samples for step in self._push(each.crop, each.time)]

    def flush(self) -> list[FrameFeatures]:
        """Hold the last crop until the graphs have caught up with it."""
        steps = []
        if self._newest is not None:
            for _ in range(DELAY - len(self._waiting)):
                self._window.push(self._newest)
            while self._waiting:
                steps.append(self._describe(self._window.push(self._newest), encode=False))
        return steps

    def _push(self, levels: Floats, time: float) -> list[FrameFeatures]:
        # Rounded as a stored take is, so that speech is described alike when read and when taught.
        rounded, steps = np.rint(levels), []
        crop = rounded.astype(np.uint8)
        if self._live and self._cuts.push(crop):
            steps = self.flush()  # No window may span a cut, or the jump would count as movement.
            self._window.reset()
        self._waiting.append((crop, time))
        self._newest = self._light.push(rounded) if self._extractor.encoder else rounded
        window = self._window.push(self._newest)
        if len(self._waiting) > DELAY:
            steps.append(self._describe(window, encode=self._live))
        return steps

    def _describe(self, window: Floats, *, encode: bool) -> FrameFeatures:
        outputs = self._extractor.filters.run({"window": window})
        flow, shape, activity = outputs["flow"][0], outputs["shape"][0], outputs["activity"].item()
        self._still_steps = 0 if activity > _MOVING else self._still_steps + 1
        unsteady = self._light.unsteady
        # In moving light the window holds corrected crops, which `encoded` would not have.
        wanted = unsteady or (encode and self._still_steps < _REST_AFTER)
        learnt = self._extractor.encode(window) if wanted else None
        return FrameFeatures(*self._waiting.popleft(), flow, shape, activity, learnt, unsteady)


def _check_crop(embedding: Model[EmbeddingManifest]) -> None:
    manifest = embedding.manifest
    found = manifest.crop_width, manifest.crop_height, manifest.rate
    if found != (CROP.width, CROP.height, RATE):
        raise ModelError(
            "{} reads {}×{} crops at {:g} a second".format(embedding.folder, *found)
            + f", and profiles hold {CROP.width}×{CROP.height} crops at {RATE:g}"
        )
