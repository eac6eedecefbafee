"""One run of `lipedge train embedding`, from a table of clips to a model folder."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator

from lipedge.core.errors import ModelError
from lipedge.crops.activity import RATE
from lipedge.crops.features import BLOCK_STEPS, CROP, TRACKED_CROP
from lipedge.crops.window import WINDOW_FRAMES
from lipedge.engines import engine_loader
from lipedge.files.atomic import sha256, write_whole
from lipedge.files.clips import Clip
from lipedge.models.folder import CARD_FILE, ENCODER_FILE, EmbeddingManifest, Model, write_manifest
from lipedge.pipeline.mouth_stream import MouthStream
from lipedge.tracking.choice import TrackerName, open_tracker, parse_mouth
from lipedge_export.torch_graph import write_graph
from lipedge_training.dataset import ExampleLoader, load_examples
from lipedge_training.embedding.card import embedding_card
from lipedge_training.embedding.loss import EmbeddingLoss, Student
from lipedge_training.embedding.network import FEATURES, LipEncoder
from lipedge_training.embedding.word_parts import WordParts
from lipedge_training.example import Example
from lipedge_training.loop import Loop, start_accelerator
from lipedge_training.progress import Progress, progress_bar
from lipedge_training.run import OWN_CACHE, check_folder, remove_working_files
from lipedge_training.settings import Settings

log = logging.getLogger(__name__)

_MARGIN = 28  # pixels around each crop, from which other framings are cut
_PARITY_LIMIT = 1e-3


@dataclass(frozen=True, slots=True)
class EmbeddingJob:
    training: Sequence[Clip]
    validation: Sequence[Clip]
    folder: Path
    settings: Settings
    mouth: str
    tracker: TrackerName
    fps: float
    cache: Path | None
    credit: str
    rotate: int = 0


def train_embedding(job: EmbeddingJob) -> float | None:
    """Return the validation error, in the first process of the run."""
    accelerator = start_accelerator()
    if not accelerator.is_main_process:
        logging.disable(logging.WARNING)
    with accelerator.main_process_first():  # The others then find its crops in the cache.
        check_folder(job.folder)
        speakers, validation = _load(job)
    clips = sum(map(len, speakers))
    log.info(
        "%d clips of %d speakers to train on, on the %s",
        clips,
        len(speakers),
        accelerator.device.type,
    )
    encoder, progress = fit(speakers, validation, job.settings, job.folder, accelerator)
    accelerator.end_training()
    if not accelerator.is_main_process:
        return None
    progress.draw(job.folder / "curves.png")
    write_encoder(encoder, validation[0], job.folder / ENCODER_FILE)
    card = embedding_card(clips, len(speakers), job.settings, progress.best, job.credit)
    write_whole(job.folder / CARD_FILE, card.encode())
    manifest = EmbeddingManifest(
        crop_width=CROP.width,
        crop_height=CROP.height,
        rate=RATE,
        features=FEATURES,
        windows=BLOCK_STEPS,
        sha256={},
        credit=job.credit,
    )
    write_manifest(Model(job.folder, manifest))
    remove_working_files(job.folder)
    return progress.best.validation_error


def _load(job: EmbeddingJob) -> tuple[list[list[Example]], list[Example]]:
    """The training examples of each speaker, and the validation examples."""
    size = replace(TRACKED_CROP if job.mouth == "track" else CROP, margin=_MARGIN)
    with closing(open_tracker(parse_mouth(job.mouth), job.tracker, engine_loader())) as finder:
        made_with = repr((job.mouth, job.tracker, size, job.fps, job.rotate))
        cache = job.cache or job.folder / OWN_CACHE
        loader = ExampleLoader(
            MouthStream(finder, size, RATE), RATE, job.fps, cache, made_with, rotate=job.rotate
        )
        speakers = []
        for name in Counter(clip.speaker for clip in job.training):
            own = [clip for clip in job.training if clip.speaker == name]
            speakers.append(load_examples(loader, progress_bar(own, f"Cropping {name or 'clips'}")))
        return speakers, load_examples(loader, progress_bar(job.validation, "Cropping the others"))


def fit(
    speakers: Sequence[Sequence[Example]],
    validation: Sequence[Example],
    settings: Settings,
    folder: Path,
    accelerator: Accelerator,
) -> tuple[LipEncoder, Progress]:
    torch.manual_seed(settings.seed)
    examples = [example for own in speakers for example in own]
    parts = WordParts(examples)
    student = Student(parts.count)
    data = [
        sha256(example.crops.tobytes() + example.text.encode())
        for example in (*examples, *validation)
    ]
    progress = Progress(folder, sha256(repr((settings, data)).encode()))
    loss = EmbeddingLoss(student, parts, accelerator.device)
    loop = Loop(student, [student.encoder], loss, settings, accelerator)
    loop.fit(balanced(speakers), validation, progress)
    return student.encoder.cpu(), progress


def balanced(speakers: Sequence[Sequence[Example]]) -> list[Example]:
    """Repeats the clips of speakers who have few, since variety of faces matters most."""
    most = max(map(len, speakers))
    return [each for own in speakers for each in [*own] * round(math.pow(most / len(own), 0.6))]


def write_encoder(encoder: LipEncoder, example: Example, path: Path) -> None:
    """Write the graph, and check that the runtime gives torch's numbers on a real window."""
    frames = np.arange(BLOCK_STEPS + WINDOW_FRAMES - 1).clip(max=len(example.crops) - 1)
    window = example.crops[None, frames, _MARGIN:-_MARGIN, _MARGIN:-_MARGIN].astype(np.float32)
    write_graph(encoder, {"window": torch.from_numpy(window)}, ["features"], path)
    with closing(engine_loader("cpu")(path)) as engine, torch.no_grad():
        found = engine.run({"window": window})["features"]
        gap = float(np.abs(found - encoder(torch.from_numpy(window)).numpy()).max())
    if not gap <= _PARITY_LIMIT:  # written so that NaN fails
        raise ModelError(f"the graph differs from torch by {gap:.2g}, over {_PARITY_LIMIT}")
