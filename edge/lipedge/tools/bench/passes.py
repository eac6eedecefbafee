"""Times every frame of one way through a source."""

import itertools
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from lipedge.core.errors import SourceError
from lipedge.core.events import Utterance
from lipedge.core.frame import Frame
from lipedge.reader import LipReader
from lipedge.sources import DEFAULT_FPS, Outage, Source
from lipedge.sources.live import LiveSource
from lipedge.tools.bench.board import CoreWait, OtherWork, Sensors
from lipedge.tools.bench.graphs import Call, GraphTimer
from lipedge.tools.bench.results import GraphTime, Pass, Range, Spread

STAGES = ("decode", "track", "crop", "recognise")

_NEAR_ITS_END = 1.0  # seconds; an utterance that ends this near a known phrase's end is that phrase
_PARTS = 5  # of a paced pass, over which its ranges are taken


@dataclass(frozen=True, slots=True)
class TimedFrame:
    """Times are in seconds, and moments are by `time.perf_counter`."""

    time: float  # in the source
    arrived: float
    decoded: float | None
    pushed: float
    done: float
    stages: dict[str, float]
    calls: list[Call]
    ends_utterance: bool
    mouth_seen: bool
    # Since the frame before was done:
    wall: float
    cpu: float  # on all threads
    waited: float  # for a core

    @property
    def end_to_end(self) -> float:
        return self.done - self.arrived


@dataclass(frozen=True, slots=True)
class TimedPass:
    figures: Pass
    frames: list[TimedFrame]


@dataclass(frozen=True, slots=True)
class _Arrival:
    frame: Frame
    at: float  # by `time.perf_counter`, before it was decoded
    decode: float | None = None  # seconds; a camera's or a stream's cannot be told from waiting
    decoded: float | None = None  # when that was done


class _Clocked(Source):
    """A recording that notes when each frame arrived. Paced, it is decoded only once it is due."""

    def __init__(self, recording: Source, seconds: float, *, paced: bool) -> None:
        self.name = recording.name
        self._recording, self._seconds, self._paced = recording, seconds, paced
        self._notes: dict[float, tuple[float, float, float]] = {}

    def __iter__(self) -> Iterator[Frame]:
        frames, started = iter(self._recording), time.perf_counter()
        last, due = -1 / DEFAULT_FPS, 0.0
        while True:
            if self._paced:
                time.sleep(max(started + due - time.perf_counter(), 0.0))
            began = time.perf_counter()
            frame = next(frames, None)
            if frame is None or frame.time >= self._seconds:
                return
            _ = frame.plane  # It is made upright when first asked for, which is decoding's work.
            # Counted from when it was due, so that a decoder that falls behind shows as delay.
            arrived = started + due if self._paced else began
            decoded = time.perf_counter()
            self._notes[frame.time] = arrived, decoded - began, decoded
            # The next frame's time is not known until it is decoded, so the last gap is used.
            last, due = frame.time, 2 * frame.time - last
            yield frame

    def arrival(self, frame: Frame) -> _Arrival:
        return _Arrival(frame, *self._notes[frame.time])

    def close(self) -> None:
        self._recording.close()


def flat_out(reader: LipReader, timer: GraphTimer, recording: Source, seconds: float) -> TimedPass:
    with _Clocked(recording, seconds, paced=False) as source:
        return _measure(reader, timer, source, map(source.arrival, source), None, parts=1)


def paced(
    reader: LipReader, timer: GraphTimer, source: Source, seconds: float, ends: Sequence[float] = ()
) -> TimedPass:
    """`ends` are the times at which speech is known to end. Without them, the reader's are used."""
    if isinstance(source, LiveSource):
        with source:
            return _measure(reader, timer, source, _as_they_come(source, seconds), ends, _PARTS)
    clocked = _Clocked(source, seconds, paced=True)
    with LiveSource(clocked) as camera:
        return _measure(reader, timer, camera, map(clocked.arrival, camera), ends, _PARTS)


def median_repeat(repeats: Sequence[Pass]) -> Pass:
    """The one with the median CPU time, with ranges that cover them all."""
    median = sorted(repeats, key=lambda each: each.cpu_ms_per_frame)[len(repeats) // 2]
    busy = [each.other_cores for each in repeats if each.other_cores is not None]
    over_all = {
        "cpu_ms_per_frame_range": _range([each.cpu_ms_per_frame for each in repeats]),
        "frames_per_second_range": _range([each.frames_per_second for each in repeats]),
        "noise": _widest([each.noise for each in repeats]),
        "other_cores": round(float(np.mean(busy)), 2) if busy else None,
    }
    return median.model_copy(update=over_all)


def _as_they_come(camera: LiveSource, seconds: float) -> Iterator[_Arrival]:
    for item in camera.watch():
        if isinstance(item, Outage):
            raise SourceError(f"the benchmark was cut short: {item.reason}")
        if item.time >= seconds:
            return
        _ = item.plane
        yield _Arrival(item, camera.handed_at)


def _measure(
    reader: LipReader,
    timer: GraphTimer,
    source: Source,
    arrivals: Iterator[_Arrival],
    ends: Sequence[float] | None,
    parts: int,
) -> TimedPass:
    reader.reset()
    timer.take_calls()
    # The first frame searches the whole picture for a face, which is a part of the cold start.
    # Only its calls of graphs are kept, since it may be the only frame that runs the detector.
    for first in itertools.islice(arrivals, 1):
        reader.push(first.frame)
    frames, delays, dropped = [], [], source.dropped
    with Sensors() as sensors, closing(CoreWait()) as core_wait:
        other_work = OtherWork()
        last = time.perf_counter(), time.process_time(), core_wait.seconds()
        for arrival in arrivals:
            pushed = time.perf_counter()
            events = reader.push(arrival.frame)
            now = time.perf_counter(), time.process_time(), core_wait.seconds()
            done, mouths = now[0], reader.controller.pipeline.mouths
            track, crop = mouths.stage_times
            spent = arrival.decode, track, crop, done - pushed - track - crop
            utterances = [event for event in events if isinstance(event, Utterance)]
            if ends is not None:
                delays += [u.at - _end_of(u, ends) + done - arrival.at for u in utterances]
            frames.append(
                TimedFrame(
                    time=arrival.frame.time,
                    arrived=arrival.at,
                    decoded=arrival.decoded,
                    pushed=pushed,
                    done=done,
                    stages={s: t for s, t in zip(STAGES, spent, strict=True) if t is not None},
                    calls=timer.take_calls(),
                    ends_utterance=bool(utterances),
                    mouth_seen=not mouths.missing,
                    wall=done - last[0],
                    cpu=now[1] - last[1],
                    waited=now[2] - last[2],
                )
            )
            last = now
        other_cores = other_work.cores()
    if not frames:
        raise SourceError(f"{source.name} is too short to time")

    count, wall, watts = len(frames), sum(frame.wall for frame in frames), sensors.watts
    usual = [frame for frame in frames if not frame.ends_utterance]
    stages = {name: Spread.of([f.stages[name] for f in usual]) for name in frames[0].stages}
    edges = np.unique(np.linspace(0, count, parts + 1).astype(int))
    pieces = [frames[start:stop] for start, stop in itertools.pairwise(edges)]
    figures = Pass(
        frames=count,
        dropped=source.dropped - dropped,
        seconds=round(wall, 6),
        cpu_ms_per_frame=round(_cpu_ms(frames), 3),
        cpu_ms_per_frame_range=_range([_cpu_ms(piece) for piece in pieces]),
        frames_per_second_range=_range([len(p) / sum(f.wall for f in p) for p in pieces]),
        other_cores=other_cores,
        mouth_seen=round(sum(frame.mouth_seen for frame in frames) / count, 3),
        stages={name: spread for name, spread in stages.items() if spread},
        end_to_end=Spread.of([frame.end_to_end for frame in usual]),
        ending_frames=Spread.of([frame.end_to_end for frame in frames if frame.ends_utterance]),
        speech_to_text=Spread.of(delays),
        graphs=_graph_times(frames),
        noise=_widest([bounds(piece) for piece in pieces]),
        watts=watts,
        millijoules_per_frame=None if watts is None else round(watts * wall / count * 1e3, 2),
        celsius=sensors.celsius,
        timeline=[
            (round(f.time, 3), round(f.end_to_end * 1e3, 3), f.ends_utterance) for f in frames
        ],
    )
    return TimedPass(figures, frames)


def _cpu_ms(frames: Sequence[TimedFrame]) -> float:
    return sum(frame.cpu for frame in frames) / len(frames) * 1e3


def _graph_times(frames: Sequence[TimedFrame]) -> dict[str, GraphTime]:
    calls = defaultdict(list)
    for frame in frames:
        for call in frame.calls:
            calls[call.graph].append(call.seconds)
    return {
        name: GraphTime(call=spread, calls_per_frame=len(seconds) / len(frames))
        for name, seconds in calls.items()
        if (spread := Spread.of(seconds))
    }


def bounds(frames: Sequence[TimedFrame]) -> dict[str, Range]:
    """For each time that a baseline is compared on, the ms between which an idle machine's lies.

    Linux tells how long a frame waited for a core, but not in which stage. So the upper bound is
    the time as measured, and the lower bound takes the whole wait off each stage.
    """

    def between(timed: Sequence[tuple[float, float]], percentile: int) -> Range:
        seconds, waited = np.transpose(timed)
        both = np.percentile([np.maximum(seconds - waited, 0), seconds], percentile, axis=1)
        return _range((both * 1e3).tolist())

    found = {}
    if ending := [(frame.end_to_end, frame.waited) for frame in frames if frame.ends_utterance]:
        found["ending.p50"] = between(ending, 50)
    if usual := [frame for frame in frames if not frame.ends_utterance]:
        for percentile in (50, 95):
            found[f"p{percentile}"] = between([(f.end_to_end, f.waited) for f in usual], percentile)
        for stage in usual[0].stages:
            found[f"{stage}.p50"] = between([(f.stages[stage], f.waited) for f in usual], 50)
    return found


def _widest(ranges: Sequence[dict[str, Range]]) -> dict[str, Range]:
    names = dict.fromkeys(name for each in ranges for name in each)
    return {name: _range([end for each in ranges for end in each.get(name, ())]) for name in names}


def _range(values: Sequence[float]) -> Range:
    return float(f"{min(values):.5g}"), float(f"{max(values):.5g}")


def _end_of(utterance: Utterance, ends: Sequence[float]) -> float:
    near = (end for end in ends if abs(end - utterance.end) < _NEAR_ITS_END)
    return next(near, utterance.end)
