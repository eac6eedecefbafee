"""/metrics for Prometheus, and /health for anything that only asks yes or no."""

from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import get_args

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from lipedge.control.health import FRAME_BUCKETS, HealthCounters
from lipedge.core.events import StateName


def monitoring_routes(counters: HealthCounters, count_clients: Callable[[], int]) -> list[Route]:
    registry = CollectorRegistry()
    registry.register(_HealthCollector(counters, count_clients))
    ProcessCollector(registry=registry)

    async def metrics(_: Request) -> Response:
        return Response(generate_latest(registry), media_type="text/plain; version=0.0.4")

    async def health(_: Request) -> Response:
        report = counters.report()
        return JSONResponse(report, 200 if report["healthy"] else 503)

    return [Route("/metrics", metrics), Route("/health", health)]


class _HealthCollector(Collector):
    """No label holds a phrase: metrics are kept long, and seen by people who were not there."""

    def __init__(self, counters: HealthCounters, count_clients: Callable[[], int]) -> None:
        self._counters = counters
        self._count_clients = count_clients

    def collect(self) -> Iterator[Metric]:
        counters = self._counters
        yield GaugeMetricFamily("lipedge_healthy", "1 if so", counters.problem is None)
        yield CounterMetricFamily("lipedge_frames", "Frames read", counters.frames)
        yield CounterMetricFamily("lipedge_dropped_frames", "Frames never read", counters.dropped)
        yield CounterMetricFamily("lipedge_outages", "Times the camera was lost", counters.outages)
        yield CounterMetricFamily("lipedge_ignored", "Utterances while asleep", counters.ignored)
        yield GaugeMetricFamily("lipedge_clients", "Pages and /events", self._count_clients())

        bounds = [*map(str, FRAME_BUCKETS), "+Inf"]
        buckets = list(zip(bounds, accumulate(counters.frames_by_time), strict=True))
        yield HistogramMetricFamily(
            "lipedge_frame_seconds", "Time to read a frame", buckets, counters.busy_seconds
        )

        utterances = CounterMetricFamily("lipedge_utterances", "Utterances", labels=["result"])
        utterances.add_metric(["sure"], counters.sure)
        utterances.add_metric(["not_sure"], counters.not_sure)
        yield utterances

        states = GaugeMetricFamily("lipedge_state", "1 for the present state", labels=["state"])
        for state in get_args(StateName):
            states.add_metric([state], state == counters.state)
        yield states

        if counters.mqtt_connected is not None:
            yield GaugeMetricFamily("lipedge_mqtt_connected", "1 if so", counters.mqtt_connected)
            yield CounterMetricFamily(
                "lipedge_mqtt_discarded", "Utterances too old to send", counters.mqtt_discarded
            )
