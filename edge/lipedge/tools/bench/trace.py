"""Writes what was timed in the Trace Event Format, which Perfetto and Chrome open.

Each run is a process. Each pass has a track for its frames and another for the calls of graphs.
Operators are profiled after the passes, so that the profiler slows no frame.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lipedge.engines.engine import OperatorTime
from lipedge.tools.bench.passes import TimedFrame

MOST_FRAMES = 3000  # of each pass

Event = dict[str, Any]
_Span = tuple[str, float, float, dict[str, object]]  # its name, start, end and details

_STEP = 1e-6  # seconds between one profiled run and the next


def events_of(
    passes: Mapping[str, Sequence[TimedFrame]], profiled: Mapping[str, list[list[OperatorTime]]]
) -> list[Event]:
    """Of one run. Every pass starts at time 0."""
    tracks: dict[str, list[_Span]] = {}
    for way, frames in passes.items():
        calls = [call for frame in frames for call in frame.calls]
        origin = min([frames[0].arrived, *(call.began for call in calls)])
        for name, spans in {
            "frames": _frame_spans(frames),
            "decoding": _decode_spans(frames),
            "graphs": [(call.graph, call.began, call.began + call.seconds, {}) for call in calls],
        }.items():
            tracks[f"{way}: {name}"] = [(n, a - origin, b - origin, d) for n, a, b, d in spans]
    for graph, runs in profiled.items():
        tracks[f"operators: {graph}"] = list(_operator_spans(graph, runs))

    events: list[Event] = []
    for track, (name, listed) in enumerate(tracks.items(), 1):
        if listed:
            events.append({"ph": "M", "name": "thread_name", "tid": track, "args": {"name": name}})
            events += [_event(track, *span) for span in listed]
    return events


def to_json(runs: Mapping[str, Sequence[Event]]) -> bytes:
    events: list[Event] = []
    for process, (label, own) in enumerate(runs.items(), 1):
        events.append({"ph": "M", "name": "process_name", "pid": process, "args": {"name": label}})
        # Perfetto takes equal thread numbers in two processes for one thread.
        events += [e | {"pid": process, "tid": 1000 * process + e["tid"]} for e in own]
    return json.dumps({"traceEvents": events, "displayTimeUnit": "ms"}).encode()


def _frame_spans(frames: Sequence[TimedFrame]) -> Iterator[_Span]:
    for frame in frames:
        details: dict[str, object] = {
            "time in the source, s": round(frame.time, 3),
            "end to end, ms": round(frame.end_to_end * 1e3, 3),
            "waited for a core, ms": round(frame.waited * 1e3, 3),
        }
        name = "frame that ends an utterance" if frame.ends_utterance else "frame"
        yield name, frame.pushed, frame.done, details
        tracked = frame.pushed + frame.stages["track"]
        cropped = tracked + frame.stages["crop"]
        yield "track", frame.pushed, tracked, {}
        yield "crop", tracked, cropped, {}
        yield "recognise", cropped, frame.done, {}


def _decode_spans(frames: Sequence[TimedFrame]) -> Iterator[_Span]:
    for frame in frames:
        if frame.decoded is not None:
            yield "decode", frame.decoded - frame.stages["decode"], frame.decoded, {}


def _operator_spans(graph: str, runs: list[list[OperatorTime]]) -> Iterator[_Span]:
    """Laid end to end, since TensorRT gives only each one's length."""
    start = 0.0
    for run in runs:
        spans, end = [], start
        for operator in run:
            details: dict[str, object] = {"type": operator.kind}
            spans.append((operator.name, end, end := end + operator.seconds, details))
        yield graph, start, end, {}
        yield from spans
        start = end + _STEP


def _event(track: int, name: str, start: float, end: float, details: dict[str, object]) -> Event:
    # Both ends are rounded, and not the length, so that a span never ends after its parent.
    first, last = round(start * 1e6), round(end * 1e6)
    event = {"ph": "X", "name": name, "tid": track, "ts": first, "dur": last - first}
    return event | {"args": details} if details else event
