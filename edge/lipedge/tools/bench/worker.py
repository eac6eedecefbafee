"""Measures one run. It has a process to itself, so that its memory and threads are its own."""

import logging
import statistics
import subprocess
import sys
import threading
import time

import cv2
from pydantic import BaseModel

from lipedge.core.errors import LipedgeError
from lipedge.files.clips import Clip
from lipedge.models.folder import Precision
from lipedge.reader import LipReader
from lipedge.sources import DEFAULT_FPS, open_source
from lipedge.tools.bench import board, passes
from lipedge.tools.bench.results import Accuracy, Run
from lipedge.tracking.choice import TrackerName

log = logging.getLogger(__name__)

_START_TIMEOUT = 120.0  # seconds
_COLD_STARTS = 3


class BenchJob(BaseModel):
    source: str
    seconds: float
    fps: float = DEFAULT_FPS
    ends: list[float] = []  # of the speech in the source, where they are known
    clips: list[Clip] = []
    name: str = ""  # of what reads
    precision: Precision = "fp32"
    profile: str | None = None
    model: str | None = None
    embedding: str | None = None
    mouth: str = "track"
    region: str | None = None
    tracker: TrackerName = "onnx"
    engine: str = "auto"
    threads: int = 1

    def reader_options(self) -> dict[str, object]:
        """Those of `LipReader`, which are also those of `lipedge run`."""
        names = {"profile", "model", "embedding", "mouth", "region", "tracker", "engine", "threads"}
        return self.model_dump(include=names, exclude_none=True)

    def failed(self, error: str) -> Run:
        return Run(
            reader=self.name,
            precision=self.precision,
            engine=self.engine,
            threads=self.threads,
            error=error,
        )


def measure_apart(job: BenchJob) -> Run:
    done = subprocess.run(
        [sys.executable, "-m", __spec__.name],
        input=job.model_dump_json().encode(),
        capture_output=True,
        start_new_session=True,  # Ctrl-C reaches only this process.
    )
    if done.returncode:
        return job.failed(_describe_exit(done.stderr, done.returncode))
    for line in done.stderr.decode(errors="replace").splitlines():
        log.warning("%s", line)  # such as why `auto` passed over an engine
    # The last line, because a GPU's libraries may print before it.
    run = Run.model_validate_json(done.stdout.splitlines()[-1])
    if run.error:
        return run
    try:  # This comes last, so that it includes no download and no building of an engine.
        starts = [_cold_start(job) for _ in range(_COLD_STARTS)]
    except LipedgeError as error:
        return run.model_copy(update={"error": str(error)})
    median, spread = statistics.median(starts), (min(starts), max(starts))
    return run.model_copy(update={"cold_start_seconds": median, "cold_start_range": spread})


def _cold_start(job: BenchJob) -> float:
    """From starting `lipedge run` to its first event, which follows the first frame."""
    options = [f"--{name}={value}" for name, value in job.reader_options().items()]
    command = [sys.executable, "-m", "lipedge", "run", "--json", f"--fps={job.fps}", *options]
    began = time.perf_counter()
    with subprocess.Popen(
        [*command, "--no-serve", "--", job.source],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as child:
        watchdog = threading.Timer(_START_TIMEOUT, child.kill)
        watchdog.start()
        try:
            started = child.stdout and child.stdout.readline()
            seconds = time.perf_counter() - began
        finally:
            child.terminate()
            errors = child.communicate()[1]
            watchdog.cancel()
    if not started:
        raise LipedgeError(_describe_exit(errors, child.returncode))
    return round(seconds, 3)


def _describe_exit(stderr: bytes, status: int) -> str:
    line = stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return f"its process ended with status {status}" + (f": {line}" if line else "")


def measure(job: BenchJob) -> Run:
    with LipReader(**job.reader_options()) as reader:  # type: ignore[arg-type]
        if reader.profile is not None:
            reader.review()  # This waits until the takes are learnt, before any timing.
        source, flat_out = open_source(job.source, fps=job.fps), None
        if not source.live:
            flat_out = passes.flat_out(reader, source, job.seconds)
            source = open_source(job.source, fps=job.fps)
        paced = passes.paced(reader, source, job.seconds, job.ends)
        peak = board.peak_megabytes()
        return Run(
            reader=job.name,
            precision=job.precision,
            engine=reader.engine.name,
            threads=job.threads,
            engine_detail=reader.engine.detail,
            flat_out=flat_out,
            paced=paced,
            peak_megabytes=peak and round(peak, 1),
            accuracy=_accuracy(reader, job) if job.clips else None,
        )


def _accuracy(reader: LipReader, job: BenchJob) -> Accuracy:
    from lipedge.tools.evaluation import score  # Imported after the peak of memory was read.

    report = score(
        [(c.text, reader.read(c.path, start=c.start, end=c.end, fps=job.fps)) for c in job.clips]
    )
    return Accuracy(
        clips=report.clips,
        word_error_rate=report.word_error_rate,
        accuracy=report.accuracy,
        false_triggers=report.false_triggers,
    )


def _main() -> None:
    cv2.setNumThreads(1)  # as the command line does
    job = BenchJob.model_validate_json(sys.stdin.buffer.read())
    try:
        run = measure(job)
    except LipedgeError as error:
        run = job.failed(str(error))
    sys.stdout.buffer.write(b"\n" + run.model_dump_json().encode())


if __name__ == "__main__":
    _main()
