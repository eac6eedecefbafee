"""Fits an imported model's threshold to labelled clips."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from lipedge.core.errors import DatasetError
from lipedge.engines import engine_loader
from lipedge.files.text import words_of
from lipedge.models.folder import Model, OnnxManifest
from lipedge.recognisers.imported.recogniser import OnnxRecogniser
from lipedge.tracking.choice import Mouth
from lipedge_calibration.cropper import Cropper
from lipedge_calibration.recordings import CalibrationClip
from lipedge_calibration.survey import Steps, for_each_usable
from lipedge_calibration.threshold import FLOOR, choose_utterance_threshold


@dataclass(frozen=True, slots=True)
class Fit:
    threshold: float
    clips: int
    right: int  # clips that give the right text at that threshold
    wrong: int  # clips that give other text


def fit_threshold(
    model: Model[OnnxManifest], clips: Sequence[CalibrationClip], mouth: Mouth, steps: Steps
) -> Fit:
    """A clip with no text, or with one that a classifier does not know, should be "not sure"."""
    manifest = model.manifest
    with (
        closing(Cropper(mouth, manifest.crop, manifest.rate)) as cropper,
        closing(OnnxRecogniser(model, engine_loader("cpu"))) as recogniser,
    ):
        readings = for_each_usable(
            steps(clips, "Fitting the threshold"),
            lambda clip: recogniser.read(cropper.crop(clip)).reading(),
        )
    classes = set(map(words_of, manifest.words))
    answers, unknown = [], []
    for clip, reading in readings.items():
        said = words_of(clip.text)
        if said and (manifest.kind == "ctc" or said in classes):
            answers.append((reading.confidence, words_of(reading.best or "") == said))
        else:
            unknown.append(reading.confidence)
    if not answers:
        raise DatasetError("no calibration clip has a `text` that the model can give")
    threshold = choose_utterance_threshold(answers, unknown, FLOOR)
    given = [right for confidence, right in answers if confidence >= threshold]
    wrong = given.count(False) + sum(confidence >= threshold for confidence in unknown)
    return Fit(threshold, len(readings), given.count(True), wrong)
