"""Metrics that take time to read, so that a scrape neither waits long nor adds much load."""

import logging
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from prometheus_client.core import Metric

from streamer.errors import StreamerError

log = logging.getLogger(__name__)

_REST = 4
"""After a reading, the store is left alone for this many times as long as it took."""
_TOO_OLD = 90.0


class _Sample(NamedTuple):
    metrics: list[Metric] | None
    began: float
    ended: float


class Sampler:
    """One reading at a time, in a thread of its own, which scrapes share."""

    def __init__(self, reuse: bool = True) -> None:
        """Without `reuse`, a scrape gets only a reading that has ended since it began."""
        self._reuse = reuse
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._last = _Sample(None, 0.0, 0.0)

    def start(self, read: Callable[[], list[Metric]]) -> None:
        """Unless a reading is under way, or the last one still serves."""
        with self._lock:
            metrics, began, ended = self._last
            serves = self._reuse and metrics and time.monotonic() < ended + _REST * (ended - began)
            if not (serves or (self._thread and self._thread.is_alive())):
                self._thread = threading.Thread(target=self._read, args=[read], daemon=True)
                self._thread.start()

    def result(self, deadline: float) -> list[Metric] | None:
        """At the deadline it is the reading before. None if that failed, or is too old."""
        with self._lock:
            thread = self._thread
        assert thread
        thread.join(max(deadline - time.monotonic(), 0))
        is_old = not self._reuse or time.monotonic() - self._last.began > _TOO_OLD
        return None if thread.is_alive() and is_old else self._last.metrics

    def _read(self, read: Callable[[], list[Metric]]) -> None:
        began, metrics = time.monotonic(), None
        try:
            metrics = read()
        except StreamerError:
            pass  # the metrics say that they are missing
        except Exception:
            log.exception("reading metrics failed")
        self._last = _Sample(metrics, began, time.monotonic())
