"""Prometheus metrics. No label holds a user's text, so the number of series is bounded."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple, get_args

from prometheus_client import REGISTRY, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)

from streamer.client.beliefs import Beliefs
from streamer.errors import Reason

_BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0)
_METHODS = frozenset(["GET", "HEAD", "POST", "PUT", "DELETE"])


class Traffic:
    """Requests by route. Only the event loop uses it, which spares each request three locks."""

    def __init__(self) -> None:
        self.observations = 0
        self._requests: Counter[tuple[str, str, int]] = Counter()
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._buckets: defaultdict[str, list[int]] = defaultdict(lambda: [0] * (len(_BOUNDS) + 1))

    def record(self, route: str, method: str, status: int, seconds: float) -> None:
        self._requests[route, method if method in _METHODS else "other", status] += 1
        self._seconds[route] += seconds
        self._buckets[route][bisect_left(_BOUNDS, seconds)] += 1

    def collect(self) -> Iterator[Metric]:
        requests = CounterMetricFamily(
            "streamer_http_requests", "Requests answered", labels=["route", "method", "status"]
        )
        for (route, method, status), n in self._requests.items():
            requests.add_metric([route, method, str(status)], n)
        latency = HistogramMetricFamily(
            "streamer_http_request_seconds", "Time taken to answer", labels=["route"]
        )
        for route, counts in self._buckets.items():
            buckets = zip([*map(str, _BOUNDS), "+Inf"], accumulate(counts), strict=True)
            latency.add_metric([route], list(buckets), self._seconds[route])
        yield from (requests, latency)
        yield CounterMetricFamily(
            "streamer_http_observations", "Observations accepted", self.observations
        )


def pipeline_metrics(beliefs: Beliefs) -> list[Metric]:
    """What the store and Kafka say now."""
    status = beliefs.status()
    lag = GaugeMetricFamily(
        "streamer_lag", "Records not yet counted", labels=["topic", "partition"]
    )
    for partition in status.partitions:
        lag.add_metric([partition.topic, str(partition.partition)], partition.lag)
    letters = CounterMetricFamily(
        "streamer_dead_letters", "Records that could not be counted", labels=["reason"]
    )
    # Prometheus sees no increase in a series that begins above 0, so every reason has one.
    totals = dict.fromkeys(get_args(Reason), 0) | beliefs.store.dead_letter_totals()
    for reason, n in totals.items():
        letters.add_metric([reason], n)
    workers = GaugeMetricFamily("streamer_workers", "Live workers", len(status.workers))
    return [lag, letters, workers]


class _Collected(NamedTuple):
    metrics: Iterable[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics


def exposition(traffic: Traffic, pipeline: list[Metric] | None) -> bytes:
    """In Prometheus' text format. A pipeline that cannot be read is left out, never given as 0."""
    up = GaugeMetricFamily("streamer_up", "Whether the store and Kafka answer", bool(pipeline))
    metrics = [up, *(pipeline or ()), *traffic.collect(), *REGISTRY.collect()]
    return generate_latest(_Collected(metrics))
