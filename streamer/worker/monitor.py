"""A worker's /healthz, /readyz and /metrics."""

import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streamer.errors import Unavailable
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
    """Serve from threads of its own, so that it answers even if the event loop is stuck."""
    checks = {"/healthz": worker.health.why_unhealthy, "/readyz": worker.why_unready}

    class Handler(BaseHTTPRequestHandler):
        timeout = 5

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                self._send(200, CONTENT_TYPE_LATEST, generate_latest())
            elif path not in checks:
                self.send_error(404)
            elif problem := checks[path]():
                error = {"code": Unavailable.code, "message": problem}
                self._send(503, "application/json", msgspec.json.encode({"error": error}))
            else:
                self._send(200, "application/json", b'{"status":"ok"}')

        def log_message(self, *_: object) -> None:
            pass

        def _send(self, status: int, content_type: str, body: bytes) -> None:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise Unavailable(f"cannot listen on {host}:{port}: {error.strerror}") from None
    REGISTRY.register(_Metrics(worker))
    threading.Thread(target=server.serve_forever, daemon=True).start()
