"""Times every frame of one way through a source."""

import itertools
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lipedge.core.errors import SourceError
from lipedge.core.events import Utterance
from lipedge.core.frame import Frame
from lipedge.reader import LipReader
from lipedge.sources import DEFAULT_FPS, Outage, Source
from lipedge.sources.live import LiveSource
from lipedge.tools.bench.contention import OtherWork
from lipedge.tools.bench.machine import Sensors
from lipedge.tools.bench.results import Pass, Range, Spread

_NEAR_ITS_END = 1.0  # seconds; an utterance that ends this near a known phrase's end is that phrase
_PARTS = 5  # of a pass, which give the spread of its means


@dataclass(frozen=True, slots=True)
class _Arrival:
    frame: Frame
    at: float  # by `time.perf_counter`, before it was decoded
    decode: float | None  # seconds; a camera's or a stream's cannot be told from waiting


class _Clocked(Source):
    """A recording that notes when each frame arrived. Paced, it is decoded only once it is due."""

    def __init__(self, recording: Source, seconds: float, *, paced: bool) -> None:
        self.name = recording.name
        self._recording, self._seconds, self._paced = recording, seconds, paced
        self._notes: dict[float, tuple[float, float]] = {}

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
            self._notes[frame.time] = arrived, time.perf_counter() - began
            # The next frame's time is not known until it is decoded, so the last gap is used.
            last, due = frame.time, 2 * frame.time - last
            yield frame

    def arrival(self, frame: Frame) -> _Arrival:
        return _Arrival(frame, *self._notes[frame.time])

    def close(self) -> None:
        self._recording.close()


def flat_out(reader: LipReader, recording: Source, seconds: float) -> Pass:
    with _Clocked(recording, seconds, paced=False) as source:
        return _measure(reader, source, map(source.arrival, source), None)


def paced(reader: LipReader, source: Source, seconds: float, ends: Sequence[float] = ()) -> Pass:
    """`ends` are the times at which speech is known to end. Without them, the reader's are used."""
    if isinstance(source, LiveSource):
        with source:
            return _measure(reader, source, _as_they_come(source, seconds), ends)
    clocked = _Clocked(source, seconds, paced=True)
    with LiveSource(clocked) as camera:
        return _measure(reader, camera, map(clocked.arrival, camera), ends)


def _as_they_come(camera: LiveSource, seconds: float) -> Iterator[_Arrival]:
    for item in camera.watch():
        if isinstance(item, Outage):
            raise SourceError(f"the benchmark was cut short: {item.reason}")
        if item.time >= seconds:
            return
        _ = item.plane
        yield _Arrival(item, camera.handed_at, None)


def _measure(
    reader: LipReader, source: Source, arrivals: Iterator[_Arrival], ends: Sequence[float] | None
) -> Pass:
    reader.reset()
    stages: dict[str, list[float]] = {"decode": [], "track": [], "crop": [], "recognise": []}
    timeline: list[tuple[float, float, bool]] = []
    delays, seen = [], 0
    # The first frame searches the whole picture for a face, which is a part of the cold start.
    for first in itertools.islice(arrivals, 1):
        reader.push(first.frame)
    dropped = source.dropped
    with Sensors() as sensors:
        other_work, clocks = OtherWork(), [(time.perf_counter(), time.process_time())]
        for arrival in arrivals:
            began = time.perf_counter()
            events = reader.push(arrival.frame)
            done = time.perf_counter()
            utterances = [event for event in events if isinstance(event, Utterance)]
            timeline.append((arrival.frame.time, done - arrival.at, bool(utterances)))
            seen += not reader.controller.pipeline.mouths.missing
            if ends is not None:
                delays += [u.at - _end_of(u, ends) + done - arrival.at for u in utterances]
            if not utterances:
                track, crop = reader.controller.pipeline.mouths.stage_times
                spent = (arrival.decode, track, crop, done - began - track - crop)
                for values, value in zip(stages.values(), spent, strict=True):
                    if value is not None:
                        values.append(value)
            clocks.append((time.perf_counter(), time.process_time()))
        other_cores = other_work.cores()
    if not timeline:
        raise SourceError(f"{source.name} is too short to time")
    frames, watts = len(timeline), sensors.watts
    wall, cpu = np.subtract(clocks[-1], clocks[0]).tolist()
    steps = np.diff(clocks, axis=0)
    walls, cpus = np.transpose([p.mean(axis=0) for p in np.array_split(steps, min(_PARTS, frames))])
    return Pass(
        frames=frames,
        dropped=source.dropped - dropped,
        seconds=round(wall, 4),
        cpu_ms_per_frame=round(cpu / frames * 1e3, 3),
        cpu_ms_per_frame_range=_range((cpus * 1e3).tolist()),
        frames_per_second_range=_range((1 / walls).tolist()),
        other_cores=other_cores,
        mouth_seen=round(seen / frames, 3),
        stages={name: spread for name, times in stages.items() if (spread := Spread.of(times))},
        end_to_end=Spread.of([taken for _, taken, ending in timeline if not ending]),
        ending_frames=Spread.of([taken for _, taken, ending in timeline if ending]),
        speech_to_text=Spread.of(delays),
        watts=watts,
        millijoules_per_frame=None if watts is None else round(watts * wall / frames * 1e3, 2),
        celsius=sensors.celsius,
        timeline=[(round(at, 3), round(taken * 1e3, 3), ending) for at, taken, ending in timeline],
    )


def _range(values: Sequence[float]) -> Range:
    return round(min(values), 3), round(max(values), 3)


def _end_of(utterance: Utterance, ends: Sequence[float]) -> float:
    near = (end for end in ends if abs(end - utterance.end) < _NEAR_ITS_END)
    return next(near, utterance.end)
