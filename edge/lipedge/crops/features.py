"""Runs the fixed filters and the lip encoder over a stream of crops, or over a clip."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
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
from lipedge.engines import EngineLoader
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


def features_graph() -> Path:
    return Path(__file__).resolve().with_name("features.onnx")


DEFAULT_EMBEDDING = "lips"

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


def activity_of(steps: Sequence[FrameFeatures]) -> Floats:
    return np.array([step.activity for step in steps], np.float32)


class _Stream:
    """What is remembered of one unbroken run of crops."""

    def __init__(self) -> None:
        self.window = Window(CROP.height, CROP.width)
        self.light = LightSteadier(FIXED_TOLERANCE)
        self.cuts = CutDetector()
        self.waiting: deque[tuple[Pixels, float]] = deque()  # crops that are not described yet
        self.newest: Floats | None = None
        self.still_steps = _REST_AFTER


class FeatureExtractor:
    """Without an embedding it can find speech, but not compare it."""

    def __init__(
        self, load: EngineLoader, embedding: Model[EmbeddingManifest] | None = None
    ) -> None:
        graphs = [features_graph().read_bytes()]
        self._encoder = None
        with ExitStack() as engines:
            self._filters = load(features_graph())
            engines.callback(self._filters.close)
            if embedding is not None:
                _check_crop(embedding)
                graphs.append(embedding.manifest.sha256[ENCODER_FILE].encode())
                self._encoder = load(embedding.folder / ENCODER_FILE)
                engines.callback(self._encoder.close)
            self._engines = engines.pop_all()
        self.fingerprint = sha256(b"".join(graphs))  # equal only if the features are
        self._stream = _Stream()

    def reset(self) -> None:
        self._stream = _Stream()

    def push(self, sample: Sample) -> list[FrameFeatures]:
        """Return the step `DELAY` crops ago, or at a cut all the steps before it."""
        # Rounded as a stored take is, so that speech is described alike when read and when taught.
        crop, stream, before_cut = np.rint(sample.crop).astype(np.uint8), self._stream, []
        if stream.cuts.push(crop):  # No window may span it, or the jump would count as movement.
            before_cut = list(self._flush(stream))
            stream.window.reset()
        return before_cut + self._push(stream, crop, sample.time, True)

    def flush(self) -> list[FrameFeatures]:
        """Hold the last crop until the graphs have caught up with it, and start afresh."""
        steps = list(self._flush(self._stream))
        self.reset()
        return steps

    def clip(self, crops: Sequence[Pixels] | Pixels) -> list[FrameFeatures]:
        """Describe crops that stand alone. The encoder is left for `encoded` to run."""
        stream = _Stream()
        steps = [
            s for n, crop in enumerate(crops) for s in self._push(stream, crop, n / RATE, False)
        ]
        return [*steps, *self._flush(stream)]

    def encoded(self, steps: Sequence[FrameFeatures], span: slice) -> list[FrameFeatures]:
        """The steps of the span, each with the encoder's features."""
        found = []
        for place in range(len(steps))[span]:
            step = steps[place]
            if step.learnt is None:
                around = range(place + DELAY + 1 - WINDOW_FRAMES, place + DELAY + 1)
                crops = [steps[min(max(each, 0), len(steps) - 1)].crop for each in around]
                step = replace(step, learnt=self._encode(np.array([crops], np.float32)))
            found.append(step)
        return found

    def close(self) -> None:
        self._engines.close()

    def _push(self, stream: _Stream, crop: Pixels, time: float, live: bool) -> list[FrameFeatures]:
        stream.waiting.append((crop, time))
        stream.newest = crop.astype(np.float32)
        if self._encoder is not None:
            stream.newest = stream.light.push(stream.newest)
        window = stream.window.push(stream.newest)
        return [self._describe(stream, window, live)] if len(stream.waiting) > DELAY else []

    def _flush(self, stream: _Stream) -> Iterator[FrameFeatures]:
        if stream.newest is not None:
            for _ in range(DELAY - len(stream.waiting)):
                stream.window.push(stream.newest)
            while stream.waiting:
                yield self._describe(stream, stream.window.push(stream.newest), False)

    def _describe(self, stream: _Stream, window: Floats, live: bool) -> FrameFeatures:
        outputs = self._filters.run({"window": window})
        flow, shape, activity = outputs["flow"][0], outputs["shape"][0], outputs["activity"].item()
        stream.still_steps = 0 if activity > _MOVING else stream.still_steps + 1
        unsteady = stream.light.unsteady
        # In moving light the window holds corrected crops, which `encoded` would not have.
        wanted = unsteady or (live and stream.still_steps < _REST_AFTER)
        learnt = self._encode(window) if wanted and self._encoder is not None else None
        return FrameFeatures(*stream.waiting.popleft(), flow, shape, activity, learnt, unsteady)

    def _encode(self, window: Floats) -> Floats:
        assert self._encoder is not None
        features: Floats = self._encoder.run({"window": window})["features"][0]
        return features


def _check_crop(embedding: Model[EmbeddingManifest]) -> None:
    manifest = embedding.manifest
    found = manifest.crop_width, manifest.crop_height, manifest.rate
    if found != (CROP.width, CROP.height, RATE):
        raise ModelError(
            "{} reads {}×{} crops at {:g} a second".format(embedding.folder, *found)
            + f", and profiles hold {CROP.width}×{CROP.height} crops at {RATE:g}"
        )
