"""The lip encoder as a thing to export. Its accuracy is that of the phrases taught with it."""

import functools
import logging
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from lipedge.control.learner import learn_now
from lipedge.control.takes import clip_take
from lipedge.core.errors import NoFaceError, SourceError, TakeError
from lipedge.core.events import NO_SPEECH, Reading
from lipedge.crops.activity import RATE
from lipedge.crops.features import FeatureExtractor
from lipedge.engines import EngineLoader
from lipedge.models.folder import EmbeddingManifest, Model, Precision, calibration_of
from lipedge.profiles import Profile
from lipedge.profiles.cache import remove_orphans
from lipedge.recognisers.phrases.index import LearntProfile
from lipedge.recognisers.phrases.recogniser import PhraseRecogniser
from lipedge_calibration.cropper import Cropper
from lipedge_calibration.recordings import CalibrationClip, CalibrationSet, split_for_teaching
from lipedge_calibration.survey import Read
from lipedge_export.subjects import MODEL_DRIFT_TARGETS, complete_model

log = logging.getLogger(__name__)


class EmbeddingSubject:
    def __init__(self, name: str, model: Model[EmbeddingManifest], cropper: Cropper) -> None:
        self.name, self.graphs, self.precision = name, model.graphs, model.manifest.precision
        self.drift_targets: Mapping[Precision, float] = MODEL_DRIFT_TARGETS
        self._model, self._cropper = model, cropper

    def choose(self, clip_set: CalibrationSet) -> CalibrationSet:
        return split_for_teaching(clip_set)

    @contextmanager
    def reading(self, load: EngineLoader) -> Iterator[Read]:
        extractor = FeatureExtractor(load, self._model)
        learn = functools.cache(functools.partial(self._learn, load, extractor))
        with closing(PhraseRecogniser(extractor, calibration_of(self._model))) as recogniser:

            def read(clip: CalibrationClip) -> Reading:
                runs = self._cropper.runs(clip)
                if clip.taught_takes:
                    recogniser.use([learn(clip.taught_takes)])
                    return recogniser.read(runs).reading()
                for run in filter(None, runs):
                    extractor.encoded(extractor.run(run), slice(None))
                return NO_SPEECH

            yield read

    def brightness(self, clip: CalibrationClip) -> float:
        return self._cropper.brightness(clip)

    def complete(self, folder: Path, precision: Precision) -> None:
        complete_model(self._model, folder, precision)

    def _learn(
        self, load: EngineLoader, extractor: FeatureExtractor, takes: Sequence[CalibrationClip]
    ) -> LearntProfile:
        """With a new profile each time, so that no features come from another graph's cache."""
        with tempfile.TemporaryDirectory() as folder:
            profile = Profile.open(Path(folder) / "calibration.lipedge", create=True)
            for take in takes:
                try:
                    crops = clip_take(self._cropper.runs(take), extractor, take.name, None)
                    profile.add_take(take.text, crops, rate=RATE, tracked=self._cropper.tracks)
                except (SourceError, NoFaceError, TakeError) as error:
                    log.debug("not taught: %s", error)
            learnt = learn_now(profile, lambda: FeatureExtractor(load, self._model))
        remove_orphans()
        return learnt
