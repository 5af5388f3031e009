"""The batch driver: fetches whole batches from the stored offsets and hands them to the agents.

Faust's own transport spends about 300 µs on each record and keeps its own offsets. Here there is no
position but the store's, so there is nothing to seek, and a batch that comes too late, or that
another worker has counted, is simply not used.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from typing import TypeAlias

from streamer.errors import Unavailable
from streamer.kafka.batches import Batch
from streamer.kafka.cluster import Cluster, Partition
from streamer.kafka.fetcher import Fetched, Fetcher
from streamer.worker.group import Group
from streamer.worker.health import WorkerHealth
from streamer.worker.ledger import Ledger

Deliver: TypeAlias = Callable[[Sequence[Batch]], Awaitable[None]]

_SHORTEST_ROUND = 0.01  # so that a trickle of records does not make a commit each
_REFRESH_EVERY = 1.0


class Driver:
    def __init__(
        self,
        cluster: Cluster,
        ledger: Ledger,
        thread: Executor,
        fetcher: Fetcher,
        group: Group,
        health: WorkerHealth,
    ) -> None:
        self._cluster, self._ledger, self._thread = cluster, ledger, thread
        self._fetcher, self._group, self._health = fetcher, group, health

    def positions(self) -> dict[Partition, int]:
        """The next offset to count in each partition that this worker has."""
        known = (self._ledger.partitions.get(key) for key in self._group.owned)
        found = ((p, self._ledger.positions.earliest(p)) for p in known if p)
        return {partition: offset for partition, offset in found if offset is not None}

    async def pump(self, deliver: Deliver) -> None:
        """Fetch and deliver, for ever. The next fetch runs while the agents count this one."""
        while True:
            self._fetcher.request(self.positions())
            replies = await self._fetcher.collect()
            started = time.monotonic()
            offsets = self.positions()
            batches = [b for r in replies for b in r.batches if b.partition in offsets]
            self._note(replies)
            for batch in batches:
                offsets[batch.partition] = self._after(batch, offsets[batch.partition])
            backlog = any(self._health.readable[batch.partition] > batch.end for batch in batches)
            if backlog:
                self._fetcher.request(offsets)
            missing = [partition for r in replies for partition in r.out_of_range]
            try:
                if batches:
                    await deliver(batches)
                if missing:
                    await self._blocking(self._ledger.mend, missing)
            except Unavailable as error:
                self._health.trouble("commit", str(error))
                await asyncio.sleep(0.5)
            else:
                if batches or missing or not self._health.is_behind:
                    self._health.trouble("commit", None)
            self._health.progress(self.positions())
            del replies, batches
            if not backlog:
                await asyncio.sleep(_SHORTEST_ROUND - (time.monotonic() - started))

    async def watch(self) -> None:
        """Follow the store and the topics, for ever: an idle partition has no commit to refuse."""
        shown: dict[Partition, int] = {}
        while True:
            self._group.reassigned.clear()
            try:
                await self._blocking(self._ledger.refresh)
            except Unavailable as error:
                self._health.trouble("refresh", str(error))
            else:
                self._health.trouble("refresh", None)
                self._group.subscribe({topic for topic, _ in self._ledger.partitions})
            positions = self.positions()
            if self._health.is_throttled:  # such replies do not say where the logs end
                with suppress(Unavailable):
                    self._health.ends |= await asyncio.to_thread(
                        self._cluster.end_offsets, positions
                    )
            # The group's offsets are only a copy, for lag monitors.
            if positions != shown and await self._group.commit(positions):
                shown = positions
            with suppress(TimeoutError):
                async with asyncio.timeout(_REFRESH_EVERY):
                    await self._group.reassigned.wait()

    def _after(self, batch: Batch, position: int) -> int:
        """Where to fetch next. A model that is catching up takes turns with those ahead of it."""
        latest = self._ledger.positions.latest(batch.partition)
        if batch.end < latest < self._health.readable[batch.partition]:
            return latest
        return batch.end if batch.start <= position < batch.end else position

    def _note(self, replies: Sequence[Fetched]) -> None:
        for reply in replies:
            self._health.fetched(reply)
        if trouble := next((reply.trouble for reply in replies if reply.trouble), None):
            self._health.trouble("fetch", f"cannot fetch from Kafka: {trouble}")
        elif any(reply.ends for reply in replies) or not self._group.owned:
            self._health.trouble("fetch", None)

    async def _blocking(self, function: Callable[..., None], *arguments: object) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, function, *arguments)
