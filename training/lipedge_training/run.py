"""One training run, from a table of clips to a folder that the runtime can load."""

import logging
import math
import shutil
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import torch
from accelerate import Accelerator

from lipedge.core.errors import ModelError
from lipedge.core.events import Reading
from lipedge.crops.light import fit_tolerance
from lipedge.crops.resample import Sample
from lipedge.engines import engine_loader
from lipedge.files.atomic import sha256, write_whole
from lipedge.files.clips import Clip
from lipedge.models.folder import MANIFEST_FILE, Model, write_manifest
from lipedge.pipeline.mouth_stream import MouthStream
from lipedge.recognisers.table import open_recogniser
from lipedge.sources import DEFAULT_FPS
from lipedge.tools.evaluation import Report, score
from lipedge.tracking.choice import TrackerName, open_tracker, parse_mouth
from lipedge_training.card import CARD_FILE, model_card
from lipedge_training.checkpoints import new_recipe, write_checkpoint
from lipedge_training.corpus import Corpus
from lipedge_training.dataset import ExampleLoader, load_examples
from lipedge_training.exemplars import fit_exemplars, spoken_clips
from lipedge_training.fine_tuning import adopt
from lipedge_training.loop import Loop, start_accelerator
from lipedge_training.progress import RESUME_FILE, Progress, progress_bar
from lipedge_training.recipe import Recipe
from lipedge_training.settings import Framing, Settings, Shape
from lipedge_training.utterances import trimmed

log = logging.getLogger(__name__)

OWN_CACHE = ".unfinished"  # in the model's folder, so that no picture outlives the run
_LIGHT_CLIPS = 300  # at most, to fit the tolerance for moving light


@dataclass(frozen=True, slots=True)
class Job:
    training: Sequence[Clip]
    validation: Sequence[Clip]
    folder: Path
    shape: Shape
    framing: Framing
    settings: Settings
    start: Recipe | None = None  # to fine-tune
    mouth: str = "track"
    tracker: TrackerName = "onnx"
    fps: float = DEFAULT_FPS
    cache: Path | None = None
    credit: str = ""
    rotate: int = 0


def train(job: Job) -> Report | None:
    """Return the model's results on the validation clips, in the first process of the run."""
    accelerator = start_accelerator()
    if not accelerator.is_main_process:
        logging.disable(logging.WARNING)
    with accelerator.main_process_first():  # The others then find its crops in the cache.
        check_folder(job.folder)
        corpus = _load(job)
    sizes = len(corpus.training), len(corpus.validation), accelerator.device.type
    log.info("%d clips to train on and %d to validate, on the %s", *sizes)
    recipe, progress = _fit(job, corpus, accelerator)
    accelerator.end_training()
    if not accelerator.is_main_process:
        return None
    report = _finish(job, corpus, recipe, progress)
    remove_working_files(job.folder)
    return report


def check_folder(folder: Path) -> None:
    if (folder / RESUME_FILE).is_file() and not (folder / MANIFEST_FILE).exists():
        return
    if folder.is_file() or any(not path.name.startswith(".") for path in folder.glob("*")):
        raise ModelError(f"{folder} already exists and is not an empty folder. Name a new one.")
    folder.mkdir(parents=True, exist_ok=True)


def remove_working_files(folder: Path) -> None:
    for leftover in folder.glob(f"*{RESUME_FILE}*"):  # A kill may have left a draft of it.
        leftover.unlink()
    shutil.rmtree(folder / OWN_CACHE, ignore_errors=True)


def _load(job: Job) -> Corpus:
    size, rate, cache = job.framing.size, job.framing.rate, job.cache or job.folder / OWN_CACHE
    with closing(open_tracker(parse_mouth(job.mouth), job.tracker, engine_loader())) as finder:
        made_with = repr((job.mouth, job.tracker, job.framing, job.fps, job.rotate))
        mouths, infrared = MouthStream(finder, size, rate), job.shape.recipe == "sentence"
        loader = ExampleLoader(
            mouths, rate, job.fps, cache, made_with, infrared=infrared, rotate=job.rotate
        )
        training = load_examples(loader, progress_bar(job.training, "Cropping training clips"))
        validation = load_examples(loader, progress_bar(job.validation, "Cropping the others"))
    credits = [job.credit, job.start.blueprint.manifest.credit if job.start else ""]
    corpus = Corpus(
        training,
        validation,
        size,
        rate,
        tracked=job.mouth == "track",
        cache=cache,
        speakers=len({clip.speaker for clip in job.training} - {""}),
        credit="; ".join(dict.fromkeys(filter(None, credits))),
    )
    return corpus if job.shape.recipe == "sentence" else trimmed(corpus)


def _fit(job: Job, corpus: Corpus, accelerator: Accelerator) -> tuple[Recipe, Progress]:
    torch.manual_seed(job.settings.seed)
    recipe = new_recipe(corpus, job.shape)
    if job.start:
        adopt(recipe, job.start)
    else:
        recipe.pretrain(corpus, job.settings, accelerator)
    run = repr((job.shape, job.settings, job.start and job.start.blueprint, corpus.fingerprint()))
    progress = Progress(job.folder, sha256(run.encode()))
    loop = Loop(
        recipe.network, recipe.body, recipe.loss(corpus, accelerator), job.settings, accelerator
    )
    loop.fit(corpus.training, corpus.validation, progress)
    recipe.network.cpu()
    return recipe, progress


def _finish(job: Job, corpus: Corpus, recipe: Recipe, progress: Progress) -> Report:
    progress.draw(job.folder / "curves.png")
    recipe.write_graphs(job.folder)
    some = corpus.examples[:: math.ceil(len(corpus.examples) / _LIGHT_CLIPS)]
    fitted: dict[str, object] = {"light_tolerance": fit_tolerance(map(corpus.as_read, some))}
    model = Model(job.folder, recipe.blueprint.manifest.model_copy(update=fitted))
    clips = [corpus.as_read(example) for example in corpus.validation]
    by_length = sorted(clips, key=len)
    gap = recipe.check_parity(model, [by_length[i] for i in {0, len(clips) // 2, len(clips) - 1}])
    log.info("keeping epoch %d, whose graphs match torch to %.0e", progress.best.number, gap)

    said = [example.text for example in corpus.validation]
    readings = _read(recipe, model, [corpus.samples(crops) for crops in clips])
    backwards = _read(recipe, model, [corpus.samples(crops[::-1]) for crops in clips])
    threshold = fitted["threshold"] = recipe.threshold(said, readings, backwards)
    if job.shape.recipe != "sentence":
        right = [r.confidence for text, r in zip(said, readings, strict=True) if r.best == text]
        recipe.exemplars = fit_exemplars(spoken_clips(corpus), right, threshold).to_bytes()
        fitted["exemplars_sha256"] = sha256(recipe.exemplars)
    manifest = recipe.blueprint.manifest = model.manifest.model_copy(update=fitted)
    write_checkpoint(recipe, job.folder)

    model = Model(job.folder, manifest)
    readings = _read(recipe, model, [corpus.samples(crops) for crops in clips])
    report = score(list(zip(said, readings, strict=True)))
    card = model_card(manifest, corpus, job.settings, progress.best.number, report)
    write_whole(job.folder / CARD_FILE, card.encode())
    write_manifest(model)
    return report


def _read(recipe: Recipe, model: Model, clips: Sequence[Sequence[Sample]]) -> list[Reading]:
    with closing(open_recogniser(model, True, None, recipe.engines())) as recogniser:
        return [recogniser.read([samples]).reading() for samples in clips]
