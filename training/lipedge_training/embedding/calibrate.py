"""Gives an encoder's folder its calibration, from tables of clips that it was not trained on."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from lipedge.crops.activity import RATE, find_speech
from lipedge.crops.features import CROP, TRACKED_CROP, FeatureExtractor, activity_of
from lipedge.engines import engine_loader
from lipedge.files.clips import Clip
from lipedge.models.folder import (
    DEFAULT_EMBEDDING,
    Model,
    calibration_of,
    load_embedding,
    write_manifest,
)
from lipedge.pipeline.mouth_stream import MouthStream
from lipedge.recognisers.phrases.utterance import describe
from lipedge.tracking.choice import TrackerName, open_tracker, parse_mouth
from lipedge_training.dataset import ExampleLoader, load_examples
from lipedge_training.embedding.calibration import Saying, fit_calibration, run_trials
from lipedge_training.progress import progress_bar


@dataclass(frozen=True, slots=True)
class Table:
    clips: Sequence[Clip]
    mouth: str  # as for --mouth


@dataclass(frozen=True, slots=True)
class Cropping:
    tracker: TrackerName
    fps: float
    rotate: int
    cache: Path | None


def calibrate(folder: Path, tables: Sequence[Table], cropping: Cropping) -> None:
    model = load_embedding(folder)
    with closing(FeatureExtractor(engine_loader("cpu"), model)) as extractor:
        trials = [list(run_trials(extractor, _sayings(extractor, t, cropping))) for t in tables]
    fitted = fit_calibration(trials, calibration_of(load_embedding(DEFAULT_EMBEDDING)))
    manifest = model.manifest.model_copy(update={"calibration": fitted})
    write_manifest(Model(model.folder, manifest))


def _sayings(extractor: FeatureExtractor, table: Table, cropping: Cropping) -> list[Saying]:
    """If few of the table's texts recur, each timed word is a saying."""
    size = TRACKED_CROP if table.mouth == "track" else CROP
    by_word = len({clip.text for clip in table.clips}) > len(table.clips) / 2
    made_with = repr((table.mouth, cropping.tracker, size, cropping.fps, cropping.rotate))
    sayings = []
    with closing(
        open_tracker(parse_mouth(table.mouth), cropping.tracker, engine_loader())
    ) as found:
        mouths = MouthStream(found, size, RATE)
        loader = ExampleLoader(
            mouths, RATE, cropping.fps, cropping.cache, made_with, rotate=cropping.rotate
        )
        for speaker in dict.fromkeys(clip.speaker for clip in table.clips):
            own = [clip for clip in table.clips if clip.speaker == speaker]
            for example in load_examples(loader, progress_bar(own, f"Calibrating on {speaker}")):
                steps = extractor.clip(example.crops)
                words = [
                    (timed.word, steps[max(int(timed.start), 0) : int(timed.end) + 1])
                    for timed in example.timings
                ]
                for text, said in words if by_word and words else [(example.text, steps)]:
                    if said and (speech := find_speech(activity_of(said))):
                        sayings.append(Saying(speaker, text, describe(extractor, said, speech)))
    return sayings
