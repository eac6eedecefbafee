"""How the reading is going: what /health, /metrics and MQTT's statistics all report."""

import bisect
import time
from collections.abc import Sequence

from lipedge.core.events import Event, State, StateName, Utterance

FRAME_BUCKETS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.04, 0.1, 0.25, 1.0)  # seconds

_STALLED = 3.0  # seconds with no frame


class HealthCounters:
    """Written by the reading thread alone, and read by any other without a lock."""

    def __init__(self) -> None:
        self.state: StateName | None = None  # None before the first frame
        self.frames = 0
        self.dropped = 0
        self.sure = 0
        self.not_sure = 0
        self.ignored = 0  # utterances that came while asleep
        self.outages = 0
        self.busy_seconds = 0.0
        self.frames_by_time = [0] * (len(FRAME_BUCKETS) + 1)
        self.mqtt_connected: bool | None = None  # None without a broker; written by its thread
        self.mqtt_discarded = 0  # likewise
        self.profile_problem: str | None = None  # why an active profile cannot be read
        self._started = time.monotonic()
        self._last_frame = -_STALLED + self._started

    @property
    def flowing(self) -> bool:
        return self.state != "camera_lost" and time.monotonic() - self._last_frame < _STALLED

    @property
    def problem(self) -> str | None:
        """Why commands cannot be read just now. None while the reader is healthy."""
        if self.state == "camera_lost":
            return "the camera is lost"
        return self.profile_problem if self.flowing else "no frames are coming"

    def count_frame(self, seconds: float, dropped: int) -> None:
        self._last_frame = time.monotonic()
        self.frames += 1
        self.dropped = dropped
        self.busy_seconds += seconds
        self.frames_by_time[bisect.bisect_left(FRAME_BUCKETS, seconds)] += 1

    def count_events(self, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, State):
                self.state = event.state
                self.outages += event.state == "camera_lost"
            elif isinstance(event, Utterance):
                self.sure += event.text is not None
                self.not_sure += event.text is None

    def report(self) -> dict[str, object]:
        """Totals since the start. It holds nothing that was said."""
        problem = self.problem
        return {
            "healthy": problem is None,
            "problem": problem,
            "state": self.state,
            "uptime": round(time.monotonic() - self._started, 1),
            "frames": self.frames,
            "dropped": self.dropped,
            "frame_ms": round(1000 * self.busy_seconds / max(self.frames, 1), 2),
            "sure": self.sure,
            "not_sure": self.not_sure,
            "ignored": self.ignored,
            "outages": self.outages,
        }
