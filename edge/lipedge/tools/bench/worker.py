"""Measures one run. It has a process to itself, so that its memory and threads are its own."""

import logging
import statistics
import subprocess
import sys
import threading
import time
from typing import Any

import cv2
from pydantic import BaseModel

from lipedge.core.errors import LipedgeError
from lipedge.engines.choice import wrapping_engines
from lipedge.files.clips import Clip
from lipedge.models.folder import DEFAULT_EMBEDDING, Precision, shipped_variant
from lipedge.reader import LipReader
from lipedge.sources import DEFAULT_FPS, Source, open_source
from lipedge.tools.bench import board, passes, trace
from lipedge.tools.bench.graphs import GraphTimer
from lipedge.tools.bench.results import Accuracy, Run
from lipedge.tracking.choice import TrackerName

log = logging.getLogger(__name__)

REPEATS = 5

_START_TIMEOUT = 120.0  # seconds
_COLD_STARTS = 3


class BenchJob(BaseModel):
    source: str
    seconds: float
    repeats: int = REPEATS  # of the flat-out pass
    layers: bool = False
    fps: float = DEFAULT_FPS
    rotate: int = 0
    ends: list[float] = []  # of the speech in the source, where they are known
    clips: list[Clip] = []
    name: str = ""  # of what reads
    kind: str | None = None
    fingerprint: str | None = None
    precision: Precision = "fp32"
    profile: str | None = None
    model: str | None = None
    embedding: str | None = None
    mouth: str = "track"
    region: str | None = None
    tracker: TrackerName = "onnx"
    engine: str = "auto"
    threads: int = 1

    def reader_options(self) -> dict[str, Any]:
        """Those of `LipReader`, which are also those of `lipedge run`."""
        names = {"profile", "model", "embedding", "mouth", "region", "tracker", "engine", "threads"}
        return self.model_dump(include=names, exclude_none=True)

    def run(self, **figures: Any) -> Run:
        """The job's own run, with these figures or with an `error`."""
        names = {"precision", "engine", "threads", "kind", "fingerprint"}
        return Run(reader=self.name, **(self.model_dump(include=names) | figures))


class Outcome(BaseModel):
    run: Run
    events: list[trace.Event] = []  # of the trace; only with `layers`


def measure_apart(job: BenchJob) -> Outcome:
    done = subprocess.run(
        [sys.executable, "-m", __spec__.name],
        input=job.model_dump_json().encode(),
        capture_output=True,
        start_new_session=True,  # Ctrl-C reaches only this process.
    )
    if done.returncode:
        return Outcome(run=job.run(error=_describe_exit(done.stderr, done.returncode)))
    for line in done.stderr.decode(errors="replace").splitlines():
        log.warning("%s", line)  # such as why `auto` passed over an engine
    # The last line, because a GPU's libraries may print before it.
    outcome = Outcome.model_validate_json(done.stdout.splitlines()[-1])
    if outcome.run.error:
        return outcome
    added: dict[str, object]
    try:  # This comes last, so that it includes no download and no building of an engine.
        starts = [_cold_start(job) for _ in range(_COLD_STARTS)]
        spread = min(starts), max(starts)
        added = {"cold_start_seconds": statistics.median(starts), "cold_start_range": spread}
    except LipedgeError as error:
        added = {"error": str(error)}
    return Outcome(run=outcome.run.model_copy(update=added), events=outcome.events)


def _cold_start(job: BenchJob) -> float:
    """From starting `lipedge run` to its first event, which follows the first frame."""
    options = [f"--{name}={value}" for name, value in job.reader_options().items()]
    command = [sys.executable, "-m", "lipedge", "run", "--json", f"--fps={job.fps}", *options]
    command.append(f"--rotate={job.rotate}")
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


def measure(job: BenchJob) -> Outcome:
    timer, options = GraphTimer(), job.reader_options()
    with wrapping_engines(timer.wrap), LipReader(**options) as reader:
        if reader.profile is not None:
            reader.review()  # This waits until the takes are learnt, before any timing.

        def source() -> Source:
            return open_source(job.source, fps=job.fps, rotate=job.rotate)

        with source() as opened:
            live = opened.live

        def one_pass(*, paced: bool = live) -> passes.TimedPass:
            if paced:
                return passes.paced(reader, timer, source(), job.seconds, job.ends)
            return passes.flat_out(reader, timer, source(), job.seconds)

        if timer.on_trial:
            with timer.keeping_inputs():
                one_pass()
            timer.finish_trials()
        elif not live:
            one_pass()  # to fill the caches

        # The repeats lie on both sides of the paced pass, so that their range includes the slow
        # changes in the machine's speed.
        repeats, traced = [], {}
        schedule = [False] * (0 if live else job.repeats)
        schedule.insert((len(schedule) + 1) // 2, True)
        for is_paced in schedule:
            timed = one_pass(paced=is_paced)
            if job.layers:
                traced["paced" if is_paced else "flat out"] = timed.frames[: trace.MOST_FRAMES]
            if is_paced:
                paced = timed.figures
            else:
                repeats.append(timed.figures)
            del timed  # Its frames would count as the reader's memory during the next pass.
        peak = board.peak_megabytes()

        with timer.keeping_inputs():  # After the peak was read, since they take memory.
            one_pass()
        alone, profiled = timer.time_alone(job.repeats), timer.profile() if job.layers else {}
        network = job.model or job.embedding or DEFAULT_EMBEDDING
        chose_int8 = shipped_variant(network, int8=reader.engine.prefers_int8) != network
        run = job.run(
            precision="int8" if chose_int8 else job.precision,
            engine=reader.engine.name,
            engine_detail=reader.engine.detail,
            graphs=timer.graphs(alone, profiled),
            flat_out=passes.median_repeat(repeats) if repeats else None,
            paced=paced,
            peak_megabytes=peak and round(peak, 1),
            accuracy=_accuracy(reader, job) if job.clips else None,
        )
    return Outcome(run=run, events=trace.events_of(traced, profiled))


def _accuracy(reader: LipReader, job: BenchJob) -> Accuracy:
    from lipedge.tools.evaluation import score  # Imported after the peak of memory was read.

    report = score(
        [
            (c.text, reader.read(c.path, start=c.start, end=c.end, fps=job.fps, rotate=job.rotate))
            for c in job.clips
        ]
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
        outcome = measure(job)
    except LipedgeError as error:
        outcome = Outcome(run=job.run(error=str(error)))
    sys.stdout.buffer.write(b"\n" + outcome.model_dump_json().encode())


if __name__ == "__main__":
    _main()
