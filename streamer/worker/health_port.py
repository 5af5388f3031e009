"""A port with /healthz, /readyz and /metrics, for a process that serves nothing else."""

import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import TypeAlias

import msgspec
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, generate_latest
from prometheus_client.registry import Collector

from streamer.errors import Unavailable

Check: TypeAlias = Callable[[], str | None]
"""It says what is wrong, if anything is."""


def serve_health(host: str, port: int, health: Check, readiness: Check, metrics: Collector) -> None:
    """From threads of its own, so that it answers even if the process's work is stuck."""
    checks = {"/healthz": health, "/readyz": readiness}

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
    REGISTRY.register(metrics)
    threading.Thread(target=server.serve_forever, daemon=True).start()
