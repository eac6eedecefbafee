"""Runs every combination that was asked for. By default, on the demo's speaker and phrases."""

import itertools
import logging
import math
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

import av

from lipedge.core.errors import LipedgeError
from lipedge.demo import DrawnSpeaker
from lipedge.demo.lesson import PHRASES, teach_drawn
from lipedge.files.atomic import sha256
from lipedge.models.folder import (
    DEFAULT_EMBEDDING,
    Precision,
    load_any_model,
    load_embedding,
    load_model,
)
from lipedge.profiles import Profile
from lipedge.reader import LipReader
from lipedge.sources import open_source
from lipedge.tools.bench.board import this_machine
from lipedge.tools.bench.results import BenchReport, Run
from lipedge.tools.bench.trace import Event
from lipedge.tools.bench.worker import BenchJob, measure_apart

log = logging.getLogger(__name__)

_WIDTH, _HEIGHT, _RATE = 640, 480, 30
_SOURCE_NAME = f"the drawn speaker, {_WIDTH}×{_HEIGHT} Motion JPEG at {_RATE} fps"
_PROFILE_NAME = "demo phrases"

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


def bench(
    common: BenchJob, wanted: Combinations, export: Exporter
) -> tuple[BenchReport, dict[str, list[Event]]]:
    """Return the report, and each run's events for a trace.

    `common` holds what every run shares. An empty source stands for the drawn speaker.
    """
    # A mistyped name is an error now, not after minutes of other runs.
    for profile in wanted.profiles:
        Profile.open(profile)
    manifests = {name: load_model(name).manifest for name in wanted.models}
    encoder = {
        "embedding": wanted.embedding,
        "precision": load_embedding(wanted.embedding).manifest.precision,
    }
    with tempfile.TemporaryDirectory(prefix="lipedge-bench-") as folder:
        scratch = Path(folder)
        if common.source:
            with open_source(common.source, fps=common.fps, rotate=common.rotate) as source:
                name = source.name
        else:
            log.info("Drawing the speaker")
            name, video = _SOURCE_NAME, scratch / "speaker.mkv"
            ends = _film(video, common.seconds)
            common = common.model_copy(update={"source": str(video), "ends": ends})
        given = list(_profiles(common.model_copy(update=encoder), wanted, scratch))
        for model, manifest in manifests.items():
            own = {"name": model, "model": model, "precision": manifest.precision}
            identity = _identity(manifest.recipe, manifest.sha256.values())
            given.append(common.model_copy(update=own | identity))
        readers = [r for job in given for r in _in_each_precision(job, wanted, scratch, export)]
        runs = [reader for reader in readers if isinstance(reader, Run)]
        jobs = [
            reader.model_copy(update={"engine": engine, "threads": threads})
            for reader, engine, threads in itertools.product(
                readers, dict.fromkeys(wanted.engines), dict.fromkeys(wanted.threads)
            )
            if isinstance(reader, BenchJob)
        ]
        events = {}
        for number, job in enumerate(jobs, 1):
            log.info("Timing %d of %d: %s", number, len(jobs), job.run().label)
            outcome = measure_apart(job)
            runs.append(outcome.run)
            events[outcome.run.label] = outcome.events
    now = datetime.now(timezone.utc).isoformat(timespec="seconds")
    return BenchReport(time=now, machine=this_machine(), source=name, runs=runs), events


def _profiles(common: BenchJob, wanted: Combinations, scratch: Path) -> Iterator[BenchJob]:
    profiles = {name: name for name in wanted.profiles}
    if not wanted.profiles and not wanted.models:
        log.info("Teaching the demo's phrases")
        profiles[_PROFILE_NAME] = demo = str(scratch / "demo.lipedge")
        with LipReader(profile=Profile.open(demo, create=True), engine="cpu") as reader:
            teach_drawn(reader, DrawnSpeaker(0))
    for name, location in profiles.items():
        identity = _identity("phrases", (each.text for each in Profile.open(location).phrases()))
        yield common.model_copy(update={"name": name, "profile": location} | identity)


def _identity(kind: str, contents: Iterable[str]) -> dict[str, str]:
    """What a run is recognised by after its model or its profile has been renamed."""
    return {"kind": kind, "fingerprint": sha256(repr(sorted(contents)).encode())[:16]}


def _in_each_precision(
    job: BenchJob, wanted: Combinations, scratch: Path, export: Exporter
) -> Iterator[BenchJob | Run]:
    """An export that fails is a run with an error, so that the others still take place."""
    key, network = ("model", job.model) if job.model else ("embedding", job.embedding)
    assert network is not None
    if not wanted.precisions:
        yield job
    for precision in dict.fromkeys(wanted.precisions):
        if precision == job.precision:  # By its name, a shipped model might run in INT8.
            yield job.model_copy(update={key: str(load_any_model(network).folder)})
            continue
        folder = scratch / f"{sha256(os.fsencode(network))}-{precision}"
        exported = job.model_copy(update={key: str(folder), "precision": precision})
        try:
            if not folder.exists():  # Profiles share their encoder's export.
                export(network, exported, wanted.calibration, folder)
        except LipedgeError as error:
            yield exported.run(error=str(error))
        else:
            yield exported


def _film(path: Path, seconds: float) -> list[float]:
    """Write a video as a USB camera would send it, and return when each phrase ends.

    It is drawn beforehand, because drawing a frame takes longer than reading one.
    """
    speaker = DrawnSpeaker(1, size=(_WIDTH, _HEIGHT), rate=_RATE)
    script = speaker.script(itertools.islice(itertools.cycle(PHRASES), math.ceil(seconds)))
    with av.open(f"file:{path}", "w") as container:
        stream = container.add_stream("mjpeg", rate=_RATE, options={"qmin": "4", "qmax": "4"})
        stream.width, stream.height, stream.pix_fmt = _WIDTH, _HEIGHT, "yuvj422p"
        for frame in itertools.islice(script, math.ceil(seconds * _RATE)):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.pixels, "bgr24")))
        container.mux(stream.encode())
    return [line.end for line in script.lines]
