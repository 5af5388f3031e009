"""What each worker tells `streamer status` about itself, through the store."""

import asyncio
import os
import secrets
import socket
import time
from collections import deque
from contextlib import suppress

import msgspec

from streamer.core.json_text import as_json
from streamer.errors import Unavailable
from streamer.queries.operations import REPORT_LIFETIME, StoredReport, stored_reports
from streamer.store.protocol import WorkerStore
from streamer.worker.health import WorkerHealth
from streamer.worker.ledger import Ledger


class Reporter:
    def __init__(self, store: WorkerStore, ledger: Ledger, health: WorkerHealth) -> None:
        self._store, self._ledger, self._health = store, ledger, health
        self._name = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}"

    async def run(self) -> None:
        recent = deque([(time.monotonic() - 1, 0)], maxlen=6)
        while True:
            recent.append((time.monotonic(), self._ledger.observations))
            (then, before), (now, counted) = recent[0], recent[-1]
            report = StoredReport(
                name=self._name,
                time=time.time(),
                rate=(counted - before) / (now - then),
                observations=counted,
                partitions=[(p.topic, p.number) for p in sorted(self._health.lag)],
            )
            await asyncio.to_thread(self._send, report)
            await asyncio.sleep(1)

    async def withdraw(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.to_thread(self._remove), 1)

    def _send(self, report: StoredReport) -> None:
        with suppress(Unavailable):  # the driver says so already
            now = self._store.now()
            dated = msgspec.structs.replace(report, store_time=now)
            self._store.report(self._name, as_json(dated))
            for other in stored_reports(self._store):
                if other.age(now) > 60 * REPORT_LIFETIME:
                    self._store.report(other.name, None)

    def _remove(self) -> None:
        with suppress(Unavailable):
            self._store.report(self._name, None)
