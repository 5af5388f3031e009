"""A worker's side of the fenced commit: batches in, counts and offsets out, together."""

import logging
import time
from collections.abc import Sequence

from streamer.core.models import Catalog
from streamer.core.revisions import log_changes
from streamer.counting.committing import count
from streamer.counting.tally import Tally
from streamer.kafka.batches import Batch
from streamer.kafka.cluster import Cluster, Partition
from streamer.kafka.models_topic import ModelsTopic
from streamer.kafka.positions import Lane, Positions
from streamer.store.changes import Progress
from streamer.store.protocol import Fenced, Stale
from streamer.store.redis import RedisStore
from streamer.worker.continuity import Continuity
from streamer.worker.decoding import add_batch
from streamer.worker.marks import Marks

log = logging.getLogger(__name__)

# One commit takes as many records as it can, since each cell then reaches Redis once, but it
# neither holds Redis up for long nor keeps a stopping worker waiting.
_MOST_CELLS = 100_000
_MOST_SECONDS = 1.0

_TRUST_TOPICS_FOR = 0.5
_RECONCILE_EVERY = 5.0


class Ledger:
    """Blocking, and for one thread. Other threads may read its public attributes."""

    def __init__(
        self, store: RedisStore, cluster: Cluster, topic: ModelsTopic, accept_loss: bool
    ) -> None:
        self.positions = Positions(cluster.topics, Catalog(), {})
        self.partitions: dict[tuple[str, int], Partition] = {}
        """Every partition that has a reader, by topic and number."""
        self.observations = self.records = self.dead_letters = self.commits = self.refusals = 0
        self._store, self._cluster, self._models_topic = store, cluster, topic
        self._continuity = Continuity(store, cluster, accept_loss)
        self._marks = Marks(cluster)
        self._reconciled = Catalog()
        self._reconciled_at = self._topics_seen_at = float("-inf")

    def refresh(self) -> None:
        """Take up what the store and Kafka hold now, whatever has happened to them."""
        while True:
            # Offsets come first: a store that is wiped or rewound in between then shows as a
            # changed catalog, so definitions are always back before anything is counted again.
            offsets, catalog = self._store.offsets(), self._store.catalog()
            overdue = time.monotonic() - self._reconciled_at > _RECONCILE_EVERY
            changed = not catalog.stamp or catalog.stamp != self._reconciled.stamp
            # The store may have taken a definition and lost it again since it was last read.
            if overdue or changed or self._models_topic.has_news():
                self._store.check()
                catalog = self._reconciled = self._models_topic.reconcile(self._store)
                self._reconciled_at = time.monotonic()
            positions = Positions(self._cluster.topics, catalog, offsets)
            started, now = time.monotonic(), self._store.now()
            topics = self._continuity.topics(positions)
            if topics is not None:
                break
        if any(offsets.get(lane, -1) < at for lane, at in self._live_offsets(positions).items()):
            log.warning("%s has gone back in time; counting again from Kafka", self._store.address)
        if self.positions.catalog.stamp not in ("", catalog.stamp):
            log_changes(self.positions.catalog.entries, catalog.entries.values())
        self.positions, self._topics_seen_at = positions, started
        self.partitions = {(p.topic, p.number): p for each in topics.values() for p in each}
        self._marks.advance(positions, self.partitions.values(), now)

    def mend(self, partitions: Sequence[Partition]) -> None:
        """Kafka says that these partitions do not have the offsets that were asked for."""
        self.refresh()
        current = [p for p in partitions if self.partitions.get((p.topic, p.number)) == p]
        self._continuity.check_offsets(self.positions, current)
        self.refresh()

    def count(self, batches: Sequence[Batch]) -> None:
        """Count these, as far as they follow on from the stored offsets. The rest is ignored."""
        while True:
            if time.monotonic() - self._topics_seen_at > _TRUST_TOPICS_FOR:
                self.refresh()  # a fetch names no topic id, so it may be from a recreated topic
            if not any(self._waiting(batch) for batch in batches):
                return
            tally = Tally(self.positions.catalog, time.time())
            try:
                self._commit(tally, batches)
            except (Stale, Fenced):
                self.refusals += 1
                self.refresh()

    def _commit(self, tally: Tally, batches: Sequence[Batch]) -> None:
        progress, records = Progress(), 0

        def fill(into: Tally) -> Progress:
            nonlocal tally, progress, records
            tally, progress = into, Progress()
            records = self._fill(tally, progress, batches)
            progress.marks = self._marks.reached(tally.with_ids())
            return progress

        catalog = count(self._store, tally, fill(tally), fill)
        ends = {lane: end for lane, (_, end) in progress.offsets.items()}
        if catalog is self.positions.catalog:
            self.positions.offsets.update(ends)
        else:
            self.positions = Positions(self._cluster.topics, catalog, self.positions.offsets | ends)
        self.commits += 1
        self.records += records
        self.observations += tally.accepted
        self.dead_letters += sum(progress.reasons.values())

    def _fill(self, tally: Tally, progress: Progress, batches: Sequence[Batch]) -> int:
        """Tally until the commit is large enough, and return how many records that took."""
        records, deadline = 0, time.monotonic() + _MOST_SECONDS
        for batch in batches:
            if lanes := self._waiting(batch):
                for added in add_batch(tally, progress, batch, lanes):
                    records += added
                    if len(tally) >= _MOST_CELLS or time.monotonic() > deadline:
                        return records
        return records

    def _waiting(self, batch: Batch) -> list[Lane]:
        """The lanes whose next record is in this batch."""
        partition = batch.partition
        if self.partitions.get((partition.topic, partition.number)) != partition:
            return []
        lanes = self.positions.lanes(partition)
        return [lane for lane in lanes if batch.start <= lane.position < batch.end]

    def _live_offsets(self, positions: Positions) -> dict[str, int]:
        """What this worker knew of the offsets that still matter."""
        names = {lane.name for p in self.partitions.values() for lane in positions.lanes(p)}
        return {lane: at for lane, at in self.positions.offsets.items() if lane in names}
