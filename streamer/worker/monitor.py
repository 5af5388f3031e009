"""A worker's /healthz, /readyz and /metrics."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streamer.worker.health_port import serve_health
from streamer.worker.worker import Worker


class _Metrics(Collector):
    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def collect(self) -> Iterator[Metric]:
        worker, ledger = self._worker, self._worker.ledger
        for name, meaning, value in [
            ("records", "Kafka records committed", ledger.records),
            ("observations", "Observations committed", ledger.observations),
            ("dead_letters", "Dead letters committed", ledger.dead_letters),
            ("commits", "Commits that the store took", ledger.commits),
            ("refused_commits", "Commits refused as stale or fenced", ledger.refusals),
            ("answers", "Questions answered", worker.answers),
        ]:
            yield CounterMetricFamily(f"streamer_worker_{name}", meaning, value)
        lag = GaugeMetricFamily(
            "streamer_worker_lag", "Records not yet counted", labels=["topic", "partition"]
        )
        for partition, behind in worker.health.lag.items():
            lag.add_metric([partition.topic, str(partition.number)], behind)
        yield lag
        skipped = CounterMetricFamily(
            "streamer_worker_skipped", "Records that a mapping left out", labels=["model", "cause"]
        )
        for labels, n in dict(ledger.skipped).items():
            skipped.add_metric(labels, n)
        yield skipped


def start_monitor(worker: Worker, host: str, port: int) -> None:
    serve_health(host, port, worker.health.why_unhealthy, worker.why_unready, _Metrics(worker))
