"""The things that can be exported, and how the runtime drives the graphs of each."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Protocol

import cv2

from lipedge.core.events import NO_SPEECH, Reading
from lipedge.crops.activity import RATE
from lipedge.crops.features import CROP, FILTER_GRAPHS, FeatureExtractor
from lipedge.engines import EngineLoader
from lipedge.models.folder import (
    CARD_FILE,
    MANIFEST_FILE,
    BaseManifest,
    Model,
    Precision,
    write_manifest,
)
from lipedge.pipeline.mouth_stream import MouthStream
from lipedge.recognisers.table import open_recogniser
from lipedge.tracking.models import precision_of, write_index
from lipedge.tracking.onnx_tracker import DETECTOR_FILE, MESH_FILE, OnnxTracker
from lipedge_calibration.cropper import Cropper
from lipedge_calibration.recordings import CalibrationClip, CalibrationSet
from lipedge_calibration.survey import Driver, Read

FP32_DRIFT_TARGET = 5e-4  # Engines add in different orders.
MODEL_DRIFT_TARGETS: Mapping[Precision, float] = {
    "fp32": FP32_DRIFT_TARGET,
    "fp16": 0.005,
    "int8": 0.04,
}
# Layers are chosen to meet the target. Other clips or engines may drift this many times as far.
LIMIT_OVER_TARGET = 2


class Subject(Driver, Protocol):
    name: str
    graphs: list[Path]
    precision: Precision
    drift_targets: Mapping[Precision, float]  # for each precision that it is offered in

    def choose(self, clip_set: CalibrationSet) -> CalibrationSet:
        """The clips as it needs them. Those that it cannot read as text have no label."""
        ...

    def complete(self, folder: Path, precision: Precision) -> None:
        """Add what a folder of its converted graphs needs in order to be used."""
        ...


class ModelSubject:
    """A trained model of any recipe."""

    def __init__(self, name: str, model: Model, cropper: Cropper) -> None:
        self.name, self.graphs, self.precision = name, model.graphs, model.manifest.precision
        self.drift_targets: Mapping[Precision, float] = MODEL_DRIFT_TARGETS
        self._model, self._cropper = model, cropper

    def choose(self, clip_set: CalibrationSet) -> CalibrationSet:
        return clip_set

    @contextmanager
    def reading(self, load: EngineLoader) -> Iterator[Read]:
        with closing(open_recogniser(self._model, True, None, load)) as recogniser:
            yield lambda clip: recogniser.read(self._cropper.runs(clip)).reading()

    def brightness(self, clip: CalibrationClip) -> float:
        return self._cropper.brightness(clip)

    def complete(self, folder: Path, precision: Precision) -> None:
        complete_model(self._model, folder, precision)


def complete_model(model: Model[BaseManifest], folder: Path, precision: Precision) -> None:
    """Add the source's other files to its converted graphs, and write the manifest."""
    for file in model.folder.iterdir():
        if file.is_file() and file.name != MANIFEST_FILE and not (folder / file.name).exists():
            shutil.copyfile(file, folder / file.name)
    card = folder / CARD_FILE
    if precision != "fp32" and card.exists():
        note = f"> An {precision.upper()} export. The card below is that of its FP32 source.\n\n"
        card.write_bytes(note.encode() + card.read_bytes())
    manifest = model.manifest.model_copy(update={"precision": precision})
    write_manifest(Model(folder, manifest))


class TrackerSubject:
    """The tracker's two graphs. With a model to read the mouths, accuracy can be compared too."""

    name = "tracker"

    def __init__(self, folder: Path, model: Model | None, load_model_graph: EngineLoader) -> None:
        self.graphs = [folder / DETECTOR_FILE, folder / MESH_FILE]
        self.precision = precision_of(folder)
        # A landmark's coordinates are about 100, so 0.002 is a fifth of a pixel in 192.
        self.drift_targets: Mapping[Precision, float] = {"fp32": FP32_DRIFT_TARGET, "fp16": 0.002}
        self._folder, self._model, self._load_model_graph = folder, model, load_model_graph

    def choose(self, clip_set: CalibrationSet) -> CalibrationSet:
        return clip_set if self._model else clip_set.unlabelled()

    @contextmanager
    def reading(self, load: EngineLoader) -> Iterator[Read]:
        model = self._model
        size, rate = (model.manifest.crop, model.manifest.rate) if model else (CROP, RATE)
        with ExitStack() as parts:
            tracker = parts.enter_context(closing(OnnxTracker(self._folder, load)))
            mouths = MouthStream(tracker, size, rate)
            recogniser = model and parts.enter_context(
                closing(open_recogniser(model, True, None, self._load_model_graph))
            )

            def read(clip: CalibrationClip) -> Reading:
                runs = mouths.read_clip(clip.frames(), clip.name)
                return recogniser.read(runs).reading() if recogniser else NO_SPEECH

            yield read

    def brightness(self, clip: CalibrationClip) -> float:
        return float(cv2.mean(next(iter(clip.frames())).pixels)[1])

    def complete(self, folder: Path, precision: Precision) -> None:
        write_index(folder, precision)


class PhraseSubject:
    """The motion features. They are small differences of large numbers, so they need FP32."""

    name = "phrases"
    precision: Precision = "fp32"

    def __init__(self, cropper: Cropper) -> None:
        self.graphs = list(FILTER_GRAPHS)
        self.drift_targets: Mapping[Precision, float] = {"fp32": FP32_DRIFT_TARGET}
        self._cropper = cropper

    def choose(self, clip_set: CalibrationSet) -> CalibrationSet:
        return clip_set.unlabelled()

    @contextmanager
    def reading(self, load: EngineLoader) -> Iterator[Read]:
        with closing(FeatureExtractor(load)) as extractor:

            def read(clip: CalibrationClip) -> Reading:
                for run in filter(None, self._cropper.runs(clip)):
                    extractor.encoded(extractor.run(run), slice(None))
                return NO_SPEECH

            yield read

    def brightness(self, clip: CalibrationClip) -> float:
        return self._cropper.brightness(clip)

    def complete(self, folder: Path, precision: Precision) -> None:
        """The graphs stand alone."""
