"""Runs every combination that was asked for."""

import itertools
import logging
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from lipedge.core.errors import LipedgeError
from lipedge.crops.features import DEFAULT_EMBEDDING
from lipedge.files.atomic import sha256
from lipedge.models.folder import Precision, load_embedding, load_model
from lipedge.profiles import Profile
from lipedge.sources import open_source
from lipedge.tools.bench import drawn
from lipedge.tools.bench.machine import this_machine
from lipedge.tools.bench.results import BenchReport, Run
from lipedge.tools.bench.worker import BenchJob, measure_apart

log = logging.getLogger(__name__)

# Writes a network at a job's precision into a folder, calibrated on a `clips.csv` if one is given.
Exporter = Callable[[str, BenchJob, Path | None, Path], None]


@dataclass(frozen=True, slots=True)
class Combinations:
    profiles: Sequence[str] = ()
    models: Sequence[str] = ()  # With neither these nor profiles, the demo's phrases are read.
    embedding: str = DEFAULT_EMBEDDING  # the lip encoder that reads the profiles
    precisions: Sequence[Precision] = ()  # that each network is exported to; with none, as it is
    calibration: Path | None = None  # a `clips.csv` for the exports
    engines: Sequence[str] = ("auto",)
    threads: Sequence[int] = (1,)


def bench(common: BenchJob, wanted: Combinations, export: Exporter) -> BenchReport:
    """`common` holds what every run shares. An empty source stands for the drawn speaker."""
    # A mistyped name is an error now, not after minutes of other runs.
    for profile in wanted.profiles:
        Profile.open(profile)
    own_precisions = {name: load_model(name).manifest.precision for name in wanted.models}
    encoder = {
        "embedding": wanted.embedding,
        "precision": load_embedding(wanted.embedding).manifest.precision,
    }
    with tempfile.TemporaryDirectory(prefix="lipedge-bench-") as folder:
        scratch = Path(folder)
        if common.source:
            with open_source(common.source, fps=common.fps) as source:
                name = source.name
        else:
            log.info("Drawing the speaker")
            name, video = drawn.SOURCE_NAME, scratch / "speaker.mkv"
            ends = drawn.film(video, common.seconds)
            common = common.model_copy(update={"source": str(video), "ends": ends})
        given = list(_profiles(common.model_copy(update=encoder), wanted, scratch))
        for model, own in own_precisions.items():
            given.append(
                common.model_copy(update={"name": model, "model": model, "precision": own})
            )
        readers = [r for job in given for r in _in_each_precision(job, wanted, scratch, export)]
        runs = [reader for reader in readers if isinstance(reader, Run)]
        jobs = [
            reader.model_copy(update={"engine": engine, "threads": threads})
            for reader, engine, threads in itertools.product(
                readers, dict.fromkeys(wanted.engines), dict.fromkeys(wanted.threads)
            )
            if isinstance(reader, BenchJob)
        ]
        for number, job in enumerate(jobs, 1):
            log.info("Timing %d of %d: %s", number, len(jobs), job.failed("").label)
            runs.append(measure_apart(job))
    now = datetime.now(timezone.utc).isoformat(timespec="seconds")
    return BenchReport(time=now, machine=this_machine(), source=name, runs=runs)


def _profiles(common: BenchJob, wanted: Combinations, scratch: Path) -> Iterator[BenchJob]:
    for name in dict.fromkeys(wanted.profiles):
        yield common.model_copy(update={"name": name, "profile": name})
    if not wanted.profiles and not wanted.models:
        log.info("Teaching the demo's phrases")
        drawn.teach(path := scratch / "demo.lipedge")
        yield common.model_copy(update={"name": drawn.PROFILE_NAME, "profile": str(path)})


def _in_each_precision(
    job: BenchJob, wanted: Combinations, scratch: Path, export: Exporter
) -> Iterator[BenchJob | Run]:
    """An export that fails is a run with an error, so that the others still take place."""
    key, network = ("model", job.model) if job.model else ("embedding", job.embedding)
    assert network is not None
    for precision in dict.fromkeys(wanted.precisions or [job.precision]):
        if precision == job.precision:
            yield job
            continue
        folder = scratch / f"{sha256(os.fsencode(network))}-{precision}"
        exported = job.model_copy(update={key: str(folder), "precision": precision})
        try:
            if not folder.exists():  # Profiles share their encoder's export.
                export(network, exported, wanted.calibration, folder)
        except LipedgeError as error:
            yield exported.failed(str(error))
        else:
            yield exported
